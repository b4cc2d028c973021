"""Real predictors with a known truth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator

from focibench.scenarios.dataset import Dataset
from focibench.scenarios.files import table
from focibench.scenarios.thesis import Magnitude
from focikit._checks import check_integer, check_number


def planted(
    rng: Generator,
    *,
    path: str,
    target: str,
    p: int | None = None,
    n_signals: int = 3,
    n_hidden: int = 2,
    noise: float = 1.0,
    magnitude: Magnitude = (0, 1),
) -> Dataset:
    """y = Σ ±X_j + Zβ + ε on a table's standardised numeric columns, of which Z are hidden.

    The table's own response, ``target``, is left out. Each replicate draws the signals and the
    hidden columns anew, and with ``p`` also that many columns to show.
    """
    check_integer("n_signals", n_signals, 0)
    check_integer("n_hidden", n_hidden, 0)
    check_number("noise", noise, 0)
    frame = table(rng, path=path, target=target).X.select_dtypes("number")
    values = frame.to_numpy(np.float64)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    available = values.shape[1] - n_hidden
    p = available if p is None else p
    check_integer("the number of columns shown", p, max(n_signals, 1), available)
    order = rng.permutation(values.shape[1])
    Z, shown = values[:, order[:n_hidden]], np.sort(order[n_hidden : n_hidden + p])
    signals = np.sort(rng.choice(p, n_signals, replace=False))
    y = values[:, shown[signals]] @ rng.choice([-1, 1], n_signals)
    y += Z @ rng.uniform(*magnitude, size=n_hidden) + noise * rng.standard_normal(len(y))
    X = pd.DataFrame(values[:, shown], columns=frame.columns[shown])
    return Dataset(X, y, signals.tolist(), Z)


def sachs(rng: Generator, *, path: str, edges_path: str, replicate: int, n: int = 2000) -> Dataset:
    """One protein's log level against the others' in n random cells (Sachs et al. 2005).

    Replicates take the proteins in turn. The experimental ``condition`` is the hidden confounder,
    and the truth is the protein's Markov blanket in the graph at ``edges_path``.
    """
    cells, edges = pd.read_csv(path), pd.read_csv(edges_path)
    if "condition" not in cells or list(edges.columns) != ["cause", "effect"]:
        raise ValueError("path needs a column condition, and edges_path the columns cause, effect")
    check_integer("n", n, 2, len(cells))
    cells = cells.iloc[rng.choice(len(cells), n, replace=False)].reset_index(drop=True)
    Z = pd.get_dummies(cells.pop("condition"), drop_first=True).to_numpy(np.float64)
    X = cells.apply(np.log)
    protein = X.columns[replicate % X.shape[1]]
    y = X.pop(protein).to_numpy()
    blanket = markov_blanket(list(zip(edges["cause"], edges["effect"], strict=True)), protein)
    return Dataset(X, y, [j for j, name in enumerate(X.columns) if name in blanket], Z)


def markov_blanket(edges: Sequence[tuple[str, str]], node: str) -> set[str]:
    """Return the node's parents, its children, and their other parents."""
    family = {node} | {effect for cause, effect in edges if cause == node}
    return (family | {cause for cause, effect in edges if effect in family}) - {node}
