"""Two tests to compare RCoT with: the Because library's "Prob" score, and permuted CODEC."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from focikit._checks import Seed, check_integer, draw_seed
from focikit.dependence.arguments import read_triple
from focikit.dependence.codec import codec

_MIN_WINDOW_ROWS = 5


@dataclass(frozen=True)
class PermutationResult:
    """A statistic, and the share of permutations (the identity included) that reach it."""

    pvalue: float
    statistic: float


def prob_dependence(x: Any, y: Any, given: Any = None, *, power: int = 1) -> float:
    """Return the "Prob" score in [0, 1], read as dependence from 0.5 up. It is not a p-value.

    Each variable has 2·power + 1 narrow windows around its mean. In every cell of the windows of
    ``given``, and every window of y with m rows, D is the largest gap between the binned
    distribution functions of x in the window and in the cell. The score is the mean of
    max(0, 1 − 2·exp(−m·D²)), weighted by m, and 0 if no window has five rows.
    """
    check_integer("power", power, 1, 100)
    X, Y, Z = read_triple(x, y, given)
    if len(X) > 1 or len(Y) > 1:
        raise ValueError("prob_dependence needs x and y to be one numeric column each")
    centers = np.linspace(-1, 1, 2 * power + 1) * (0.5 + np.log10(power))
    half_width = 0.3 / np.log10(X.shape[1])
    scores, sizes = [], []
    for cell in _cells(Z, np.arange(X.shape[1]), centers, half_width):
        for window in _cells(Y, cell, centers, half_width):
            scores.append(_gap_score(X[0, window], X[0, cell]))
            sizes.append(len(window))
    return float(np.average(scores, weights=sizes)) if sizes else 0.0


def _cells(
    V: np.ndarray, rows: np.ndarray, centers: np.ndarray, half_width: float
) -> Iterator[np.ndarray]:
    """Yield the rows of each cell of the variables' windows that has enough of them."""
    if len(rows) < _MIN_WINDOW_ROWS:
        return
    if not len(V):
        yield rows
        return
    for inside in np.abs(V[0, rows] - centers[:, None]) <= half_width:
        yield from _cells(V[1:], rows[inside], centers, half_width)


def _gap_score(window: np.ndarray, cell: np.ndarray) -> float:
    counts, edges = np.histogram(cell, int(np.clip(len(window) // 10, 5, 20)))
    shares = counts / len(cell) - np.histogram(window, edges)[0] / len(window)
    return max(0.0, 1 - 2 * np.exp(-len(window) * np.abs(shares.cumsum()).max() ** 2))


def codec_test(
    x: Any, y: Any, given: Any = None, *, n_permutations: int = 99, random_state: Seed = None
) -> PermutationResult:
    """Test with T(y, x | given) on standardised columns, against permutations of x.

    With ``given``, x moves only among rows that are near in it (after Runge 2018), which keeps
    their relation approximately. Without it the test is exact.
    """
    check_integer("n_permutations", n_permutations, 1)
    X, Y, Z = (V.T for V in read_triple(x, y, given))
    rng, conditions = np.random.default_rng(random_state), Z if Z.size else None
    seed = draw_seed(rng)
    groups = _neighborhoods(Z, rng) if Z.size else np.zeros(len(X))
    statistic = codec(Y, X, conditions, random_state=seed)
    reached, slots, shuffled = 1, np.argsort(groups), X.copy()
    for _ in range(n_permutations):
        shuffled[slots] = X[np.argsort(groups + rng.uniform(size=len(X)))]
        reached += codec(Y, shuffled, conditions, random_state=seed) >= statistic
    return PermutationResult(reached / (1 + n_permutations), statistic)


def _neighborhoods(Z: np.ndarray, rng: Generator) -> np.ndarray:
    """Label each row by the nearest of n/5 random rows."""
    return KDTree(Z[rng.choice(len(Z), len(Z) // 5, replace=False)]).query(Z)[1]
