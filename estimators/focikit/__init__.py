"""Variable selection and dependence statistics for data with hidden confounders.

Names load on first use, so a program pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "codec": "dependence.codec",
    "rcot": "dependence.rcot",
    "foci": "selection.foci",
    "FOCISelector": "selection.foci_selector",
    "StabilitySelector": "selection.stability",
    "CalibratedSelector": "selection.calibrated",
    "PenalizedSelector": "selection.penalized",
    "PCAConfounder": "confounders.pca",
    "KernelPCAConfounder": "confounders.kernel_pca",
    "FactorConfounder": "confounders.factor",
    "VAEConfounder": "confounders.vae",
    "direction": "causal.direction",
    "average_causal_effect": "causal.effect",
    "ConditionalExpectation": "causal.expectation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'focikit' has no attribute {name!r}")
    return getattr(import_module(f"focikit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
