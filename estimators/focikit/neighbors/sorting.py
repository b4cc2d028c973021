"""Sort columns within runs of rows.

NumPy sorts integers several times faster than it argsorts floats, so each value's leading bits and
its position share one integer. NumPy also allocates the arrays, as it asks for huge pages.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from focikit.neighbors._simd import kernel


class Sorted(NamedTuple):
    """Per column, shape (columns, n): the values in order, and their former positions."""

    values: np.ndarray
    positions: np.ndarray


def sort_runs(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, run: int) -> Sorted:
    """Sort each ``run`` consecutive entries of ``values[rows, column]``, stably."""
    shape, whole = (len(columns), len(rows)), len(rows) - len(rows) % run
    lines, keys, mask = np.empty(shape), np.empty(shape, np.int64), (1 << shape[1].bit_length()) - 1
    _pack(values, rows, columns, mask, lines, keys.view(np.float64), keys)
    keys[:, :whole].reshape(len(columns), -1, run).sort()
    keys[:, whole:].sort()
    result = Sorted(keys.view(np.float64), np.empty(shape, np.int32))
    _unpack(lines, keys, mask, run, result)
    return result


@kernel
def _pack(
    values: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    mask: int,
    lines: np.ndarray,
    shifted: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Fill ``lines`` and ``keys``. ``shifted`` is the keys' memory, seen as floats."""
    for j, column in enumerate(columns):
        origin = values[0, column]
        for position in range(len(rows)):
            lines[j, position] = value = values[np.uint32(rows[position]), column]
            shifted[j, position] = value - origin + 0.0  # never −0
        for position in range(len(rows)):
            ordered = keys[j, position] ^ ((keys[j, position] >> 63) & 0x7FFF_FFFF_FFFF_FFFF)
            keys[j, position] = (ordered & ~mask) | position


@njit(cache=True, nogil=True)
def _unpack(lines: np.ndarray, keys: np.ndarray, mask: int, run: int, result: Sorted) -> None:
    """``result.values`` takes over the keys' memory."""
    for j in range(len(lines)):
        for start in range(0, lines.shape[1], run):
            part = slice(start, start + run)
            line, positions, packed = (
                result.values[j, part],
                result.positions[j, part],
                keys[j, part],
            )
            for k in range(len(line)):
                positions[k] = packed[k] & mask
            for k in range(len(line)):
                line[k] = lines[j, np.uint32(positions[k])]
            _repair(line, positions)


@njit(cache=True, nogil=True)
def _repair(line: np.ndarray, positions: np.ndarray) -> None:
    """Order the values that differ only in the bits that were dropped. Mostly they are few."""
    moves = 0
    for k in range(1, len(line)):
        while k and line[k - 1] > line[k] and moves < len(line):
            line[k - 1], line[k] = line[k], line[k - 1]
            positions[k - 1], positions[k] = positions[k], positions[k - 1]
            k, moves = k - 1, moves + 1
    if moves == len(line):
        order = np.argsort(line, kind="mergesort")
        values, origins = line[order], positions[order]
        for k in range(len(line)):
            line[k], positions[k] = values[k], origins[k]
