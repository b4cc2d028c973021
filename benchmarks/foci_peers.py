"""Other implementations of FOCI, each as f(y, X, given) -> positions in the order chosen.

They take X already standardised. xicorpy and pyFOCI (Python 3.12 or later) are used if installed.
"""

from importlib.util import find_spec

import numpy as np
from scipy.spatial import cKDTree
from scipy.stats import rankdata


def tree_nearest(points):
    found = cKDTree(points).query(points, 2)[1]
    return np.where(found[:, 0] == np.arange(len(points)), found[:, 1], found[:, 0])


def greedy(y, X, given, extended):
    """Forward selection; ``extended(base, columns)`` yields each column's nearest rows."""
    ranks, n = rankdata(y, "max").astype(np.int64), len(y)
    best = (rankdata(-y, "max") ** 2.0).sum() / n
    if given.shape[1]:
        best = np.minimum(ranks, ranks[tree_nearest(given)]).sum()
    selected = []
    while left := [j for j in range(X.shape[1]) if j not in selected]:
        base = np.column_stack([given, X[:, selected]])
        scores = [np.minimum(ranks, ranks[found]).sum() for found in extended(base, X[:, left])]
        if max(scores) <= best:
            break
        best = max(scores)
        selected.append(left[scores.index(best)])
    return selected


def ckdtree(y, X, given):
    def extended(base, columns):
        return (tree_nearest(np.column_stack([base, x])) for x in columns.T)

    return greedy(y, X, given, extended)


def blas(y, X, given):
    """Brute force: one matrix product per block of rows and candidate."""

    def nearest(points):
        extra = np.column_stack([-2 * points, (points**2).sum(axis=1)]).T.copy()
        ones = np.column_stack([points, np.ones(len(points))])
        for start in range(0, len(points), 64):
            distances = ones[start : start + 64] @ extra
            np.fill_diagonal(distances[:, start:], np.inf)
            yield distances.argmin(axis=1)

    def extended(base, columns):
        return (np.concatenate(list(nearest(np.column_stack([base, x])))) for x in columns.T)

    return greedy(y, X, given, extended)


def xicorpy(y, X, given):
    from xicorpy import select_features_using_foci

    q = given.shape[1]
    chosen = select_features_using_foci(y, np.hstack([given, X]), init_selection=list(range(q)))
    return [j - q for j in chosen[q:]]


def pyfoci(y, X, given):
    from pyFOCI import FOCISelector

    return list(FOCISelector(standardize=None, nn_tie_breaking="first").fit(X, y).selected_indices_)


def peers_for(q):
    """Return the installed peers that can condition on q columns, by name."""
    peers = {"cKDTree": ckdtree}
    if find_spec("xicorpy"):
        peers["xicorpy"] = xicorpy
    if find_spec("pyFOCI") and q == 0:
        peers["pyFOCI"] = pyfoci
    return peers
