"""How well Ẑ recovers Z: in distribution, as the thesis asks, and row by row."""

from typing import Any

import numpy as np

from focibench.estimate import Estimate
from focibench.tasks.curves import curve, density
from focibench.trial import Trial
from focikit.confounders.base import scale_latent
from focikit.confounders.recovery import canonical_correlations

USES = ("confounder",)
FITS_ON_ALL_ROWS = True
GOALS = {"recovery": "max", "overlap": "max", "ks": "min", "n_confounders": "none"}


def run(trial: Trial) -> dict[str, Any]:
    """Compare the pooled standardised values of Z and Ẑ, and give their canonical correlations.

    ``shuffled_recovery`` is the recovery with Ẑ's rows in random order, which leaves ``overlap``
    and ``ks`` as they are: equal distributions do not show recovery.
    """
    from scipy.stats import ks_2samp

    truth, estimate = trial.data.Z, trial.confounders()
    row: dict[str, Any] = describe_fit(estimate, truth)
    if truth is None or not truth.size or not estimate.Z.size:
        return row
    a, b = (scale_latent(Z, "unit").ravel() for Z in (truth, estimate.Z))
    shuffled = np.random.default_rng(trial.seed("shuffle")).permutation(estimate.Z)
    correlations = canonical_correlations(truth, estimate.Z)
    row |= {f"canonical_{k}": value for k, value in enumerate(correlations, start=1)}
    levels = np.linspace(0.002, 0.998, 200)
    figure = "Empirical distribution of the standardised confounders"
    return row | {
        "overlap": overlapping_index(a, b),
        "ks": ks_2samp(a, b, method="asymp").statistic,
        "shuffled_recovery": describe_fit(Estimate(shuffled), truth)["recovery"],
        "curves": [
            curve(figure, "ECDF", name, np.quantile(values, levels), levels)
            for name, values in (("Z", a), ("estimate", b))
        ],
    }


def check(trial: Trial) -> None:
    """Raise ValueError if there is no truth to recover."""
    if trial.data.Z is None:
        raise ValueError("it needs a scenario whose confounders are known")


def describe_fit(estimate: Estimate, truth: np.ndarray | None) -> dict[str, float]:
    """Return a fit's diagnostics, its dimension, and its ``recovery``.

    That is the mean canonical correlation over the true dimensions, with 0 for those it lacks.
    """
    row = estimate.diagnostics | {"n_confounders": estimate.Z.shape[1]}
    if truth is not None and truth.size and estimate.Z.size:
        row["recovery"] = canonical_correlations(truth, estimate.Z).sum() / truth.shape[1]
    return row


def overlapping_index(a: np.ndarray, b: np.ndarray) -> float:
    """Return ∫ min(f_a, f_b) for kernel density estimates (Pastore and Calcagnì 2019)."""
    grid = np.linspace(min(a.min(), b.min()), max(a.max(), b.max()), 1024)
    f, g = density(a, grid), density(b, grid)
    return float(np.minimum(f / f.sum(), g / g.sum()).sum())
