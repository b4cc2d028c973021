"""A battery of one-degree tests of each column against what a model leaves of y."""

from dataclasses import dataclass

import numpy as np

from focikit.regression.scales import mean_square
from focikit.selection.calibrated.model import Fit, Model, waves
from focikit.selection.calibrated.regression import NEGLIGIBLE, Projection, z_scores

# How the error rate is shared out: the linear term, three cosines, three sines. The weights of
# all tests, with that of the search for pairs, sum to 1.
MEAN_WEIGHTS = np.array([0.45, 0.13, 0.03, 0.02, 0.03, 0.03, 0.02])
SPREAD_WEIGHTS = np.array([0.05, 0.05])
INTERACTION_WEIGHT = 0.12
PAIR_WEIGHT = 0.07
CHUNK = 30_000


@dataclass(frozen=True)
class Evidence:
    """z-scores of shape (c, tests), and each test's share of the error rate, shape (tests,).

    The first ``n_own`` tests concern a column's own effect on y's mean, and start with one linear
    test per response. ``confounding`` is ``Fit.confounding`` for each test's response.
    The tests from ``first_partner`` on are interactions, by partner and then by response.
    """

    z: np.ndarray
    weights: np.ndarray
    confounding: np.ndarray
    n_own: int
    first_partner: int


def scan(model: Model) -> Evidence:
    """Test every column given the model. A chosen column scores 0, as the model explains it."""
    n_columns, n = model.problem.columns.scores.shape
    chunks = np.array_split(np.arange(n_columns), min(n_columns, n_columns * n // CHUNK + 1))
    partners = model.partners()[0]
    responses = _modified(model, model.fit, partners)
    z = np.vstack([_battery(model, model.fit, rows, responses) for rows in chunks])
    m, confounding = len(model.problem.y), model.fit.confounding
    n_spread = len(SPREAD_WEIGHTS) * (len(confounding) - m)
    weights = [np.repeat(MEAN_WEIGHTS / m, m), SPREAD_WEIGHTS[:n_spread]]
    weights.append(np.full(len(responses), INTERACTION_WEIGHT / max(len(responses), 1)))
    scales = [
        np.tile(confounding[:m], len(MEAN_WEIGHTS)),
        np.full(n_spread, confounding[-1]),
        np.tile(confounding[:m], len(partners)),
    ]
    n_own = len(weights[0])
    return Evidence(z, np.concatenate(weights), np.concatenate(scales), n_own, n_own + n_spread)


def retest(model: Model, variable: int, projection: Projection) -> np.ndarray:
    """Return one variable's rows of ``Evidence.z``, given other controls than the model's."""
    fit = Fit(model.problem, projection)
    # Left out, a variable passes part of its effect to the factors, which is no confounding.
    fit.inflation = model.fit.inflation
    partners, owners = model.partners()
    responses = _modified(model, fit, partners * (owners != variable)[:, None])
    return _battery(model, fit, model.problem.columns.of([variable]), responses)


def best_pair(model: Model, rows: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the two of these columns whose product best explains the residual, and its z-score."""
    projection, residuals = model.fit.projection, model.fit.residuals[: len(model.problem.y)]
    E = _unit(projection.residuals(model.problem.columns.scores[rows])).astype(np.float32)
    E = E.clip(-3, 3)
    best = (rows[:2], 0.0)
    for r in residuals:
        table = np.abs(E * r.astype(np.float32) @ E.T)
        np.fill_diagonal(table, 0)
        a, b = np.unravel_index(table.argmax(), table.shape)
        z = abs(z_scores(E[a] * E[b], r[None], projection.dof).item())
        best = max(best, (rows[[a, b]], z), key=lambda pair: pair[1])
    return best


def _battery(model: Model, fit: Fit, rows: np.ndarray, modified: np.ndarray) -> np.ndarray:
    columns, m, dof = model.problem.columns, len(model.problem.y), fit.projection.dof
    X = columns.scores[rows]
    E = fit.projection.residuals(X)
    unit = _unit(E)
    linear = z_scores(unit, fit.residuals, dof) / fit.inflation
    # At this scale the sum of squares of a category's z-scores is at most chi-squared.
    linear *= np.where(columns.sizes[rows] > 1, np.sqrt(mean_square(E)), 1)[:, None]
    bends = z_scores(_bends(X, X - E, unit), fit.residuals.astype(np.float32), dof)
    bends *= (columns.smooth[rows] & unit.any(axis=1))[:, None, None]
    own = [linear[:, :m], bends[:, :, :m].reshape(len(rows), -1)]
    return np.hstack([*own, linear[:, m:], bends[:, 0, m:], z_scores(unit, modified, dof)])


def _bends(X: np.ndarray, explained: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Return waves of each column, less what its explained part and its residual predict linearly.

    If the residual is independent of the controls, the mean of a wave given them is a wave of the
    explained part. So the result has mean 0 given the controls, however these act on y.
    """
    features, n = waves(X), X.shape[1]
    straight = np.stack([np.ones_like(unit), unit, explained], axis=1, dtype=np.float32)
    nuisance = np.concatenate([straight, waves(explained)], axis=1)
    gram = (nuisance @ nuisance.mT).astype(np.float64) + 1e-4 * n * np.eye(nuisance.shape[1])
    features -= np.linalg.solve(gram, nuisance @ features.mT).mT.astype(np.float32) @ nuisance
    features *= mean_square(features)[..., None] > 1e-3
    return features


def _modified(model: Model, fit: Fit, partners: np.ndarray) -> np.ndarray:
    """Return partner × residual, which correlates with any column that the partner modifies."""
    residuals = fit.residuals[: len(model.problem.y)]
    return (partners[:, None] * residuals).reshape(-1, residuals.shape[1])


def _unit(E: np.ndarray) -> np.ndarray:
    size = mean_square(E)
    return E / np.sqrt(np.where(size > NEGLIGIBLE, size, np.inf))[:, None]
