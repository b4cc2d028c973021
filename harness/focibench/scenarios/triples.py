"""Models for tests of x ⊥ y | given. X holds x, and ``extra["dependent"]`` the truth."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from focibench.scenarios.dataset import Dataset
from focikit._checks import check_choice, check_integer, check_number

# "x-y" or "x-y-given-z1-z2"
BLOG_INDEPENDENT = (
    "L1-L2", "L1-L2-given-A", "L1-L2-given-A-B", "L2-L3", "L1-L3", "E1-E2", "N1-N2", "L4-L5",
    "L5-L6", "L4-N3", "C-E2", "M1-E2", "L6-L7-given-L3", "L4-L6-given-L3", "L8-L9-given-L1",
    "B-D-given-A", "A-C-given-B-D",
)  # fmt: skip
BLOG_DEPENDENT = (
    "L3-L4", "L5-L2", "L6-L3", "L6-L7", "L7-L4", "E3-E1", "E3-E2", "M1-N2", "L8-L9", "B-D",
    "B-D-given-C", "B-D-given-A-C", "B-A-given-C", "B-A-given-C-D", "B-C-given-A", "A-C-given-B",
    "N1-N2-given-N3", "N3-E1-given-M1", "M1-E2-given-E3",
)  # fmt: skip
_DISTORTIONS = (np.positive, np.square, lambda u: u**3, np.tanh, lambda u: np.exp(-np.abs(u)))
_SIGNALS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda Z: Z.mean(axis=1),
    "sum": lambda Z: Z.sum(axis=1),
    "waves": lambda Z: np.sin(2 * Z).sum(axis=1),
    "product": lambda Z: Z[:, 0] * Z[:, 1 % Z.shape[1]] + Z[:, -1],
    "radius": lambda Z: 2 * np.linalg.norm(Z, axis=1),
    "spread": lambda Z: np.exp(Z.sum(axis=1) / np.sqrt(Z.shape[1])),
    "heavy": lambda Z: Z.sum(axis=1),
    "levels": lambda Z: np.cos(Z**2).sum(axis=1),
}


def common_cause(
    rng: Generator,
    *,
    model: str = "sum",
    n: int = 1000,
    n_given: int = 3,
    noise: float = 0.3,
    link: float = 0.0,
) -> Dataset:
    """x = g₁(f(Z) + noise·e₁ + link·h), and y likewise, so they are dependent if link > 0.

    Each g is drawn from u, u², u³, tanh u and exp(−|u|), as in Strobl, Zhang and Visweswaran
    (2019). ``model`` names f. Z is standard normal, except that it has t₂ tails in "heavy" and
    eight values in "levels". In "spread", f(Z) multiplies the noise.
    """
    check_choice("model", model, _SIGNALS)
    check_integer("n", n, 2)
    check_integer("n_given", n_given, 1)
    check_number("noise", noise, 0, strict=True)
    check_number("link", link, 0)
    shape = (n, n_given)
    Z = rng.standard_t(2, shape) if model == "heavy" else rng.normal(size=shape)
    if model == "levels":
        Z = rng.integers(8, size=shape).astype(float)
    signal, errors = _SIGNALS[model](Z), noise * rng.normal(size=(2, n)) + link * rng.normal(size=n)
    inner = signal * errors if model == "spread" else signal + errors
    x, y = (_DISTORTIONS[rng.integers(len(_DISTORTIONS))](u) for u in inner)
    return Dataset(x[:, None], y, given=Z, extra={"dependent": link > 0})


def blog_relations(
    rng: Generator, *, model: str = "all", n: int = 10_000, replicate: int = 0
) -> Dataset:
    """One relation in the Because blog's model. With "all", replicates take the 36 in turn."""
    relations = BLOG_INDEPENDENT + BLOG_DEPENDENT
    check_choice("model", model, ("all", *relations))
    check_integer("n", n, 2)
    relation = relations[replicate % len(relations)] if model == "all" else model
    variables = _blog_variables(rng, n)
    x, y, *given = (variables[name] for name in relation.split("-") if name != "given")
    conditions = np.column_stack(given) if given else None
    return Dataset(x[:, None], y, given=conditions, extra={"dependent": relation in BLOG_DEPENDENT})


def _blog_variables(rng: Generator, n: int) -> dict[str, np.ndarray]:
    def e(scale: float = 0.1) -> np.ndarray:
        return rng.logistic(0, scale, n)

    v = {"L1": e(1), "L2": e(1), "L3": 100 + e(0.5), "B": e(1)}
    v |= {"E1": rng.exponential(size=n), "E2": rng.exponential(size=n)}
    v |= {"N1": rng.normal(size=n), "N2": rng.normal(-10, 2, n)}
    v |= {"L4": v["L3"] + e(0.5), "L5": v["L2"] ** 2 + e(), "L6": v["L3"] / 2 + e()}
    v |= {"L7": v["L3"] + e(), "L8": v["L1"] + e(1), "L9": v["L1"] + e(1)}
    v["E3"] = v["E1"] + v["E2"] / 2 + e()
    v["N3"] = v["N1"] + v["N2"] + rng.exponential(size=n)
    v["M1"] = v["N3"] + v["E1"] + rng.normal(0, 0.1, n)
    v["A"] = np.abs(v["B"]) ** 1.2 + e()
    v["D"] = v["A"] + e()
    v["C"] = np.sqrt(np.abs(v["B"])) / 2 + v["D"] / 2 + e()
    return v
