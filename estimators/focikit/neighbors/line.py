"""Nearest neighbours within single columns, by sorting."""

import numpy as np
from numba import njit

from focikit.neighbors._simd import kernel
from focikit.neighbors.exact import add_gap, draw_among_copies, draw_row


def line_neighbors(
    values: np.ndarray, weights: np.ndarray, columns: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """Return each row's nearest row in each of ``columns`` alone, shape (n, len(columns))."""
    # NumPy sorts integers several times faster than it argsorts floats, so each value's leading
    # bits and its row number share one integer.
    row_mask = (1 << len(values).bit_length()) - 1
    lines, keys = _pack(values, columns, row_mask)
    keys.sort(axis=1)
    return _link_all(lines, keys, weights[columns], row_mask, draws)


@njit(cache=True, nogil=True)
def _pack(values: np.ndarray, columns: np.ndarray, row_mask: int) -> tuple[np.ndarray, np.ndarray]:
    lines = np.empty((len(columns), len(values)))
    keys = np.empty(lines.shape, np.int64)
    shifted = keys.view(np.float64)
    for j, column in enumerate(columns):
        for row in range(len(values)):
            lines[j, row] = values[row, column]
            shifted[j, row] = values[row, column] - values[0, column] + 0.0  # never −0
        for row in range(len(values)):
            ordered = keys[j, row] ^ ((keys[j, row] >> 63) & 0x7FFF_FFFF_FFFF_FFFF)
            keys[j, row] = (ordered & ~row_mask) | row
    return lines, keys


@njit(cache=True, nogil=True)
def _link_all(
    lines: np.ndarray, keys: np.ndarray, weights: np.ndarray, row_mask: int, draws: np.ndarray
) -> np.ndarray:
    n = lines.shape[1]
    found = np.empty((n, len(lines)), np.int32)
    order, line, nearest = np.empty(n, np.int32), np.empty(n), np.empty(n, np.int32)
    spans = np.empty((2, 2), np.int32)
    for j in range(len(lines)):
        for position in range(n):
            order[position] = keys[j, position] & row_mask
            line[position] = lines[j, order[position]]
        if not _is_sorted(line):  # some values differ only in the bits that were dropped
            repair = np.argsort(line, kind="mergesort")
            order, line = order[repair], line[repair]
        _link(line, order, weights[j], draws, spans, nearest)
        for row in range(n):
            found[row, j] = nearest[row]
    return found


@kernel
def _is_sorted(line: np.ndarray) -> bool:
    descents = 0
    for position in range(len(line) - 1):
        descents += line[position] > line[position + 1]
    return descents == 0


@kernel
def _link(
    line: np.ndarray,
    order: np.ndarray,
    weight: float,
    draws: np.ndarray,
    spans: np.ndarray,
    found: np.ndarray,
) -> None:
    """Walk over the runs of equal values, keeping the bounds of the runs on either side."""
    n = len(line)
    before, start, stop = 0, 0, _run_end(line, 0)
    while start < n:
        after = _run_end(line, stop)
        if stop - start > 1:
            draw_among_copies(order, start, stop, draws, found)
        else:
            left = add_gap(0.0, line[start] - line[before], weight) if start else np.inf
            right = add_gap(0.0, line[start] - line[stop], weight) if stop < n else np.inf
            row = order[start]
            if left != right and start - before == after - stop == 1:
                found[row] = order[before + 2 * (right < left)]
            else:
                spans[0, 0], spans[0, 1] = (before, start) if left <= right else (stop, after)
                spans[1, 0], spans[1, 1] = stop, after
                found[row] = draw_row(order, spans, 1 + (left == right), draws[row])
        before, start, stop = start, stop, after


@kernel(inline="always")
def _run_end(line: np.ndarray, start: int) -> int:
    stop = min(start + 1, len(line))
    while stop < len(line) and line[stop] == line[start]:
        stop += 1
    return stop
