"""The answer for a user's table: which columns drive the target, and how well they predict it."""

from collections.abc import Callable, Iterable
from concurrent.futures import as_completed
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from focibench.choice import Choice, Method, choose
from focibench.forest import Split, forest_errors, splits
from focibench.tables.prepare import Table
from focibench.terminal import progress_bar
from focikit._inputs import as_response, as_variables
from focikit.selection.base import append_columns, take_rows

#: The forests that measure held-out error see at most this many rows, in one split from half of it.
FOREST_ROWS = 10_000
FOLDS = 5
TREES = 50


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
    n, p = table.X.shape
    folds = splits(np.random.default_rng(method.seed).permutation(n), FOLDS)
    folds = folds[: FOLDS if n < FOREST_ROWS / 2 else 1]
    usable = [k for k, (train, _) in enumerate(folds) if table.y.iloc[train].nunique() > 1]
    n_fits = (1 + len(usable)) * method.n_fits + 3 * len(folds)
    with progress_bar("fits", n_fits) as advance:

        def spread(function: Callable[..., Any], arguments: Iterable[Any]) -> list[Any]:
            futures = [submit(function, *each) for each in arguments]
            for future in as_completed(futures):
                future.result()
                advance(1)
            return [future.result() for future in futures]

        choice, *others = choose(table, method, [None, *(folds[k][0] for k in usable)], spread)
        supports = np.zeros((len(folds), p), dtype=bool)
        for k, other in zip(usable, others, strict=True):
            supports[k] = other.support
        # The forests on all columns take longest, so they start first.
        column_sets = np.ones_like(supports), supports, np.zeros_like(supports)
        forests = [pair for masks in column_sets for pair in zip(masks, folds, strict=True)]
        errors = spread(_error, ((*forest, method.seed) for forest in forests))
    return Answer(choice, supports, np.reshape(errors, (3, -1)).T[:, [1, 0, 2]])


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
