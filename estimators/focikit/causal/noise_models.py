"""Fit effect = f(cause) + g(cause)·noise, and measure how far the noise is from independent."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from focikit.regression.ridge import Moments
from focikit.regression.scales import robust_standardize
from focikit.regression.smoothers import CurveBasis

_ROUNDS, _EVIDENCE_STEPS = 3, 3
WAVES = 6


@dataclass(frozen=True)
class NoiseFit:
    """The residuals effect − f(cause), the scales g(cause), and the degrees of freedom of f."""

    residuals: np.ndarray
    scales: np.ndarray
    dof: float


def fit_noise(cause: np.ndarray, effect: np.ndarray) -> NoiseFit:
    """Alternate a Huber-weighted smooth of the effect with a scoring step for log g.

    Both variables are standardised.
    """
    basis = CurveBasis(cause, int(np.clip(np.sqrt(len(cause)) / 1.5, 4, 40)))
    B, robust = basis(cause), robust_standardize(effect[None])[0]
    effect, unit = robust, 1 / robust.std()
    # g is bounded and smoother than f: it takes the slow waves only.
    slow = B[basis.groups == 2]
    weights, log_scales = 1 / np.maximum(np.abs(effect), 1), None
    for _ in range(_ROUNDS):
        fitted, dof = _smooth(B, basis.groups, effect, weights)
        sizes = np.abs(effect - fitted) + 1e-6
        if log_scales is None:
            working = np.log(sizes + 0.1 * np.median(sizes)) + 0.3
        else:
            working = log_scales + np.minimum(sizes / np.exp(log_scales) - 1, 4)
        log_scales = _smooth(slow, np.zeros(len(slow), int), working, np.ones(len(cause)))[0]
        scales = np.exp(log_scales)
        weights = 1 / (scales * np.maximum(sizes, 1.5 * scales))
    return NoiseFit(unit * (effect - fitted), unit * scales, dof)


def _smooth(
    B: np.ndarray, groups: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    stacked, weights = np.vstack([B, target]), weights / weights.sum()
    mean = stacked @ weights
    stacked -= mean[:, None]
    stacked *= np.sqrt(weights)
    fit = Moments(mean, stacked @ stacked.T, len(B), len(target)).solve_by_evidence(
        groups, _EVIDENCE_STEPS
    )
    return fit(B)[0], fit.dof


def rank_dependence(a: np.ndarray, b: np.ndarray, n_waves: int = WAVES) -> float:
    """Return Neyman's smooth statistic on k cosines of each rank: χ² of k² degrees if independent.

    Divided by 2n, it approximates their mutual information. Neither may have ties.
    """
    waves = np.pi * np.arange(1, n_waves + 1)[:, None]
    first, second = (np.cos(waves * _uniform_scores(v), dtype=np.float32) for v in (a, b))
    return float(4 * np.square(first @ second.T).sum() / len(a))


def _uniform_scores(v: np.ndarray) -> np.ndarray:
    scores = np.empty(len(v))
    scores[np.argsort(v)] = (np.arange(len(v)) + 0.5) / len(v)
    return scores


def spread_ties(v: np.ndarray, rng: Generator) -> np.ndarray:
    """Undo rounding: scatter each repeated value uniformly, halfway to its nearest neighbour."""
    values, position, counts = np.unique(v, return_inverse=True, return_counts=True)
    gaps = np.pad(np.diff(values), 1, mode="edge")
    widths = np.where(counts > 1, np.minimum(gaps[:-1], gaps[1:]), 0)
    return v + widths[position] * rng.uniform(-0.5, 0.5, len(v))
