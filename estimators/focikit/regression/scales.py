"""Put variables on scales that do not depend on their units. Arrays are (variables, rows)."""

from dataclasses import dataclass

import numpy as np

_BLOCK = 8192


def standardize(V: np.ndarray) -> np.ndarray:
    """Return the variables that vary, with mean 0 and variance 1."""
    V = np.ascontiguousarray(V)
    low, high = V.min(axis=1, keepdims=True), V.max(axis=1, keepdims=True)
    varies = (high > low)[:, 0]
    V = V[varies] - low[varies]
    V /= (high - low)[varies]  # so that squares neither overflow nor vanish
    V -= V.mean(axis=1, keepdims=True)
    V /= np.sqrt(np.einsum("ij,ij->i", V, V) / V.shape[1])[:, None]
    return V


def robust_standardize(V: np.ndarray) -> np.ndarray:
    """Centre and scale by the central 80%, so that outliers do not squeeze the other rows.

    V is standardised already. A variable with one value in that range keeps its scale.
    """
    low, high = np.sort(V)[:, [V.shape[1] // 10, -1 - V.shape[1] // 10]].T[:, :, None]
    return (V - (low + high) / 2) / np.where(high > low, (high - low) / 2.563, 1.0)


@dataclass(frozen=True)
class SoftRank:
    """A smooth stand-in for one variable's distribution function, with values in [0, 1].

    It is a mean of sigmoids t/√(1 + t²) centred at quantiles of the distinct values. Like a rank
    it tames skew and outliers; unlike one it has no steps, which a regression would have to fit.
    """

    centers: np.ndarray
    widths: np.ndarray

    @classmethod
    def fit(cls, v: np.ndarray, n_centers: int = 7) -> "SoftRank":
        distinct = np.unique(v).astype(np.float64)
        if len(distinct) == 1:
            return cls(distinct, np.ones(1))
        positions = (np.arange(n_centers) + 0.5) / n_centers * len(distinct)
        centers = distinct[np.unique(positions.astype(int))]
        return cls(centers, np.gradient(centers))

    def __call__(self, v: np.ndarray) -> np.ndarray:
        ranks = np.empty(len(v))
        for start in range(0, len(v), _BLOCK):
            steps = (v[start : start + _BLOCK] - self.centers[:, None]) / self.widths[:, None]
            steps = steps.clip(-1e9, 1e9, out=steps).astype(np.float32)
            ranks[start : start + _BLOCK] = (steps / np.sqrt(1 + steps * steps)).sum(axis=0)
        return (1 + ranks / len(self.centers)) / 2


def soft_ranks(V: np.ndarray) -> np.ndarray:
    """Return each variable's soft ranks."""
    return np.array([SoftRank.fit(v)(v) for v in V]).reshape(V.shape)
