"""The scikit-learn face of calibrated selection."""

from typing import Any, Self

import numpy as np
from scipy.stats import false_discovery_control

from focikit._checks import Seed, check_integer, check_number
from focikit.selection.base import Selector
from focikit.selection.calibrated.columns import encode, encode_response
from focikit.selection.calibrated.model import pose
from focikit.selection.calibrated.search import Search


class CalibratedSelector(Selector):
    """Select the variables that act on y, at a stated false discovery rate, despite confounders.

    The model is X_j = f_j(Z) + e_j and y = g(X_S, Z, ε), with Z hidden. It is identified by
    assuming that S is small and that each confounder shows in many columns. Z is estimated by
    factor analysis. A stepwise search then tests each variable for a linear or curved effect, an
    effect on y's spread and interactions, given the factors and the other chosen variables. The
    null distributions widen to cover confounding that the factors miss, and Benjamini and
    Hochberg's (1995) rule decides. Control is measured by simulation, not proved.

    Args:
        fdr: The expected share of false selections to stay under.
        max_samples: A longer table is represented by this many random rows, which bounds time
            and memory. None uses every row.
        random_state: Draws those rows. Nothing else is random.

    Attributes:
        pvalues_: Each variable's p-value given the others in the model, shape (p,). It is 1 for
            a constant, and for a copy or monotone function of an earlier variable.
        adjusted_pvalues_: The same, adjusted. A variable is selected where this is at most fdr.
        n_confounders_: The number of linear factors used. A nonlinear confounder takes several.
        possible_proxy_: Marks the selected variables that may only stand in for a hidden one.
        n_samples_used_: The number of rows analysed.
    """

    def __init__(
        self, fdr: float = 0.1, *, max_samples: int | None = 200_000, random_state: Seed = None
    ) -> None:
        self.fdr = fdr
        self.max_samples = max_samples
        self.random_state = random_state

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError if the settings cannot work."""
        check_number("fdr", self.fdr, 0, 1, strict=True)
        if self.max_samples is not None:
            check_integer("max_samples", self.max_samples, 10)

    def fit(self, X: Any, y: Any, given: Any = None) -> Self:
        """Select among the columns of X, adjusting for the observed confounders in ``given``."""
        variables, response, conditions = self._read(X, y, given)
        n, p = len(response.values), len(variables)
        self.n_samples_used_ = min(n, self.max_samples or n)
        rows: np.ndarray | slice = slice(None)
        if self.n_samples_used_ < n:
            rng = np.random.default_rng(self.random_state)
            rows = np.sort(rng.choice(n, self.n_samples_used_, replace=False))
        columns = encode(variables, rows)
        self.pvalues_, self.adjusted_pvalues_ = np.ones(p), np.ones(p)
        self.n_confounders_, proxy = 0, np.zeros(p, dtype=bool)
        if len(tested := np.unique(columns.owner)):
            problem = pose(columns, *encode_response(response, rows), encode(conditions, rows))
            search = Search(problem, p, self.fdr)
            self.pvalues_, proxy = search.run()
            self.n_confounders_ = len(search.problem.factors.scores)
            self.adjusted_pvalues_[tested] = false_discovery_control(self.pvalues_[tested])
        self.support_ = self.adjusted_pvalues_ <= self.fdr
        self.possible_proxy_ = proxy & self.support_
        return self
