"""Upper tail of Σ wᵢ·χ²₁, by matching moments (reviewed by Bodenham and Adams 2016)."""

from math import comb, factorial

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import brentq
from scipy.special import gammaincc

_COMPONENTS = 4


def hbe(weights: np.ndarray, value: float) -> float:
    """Return the Hall-Buckley-Eagleson tail: a shifted χ² with the first three cumulants."""
    total = weights.sum()
    second, third = np.sum((weights / total) ** 2), np.sum((weights / total) ** 3)
    dof = second**3 / third**2
    shifted = dof + (value / total - 1) * np.sqrt(dof / second)
    return float(gammaincc(dof / 2, max(shifted, 0) / 2))


def lpb4(weights: np.ndarray, value: float) -> float:
    """Return the Lindsay-Pilla-Basak tail: four gammas of one shape with the first eight moments.

    No such mixture exists when the sum is itself nearly a gamma; ``hbe`` answers then.
    """
    total = weights.sum()
    try:
        shape, means, shares = _gamma_mixture(_moments(weights / total))
    except (ValueError, RuntimeError):
        return hbe(weights, value)
    return float(np.clip(shares @ gammaincc(shape, shape * value / total / means), 0, 1))


def _moments(weights: np.ndarray) -> np.ndarray:
    sums = (weights ** np.arange(1, 2 * _COMPONENTS + 1)[:, None]).sum(axis=1).tolist()
    cumulants = [2**r * factorial(r) * total for r, total in enumerate(sums)]
    moments = [1.0]
    for r in range(len(cumulants)):
        moments.append(sum(comb(r, j) * cumulants[j] * moments[r - j] for j in range(r + 1)))
    return np.array(moments)


def _gamma_mixture(moments: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the common shape, and the components' means and shares; raise if there are none."""
    orders = np.arange(len(moments))
    hankel = np.add.outer(orders[: _COMPONENTS + 1], orders[: _COMPONENTS + 1])
    steps = np.maximum(orders - 1, 0)

    def mixing_moments(dispersion: float, size: int) -> np.ndarray:
        return (moments / (1 + steps * dispersion).cumprod())[hankel[:size, :size]]

    def determinant(dispersion: float, size: int) -> float:
        return np.linalg.det(mixing_moments(dispersion, size))

    dispersion = moments[2] - 1
    for size in range(3, _COMPONENTS + 2):
        dispersion = brentq(determinant, 0, dispersion, args=(size,), xtol=1e-10)
    # The mixing distribution is the Gauss quadrature rule of its moments.
    H = mixing_moments(dispersion, _COMPONENTS + 1)
    means, vectors = eigh(H[1:, :-1], H[:-1, :-1], check_finite=False)
    shares = (H[0, :-1] @ vectors) ** 2
    if not (dispersion > 0 and means.min() > 0 and abs(shares.sum() - 1) < 1e-6):
        raise ValueError("no gamma mixture has these moments")
    return 1 / dispersion, means, shares
