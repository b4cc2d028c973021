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

#: ``all_distances`` takes this many rows at once.
BLOCK = 4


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
def all_distances(base: Base, first: int, table: np.ndarray) -> None:
    """Fill ``table`` (4, padded n) with the squared distances from four positions to all others.

    In many dimensions the tree prunes little, and four rows at once share each load.
    """
    n_leaves, d, _ = base.leaves.shape
    width, queries = table.shape[1], base.leaves[first // LEAF]
    lane = np.uint64(first % LEAF)
    for leaf in range(n_leaves):
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0.0)
        for axis in range(d):
            offset = (leaf * d + axis) * LEAF
            low, high = load(base.leaves, offset), load(base.leaves, offset + LANES)
            a0, a1 = _add_gaps(a0, a1, low, high, queries[axis, lane])
            b0, b1 = _add_gaps(b0, b1, low, high, queries[axis, lane + np.uint64(1)])
            c0, c1 = _add_gaps(c0, c1, low, high, queries[axis, lane + np.uint64(2)])
            d0, d1 = _add_gaps(d0, d1, low, high, queries[axis, lane + np.uint64(3)])
        _store_leaf(table, leaf * LEAF, a0, a1)
        _store_leaf(table, leaf * LEAF + width, b0, b1)
        _store_leaf(table, leaf * LEAF + 2 * width, c0, c1)
        _store_leaf(table, leaf * LEAF + 3 * width, d0, d1)
    for k in range(BLOCK):
        table[k, first + k] = np.inf


@kernel(inline="always")
def _add_gaps(total_low: Any, total_high: Any, low: Any, high: Any, value: float) -> Any:
    return add_square(total_low, low - splat(value)), add_square(total_high, high - splat(value))


@kernel(inline="always")
def _store_leaf(table: np.ndarray, offset: int, low: Any, high: Any) -> None:
    store(table, offset, low)
    store(table, offset + LANES, high)


@kernel
def gather_from(distances: np.ndarray, inner: float, outer: float, pool: Points) -> int:
    """Do what ``gather`` does, from a row of ``all_distances``."""
    count = 0
    for start in range(0, len(distances), LANES):
        values = load(distances, start)
        mask = _between(values, inner, outer)
        count = _append(pool, count, mask, _marked(mask) + splat(start), values)
    return count


@kernel
def gather(
    base: Base,
    query: np.ndarray,
    position: int,
    inner: float,
    outer: float,
    nodes: np.ndarray,
    pool: Points,
) -> tuple[int, int]:
    """List the other points at squared distance in (inner, outer].

    Return their number, and that of the leaves that were opened.
    """
    d, n_leaves = len(query), len(base.boxes) * LANES // 2
    first, last = _near_leaves(base, query, outer, nodes)
    count = 0
    for k in range(first, last):
        leaf = nodes[k] - n_leaves
        low = high = splat(0.0)
        for axis in range(d):
            offset = (leaf * d + axis) * LEAF
            values = load(base.leaves, offset), load(base.leaves, offset + LANES)
            low, high = _add_gaps(low, high, values[0], values[1], query[axis])
        start = leaf * LEAF
        others = ~(1 << position % LEAF) if leaf == position // LEAF else -1
        mask = _between(low, inner, outer) & others
        count = _append(pool, count, mask, _marked(mask) + splat(start), low)
        mask = _between(high, inner, outer) & others >> LANES
        count = _append(pool, count, mask, _marked(mask) + splat(start + LANES), high)
    return count, last - first


@kernel
def take_shell(
    pool: Points, size: int, inner: float, outer: float, seen: Points, count: int
) -> int:
    """Append the pool's points in (inner, outer] to ``seen``, and return its new length."""
    store(pool.distances, size, splat(np.inf))
    for start in range(0, size, LANES):
        distances = load(pool.distances, start)
        mask = _between(distances, inner, outer)
        positions = permute(_marked(mask), load(pool.positions, start))
        count = _append(seen, count, mask, positions, distances)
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
    store(nodes, 0, _marked(255) + splat(top))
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
            store(nodes, last, _marked(mask) + splat(nodes[k] * LANES))
            last += count_bits(mask)
        first = end
    return first, last


@kernel(inline="always")
def _between(distances: Any, inner: float, outer: float) -> int:
    return above(distances, splat(inner)) & ~above(distances, splat(outer))


@kernel(inline="always")
def _marked(mask: int) -> Any:
    """Return the numbers of the lanes in ``mask``, packed to the front."""
    return load(PACKING, mask * LANES)


@kernel(inline="always")
def _append(points: Points, count: int, mask: int, packed_positions: Any, distances: Any) -> int:
    store(points.positions, count, packed_positions)
    store(points.distances, count, permute(_marked(mask), distances))
    return count + count_bits(mask)
