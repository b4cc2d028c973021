"""Least squares on a set of controls, and robust z-scores for what it leaves."""

import numpy as np

from focikit.confounders.spectrum import eigenpairs
from focikit.regression.scales import mean_square

NEGLIGIBLE = 1e-10


class Projection:
    """Regression on the rows of ``controls``, shape (K, n), which may be linearly dependent."""

    def __init__(self, controls: np.ndarray, gram: np.ndarray | None = None) -> None:
        self.controls = controls
        self.gram = controls @ controls.T if gram is None else gram
        values, vectors = eigenpairs(self.gram, floor=NEGLIGIBLE)
        self._inverse = vectors.T / values @ vectors
        self.dof = controls.shape[1] - len(values)

    def subset(self, keep: np.ndarray) -> "Projection":
        """Return the regression on the controls marked in ``keep``."""
        return Projection(self.controls[keep], self.gram[np.ix_(keep, keep)])

    def coefficients(self, rows: np.ndarray) -> np.ndarray:
        """Return the coefficients of each row, shape (rows, K)."""
        return rows @ self.controls.T @ self._inverse

    def residuals(self, rows: np.ndarray) -> np.ndarray:
        """Return what the controls leave of each row."""
        return rows - self.coefficients(rows) @ self.controls

    def huber(self, y: np.ndarray) -> np.ndarray:
        """Return y with each outlier pulled in to the fit ± twice the residuals' 90% point."""
        pulled = _clip(y)
        for _ in range(2):
            fit = pulled - self.residuals(pulled)
            pulled = fit + _clip(y - fit)
        return pulled


def z_scores(features: np.ndarray, residuals: np.ndarray, dof: int) -> np.ndarray:
    """Test each feature, shape (..., n), for correlation with each residual, shape (m, n).

    The variance of Σ f·r is the larger of the classical estimate and the sandwich estimate
    Σ f²r², which holds under heteroscedasticity. The latter is divided by 1 + 2ρ², its excess
    under a true correlation ρ of normal variables. The result has shape (..., m), and is carried
    from Student's scale to the normal one. Rows that are rounding error score 0.
    """
    n = residuals.shape[1]
    squares, residual_squares = features * features, residuals * residuals
    sizes, residual_sizes = mean_square(features)[..., None], mean_square(residuals)
    usable = (sizes > NEGLIGIBLE) & (residual_sizes > NEGLIGIBLE)
    classical = np.where(usable, sizes * residual_sizes, np.inf).astype(np.float64)
    rho = features @ residuals.T / n / np.sqrt(classical)
    excess = squares @ residual_squares.T / n / classical / (1 + 2 * rho**2)
    explained = np.minimum(rho**2 / np.maximum(excess, 1), 1 - NEGLIGIBLE)
    return np.sign(rho) * np.sqrt(-max(dof - 1.5, 0) * np.log1p(-explained))


def _clip(rows: np.ndarray) -> np.ndarray:
    rank = int(0.9 * rows.shape[1])
    limit = 2 * np.partition(np.abs(rows), rank, axis=1)[:, [rank]]
    return rows.clip(-limit, limit)
