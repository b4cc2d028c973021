"""Eigenvalues and principal axes, each by the cheapest exact route for its size."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.lapack import dsytrf
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

Eigenpairs = tuple[np.ndarray, np.ndarray]
_FLOOR = 1e-13


class Spectrum:
    """The principal axes of a centred S, shape (n, p), whose columns may be weighted."""

    def __init__(self, S: np.ndarray) -> None:
        self.S, self._covariance = S, np.empty(0)

    def gram(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Return SᵀS / n or SSᵀ / n, whichever is smaller. They share their nonzero eigenvalues."""
        n, p = self.S.shape
        if n < p:
            weighted = self.S if weights is None else self.S * weights
            return weighted @ weighted.T / n
        if not self._covariance.size:
            self._covariance = self.S.T @ self.S / n
        return (
            self._covariance if weights is None else self._covariance * weights * weights[:, None]
        )

    def axes(self, k: int | None = None, weights: np.ndarray | None = None) -> Eigenpairs:
        """Return the variances, shape (rank,), and unit axes, shape (rank, p).

        With ``k``, only up to that many are computed, and for a large S without its Gram matrix.
        """
        S, (n, p) = self.S, self.S.shape
        w, found = np.ones(p) if weights is None else weights, None
        if k and min(n, p) > max(400, 50 * k) and not self._covariance.size:
            tall, wide = (lambda v: S @ (w * v) @ S * w / n), (lambda v: S @ (v @ S * w * w) / n)
            found = _lanczos(wide if n < p else tall, min(n, p), k)
        variances, axes = _descending(*found) if found else eigenpairs(self.gram(weights), k)
        if n < p:
            axes = (axes / np.sqrt(n * variances)[:, None]) @ S * w
        return variances, fix_signs(axes)


def eigenpairs(matrix: np.ndarray, k: int | None = None, floor: float = _FLOOR) -> Eigenpairs:
    """Return eigenvalues above ``floor`` times the largest, descending, with vectors as rows.

    With ``k``, only up to that many are computed.
    """
    size = len(matrix)
    if k is None:
        return _descending(*np.linalg.eigh(matrix), floor)
    if k == 0:
        return np.empty(0), np.empty((0, size))
    found = _lanczos(matrix.dot, size, k) if size > max(200, 20 * k) else None
    last = max(0, size - k), size - 1
    values, vectors = found or eigh(matrix, subset_by_index=last, check_finite=False)
    return _descending(values, vectors, floor)


def _lanczos(multiply: Callable[[np.ndarray], np.ndarray], size: int, k: int) -> Eigenpairs | None:
    """Return k eigenpairs, or None if they do not stand out enough to be found in a few steps."""
    operator = LinearOperator((size, size), multiply, dtype=np.float64)
    start, probe = np.random.default_rng(0).standard_normal((2, size))
    try:
        found = eigsh(operator, k, which="LA", v0=start, ncv=2 * k + 5, maxiter=4, tol=1e-11)
    except ArpackError:
        return None
    # From one start, it can miss the copies of a repeated eigenvalue. They would grow in another.
    values, vectors = found
    for _ in range(3):
        probe -= vectors @ (probe @ vectors)
        probe = multiply(probe / (np.linalg.norm(probe) + 1e-300))
    return found if np.linalg.norm(probe) < values.min() / 2 else None


def _descending(values: np.ndarray, vectors: np.ndarray, floor: float = _FLOOR) -> Eigenpairs:
    order = np.argsort(values, kind="stable")[::-1]
    kept = order[values[order] > floor * values.max(initial=0)]
    return values[kept], vectors.T[kept]


def count_above(matrix: np.ndarray, level: float) -> int:
    """Count the eigenvalues above ``level`` by Sylvester's law of inertia, with no eigensolver.

    They are as many as the positive ones of D, where matrix - level·I = LDLᵀ. D has blocks of
    size 1, and blocks of size 2 with one eigenvalue of each sign, whose pivots are negative.
    """
    size = len(matrix)
    factors, pivots, _ = dsytrf(matrix - level * np.eye(size), lower=True, lwork=64 * size)
    return int(np.sum(factors.diagonal()[pivots > 0] > 0) + np.sum(pivots < 0) // 2)


def fix_signs(axes: np.ndarray) -> np.ndarray:
    """Turn each row, in place, so that its largest entry is positive."""
    # The slope settles exact ties, as between the two loadings of any standardised pair.
    size = np.abs(axes) * np.linspace(1 + 1e-9, 1, axes.shape[1])
    axes *= np.sign(np.take_along_axis(axes, size.argmax(axis=1)[:, None], axis=1))
    return axes
