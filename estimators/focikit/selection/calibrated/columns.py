"""Variables and responses on a common scale. Every array here has one *row* per column of data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from focikit._inputs import Response, Variables
from focikit.regression.scales import normal_scores, standardize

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


def _whiten(rows: np.ndarray) -> np.ndarray:
    """Return the orthonormal rows nearest to these."""
    values, vectors = np.linalg.eigh(rows @ rows.T / rows.shape[1])
    return (vectors / np.sqrt(values)) @ vectors.T @ rows


def _first_copies(scores: np.ndarray) -> np.ndarray:
    """Mark the rows that repeat no earlier one up to sign, going by three fixed projections."""
    probes = np.random.default_rng(0).standard_normal((scores.shape[1], 3))
    prints = np.abs(scores @ probes).round(6)
    return np.isin(np.arange(len(scores)), np.unique(prints, axis=0, return_index=True)[1])
