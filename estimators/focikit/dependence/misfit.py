"""How much of the residuals' covariance is only what both regressions on Z miss.

What they miss is a function of Z, so it also correlates the residuals of neighbouring rows, which
true dependence does not. Arrays are (variables, rows).
"""

import numpy as np
from numpy.random import Generator

from focikit.neighbors.search import NeighborSearch
from focikit.neighbors.tree import build_tree
from focikit.regression.ridge import blocks

# In more dimensions than this a search is quadratic, so it stays within cells of a k-d tree.
_FEW_COLUMNS, _CELL_ROWS = 5, 4096
_CRITICAL = 2.0


def shared_misfit(
    A: np.ndarray, B: np.ndarray, Z: np.ndarray, echo: np.ndarray | None, dof: float, rng: Generator
) -> float:
    """Return a generous estimate of the bias in the mean of Σ A·B, or 0 if no misfit shows.

    Args:
        A, B: Residuals of x and of y.
        echo: Fits to pure noise. A fit follows the noise of nearby rows, which pushes their
            residuals apart, and these show how far. None if the fits did not see these rows.
        dof: The degrees of freedom of a fit.
    """
    first, second = neighbor_pairs(Z, rng)
    likeness, repulsion = 1.0, 0.0
    if echo is not None:
        likeness = np.mean(echo[:, first] * echo[:, second]) / np.mean(echo**2)
        repulsion = likeness * dof / (Z.shape[1] - dof)

    def among_neighbors(U: np.ndarray) -> np.ndarray:
        squares = np.square(U).sum(axis=0)
        own = (squares[first] + squares[second]) / 2
        return (U[:, first] * U[:, second]).sum(axis=0) + repulsion * own

    # Shared misfit raises the likeness of neighbours in A + B, and not in A − B.
    together, apart = among_neighbors((A + B) / 2), among_neighbors((A - B) / 2)
    error = together.std() / np.sqrt(len(first))
    if together.mean() <= _CRITICAL * error:
        return 0.0
    # What a fit misses is rougher than the fit, so neighbours share even less of it.
    understatement = 1.5 / np.clip(likeness, 0.25, 0.87) ** 2
    return float(understatement * max(together.mean() - apart.mean(), 0))


def neighbor_pairs(Z: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Pair each row with its nearest. Rows that choose each other count once."""
    points, (d, n) = np.ascontiguousarray(Z.T), Z.shape
    rows, nearest = np.arange(n), np.arange(n)
    cells = [rows]
    if d > _FEW_COLUMNS:
        order = build_tree(points, np.ones(d)).order
        cells = [order[part] for part in blocks(n, _CELL_ROWS) if len(order[part]) > 1]
    for cell in cells:
        search = NeighborSearch(points[cell], rng.random(len(cell)), np.zeros(d, bool))
        nearest[cell] = cell[search.nearest(np.arange(d))]
    kept = (nearest[nearest] != rows) | (rows < nearest)
    return rows[kept], nearest[kept]
