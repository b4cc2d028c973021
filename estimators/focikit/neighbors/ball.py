"""The points within a radius of a row, in the base columns, in float32 and eight at a time."""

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
    load,
    permute,
    splat,
    store,
)
from focikit.neighbors.tree import LEAF, Tree


class Base(NamedTuple):
    """A tree's centred and weighted float32 copy.

    ``leaves`` has shape (leaves, d, 16), padded with ∞. ``boxes[v]`` has shape (d, 2, 8): the
    bounds of the eight nodes three levels below node v.
    """

    leaves: np.ndarray
    boxes: np.ndarray


class Points(NamedTuple):
    """A list of positions in the tree, with their squared base distances from the query."""

    positions: np.ndarray
    distances: np.ndarray


def empty_points(n: int) -> Points:
    """Make room for n points, and for the vector that is stored past the last one."""
    return Points(np.empty(n + 2 * LEAF, np.int32), np.empty(n + 2 * LEAF, np.float32))


@njit(cache=True, nogil=True)
def round_base(tree: Tree, centres: np.ndarray, weights: np.ndarray) -> Base:
    """Return the float32 copy. Rounding is monotone, so the boxes still hold their points."""
    n, d = tree.points.shape
    leaves = np.full(((n - 1) // LEAF + 1, d, LEAF), np.inf, np.float32)
    for position in range(n):
        for axis in range(d):
            value = (tree.points[position, axis] - centres[axis]) * weights[axis]
            leaves[position // LEAF, axis, position % LEAF] = value
    boxes = np.empty((len(tree.boxes) // LANES, d, 2, LANES), np.float32)
    for node in range(len(tree.boxes)):
        for axis in range(d):
            for side in range(2):
                value = (tree.boxes[node, side, axis] - centres[axis]) * weights[axis]
                boxes[node // LANES, axis, side, node % LANES] = value
    return Base(leaves, boxes)


@kernel
def gather(
    base: Base,
    query: np.ndarray,
    position: int,
    inner: float,
    outer: float,
    nodes: np.ndarray,
    pool: Points,
) -> int:
    """List the other points at squared distance in (inner, outer], and return their number."""
    d, n_leaves = len(query), len(base.boxes) * LANES // 2
    first, last = _near_leaves(base, query, outer, nodes)
    lanes, count = load(PACKING, 255 * LANES), 0
    for k in range(first, last):
        leaf = nodes[k] - n_leaves
        low = high = splat(0.0)
        for axis in range(d):
            value, offset = splat(query[axis]), (leaf * d + axis) * LEAF
            low = add_square(low, load(base.leaves, offset) - value)
            high = add_square(high, load(base.leaves, offset + LANES) - value)
        start = leaf * LEAF
        others = ~(1 << position % LEAF) if leaf == position // LEAF else -1
        mask = _between(low, inner, outer) & others
        count = _append(pool, count, mask, lanes + splat(start), low)
        mask = _between(high, inner, outer) & others >> LANES
        count = _append(pool, count, mask, lanes + splat(start + LANES), high)
    return count


@kernel
def take_shell(
    pool: Points, size: int, inner: float, outer: float, seen: Points, count: int
) -> int:
    """Append the pool's points in (inner, outer] to ``seen``, and return its new length."""
    store(pool.distances, size, splat(np.inf))
    for start in range(0, size, LANES):
        distances = load(pool.distances, start)
        mask = _between(distances, inner, outer)
        count = _append(seen, count, mask, load(pool.positions, start), distances)
    return count


@kernel(inline="always")
def _near_leaves(
    base: Base, query: np.ndarray, radius: float, nodes: np.ndarray
) -> tuple[int, int]:
    """Descend three levels at a time. The leaves found are ``nodes[first:last]``."""
    d, n_leaves = len(query), len(base.boxes) * LANES // 2
    top = n_leaves
    while top >= LANES:
        top //= LANES
    store(nodes, 0, load(PACKING, 255 * LANES) + splat(top))
    first, last, zero = 0, top, splat(0.0)
    while nodes[first] < n_leaves:
        end = last
        for k in range(first, end):
            distances = zero
            for axis in range(d):
                value, offset = splat(query[axis]), (nodes[k] * d + axis) * 2 * LANES
                below = larger(load(base.boxes, offset) - value, zero)
                gap = larger(value - load(base.boxes, offset + LANES), below)
                distances = add_square(distances, gap)
            mask = above(distances, splat(radius)) ^ 255
            store(nodes, last, load(PACKING, mask * LANES) + splat(nodes[k] * LANES))
            last += count_bits(mask)
        first = end
    return first, last


@kernel(inline="always")
def _between(distances: Any, inner: float, outer: float) -> int:
    return above(distances, splat(inner)) & ~above(distances, splat(outer))


@kernel(inline="always")
def _append(points: Points, count: int, mask: int, positions: Any, distances: Any) -> int:
    lanes = load(PACKING, mask * LANES)
    store(points.positions, count, permute(lanes, positions))
    store(points.distances, count, permute(lanes, distances))
    return count + count_bits(mask)
