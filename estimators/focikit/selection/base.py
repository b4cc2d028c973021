"""What every selector shares: scikit-learn's contract, and one way to read the inputs."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, _safe_indexing, check_array
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from focikit._inputs import Response, Variables, as_response, as_variables, has_categories


class Selector(SelectorMixin, BaseEstimator):
    """A selector whose ``fit(X, y, given=None)`` sets the boolean mask ``support_``."""

    support_: np.ndarray

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError if the settings cannot work on data of this shape."""

    def _read(self, X: Any, y: Any, given: Any) -> tuple[Variables, Response, Variables]:
        """Check settings and inputs. Without ``given``, the third result has no columns."""
        validate_data(self, X, y, skip_check_array=True)
        if not hasattr(X, "columns"):
            X = check_array(X, ensure_all_finite=False, estimator=self, input_name="X")
        variables = as_variables(X, "X")
        n_samples = len(variables.values)
        response = as_response(y, "y", n_samples)
        conditions = as_variables(
            np.empty((n_samples, 0)) if given is None else given, "given", n_samples
        )
        self.n_features_in_ = len(variables)
        self.validate(n_samples, len(variables))
        return variables, response, conditions

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def transform(self, X: Any) -> Any:
        """Reduce X to the selected variables. A table with categories stays a table."""
        if has_categories(X):
            validate_data(self, X, reset=False, skip_check_array=True)
            return X.loc[:, self.get_support()]
        return super().transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def fit_support(selector: Any, X: Any, y: Any, given: Any = None) -> np.ndarray:
    """Fit any scikit-learn selector, and return its mask over the columns of X.

    A selector whose ``fit`` takes no ``given`` sees it as extra columns that never count.
    """
    n_features = np.shape(X)[1]
    if given is None or np.size(given) == 0:
        selector.fit(X, y)
    elif has_fit_parameter(selector, "given"):
        selector.fit(X, y, given=given)
    else:
        selector.fit(append_columns(X, as_variables(given, "given").values, "given"), y)
    return np.asarray(selector.get_support())[:n_features]


def take_rows(rows: np.ndarray | None, *arrays: Any) -> list[Any]:
    """Return these rows of each array or table; all of them for None."""
    return [a if a is None or rows is None else _safe_indexing(a, rows) for a in arrays]


def append_columns(X: Any, extra: np.ndarray, prefix: str) -> Any:
    """Return X, which may be None, with ``extra`` on its right. A table stays a table."""
    if not hasattr(X, "iloc"):
        return extra if X is None else np.column_stack([X, extra])
    table = (X.to_frame() if X.ndim == 1 else X).rename(columns=str)
    for k, column in enumerate(extra.T, start=1):
        name = f"{prefix}{k}"
        while name in table.columns:
            name += "_"
        table[name] = column
    return table
