"""Random linear maps of a conditioning set (Geng 2021, Experiment 4)."""

import numpy as np


def stretch(rng: np.random.Generator, k: int) -> np.ndarray:
    """Return UΛUᵀ, with U a random rotation and Λ drawn from U(1, 2)."""
    U = rotation(rng, k)
    return U * rng.uniform(1, 2, k) @ U.T


def rotation(rng: np.random.Generator, k: int) -> np.ndarray:
    """Return a random orthogonal matrix."""
    return np.linalg.qr(rng.standard_normal((k, k)))[0]
