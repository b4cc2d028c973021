"""Checks of settings, with messages that name the setting."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

Seed = int | np.random.Generator | np.random.RandomState | None


def check_integer(name: str, value: Any, low: int, high: float = math.inf) -> None:
    """Raise unless ``value`` is a whole number in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}")


def check_number(
    name: str, value: Any, low: float, high: float = math.inf, *, strict: bool = False
) -> None:
    """Raise unless ``value`` is finite and in [low, high], or in (low, high) if ``strict``."""
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or not (low < value < high if strict else low <= value <= high):
        limits = f"({low}, {high})" if strict else f"[{low}, {high}]"
        raise ValueError(f"{name} must be a number in {limits}, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise unless ``value`` is one of ``choices``."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def draw_seed(random_state: Seed) -> int:
    """Return an integer seed that scikit-learn, NumPy and torch all accept."""
    return int(np.random.default_rng(random_state).integers(2**31))
