"""Variables and responses on a common scale. Every array here has one *row* per column of data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from focikit._inputs import Response, Variables

MAX_CLASSES = 20


@dataclass(frozen=True)
class Columns:
    """Standardised columns, shape (c, n), free of constants and copies.

    ``scores`` holds normal scores, or a category's orthonormal contrasts; ``raw`` holds the same
    columns before ranking. ``owner`` gives each row's variable, and ``smooth`` marks the rows with
    more than two values, which alone can act nonlinearly.
    """

    scores: np.ndarray
    raw: np.ndarray
    owner: np.ndarray
    smooth: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        """For each row, the number of rows that its variable has."""
        return np.bincount(self.owner)[self.owner]

    def of(self, variables: list[int]) -> np.ndarray:
        """Return the rows that belong to these variables."""
        return np.flatnonzero(np.isin(self.owner, variables))


def encode(variables: Variables, rows: np.ndarray | slice) -> Columns:
    """Encode the given rows. Of variables that rank them alike, or in reverse, the first stays."""
    values = np.ascontiguousarray(variables.values[rows].T)
    scores, n_values = normal_scores(values)
    raw, keep = standardize(values), n_values > 1
    for variable in np.flatnonzero(variables.nominal).tolist():
        block = variables.columns(variable)
        block = block[keep[block]]
        if len(block):
            reference = block[values[block].sum(axis=1).argmax()]
            keep[reference], block = False, block[block != reference]
            scores[block] = raw[block] = _whiten(raw[block])
    keep[keep] = _first_copies(scores[keep])
    return Columns(scores[keep], raw[keep], variables.owner[keep], n_values[keep] > 2)


def encode_response(response: Response, rows: np.ndarray | slice) -> tuple[np.ndarray, bool]:
    """Return the response as rows, and whether it is spread out enough to have outliers.

    Classes become indicators. A response that mostly takes one value becomes normal scores.
    """
    y = response.values[rows]
    levels, counts = np.unique(y, return_counts=True)
    if response.nominal and len(levels) > 2:
        common = levels[np.argsort(-counts, kind="stable")[:MAX_CLASSES]]
        return standardize((y == common[:, None]).astype(np.float64)), False
    if 2 * counts.max() >= len(y):
        return normal_scores(y[None])[0], False
    y = y / np.abs(y).max()
    y = y - np.median(y)
    return y[None] / np.quantile(np.abs(y), 0.75), True


def normal_scores(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's standardised normal scores, averaged over ties, and its count of values."""
    n = values.shape[1]
    quantiles = ndtri(np.arange(1, n + 1) / (n + 1))
    order = values.argsort(axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    rises = ordered[:, 1:] != ordered[:, :-1]
    n_values = rises.sum(axis=1) + 1
    ordered[:] = quantiles
    for row in np.flatnonzero(n_values < n):
        group = np.concatenate([[0], rises[row].cumsum()])
        ordered[row] = (np.bincount(group, quantiles) / np.bincount(group))[group]
    scores = np.empty_like(ordered)
    np.put_along_axis(scores, order, ordered, axis=1)
    return standardize(scores), n_values


def standardize(rows: np.ndarray) -> np.ndarray:
    """Return the rows at mean 0 and variance 1; a constant row becomes 0."""
    rows = rows - rows[:, :1]
    rows /= np.abs(rows).max(axis=1, keepdims=True).clip(min=1e-300)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.sqrt(mean_square(rows)).clip(min=1e-300)[:, None]
    return rows


def mean_square(rows: np.ndarray) -> np.ndarray:
    """Return the mean square along the last axis."""
    return np.vecdot(rows, rows) / rows.shape[-1]


def _whiten(rows: np.ndarray) -> np.ndarray:
    """Return the orthonormal rows nearest to these."""
    values, vectors = np.linalg.eigh(rows @ rows.T / rows.shape[1])
    return (vectors / np.sqrt(values)) @ vectors.T @ rows


def _first_copies(scores: np.ndarray) -> np.ndarray:
    """Mark the rows that repeat no earlier one up to sign, going by three fixed projections."""
    probes = np.random.default_rng(0).standard_normal((scores.shape[1], 3))
    prints = np.abs(scores @ probes).round(6)
    return np.isin(np.arange(len(scores)), np.unique(prints, axis=0, return_index=True)[1])
