"""Selection frequencies over half-samples (Geng 2021, Definition 4.2.15)."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from focikit._checks import Seed, check_integer, check_number, draw_seed
from focikit._estimators import seeded_clone
from focikit.selection.base import Selector, fit_support, take_rows
from focikit.selection.foci_selector import FOCISelector, estimate_confounders

AVERAGED = ("joint_codec_", "conditional_codec_")


class StabilitySelector(Selector):
    """Keep the variables that a selector picks in more than ``threshold`` of the subsamples.

    A subsample is half of the rows, drawn without replacement. The selector's confounder
    estimator is fitted on each, or once on all rows if its ``refit`` is "dataset".

    Args:
        estimator: Any scikit-learn selector. None means ``FOCISelector()``.
        n_subsamples: The thesis's R.
        threshold: A share; the default is the thesis's R/2.
        random_state: Seeds the subsamples, and the selector on each of them.
        n_jobs: Subsamples fitted at once, through joblib.

    Attributes:
        frequencies_: For each variable, the share of subsamples that selected it.
        joint_codec_, conditional_codec_: The means of the selector's attributes of these names,
            over the subsamples that selected the variable; NaN if none did.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_subsamples: int = 20,
        threshold: float = 0.5,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_subsamples = n_subsamples
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError if the settings cannot work on data of this shape."""
        check_integer("n_subsamples", self.n_subsamples, 1)
        check_number("threshold", self.threshold, 0, 1)
        if n_samples < 4:
            raise ValueError(f"there are {n_samples} samples, but halving needs at least 4 rows")
        if hasattr(self.estimator, "validate"):
            self.estimator.validate(n_samples // 2, n_features)

    def fit(self, X: Any, y: Any, given: Any = None) -> Self:
        """Select columns of X (n, p) for y (n,), given the columns of ``given`` (n, q)."""
        variables, response, _ = self._read(X, y, given)
        X = X if hasattr(X, "iloc") else variables.values
        y, given = (v if v is None or hasattr(v, "iloc") else np.asarray(v) for v in (y, given))
        rng = np.random.default_rng(self.random_state)
        plan = clone(self).set_params(random_state=draw_seed(rng))
        confounder = getattr(self.estimator, "confounder", None)
        if getattr(confounder, "refit", None) == "dataset":
            _, given = estimate_confounders(confounder, X, given, rng)
            plan.set_params(estimator__confounder=None)
        n = len(response.values)
        votes = Parallel(self.n_jobs, prefer="threads")(
            delayed(_vote_on_rows)(plan, k, plan.subsample(k, n), X, y, given)
            for k in range(self.n_subsamples)
        )
        return self.count(votes)

    def subsample(self, index: int, n_samples: int) -> np.ndarray:
        """Return the rows of one subsample. ``random_state`` must be an integer.

        With ``vote`` and ``count``, this lets a caller spread subsamples over machines.
        """
        return np.sort(self._stream(index, 0).permutation(n_samples)[: n_samples // 2])

    def vote(self, index: int, X: Any, y: Any, given: Any = None) -> np.ndarray:
        """Fit one subsample's data. Return shape (3, p): the support and the two CODECs."""
        vote = np.full((1 + len(AVERAGED), X.shape[1]), np.nan)
        labels = np.asarray(y)
        if (labels == labels[0]).all():  # a rare class was missed: nothing explains this half
            vote[0] = 0
            return vote
        template = FOCISelector() if self.estimator is None else self.estimator
        selector = seeded_clone(template, self._stream(index, 1))
        if hasattr(selector, "random_state"):
            selector.set_params(random_state=draw_seed(self._stream(index, 2)))
        vote[0] = fit_support(selector, X, y, given)
        for row, name in enumerate(AVERAGED, start=1):
            vote[row] = getattr(selector, name, np.nan)
        return vote

    def count(self, votes: Iterable[np.ndarray]) -> Self:
        """Set the fitted attributes from all subsamples' votes."""
        stacked = np.stack(list(votes))
        self.frequencies_ = stacked[:, 0].mean(axis=0)
        self.support_ = self.frequencies_ > self.threshold
        with np.errstate(invalid="ignore"):
            means = np.nansum(stacked[:, 1:], axis=0) / np.isfinite(stacked[:, 1:]).sum(axis=0)
        self.joint_codec_, self.conditional_codec_ = means
        return self

    def _stream(self, index: int, purpose: int) -> np.random.Generator:
        seed: Any = self.random_state
        return np.random.default_rng([seed, index, purpose])


def _vote_on_rows(plan: StabilitySelector, index: int, rows: np.ndarray, *data: Any) -> np.ndarray:
    return plan.vote(index, *take_rows(rows, *data))
