"""LASSO and SCAD, tuned by the BICC of Gao and Song (2010) as in Geng (2021), chapter 5."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.linear_model import lasso_path

from focikit._checks import check_choice, check_integer, check_number
from focikit.confounders.base import scale_latent
from focikit.selection.base import Selector


class PenalizedSelector(Selector):
    """Select the variables of the penalised linear fit with the least BICC.

    BICC = n·log(σ̂²) + 3·s·log(n), for s non-zero coefficients and mean squared error σ̂².
    The columns of ``given`` are penalised like the others, and never count as selected.

    Args:
        penalty: "lasso" or "scad".
        gamma: SCAD's concavity.
        n_alphas: The length of the path, from the empty fit down to a thousandth of its penalty.

    Attributes:
        alpha_: The chosen penalty, for columns and y of variance 1.
    """

    def __init__(self, penalty: str = "lasso", *, gamma: float = 3.7, n_alphas: int = 100) -> None:
        self.penalty = penalty
        self.gamma = gamma
        self.n_alphas = n_alphas

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError if the settings cannot work."""
        check_choice("penalty", self.penalty, ("lasso", "scad"))
        check_number("gamma", self.gamma, 2, strict=True)
        check_integer("n_alphas", self.n_alphas, 2)

    def fit(self, X: Any, y: Any, given: Any = None) -> Self:
        """Select columns of X (n, p) for a numeric or two-class y (n,)."""
        variables, response, conditions = self._read(X, y, given)
        if response.nominal and response.values.max() > 1:
            raise ValueError(f"{self.penalty} needs a numeric y, or one with two classes")
        S = standardize(np.hstack([variables.values, conditions.values]))
        target, n = standardize(response.values).ravel(), len(S)
        alphas = max(np.abs(S.T @ target).max() / n, 1e-9) * np.geomspace(1, 1e-3, self.n_alphas)
        best, self.alpha_, chosen = 0.0, alphas[0], np.zeros(S.shape[1])
        for alpha, weights in zip(alphas, self.path(S, target, alphas), strict=True):
            size = np.count_nonzero(weights)
            if size > n / 2:  # past this the fit interpolates, and BICC falls without bound
                break
            error = max(np.mean((target - S @ weights) ** 2), 1e-300)
            if (bicc := n * np.log(error) + 3 * size * np.log(n)) < best:
                best, self.alpha_, chosen = bicc, alpha, weights
        owners = variables.owner[chosen[: len(variables.owner)] != 0]
        self.support_ = np.isin(np.arange(len(variables)), owners)
        return self

    def path(
        self, S: np.ndarray, y: np.ndarray, alphas: Iterable[float], tol: float = 1e-6
    ) -> Iterator[np.ndarray]:
        """Yield the minimiser of RSS/(2n) + penalty for each α, each starting from the last."""
        solve = _lasso if self.penalty == "lasso" else partial(_scad, float(self.gamma))
        S, weights = np.asfortranarray(S), np.zeros(S.shape[1])
        for alpha in alphas:
            weights = solve(S, y, alpha, weights.copy(), tol)
            yield weights


def _lasso(S: np.ndarray, y: np.ndarray, alpha: float, start: np.ndarray, tol: float) -> np.ndarray:
    options = {"tol": tol, "max_iter": 100_000, "precompute": False, "check_input": False}
    return lasso_path(S, y, alphas=np.array([alpha], float), coef_init=start, **options)[1][:, 0]


def _scad(
    gamma: float, S: np.ndarray, y: np.ndarray, alpha: float, start: np.ndarray, tol: float
) -> np.ndarray:
    """skglm compiles anew in each process, for some seconds, so LASSO does not use it."""
    from skglm.datafits import Quadratic
    from skglm.penalties import SCAD
    from skglm.solvers import AndersonCD

    solver = AndersonCD(fit_intercept=False, tol=tol, max_iter=200)
    return solver.solve(S, y, Quadratic(), SCAD(alpha, gamma), start, S @ start)[0]


def standardize(values: np.ndarray) -> np.ndarray:
    """Return centred columns of mean square 1; constant ones become zeros."""
    scaled = scale_latent(values, "unit")
    return scaled / np.maximum(scaled.std(axis=0), 0.5)
