"""The answer for a user's table: which columns drive the target, and how well they predict it."""

from collections.abc import Callable, Iterator
from concurrent.futures import as_completed
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import focikit
from focibench.forest import forest_errors
from focibench.tables.prepare import Table
from focibench.tasks.selection import take_rows
from focibench.terminal import progress_bar
from focikit._inputs import as_response, as_variables
from focikit.selection.base import append_columns

#: The forests that measure held-out error see at most this many rows, in one split from half of it.
FOREST_ROWS = 10_000
FOLDS = 5
TREES = 50

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Method:
    """How to select. ``confounders`` is a number of principal components, or "auto"."""

    name: str
    fdr: float
    confounders: int | str
    seed: int


@dataclass(frozen=True)
class Choice:
    """A selection, with a score per column, and marks on columns that may be only proxies."""

    support: np.ndarray
    scores: np.ndarray
    proxies: np.ndarray
    n_confounders: int


@dataclass(frozen=True)
class Answer:
    """The choice on all rows, and each fold's errors with (selected, all, no) columns."""

    choice: Choice
    errors: np.ndarray


def analyse(table: Table, method: Method, submit: Callable[..., Any]) -> Answer:
    """Select on all rows, and again on each fold's training rows, so that the errors are honest.

    Args:
        submit: Starts ``function(table, *arguments)`` somewhere, and returns its future.
    """
    splits = list(_splits(len(table.y), method.seed))
    with progress_bar("fits", 1 + 2 * len(splits)) as advance:
        whole = submit(choose, method, None)
        own = [submit(_selected_error, method, split) for split in splits]
        others = [submit(_reference_errors, method, split) for split in splits]
        for future in as_completed([whole, *own, *others]):
            future.result()
            advance(1)
    errors = [[a.result(), *b.result()] for a, b in zip(own, others, strict=True)]
    return Answer(whole.result(), np.array(errors))


def choose(table: Table, method: Method, rows: np.ndarray | None) -> Choice:
    """Run the selector on some rows, or on all."""
    X, y, given = take_rows(rows, table.X, table.y, table.given)
    if method.name == "calibrated":
        fit = focikit.CalibratedSelector(fdr=method.fdr, random_state=method.seed).fit(X, y, given)
        return Choice(fit.support_, fit.adjusted_pvalues_, fit.possible_proxy_, fit.n_confounders_)
    numbers, dimension = X.select_dtypes("number"), 0
    if numbers.shape[1] or method.confounders not in ("auto", 0):
        dimension = focikit.PCAConfounder(method.confounders).fit(numbers.to_numpy()).n_components_
    confounder = focikit.PCAConfounder(dimension) if dimension else None
    fit = focikit.FOCISelector(confounder, random_state=method.seed)
    if method.name == "stability":
        fit = focikit.StabilitySelector(fit, random_state=method.seed)
    fit.fit(X, y, given)
    scores = fit.frequencies_ if method.name == "stability" else fit.conditional_codec_
    return Choice(fit.support_, scores, np.zeros_like(fit.support_), dimension)


def _splits(n: int, seed: int) -> Iterator[Split]:
    folds = np.array_split(np.random.default_rng(seed).permutation(n), FOLDS)
    for k in range(FOLDS if n < FOREST_ROWS / 2 else 1):
        yield np.concatenate(folds[:k] + folds[k + 1 :]), folds[k]


def _selected_error(table: Table, method: Method, split: Split) -> float:
    support = np.zeros(table.X.shape[1], dtype=bool)
    if table.y.iloc[split[0]].nunique() > 1:
        support = choose(table, method, split[0]).support
    return _error(table, support, split, method.seed)


def _reference_errors(table: Table, method: Method, split: Split) -> list[float]:
    p = table.X.shape[1]
    return [_error(table, np.full(p, kept), split, method.seed) for kept in (True, False)]


def _error(table: Table, support: np.ndarray, split: Split, seed: int) -> float:
    train, test = (rows[:FOREST_ROWS] for rows in split)
    rows = np.concatenate([train, test])
    X, given = take_rows(rows, table.X.loc[:, support], table.given)
    values = as_variables(X, "X").values
    if given is not None:
        values = append_columns(values, as_variables(given, "given").values, "given")
    y = as_response(table.y)
    inner, outer = np.split(np.arange(len(rows)), [len(train)])
    return forest_errors(values, replace(y, values=y.values[rows]), inner, [outer], TREES, seed)[0]
