"""Nearest neighbours within single columns, by sorting."""

import numpy as np

from focikit.neighbors._simd import kernel
from focikit.neighbors.exact import add_gap, draw_among_copies, draw_row
from focikit.neighbors.sorting import sort_runs


def line_neighbors(
    values: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    draws: np.ndarray,
) -> np.ndarray:
    """Return each row's nearest row in each of ``columns`` alone, shape (n, len(columns)).

    ``rows`` counts from 0 to n − 1.
    """
    found, spans = np.empty((len(columns), len(rows)), np.int32), np.empty((2, 2), np.int32)
    _link_all(*sort_runs(values, rows, columns, len(rows)), weights[columns], draws, spans, found)
    return np.ascontiguousarray(found.T)


@kernel
def _link_all(
    lines: np.ndarray,
    orders: np.ndarray,
    weights: np.ndarray,
    draws: np.ndarray,
    spans: np.ndarray,
    found: np.ndarray,
) -> None:
    for j in range(len(lines)):
        _link(lines[j], orders[j], weights[j], draws, spans, found[j])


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
