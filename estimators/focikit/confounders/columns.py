"""Column means and deviations that survive any units, offsets and constant columns."""

from typing import NamedTuple

import numpy as np
from numba import njit


class Columns(NamedTuple):
    """Per column: mean, deviation (0 if constant) and the largest distance from the mean."""

    mean: np.ndarray
    deviation: np.ndarray
    reach: np.ndarray

    def standardize(self, X: np.ndarray) -> np.ndarray:
        """Return (X - mean) / deviation, with zeros in the columns that were constant."""
        return rescale(X, self.mean, reciprocal(self.deviation))


def describe(X: np.ndarray) -> Columns:
    """Summarise the columns of a finite matrix with at least one row, in two passes."""
    return Columns(*_moments(np.ascontiguousarray(X, dtype=np.float64)))


def reciprocal(values: np.ndarray) -> np.ndarray:
    """Return 1 / values where they are positive, and 0 elsewhere."""
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > 0)


@njit(cache=True, nogil=True)
def rescale(X: np.ndarray, mean: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Return (X - mean) * factor in one pass."""
    out = np.empty(X.shape)
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            out[i, j] = (X[i, j] - mean[j]) * factor[j]
    return out


@njit(cache=True, nogil=True)
def _moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n, p = X.shape
    # Sums run from the first row, so a constant column has exactly its value as its mean.
    first, low, high, total = X[0].copy(), X[0].copy(), X[0].copy(), np.zeros(p)
    for i in range(n):
        for j in range(p):
            total[j] += X[i, j] - first[j]
            low[j] = min(low[j], X[i, j])
            high[j] = max(high[j], X[i, j])
    mean, reach, shrink, squares = np.empty(p), np.empty(p), np.zeros(p), np.zeros(p)
    for j in range(p):
        mean[j] = first[j] + total[j] / n
        reach[j] = max(high[j] - mean[j], mean[j] - low[j])
        # Squares are taken in units of the reach, where they neither overflow nor vanish.
        shrink[j] = 1 / reach[j] if reach[j] > 1e-300 else 0.0
    for i in range(n):
        for j in range(p):
            squares[j] += ((X[i, j] - mean[j]) * shrink[j]) ** 2
    for j in range(p):
        squares[j] = reach[j] * np.sqrt(squares[j] / n)
    return mean, squares, reach
