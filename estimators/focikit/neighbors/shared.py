"""Nearest neighbours in (base columns, one candidate), for many candidates at once.

The squared distance is D_base + (x_i − x_k)², so D_base bounds it from below for every
candidate. Each row meets its neighbours in shells of growing D_base, and updates eight
candidates per instruction. A group of eight is settled once the shells cover its reach.

float32 only filters. With u = 2⁻²⁴, rounding the coordinates moves the distance ρ between
points a and b by at most u·(‖a‖ + ‖b‖) ≤ u·(2‖a‖ + ρ), and the arithmetic over d + 1 columns
moves it by less than (d + 4)·u·ρ. A point that float64 could rank at or before the float32
winner, at distance r, therefore has a float32 distance within the reach

    r·(1 + 4·(d + 8)·u) + 8·u·‖a‖ + 10⁻¹⁸,

whose last term covers underflow. If a second point is within reach, float64 decides.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from focikit.neighbors._simd import (
    LANES,
    PACKING,
    above,
    add_square,
    count_bits,
    kernel,
    larger,
    largest,
    load,
    magnitude,
    root,
    smaller,
    splat,
    store,
    where_less,
)
from focikit.neighbors.ball import Base, Points, empty_points, gather, take_shell
from focikit.neighbors.exact import add_gap, draw_row
from focikit.neighbors.tree import LEAF, Tree

UNIT = 2.0**-24
TINY = 1e-30
_BEST, _SECOND, _REACH, _STATE = 0, LANES, 2 * LANES, 3 * LANES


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


class _Scratch(NamedTuple):
    query: np.ndarray
    nodes: np.ndarray
    pool: Points
    seen: Points
    spans: np.ndarray
    state: np.ndarray  # per group: best and second-best squared distances, and squared reach
    active: np.ndarray
    credit: np.ndarray


@njit(cache=True, nogil=True)
def round_candidates(
    values: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    order: np.ndarray,
) -> np.ndarray:
    """Return ``Problem.rounded``."""
    rounded = np.empty((len(columns) // LANES, len(order), LANES), np.float32)
    centres, weights = centres[columns], weights[columns]
    for position, row in enumerate(order):
        for group in range(len(rounded)):
            for lane in range(LANES):
                j = group * LANES + lane
                value = values[row, np.uint64(columns[j])]
                rounded[group, position, lane] = (value - centres[j]) * weights[j]
    return rounded


def search_rows(problem: Problem, start: int, stop: int, found: np.ndarray) -> np.ndarray:
    """Fill ``found[start:stop]``, (n, candidates), with positions in the tree.

    Return a mask of the groups that ran over budget. Their columns of ``found`` are void.
    """
    n, d = problem.tree.points.shape
    groups = len(problem.rounded)
    scratch = _Scratch(
        query=np.empty(d, np.float32),
        nodes=np.empty(len(problem.tree.boxes) + 2 * LANES, np.int32),
        pool=empty_points(n),
        seen=empty_points(n),
        spans=np.empty((n, 2), np.int32),
        state=np.empty(groups * _STATE, np.float32),
        active=np.empty(groups, np.int64),
        credit=problem.budget * (n // 32 + 64),
    )
    _search_rows(problem, scratch, start, stop, found)
    return scratch.credit < 0


@kernel
def _search_rows(
    problem: Problem, scratch: _Scratch, start: int, stop: int, found: np.ndarray
) -> None:
    # Multiplying a squared radius by this doubles the points inside it.
    growth = 2.0 ** (2 / len(scratch.query))
    lead = max(growth**0.7, 1.25)
    radius, shell = 0.0, 32.0
    for position in range(start, stop):
        n_active = _begin_row(problem, scratch, position)
        if n_active == 0:
            return
        needed, scanned = _search_row(
            problem, scratch, position, n_active, radius * lead, growth, shell, found
        )
        # The next row is close by, so it starts from running means of what this one took.
        radius = radius * np.sqrt(np.sqrt(needed / radius)) if radius else needed
        shell = max(24.0, 0.9 * shell + 0.04 * min(scanned / n_active, 8 * shell))


@kernel(inline="always")
def _begin_row(problem: Problem, scratch: _Scratch, position: int) -> int:
    for axis in range(len(scratch.query)):
        scratch.query[axis] = problem.base.leaves[position // LEAF, axis, position % LEAF]
    n_active = 0
    for group in range(len(scratch.active)):
        if scratch.credit[group] >= 0:
            scratch.credit[group] += problem.budget[group]
            store(scratch.state, group * _STATE + _BEST, splat(np.inf))
            store(scratch.state, group * _STATE + _SECOND, splat(np.inf))
            scratch.active[n_active] = group
            n_active += 1
    return n_active


@kernel(inline="always")
def _search_row(
    problem: Problem,
    scratch: _Scratch,
    position: int,
    n_active: int,
    outer: float,
    growth: float,
    shell: float,
    found: np.ndarray,
) -> tuple[float, int]:
    """Settle all groups. Return the largest squared reach, and the points scanned in all."""
    norm = 0.0
    for value in scratch.query:
        norm += value * value
    slack = 8 * UNIT * np.sqrt(norm) + 1e-18
    covered, reach, needed, count, scanned = -1.0, np.inf, TINY, 0, 0
    while n_active:
        outer = np.float32(outer)
        size = gather(
            problem.base, scratch.query, position, covered, outer, scratch.nodes, scratch.pool
        )
        edge, expected = outer, size / 2
        while expected > max(shell, count):
            edge, expected = edge / growth, expected / 2
        while n_active and covered < outer:
            edge = np.float32(min(reach, outer if edge * 1.001 >= outer else max(edge, TINY)))
            first = count
            count = take_shell(scratch.pool, size, covered, edge, scratch.seen, count)
            covered, edge, reach, remaining = edge, edge * growth, 0.0, 0
            for k in range(n_active):
                group = scratch.active[k]
                far = _scan(problem, scratch, position, group, first, count, slack, found)
                if far <= covered:
                    _settle(problem, scratch, position, group, count, found)
                    needed, scanned = max(needed, far), scanned + count
                else:
                    scratch.active[remaining] = group
                    reach, remaining = max(reach, far), remaining + 1
            n_active = remaining
        floor = reach / 64 if count else _adjacent_distance(problem, scratch.query, position)
        outer = min(reach, max(outer * max(growth**3, 2.0), floor, TINY))
    return needed, scanned


@kernel(inline="always")
def _scan(
    problem: Problem,
    scratch: _Scratch,
    position: int,
    group: int,
    first: int,
    last: int,
    slack: float,
    found: np.ndarray,
) -> float:
    """Update one group with ``seen[first:last]``, and return its largest squared reach."""
    state, rounded = scratch.state, problem.rounded[group]
    at, slot = group * _STATE, position * found.shape[1] + group * LANES
    best, second, nearest = load(state, at + _BEST), load(state, at + _SECOND), load(found, slot)
    own = load(rounded, position * LANES)
    for k in range(np.uint64(first), np.uint64(last)):
        other = scratch.seen.positions[k]
        distance = add_square(splat(scratch.seen.distances[k]), own - load(rounded, other * LANES))
        nearest = where_less(distance, best, splat(other), nearest)
        second = smaller(second, larger(best, distance))
        best = smaller(best, distance)
    reach = _reach(best, own, len(scratch.query), slack)
    store(state, at + _BEST, best)
    store(state, at + _SECOND, second)
    store(state, at + _REACH, reach)
    store(found, slot, nearest)
    return largest(reach)


@kernel(inline="always")
def _reach(best: Any, own: Any, d: int, slack: float) -> Any:
    stretch = splat(1 + 4 * (d + 8) * UNIT)
    reach = root(best) * stretch + (magnitude(own) * splat(8 * UNIT) + splat(slack))
    return reach * reach


@kernel(inline="always")
def _settle(
    problem: Problem, scratch: _Scratch, position: int, group: int, count: int, found: np.ndarray
) -> None:
    at = group * _STATE
    scratch.credit[group] -= count
    unclear = above(load(scratch.state, at + _SECOND), load(scratch.state, at + _REACH)) ^ 255
    for k in range(count_bits(unclear)):
        lane = PACKING[unclear, k]
        found[position, group * LANES + lane] = _decide(
            problem, scratch, position, group, lane, count
        )


@kernel
def _decide(
    problem: Problem, scratch: _Scratch, position: int, group: int, lane: int, count: int
) -> int:
    """Choose in float64 among the points within one candidate's reach."""
    order, points = problem.tree.order, problem.tree.points
    row, column = order[position], problem.columns[group * LANES + lane]
    reach = scratch.state[group * _STATE + _REACH + lane]
    best, n_tied, n_near = np.inf, 0, 0
    for k in range(count):
        other = scratch.seen.positions[k]
        gap = problem.rounded[group, position, lane] - problem.rounded[group, other, lane]
        if scratch.seen.distances[k] + gap * gap > reach:
            continue
        distance, n_near = 0.0, n_near + 1
        for axis, weight in enumerate(problem.base_weights):
            distance = add_gap(distance, points[position, axis] - points[other, axis], weight)
        exact_gap = problem.values[row, column] - problem.values[order[other], column]
        distance = add_gap(distance, exact_gap, problem.weights[column])
        if distance <= best:
            n_tied = n_tied if distance == best else 0
            best, scratch.spans[n_tied, 0], scratch.spans[n_tied, 1] = distance, other, other + 1
            n_tied += 1
    scratch.credit[group] -= count + n_near * (40 + points.shape[1])
    return problem.rank[draw_row(order, scratch.spans, n_tied, problem.draws[row])]


@kernel(inline="always")
def _adjacent_distance(problem: Problem, query: np.ndarray, position: int) -> float:
    """Return a squared radius that holds at least one other point."""
    other, distance = position - 1 if position else 1, 0.0
    for axis, value in enumerate(query):
        distance += (problem.base.leaves[other // LEAF, axis, other % LEAF] - value) ** 2
    return distance * 1.001
