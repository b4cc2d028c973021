"""The held-out error of a set of columns, by a random forest."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from focikit._inputs import Response

Split = tuple[np.ndarray, np.ndarray]


def splits(rows: np.ndarray, n_folds: int) -> list[Split]:
    """Cut shuffled rows into folds, and return the training and test rows for each."""
    folds = np.array_split(rows, n_folds)
    return [(np.concatenate(folds[:k] + folds[k + 1 :]), fold) for k, fold in enumerate(folds)]


def forest_errors(
    X: np.ndarray, y: Response, train: np.ndarray, tests: list[np.ndarray], n_trees: int, seed: int
) -> list[float]:
    """Fit on the ``train`` rows, and return the error on each set of ``tests`` rows.

    The error is the mean squared one, or for a nominal y the share misclassified. The forest has
    the defaults of R's randomForest, as in the thesis. Without columns it predicts a constant.
    """
    forest: Any = RandomForestClassifier(n_trees, random_state=seed)
    if not y.nominal:
        forest = RandomForestRegressor(
            n_trees, max_features=1 / 3, min_samples_split=6, random_state=seed
        )
    # Trees work in float32, which would lose the detail of a column with a large offset or unit.
    X = X - X[train].mean(axis=0) if X.shape[1] else np.zeros((len(X), 1))
    X /= np.where((deviation := X[train].std(axis=0)) > 0, deviation, 1)
    forest.fit(X[train], y.values[train])
    misses = [forest.predict(X[rows]) - y.values[rows] for rows in tests]
    return [float(np.mean(miss != 0 if y.nominal else miss**2)) for miss in misses]
