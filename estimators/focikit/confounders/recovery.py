"""How much of the true confounders an estimate holds."""

from typing import Any

import numpy as np

from focikit._inputs import as_matrix
from focikit.confounders.base import scale_latent


def canonical_correlations(A: Any, B: Any) -> np.ndarray:
    """Return the canonical correlations of A, shape (n, a), and B, shape (n, b), descending.

    They are the cosines of the angles between the centred column spaces, so all are 1 exactly
    when the smaller space lies in the larger. There are min(a, b) of them. Those that constant
    or linearly dependent columns leave undefined are 0.
    """
    A = as_matrix(A, "A")
    B = as_matrix(B, "B", len(A))
    cosines = np.linalg.svd(_basis(A).T @ _basis(B), compute_uv=False).clip(max=1)
    return np.pad(cosines, (0, min(A.shape[1], B.shape[1]) - len(cosines)))


def _basis(matrix: np.ndarray) -> np.ndarray:
    left, values, _ = np.linalg.svd(scale_latent(matrix, "unit"), full_matrices=False)
    return left[:, values > 1e-9 * values.max(initial=0)]
