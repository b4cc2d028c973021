"""P-values that allow for the confounding that the factor scores miss.

A confounder too weak to see among the columns may still be strong in y. Its trace in a z-score
grows as √n, so no fixed null distribution holds at every n. Here it is a random effect,

    z_j ~ N(0, 1 + n·κ²·g²·h_j),

where h_j is the share of column j that the visible factors explain, drawn a little towards the
mean share, and g ≤ 1 is their strength in y. So missed confounding is taken to fall where seen
confounding does. If the factors leave correlation unexplained, their strength bounds nothing, and
g is 1. κ is learnt from the other columns, as in Efron's (2004) empirical null, and is integrated
out. Its prior is a gamma law of shape 1.5 and scale 0.05, chosen by simulation.
"""

import numpy as np
from scipy.special import log_ndtr, logsumexp

from focikit.selection.calibrated.evidence import Evidence
from focikit.selection.calibrated.factors import Factors

KAPPA = np.geomspace(0.002, 0.6, 14)
LOG_PRIOR = 1.5 * np.log(KAPPA) - KAPPA / 0.05
# The prior share of signals. Where g is 1, a narrow table is expected to hold a few signals, up to
# the larger share: they are many of its columns, and would otherwise pass for confounding.
SIGNAL_SHARES, FEW_SIGNALS = (0.1, 0.4), 4


class EmpiricalNull:
    """The posterior of κ for each test, from the z-scores of all columns, some of them signals."""

    def __init__(self, evidence: Evidence, factors: Factors) -> None:
        n, share = factors.scores.shape[1], 0.75 * factors.share + 0.25 * factors.share.mean()
        strength = evidence.confounding.clip(0 if factors.complete else 1, 1)
        reach = n * share[:, None] * strength**2
        self._deviation = np.sqrt(1 + reach[..., None] * KAPPA**2)
        z, width = evidence.z[..., None], 3 + 0.15 * np.sqrt(n)
        null = np.exp(-0.5 * (z / self._deviation) ** 2) / (self._deviation * np.sqrt(2 * np.pi))
        signal = width / (np.pi * (width**2 + z**2))
        signals = np.clip(0 if factors.complete else FEW_SIGNALS / len(share), *SIGNAL_SHARES)
        self._own = np.log((1 - signals) * null + signals * signal)
        self._total = LOG_PRIOR + self._own.sum(axis=0)

    def log_pvalues(self, z: np.ndarray, rows: np.ndarray, stretch: float = 1) -> np.ndarray:
        """Return two-sided log p-values; no column has a say in its own null distribution.

        ``stretch`` multiplies κ.
        """
        posterior = self._total - self._own[rows]
        deviation = np.sqrt(1 + stretch**2 * (self._deviation[rows] ** 2 - 1))
        tails = normal_log_pvalues(z[..., None] / deviation)
        return logsumexp(posterior + tails, axis=-1) - logsumexp(posterior, axis=-1)


def normal_log_pvalues(z: np.ndarray | float) -> np.ndarray:
    """Return log P(|N(0, 1)| > |z|)."""
    return np.log(2) + log_ndtr(-np.abs(z))
