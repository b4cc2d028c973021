"""Which of two variables causes the other."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.special import chdtrc

from focikit._checks import Seed, check_choice, check_integer, check_number, draw_seed
from focikit._inputs import as_vector
from focikit.causal.noise_models import WAVES, rank_dependence
from focikit.causal.pair_features import describe, untie
from focikit.causal.pair_odds import log_odds
from focikit.dependence.rcot import rcot
from focikit.regression.scales import standardize

METHODS = ("auto", "lingam", "residual_pvalue", "residual_statistic")
MIN_ROWS = 20
_MARGIN = 1.0  # on real pairs, a smaller score is right no more often than a coin
# A pair gets a score only if it refutes independence, and a Gaussian law, at these levels.
_DEPENDENCE_LEVEL, _GAUSSIAN_LEVEL = 0.01, 0.001


@dataclass(frozen=True)
class DirectionResult:
    """The outcome of ``direction``.

    Attributes:
        score: Above 0 where a causes b. Swapping the arguments changes its sign only.
        margin: The size that the score must exceed for a verdict.
        basis: The model or statistic that the score comes from.
    """

    score: float
    margin: float
    basis: str

    @property
    def verdict(self) -> str:
        """One of "a->b", "b->a" and "undecided"."""
        if abs(self.score) <= self.margin:
            return "undecided"
        return "a->b" if self.score > 0 else "b->a"


def direction(
    a: Any,
    b: Any,
    *,
    method: str = "auto",
    regressor: str = "knn",
    margin: float | None = None,
    max_samples: int = 20_000,
    random_state: Seed = None,
) -> DirectionResult:
    """Say whether a causes b or b causes a, assuming that one does and that nothing causes both.

    Args:
        a, b: Shape (n,), numbers. A variable with two values has no noise model: undecided.
        method: "auto" fits noise models each way, and turns their misfits and the variables' shapes
            into log odds, by weights learnt from simulated pairs. "lingam" is
            corr(a, b)·mean(a·tanh b − b·tanh a) (Hyvärinen and Smith 2013), for linear relations
            of heavy-tailed variables. "residual_pvalue" regresses each way and tests the
            residuals with plain RCoT, so it is undecided where both ways fit or neither does.
            "residual_statistic" compares the two statistics instead.
        regressor: For the residual methods, a name in ``focikit.regression.choices.REGRESSORS``.
        margin: Replaces the method's own: 1 for "auto", two standard errors for "lingam", and
            0.1 for the residual methods.
        max_samples: Of more rows than this, a random sample is used, except by "lingam".
    """
    check_choice("method", method, METHODS)
    check_integer("max_samples", max_samples, MIN_ROWS)
    if margin is not None:
        check_number("margin", margin, 0)
    rng = np.random.default_rng(random_state)
    a, b = _read_pair(a, b, math.inf if method == "lingam" else max_samples, rng)
    if any(((v == v.min()) | (v == v.max())).all() for v in (a, b)):
        result = DirectionResult(0.0, 0.0, "two values only")
    elif method == "lingam":
        result = _lingam(a, b)
    elif method == "auto":
        result = _weigh_evidence(a, b, draw_seed(rng))
    else:
        result = _regress_then_test(a, b, method, regressor, draw_seed(rng))
    return result if margin is None else DirectionResult(result.score, margin, result.basis)


def _read_pair(a: Any, b: Any, limit: float, rng: np.random.Generator) -> np.ndarray:
    first = as_vector(a, "a")
    pair = np.array([first, as_vector(b, "b", len(first))])
    if len(first) < MIN_ROWS:
        raise ValueError(f"a has {len(first)} rows, but a direction needs at least {MIN_ROWS}")
    if len(first) > limit:
        pair = pair[:, rng.choice(len(first), int(limit), replace=False)]
    for name, v in zip("ab", pair, strict=True):
        if v.min() == v.max():
            raise ValueError(f"{name} is constant, so it is neither cause nor effect")
    return standardize(pair)


def _lingam(a: np.ndarray, b: np.ndarray) -> DirectionResult:
    terms = np.mean(a * b) * (a * np.tanh(b) - b * np.tanh(a))
    error = terms.std() / math.sqrt(len(a))
    return DirectionResult(float(terms.mean()), max(float(2 * error), 1e-12), "lingam")


def _regress_then_test(
    a: np.ndarray, b: np.ndarray, method: str, regressor: str, seed: int
) -> DirectionResult:
    from focikit.regression.choices import REGRESSORS, Regression  # scikit-learn loads slowly

    check_choice("regressor", regressor, REGRESSORS)

    def misfit(cause: np.ndarray, effect: np.ndarray) -> float:
        X = cause[:, None]
        residuals = effect - Regression(regressor, seed).fit(X, effect).predict(X)
        if residuals.std() < 1e-6:
            return 0.0
        test = rcot(cause, residuals, method="plain", bandwidth="unit", random_state=seed)
        if method == "residual_pvalue":
            return test.score()
        return math.log1p(test.statistic / test.n_features**2)

    forward, backward = misfit(a, b), misfit(b, a)
    total = 1.0 if method == "residual_pvalue" else forward + backward + 1e-12
    return DirectionResult((backward - forward) / total, 0.1, method)


def _weigh_evidence(a: np.ndarray, b: np.ndarray, seed: int) -> DirectionResult:
    """Return the log odds, or 0 for a pair of a kind that holds no sign of its direction."""
    first, second = (np.unique(v, return_inverse=True)[1] for v in (a, b))
    if np.ptp(first - second) == 0 or np.ptp(first + second) == 0:
        return DirectionResult(0.0, _MARGIN, "no noise")  # each is a function of the other
    # Each way draws the same numbers, whichever comes first, which keeps the score antisymmetric.
    ways = [untie(*way, np.random.default_rng(seed)) for way in ((a, b), (b, a))]
    if all(_look_independent(*way) for way in ways):
        return DirectionResult(0.0, _MARGIN, "no dependence")
    if all(_look_gaussian(*way) for way in ways):
        return DirectionResult(0.0, _MARGIN, "linear Gaussian")
    features = [describe(a, ways[0]), describe(b, ways[1])]
    return DirectionResult(float(log_odds(np.array([features]))[0]), _MARGIN, "log odds")


def _look_independent(a: np.ndarray, b: np.ndarray) -> bool:
    """Say whether neither a trend nor any other dependence of the ranks shows."""
    trend, anything = (chdtrc(k * k, rank_dependence(a, b, k)) for k in (1, WAVES))
    return min(trend, anything) > _DEPENDENCE_LEVEL / 2


def _look_gaussian(a: np.ndarray, b: np.ndarray) -> bool:
    """Test the nine Hermite moments of orders 3 and 4 in the whitened pair."""
    whitened = standardize(np.array([a + b, a - b]))
    first, second = hermevander(whitened, 4) / np.sqrt([1, 1, 2, 6, 24])
    moments, order = first.T @ second, np.add.outer(np.arange(5), np.arange(5))
    statistic = np.square(moments[(order == 3) | (order == 4)]).sum() / len(a)
    return chdtrc(9, statistic) > _GAUSSIAN_LEVEL
