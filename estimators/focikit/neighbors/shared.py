"""Nearest neighbours in (base columns, one candidate), for many candidates at once.

The squared distance is D_base + (x_i − x_k)², so D_base bounds it from below for every
candidate. Each row meets its neighbours in shells of growing D_base, and updates eight
candidates per instruction. A group of eight is settled once the shells cover its reach.
"""

import numpy as np

from focikit.neighbors._simd import (
    kernel,
    splat,
    store,
)
from focikit.neighbors.ball import (
    BLOCK,
    Base,
    all_distances,
    gather,
    gather_from,
    take_shell,
)
from focikit.neighbors.lanes import rounding_slack, scan, settle
from focikit.neighbors.problem import BEST, SECOND, STATE, Problem, Scratch, new_scratch
from focikit.neighbors.tree import LEAF

TINY = 1e-30
#: Above this share of opened leaves, computing all distances in blocks is faster.
DENSE_SHARE = 0.3


def search_rows(problem: Problem, found: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Fill ``found[start:stop]``, (n, candidates), with positions in the tree.

    Return a mask of the groups that ran over budget. Their columns of ``found`` are void.
    """
    scratch = new_scratch(problem)
    _search_rows(problem, scratch, start, stop, found)
    return scratch.credit < 0


@kernel
def _search_rows(
    problem: Problem, scratch: Scratch, start: int, stop: int, found: np.ndarray
) -> None:
    # Multiplying a squared radius by this doubles the points inside it.
    growth = 2.0 ** (2 / len(scratch.query))
    lead = max(growth**0.25, 1.15)
    radius, shell = 0.0, 32.0
    for position in range(start, stop):
        n_active = _begin_row(problem, scratch, position)
        if n_active == 0:
            return
        needed, scanned = _search_row(
            problem, scratch, position, n_active, radius * lead, growth, shell, found
        )
        # The next row is close by, so it starts from running means of what this one took.
        radius = radius * np.sqrt(np.sqrt(max(needed / radius, 0.1))) if radius else needed
        shell = max(24.0, 0.9 * shell + 0.04 * min(scanned / n_active, 8 * shell))


@kernel(inline="always")
def _begin_row(problem: Problem, scratch: Scratch, position: int) -> int:
    for axis in range(len(scratch.query)):
        scratch.query[axis] = problem.base.leaves[position // LEAF, axis, position % LEAF]
    n_active = 0
    for group in range(len(scratch.active)):
        if scratch.credit[group] >= 0:
            scratch.credit[group] += problem.budget[group]
            store(scratch.state, group * STATE + BEST, splat(np.inf))
            store(scratch.state, group * STATE + SECOND, splat(np.inf))
            scratch.active[n_active] = group
            n_active += 1
    return n_active


@kernel(inline="always")
def _search_row(
    problem: Problem,
    scratch: Scratch,
    position: int,
    n_active: int,
    outer: float,
    growth: float,
    shell: float,
    found: np.ndarray,
) -> tuple[float, int]:
    """Settle all groups. Return the largest squared reach, and the points scanned in all."""
    slack = rounding_slack(scratch.query)
    covered, reach, needed, count, scanned = -1.0, np.inf, TINY, 0, 0
    while n_active:
        outer = _rounded(outer)
        size = _fill_pool(problem.base, scratch, position, covered, outer)
        scratch.credit[scratch.active[0]] -= size // 2  # the first of them pays for the gathering
        edge, expected = outer, size / 2
        while expected > max(shell, count):
            edge, expected = edge / growth, expected / 2
        while n_active and covered < outer:
            edge = _rounded(min(reach, outer if edge * 1.001 >= outer else max(edge, TINY)))
            first = count
            count = take_shell(scratch.pool, size, covered, edge, scratch.seen, count)
            covered, edge, reach, remaining = edge, edge * growth, 0.0, 0
            for k in range(n_active):
                group = scratch.active[k]
                far = scan(problem, scratch, position, group, first, count, slack, found)
                if far <= covered:
                    settle(problem, scratch, position, group, count, found)
                    needed, scanned = max(needed, far), scanned + count
                else:
                    scratch.active[remaining] = group
                    reach, remaining = max(reach, far), remaining + 1
            n_active = remaining
        floor = reach / 64 if count else _adjacent_distance(problem, scratch.query, position)
        outer = min(reach, max(outer * max(growth**2, 1.6), floor, TINY))
    return needed, scanned


@kernel(inline="always")
def _fill_pool(base: Base, scratch: Scratch, position: int, inner: float, outer: float) -> int:
    """Use the tree while it prunes well. Otherwise try it only now and then."""
    first = position - position % BLOCK
    if scratch.gauge[0] < DENSE_SHARE or position % 256 < BLOCK or len(scratch.query) < 4:
        size, opened = gather(
            base, scratch.query, position, inner, outer, scratch.nodes, scratch.pool
        )
        scratch.gauge[0] += 0.1 * (opened / len(base.leaves) - scratch.gauge[0])
        return size
    if scratch.gauge[1] != first:
        all_distances(base, first, scratch.table)
        scratch.gauge[1] = first
    return gather_from(scratch.table[position - first], inner, outer, scratch.pool)


@kernel(inline="always")
def _rounded(radius: float) -> float:
    """Return a radius as the float32 comparisons will see it."""
    return float(np.float32(radius))


@kernel(inline="always")
def _adjacent_distance(problem: Problem, query: np.ndarray, position: int) -> float:
    """Return a squared radius that holds at least one other point."""
    other, distance = position - 1 if position else 1, 0.0
    for axis, value in enumerate(query):
        distance += (problem.base.leaves[other // LEAF, axis, other % LEAF] - value) ** 2
    return distance * 1.001
