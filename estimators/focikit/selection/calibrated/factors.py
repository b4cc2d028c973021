"""The confounders' scores, and how well the columns measure each of them."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2

from focikit.confounders.dimension import noise_edge
from focikit.confounders.spectrum import count_above, gram, leading_eigenpairs, principal_axes
from focikit.selection.calibrated.columns import mean_square, standardize
from focikit.selection.calibrated.regression import NEGLIGIBLE, z_scores

MAX_FACTORS = 40
MAX_LEVERAGE = 0.5
SCREENING_LEVEL = 0.01


@dataclass(frozen=True)
class Factors:
    """Orthonormal factor scores, shape (k, n), strongest first.

    ``strength`` is each score's signal-to-noise ratio Γ, shape (k,). ``share`` is the part of
    each column's variance that the scores explain, shape (c,).
    """

    scores: np.ndarray
    strength: np.ndarray
    share: np.ndarray


def find_factors(X: np.ndarray, y: np.ndarray) -> Factors:
    """Fit factors to the centred rows of X, shape (c, n), with the help of the responses y.

    Columns that load on nothing blur a weak factor, or hide it. So where fewer than half the
    columns correlate with a factor or with y, the factors are fitted again to those alone.
    """
    n = X.shape[1]
    usable = mean_square(X) > NEGLIGIBLE
    X = standardize(X) * usable[:, None]
    scores, strength, leverage = _analyse(X[usable])
    involved = np.abs(z_scores(X, y, n)).max(axis=1) ** 2 > chi2.isf(SCREENING_LEVEL / len(y), 1)
    if len(scores):
        own = np.zeros(len(X))
        own[usable] = leverage
        loading = n * (np.sum((X @ scores.T / n) ** 2, axis=1) - own)
        involved |= loading > chi2.isf(SCREENING_LEVEL, len(scores))
    if 2 * involved.sum() < usable.sum():
        narrow = _analyse(X[involved])
        if len(narrow[0]) >= len(scores):
            scores, strength, _ = narrow
    return Factors(scores, strength, np.sum((X @ scores.T / n) ** 2, axis=1))


def _analyse(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return scores, strengths, and the share of each column that it lends to the scores itself.

    The scores are the principal components of X_j / √ψ_j above the noise edge, where ψ_j is the
    noise variance of column j. Count and ψ are refined in turn, as a factor that is weak beside
    the columns' variance may be strong beside their noise. A factor needs three columns of its
    own, and one that rests on three or fewer is ordinary correlation.
    """
    c, n = X.shape
    limit = min((c - 1) // 3, n // 5, MAX_FACTORS)
    if limit < 1:
        return np.empty((0, n)), np.empty(0), np.zeros(c)
    psi, correlation = np.ones(c), X @ X.T / n if c <= n else None
    for _ in range(30):
        weights = psi**-0.5
        values, axes = _spikes(X, correlation, weights, limit)
        updated = _noise_variances(psi, values, axes, n)
        if not len(values) or np.abs(np.log(updated / psi)).max() < 0.005:
            break
        psi = updated
    spread = np.sort(axes**2, axis=1)[:, -3:].sum(axis=1) < 0.9
    values, axes = values[spread], axes[spread]
    scores = (axes * weights / np.sqrt(values)[:, None]) @ X
    return scores, values - 1, psi * ((2 - 1 / values) @ axes**2)


def _spikes(
    X: np.ndarray, correlation: np.ndarray | None, weights: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances and axes of the weighted columns that stand above the noise edge."""
    c, n = X.shape
    if correlation is None:
        weighted = X.T * weights
        matrix = gram(weighted)
    else:
        matrix = correlation * np.outer(weights, weights)
    k = min(count_above(matrix, noise_edge(n, weights)), limit)
    if k == 0:
        return np.empty(0), np.empty((0, c))
    return principal_axes(weighted, k) if correlation is None else leading_eigenpairs(matrix, k)


def _noise_variances(psi: np.ndarray, values: np.ndarray, axes: np.ndarray, n: int) -> np.ndarray:
    """Take one step towards the maximum-likelihood ψ, but let no column become a factor itself."""
    free = (1 - np.sum(axes**2, axis=0)).clip(min=1e-3)
    left = (1 - psi * (values @ axes**2)) / free * n / (n - len(values))
    return (left * np.maximum(1, (1 - MAX_LEVERAGE) / free)).clip(1e-4, 1)
