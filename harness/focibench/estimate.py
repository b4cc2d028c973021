"""An estimate of Z, as it travels between workers and the store."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Estimate:
    """Ẑ of shape (n, k), what its fit reported, and a checksum of the X that it came from."""

    Z: np.ndarray
    diagnostics: dict[str, float] = field(default_factory=dict)
    checksum: int = 0


def estimate_from(fitted: Any, X: np.ndarray, checksum: int = 0) -> Estimate:
    """Return a fitted estimator's Ẑ for the rows of X."""
    Z = np.asarray(fitted.transform(X), dtype=np.float64)
    return Estimate(Z, dict(getattr(fitted, "diagnostics_", {})), checksum)


def checksum_of(X: np.ndarray) -> int:
    """Return a checksum of a matrix."""
    return zlib.crc32(np.ascontiguousarray(X).data)
