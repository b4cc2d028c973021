"""Ridge regression on features that are made a block of rows at a time.

Memory is that of the targets and one Gram matrix.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

Features = Callable[[np.ndarray], np.ndarray]
BLOCK = 512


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
        coef, used = _penalized(C[:p, :p], C[:p, p:], penalty)
        return RidgeFit(coef.T, self.mean[p:] - self.mean[:p] @ coef, 1 + float(used.sum()))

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

    def solve_by_evidence(self, groups: np.ndarray, n_steps: int = 10) -> "RidgeFit":
        """Regress one target, with a penalty per group of features that maximises the evidence.

        ``groups`` numbers each feature's group from 0. The updates are MacKay's (1992).
        """
        p, n = self.p, self.n
        C, c, total = self.covariance[:p, :p], self.covariance[:p, p], self.covariance[p, p]
        scale = np.bincount(groups, C.diagonal().clip(0)) + 1e-6
        penalty = scale / n
        for _ in range(n_steps):
            coef, each = _penalized(C, c, penalty[groups])
            used = np.bincount(groups, each)
            noise = max(total - 2 * coef @ c + coef @ C @ coef, 0) / max(n - 1 - used.sum(), 1)
            penalty = noise * used / (np.bincount(groups, coef**2) + 1e-30)
            penalty = penalty.clip(1e-10 * scale, 1e4 * scale)
        return RidgeFit(coef[None], self.mean[p:] - coef @ self.mean[:p], 1 + used.sum())


def _penalized(C: np.ndarray, c: np.ndarray, penalty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (C + diag(penalty))⁻¹·c, and the degrees of freedom that each feature uses."""
    root = dtrtri(np.linalg.cholesky(C + np.diag(penalty)).T, overwrite_c=True)[0]
    return root @ (root.T @ c), 1 - np.vecdot(root, root) * penalty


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
    parts, residuals = list(blocks(V.shape[1])), np.empty_like(targets)
    moments = Moments.of((features(V[:, rows]) for rows in parts), targets)
    fit = moments.solve(ridge) if usable is None else moments.solve_each(ridge, usable)
    for rows in parts:
        residuals[:, rows] = targets[:, rows] - fit(features(V[:, rows]))
    return residuals, fit.dof
