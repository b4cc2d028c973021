"""Principal axes from the smaller of the two Gram matrices."""

import numpy as np


def gram(S: np.ndarray) -> np.ndarray:
    """Return SᵀS / n or SSᵀ / n, whichever is smaller. Their nonzero eigenvalues are the same."""
    n, p = S.shape
    return (S.T @ S if n >= p else S @ S.T) / n


def positive_eigenpairs(matrix: np.ndarray, floor: float = 1e-13) -> tuple[np.ndarray, np.ndarray]:
    """Return eigenvalues above ``floor`` times the largest, descending, with vectors as rows."""
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > floor * max(values[-1], 0))[::-1]
    return values[kept], vectors.T[kept]


def principal_axes(S: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances, shape (rank,), and unit axes, shape (rank, p), of a centred S."""
    n, p = S.shape
    variances, axes = positive_eigenpairs(gram(S))
    if n < p:
        axes = (axes / np.sqrt(n * variances)[:, None]) @ S
    return variances, fix_signs(axes)


def fix_signs(axes: np.ndarray) -> np.ndarray:
    """Turn each row, in place, so that its largest entry is positive."""
    # The slope settles exact ties, as between the two loadings of any standardised pair.
    size = np.abs(axes) * np.linspace(1 + 1e-9, 1, axes.shape[1])
    axes *= np.sign(np.take_along_axis(axes, size.argmax(axis=1)[:, None], axis=1))
    return axes
