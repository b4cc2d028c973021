"""Which of two variables causes the other."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtri

from focikit._checks import Seed, check_choice, check_integer, check_number, draw_seed
from focikit._inputs import as_vector
from focikit.causal.noise_models import (
    WAVES,
    fit_noise,
    normal_scores,
    rank_dependence,
    spread_ties,
)
from focikit.dependence.rcot import rcot
from focikit.regression.scales import standardize

METHODS = ("auto", "lingam", "residual_pvalue", "residual_statistic")
MIN_ROWS = 20
# A misfit is the root of a χ² statistic. A model fits if it passes that test at level 0.001, with
# an allowance per row for the smoother's own error, which noise with a sharp edge would expose.
_CRITICAL, _ALLOWANCE = chdtri(WAVES**2, 0.001), 0.005
_MARGIN = 2.0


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
        method: "auto" asks in which direction the noise is independent of the cause, allowing for
            noise that scales with the cause and for a distortion of the effect. "lingam" is
            corr(a, b)·mean(a·tanh b − b·tanh a) (Hyvärinen and Smith 2013), for linear relations
            of heavy-tailed variables. "residual_pvalue" regresses each way and tests the
            residuals with plain RCoT, so it is undecided where both ways fit or neither does.
            "residual_statistic" compares the two statistics instead.
        regressor: For the residual methods, a name in ``focikit.regression.choices.REGRESSORS``.
        margin: Replaces the method's own: 2 for "auto", two standard errors for "lingam", and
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
        result = _compare_noise_models(a, b, draw_seed(rng))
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


def _compare_noise_models(a: np.ndarray, b: np.ndarray, seed: int) -> DirectionResult:
    """Let the simplest model that fits one way decide; if none does, add a model-free vote."""
    first, second = (np.unique(v, return_inverse=True)[1] for v in (a, b))
    if np.ptp(first - second) == 0 or np.ptp(first + second) == 0:
        return DirectionResult(0.0, _MARGIN, "no noise")  # each is a function of the other
    fits = math.sqrt(_CRITICAL + _ALLOWANCE * len(a))
    forward, backward = _Explanation.of(a, b, seed), _Explanation.of(b, a, seed)
    additive, flexible = backward.additive - forward.additive, backward.flexible - forward.flexible
    additive_fits = min(forward.additive, backward.additive) < fits
    if additive_fits and abs(additive) > _MARGIN:
        return DirectionResult(additive, _MARGIN, "additive noise")
    if min(forward.flexible, backward.flexible) < fits and (
        additive_fits or abs(flexible) > _MARGIN
    ):
        return DirectionResult(flexible, _MARGIN, "location-scale noise")
    gain = backward.losses - forward.losses
    vote = float(gain.mean() / (gain.std() + 1e-12) * math.sqrt(len(gain)))
    return DirectionResult(flexible + vote, _MARGIN, "no model decides")


@dataclass(frozen=True)
class _Explanation:
    """How badly one direction explains the pair.

    ``additive`` is the misfit of effect = f(cause) + noise. ``flexible`` is the lesser misfit of
    f(cause) + g(cause)·noise on the values and on their normal scores. ``losses`` are the absolute
    errors on normal scores, which compare as in Tagasovska, Chavez-Demoulin and Vatter (2020).
    """

    additive: float
    flexible: float
    losses: np.ndarray

    @classmethod
    def of(cls, cause: np.ndarray, effect: np.ndarray, seed: int) -> "_Explanation":
        rng = np.random.default_rng(seed)
        cause, effect = spread_ties(cause, rng), spread_ties(effect, rng)
        raw, normal = fit_noise(cause, effect), fit_noise(*map(normal_scores, (cause, effect)))
        noises = raw.residuals, raw.residuals / raw.scales, normal.residuals / normal.scales
        additive, *flexible = (math.sqrt(rank_dependence(cause, noise)) for noise in noises)
        optimism = 1 + normal.dof / (2 * len(cause))
        return cls(additive, min(flexible), np.abs(normal.residuals) * optimism)
