"""Select, then predict with a random forest (Geng 2021, Table 5.1).

A replicate is a random split. Scaling, confounders, their dimension and the selection all see
the training rows only.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from focibench.confounding import Oracle, validate
from focibench.forest import Split, forest_errors, splits
from focibench.trial import Trial
from focikit._checks import check_integer, check_number
from focikit._inputs import as_response, as_variables, numeric_columns
from focikit.selection.base import append_columns, fit_support, take_rows

USES = ("confounder", "selector")
GOALS = {"test_mspe": "min", "train_mspe": "none", "n_selected": "none"}


def run(
    trial: Trial, test_share: float, n_trees: int, dims: Sequence[int] | None, inner_folds: int
) -> dict[str, Any]:
    """Return the set size, and the errors of a forest on the selected columns and Ẑ.

    Args:
        dims: If given, these replace ``confounder.dim``: the one is used whose whole pipeline has
            the least error in ``inner_folds``-fold cross-validation on the training rows.
    """
    rows = np.random.default_rng(trial.seed("split")).permutation(len(trial.data.y))
    test, train = np.split(rows, [max(1, round(test_share * len(rows)))])
    pipeline, changes = _Pipeline(trial, n_trees), {}
    if dims and "dim" in trial.cell.settings["confounder"] and trial.new_confounder() is not None:
        folds = splits(train, inner_folds)
        changes["dim"] = min(dims, key=lambda dim: pipeline.cross_validate(folds, dim))
    return pipeline.run(train, test, **changes)


def check(
    trial: Trial, test_share: float, n_trees: int, dims: Sequence[int] | None, inner_folds: int
) -> None:
    """Raise ValueError for impossible settings."""
    check_number("test_share", test_share, 0, 1, strict=True)
    check_integer("n_trees", n_trees, 1)
    check_integer("inner_folds", inner_folds, 2)
    if "_target_" in trial.cell.settings["confounder"]:
        for dim in dims or ():
            validate(trial.new_confounder(dim=dim), 10**9, trial.data.X.shape[1])


@dataclass
class _Pipeline:
    trial: Trial
    n_trees: int

    def cross_validate(self, folds: list[Split], dim: int) -> float:
        return sum(self.run(train, test, dim=dim)["test_mspe"] for train, test in folds)

    def run(self, train: np.ndarray, test: np.ndarray, **changes: Any) -> dict[str, Any]:
        data = self.trial.data
        Z, diagnostics = self._confounders(train, changes)
        given = append_columns(data.given, Z, "Z")
        support = fit_support(
            self.trial.build("selector"), *take_rows(train, data.X, data.y, given)
        )
        variables = as_variables(data.X, "X")
        inputs = [
            variables.values[:, support[variables.owner]],
            as_variables(given, "given").values,
        ]
        y, seed = as_response(data.y), self.trial.seed("forest")
        errors = forest_errors(np.hstack(inputs), y, train, [train, test], self.n_trees, seed)
        selected = [name for name, kept in zip(data.names, support, strict=True) if kept]
        return diagnostics | {
            "n_selected": len(selected),
            "n_confounders": Z.shape[1],
            "train_mspe": errors[0],
            "test_mspe": errors[1],
            "selected": selected,
            "frequency": dict.fromkeys(selected, 1),
        }

    def _confounders(self, train: np.ndarray, changes: Any) -> tuple[np.ndarray, dict[str, Any]]:
        estimator = self.trial.new_confounder(**changes)
        if estimator is None or isinstance(estimator, Oracle):
            return self.trial.confounders().Z, {}
        X = numeric_columns(self.trial.data.X)
        Z = estimator.fit(X[train]).transform(X)
        return Z, dict(getattr(estimator, "diagnostics_", {}))
