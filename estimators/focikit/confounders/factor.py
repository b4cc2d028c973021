"""Factor analysis: linear confounders under noise of unequal variance."""

import numpy as np
from scipy.optimize import minimize

from focikit.confounders.base import Confounder
from focikit.confounders.dimension import count_among, count_factors
from focikit.confounders.spectrum import Spectrum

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
        p, spectrum = S.shape[1], Spectrum(S)
        k = count_factors(S) if self.n_components == "auto" else int(self.n_components)
        self.uniqueness_, self.components_ = np.ones(p), np.zeros((k, p))
        variances, (values, axes) = np.zeros(k), spectrum.axes(k)
        if count := count_among(values, S, self._columns):
            varying = self._columns.deviation > 0
            self.uniqueness_ = _fit_uniqueness(spectrum, varying, values[:count], axes[:count])
            values, axes = spectrum.axes(k, self.uniqueness_**-0.5)
        variances[: len(values)] = values
        self.components_[: len(values)] = axes / np.sqrt(self.uniqueness_)
        self._set_scale(np.zeros(k), np.sqrt(variances))

    def _encode(self, S: np.ndarray) -> np.ndarray:
        return S @ self.components_.T


def _fit_uniqueness(
    spectrum: Spectrum, varying: np.ndarray, values: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    """Maximise the likelihood over t = log(ψ - floor), from the leading principal components.

    The loadings are profiled out. With many columns the curvature in t is nearly known, so
    fixed-point steps converge at once. L-BFGS takes over where they do not.
    """
    k = len(values)

    def deviance(t: np.ndarray) -> tuple[float, np.ndarray]:
        t = t.clip(max=50)  # A line search may step far out.
        psi = MIN_UNIQUENESS + np.exp(t)
        values, axes = spectrum.axes(k, psi**-0.5)
        excess = np.maximum(values - 1, 0)
        value = np.sum(np.log(psi) + 1 / psi) + np.sum(np.log1p(excess) - excess)
        return value, (1 - 1 / psi + excess @ axes**2) * (1 - MIN_UNIQUENESS / psi) * varying

    t = np.log((1 - np.maximum(values - 1, 0) @ axes**2).clip(min=MIN_UNIQUENESS))
    previous, enough = np.inf, 0.03 / np.sqrt(len(spectrum.S))  # 2% of log ψ's standard error
    while (size := np.abs(gradient := deviance(t)[1]).max()) < previous / 3:
        t = t + np.log1p(-gradient.clip(max=0.9))
        if size < enough and np.isfinite(previous):
            break
        previous = size
    else:
        options = {"ftol": 1e-13, "gtol": 1e-4}
        t = minimize(deviance, t, jac=True, method="L-BFGS-B", options=options).x
    return np.where(varying, MIN_UNIQUENESS + np.exp(t), 1)
