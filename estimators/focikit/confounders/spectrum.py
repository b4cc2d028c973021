"""Principal axes from the smaller of the two Gram matrices."""

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.lapack import dsytrf
from scipy.sparse.linalg import eigsh


def gram(S: np.ndarray) -> np.ndarray:
    """Return SᵀS / n or SSᵀ / n, whichever is smaller. Their nonzero eigenvalues are the same."""
    n, p = S.shape
    return (S.T @ S if n >= p else S @ S.T) / n


def positive_eigenpairs(matrix: np.ndarray, floor: float = 1e-13) -> tuple[np.ndarray, np.ndarray]:
    """Return eigenvalues above ``floor`` times the largest, descending, with vectors as rows."""
    return _descending(*np.linalg.eigh(matrix), floor)


def leading_eigenpairs(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first k of ``positive_eigenpairs``, without the cost of the others."""
    size = len(matrix)
    if size > max(200, 20 * k) and matrix.diagonal().any():
        start = np.random.default_rng(0).standard_normal(size)
        return _descending(*eigsh(matrix, k, which="LA", v0=start, tol=1e-12))
    return _descending(*eigh(matrix, subset_by_index=(max(0, size - k), size - 1)))


def _descending(
    values: np.ndarray, vectors: np.ndarray, floor: float = 1e-13
) -> tuple[np.ndarray, np.ndarray]:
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


def principal_axes(S: np.ndarray, k: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances, shape (rank,), and unit axes, shape (rank, p), of a centred S.

    With ``k``, only up to that many are computed.
    """
    n, p = S.shape
    variances, axes = positive_eigenpairs(gram(S)) if k is None else leading_eigenpairs(gram(S), k)
    if n < p:
        axes = (axes / np.sqrt(n * variances)[:, None]) @ S
    return variances, fix_signs(axes)


def fix_signs(axes: np.ndarray) -> np.ndarray:
    """Turn each row, in place, so that its largest entry is positive."""
    # The slope settles exact ties, as between the two loadings of any standardised pair.
    size = np.abs(axes) * np.linspace(1 + 1e-9, 1, axes.shape[1])
    axes *= np.sign(np.take_along_axis(axes, size.argmax(axis=1)[:, None], axis=1))
    return axes
