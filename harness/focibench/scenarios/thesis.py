"""The models of Geng (2021), chapter 4, and three that it implies.

``signals`` counts from 1, as the thesis does. ``magnitude`` is the range of the confounders'
coefficients β in y, and ``noise`` the deviation of y's noise. X is drawn before anything that
depends on either, so one confounder fit serves every magnitude.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from focibench.scenarios.dataset import Dataset
from focikit._checks import check_choice, check_integer, check_number

Magnitude = tuple[float, float]
Terms = Callable[[np.ndarray], np.ndarray]


def single_proxy(
    rng: Generator,
    *,
    n: int = 1000,
    p: int = 100,
    signals: Sequence[int] = (1, 10, 60),
    proxy: int = 77,
    setting: int = 1,
    n_confounders: int = 1,
    noise: float = 1.0,
    magnitude: Magnitude = (0, 1),
) -> Dataset:
    """Experiment 1: X77 = 10·√Z + ε is Z's only proxy, and y = X1·X10 + X60·Z + ε.

    In setting 2 the proxy takes the place of X60. Several confounders act through their mean.
    The thesis draws no β here, so Z's coefficient is the top of the magnitude's range.
    """
    check_sizes(n, p, n_confounders)
    check_integer("n_confounders", n_confounders, 1)
    check_choice("setting", setting, (1, 2))
    check_integer("proxy", proxy, 1, p)
    positions = signal_positions(signals, p, count=3)
    if setting == 2:
        positions[2] = proxy - 1
    Z = rng.uniform(size=(n, n_confounders))
    X = rng.standard_normal((n, p))
    z = Z.mean(axis=1)
    X[:, proxy - 1] += 10 * np.sqrt(z)
    a, b, c = X[:, positions].T
    y = a * b + magnitude[1] * c * z + _noise(rng, n, noise)
    return Dataset(X, y, positions, Z)


def dense_linear(
    rng: Generator,
    *,
    n: int = 1000,
    p: int = 100,
    signals: Sequence[int] = (3, 10, 77),
    n_confounders: int = 3,
    latent: str = "uniform",
    noise: float = 1.0,
    magnitude: Magnitude = (0, 1),
) -> Dataset:
    """Experiments 2 to 4: X = ZB + ε, y = X3 + X10 + X77 + Zβ + ε, Z ~ U(10, 20) or N(0, 1)."""
    check_sizes(n, p, n_confounders)
    check_choice("latent", latent, ("uniform", "normal"))
    shape = (n, n_confounders)
    Z = rng.uniform(10, 20, shape) if latent == "uniform" else rng.standard_normal(shape)
    X = Z @ rng.uniform(size=(n_confounders, p)) + rng.standard_normal((n, p))
    return respond(rng, X, Z, signals, noise, magnitude)


def sparse_sqrt(
    rng: Generator,
    *,
    n: int = 5000,
    p: int = 100,
    signals: Sequence[int] = (3, 10, 77),
    n_confounders: int = 3,
    n_proxies: int = 10,
    noise: float = 1.0,
    magnitude: Magnitude = (0, 1),
) -> Dataset:
    """Experiments 5 and 6: only X1..X10 = √(ZB) + ε depend on Z ~ U(10, 20); y is linear."""
    check_sizes(n, p, n_confounders)
    Z = rng.uniform(10, 20, (n, n_confounders))
    X = _few_proxies(rng, Z, p, n_proxies, np.sqrt)
    return respond(rng, X, Z, signals, noise, magnitude)


def nonlinear_response(
    rng: Generator,
    *,
    n: int = 500,
    p: int = 20,
    signals: Sequence[int] = (3, 10, 17),
    n_confounders: int = 3,
    n_proxies: int = 10,
    noise: float = 1.0,
    magnitude: Magnitude = (0, 1),
) -> Dataset:
    """Experiment 7: X1..X10 = ZB + ε, Z ~ U(0, 1), y = X3² + X10 + √|X17| + Zβ + ε.

    Further signals take the three shapes in turn.
    """
    check_sizes(n, p, n_confounders)
    Z = rng.uniform(size=(n, n_confounders))
    X = _few_proxies(rng, Z, p, n_proxies, np.positive)

    def terms(S: np.ndarray) -> np.ndarray:
        return np.hstack([S[:, 0::3] ** 2, S[:, 1::3], np.sqrt(np.abs(S[:, 2::3]))])

    return respond(rng, X, Z, signals, noise, magnitude, terms)


def nonlinear_confounding(
    rng: Generator,
    *,
    n: int = 10_000,
    p: int = 50,
    signals: Sequence[int] = (3, 10, 17),
    n_confounders: int = 3,
    noise: float = 1.0,
    magnitude: Magnitude = (0, 1),
) -> Dataset:
    """X_j = 2·sin(w_j·Z + φ_j) + ε, Z ~ U(−1, 1), y = X3 + X10 + X17 + 3·Zβ + ε."""
    check_sizes(n, p, n_confounders)
    Z = rng.uniform(-1, 1, (n, n_confounders))
    phases = Z @ rng.normal(0, 1.5, (n_confounders, p)) + rng.uniform(0, 2 * np.pi, p)
    X = 2 * np.sin(phases) + rng.standard_normal((n, p))
    return respond(rng, X, Z, signals, noise, (3 * magnitude[0], 3 * magnitude[1]))


def interaction(
    rng: Generator,
    *,
    n: int = 2000,
    p: int = 1000,
    signals: Sequence[int] = (1, 2, 3),
    n_confounders: int = 0,
    noise: float = 0.0,
    magnitude: Magnitude = (0, 1),
) -> Dataset:
    """y = X1·X2 + sin(X1·X3) on independent normal X. Confounders, if any, are dense and linear."""
    check_sizes(n, p, n_confounders)
    signal_positions(signals, p, count=3)
    Z = rng.standard_normal((n, n_confounders))
    X = Z @ rng.uniform(size=(n_confounders, p)) + rng.standard_normal((n, p))

    def terms(S: np.ndarray) -> np.ndarray:
        return np.column_stack([S[:, 0] * S[:, 1], np.sin(S[:, 0] * S[:, 2])])

    return respond(rng, X, Z, signals, noise, magnitude, terms)


def respond(
    rng: Generator,
    X: np.ndarray,
    Z: np.ndarray,
    signals: Sequence[int],
    noise: float,
    magnitude: Magnitude,
    terms: Terms = np.positive,
) -> Dataset:
    """Complete a data set with y = Σ terms(signals) + Zβ + ε."""
    positions = signal_positions(signals, X.shape[1])
    parts = terms(X[:, positions])
    confounding = Z @ rng.uniform(*magnitude, size=Z.shape[1])
    y = parts.sum(axis=1) + confounding + _noise(rng, len(X), noise)
    return Dataset(X, y, positions, Z, extra={"terms": parts, "confounding": confounding})


def check_sizes(n: int, p: int, n_confounders: int) -> None:
    """Raise unless the sizes describe a data set."""
    check_integer("n", n, 2)
    check_integer("p", p, 1)
    check_integer("n_confounders", n_confounders, 0)


def signal_positions(signals: Sequence[int], p: int, count: int | None = None) -> list[int]:
    """Return the signals' positions from 0, having checked them against p."""
    if not isinstance(signals, list | tuple) or len(set(signals)) != len(signals):
        raise ValueError(f"signals must be a list of distinct columns, not {signals!r}")
    if count is not None and len(signals) != count:
        raise ValueError(f"signals must list {count} columns, not {len(signals)}")
    for signal in signals:
        check_integer(f"with p={p}, each of signals={list(signals)}", signal, 1, p)
    return [signal - 1 for signal in signals]


def _few_proxies(rng: Generator, Z: np.ndarray, p: int, n_proxies: int, link: Terms) -> np.ndarray:
    check_integer("n_proxies", n_proxies, 0, p)
    X = rng.standard_normal((len(Z), p))
    X[:, :n_proxies] += link(Z @ rng.uniform(size=(Z.shape[1], n_proxies)))
    return X


def _noise(rng: Generator, n: int, deviation: float) -> np.ndarray:
    check_number("noise", deviation, 0)
    return deviation * rng.standard_normal(n)
