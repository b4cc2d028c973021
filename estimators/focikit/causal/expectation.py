"""E[y | X] by local averages or learned regressors, behind one interface."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from focikit._checks import Seed, check_choice, check_integer, check_number, draw_seed
from focikit._inputs import as_response, as_variables, as_vector, has_categories
from focikit.causal.local_means import BoxMean, KernelMean
from focikit.regression.choices import REGRESSORS, Regression

LOCAL_METHODS = ("d_prob", "j_prob", "u_prob")
_MAX_CLASSES = 50


class ConditionalExpectation(RegressorMixin, BaseEstimator):
    """Estimate E[y | X] once, and answer any number of queries with ``predict``.

    Text and categorical columns of a DataFrame enter as indicators. For a discrete y, each class's
    indicator is regressed: ``predict_proba`` gives their probabilities, ``predict`` the likeliest
    class and ``score`` the accuracy.

    Args:
        method: "stack" weights linear, additive, kernel ridge and boosted fits by cross-validation.
            The single methods are "d_prob", "j_prob", "u_prob", "linear", "additive", "knn",
            "kernel_ridge", "gaussian_process", "svr", "forest", "network" and "boosting".
        power: The forest has 20 trees per unit.
        smoothness: Multiplies the bandwidth of "j_prob" and "u_prob".
        discrete: Treat a numeric y as classes. Text and categories always are.

    Attributes:
        classes_: The classes of a discrete y.
        models_: The fitted regressions: one, or one per class.
    """

    classes_: np.ndarray

    def __init__(
        self,
        method: str = "stack",
        *,
        power: int = 1,
        smoothness: float = 1.0,
        discrete: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.method = method
        self.power = power
        self.smoothness = smoothness
        self.discrete = discrete
        self.random_state = random_state

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError for impossible settings."""
        check_choice("method", self.method, (*REGRESSORS, *LOCAL_METHODS))
        check_integer("power", self.power, 1)
        check_number("smoothness", self.smoothness, 0, strict=True)
        check_choice("discrete", self.discrete, (False, True))
        if n_samples < 3:
            raise ValueError(f"X has {n_samples} sample(s), but at least 3 rows are needed")

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on X of shape (n, d) and y of shape (n,)."""
        values = self._read_conditioners(X, reset=True)
        self.validate(*values.shape)
        seed, targets = draw_seed(self.random_state), self._read_targets(y, len(values))
        maker = self._local_mean if self.method in LOCAL_METHODS else self.method
        self.models_ = [Regression(maker, seed, self.power).fit(values, t) for t in targets]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return E[y | X] for each row, or the likeliest class."""
        means = self._means(X)
        return self.classes_[means.argmax(axis=1)] if hasattr(self, "classes_") else means[:, 0]

    @available_if(lambda self: self.discrete or hasattr(self, "classes_"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return P(y = class | X), of shape (n, classes)."""
        shares = self._means(X).clip(1e-12, 1)
        return shares / shares.sum(axis=1, keepdims=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², or the accuracy for a discrete y."""
        if hasattr(self, "classes_"):
            return accuracy_score(y, self.predict(X), sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def _local_mean(self, *_: int) -> BoxMean | KernelMean:
        if self.method == "d_prob":
            return BoxMean()
        return KernelMean(self.smoothness, filter_first=self.method == "u_prob")

    def _means(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "models_")
        values = self._read_conditioners(X, reset=False)
        return np.column_stack([model.predict(values) for model in self.models_])

    def _read_targets(self, y: Any, n_rows: int) -> np.ndarray:
        """Return y as one row, or the indicators of its classes."""
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        if hasattr(self, "classes_"):
            del self.classes_
        labels = column_or_1d(y, warn=True)
        if not (self.discrete or has_categories(y) or isinstance(labels[0], str)):
            return as_vector(labels, "y", n_rows)[None]
        codes = as_response(y, "y", n_rows).values
        first = np.unique(codes, return_index=True)[1]
        if len(first) > _MAX_CLASSES:
            raise ValueError(f"y has {len(first)} classes, and the limit is {_MAX_CLASSES}")
        self.classes_ = np.sort(labels[first])
        return (labels == self.classes_[:, None]).astype(np.float64)

    def _read_conditioners(self, X: Any, reset: bool) -> np.ndarray:
        if reset:
            nominal = as_variables(X, "X").nominal if has_categories(X) and X.ndim == 2 else False
            self.levels_ = {
                j: np.asarray(X.iloc[:, j].unique()) for j in np.flatnonzero(nominal).tolist()
            }
        if not self.levels_:
            return validate_data(self, X, reset=reset, dtype=np.float64)
        table = validate_data(self, X, reset=reset, dtype=object, ensure_all_finite=False)
        return np.column_stack([self._encode(j, column) for j, column in enumerate(table.T)])

    def _encode(self, j: int, column: np.ndarray) -> np.ndarray:
        name = f"column {getattr(self, 'feature_names_in_', range(j + 1))[j]!r} of X"
        if j not in self.levels_:
            return as_vector(column, name)
        if unseen := set(column) - set(self.levels_[j]):
            raise ValueError(f"{name} has the category {unseen.pop()!r}, which fit did not see")
        return (column[:, None] == self.levels_[j]).astype(np.float64)
