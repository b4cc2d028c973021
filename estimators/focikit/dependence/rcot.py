"""RCoT, the randomised conditional correlation test (Strobl, Zhang and Visweswaran 2019).

Arrays inside this module are (variables, rows).
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from focikit._checks import Seed, check_choice, check_integer, check_number, draw_seed
from focikit.dependence.arguments import read_triple
from focikit.dependence.residual_products import TAILS, ResidualProducts
from focikit.regression.fourier import FourierFeatures, median_distance
from focikit.regression.learned import LearnedFeatures, default_feature_count
from focikit.regression.ridge import ridge_residuals
from focikit.regression.scales import robust_standardize, soft_ranks, standardize

# Soft ranks are bounded, and at their median distance the features would be almost alike.
_NARROWING = 0.7


@dataclass(frozen=True)
class RCoTResult:
    """The outcome of ``rcot``.

    Attributes:
        statistic: n·‖C‖², where C is the cross-covariance of the features' residuals. Under
            dependence it grows in proportion to n.
        effect_size: ‖C‖² less its expectation under independence, over ‖Cxx‖·‖Cyy‖. It estimates
            the same number in [0, 1] at any n, and scatters around 0 under independence.
        n_features: The number of features of x, and of y.
    """

    pvalue: float
    statistic: float
    effect_size: float
    n_features: int

    def score(self, sensitivity: float | None = None) -> float:
        """Return the dependence score of the Because library, which calls 0.5 and up dependent.

        Without ``sensitivity`` it is (1 − p)^γ, with γ such that p = 0.01 gives 0.5. With one
        from 1 to 10 it is ½ + ½·tanh(statistic / k² − (11 − sensitivity)), for k features.
        """
        if sensitivity is None:
            return (1 - self.pvalue) ** (math.log(0.5) / math.log(0.99))
        check_number("sensitivity", sensitivity, 1, 10)
        return 0.5 + 0.5 * math.tanh(self.statistic / self.n_features**2 - (11 - sensitivity))


def rcot(
    x: Any,
    y: Any,
    given: Any = None,
    *,
    method: str = "adaptive",
    n_features: int = 5,
    n_given_features: int | None = None,
    bandwidth: str = "median",
    approximation: str = "lpb4",
    n_permutations: int = 999,
    regressor: str | None = None,
    random_state: Seed = None,
) -> RCoTResult:
    """Test whether x and y are independent given ``given``.

    Fourier features of x and of y are regressed on features of ``given``. If that regression is
    good, n·‖C‖² of the residuals follows Σ λᵢ·χ²₁ under independence, where λ are the eigenvalues
    of the second moments of the residuals' products. Rows must be independent draws.

    Args:
        x, y, given: Shape (n,) or (n, columns). Categories of a pandas object enter as indicators.
        method: "adaptive" takes features of the soft ranks of x and y, learns the features of
            ``given``, and allows for the degrees of freedom spent and for misfit that remains
            visible. "plain" is the paper's test, which
            rejects true nulls when several given columns act strongly.
        n_features: The number of features of x, and of y.
        n_given_features: By default 100 if plain, and otherwise a count that grows with n.
        bandwidth: "median" distance between rows, or "unit". Learned features choose their own.
        approximation: "lpb4" (with "hbe" where it has no solution), "hbe", or "permutation" of
            the residuals, which assumes that their spread does not vary with ``given``.
        regressor: A name in ``focikit.regression.choices.REGRESSORS``, to regress with that one,
            cross-fitted, in place of ridge on features.
    """
    _check(method, n_features, n_given_features, bandwidth, approximation, n_permutations)
    X, Y, Z = read_triple(x, y, given)
    X, Y = _undetermined(X, Z), _undetermined(Y, Z)
    if not len(X) or not len(Y):
        return RCoTResult(1.0, 0.0, 0.0, n_features)
    rng, n, plain = np.random.default_rng(random_state), X.shape[1], method == "plain"
    ranks = [] if plain else [soft_ranks(X), soft_ranks(Y)]
    sides = (X, Y) if plain else map(standardize, ranks)
    R = np.vstack([_features(V, n_features, bandwidth, plain, rng) for V in sides])
    if regressor is not None:
        products = ResidualProducts(_cross_fitted_residuals(R, Z, regressor, rng))
    elif not len(Z):
        products = ResidualProducts(R)
    elif plain:
        count, sigma = n_given_features or 100, _bandwidth(Z, bandwidth, rng)
        features = FourierFeatures.draw(rng, count, len(Z), sigma)
        products = ResidualProducts(ridge_residuals(features, Z, R, 1e-10)[0])
    else:
        Z = robust_standardize(Z)
        products = _learned_products(R, Z, ranks, n_given_features or default_feature_count(n), rng)
    if products.vanish:
        return RCoTResult(1.0, 0.0, 0.0, n_features)
    pvalue = products.pvalue(approximation, n_permutations, rng)
    if len(Z) and not plain and pvalue < 0.2:
        pvalue = max(pvalue, products.pvalue_despite_misfit(Z, rng))
    return RCoTResult(pvalue, products.statistic, products.effect_size, n_features)


def _check(
    method: str, count: int, given_count: int | None, bandwidth: str, tail: str, n_permutations: int
) -> None:
    check_choice("method", method, ("adaptive", "plain"))
    check_integer("n_features", count, 1, 50)
    if given_count is not None:
        check_integer("n_given_features", given_count, 1, 5000)
    check_choice("bandwidth", bandwidth, ("median", "unit"))
    check_choice("approximation", tail, (*TAILS, "permutation"))
    check_integer("n_permutations", n_permutations, 1)


def _undetermined(V: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """Drop the variables that are linear functions of Z: given Z they are constant."""
    if not len(Z):
        return V
    n, cross = Z.shape[1], Z @ V.T
    if len(Z) > n - 7:
        raise ValueError(f"{n} rows are too few for {len(Z)} given columns")
    explained = (cross * np.linalg.lstsq(Z @ Z.T, cross)[0]).sum(axis=0) / n
    return V[explained < 1 - 1e-12]


def _bandwidth(V: np.ndarray, rule: str, rng: Generator) -> float:
    return median_distance(V, rng) if rule == "median" else 1.0


def _features(V: np.ndarray, count: int, rule: str, plain: bool, rng: Generator) -> np.ndarray:
    """Return standardised features; one that happens to be constant stays zero."""
    sigma = _bandwidth(V, rule, rng)
    draw = FourierFeatures.draw if plain else FourierFeatures.spread
    F = draw(rng, count, len(V), sigma if plain else _NARROWING * sigma)(V)
    F -= F.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
    spread = np.sqrt(np.square(F).mean(axis=1, keepdims=True))
    F /= np.where(spread > 1e-6, spread, np.inf)
    return F


def _learned_products(
    F: np.ndarray, Z: np.ndarray, ranks: list[np.ndarray], count: int, rng: Generator
) -> ResidualProducts:
    targets = np.vstack([side[:3] for side in ranks])  # a bound on the cost of wide x and y
    features = LearnedFeatures(Z, targets, count, rng)
    of_x = np.arange(len(targets)) < len(ranks[0][:3])
    usable = np.array([features.usable(of_x), features.usable(~of_x)])
    noise = rng.random((2, F.shape[1]), np.float32) - 0.5  # a row for each side, for its echo
    stacked = np.vstack([noise[:1], F, noise[1:]])
    residuals, dof = ridge_residuals(features, features.inputs, stacked, 1e-8, usable)
    if F.shape[1] - dof < 5:
        raise ValueError(
            f"{F.shape[1]} rows are too few for {len(Z)} given columns and {count} features of "
            "them: the regression leaves no residual to test"
        )
    return ResidualProducts(residuals[1:-1], dof, noise - residuals[[0, -1]])


def _cross_fitted_residuals(F: np.ndarray, Z: np.ndarray, name: str, rng: Generator) -> np.ndarray:
    from focikit.regression.choices import REGRESSORS, cross_fit  # scikit-learn loads slowly

    check_choice("regressor", name, REGRESSORS)
    if not len(Z):
        return F
    return np.array([f - cross_fit(name, Z.T, f.astype(np.float64), draw_seed(rng)) for f in F])
