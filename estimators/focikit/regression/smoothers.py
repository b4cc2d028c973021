"""Regressors that tune their own smoothness, in time linear in the rows. X is standardised."""

from typing import Self

import numpy as np

from focikit.regression.fourier import FourierFeatures, cosine_series, median_distance
from focikit.regression.ridge import Features, Moments, RidgeFit, blocks
from focikit.regression.scales import SoftRank

_TUNING_ROWS = 3000


class _OnFeatures:
    features: Features
    ridge: RidgeFit

    def predict(self, X: np.ndarray) -> np.ndarray:
        parts = (self.features(X[rows].T).astype(np.float64) for rows in blocks(len(X)))
        return np.concatenate([self.ridge(F)[0] for F in parts])

    def _solve(self, features: Features, groups: np.ndarray, X: np.ndarray, y: np.ndarray) -> Self:
        moments = Moments.of((features(X[rows].T) for rows in blocks(len(X))), y[None])
        self.features, self.ridge = features, moments.solve_by_evidence(groups)
        return self


class KernelRidge(_OnFeatures):
    """Ridge on random Fourier features. Generalised cross-validation picks the bandwidth."""

    def __init__(self, seed: int, n_features: int = 200) -> None:
        self.seed, self.n_features = seed, n_features

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        rng, count = np.random.default_rng(self.seed), min(self.n_features, len(X))
        rows, groups = rng.permutation(len(X))[:_TUNING_ROWS], np.zeros(count, int)
        median = median_distance(X.T, rng)
        options = [FourierFeatures.draw(rng, count, X.shape[1], median * f) for f in (0.15, 0.4, 1)]

        def error(features: FourierFeatures) -> float:
            residuals = y[rows] - self._solve(features, groups, X[rows], y[rows]).predict(X[rows])
            return np.mean(residuals**2) / max(len(rows) - self.ridge.dof, 1e-6) ** 2

        return self._solve(min(options, key=error), groups, X, y)


class CurveBasis:
    """A basis for smooth curves of one standardised variable, flat beyond its observed range.

    Its four ``groups`` take separate penalties: the line, two more powers, slow waves of the soft
    rank and fast ones. Waves are damped by their frequency, as in a smoothing spline.
    """

    def __init__(self, v: np.ndarray, n_terms: int) -> None:
        self.range, self.rank, self.n_terms = (v.min(), v.max()), SoftRank.fit(v), n_terms
        self.damping = np.maximum(np.arange(n_terms) - 1.0, 1)[:, None] ** -1.5
        self.groups = np.concatenate([[0, 1, 1], 2 + (np.arange(n_terms) >= 8)])

    def __call__(self, v: np.ndarray) -> np.ndarray:
        v = v.clip(*self.range)
        waves = cosine_series(self.rank(v)[None], self.n_terms) * self.damping
        return np.vstack([v, v * v / 3, v * v * v / 9, waves])


class Additive(_OnFeatures):
    """A sum of one smooth curve per column. Of a wide X it keeps the 40 most related columns."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        centered = y - y.mean()
        related = (centered @ X) ** 2 + np.einsum("i,ij,ij->j", centered, X, X) ** 2 / 2
        self.columns = np.sort(np.argsort(-related)[:40])
        n_terms = int(np.clip(min(len(X), 500) / len(self.columns), 4, 30))
        self.bases = [CurveBasis(X[:, j], n_terms) for j in self.columns]
        groups = self.bases[0].groups
        offsets = (groups.max() + 1) * np.arange(len(self.columns))
        return self._solve(self._curves, np.add.outer(offsets, groups).ravel(), X, y)

    def _curves(self, V: np.ndarray) -> np.ndarray:
        return np.vstack([basis(V[j]) for j, basis in zip(self.columns, self.bases, strict=True)])
