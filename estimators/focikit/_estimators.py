"""Copies of users' scikit-learn estimators."""

from typing import Any

from sklearn.base import clone

from focikit._checks import Seed, draw_seed


def seeded_clone(estimator: Any, seed: Seed) -> Any:
    """Return a clone in which every ``random_state`` that is None comes from ``seed``."""
    copy, value = clone(estimator), draw_seed(seed)
    unseeded = [
        name
        for name, setting in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and setting is None
    ]
    return copy.set_params(**dict.fromkeys(unseeded, value))
