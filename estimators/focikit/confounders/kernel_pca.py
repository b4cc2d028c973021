"""Kernel principal components as estimates of nonlinear confounders."""

from collections.abc import Iterator

import numpy as np

from focikit._checks import Seed, check_integer, check_number, draw_seed
from focikit.confounders.base import NestedConfounder
from focikit.confounders.dimension import count_factors
from focikit.confounders.spectrum import fix_signs, positive_eigenpairs

BLOCK_ROWS = 1024


class KernelPCAConfounder(NestedConfounder):
    """PCA under the kernel exp(-gamma·|a - b|²), by Nyström's approximation.

    The components are the best combinations of the kernels at m random rows, the landmarks. A fit
    costs O(n·m·(m + p)) time and no n-by-m memory. With m ≥ n it is exact kernel PCA.

    Parameters, beyond those of ``Confounder``:
        n_components: "auto" is ``count_factors(X)``. The components are curved functions of Z,
            not coordinates for it, so it takes as many of them as of linear ones.
        gamma: In the scaled columns. None is 1 over their total variance, 1/p if standardised.
        n_landmarks: m. At most m components are other than zero.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        gamma: float | None = None,
        n_landmarks: int = 256,
        scaling: str = "relative",
        standardize: bool = True,
        refit: str = "subsample",
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_components, scaling=scaling, standardize=standardize, refit=refit)
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError if the settings cannot work on data of this shape."""
        super().validate(n_samples, n_features)
        if self.gamma is not None:
            check_number("gamma", self.gamma, 0, strict=True)
        least = 1 if self.n_components == "auto" else max(1, int(self.n_components))
        check_integer("n_landmarks", self.n_landmarks, least)

    def _fit(self, S: np.ndarray) -> None:
        rng = np.random.default_rng(draw_seed(self.random_state))
        self.landmarks_ = S[rng.choice(len(S), min(len(S), self.n_landmarks), replace=False)]
        total_variance = np.sum((self._columns.deviation * self._factor) ** 2)
        self.gamma_ = self.gamma or 1 / max(total_variance, 1)
        among_landmarks = np.vstack(list(self._kernels(self.landmarks_)))
        # These rows turn kernels into orthonormal features. The floor keeps rounding error out.
        values, vectors = positive_eigenpairs(among_landmarks, floor=1e-9)
        basis = vectors / np.sqrt(values)[:, None]
        self._kernel_mean, covariance = self._moments(S, among_landmarks.mean(axis=0))
        self._variances, axes = positive_eigenpairs(basis @ covariance @ basis.T, floor=1e-9)
        self._axes = fix_signs(axes @ basis)
        self._n_auto = min(count_factors(S), len(axes))
        self._truncate()

    def _moments(self, S: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the kernels' mean and covariance. Summing about a guess avoids cancellation."""
        total, products = np.zeros(len(guess)), np.zeros((len(guess), len(guess)))
        for block in self._kernels(S):
            block -= guess
            total += np.ones(len(block)) @ block
            products += block.T @ block
        shift = total / len(S)
        return guess + shift, products / len(S) - np.outer(shift, shift)

    def _kernels(self, S: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the kernel between the landmarks and each block of rows, shape (rows, m)."""
        # -|a - b|² is the inner product of (a, |a|², 1) and (2b, -1, -|b|²).
        marks = self.landmarks_
        right = self.gamma_ * np.vstack([2 * marks.T, -np.ones(len(marks)), -_squares(marks)])
        for start in range(0, len(S), BLOCK_ROWS):
            rows = S[start : start + BLOCK_ROWS]
            exponent = np.column_stack([rows, _squares(rows), np.ones(len(rows))]) @ right
            yield np.exp(exponent, out=exponent)

    def _encode(self, S: np.ndarray) -> np.ndarray:
        scores = np.vstack([block @ self.components_.T for block in self._kernels(S)])
        return scores - self.components_ @ self._kernel_mean


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
