"""Principal components as estimates of linear confounders."""

import numpy as np

from focikit.confounders.base import NestedConfounder
from focikit.confounders.dimension import count_factors, has_outliers, noise_edge
from focikit.confounders.spectrum import principal_axes


class PCAConfounder(NestedConfounder):
    """The leading principal components of X (Geng 2021, chapter 4).

    They span Z when X = ZB + ε and Z loads on many columns. A fit costs O(n·p·min(n, p)).
    The parameters are those of ``Confounder``; "auto" is ``count_factors(X)``.

    Attributes:
        components_: Unit axes in the scaled columns of X, shape (k, p).
        explained_variance_: The variance along each, shape (k,).
    """

    def _fit(self, S: np.ndarray) -> None:
        self._variances, self._axes = principal_axes(S)
        _, deviation, reach = self._columns
        if self.standardize and not has_outliers(reach, deviation, len(S)).any():
            # These variances are already the spectrum that count_factors would compute.
            self._n_auto = int(np.sum(self._variances > noise_edge(len(S), deviation)))
        else:
            self._n_auto = count_factors(S)
        self._truncate()

    def _encode(self, S: np.ndarray) -> np.ndarray:
        return S @ self.components_.T
