"""What every confounder estimator shares: inputs, settings and the scale of the estimate."""

from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from focikit._checks import check_choice
from focikit._columns import describe, reciprocal, rescale
from focikit._inputs import as_matrix, check_finite

SCALINGS = ("relative", "unit")
REFITS = ("subsample", "dataset")


def scale_latent(Z: Any, scaling: str = "relative") -> np.ndarray:
    """Return a centred copy of Z, shape (n, k), scaled for use beside standardised predictors.

    ``relative`` divides all columns by the largest deviation, so that weak components stay weak.
    ``unit`` gives each column variance 1. Constant columns become zeros.
    """
    check_choice("scaling", scaling, SCALINGS)
    Z = np.ascontiguousarray(as_matrix(Z, "Z"))
    if Z.size == 0:
        return Z.copy()
    columns = describe(Z)
    return rescale(Z, columns.mean, _factors(columns.deviation, scaling))


def _factors(deviation: np.ndarray, scaling: str) -> np.ndarray:
    if scaling == "relative":
        deviation = np.where(deviation > 0, deviation.max(initial=0), 0)
    return reciprocal(deviation)


class Confounder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer from predictors X, shape (n, p), to estimated confounders, shape (n, k).

    A subclass writes ``_fit`` and ``_encode`` for centred, scaled input, and calls ``_set_scale``.

    Parameters:
        n_components: k, from 0 to p, or "auto" to choose it from X.
        scaling: "relative" or "unit"; see ``scale_latent``.
        standardize: Scale each column of X to variance 1. Otherwise all columns are divided by
            one number, and those in large units dominate.
        refit: Tells StabilitySelector to fit on each "subsample", or once on the "dataset".

    Attributes:
        n_components_: The number of columns that ``transform`` returns.
    """

    n_components_: int

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        scaling: str = "relative",
        standardize: bool = True,
        refit: str = "subsample",
    ) -> None:
        self.n_components = n_components
        self.scaling = scaling
        self.standardize = standardize
        self.refit = refit

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError if the settings cannot work on data of this shape."""
        k = self.n_components
        is_count = isinstance(k, int | np.integer) and not isinstance(k, bool)
        if not (0 <= int(k) <= n_features if is_count else k == "auto"):
            raise ValueError(
                f"n_components (the confounder's dim) must be auto or a whole number from 0 to "
                f"the number of predictors, {n_features}, not {k!r}"
            )
        check_choice("scaling", self.scaling, SCALINGS)
        check_choice("standardize", self.standardize, (True, False))
        check_choice("refit", self.refit, REFITS)
        if n_samples < 2:
            raise ValueError(f"X has {n_samples} sample(s), but at least 2 rows are needed")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the map from X to the confounders. ``y`` is ignored."""
        self._fit(self._start(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Return ``fit(X).transform(X)``, reading X only once."""
        S = self._start(X)
        return self._estimate(S, self._fit(S))

    def transform(self, X: Any) -> np.ndarray:
        """Estimate the confounders of any rows, centred and scaled by the training statistics."""
        check_is_fitted(self, "n_components_")
        return self._estimate(rescale(self._read(X, reset=False), self.mean_, self._factor))

    def _fit(self, S: np.ndarray) -> np.ndarray | None:
        """Fit, and return the encoded rows if they come for free."""
        raise NotImplementedError

    def _encode(self, S: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _read(self, X: Any, reset: bool) -> np.ndarray:
        X = validate_data(
            self, X, reset=reset, dtype=np.float64, order="C", ensure_all_finite=False
        )
        if reset:
            self._columns = describe(X)
        if not (reset and np.isfinite(self._columns.mean).all()):
            check_finite(X, "X", getattr(self, "feature_names_in_", None))
        return X

    def _start(self, X: Any) -> np.ndarray:
        """Check X and the settings, and return X centred and scaled to variances of at most 1."""
        X = self._read(X, reset=True)
        self.validate(*X.shape)
        self.mean_ = self._columns.mean
        self._factor = _factors(self._columns.deviation, self._column_scaling())
        return rescale(X, self.mean_, self._factor)

    def _column_scaling(self) -> str:
        return "unit" if self.standardize else "relative"

    def _set_scale(self, mean: np.ndarray, deviation: np.ndarray) -> None:
        """Record the mean and deviation of each encoded column over the training rows."""
        self.n_components_ = self._n_features_out = len(mean)
        self._latent_mean = mean
        self._latent_factor = _factors(deviation, self.scaling)

    def _estimate(self, S: np.ndarray, encoded: np.ndarray | None = None) -> np.ndarray:
        if self.n_components_ == 0:
            return np.empty((len(S), 0))
        encoded = self._encode(S) if encoded is None else encoded
        return rescale(encoded, self._latent_mean, self._latent_factor)


class NestedConfounder(Confounder):
    """A confounder whose fit with "auto" holds the estimate of every dimension.

    ``_fit`` sets ``_axes`` (one row per component) and their ``_variances``, as far as ``_depth``.
    For "auto" it also sets ``_n_auto``. It then calls ``_truncate``.
    """

    _axes: np.ndarray
    _variances: np.ndarray
    _n_auto: int

    def with_components(self, n_components: int | str) -> Self:
        """Of a fit with "auto", return a copy that is fitted with ``n_components``."""
        check_is_fitted(self, "n_components_")
        if self.n_components != "auto":
            raise ValueError('only a fit with n_components="auto" holds all components')
        other = copy(self)
        other.n_components = n_components
        other.validate(2, self.n_features_in_)
        other._truncate()
        return other

    @property
    def _depth(self) -> int | None:
        return None if self.n_components == "auto" else int(self.n_components)

    def _truncate(self) -> None:
        """Keep the leading axes. Components beyond the data's rank are zeros."""
        k = self._n_auto if self._depth is None else self._depth
        missing = max(0, k - len(self._axes))
        self.components_ = np.pad(self._axes[:k], ((0, missing), (0, 0)))
        self.explained_variance_ = np.pad(self._variances[:k], (0, missing))
        self._set_scale(np.zeros(k), np.sqrt(self.explained_variance_))
