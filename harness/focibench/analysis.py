"""The answer for a user's table: which columns drive the target, and how well they predict it."""

from collections.abc import Callable, Iterator
from concurrent.futures import as_completed
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from focibench.forest import forest_errors
from focibench.tables.prepare import Table
from focibench.terminal import progress_bar
from focikit import CalibratedSelector, FOCISelector, PCAConfounder, StabilitySelector
from focikit._inputs import as_response, as_variables
from focikit.selection.base import append_columns, take_rows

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
    n_rows: int


@dataclass(frozen=True)
class Answer:
    """The choice on all rows; for each fold, its support and errors with (its, all, no) columns."""

    choice: Choice
    supports: np.ndarray
    errors: np.ndarray


def analyse(table: Table, method: Method, submit: Callable[..., Any]) -> Answer:
    """Select on all rows, and again on each fold's training rows, so that the errors are honest.

    Args:
        submit: Starts ``function(table, *arguments)`` somewhere, and returns its future.
    """
    splits = list(_splits(len(table.y), method.seed))
    with progress_bar("fits", 1 + 2 * len(splits)) as advance:
        whole = submit(choose, method, None)
        own = [submit(_select_in_fold, method, split) for split in splits]
        others = [submit(_reference_errors, method, split) for split in splits]
        for future in as_completed([whole, *own, *others]):
            future.result()
            advance(1)
    supports, errors = zip(*(future.result() for future in own), strict=True)
    references = [future.result() for future in others]
    return Answer(whole.result(), np.array(supports), np.column_stack([errors, references]))


def choose(table: Table, method: Method, rows: np.ndarray | None) -> Choice:
    """Run the selector on some rows, or on all."""
    X, y, given = take_rows(rows, table.X, table.y, table.given)
    dimension: Any = method.confounders
    if dimension == "auto":
        # Its count asks that a factor spread over many columns. In a narrow table, the leading
        # components are mostly the candidates themselves, and conditioning on them hides those.
        fit = CalibratedSelector(method.fdr, random_state=method.seed).fit(X, y, given)
        dimension = min(fit.n_confounders_, X.select_dtypes("number").shape[1])
    if method.name == "calibrated":
        sizes = fit.n_confounders_, fit.n_samples_used_
        return Choice(fit.support_, fit.adjusted_pvalues_, fit.possible_proxy_, *sizes)
    confounder = PCAConfounder(dimension) if dimension else None
    fit = FOCISelector(confounder, random_state=method.seed)
    if method.name == "stability":
        fit = StabilitySelector(fit, random_state=method.seed)
    fit.fit(X, y, given)
    scores = fit.frequencies_ if method.name == "stability" else fit.conditional_codec_
    return Choice(fit.support_, scores, np.zeros_like(fit.support_), dimension, len(y))


def _splits(n: int, seed: int) -> Iterator[Split]:
    folds = np.array_split(np.random.default_rng(seed).permutation(n), FOLDS)
    for k in range(FOLDS if n < FOREST_ROWS / 2 else 1):
        yield np.concatenate(folds[:k] + folds[k + 1 :]), folds[k]


def _select_in_fold(table: Table, method: Method, split: Split) -> tuple[np.ndarray, float]:
    support = np.zeros(table.X.shape[1], dtype=bool)
    if table.y.iloc[split[0]].nunique() > 1:
        support = choose(table, method, split[0]).support
    return support, _error(table, support, split, method.seed)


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
