"""Sweeps of variable selectors and dependence methods over Dask, recorded in MLflow."""

from importlib import import_module
from typing import Any

_HOMES = {"Dataset": "scenarios.dataset", "load_replicates": "results.replicates"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'focibench' has no attribute {name!r}")
    return getattr(import_module(f"focibench.{_HOMES[name]}"), name)
