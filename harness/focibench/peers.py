"""Selectors from other packages, behind scikit-learn's interface. They need the ``peers`` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from sklearn.linear_model import LassoCV

from focikit._checks import Seed, check_choice, check_number, draw_seed
from focikit.selection.base import Selector


class _Peer(Selector):
    """``given`` joins X as extra columns. A category is selected if any of its levels is."""

    fdr: float
    random_state: Seed
    _package: str

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError for impossible settings, or if the package is missing."""
        check_number("fdr", self.fdr, 0, 1, strict=True)
        if find_spec(self._package) is None:
            raise ValueError(f"{self._package} is not installed: install focibench's peers extra")

    def fit(self, X: Any, y: Any, given: Any = None) -> Self:
        """Select among the columns of X."""
        variables, response, conditions = self._read(X, y, given)
        if response.nominal and response.values.max() > 1:
            raise ValueError(f"{self._package} needs a numeric or binary response")
        columns = np.hstack([variables.values, conditions.values])
        mask = self._select(columns, response.values, draw_seed(self.random_state))
        self.support_ = np.bincount(variables.owner, mask[: len(variables.owner)]) > 0
        return self

    def _select(self, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
        raise NotImplementedError


class IPSSSelector(_Peer):
    """Integrated path stability selection, by q-value as the package ``ipss`` recommends.

    ``base`` is "gb" (boosted trees, its default), "rf" (random forests) or "l1" (LASSO).
    """

    _package = "ipss"

    def __init__(self, fdr: float = 0.1, base: str = "gb", random_state: Seed = None) -> None:
        self.fdr = fdr
        self.base = base
        self.random_state = random_state

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError for impossible settings, or if the package is missing."""
        check_choice("base", self.base, ("gb", "rf", "l1"))
        super().validate(n_samples, n_features)

    def _select(self, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
        from ipss import ipss

        with _global_seed(seed):
            qvalues = ipss(X, y, selector=self.base)["q_values"]
        return np.array([qvalues.get(j, 1) <= self.fdr for j in range(X.shape[1])])


class KnockoffSelector(_Peer):
    """Model-X knockoffs from ``hidimstat``: Gaussian knockoffs, and a cross-validated LASSO.

    The LASSO takes scikit-learn's penalty grid. The package's own goes on to almost no penalty,
    which takes many times longer on correlated columns.
    """

    _package = "hidimstat"

    def __init__(self, fdr: float = 0.1, random_state: Seed = None) -> None:
        self.fdr = fdr
        self.random_state = random_state

    def _select(self, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
        from hidimstat import ModelXKnockoff

        with _global_seed(seed):
            knockoffs = ModelXKnockoff(LassoCV(), preconfigure_lasso_path=False, random_state=seed)
            knockoffs.fit_importance(X, y)
        return knockoffs.fdr_selection(self.fdr)


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator, from which these packages draw, and restore it after."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
