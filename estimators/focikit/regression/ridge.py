"""Ridge regression on features that are made a block of rows at a time.

Memory is that of the targets and one Gram matrix, plus a bounded cache of features.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dtrtri

Features = Callable[[np.ndarray], np.ndarray]
BLOCK = 1024
_EVIDENCE_STEPS = 10
_CACHE_BYTES = 2**27


def blocks(n_rows: int, size: int = BLOCK) -> Iterator[slice]:
    """Yield consecutive slices that cover the rows."""
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


@dataclass(frozen=True)
class Moments:
    """Means and covariances of p features followed by k targets, over n rows."""

    mean: np.ndarray
    covariance: np.ndarray
    p: int
    n: int

    @classmethod
    def of(cls, features: Iterator[np.ndarray], targets: np.ndarray) -> "Moments":
        """Sum, in float64, over features that come in ``blocks(n)``. Targets are (k, n)."""
        k, n = targets.shape
        for rows, F in zip(blocks(n), features, strict=True):
            if rows.start == 0:
                p = len(F)
                buffer, gram = np.ones((p + k + 1, F.shape[1])), np.zeros((p + k + 1,) * 2)
            stacked = buffer[:, : F.shape[1]]
            stacked[:p], stacked[p:-1] = F, targets[:, rows]
            gram += stacked @ stacked.T
        mean = gram[-1, :-1] / n
        return cls(mean, gram[:-1, :-1] / n - np.outer(mean, mean), p, n)

    @classmethod
    def of_array(cls, F: np.ndarray, targets: np.ndarray) -> "Moments":
        """Sum over features (p, n) that are in memory."""
        return cls.of((F[:, rows] for rows in blocks(F.shape[1])), targets)

    def solve(self, ridge: float) -> "RidgeFit":
        """Regress the targets on the standardised features, adding ``ridge`` to their variances."""
        p, C = self.p, self.covariance
        penalty = ridge * C.diagonal()[:p] + 1e-12 * (1 + self.mean[:p] ** 2)
        factor = cho_factor(C[:p, :p] + np.diag(penalty), lower=True, check_finite=False)
        coef = cho_solve(factor, C[:p, p:], check_finite=False).T
        dof = 1 + p - float(_inverse_diagonal(factor[0]) @ penalty)
        return RidgeFit(coef, self.mean[p:] - coef @ self.mean[:p], dof)

    def solve_each(self, ridge: float, usable: np.ndarray) -> "RidgeFit":
        """Split the targets into equal parts, and give each the features that its row marks."""
        parts = np.split(np.arange(self.p, len(self.mean)), len(usable))
        coef, dofs = np.zeros((len(self.mean) - self.p, self.p)), []
        for targets, features in zip(parts, map(np.flatnonzero, usable), strict=True):
            kept = np.append(features, targets)
            part = Moments(self.mean[kept], self.covariance[kept][:, kept], len(features), self.n)
            fit = part.solve(ridge)
            coef[np.ix_(targets - self.p, features)] = fit.coef
            dofs.append(fit.dof)
        return RidgeFit(coef, self.mean[self.p :] - coef @ self.mean[: self.p], max(dofs))

    def solve_by_evidence(self, groups: np.ndarray) -> "RidgeFit":
        """Regress one target, with a penalty per group of features that maximises the evidence.

        ``groups`` numbers each feature's group from 0. The updates are MacKay's (1992).
        """
        p, n = self.p, self.n
        C, c, total = self.covariance[:p, :p], self.covariance[:p, p], self.covariance[p, p]
        scale = np.bincount(groups, C.diagonal().clip(0)) + 1e-6
        penalty = scale / n
        for _ in range(_EVIDENCE_STEPS):
            factor = cho_factor(C + np.diag(penalty[groups]), lower=True, check_finite=False)
            coef = cho_solve(factor, c, check_finite=False)
            used = np.bincount(groups, 1 - _inverse_diagonal(factor[0]) * penalty[groups])
            noise = max(total - 2 * coef @ c + coef @ C @ coef, 0) / max(n - 1 - used.sum(), 1)
            penalty = noise * used / (np.bincount(groups, coef**2) + 1e-30)
            penalty = penalty.clip(1e-10 * scale, 1e4 * scale)
        return RidgeFit(coef[None], self.mean[p:] - coef @ self.mean[:p], 1 + used.sum())


def _inverse_diagonal(cholesky: np.ndarray) -> np.ndarray:
    return np.square(np.tril(dtrtri(cholesky, lower=1)[0])).sum(axis=0)


@dataclass(frozen=True)
class RidgeFit:
    """Coefficients (k, p), intercepts (k,) and the trace of the hat matrix."""

    coef: np.ndarray
    intercept: np.ndarray
    dof: float

    def __call__(self, F: np.ndarray) -> np.ndarray:
        # In F's own precision: float32 features are no more exact than their product.
        return self.coef.astype(F.dtype) @ F + self.intercept[:, None]


def ridge_residuals(
    features: Features,
    V: np.ndarray,
    targets: np.ndarray,
    ridge: float,
    usable: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """Return the residuals of targets (k, n) on features(V), and the degrees of freedom spent.

    ``usable`` restricts parts of the targets to some features, as in ``Moments.solve_each``.
    """
    slices, p = list(blocks(V.shape[1])), len(features(V[:, :1]))
    # One allocation, which the system maps far faster than many small ones.
    kept = np.empty((min(len(slices), _CACHE_BYTES // (4 * p * BLOCK)), p, BLOCK), np.float32)

    def first_pass() -> Iterator[np.ndarray]:
        for k, rows in enumerate(slices):
            F = features(V[:, rows])
            if k < len(kept):
                kept[k, :, : F.shape[1]] = F
            yield F

    moments, residuals = Moments.of(first_pass(), targets), np.empty_like(targets)
    fit = moments.solve(ridge) if usable is None else moments.solve_each(ridge, usable)
    for k, rows in enumerate(slices):
        F = kept[k, :, : rows.stop - rows.start] if k < len(kept) else features(V[:, rows])
        residuals[:, rows] = targets[:, rows] - fit(F)
    return residuals, fit.dof
