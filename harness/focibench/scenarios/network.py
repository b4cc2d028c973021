"""A narrow table of correlated columns, whose confounders are columns like the others."""

import numpy as np
from numpy.random import Generator

from focibench.scenarios.dataset import Dataset
from focibench.scenarios.thesis import Magnitude, check_sizes
from focikit._checks import check_integer, check_number


def network(
    rng: Generator,
    *,
    n: int = 1000,
    p: int = 12,
    n_signals: int = 3,
    n_confounders: int = 2,
    density: float = 0.3,
    magnitude: Magnitude = (0, 1),
) -> Dataset:
    """X and Z are random nodes of one linear causal graph, and y = Σ ±X_j + Zβ + ε.

    Each pair of nodes has an edge with probability ``density``, of weight ±U(0.4, 1). A node is
    the weighted sum of its parents plus standard normal noise, scaled to variance 1.
    """
    check_sizes(n, p, n_confounders)
    check_integer("n_signals", n_signals, 0, p)
    check_number("density", density, 0, 1)
    nodes = rng.standard_normal((p + n_confounders, n))
    for j, node in enumerate(nodes):
        weights = rng.uniform(0.4, 1, j) * rng.choice([-1, 1], j) * (rng.random(j) < density)
        node += weights @ nodes[:j]
        node /= node.std()
    X, Z = np.split(rng.permutation(nodes).T, [p], axis=1)
    signals = np.sort(rng.choice(p, n_signals, replace=False))
    y = X[:, signals] @ rng.choice([-1, 1], n_signals) + rng.standard_normal(n)
    return Dataset(X, y + Z @ rng.uniform(*magnitude, size=n_confounders), signals.tolist(), Z)
