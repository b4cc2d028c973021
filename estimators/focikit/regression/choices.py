"""The regressors that the independence test, direction and expectation choose among, by name."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from focikit._checks import Seed
from focikit.regression.smoothers import Additive, KernelRidge

_STACKED = ("linear", "additive", "kernel_ridge", "boosting")
_STACK_ROWS = 20_000


class Regression:
    """A named regressor, fitted on standardised X (n, d) and y (n,), so units do not matter.

    Args:
        name: A key of ``REGRESSORS``, or a function of (seed, n, power) like its values.
        power: The forest has 20 trees per unit.
    """

    def __init__(self, name: str | Callable[..., Any], seed: int, power: int = 1) -> None:
        self.name, self.seed, self.power = name, seed, power

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.scaler, self.center, self.scale = StandardScaler().fit(X), y.mean(), y.std()
        make = REGRESSORS[self.name] if isinstance(self.name, str) else self.name
        self.model = make(self.seed, len(X), self.power) if self.scale > 0 else None
        if self.model is not None:
            with warnings.catch_warnings():
                # Iteration limits and bounds are part of these regressors' definitions.
                warnings.simplefilter("ignore", ConvergenceWarning)
                self.model.fit(self.scaler.transform(X), (y - self.center) / self.scale)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.model is None:
            return np.full(len(X), self.center)
        return self.center + self.scale * self.model.predict(self.scaler.transform(X))


def folds(n_rows: int, n_folds: int, seed: Seed) -> np.ndarray:
    """Return a mask of the held-out rows for each of some random, equal folds."""
    fold = np.random.default_rng(seed).permutation(n_rows) % n_folds
    return fold == np.arange(min(n_folds, n_rows))[:, None]


def cross_fit(name: str, X: np.ndarray, y: np.ndarray, seed: int, n_folds: int = 3) -> np.ndarray:
    """Return for each row the prediction of a fit that did not see it."""
    predictions = np.empty(len(X))
    for held in folds(len(X), n_folds, seed):
        predictions[held] = Regression(name, seed).fit(X[~held], y[~held]).predict(X[held])
    return predictions


class Stack:
    """The weighted mean of four unlike regressors with the least cross-validated error.

    Weights are non-negative (Breiman 1996), and a slight one is dropped. A mixture must beat the
    best member by 2%, because each member adds its own errors where rows are sparse.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        rows = np.random.default_rng(self.seed).permutation(len(X))[:_STACK_ROWS]
        errors = [cross_fit(name, X[rows], y[rows], self.seed) - y[rows] for name in _STACKED]
        # With the errors as columns, one more equation fixes the sum of the weights.
        system = np.vstack([np.transpose(errors) / np.sqrt(len(rows)), np.ones(len(errors))])
        weights = nnls(system, np.append(np.zeros(len(rows)), 1))[0]
        weights[weights < 0.05 * weights.sum()] = 0
        alone, mixed = np.square(errors).mean(axis=1), weights @ errors / weights.sum()
        if np.mean(mixed**2) > 0.98 * alone.min():
            weights = np.eye(len(alone))[alone.argmin()]
        self.weights = {k: w / weights.sum() for k, w in zip(_STACKED, weights, strict=True) if w}
        self.range = X.min(axis=0), X.max(axis=0)
        # Random features swing far in empty corners: keep them as near the others as they were.
        others = weights * (np.array(_STACKED) != "kernel_ridge")
        gaps = errors[_STACKED.index("kernel_ridge")] - others @ errors / (others.sum() or 1)
        self.reach = np.quantile(np.abs(gaps), 0.995)
        self.members = {name: Regression(name, self.seed).fit(X, y) for name in self.weights}
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        # Cross-validation says nothing about a curve beyond the data, so only the line goes on.
        inside = X.clip(*self.range)
        means = {k: fit.predict(X if k == "linear" else inside) for k, fit in self.members.items()}
        others = [name for name in means if name != "kernel_ridge"]
        if 0 < len(others) < len(means):
            center, reach = self._average(means, others), self.reach
            means["kernel_ridge"] = means["kernel_ridge"].clip(center - reach, center + reach)
        return self._average(means, list(means))

    def _average(self, means: dict[str, np.ndarray], names: list[str]) -> np.ndarray:
        return np.average([means[k] for k in names], 0, [self.weights[k] for k in names])


class GaussianProcess:
    """Exact evidence on 200 rows sets the kernel; the mean uses all, through 100 landmarks."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        rows = np.random.default_rng(self.seed).permutation(len(X))[:200]
        kernel = ConstantKernel(1, (1e-3, 1e3)) * RBF(1, (0.03, 100)) + WhiteKernel(0.3, (1e-4, 10))
        process = GaussianProcessRegressor(kernel, random_state=self.seed).fit(X[rows], y[rows])
        signal, length, noise = np.exp(process.kernel_.theta)
        count = min(100, len(X))
        landmarks = Nystroem(gamma=0.5 / length**2, n_components=count, random_state=self.seed)
        self.model = make_pipeline(landmarks, Ridge(noise / signal)).fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict(X)


def _boosting(seed: int, n: int, power: int) -> HistGradientBoostingRegressor:
    """Small trees and early stopping keep it smooth on few rows."""
    return HistGradientBoostingRegressor(
        max_iter=int(np.clip(n / 5, 10, 500)),
        max_leaf_nodes=int(np.clip(np.sqrt(n) / 4, 4, 63)),
        min_samples_leaf=int(np.clip(n / 50, 2, 20)),
        learning_rate=0.15,
        early_stopping=n >= 200,
        random_state=seed,
    )


REGRESSORS: dict[str, Callable[[int, int, int], Any]] = {
    "stack": lambda seed, n, power: Stack(seed),
    "linear": lambda seed, n, power: Ridge(1e-6),
    "additive": lambda seed, n, power: Additive(),
    "knn": lambda seed, n, power: KNeighborsRegressor(min(10, n)),
    "kernel_ridge": lambda seed, n, power: KernelRidge(seed),
    "gaussian_process": lambda seed, n, power: GaussianProcess(seed),
    "svr": lambda seed, n, power: SVR(),
    "forest": lambda seed, n, power: RandomForestRegressor(20 * power, random_state=seed),
    "network": lambda seed, n, power: MLPRegressor(
        hidden_layer_sizes=(32, 32), learning_rate_init=0.01, tol=1e-3, random_state=seed
    ),
    "boosting": _boosting,
}
