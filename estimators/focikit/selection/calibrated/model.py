"""The regression of y on the confounders and a set of chosen variables."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from focikit.regression.scales import mean_square, standardize
from focikit.selection.calibrated.columns import Columns
from focikit.selection.calibrated.factors import Factors, find_factors
from focikit.selection.calibrated.regression import NEGLIGIBLE, Projection, z_scores

FREQUENCIES = np.array([1.1, 2.2, 3.3], dtype=np.float32)
LEADING = 3
TERM_THRESHOLD = 3.0


@dataclass(frozen=True)
class Problem:
    """What stays fixed during the search. ``base`` is the constant, the factors, then ``given``."""

    columns: Columns
    y: np.ndarray
    has_outliers: bool
    factors: Factors
    base: np.ndarray
    modifiers: np.ndarray

    def without_factors(self) -> "Problem":
        """Return the same problem, on the assumption that nothing is hidden."""
        factors, k = self.factors, len(self.factors.scores)
        none = Factors(factors.scores[:0], factors.strength[:0], 0 * factors.share)
        base = np.delete(self.base, np.s_[1 : 1 + k], axis=0)
        return replace(self, factors=none, base=base, modifiers=self.modifiers[min(k, LEADING) :])


def pose(columns: Columns, y: np.ndarray, has_outliers: bool, given: Columns) -> Problem:
    """Estimate the confounders from what ``given`` leaves of the columns."""
    n = y.shape[1]
    known = [np.ones((1, n)), given.scores, given.raw[given.smooth]]
    if n >= 100 * given.smooth.sum():
        known += [curves(given, int(row))[1:] for row in np.flatnonzero(given.smooth)]
    observed = Projection(np.vstack(known))
    tamed = observed.huber(y) if has_outliers else y
    factors = find_factors(observed.residuals(columns.scores), observed.residuals(tamed))
    base = np.vstack([known[0], factors.scores, *known[1:]])
    modifiers = np.vstack([factors.scores[:LEADING], given.scores[:LEADING]])
    return Problem(columns, y, has_outliers, factors, base, modifiers)


class Fit:
    """Residuals of y on some controls: one row per response, then y's absolute residual.

    A score with signal-to-noise ratio Γ measures its confounder with error, and so do the
    loadings. For scores with coefficients b, a linear test's variance grows by Σ b²/Γ², and the
    confounder itself accounts for Σ b²(1 + 1/Γ). ``inflation`` and ``confounding`` give these
    as deviations, relative to the residual's. The part b²/Γ of the leading confounder stays
    in the residual, so a residual far smaller than that refutes it: ``too_exact``.
    """

    def __init__(self, problem: Problem, projection: Projection) -> None:
        self.projection = projection
        targets = projection.huber(problem.y) if problem.has_outliers else problem.y
        self.residuals = projection.residuals(targets)
        if problem.has_outliers:
            spread = np.abs(self.residuals)
            targets = np.vstack([targets, spread])
            self.residuals = np.vstack([self.residuals, projection.residuals(spread)])
        strength = problem.factors.strength
        dense = projection.coefficients(targets)[:, 1 : 1 + len(strength)] ** 2
        variance = mean_square(self.residuals).clip(min=NEGLIGIBLE)
        self.inflation = np.sqrt(1 + dense @ strength**-2.0 / variance)
        self.confounding = np.sqrt(dense @ (1 + 1 / strength) / variance)
        self.too_exact = bool(variance[0] < 0.35 * np.sum(dense[0, :1] / strength[:1]))


class Model:
    """The chosen variables' linear terms, and those curves and products of theirs that y needs."""

    def __init__(self, problem: Problem, chosen: list[int]) -> None:
        self.problem, self.chosen = problem, chosen
        columns = problem.columns
        self.rows = columns.of(chosen)
        terms = np.vstack([problem.base, columns.scores[self.rows]])
        owners = [(-1, -1)] * len(problem.base) + [(j, j) for j in columns.owner[self.rows]]
        self.fit = Fit(problem, Projection(terms))
        if extras := self._needed_terms():
            # Made orthogonal to the factors, the new terms leave their coefficients meaningful.
            added = standardize(np.array([term for term, _ in extras]))
            terms = np.vstack([terms, Projection(problem.base).residuals(added)])
            owners += [owner for _, owner in extras]
            self.fit = Fit(problem, Projection(terms))
        self._owners = np.array(owners)

    def without(self, variable: int) -> Projection:
        """Return the regression on every term that does not involve ``variable``."""
        return self.fit.projection.subset((self._owners != variable).all(axis=1))

    def partners(self, excluding: int = -1) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that a variable may interact with, and their variables or -1."""
        columns, modifiers = self.problem.columns, self.problem.modifiers
        rows = self.rows[columns.owner[self.rows] != excluding][:30]
        owners = np.concatenate([columns.owner[rows], np.full(len(modifiers), -1)])
        return np.vstack([columns.scores[rows], modifiers]), owners

    def _needed_terms(self) -> list[tuple[np.ndarray, tuple[int, int]]]:
        """Return the terms that correlate with the residual, with the variables they involve."""
        problem, projection = self.problem, self.fit.projection
        columns, residuals = problem.columns, self.fit.residuals[: len(problem.y)]
        blocks = [
            (curves(columns, row), columns.owner[row])
            for row in self.rows[columns.smooth[self.rows]]
        ]
        blocks += [(np.vstack([row**2, row**3, waves(row)]), -1) for row in problem.modifiers]
        found = []
        for block, owner in blocks:
            z = np.abs(z_scores(projection.residuals(block), residuals, projection.dof)).max(axis=1)
            found += [(z[k], block[k], (owner, owner)) for k in np.flatnonzero(z > TERM_THRESHOLD)]
        partners, owners = self.partners()
        weighted = [
            np.abs(partners * r @ partners.T) / np.linalg.norm(r).clip(min=1e-300)
            for r in residuals
        ]
        z = np.max(weighted, axis=0)
        found += [
            (z[a, b], partners[a] * partners[b], (owners[a], owners[b]))
            for a, b in combinations(range(len(partners)), 2)
            if z[a, b] > TERM_THRESHOLD
        ]
        found.sort(key=lambda item: -item[0])
        return [item[1:] for item in found[: min(projection.dof // 10, 100)]]


def curves(columns: Columns, row: int) -> np.ndarray:
    """Return nonlinear functions of one column: its raw values, their square, and waves."""
    raw, scores = columns.raw[row], columns.scores[row]
    return np.vstack([raw, raw**2, scores**2, scores**3, waves(scores)])


def waves(values: np.ndarray) -> np.ndarray:
    """Return cosines, then sines, of values of shape (..., n), with shape (..., 6, n)."""
    angles = FREQUENCIES[:, None] * values[..., None, :].astype(np.float32)
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=-2)
