"""FOCI as a scikit-learn selector, with an optional confounder estimator."""

from typing import Any, Self

import numpy as np

from focikit._checks import Seed, draw_seed
from focikit._estimators import seeded_clone
from focikit._inputs import as_variables, numeric_columns
from focikit.dependence.codec import joint_search
from focikit.selection.base import Selector, append_columns
from focikit.selection.foci import check_limits, forward_select


class FOCISelector(Selector):
    """Select by ``foci``, conditioning on ``given`` and on estimated confounders.

    X is standardised. ``given`` and the estimate keep their scale, which sets their weight.

    Args:
        confounder: A transformer that estimates the confounders from X, or None. If it has a
            ``random_state`` of None, it takes its seed from this selector.
        max_features, n_neighbors, random_state, n_jobs: As in ``foci``.

    Attributes:
        selected_: Column positions in the order chosen.
        codec_: T(y, (Ẑ, chosen so far)) after each step.
        joint_codec_: T(y, (X_k, Ẑ)) for each variable k; NaN where it is not selected.
        conditional_codec_: T(y, X_k | Ẑ), likewise.
        confounder_: The fitted confounder estimator, or None.
    """

    def __init__(
        self,
        confounder: Any = None,
        *,
        max_features: int | None = None,
        n_neighbors: int = 1,
        random_state: Seed = None,
        n_jobs: int = 1,
    ) -> None:
        self.confounder = confounder
        self.max_features = max_features
        self.n_neighbors = n_neighbors
        self.random_state = random_state
        self.n_jobs = n_jobs

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError if the settings cannot work on data of this shape."""
        check_limits(self.max_features, self.n_neighbors, n_samples)

    def fit(self, X: Any, y: Any, given: Any = None) -> Self:
        """Select columns of X (n, p) for y (n,), given the columns of ``given`` (n, q)."""
        variables, response, conditions = self._read(X, y, given)
        rng = np.random.default_rng(self.random_state)
        tie_seed, self.confounder_ = draw_seed(rng), None
        if self.confounder is not None:
            self.confounder_, given = estimate_confounders(self.confounder, X, given, rng)
            conditions = as_variables(given, "the confounder estimate")
        search = joint_search(conditions, variables, (False, True), tie_seed, self.n_jobs)
        result = forward_select(
            response, variables, search, self.max_features, True, self.n_neighbors
        )
        self.selected_, self.codec_ = np.array(result.selected, int), np.array(result.codec)
        self.joint_codec_ = np.full(len(variables), np.nan)
        self.joint_codec_[self.selected_] = result.alone
        self.conditional_codec_ = (self.joint_codec_ - result.baseline) / (1 - result.baseline)
        self.support_ = ~np.isnan(self.joint_codec_)
        return self


def estimate_confounders(confounder: Any, X: Any, given: Any, seed: Seed) -> tuple[Any, Any]:
    """Fit a clone to the numeric columns of X. Return it, and ``given`` with its estimate."""
    fitted = seeded_clone(confounder, seed)
    estimate = np.asarray(fitted.fit_transform(numeric_columns(X)))
    return fitted, append_columns(given, estimate, "Z")
