"""Models with a known conditional expectation or causal effect."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from focibench.scenarios.dataset import Dataset
from focikit._checks import check_choice, check_integer

_TERMS: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    lambda b: np.tanh(b + 1),
    lambda c: np.sin(0.75 * c),
    lambda d: np.tanh(d - 2),
    lambda e: np.cos(1.2 * e),
    lambda f: np.tanh(f + 3),
)
_N_QUERIES = 200


def dimensions(
    rng: Generator, *, model: str = "sum", n: int = 1000, p: int = 5, queries: str = "box"
) -> Dataset:
    """The Because blog's dimension experiment: y = f₁(X₁) + ... + f_p(X_p) + logistic noise.

    ``model`` "classes" cuts the noiseless sum at −0.5, 0 and 0.5, and "product" adds twice the
    product of each two neighbouring terms. ``extra`` has 200 ``queries`` and the noiseless
    ``truth`` there. They are uniform in mean ± 3 sd ("box", as in the blog, partly outside X's
    support) or drawn like X ("data").
    """
    check_choice("model", model, ("sum", "classes", "product"))
    check_choice("queries", queries, ("box", "data"))
    check_integer("n", n, 2)
    check_integer("p", p, 1, len(_TERMS))
    X, points = np.split(_conditioners(rng, n + _N_QUERIES)[:, :p], [n])
    if queries == "box":
        points = X.mean(axis=0) + X.std(axis=0) * rng.uniform(-3, 3, points.shape)
    noise = 0 if model == "classes" else rng.logistic(0, 0.1 if p <= 2 else 0.3, n)
    extra = {"queries": points, "truth": _surface(points, model), "discrete": model == "classes"}
    return Dataset(X, _surface(X, model) + noise, extra=extra)


def treatment(rng: Generator, *, model: str = "blog", n: int = 10_000) -> Dataset:
    """A treatment X whose effect on y is −3, confounded by ``given``.

    "blog": Z ~ Lg(2, 1), X = tanh Z + Lg(0, 1), y = −3X + 2·sin Z + Lg(0, 1). "binary": Z is
    standard normal in three columns, P(X = 1) = expit(Z₁ + Z₂Z₃/2), and
    y = (Z₁ − 3)·X + 2·sin Z₁ + Z₂Z₃ + Lg(0, 1).
    """
    check_choice("model", model, ("blog", "binary"))
    check_integer("n", n, 2)
    e = rng.logistic(size=(2, n))
    if model == "blog":
        Z = rng.logistic(2, 1, (1, n))
        x = np.tanh(Z[0]) + e[0]
        y = -3 * x + 2 * np.sin(Z[0]) + e[1]
    else:
        Z = rng.normal(size=(3, n))
        x = (Z[0] + Z[1] * Z[2] / 2 > e[0]).astype(float)
        y = (Z[0] - 3) * x + 2 * np.sin(Z[0]) + Z[1] * Z[2] + e[1]
    return Dataset(x[:, None], y, given=Z.T, extra={"effect": -3.0})


def _surface(X: np.ndarray, model: str) -> np.ndarray:
    terms = np.array([f(column) for f, column in zip(_TERMS, X.T, strict=False)])
    if model == "classes":
        return np.digitize(terms.sum(axis=0), [-0.5, 0, 0.5])
    return terms.sum(axis=0) + (2 * (terms[1:] * terms[:-1]).sum(axis=0) if model != "sum" else 0)


def _conditioners(rng: Generator, n: int) -> np.ndarray:
    def mix(share: float, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.where(rng.uniform(size=len(first)) < share, first, second)

    spare = 2 * n + 200  # of which over 80% pass each limit below
    D = mix(1 / 3, rng.logistic(1, 1, spare), rng.normal(1.2, 0.75, spare))
    E = np.abs(rng.normal(1, 1, spare))
    return np.column_stack(
        [
            mix(1 / 2, rng.logistic(-2, 1, n), rng.logistic(3, 0.75, n)),
            mix(2 / 3, rng.normal(1.5, 1, n), rng.logistic(-0.5, 2, n)),
            D[(D >= -2) & (D <= 4)][:n],
            E[E <= 2][:n],
            rng.exponential(0.5, n),
        ]
    )
