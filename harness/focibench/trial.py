"""One replicate of one cell, as a task sees it."""

from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from focibench.cell import Cell, Settings, arguments, build, derive_seed, digest, locate
from focibench.confounding import Oracle, build_confounder
from focibench.estimate import Estimate, checksum_of, estimate_from
from focibench.scenarios.dataset import Dataset
from focikit._inputs import numeric_columns


class Shared:
    """The data set in hand, and what has been computed from it, for the cells that follow."""

    def __init__(self) -> None:
        self._owner: Hashable = None
        self._values: dict[Hashable, Any] = {}

    def get(self, owner: Hashable, key: Hashable, compute: Callable[[], Any]) -> Any:
        """Return a remembered value. A new ``owner`` forgets everything."""
        if owner != self._owner:
            self._owner, self._values = owner, {}
        if key not in self._values:
            self._values[key] = compute()
        return self._values[key]


_SHARED = Shared()


@dataclass
class Trial:
    """Gives a task its data, its methods and its seeds.

    Attributes:
        stored: Ẑ for all rows, if it was fitted ahead of the task.
        parts: The results of the task's ``part`` function, if they were computed elsewhere.
    """

    cell: Cell
    replicate: int
    stored: Estimate | None = None
    parts: list[Any] | None = None

    @cached_property
    def data(self) -> Dataset:
        """This replicate's data. It is a copy, so no method can change what the next one sees."""
        return deepcopy(self._share("data", lambda: generate(self.cell, self.replicate)))

    def seed(self, *purpose: Any) -> int:
        """Return a seed for a purpose. It is the same for all methods, so they are paired."""
        return derive_seed(self.cell.data_seed(self.replicate), *purpose) % 2**31

    def build(self, group: str) -> Any:
        """Return the cell's selector or method, seeded if it takes a ``random_state``."""
        return build(self.cell.settings[group], random_state=self.seed(group))

    def new_confounder(self, device: str = "cpu", **changes: Any) -> Any:
        """Return the cell's confounder estimator, unfitted, or None if it has none."""
        settings = self.cell.settings["confounder"] | changes
        return build_confounder(settings, self.seed("confounder"), device)

    def confounders(self, rows: np.ndarray | None = None) -> Estimate:
        """Return Ẑ for all rows, or for a subsample as ``confounder.refit`` says."""
        settings = self.cell.settings["confounder"]
        if rows is not None and settings.get("refit", "dataset") == "dataset":
            return Estimate(self._on_all_rows.Z[rows], self._on_all_rows.diagnostics)
        return self._on_all_rows if rows is None else self._fit(rows)

    def all_parts(self) -> list[Any]:
        """Return the results of the task's ``part`` function for each index."""
        return self.parts or [self.run_part(index) for index in range(self.cell.n_parts)]

    def run(self) -> dict[str, Any]:
        """Run the task."""
        return locate(self.cell.settings["task"]["_target_"])(self, **self.task_settings)

    def run_part(self, index: int) -> Any:
        """Run one piece of the task."""
        return self.cell.hook("part")(self, index, **self.task_settings)

    @property
    def task_settings(self) -> Settings:
        """The settings of the ``task`` group."""
        return arguments(self.cell.settings["task"])

    @cached_property
    def _on_all_rows(self) -> Estimate:
        if self.stored is None:
            key = digest(self.cell.settings["confounder"])
            return deepcopy(self._share(key, lambda: self._fit(None)))
        if self.stored.checksum != checksum_of(numeric_columns(self.data.X)):
            raise ValueError(
                "X differs from the X that the confounder was fitted on: a scenario must draw X "
                "from its rng alone, and before anything that depends on the magnitude"
            )
        return self.stored

    def _fit(self, rows: np.ndarray | None) -> Estimate:
        estimator = self.new_confounder()
        if estimator is None:
            return Estimate(np.empty((len(self.data.y if rows is None else rows), 0)))
        if isinstance(estimator, Oracle):
            return Estimate(estimator.reveal(self.data)[slice(None) if rows is None else rows])
        X = numeric_columns(self.data.X)
        X = X.copy() if rows is None else X[rows]
        if not hasattr(estimator, "with_components"):
            return estimate_from(estimator.fit(X), X)
        # One decomposition serves every dimension.
        settings = self.cell.settings["confounder"] | {"dim": None}
        key = digest(settings, None if rows is None else checksum_of(rows))
        fitted = self._share(key, lambda: clone(estimator).set_params(n_components="auto").fit(X))
        return estimate_from(fitted.with_components(estimator.n_components), X)

    def _share(self, key: str, compute: Callable[[], Any]) -> Any:
        cell = self.cell
        owner = digest(cell.settings["data"], cell.settings.get("magnitude"), cell.files)
        return _SHARED.get((owner, cell.data_seed(self.replicate), self.replicate), key, compute)


def generate(cell: Cell, replicate: int, **changes: Any) -> Dataset:
    """Call the cell's scenario."""
    magnitude = cell.settings.get("magnitude")
    scenario = build(
        cell.settings["data"] | changes | {"_partial_": True},
        magnitude=magnitude and (magnitude["low"], magnitude["high"]),
        replicate=replicate,
    )
    data = scenario(np.random.default_rng(cell.data_seed(replicate)))
    if not isinstance(data, Dataset):
        raise TypeError(f"a scenario must return a focibench.Dataset, not {type(data).__name__}")
    return data


def fit_ahead(trials: list[Trial]) -> list[Estimate]:
    """Fit the trials' confounder estimators on all rows, in one stack where they allow it."""
    estimators = [trial.new_confounder(trial.cell.device) for trial in trials]
    Xs = [numeric_columns(trial.data.X) for trial in trials]
    checksums = [checksum_of(X) for X in Xs]
    if hasattr(estimators[0], "fit_many"):
        estimators[0].fit_many(estimators, Xs)
    else:
        estimators = [estimator.fit(X) for estimator, X in zip(estimators, Xs, strict=True)]
    return list(map(estimate_from, estimators, Xs, checksums))
