"""The confounders' scores, and how well the columns measure each of them."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2

from focikit.confounders.dimension import noise_edge
from focikit.confounders.spectrum import Spectrum, count_above
from focikit.regression.scales import mean_square, standardize
from focikit.selection.calibrated.regression import NEGLIGIBLE, z_scores

MAX_FACTORS = 40
MAX_LEVERAGE = 0.5
SCREENING_LEVEL = 0.01


@dataclass(frozen=True)
class Factors:
    """Orthonormal factor scores, shape (k, n), strongest first.

    ``strength`` is each score's signal-to-noise ratio Γ, shape (k,). ``share`` is the part of each
    column's variance that it has in common with others, shape (c,). ``complete`` says whether the
    scores account for all the correlation that can be seen.
    """

    scores: np.ndarray
    strength: np.ndarray
    share: np.ndarray
    complete: bool = True


def find_factors(X: np.ndarray, y: np.ndarray) -> Factors:
    """Fit factors to the centred rows of X, shape (c, n), with the help of the responses y.

    Columns that load on nothing blur a weak factor, or hide it. So where fewer than half the
    columns correlate with a factor or with y, the factors are fitted again to those alone.
    """
    n = X.shape[1]
    usable = mean_square(X) > NEGLIGIBLE
    X = standardize(X) * usable[:, None]
    factors, leverage = _analyse(X, usable)
    involved = np.abs(z_scores(X, y, n)).max(axis=1) ** 2 > chi2.isf(SCREENING_LEVEL / len(y), 1)
    if k := len(factors.scores):
        involved |= n * (factors.share - leverage) > chi2.isf(SCREENING_LEVEL, k)
    if 2 * involved.sum() < usable.sum():
        narrow = _analyse(X, involved)[0]
        if len(narrow.scores) >= max(k, 1):
            return narrow
    return factors


def _analyse(X: np.ndarray, used: np.ndarray) -> tuple[Factors, np.ndarray]:
    """Return the factors of the used columns, and how much of each share is the column's own noise.

    The scores are the principal components of X_j / √ψ_j above the noise edge, where ψ_j is the
    noise variance of column j. Count and ψ are refined in turn, as a factor that is weak beside
    the columns' variance may be strong beside their noise.

    A narrow table gets one factor per three columns at most. One that rests on three or fewer
    columns is ordinary correlation. Where the columns are too few for their correlations, nothing
    confirms that a factor model holds, and only widely spread factors count.
    """
    S, leverage = X[used], np.zeros(len(X))
    c, n = S.shape
    limit = min(max((c - 1) // 3, 2 * c // 3 - 10), n // 10, MAX_FACTORS)
    if limit < 1:
        return Factors(np.empty((0, n)), np.empty(0), np.zeros(len(X))), leverage
    psi, spectrum = np.ones(c), Spectrum(S.T)
    for _ in range(30):
        weights = psi**-0.5
        count = count_above(spectrum.gram(weights), noise_edge(n, weights))
        values, axes = spectrum.axes(min(count, limit), weights)
        updated = _noise_variances(psi, values, axes, n)
        if not count or np.abs(np.log(updated / psi)).max() < 0.005:
            break
        psi = updated
    scores = (axes * weights / np.sqrt(values)[:, None]) @ S
    share = np.sum((X @ scores.T / n) ** 2, axis=1)
    leverage[used] = psi * ((2 - 1 / values) @ axes**2)
    spread = np.sort(axes**2, axis=1)[:, -3:].sum(axis=1) < (0.9 if count <= limit else 0.6)
    return Factors(scores[spread], values[spread] - 1, share, count <= limit), leverage


def _noise_variances(psi: np.ndarray, values: np.ndarray, axes: np.ndarray, n: int) -> np.ndarray:
    """Take one step towards the maximum-likelihood ψ, but let no column become a factor itself."""
    free = (1 - np.sum(axes**2, axis=0)).clip(min=1e-3)
    left = (1 - psi * (values @ axes**2)) / free * n / (n - len(values))
    return (left * np.maximum(1, (1 - MAX_LEVERAGE) / free)).clip(1e-4, 1)
