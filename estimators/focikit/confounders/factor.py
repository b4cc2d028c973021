"""Factor analysis: linear confounders under noise of unequal variance."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from focikit.confounders.base import Confounder
from focikit.confounders.dimension import count_factors
from focikit.confounders.spectrum import fix_signs, gram, leading_eigenpairs, principal_axes

MIN_UNIQUENESS = 0.005
Whitened = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]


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
        varying = self._columns.deviation > 0
        self.uniqueness_, self.components_ = np.ones(p), np.zeros((k, p))
        variances = np.zeros(k)
        if varying.any() and k > 0:
            whitened = _whitened_axes(S)
            self.uniqueness_ = _fit_uniqueness(whitened, varying, min(k, n_factors))
            values, axes = whitened(self.uniqueness_, k)
            variances[: len(values)] = values
            self.components_[: len(values)] = fix_signs(axes) / np.sqrt(self.uniqueness_)
        self._set_scale(np.zeros(k), np.sqrt(variances))

    def _encode(self, S: np.ndarray) -> np.ndarray:
        return S @ self.components_.T


def _whitened_axes(S: np.ndarray) -> Whitened:
    """Return a function from ψ and k to the leading variances and axes of S / √ψ."""
    if len(S) < S.shape[1]:
        return lambda psi, k: principal_axes(S * psi**-0.5, k)
    correlation = gram(S)
    return lambda psi, k: leading_eigenpairs(correlation * np.outer(psi**-0.5, psi**-0.5), k)


def _fit_uniqueness(whitened: Whitened, varying: np.ndarray, k: int) -> np.ndarray:
    """Maximise the likelihood over t = log(ψ - floor), with the loadings profiled out."""
    ones = np.ones(len(varying))
    if k == 0:
        return ones

    def deviance(t: np.ndarray) -> tuple[float, np.ndarray]:
        t = t.clip(max=50)  # A line search may step far out.
        psi = MIN_UNIQUENESS + np.exp(t)
        values, axes = whitened(psi, k)
        excess = np.maximum(values - 1, 0)
        value = np.sum(np.log(psi) + 1 / psi) + np.sum(np.log1p(excess) - excess)
        return value, (1 - 1 / psi + excess @ axes**2) * (1 - MIN_UNIQUENESS / psi) * varying

    values, axes = whitened(ones, k)
    start = np.log((1 - np.maximum(values - 1, 0) @ axes**2).clip(min=MIN_UNIQUENESS))
    options = {"ftol": 1e-13, "gtol": 1e-4}
    best = minimize(deviance, start, jac=True, method="L-BFGS-B", options=options)
    return np.where(varying, MIN_UNIQUENESS + np.exp(best.x), 1)
