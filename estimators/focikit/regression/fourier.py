"""Random Fourier features of the Gaussian kernel (Rahimi and Recht 2007).

Arrays are (variables, rows), so that a block of rows of one feature is contiguous.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from numpy.random import Generator
from scipy.special import ndtri

_PAIRS = 2000
# sin(2πs) / s as a polynomial in s², highest power first, good to 1e-8 for |s| ≤ 1/4.
_SINE = (
    np.polynomial.Chebyshev.interpolate(lambda t: 2 * np.pi * np.sinc(2 * t**0.5), 4, (0, 1 / 16))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .astype(np.float32)
)


@dataclass(frozen=True)
class FourierFeatures:
    """The map v → cos(Wv + b), with W of shape (features, variables).

    It works in float32, whose rounding acts as noise of 1e-7.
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

    def __call__(self, V: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Return the features, of shape (features, rows). ``out`` is C-contiguous float32."""
        out = np.empty((len(self), V.shape[1]), np.float32) if out is None else out
        _cosines(self._turns, np.ascontiguousarray(V, np.float32), out)
        return out

    def slopes(self, V: np.ndarray) -> np.ndarray:
        """Return each feature's derivative with respect to its angle."""
        return FourierFeatures(self.frequencies, self.phases + np.pi / 2)(V)

    @cached_property
    def _turns(self) -> np.ndarray:
        return (np.column_stack([self.frequencies, self.phases]) / (2 * np.pi)).astype("f4", "C")


@njit(cache=True, nogil=True, fastmath={"contract"})  # fused multiply-adds only round less
def _cosines(turns: np.ndarray, V: np.ndarray, out: np.ndarray) -> None:
    """Make one feature at a time, in the cache, which beats a product and then ``np.cos``."""
    d, n = V.shape
    for feature in range(len(out)):
        angles = out[feature]
        angles.fill(turns[feature, d])
        for variable in range(d):
            weight = turns[feature, variable]
            if weight != 0:
                for row in range(n):
                    angles[row] += weight * V[variable, row]
        for row in range(n):
            s = np.float32(0.25) - abs(angles[row] - np.rint(angles[row]))
            t = s * s
            angles[row] = s * (
                (((_SINE[0] * t + _SINE[1]) * t + _SINE[2]) * t + _SINE[3]) * t + _SINE[4]
            )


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
    turns = np.zeros((len(series) - 2, 2), np.float32)
    turns[:, 0] = np.arange(1, len(turns) + 1) / 2
    _cosines(turns, series[0].reshape(1, U.size), series[2:].reshape(len(turns), U.size))
    return series[:n_terms].reshape(-1, U.shape[1])
