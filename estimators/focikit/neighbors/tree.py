"""A k-d tree stored as a heap: node v has children 2v and 2v + 1, and a leaf has 16 points."""

from typing import NamedTuple

import numpy as np
from numba import njit

from focikit.neighbors._simd import kernel
from focikit.neighbors.threads import MIN_ROWS, ONE_THREAD, Threads

LEAF = 16
SUBTREE = 2**14


class Tree(NamedTuple):
    """``points`` (n, d) are the input's rows ``order``; leaf k holds 16 of them from 16·k on.

    ``boxes[v]`` has shape (2, d): node v's lowest and highest coordinates, (∞, −∞) if it is
    empty. The second half of the nodes are the leaves.
    """

    order: np.ndarray
    points: np.ndarray
    boxes: np.ndarray


def build_tree(points: np.ndarray, weights: np.ndarray, threads: Threads = ONE_THREAD) -> Tree:
    """Build the tree, splitting each node along its widest weighted coordinate."""
    n = len(points)
    n_leaves = max(8, 1 << ((n - 1) // LEAF).bit_length())
    order, keys = np.arange(n, dtype=np.int32), np.empty(n)
    # The top levels are split one by one. The subtrees below them fit the cache.
    size = n_leaves * LEAF
    subtree = min(SUBTREE, size // 4 if threads.count > 1 and n > 4 * MIN_ROWS else size)

    def halve(rows: slice) -> None:
        _arrange(points, weights, order[rows], keys[rows], size, size // 2)

    def finish(rows: slice) -> None:
        local = np.arange(len(order[rows]), dtype=np.int32)
        _arrange(points.take(order[rows], axis=0), weights, local, keys[rows], size, LEAF)
        order[rows] = order[rows].take(local)

    while size >= subtree:
        nodes = [slice(start, start + size) for start in range(0, n, size)]
        threads.run(halve if size > subtree else finish, nodes)
        size //= 2
    points = points.take(order, axis=0)
    return Tree(order, points, _bound(points, n_leaves))


@kernel
def _arrange(
    points: np.ndarray, weights: np.ndarray, order: np.ndarray, keys: np.ndarray, size: int, to: int
) -> None:
    """Halve the nodes of ``size`` points until they have ``to``."""
    n = len(order)
    while size > to:
        for start in range(0, n - size // 2, size):
            stop = min(start + size, n)
            axis = _widest(points, weights, order, start, stop)
            for position in range(start, stop):
                keys[position] = points[order[position], axis]
            _select(keys, order, start, stop, start + size // 2)
        size //= 2


@kernel
def _widest(
    points: np.ndarray, weights: np.ndarray, order: np.ndarray, start: int, stop: int
) -> int:
    """Judge the spread on a sample, or on all points where the sample shows none."""
    best, widest = 0, 0.0
    for step in (max(2, (stop - start) // 32), 1):
        for axis in range(len(weights)):
            low, high = np.inf, -np.inf
            for position in range(start, stop, step):
                value = points[order[position], axis]
                low, high = (value if value < low else low), (value if value > high else high)
            if (high - low) * weights[axis] > widest:
                best, widest = axis, (high - low) * weights[axis]
        if widest > 0:
            break
    return best


@kernel
def _select(keys: np.ndarray, order: np.ndarray, start: int, stop: int, split: int) -> None:
    """Move the smallest keys before ``split``, by quickselect with scattered pivots."""
    state = 1
    while start < split < stop:
        # Lehmer's generator, within int64: numba lets LLVM assume that signed sums never overflow.
        first = state * 48271 % 0x7FFF_FFFF
        state = first * 48271 % 0x7FFF_FFFF
        a = keys[start + (first * (stop - start) >> 31)]
        b = keys[start + (state * (stop - start) >> 31)]
        pivot = max(min(a, b), min(max(a, b), keys[split]))
        cut = _partition(keys, order, start, stop, pivot)
        if cut == start:  # the pivot is the minimum: set its copies aside
            start = _partition(keys, order, start, stop, np.nextafter(pivot, np.inf))
        elif cut <= split:
            start = cut
        else:
            stop = cut


@kernel(inline="always")
def _partition(keys: np.ndarray, order: np.ndarray, start: int, stop: int, pivot: float) -> int:
    cut = np.uint64(start)
    for position in range(np.uint64(start), np.uint64(stop)):  # no branch: it would mispredict
        key, row = keys[position], order[position]
        keys[position], order[position] = keys[cut], order[cut]
        keys[cut], order[cut] = key, row
        cut += np.uint64(key < pivot)
    return int(np.int64(cut))


@njit(cache=True, nogil=True)
def _bound(points: np.ndarray, n_leaves: int) -> np.ndarray:
    n, d = points.shape
    boxes = np.zeros((2 * n_leaves, 2, d))
    for leaf in range(n_leaves):
        for axis in range(d):
            low, high = np.inf, -np.inf
            for position in range(leaf * LEAF, min(leaf * LEAF + LEAF, n)):
                value = points[position, axis]
                low, high = (value if value < low else low), (value if value > high else high)
            boxes[n_leaves + leaf, 0, axis], boxes[n_leaves + leaf, 1, axis] = low, high
    for node in range(n_leaves - 1, 0, -1):
        for axis in range(d):
            boxes[node, 0, axis] = min(boxes[2 * node, 0, axis], boxes[2 * node + 1, 0, axis])
            boxes[node, 1, axis] = max(boxes[2 * node, 1, axis], boxes[2 * node + 1, 1, axis])
    return boxes
