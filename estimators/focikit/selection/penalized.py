"""LASSO and SCAD, tuned by the BICC of Gao and Song (2010) as in Geng (2021), chapter 5."""

from typing import Any, Self

import numpy as np

from focikit._checks import check_choice, check_integer, check_number
from focikit._columns import standardize_columns
from focikit.regression.paths import penalized_path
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
        both = [variables.values, conditions.values]
        S = standardize_columns(np.hstack(both) if len(conditions) else variables.values)
        target, n = standardize_columns(response.values[:, None])[:, 0], len(S)
        alphas = max(np.abs(S.T @ target).max() / n, 1e-9) * np.geomspace(1, 1e-3, self.n_alphas)
        best, self.alpha_, chosen = 0.0, alphas[0], np.zeros(S.shape[1])
        path = penalized_path(S, target, alphas, self.gamma if self.penalty == "scad" else np.inf)
        for alpha, (weights, error) in zip(alphas, path, strict=True):
            size = np.count_nonzero(weights)
            if size > n / 2:  # past this the fit interpolates, and BICC falls without bound
                break
            # Below the floor, an error is only the descent's tolerance.
            if (bicc := n * np.log(max(error, 1e-10)) + 3 * size * np.log(n)) < best:
                best, self.alpha_, chosen = bicc, alpha, weights
        owners = variables.owner[chosen[: len(variables.owner)] != 0]
        self.support_ = np.isin(np.arange(len(variables)), owners)
        return self
