"""Factor analysis: linear confounders under noise of unequal variance."""

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import Bounds, minimize

from focikit.confounders.base import Confounder
from focikit.confounders.dimension import count_factors
from focikit.confounders.spectrum import fix_signs, principal_axes

MIN_UNIQUENESS = 0.005


class FactorConfounder(Confounder):
    """Maximum-likelihood factor scores for X = ZB + ε, where column j of ε has variance ψ_j.

    The scores are the principal components of the columns X_j / √ψ_j, so a clean proxy counts for
    more than a noisy one. They are the usual regression scores up to a factor per column, which
    keeps weak factors weak under ``relative`` scaling.

    ψ is fitted with no more factors than ``count_factors(X)``, which is also "auto". A surplus
    factor would otherwise copy one column (a Heywood case), and hide that column from selection.
    The parameters are those of ``Confounder``. The model is free of units, so ``standardize``
    changes nothing.

    Attributes:
        uniqueness_: ψ_j as a share of column j's variance, at least 0.005, shape (p,).
        components_: The weights of the scaled columns in each score, shape (k, p).
    """

    def _column_scaling(self) -> str:
        return "unit"

    def _fit(self, S: np.ndarray) -> None:
        p, n_factors = S.shape[1], count_factors(S)
        k = n_factors if self.n_components == "auto" else int(self.n_components)
        varying = np.flatnonzero(self._columns.deviation)
        self.uniqueness_, self.components_ = np.ones(p), np.zeros((k, p))
        variances = np.zeros(k)
        if len(varying) > 0 and k > 0:
            # RᵀR is the correlation matrix, and R has at most min(n, p) rows.
            values, axes = principal_axes(S)
            root = (np.sqrt(values)[:, None] * axes)[:, varying]
            uniqueness = _fit_uniqueness(root, min(k, n_factors))
            values, axes = _whitened_axes(root, uniqueness, k)
            self.uniqueness_[varying], variances[: len(values)] = uniqueness, values
            self.components_[: len(values), varying] = fix_signs(axes) / np.sqrt(uniqueness)
        self._set_scale(np.zeros(k), np.sqrt(variances))

    def _encode(self, S: np.ndarray) -> np.ndarray:
        return S @ self.components_.T


def _fit_uniqueness(root: np.ndarray, k: int) -> np.ndarray:
    """Maximise the likelihood over log ψ, with the loadings profiled out (Jöreskog 1967)."""
    if k == 0:
        return np.ones(root.shape[1])

    def deviance(log_uniqueness: np.ndarray) -> tuple[float, np.ndarray]:
        uniqueness = np.exp(log_uniqueness)
        values, axes = _whitened_axes(root, uniqueness, k)
        excess = np.maximum(values - 1, 0)
        value = np.sum(log_uniqueness + 1 / uniqueness) + np.sum(np.log1p(excess) - excess)
        return value, 1 - 1 / uniqueness + excess @ axes**2

    values, axes = _whitened_axes(root, np.ones(root.shape[1]), k)
    start = np.log(np.clip(1 - np.maximum(values - 1, 0) @ axes**2, MIN_UNIQUENESS, 1))
    bounds = Bounds(np.log(MIN_UNIQUENESS), 0)
    options = {"ftol": 1e-13, "gtol": 1e-5}
    best = minimize(deviance, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.exp(best.x)


def _whitened_axes(
    root: np.ndarray, uniqueness: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to k leading eigenvalues of Ψ^(-1/2) RᵀR Ψ^(-1/2), with the vectors as rows."""
    whitened, rank = root / np.sqrt(uniqueness), len(root)
    values, vectors = eigh(whitened @ whitened.T, subset_by_index=(max(0, rank - k), rank - 1))
    return values[::-1], (vectors / np.sqrt(values)).T[::-1] @ whitened
