"""Principal components as estimates of linear confounders."""

import numpy as np

from focikit.confounders.base import NestedConfounder
from focikit.confounders.dimension import count_among, count_factors
from focikit.confounders.spectrum import Spectrum


class PCAConfounder(NestedConfounder):
    """The leading principal components of X (Geng 2021, chapter 4).

    They span Z when X = ZB + ε and Z loads on many columns. A fit costs at most O(n·p·min(n, p)).

    The parameters are those of ``Confounder``; "auto" is ``count_factors(X)``.

    Attributes:
        components_: Unit axes in the scaled columns of X, shape (k, p).
        explained_variance_: The variance along each, shape (k,).
    """

    def _fit(self, S: np.ndarray) -> None:
        self._variances, self._axes = Spectrum(S).axes(self._depth)
        if self._depth is None and self.standardize:
            self._n_auto = count_among(self._variances, S, self._columns)
        elif self._depth is None:
            self._n_auto = count_factors(S)
        self._truncate()

    def _encode(self, S: np.ndarray) -> np.ndarray:
        return S @ self.components_.T
