"""What a shared search reads, and the working memory of one thread."""

from typing import NamedTuple

import numpy as np
from numba import njit

from focikit.neighbors._simd import (
    LANES,
    load,
    store,
)
from focikit.neighbors.ball import (
    BLOCK,
    Base,
    Points,
    empty_points,
)
from focikit.neighbors.tree import LEAF, Tree

#: Offsets in ``Scratch.state``, and its length per group.
BEST, SECOND, REACH, STATE = 0, LANES, 2 * LANES, 3 * LANES


class Problem(NamedTuple):
    """One search. ``columns`` are the candidates in ``values``, padded to a multiple of eight.

    ``rounded`` is their float32 copy in tree order, of shape (groups, n, 8). ``rank`` inverts
    the tree's order, and ``budget`` is the work per row at which a group is given up.
    """

    tree: Tree
    base: Base
    base_weights: np.ndarray
    rank: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    columns: np.ndarray
    rounded: np.ndarray
    budget: np.ndarray
    draws: np.ndarray


class Scratch(NamedTuple):
    """``pool`` holds the points gathered around a row, and ``seen`` those scanned so far."""

    query: np.ndarray
    nodes: np.ndarray
    table: np.ndarray
    gauge: np.ndarray  # the recent share of leaves that the tree opens, and the first row in table
    pool: Points
    seen: Points
    labels: np.ndarray  # seen.positions again: loading it apart saves two vector instructions
    spans: np.ndarray
    state: np.ndarray  # per group: best and second-best squared distances, and squared reach
    active: np.ndarray
    credit: np.ndarray


@njit(cache=True, nogil=True)
def round_candidates(problem: Problem, centres: np.ndarray, start: int, stop: int) -> None:
    """Fill ``problem.rounded[:, start:stop]``."""
    columns, rounded = problem.columns, problem.rounded
    centres, weights, row = (
        centres[columns],
        problem.weights[columns],
        np.empty(len(columns), np.float32),
    )
    for position in range(start, stop):
        values = problem.values[problem.tree.order[position]]
        for j in range(len(columns)):
            row[j] = (values[np.uint64(columns[j])] - centres[j]) * weights[j]
        for group in range(len(rounded)):
            store(rounded[group], position * LANES, load(row, group * LANES))


def new_scratch(problem: Problem) -> Scratch:
    """Return working memory, linear in n."""
    n, d = problem.tree.points.shape
    groups = len(problem.rounded)
    return Scratch(
        query=np.empty(d, np.float32),
        nodes=np.empty(len(problem.tree.boxes) + 2 * LANES, np.int32),
        table=np.empty((BLOCK, len(problem.base.leaves) * LEAF), np.float32),
        gauge=np.array([0.0, -1.0]),
        pool=empty_points(n),
        seen=(seen := empty_points(n)),
        labels=seen.positions,
        spans=np.empty((n, 2), np.int32),
        state=np.empty(groups * STATE, np.float32),
        active=np.empty(groups, np.int64),
        credit=problem.budget * (n // 32 + 64),
    )
