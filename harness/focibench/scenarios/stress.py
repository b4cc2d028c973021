"""One confounded model with a switch for each assumption that a selector might lean on."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit

from focibench.scenarios.dataset import Dataset
from focibench.scenarios.thesis import Magnitude, check_sizes
from focikit._checks import check_choice, check_integer, check_number

RESPONSES = ("linear", "binary", "count", "variance", "sine", "product")
PREDICTORS = ("continuous", "binary", "count", "lognormal")


def stress(
    rng: Generator,
    *,
    n: int = 1000,
    p: int = 100,
    n_signals: int = 5,
    n_confounders: int = 3,
    response: str = "linear",
    predictors: str = "continuous",
    tails: float | None = None,
    correlation: float = 0.0,
    magnitude: Magnitude = (0, 1),
) -> Dataset:
    """X = ZB + ε with Z and B standard normal, and signals at random places with random signs.

    With s the signed sum of the signals and c = 2·Zβ, the response is

    - ``linear``: s + c + ε;  ``sine``: the same with sin(X_j) for X_j;
    - ``product``: the same with each signal multiplied by the next;
    - ``binary``: Bernoulli with log odds (s + c) / 2;
    - ``count``: Poisson with log mean (s + c) / 5;
    - ``variance``: c + exp(s / 4)·ε.

    ``tails`` makes every ε Student's t with so many degrees of freedom. ``correlation`` is that
    of neighbouring columns' noise, an AR(1) series. ``predictors`` turns X into indicators of
    X > 0, Poisson counts or exp(X / 2), which then enter y at the same deviation as before.
    """
    check_sizes(n, p, n_confounders)
    check_integer("n_signals", n_signals, 0, p)
    check_choice("response", response, RESPONSES)
    check_choice("predictors", predictors, PREDICTORS)
    check_number("correlation", correlation, -1, 1, strict=True)
    if tails is not None:
        check_number("tails", tails, 1)
    Z = rng.standard_normal((n, n_confounders))
    noise = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], _noise(rng, (n, p), tails))
    latent = Z @ rng.standard_normal((n_confounders, p)) + noise
    X = _observe(rng, latent, predictors)
    signals = np.sort(rng.choice(p, n_signals, replace=False))
    S = X[:, signals] - X[:, signals].mean(axis=0)
    S *= latent[:, signals].std(axis=0) / S.std(axis=0).clip(min=1e-12)
    terms = {"sine": np.sin(S), "product": S * np.roll(S, 1, axis=1)}.get(response, S)
    effect = terms @ rng.choice([-1, 1], n_signals)
    confounding = 2 * Z @ rng.uniform(*magnitude, size=n_confounders)
    y = _respond(rng, response, effect, confounding, _noise(rng, (n,), tails))
    return Dataset(X, y, signals.tolist(), Z)


def _noise(rng: Generator, shape: tuple[int, ...], tails: float | None) -> np.ndarray:
    return rng.standard_normal(shape) if tails is None else rng.standard_t(tails, shape)


def _observe(rng: Generator, latent: np.ndarray, kind: str) -> np.ndarray:
    if kind == "binary":
        return (latent > 0).astype(np.float64)
    if kind == "count":
        return rng.poisson(np.logaddexp(0, latent)).astype(np.float64)
    return np.exp(latent / 2) if kind == "lognormal" else latent


def _respond(
    rng: Generator, kind: str, effect: np.ndarray, confounding: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    if kind == "binary":
        return rng.binomial(1, expit((effect + confounding) / 2)).astype(np.float64)
    if kind == "count":
        return rng.poisson(np.exp(((effect + confounding) / 5).clip(max=20))).astype(np.float64)
    if kind == "variance":
        return confounding + np.exp(effect / 4) * noise
    return effect + confounding + noise
