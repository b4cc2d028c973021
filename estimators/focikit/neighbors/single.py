"""Nearest neighbours in one set of columns, in float64 throughout.

Identical rows are merged first, so ties never make the search quadratic.
"""

import numpy as np
from numba import njit

from focikit.neighbors._simd import kernel
from focikit.neighbors.exact import add_gap, draw_among_copies, draw_row
from focikit.neighbors.tree import LEAF, Tree, build_tree


def tree_neighbors(points: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Return each row's nearest other row, shape (n,)."""
    points = points + 0.0  # −0 becomes 0, so that equal rows have equal bits
    members, starts = _group_copies(points.view(np.uint64))
    tree = build_tree(points.take(members[starts[:-1]], axis=0), weights)
    found = np.empty(len(points), np.int32)
    spans, stack = np.empty((len(tree.order), 2), np.int32), np.empty(64, np.int64)
    _search(tree, weights, members, starts, draws, spans, stack, found)
    return found


@njit(cache=True, nogil=True)
def _group_copies(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return row numbers such that ``members[starts[g]:starts[g + 1]]`` are identical rows."""
    n, d = bits.shape
    size = 1 << (int(np.log2(n)) + 2)
    table, group = np.full(size, -1, np.int32), np.empty(n, np.int32)
    starts, n_groups = np.zeros(n + 2, np.int32), 0
    for row in range(n):
        code = np.uint64(0)
        for axis in range(d):
            code = (code ^ bits[row, axis]) * np.uint64(0x9E3779B97F4A7C15)
            code ^= code >> np.uint64(32)
        slot = np.int64((code * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & (size - 1)
        while table[slot] >= 0 and not _same(bits, row, table[slot]):
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot], group[row] = row, n_groups
            n_groups += 1
        group[row] = group[table[slot]]
        starts[group[row] + 2] += 1
    for g in range(n_groups):
        starts[g + 2] += starts[g + 1]
    members = np.empty(n, np.int32)
    for row in range(n):
        members[starts[group[row] + 1]] = row
        starts[group[row] + 1] += 1
    return members, starts[: n_groups + 1]


@kernel(inline="always")
def _same(bits: np.ndarray, a: int, b: int) -> bool:
    axis = 0
    while axis < bits.shape[1] and bits[a, axis] == bits[b, axis]:
        axis += 1
    return axis == bits.shape[1]


@kernel
def _search(
    tree: Tree,
    weights: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    draws: np.ndarray,
    spans: np.ndarray,
    stack: np.ndarray,
    found: np.ndarray,
) -> None:
    for position, group in enumerate(tree.order):
        if starts[group + 1] - starts[group] > 1:
            draw_among_copies(members, starts[group], starts[group + 1], draws, found)
            continue
        n_tied = _closest(tree, weights, position, stack, spans)
        for s in range(n_tied):
            tied = tree.order[spans[s, 0]]
            spans[s, 0], spans[s, 1] = starts[tied], starts[tied + 1]
        row = members[starts[group]]
        found[row] = draw_row(members, spans, n_tied, draws[row])


@kernel
def _closest(
    tree: Tree, weights: np.ndarray, query: int, stack: np.ndarray, tied: np.ndarray
) -> int:
    """List the positions nearest to ``query`` in ``tied[:, 0]``, and return their number.

    The search starts in the query's leaf and takes in the sibling of each ancestor in turn.
    """
    points, n_leaves = tree.points, len(tree.boxes) // 2
    best, n_tied = np.inf, 0
    ancestor = n_leaves + query // LEAF
    stack[0], depth = ancestor, 1
    while depth or ancestor > 1:
        if depth:
            depth -= 1
            node = stack[depth]
        elif _encloses(tree, weights, query, ancestor, best):
            break
        else:
            node, ancestor = ancestor ^ 1, ancestor // 2
        if _box_distance(tree, weights, query, node) > best:
            continue
        if node < n_leaves:
            left = _box_distance(tree, weights, query, 2 * node)
            nearer = 2 * node + (_box_distance(tree, weights, query, 2 * node + 1) < left)
            stack[depth], stack[depth + 1] = nearer ^ 1, nearer
            depth += 2
            continue
        start = (node - n_leaves) * LEAF
        for other in range(start, min(start + LEAF, len(points))):
            distance = 0.0
            for axis in range(len(weights)):
                gap = points[query, axis] - points[other, axis]
                distance = add_gap(distance, gap, weights[axis])
            if distance <= best and other != query:
                n_tied = n_tied if distance == best else 0
                best, tied[n_tied, 0] = distance, other
                n_tied += 1
    return n_tied


@kernel(inline="always")
def _encloses(tree: Tree, weights: np.ndarray, query: int, node: int, best: float) -> bool:
    """Say whether each face of a box around the query is farther than ``best``."""
    clear = True
    for axis in range(len(weights)):
        value = tree.points[query, axis]
        gap = min(value - tree.boxes[node, 0, axis], tree.boxes[node, 1, axis] - value)
        clear &= add_gap(0.0, gap, weights[axis]) > best
    return clear


@kernel(inline="always")
def _box_distance(tree: Tree, weights: np.ndarray, query: int, node: int) -> float:
    """Rounding is monotone, so this never exceeds the distance to a point in the box."""
    distance = 0.0
    for axis in range(len(weights)):
        value = tree.points[query, axis]
        gap = max(tree.boxes[node, 0, axis] - value, value - tree.boxes[node, 1, axis], 0.0)
        distance = add_gap(distance, gap, weights[axis])
    return distance
