"""The other selectors and ``ConditionalExpectation`` beside their nearest peers, on one thread.

pip install skglm statsmodels
python benchmarks/estimators.py
"""

import warnings
from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, StackingRegressor
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import RidgeCV, lasso_path
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, scale
from threadpoolctl import threadpool_limits

from foci_peers import peers_for
from focibench.scenarios.surfaces import dimensions
from focibench.scenarios.thesis import dense_linear
from focikit import ConditionalExpectation, PenalizedSelector, StabilitySelector
from timing import best_of, duration, header, row


def penalties(S, y):
    """The part of the selector's path that it solves: down to n/2 coefficients."""
    alphas, path, _ = lasso_path(S, y)
    return alphas[: 1 + np.sum(np.count_nonzero(path, axis=0) <= len(S) / 2)]


def sklearn_lasso(X, y, alphas):
    lasso_path(scale(X), scale(y), alphas=alphas)


def skglm_scad(X, y, alphas):
    from skglm.datafits import Quadratic
    from skglm.penalties import SCAD
    from skglm.solvers import AndersonCD

    solver = AndersonCD(fit_intercept=False)
    solver.path(np.asfortranarray(scale(X)), scale(y), Quadratic(), SCAD(1.0, 3.7), alphas)


def tree_stability(X, y):
    for rng in np.random.default_rng(0).spawn(20):
        rows = rng.permutation(len(y))[: len(y) // 2]
        peers_for(0)["cKDTree"](y[rows], scale(X[rows]), X[rows, :0])


def sklearn_stack(X, y, queries):
    members = {
        "linear": RidgeCV(),
        "additive": make_pipeline(SplineTransformer(20), RidgeCV()),
        "kernel": make_pipeline(RBFSampler(gamma="scale", n_components=200), RidgeCV()),
        "boosting": HistGradientBoostingRegressor(),
    }
    StackingRegressor(list(members.items()), cv=3).fit(X, y).predict(queries)


def statsmodels_kernel(X, y, queries):
    from statsmodels.nonparametric.kernel_regression import KernelReg

    KernelReg(y, X, "c" * X.shape[1], "lc", X.std(axis=0) * len(y) ** -0.2).fit(queries)


def expectation(method, X, y, queries):
    ConditionalExpectation(method, random_state=0).fit(X, y).predict(queries)


def cases():
    """Yield a name, the data, our call, the peer's name and its call."""
    for n, p in [(500, 20), (10_000, 100), (71, 4088)]:
        data = dense_linear(np.random.default_rng(0), n=n, p=p, signals=[1, 2, 3])
        pair, alphas = (data.X, data.y), penalties(scale(data.X), scale(data.y))
        for name, peer, solve in [
            ("lasso", "`lasso_path`", sklearn_lasso),
            ("scad", "skglm", skglm_scad),
        ]:
            yield (
                name.upper(),
                pair,
                PenalizedSelector(name).fit,
                peer,
                partial(solve, alphas=alphas),
            )
        if n == 500:
            yield (
                "Stability",
                pair,
                StabilitySelector(random_state=0).fit,
                "cKDTree",
                tree_stability,
            )
    for n in (1000, 10_000):
        data = dimensions(np.random.default_rng(0), n=n)
        triple = data.X, data.y, data.extra["queries"]
        yield "Stack", triple, partial(expectation, "stack"), "`StackingRegressor`", sklearn_stack
        yield "J-Prob", triple, partial(expectation, "j_prob"), "`KernelReg`", statsmodels_kernel


def main():
    header("Estimator", "n", "p", "focikit", "Peer", "Its time", "Ratio")
    for name, data, ours, peer, theirs in cases():
        times = []
        for function in (ours, theirs):
            function(*data)
            times.append(best_of(partial(function, *data))[1])
        shape = (f"{size:,}" for size in data[0].shape)
        row(
            name, *shape, duration(times[0]), peer, duration(times[1]), f"{times[1] / times[0]:.1f}"
        )


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
