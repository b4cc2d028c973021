"""The average causal effect of a treatment, adjusted for observed confounders."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from focikit._checks import Seed, check_number
from focikit._estimators import seeded_clone
from focikit._inputs import as_variables, as_vector
from focikit.causal.expectation import ConditionalExpectation
from focikit.regression.choices import folds
from focikit.regression.fourier import FourierFeatures, cosine_series
from focikit.regression.ridge import Moments, blocks
from focikit.regression.scales import SoftRank, soft_ranks, varying

_FOLDS, _BLUR, _FEW_VALUES = 2, 2.0, 20
MIN_ROWS = 40


@dataclass(frozen=True)
class CausalEffect:
    """An estimate with its standard error and interval. ``plug_in`` is the regression's alone."""

    estimate: float
    standard_error: float
    interval: tuple[float, float]
    plug_in: float
    contrast: tuple[float, float]


def average_causal_effect(
    treatment: Any,
    outcome: Any,
    given: Any = None,
    *,
    contrast: tuple[float, float] | None = None,
    estimator: Any = None,
    level: float = 0.95,
    random_state: Seed = None,
) -> CausalEffect:
    """Estimate the mean over z of m(high, z) − m(low, z), where m = E[outcome | treatment, given].

    This is the causal effect if ``given`` blocks all confounding, and both treatment values occur
    at every z. A flexible m is biased by its smoothing, so its residuals are added back with the
    weights α that represent the contrast: each row contributes
    m(high, z) − m(low, z) + α(t, z)·(y − m(t, z)), with m fitted on the other half of the rows
    (Chernozhukov, Newey and Singh 2022). The spread of these terms gives the interval.

    Args:
        contrast: (low, high). By default a two-valued treatment's values, or else its mean ∓ ½.
        estimator: A scikit-learn regressor for m; by default ``ConditionalExpectation()``.
    """
    check_number("level", level, 0, 1, strict=True)
    t = as_vector(treatment, "treatment")
    n, y = len(t), as_vector(outcome, "outcome", len(t))
    Z = np.empty((n, 0)) if given is None else as_variables(given, "given", n).values
    if n < MIN_ROWS:
        raise ValueError(f"treatment has {n} rows, but an effect needs at least {MIN_ROWS}")
    rng, contrast = np.random.default_rng(random_state), _read_contrast(t, contrast)
    estimator = ConditionalExpectation() if estimator is None else estimator
    weights = _contrast_weights(t, varying(Z.T), contrast, rng)
    (fitted, low, high), plug_in = _cross_fit(estimator, t, Z, y, contrast, rng)
    terms = high - low + weights * (y - fitted)
    estimate, error = float(terms.mean()), float(terms.std(ddof=1) / np.sqrt(n))
    reach = float(ndtri((1 + level) / 2)) * error
    interval = estimate - reach, estimate + reach
    return CausalEffect(estimate, error, interval, plug_in, contrast)


def _read_contrast(t: np.ndarray, contrast: tuple[float, float] | None) -> tuple[float, float]:
    values = np.unique(t)
    if len(values) == 1:
        raise ValueError("treatment is constant, so it has no effect to estimate")
    default = values if len(values) == 2 else (t.mean() - 0.5, t.mean() + 0.5)
    pair = as_vector(default if contrast is None else contrast, "contrast")
    if len(pair) != 2 or pair.min() < values[0] or pair.max() > values[-1]:
        raise ValueError(
            f"contrast must be two values within the treatment's range, {values[0]:g} to "
            f"{values[-1]:g}, not {pair.tolist()}"
        )
    return float(pair[0]), float(pair[1])


def _cross_fit(
    estimator: Any, t: np.ndarray, Z: np.ndarray, y: np.ndarray, contrast: Any, rng: Generator
) -> tuple[np.ndarray, float]:
    """Return m at the observed, low and high treatment from fits on other rows, and the plug-in.

    The weights α cannot undo what is rough in m, such as a forest's steps. So m is blurred along a
    continuous treatment, by a shift to either side that differs from row to row.
    """
    n, treatments = len(t), np.array([t, *(np.full(len(t), value) for value in contrast)])
    blur = _BLUR * t.std() * n**-0.2 * rng.standard_normal(n) * (len(np.unique(t)) > _FEW_VALUES)
    queries = np.vstack([treatments + blur, treatments - blur, treatments[1:]])
    means = np.empty_like(queries)
    for held in folds(n, _FOLDS, rng):
        model = seeded_clone(estimator, rng).fit(np.column_stack([t, Z])[~held], y[~held])
        for row, values in enumerate(queries):
            means[row, held] = model.predict(np.column_stack([values[held], Z[held]]))
    return (means[:3] + means[3:6]) / 2, float(np.mean(means[7] - means[6]))


def _contrast_weights(t: np.ndarray, Z: np.ndarray, contrast: Any, rng: Generator) -> np.ndarray:
    """Return α with mean α·b(t, z) = mean [b(high, z) − b(low, z)] for each b of a smooth basis."""
    n, d, rank = len(t), len(Z), SoftRank.fit(t)
    if d > n / 4:
        raise ValueError(f"{n} rows are too few for {d} given columns")
    if d and np.std(t - Z.T @ np.linalg.lstsq(Z.T, t - t.mean())[0]) < 1e-6 * t.std():
        raise ValueError("given determines the treatment, so its effect cannot be told apart")
    U, center, scale = soft_ranks(Z), t.mean(), t.std()
    n_terms = int(np.clip(n**0.25, 3, 12))
    joint = FourierFeatures.draw(rng, min(60, n // 30), d + 1, 0.4 * np.sqrt(d + 1))

    def basis(values: np.ndarray, rows: slice) -> np.ndarray:
        u = rank(values[rows])[None]
        own = cosine_series(u, n_terms), cosine_series(U[:, rows], min(n_terms, n // (10 * d + 1)))
        line = (values[rows] - center) / scale
        return np.vstack([line, Z[:, rows], *own, joint(np.vstack([u, U[:, rows]]))])

    low, high = (np.full(n, value) for value in contrast)
    shift = sum((basis(high, rows) - basis(low, rows)).sum(axis=1) for rows in blocks(n)) / n
    moments = Moments.of((basis(t, rows) for rows in blocks(n)), np.empty((0, n)))
    ridge = np.diag(1e-4 * moments.covariance.diagonal() + 1e-10)
    coef = np.linalg.solve(moments.covariance + ridge, shift)
    return np.concatenate([coef @ basis(t, rows) for rows in blocks(n)]) - coef @ moments.mean
