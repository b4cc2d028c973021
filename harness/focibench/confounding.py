"""Turn a cell's ``confounder`` settings into an estimate of Z."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from focibench.cell import Settings, build, parameters
from focibench.scenarios.dataset import Dataset
from focikit._checks import check_choice, check_integer
from focikit._columns import reciprocal
from focikit.confounders.base import REFITS, SCALINGS, scale_latent


@dataclass(frozen=True)
class Oracle:
    """The true confounders, as a bound on what an estimator can achieve."""

    scaling: str = "relative"

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError if the settings cannot work."""
        check_choice("scaling", self.scaling, SCALINGS)

    def reveal(self, data: Dataset) -> np.ndarray:
        """Return the scaled truth."""
        if data.Z is None:
            raise ValueError("the oracle needs a scenario whose confounders are known")
        return scale_latent(data.Z, self.scaling)


class Scaled(BaseEstimator):
    """Any transformer, with its output scaled as focikit's confounder estimators scale theirs."""

    def __init__(self, transformer: Any, scaling: str) -> None:
        self.transformer = transformer
        self.scaling = scaling

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError if the settings cannot work."""
        check_choice("scaling", self.scaling, SCALINGS)
        if isinstance(dim := getattr(self.transformer, "n_components", None), int):
            check_integer(f"with {n_features} predictors, dim", dim, 0, n_features)
        validate(self.transformer, n_samples, n_features)

    def fit(self, X: np.ndarray) -> Self:
        """Fit the transformer, and learn the scale of its output."""
        Z = np.asarray(self.transformer.fit(X).transform(X), dtype=np.float64)
        self.mean_ = Z.mean(axis=0)
        self.factor_ = scale_latent(Z, self.scaling).std(axis=0) * reciprocal(Z.std(axis=0))
        self.diagnostics_ = getattr(self.transformer, "diagnostics_", {})
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return the scaled estimate."""
        return (np.asarray(self.transformer.transform(X)) - self.mean_) * self.factor_


def build_confounder(settings: Settings, seed: int, device: str = "cpu") -> Any:
    """Return an unfitted estimator, or None for ``confounder=none``.

    ``dim`` is passed as ``n_components``, and ``refit`` is the harness's to act on.
    """
    if "_target_" not in settings:
        return None
    settings = dict(settings)
    check_choice("refit", settings.pop("refit", REFITS[0]), REFITS)
    if "dim" in settings:
        settings["n_components"] = settings.pop("dim")
    if "device" in settings:
        settings["device"] = device
    if "scaling" in parameters(settings["_target_"]):
        return build(settings, random_state=seed)
    scaling = settings.pop("scaling", "relative")
    return Scaled(build(settings, random_state=seed), scaling)


def validate(estimator: Any, n_samples: int, n_features: int) -> None:
    """Run an estimator's own check of its settings, if it has one."""
    if hasattr(estimator, "validate"):
        estimator.validate(n_samples, n_features)
    elif hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()
