"""The number of linear factors in X, from X alone."""

from typing import Any

import numpy as np

from focikit._columns import Columns, describe
from focikit._inputs import as_matrix
from focikit.confounders.spectrum import Spectrum, count_above

TRACY_WIDOM_99 = 2.02
CLIPPED_SHARE = 0.025


def count_factors(X: Any) -> int:
    """Count the eigenvalues of X's correlation matrix that independent columns cannot explain.

    If X = ZB + ε with independent noise columns, the correlation matrix is a matrix of rank
    dim(Z) plus a diagonal of at most 1, whatever the noise variances. So at most dim(Z) of its
    eigenvalues exceed 1 (Guttman's bound), and in a sample, ``noise_edge``. The count errs low:
    a factor that adds less variance than one column holds can be missed.

    Two outliers that share a row look like a factor, so columns with outliers are first clipped
    to their central 95%. Constant columns are ignored.
    """
    X = np.ascontiguousarray(as_matrix(X, "X"))
    columns = describe(X)
    heavy = has_outliers(columns.reach, columns.deviation, len(X))
    if heavy.any():
        X = X.copy()
        tails = X[:, heavy]
        X[:, heavy] = tails.clip(*np.quantile(tails, [CLIPPED_SHARE, 1 - CLIPPED_SHARE], axis=0))
        columns = describe(X)
    return count_above(
        Spectrum(columns.standardize(X)).gram(), noise_edge(len(X), columns.deviation)
    )


def count_among(variances: np.ndarray, S: np.ndarray, columns: Columns) -> int:
    """Return ``count_factors(S)``, at most len(variances), for a standardised S.

    Its leading ``variances`` save the work, unless ``columns`` shows outliers.
    """
    if has_outliers(columns.reach, columns.deviation, len(S)).any():
        return min(count_factors(S), len(variances))
    return int(np.sum(variances > noise_edge(len(S), columns.deviation)))


def has_outliers(reach: np.ndarray, deviation: np.ndarray, n: int) -> np.ndarray:
    """Mark columns with a value beyond six deviations, or one that holds half their variance."""
    return reach > min(6, np.sqrt(n / 2)) * deviation


def noise_edge(n: int, deviation: np.ndarray) -> float:
    """Return the 99% point of the largest sample eigenvalue of independent standardised columns.

    This is the Marchenko-Pastur edge (1 + √(p/n))² plus a Tracy-Widom margin (Johnstone 2001),
    where p counts the columns that vary.
    """
    a, b = np.sqrt(max(n - 1, 1)), np.sqrt(max(int(np.count_nonzero(deviation)), 1))
    return float(((a + b) ** 2 + TRACY_WIDOM_99 * (a + b) * np.cbrt(1 / a + 1 / b)) / a**2)
