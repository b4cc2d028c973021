"""From two sets of residuals (k, n) to RCoT's statistic, effect size and p-value."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from focikit.dependence.chi2_mixture import hbe, lpb4
from focikit.regression.ridge import blocks
from focikit.regression.scales import robust_standardize

TAILS = {"lpb4": lpb4, "hbe": hbe}
# A residual with less variance than this is rounding error: given determines the variable.
_NEGLIGIBLE = 1e-9


class ResidualProducts:
    """The k² products of a residual of x with one of y. ``dof`` were spent on each regression."""

    def __init__(self, Rx: np.ndarray, Ry: np.ndarray, dof: float) -> None:
        k, n = Rx.shape
        second, covariance = np.zeros((k * k, k * k)), np.zeros((2 * k, 2 * k))
        for rows in blocks(n):
            R = np.vstack([Rx[:, rows], Ry[:, rows]])  # short sums in its precision, then float64
            products = (R[:k, None] * R[None, k:]).reshape(k * k, -1)
            second += products @ products.T
            covariance += R @ R.T
        covariance /= n
        self.Rx, self.Ry, self.n, self.cross = Rx, Ry, n, covariance[:k, k:]
        # Fitting shrinks each residual, and so the products' spread, more than it shrinks C.
        self.inflation = n / (n - dof)
        self.second = self.inflation * second / n
        self.sizes = np.linalg.norm(covariance[:k, :k]), np.linalg.norm(covariance[k:, k:])
        self.vanish = min(self.sizes) < _NEGLIGIBLE
        self.statistic = float(n * np.square(self.cross).sum())

    @property
    def effect_size(self) -> float:
        """‖C‖² less its expectation under independence, over ‖Cxx‖·‖Cyy‖."""
        return float((self.statistic - self.second.trace()) / (self.n - 1) / np.prod(self.sizes))

    def pvalue(self, approximation: str, n_permutations: int, rng: Generator) -> float:
        """Return the chance of so large a statistic if the regressions are right."""
        if approximation in TAILS:
            return self._tail(self.second, approximation)
        shuffles = (self.Rx[:, rng.permutation(self.n)] for _ in range(n_permutations))
        draws = np.array([np.square(Rx @ self.Ry.T).sum() for Rx in shuffles])
        reached = self.inflation * draws / self.n >= self.statistic * (1 - 1e-5)
        return float((1 + reached.sum()) / (1 + n_permutations))

    def pvalue_despite_misfit(self, Z: np.ndarray, rng: Generator) -> float:
        """Return a p-value that allows for bias, or 0 if none is seen.

        What both regressions miss is a function of Z, so it also correlates x's residual with y's
        in a neighbouring row, which true dependence does not. If that correlation, taken along C,
        passes 2.5 standard errors, the null widens by twice its size: neighbours understate it.
        """
        first, second = _neighbor_pairs(Z, rng)
        along = self.cross / np.linalg.norm(self.cross)
        terms = sum(
            (self.Rx[:, i] * (along @ self.Ry[:, j])).sum(axis=0) / 2
            for i, j in ((first, second), (second, first))
        )
        bias = np.mean(terms)
        if bias <= 2.5 * np.std(terms) / np.sqrt(len(first)):
            return 0.0
        return self._tail(self.second + self.n * (2 * bias) ** 2 * np.outer(along, along), "lpb4")

    def _tail(self, second: np.ndarray, approximation: str) -> float:
        weights = np.linalg.eigvalsh(second)
        return (
            TAILS[approximation](weights[weights > 0], self.statistic) if weights[-1] > 0 else 1.0
        )


def _neighbor_pairs(Z: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return pairs of near rows: each row and the next in the order of a k-d tree's leaves."""
    rows = rng.permutation(Z.shape[1])[: max(10_000, Z.shape[1] // 4)]
    points = robust_standardize(Z[:, rows]).T
    # The jitter lets the tree split repeated rows.
    order = rows[
        KDTree(points + rng.uniform(0, 1e-6, points.shape), leafsize=2, compact_nodes=False).indices
    ]
    return order[:-1], order[1:]
