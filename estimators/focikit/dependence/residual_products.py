"""From two sets of residuals (k, n) to RCoT's statistic, effect size and p-value."""

import numpy as np
from numpy.random import Generator

from focikit.dependence.chi2_mixture import hbe, lpb4
from focikit.dependence.misfit import shared_misfit
from focikit.regression.ridge import blocks

TAILS = {"lpb4": lpb4, "hbe": hbe}
# A residual with less variance than this is rounding error: given determines the variable.
_NEGLIGIBLE = 1e-9


class ResidualProducts:
    """The k² products of a residual of x with one of y.

    Args:
        residuals: k of x, then k of y.
        dof: The degrees of freedom spent on each regression.
        echo: The regressions' fits to pure noise, if they saw the rows that they predict.
    """

    def __init__(
        self, residuals: np.ndarray, dof: float = 1, echo: np.ndarray | None = None
    ) -> None:
        k, n = len(residuals) // 2, residuals.shape[1]
        self.Rx, self.Ry, self.echo = residuals[:k], residuals[k:], echo
        second, covariance = np.zeros((k * k, k * k)), np.zeros((2 * k, 2 * k))
        for rows in blocks(n, 1024):
            R = residuals[:, rows]  # short sums in its precision, then float64
            products = (R[:k, None] * R[None, k:]).reshape(k * k, -1)
            second += products @ products.T
            covariance += R @ R.T
        covariance /= n
        self.n, self.cross = n, covariance[:k, k:]
        # Fitting shrinks each residual, and so the products' spread, more than it shrinks C.
        self.dof, self.inflation = dof, n / (n - dof)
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
        """Return a p-value that allows for bias, or 0 if ``shared_misfit`` sees none."""
        along = self.cross / np.linalg.norm(self.cross)
        # Two combinations of x's residuals, and two of y's, carry most of C.
        left, values, right = np.linalg.svd(along)
        weights = np.sqrt(values[:2, None])
        A, B = weights * left.T[:2] @ self.Rx, weights * right[:2] @ self.Ry
        if not (bias := shared_misfit(A, B, Z, self.echo, self.dof, rng)):
            return 0.0
        return self._tail(self.second + self.n * bias**2 * np.outer(along, along), "lpb4")

    def _tail(self, second: np.ndarray, approximation: str) -> float:
        weights = np.linalg.eigvalsh(second)
        return (
            TAILS[approximation](weights[weights > 0], self.statistic) if weights[-1] > 0 else 1.0
        )
