"""Nearest neighbours among few rows, where all distances cost less than setting up a search."""

import numpy as np
from numba import njit

from focikit.neighbors.exact import add_gap

MAX_ROWS = 200


@njit(cache=True, nogil=True)
def brute_neighbors(lines: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Return each row's nearest other row, from columns of shape (d, n)."""
    d, n = lines.shape
    found, distances, tied = np.empty(n, np.int32), np.empty(n), np.empty(n, np.int32)
    bits = distances.view(np.int64)  # they order alike, and integers have a vector minimum
    for row in range(n):
        distances.fill(0.0)
        for axis in range(d):
            value, weight = lines[axis, row], weights[axis]
            for other in range(n):
                distances[other] = add_gap(distances[other], value - lines[axis, other], weight)
        distances[row] = np.inf
        best, n_tied = bits[row], 0
        for other in range(n):
            best = min(best, bits[other])
        for other in range(n):
            if bits[other] == best:
                tied[n_tied] = other
                n_tied += 1
        found[row] = tied[int(draws[row] * n_tied)]
    return found
