"""The Because library's local averages: D-Prob, J-Prob and U-Prob. X is standardised.

A column with at most ten values, each repeated, is discrete and must match exactly.
"""

from typing import Self

import numpy as np
from scipy.spatial import KDTree

from focikit.regression.ridge import blocks

_APART = 1e3  # stretches a discrete column until its values are beyond any window


def _discrete(X: np.ndarray) -> np.ndarray:
    return np.array([len(np.unique(column)) <= min(10, len(X) // 5) for column in X.T])


class BoxMean:
    """D-Prob: the mean of y in a box that aims at n^(1/(d+1)) rows.

    The half-width is at most 0.4/log₁₀n. An empty box gives the mean of all rows.
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.stretch, self.y = np.where(_discrete(X), _APART, 1), y
        self.tree = KDTree(X * self.stretch)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        (n, d), queries = self.tree.data.shape, X * self.stretch
        aim = round(n ** (1 / (d + 1)))
        reach = self.tree.query(queries, [aim], p=np.inf)[0][:, 0]
        widths = np.minimum(reach * (1 + 1e-9) + 1e-9, 0.4 / np.log10(n))
        boxes = map(self.tree.query_ball_point, queries, widths, np.full(len(X), np.inf))
        return np.array([self.y[rows or slice(None)].mean() for rows in boxes])


class KernelMean:
    """J-Prob: Nadaraya-Watson with a Gaussian kernel of covariance h²·Cov(X).

    h = smoothness·0.5^(1/d)·n^(−1/5). With ``filter_first`` it is U-Prob: only the n^(d/(d+1))
    rows nearest in the first column count, and the kernel acts on the other columns.
    """

    def __init__(self, smoothness: float, filter_first: bool = False) -> None:
        self.smoothness, self.filter_first = smoothness, filter_first

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        n, d = X.shape
        self.skip = int(self.filter_first and d > 1)
        self.window = round(n ** (d / (d + 1))) if self.skip else n
        self.first, rest, self.y = X[:, 0], X[:, self.skip :], y
        h = self.smoothness * 0.5 ** (1 / rest.shape[1]) * self.window**-0.2
        discrete = _discrete(rest)
        _, spread, axes = np.linalg.svd(rest * ~discrete / np.sqrt(n), full_matrices=False)
        whiten = axes[spread > 1e-8].T / spread[spread > 1e-8] / h
        self.metric = np.hstack([whiten, _APART * np.eye(len(discrete))[:, discrete]])
        self.points = rest @ self.metric
        self.half_norms = np.square(self.points).sum(axis=1) / 2
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        size = max(1, 2**17 // len(self.y))
        return np.concatenate([self._means(X[rows]) for rows in blocks(len(X), size)])

    def _means(self, X: np.ndarray) -> np.ndarray:
        exponents = X[:, self.skip :] @ self.metric @ self.points.T - self.half_norms
        if self.skip:
            gaps = np.abs(X[:, :1] - self.first)
            reach = np.partition(gaps, self.window - 1, axis=1)[:, [self.window - 1]]
            exponents[gaps > reach] = -np.inf
        exponents -= exponents.max(axis=1, keepdims=True)
        weights = np.exp(exponents.clip(-60, None, out=exponents), out=exponents)
        return weights @ self.y / weights.sum(axis=1)
