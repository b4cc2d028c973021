"""Kernel principal components as estimates of nonlinear confounders."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numba import njit
from scipy.linalg.lapack import dpstrf, dtrtri

from focikit._checks import Seed, check_integer, check_number, draw_seed
from focikit.confounders.base import NestedConfounder
from focikit.confounders.dimension import count_factors
from focikit.confounders.spectrum import eigenpairs, fix_signs

BLOCK_ROWS = 512
# Up to this many kernel values are computed once and kept during a fit.
KEPT_VALUES = 2**22
_TAYLOR = tuple(1 / math.factorial(k) for k in range(9, -1, -1))


class KernelPCAConfounder(NestedConfounder):
    """PCA under the kernel exp(-gamma·|a - b|²), by Nyström's approximation.

    The components are the best combinations of the kernels at m random rows, the landmarks. A fit
    costs O(n·m·(m + p)) time and bounded memory. With m ≥ n it is exact kernel PCA.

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

    def _fit(self, S: np.ndarray) -> np.ndarray | None:
        rng = np.random.default_rng(draw_seed(self.random_state))
        picks = rng.choice(len(S), min(len(S), self.n_landmarks), replace=False)
        self.landmarks_ = S[picks]
        total_variance = np.sum((self._columns.deviation * self._factor) ** 2)
        self.gamma_ = self.gamma or 1 / max(total_variance, 1)
        kept = list(self._kernels(S)) if len(S) * len(picks) <= KEPT_VALUES else None
        among_landmarks = (
            np.vstack(kept)[picks] if kept else np.vstack(list(self._kernels(S[picks])))
        )
        basis, guess = _orthonormalizer(among_landmarks), among_landmarks.mean(axis=0)
        self._kernel_mean, covariance = _moments(kept or self._kernels(S), guess)
        self._variances, axes = eigenpairs(basis @ covariance @ basis.T, self._depth, floor=1e-9)
        self._axes = fix_signs(axes @ basis)
        if self._depth is None:
            self._n_auto = min(count_factors(S), len(axes))
        self._truncate()
        return self._project(kept) if kept else None

    def _kernels(self, S: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the kernel between the landmarks and each block of rows, shape (rows, m)."""
        marks = 2 * self.gamma_ * self.landmarks_.T
        norms = self.gamma_ * np.vecdot(self.landmarks_, self.landmarks_)
        for start in range(0, len(S), BLOCK_ROWS):
            rows = S[start : start + BLOCK_ROWS]
            yield _gaussian(rows @ marks, self.gamma_ * np.vecdot(rows, rows), norms)

    def _encode(self, S: np.ndarray) -> np.ndarray:
        return self._project(self._kernels(S))

    def _project(self, kernels: Iterable[np.ndarray]) -> np.ndarray:
        scores = np.vstack([block @ self.components_.T for block in kernels])
        return scores - self.components_ @ self._kernel_mean


def _moments(kernels: Iterable[np.ndarray], guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the kernels' mean and covariance. Summing about a guess avoids cancellation."""
    n, total, products = 0, np.zeros(len(guess)), np.zeros((len(guess), len(guess)))
    for block in kernels:
        shifted = block - guess
        n, total = n + len(block), total + np.ones(len(block)) @ shifted
        products += shifted.T @ shifted
    return guess + total / n, products / n - np.outer(total / n, total / n)


def _orthonormalizer(kernel: np.ndarray) -> np.ndarray:
    """Return rows that turn the landmarks' kernels into orthonormal features.

    A landmark that the others explain up to rounding error gets no weight.
    """
    factor, order, rank, _ = dpstrf(kernel, tol=1e-8, lower=True)
    basis = np.zeros((rank, len(kernel)))
    basis[:, order[:rank] - 1] = dtrtri(np.tril(factor[:rank, :rank]), lower=True)[0]
    return basis


@njit(cache=True, nogil=True, fastmath={"contract"})  # fused multiply-adds only round less
def _gaussian(products: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Replace each product by exp(product − first − second), to 1e-14.

    NumPy's exponential takes one float64 at a time. This is Taylor's series of its 64th root.
    """
    for i in range(len(first)):
        for j in range(len(second)):
            exponent, value = max(products[i, j] - first[i] - second[j], -40.0) / 64, 0.0
            for coefficient in _TAYLOR:
                value = value * exponent + coefficient
            for _ in range(6):
                value *= value
            products[i, j] = value
    return products
