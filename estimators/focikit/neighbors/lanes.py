"""Update eight candidates at once with a list of points, and settle their neighbours.

float32 only filters. With u = 2⁻²⁴, rounding the coordinates moves the distance ρ between
points a and b by at most u·(‖a‖ + ‖b‖) ≤ u·(2‖a‖ + ρ), and the arithmetic over d + 1 columns
moves it by less than (d + 4)·u·ρ. A point that float64 could rank at or before the float32
winner, at distance r, therefore has a float32 distance within the reach

    r·(1 + 4·(d + 8)·u) + 8·u·‖a‖ + 10⁻¹⁸,

whose last term covers underflow. If a second point is within reach, float64 decides.
"""

from typing import Any

import numpy as np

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
from focikit.neighbors.exact import add_gap, draw_row
from focikit.neighbors.problem import BEST, REACH, SECOND, STATE, Problem, Scratch

UNIT = 2.0**-24


@kernel(inline="always")
def rounding_slack(query: np.ndarray) -> float:
    """Return the part of the reach that is due to the base columns' rounding."""
    norm = 0.0
    for value in query:
        norm += value * value
    return 8 * UNIT * np.sqrt(norm) + 1e-18


@kernel(inline="always")
def scan(
    problem: Problem,
    scratch: Scratch,
    position: int,
    group: int,
    first: int,
    last: int,
    slack: float,
    found: np.ndarray,
) -> float:
    """Update one group with ``seen[first:last]``, and return its largest squared reach."""
    state, rounded = scratch.state, problem.rounded[group]
    at, slot = group * STATE, position * found.shape[1] + group * LANES
    best, second, nearest = load(state, at + BEST), load(state, at + SECOND), load(found, slot)
    own = load(rounded, position * LANES)
    for k in range(np.uint64(first), np.uint64(last)):
        other = scratch.seen.positions[k]
        distance = add_square(splat(scratch.seen.distances[k]), own - load(rounded, other * LANES))
        nearest = where_less(distance, best, splat(scratch.labels[k]), nearest)
        second = smaller(second, larger(best, distance))
        best = smaller(best, distance)
    reach = _reach(best, own, len(scratch.query), slack)
    store(state, at + BEST, best)
    store(state, at + SECOND, second)
    store(state, at + REACH, reach)
    store(found, slot, nearest)
    return largest(reach)


@kernel(inline="always")
def _reach(best: Any, own: Any, d: int, slack: float) -> Any:
    stretch = splat(1 + 4 * (d + 8) * UNIT)
    reach = root(best) * stretch + (magnitude(own) * splat(8 * UNIT) + splat(slack))
    return reach * reach


@kernel(inline="always")
def settle(
    problem: Problem, scratch: Scratch, position: int, group: int, count: int, found: np.ndarray
) -> None:
    at = group * STATE
    scratch.credit[group] -= count
    unclear = above(load(scratch.state, at + SECOND), load(scratch.state, at + REACH)) ^ 255
    for k in range(count_bits(unclear)):
        lane = PACKING[unclear, k]
        found[position, group * LANES + lane] = _decide(
            problem, scratch, position, group, lane, count
        )


@kernel
def _decide(
    problem: Problem, scratch: Scratch, position: int, group: int, lane: int, count: int
) -> int:
    """Choose in float64 among the points within one candidate's reach."""
    order, points = problem.tree.order, problem.tree.points
    row, column = order[position], problem.columns[group * LANES + lane]
    reach = scratch.state[group * STATE + REACH + lane]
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
    scratch.credit[group] -= 6 * count + n_near * (60 + points.shape[1])  # in scanned points
    return problem.rank[draw_row(order, scratch.spans, n_tied, problem.draws[row])]
