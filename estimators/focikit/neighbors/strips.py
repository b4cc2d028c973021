"""Nearest neighbours in (one base column, one candidate), at a cost per row that is free of n.

The rows are cut into strips along the base, and each strip is sorted by the candidate. A row's
neighbour is then mostly among the next few in its strip, which vector instructions compare. Other
rows go on along their strip, and into the strips beside it.
"""

from typing import NamedTuple

import numpy as np

from focikit.neighbors._simd import kernel
from focikit.neighbors.exact import add_gap, draw_row
from focikit.neighbors.sorting import sort_runs

#: Each row is compared with this many on either side.
WINDOW = 12
#: LLVM vectorises over rows only if it can unroll the comparisons, which it does for so many.
UNROLLED = 6
#: A candidate is given up once its rows have cost more than this many distances each.
BUDGET = 80

#: Per row of a strip: the least distance, the step to it, the second least, and a list of rows.
Window = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Strips(NamedTuple):
    """The sorted base column. Position k holds row ``order[k]``, and ``rank`` inverts that."""

    line: np.ndarray
    order: np.ndarray
    rank: np.ndarray
    weight: float
    length: int
    draws: np.ndarray


class _Candidate(NamedTuple):
    """By strip, and within it by ``y``: the rows' two coordinates and their positions."""

    x: np.ndarray
    y: np.ndarray
    positions: np.ndarray
    weight: float


def cut_strips(values: np.ndarray, column: int, weight: float, draws: np.ndarray) -> Strips:
    """Sort the base. Strips of 8·√n rows are about 16 neighbour distances wide."""
    n = len(values)
    rows, rank = np.arange(n, dtype=np.int32), np.empty(n, np.int32)
    (line,), (order,) = sort_runs(values, rows, np.array([column]), n)
    rank[order] = rows
    return Strips(line, order, rank, weight, min(n, int(8 * n**0.5)), draws)


def strip_neighbors(
    strips: Strips, values: np.ndarray, weights: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the columns within budget, and their neighbours' positions (n, those)."""
    n = len(values)
    found, x = np.empty((n, len(columns)), np.int32), np.empty(n)
    window = *np.empty((3, strips.length)), np.empty(strips.length, np.int64)
    spans = np.empty((n, 2), np.int32)
    runs = zip(*sort_runs(values, strips.order, columns, strips.length), strict=True)
    solved = np.array(
        [
            _search(strips, _Candidate(x, *run, weights[columns[j]]), window, spans, found, j)
            for j, run in enumerate(runs)
        ]
    )
    return solved, found if solved.all() else np.ascontiguousarray(found[:, solved])


@kernel
def _search(
    strips: Strips,
    own: _Candidate,
    window: Window,
    spans: np.ndarray,
    found: np.ndarray,
    j: int,
) -> bool:
    n, (bests, steps, _, unsettled) = len(own.x), window
    for k in range(n):
        own.x[k] = strips.line[np.uint32(own.positions[k])]
    credit = BUDGET * (n // 8 + 64)
    for start in range(0, n, strips.length):
        stop = min(start + strips.length, n)
        below = strips.line[start - 1] if start else -np.inf
        above = strips.line[stop] if stop < n else np.inf
        _compare_window(own.x[start:stop], own.y[start:stop], strips.weight, own.weight, window)
        credit += BUDGET * (stop - start)
        n_open = 0
        for k in range(np.uint64(start), np.uint64(stop)):  # no branch: it would mispredict
            best, step = bests[k - np.uint64(start)], np.int64(steps[k - np.uint64(start)])
            margin = add_gap(0.0, min(own.x[k] - below, above - own.x[k]), strips.weight)
            found[np.uint32(own.positions[k]), j] = own.positions[np.uint64(np.int64(k) + step)]
            unsettled[np.uint64(n_open)] = k
            n_open += (step == 0) | (best >= margin)
        for k in unsettled[:n_open]:
            best, nearest = bests[k - start], k + int(steps[k - start])
            found[own.positions[k], j], cost = _widen(strips, own, k, start, best, nearest, spans)
            credit -= cost
            if credit < 0:
                return False
    return True


@kernel
def _compare_window(x: np.ndarray, y: np.ndarray, wx: float, wy: float, window: Window) -> None:
    """Find each row's least distance in its window, and the step to the strip's one nearest row.

    The step is 0 where the window does not show which that is.
    """
    reach, (bests, steps, seconds) = WINDOW + 1, window[:3]
    for k in range(min(reach, len(x))):
        bests[k] = bests[len(x) - 1 - k] = np.inf
        steps[k] = steps[len(x) - 1 - k] = 0
    size = len(x) - 2 * reach
    for first in range(size):
        k = first + reach
        bests[k] = np.inf
        seconds[k] = add_gap(0.0, min(y[k] - y[first], y[k + reach] - y[k]), wy)
    for part in range(2 * WINDOW // UNROLLED):
        shift = part * UNROLLED + 1 + (part * UNROLLED >= WINDOW)
        xs, ys = x[shift:], y[shift:]
        for first in range(size):
            k = first + reach
            best, second, step = bests[k], seconds[k], steps[k]
            for offset in range(UNROLLED):
                along = add_gap(0.0, x[k] - xs[first + offset], wx)
                distance = add_gap(along, y[k] - ys[first + offset], wy)
                larger = best if distance < best else distance
                second = larger if larger < second else second
                step = float(shift + offset - reach) if distance < best else step
                best = distance if distance < best else best
            bests[k], seconds[k], steps[k] = best, second, step
    for first in range(size):
        k = first + reach
        steps[k] = steps[k] if bests[k] < seconds[k] else 0.0


@kernel(inline="always")
def _widen(
    strips: Strips, own: _Candidate, k: int, start: int, best: float, nearest: int, tied: np.ndarray
) -> tuple[int, int]:
    """Search every strip in reach of entry k. Return its neighbour's position, and the cost."""
    n, length = len(own.x), strips.length
    tied[0, 0], n_tied, cost = nearest, int(nearest != k), 0
    if n_tied == 0:
        best, n_tied, cost = _walk(strips, own, k, k - 1, k + 1, start, best, 0, tied)
    for side in (-length, length):
        first = start + side
        while 0 <= first < n:
            edge = strips.line[first if side > 0 else first + length - 1]
            if add_gap(0.0, own.x[k] - edge, strips.weight) > best:
                break
            at = _locate(own.y, first, min(length, n - first), own.y[k])
            best, n_tied, walked = _walk(strips, own, k, at, at + 1, first, best, n_tied, tied)
            first, cost = first + side, cost + walked + 16
    if n_tied == 1:
        return own.positions[tied[0, 0]], cost
    for s in range(n_tied):
        tied[s, 0] = own.positions[tied[s, 0]]
        tied[s, 1] = tied[s, 0] + 1
    row = draw_row(strips.order, tied, n_tied, strips.draws[strips.order[own.positions[k]]])
    return strips.rank[row], cost + 16 * n_tied


@kernel(inline="always")
def _locate(y: np.ndarray, first: int, size: int, value: float) -> int:
    """Return the last entry of a strip that is below ``value``, or else its first."""
    while size > 1:
        half = size >> 1
        first += half * (y[np.uint64(first + half)] < value)
        size -= half
    return first


@kernel(inline="always")
def _walk(
    strips: Strips,
    own: _Candidate,
    k: int,
    down: int,
    up: int,
    first: int,
    best: float,
    n_tied: int,
    tied: np.ndarray,
) -> tuple[float, int, int]:
    """Go down and up the strip at ``first`` while the gap in y alone is within ``best``."""
    walked, last = 0, min(first + strips.length, len(own.x))
    for other, end, step in ((down, first - 1, -1), (up, last, 1)):
        while other != end:
            gap = own.y[k] - own.y[np.uint64(other)]
            if add_gap(0.0, gap, own.weight) > best:
                break
            along = add_gap(0.0, own.x[k] - own.x[np.uint64(other)], strips.weight)
            distance = add_gap(along, gap, own.weight)
            if distance <= best:
                n_tied = n_tied if distance == best else 0
                best, tied[n_tied, 0] = distance, other
                n_tied += 1
            other, walked = other + step, walked + 1
    return best, n_tied, walked
