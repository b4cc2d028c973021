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
    """Summarise the columns of a matrix with at least one row. NaN or infinity spoils its mean."""
    X = np.ascontiguousarray(X, dtype=np.float64)
    return Columns(*_summarize(X, np.ones(X.shape[1])))


def standardize_columns(X: np.ndarray) -> np.ndarray:
    """Return the columns at mean 0 and variance 1; a constant one becomes 0."""
    X = np.ascontiguousarray(X, dtype=np.float64)
    return describe(X).standardize(X)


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


@njit(cache=True, nogil=True, error_model="numpy")
def _summarize(X: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n, p = X.shape
    mean, deviation, reach = np.empty(p), np.empty(p), np.empty(p)
    for _ in range(2):
        (low, high, total, squares), safe = _sums(X, unit), True
        for j in range(p):
            shift, span = total[j] / n, (high[j] - low[j]) / unit[j]
            mean[j] = X[0, j] + shift / unit[j]
            deviation[j] = np.sqrt(max(squares[j] / n - shift * shift, 0)) / unit[j]
            reach[j] = max(high[j] - shift, shift - low[j]) / unit[j]
            if span > 1e100 or 1e-300 < span < 1e-100:  # its squares overflowed or vanished
                unit[j], safe = 1 / span, False
        if safe:
            break
    return mean, deviation, reach


@njit(cache=True, nogil=True)
def _sums(X: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Return the least, greatest, sum and sum of squares of (X − X[0])·unit, shape (4, p).

    Starting from a row keeps a constant column exact. Short rows are joined, to fill the vectors.
    """
    n, p = X.shape
    width = p * min(n, 1 + 256 // max(p, 1))
    first, units = np.empty(width), np.empty(width)
    for k in range(width):
        first[k], units[k] = X[0, k % p], unit[k % p]
    sums, flat = np.zeros((4, width)), X.reshape(X.size)
    low, high, total, squares = sums[0], sums[1], sums[2], sums[3]
    for start in range(0, len(flat), max(width, 1)):
        values = flat[start : start + width]
        for k in range(len(values)):
            gap = (values[k] - first[k]) * units[k]
            low[k], high[k] = min(low[k], gap), max(high[k], gap)
            total[k] += gap
            squares[k] += gap * gap
    for k in range(p, width):
        j = k % p
        low[j], high[j] = min(low[j], low[k]), max(high[j], high[k])
        total[j], squares[j] = total[j] + total[k], squares[j] + squares[k]
    return sums[:, :p]
