"""LASSO and SCAD paths by coordinate descent on covariances (Friedman, Hastie and Tibshirani 2010).

The libraries that have SCAD compile it anew in each process, which costs a worker seconds.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numba import njit

_MAX_SWEEPS, _BATCH = 10_000, 8


def penalized_path(
    S: np.ndarray, y: np.ndarray, alphas: Iterable[float], gamma: float, tol: float = 1e-6
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the minimiser of RSS/(2n) + penalty and its RSS/n for each α, starting from the last.

    Args:
        S: Shape (n, p), with columns of mean square 1 or 0.
        gamma: SCAD's concavity. Infinity gives the LASSO.
        tol: Descent ends once a sweep moves no coefficient by more.
    """
    n, p = S.shape
    gram = S.T @ S / n if n >= p else None
    start, total = y @ S / n, y @ y / n
    weights, slopes = np.zeros(p), start
    # The columns that have ever entered, and their covariances with all columns and each other.
    entered, rows, among = np.empty(0, int), np.empty((0, p)), np.empty((0, 0))
    for alpha in alphas:
        while True:
            own = weights[entered]
            _descend(among, slopes[entered], own, float(alpha), float(gamma), tol)
            weights[entered], slopes = own, start - own @ rows
            due = np.abs(slopes) > alpha * (1 + 1e-12)
            due[entered] = False
            if not len(new := np.flatnonzero(due)):
                break
            # Most of a correlated crowd stop being due once its strongest few have entered.
            new = np.sort(new[np.argsort(-np.abs(slopes[new]))[:_BATCH]])
            rows = np.vstack([rows, S[:, new].T @ S / n if gram is None else gram[new]])
            entered = np.append(entered, new)
            among = rows.take(entered, axis=1)
        yield weights.copy(), total - weights @ (start + slopes)


@njit(cache=True, nogil=True)
def _descend(
    gram: np.ndarray, slopes: np.ndarray, w: np.ndarray, alpha: float, gamma: float, tol: float
) -> None:
    for _ in range(_MAX_SWEEPS):
        largest = 0.0
        for j in range(len(w)):
            step = _threshold(w[j] + slopes[j], alpha, gamma) - w[j]
            if step != 0:
                w[j] += step
                largest = max(largest, abs(step))
                for k in range(len(w)):
                    slopes[k] -= step * gram[j, k]
        if largest <= tol:
            return


@njit(cache=True, nogil=True)
def _threshold(z: float, alpha: float, gamma: float) -> float:
    """Return the w that minimises (w − z)²/2 plus its SCAD penalty (Fan and Li 2001)."""
    if abs(z) <= 2 * alpha or gamma == np.inf:
        return np.sign(z) * max(abs(z) - alpha, 0.0)
    if abs(z) <= gamma * alpha:
        return ((gamma - 1) * z - np.sign(z) * gamma * alpha) / (gamma - 2)
    return z
