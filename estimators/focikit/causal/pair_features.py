"""Describe how well "cause → effect" explains a pair, in numbers free of units and signs."""

import numpy as np
from numpy.random import Generator

from focikit.causal.noise_models import WAVES, fit_noise, rank_dependence, spread_ties
from focikit.regression.scales import normal_scores, standardize

_FLOOR = 1e-3
_KNOTS = 12


def describe(cause: np.ndarray, pair: np.ndarray) -> np.ndarray:
    """Return features of the cause's law, and of noise models on the values and normal scores.

    ``pair`` is from ``untie``, and ``cause`` still has its ties.
    """
    counts = np.unique(cause, return_counts=True)[1]
    ties = np.log([len(cause), len(counts) / len(cause), counts.max() / len(cause) + 0.01])
    models = [_model(*values) for values in (pair, normal_scores(pair)[0])]
    return np.concatenate([ties, _shape(pair[0]), *models])


def untie(cause: np.ndarray, effect: np.ndarray, rng: Generator) -> np.ndarray:
    """Return the pair standardised, shape (2, n), with its rounding undone."""
    return standardize(np.array([spread_ties(v, rng) for v in (cause, effect)]))


def _model(cause: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """Describe the fit of effect = f(cause) + g(cause)·noise."""
    fit, n = fit_noise(cause, effect), len(cause)
    noise, log_scales = fit.residuals / fit.scales, np.log(fit.scales + _FLOOR)
    fitted = effect - fit.residuals
    misfits = np.array([rank_dependence(cause, r) for r in (fit.residuals, noise)])
    sizes = np.abs(fit.residuals).mean(), fit.residuals.std(), noise.std(), fit.dof
    knots = np.argsort(cause)[np.round(np.linspace(0.02, 0.98, _KNOTS) * (n - 1)).astype(int)]
    rises = np.diff(fitted[knots])
    log_slopes = np.log(np.abs(rises) / (np.diff(cause[knots]) + _FLOOR) + 0.02)
    middle_scales = log_scales[knots[1:]] + log_scales[knots[:-1]]
    curve = [
        _entropy(fit.residuals),
        log_scales.mean(),
        log_scales.std(),
        log_slopes.std(),
        abs(rises.sum()) / (np.abs(rises).sum() + _FLOOR),
        abs(_correlation(fitted, cause)),
        abs(_correlation(fitted, log_scales)),
        _correlation(log_slopes, middle_scales),
    ]
    significance, size = np.log(misfits / WAVES**2), np.sqrt(misfits / n)
    return np.concatenate([significance, size, np.log(np.add(sizes, _FLOOR)), curve, _shape(noise)])


def _shape(v: np.ndarray) -> np.ndarray:
    """Return the entropy, tails, skew and roughness of a variable at variance 1."""
    v = np.sort(v - v.mean()) / (v.std() + 1e-12)
    knots = v[np.round(np.linspace(0, len(v) - 1, _KNOTS + 1)).astype(int)]
    gaps = np.log(np.diff(knots) + _FLOOR)
    widths = np.log([knots[-1 - k] - knots[k] + _FLOOR for k in (0, 1, 3)])
    lopsided = [abs(np.sum((gaps - gaps[::-1])[part])) for part in (np.s_[:1], np.s_[1:5])]
    squares = v * v
    moments = np.arcsinh([abs(squares @ v) / len(v), squares @ squares / len(v)])
    bumps = np.maximum(-np.diff(gaps, 2), 0).mean()
    return np.concatenate([[_entropy(v), bumps], widths, lopsided, moments])


def _entropy(v: np.ndarray) -> float:
    """Estimate the differential entropy from spacings of about √n / 2 rows (Vasicek 1976)."""
    v, m = np.sort(v), int(np.sqrt(len(v)) / 2)
    return float(np.log((v[m:] - v[:-m]) * len(v) / m + _FLOOR).mean())


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Correlate, shrinking towards 0 where either hardly varies."""
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / len(a) / (a.std() + 0.02) / (b.std() + 0.02))
