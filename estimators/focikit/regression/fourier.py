"""Random Fourier features of the Gaussian kernel (Rahimi and Recht 2007).

Arrays are (variables, rows), so that a block of rows of one feature is contiguous.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

_PAIRS = 2000


@dataclass(frozen=True)
class FourierFeatures:
    """The map v → cos(Wv + b), with W of shape (features, variables).

    It works in float32, where NumPy's cosine is vectorised. The rounding acts as noise of 1e-7.
    """

    frequencies: np.ndarray
    phases: np.ndarray

    @classmethod
    def draw(
        cls, rng: Generator, n_features: int, n_variables: int, bandwidth: float | np.ndarray = 1.0
    ) -> "FourierFeatures":
        """Draw W ~ N(0, 1/σ²) and b ~ U(0, 2π). The bandwidth σ may be one per feature."""
        frequencies = rng.standard_normal((n_features, n_variables))
        phases = rng.uniform(0, 2 * np.pi, n_features)
        return cls(frequencies / np.reshape(bandwidth, (-1, 1)), phases)

    @classmethod
    def spread(
        cls, rng: Generator, n_features: int, n_variables: int, bandwidth: float
    ) -> "FourierFeatures":
        """Draw few features so that none is wasted: |W| is stratified, odd and even alternate."""
        strata = rng.permuted(np.tile(np.arange(n_features), (n_variables, 1)), axis=1).T
        strata[:, 0] = np.arange(n_features)
        levels = (strata + rng.uniform(0.25, 0.75, strata.shape)) / n_features
        frequencies = ndtri((1 + levels) / 2) * rng.choice([-1, 1], strata.shape)
        phases = np.pi / 2 * (1 + np.arange(n_features))
        return cls(frequencies / bandwidth, phases)

    def __len__(self) -> int:
        return len(self.phases)

    def __call__(self, V: np.ndarray) -> np.ndarray:
        angles = self.angles(V)
        return np.cos(angles, out=angles)

    def angles(self, V: np.ndarray) -> np.ndarray:
        """Return Wv + b, of shape (features, rows)."""
        padded = np.ones((len(V) + 1, V.shape[1]), dtype=np.float32)
        padded[:-1] = V
        return np.column_stack([self.frequencies, self.phases]).astype(np.float32) @ padded


def median_distance(V: np.ndarray, rng: Generator) -> float:
    """Return the median distance between unequal rows, from 2,000 random pairs; 1 if none."""
    first, second = rng.integers(V.shape[1], size=(2, _PAIRS))
    squares = np.sort(np.square(V[:, first] - V[:, second]).sum(axis=0))
    squares = squares[np.searchsorted(squares, 0, side="right") :]
    return float(np.sqrt(squares[len(squares) // 2])) if len(squares) else 1.0


def cosine_series(U: np.ndarray, n_terms: int) -> np.ndarray:
    """Return u, u², cos πu, cos 2πu, ...: ``n_terms`` features of each variable in [0, 1].

    The two powers free the slopes at both ends, which makes the series converge fast. The result
    is ordered by term, then by variable.
    """
    series = np.empty((max(n_terms, 2), *U.shape), np.float32)
    series[0], series[1] = U, U * U
    waves = np.pi * np.arange(1, len(series) - 1, dtype=np.float32)
    np.cos(np.multiply(waves[:, None, None], series[0], out=series[2:]), out=series[2:])
    return series[:n_terms].reshape(-1, U.shape[1])
