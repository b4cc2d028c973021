"""The log odds of one direction against the other, from small networks on the pair's features.

``scripts/fit_direction.py`` trains them, on simulated pairs alone.
"""

from functools import cache
from pathlib import Path

import numpy as np

WEIGHTS = Path(__file__).with_name("pair_odds.npz")


def log_odds(features: np.ndarray) -> np.ndarray:
    """Return the log odds for the first way, from features of shape (pairs, 2 ways, features)."""
    w = _weights()
    inputs = network_inputs(features, w["center"], w["scale"])
    return _merit(inputs[:, 0], w) - _merit(inputs[:, 1], w)


def network_inputs(features: np.ndarray, center: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return, for each way, the sum and the difference of both ways' features, softly bounded."""
    other = features[:, ::-1]
    return 3 * np.tanh(
        (np.concatenate([features + other, features - other], 2) - center) / scale / 3
    )


def _merit(inputs: np.ndarray, w: dict[str, np.ndarray]) -> np.ndarray:
    for layer in ("first", "second"):
        inputs = np.maximum(inputs @ w[layer].mT + w[f"{layer}_bias"][:, None], 0)
    return (inputs @ w["last"].mT).mean(axis=(0, 2))


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as arrays:
        return dict(arrays)
