"""Pairs of a cause and its effect. X is one of the two and y the other, in random order.

``extra`` holds ``sign`` (1 if X is the cause, −1 if y is) and the pair's ``weight``.
"""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from focibench.scenarios.dataset import Dataset
from focikit._checks import check_choice, check_integer, check_number

Pair = tuple[np.ndarray, np.ndarray]

BLOG_EDGES = (
    "N-N2", "N-N3", "M-M2", "M-M3", "M-M4", "M-M5", "M-M6", "M-M7", "IVB-IVA", "IVB-IVC",
    "EXP-EXP2", "EXP-EXP3", "EXP-EXP4", "EXP2-EXP4", "EXP-EXP5", "EXP2-EXP5",
)  # fmt: skip
FAMILIES = ("additive", "scaled", "multiplicative", "post_nonlinear", "mixed", "confounded")


def synthetic(
    rng: Generator, *, model: str = "N-N2", n: int = 10_000, noise: float = 0.1
) -> Dataset:
    """An edge of the Because blog's model, or a fresh random mechanism of one of ``FAMILIES``.

    ``noise`` is the scale of the logistic noise in N2 = tanh N + noise, which the blog sweeps.
    """
    check_choice("model", model, BLOG_EDGES + FAMILIES)
    check_integer("n", n, 2)
    check_number("noise", noise, 0)
    if model in FAMILIES:
        return _shuffled(rng, _random_mechanism(rng, model, n), 1.0)
    variables, (cause, effect) = _blog_variables(rng, n, noise), model.split("-")
    return _shuffled(rng, (variables[cause], variables[effect]), 1.0)


def tuebingen(rng: Generator, *, path: str, binary: bool = False, replicate: int = 0) -> Dataset:
    """One of the cause-effect pairs of Mooij, Peters, Janzing, Zscheischler and Schölkopf (2016).

    ``path`` is the official folder (pairmeta.txt, pair0001.txt, ...), whose pairs of several
    columns are left out, or a folder with pairs.csv (pair, cause, effect) and weights.csv (pair,
    weight). Pairs with a two-valued variable are left out unless ``binary``, as is usual.
    """
    pairs = _read_pairs(Path(path))
    pairs = [item for item in pairs if binary or min(len(np.unique(v)) for v in item[0]) > 2]
    pair, weight = pairs[replicate % len(pairs)]
    return _shuffled(rng, pair, weight, len(pairs))


def _shuffled(rng: Generator, pair: Pair, weight: float, count: int | None = None) -> Dataset:
    sign = int(rng.choice([1, -1]))
    first, second = pair[::sign]
    return Dataset(
        first[:, None], second, extra={"sign": sign, "weight": weight}, n_replicates=count
    )


def _blog_variables(rng: Generator, n: int, noise: float) -> dict[str, np.ndarray]:
    def e() -> np.ndarray:
        return rng.logistic(size=n)

    N, M, IVB, EXP = e(), e(), rng.normal(size=n), rng.exponential(size=n)
    EXP2 = -np.tanh(EXP) + rng.exponential(size=n)
    return {
        "N": N,
        "N2": np.tanh(N) + noise * e(),
        "N3": 1 / N + e(),
        "M": M,
        "M2": 1 - M + e(),
        "M3": 1 + M**2 + e(),
        "M4": 5 + M**2 + np.abs(M) * e(),
        "M5": 5 + M**3 + 5 * e(),
        "M6": (M + e()) ** 3,
        "M7": np.tanh(M + e()),
        "IVB": IVB,
        "IVA": -IVB + rng.normal(size=n),
        "IVC": np.sqrt(np.abs(IVB)) + e(),
        "EXP": EXP,
        "EXP2": EXP2,
        "EXP3": EXP**2 + rng.exponential(size=n),
        "EXP4": EXP + np.abs(EXP2) ** 1.5 + 2 * e(),
        "EXP5": np.tanh(EXP) * np.abs(EXP2) ** 1.5 + 2 * e(),
    }


def _random_mechanism(rng: Generator, family: str, n: int) -> Pair:
    """Draw the cause's law, the noise's law and size, and the functions, all afresh."""
    x, e, hidden = (_random_law(rng, n) for _ in range(3))
    e = e * rng.uniform(0.15, 0.8)
    if family == "confounded":
        x = _unit(x + rng.uniform(0.3, 0.8) * wave(rng, hidden))
    curve = wave(rng, x) if rng.uniform() < 0.4 else _monotone(rng, x)
    effects: dict[str, Callable[[], np.ndarray]] = {
        "additive": lambda: curve + e,
        "scaled": lambda: curve + e * np.exp(0.5 * _monotone(rng, x).clip(-3, 3)),
        "multiplicative": lambda: (curve - curve.min() + 0.5) * np.exp(e / 2),
        "post_nonlinear": lambda: _monotone(rng, _unit(curve + e)),
        "mixed": lambda: curve + 0.5 * wave(rng, x, 2 * e) + e / 2,
        "confounded": lambda: curve + 0.5 * wave(rng, hidden) + e,
    }
    if family in ("mixed", "confounded"):
        return x + rng.normal(0, 0.1, n), effects[family]()  # the cause is measured with error
    return x, effects[family]()


def _random_law(rng: Generator, n: int) -> np.ndarray:
    normal = rng.normal(size=n)
    skewed, flat = np.exp(rng.uniform(0.2, 0.7) * normal), rng.uniform(size=n)
    return _unit([normal, skewed, flat, _monotone(rng, normal) + normal][rng.integers(4)])


def wave(rng: Generator, *inputs: np.ndarray) -> np.ndarray:
    """Return a draw of a Gaussian process of unit length scale, through 20 random features."""
    angles = rng.normal(size=(20, len(inputs))) @ inputs + rng.uniform(0, 2 * np.pi, (20, 1))
    return _unit(rng.normal(size=20) @ np.cos(angles))


def _monotone(rng: Generator, v: np.ndarray) -> np.ndarray:
    steps = np.tanh(rng.uniform(0.3, 2, (2, 1)) * (v - rng.uniform(-2, 2, (2, 1))))
    return rng.choice([-1, 1]) * _unit(rng.exponential(size=2) @ steps + 0.1 * v)


def _unit(v: np.ndarray) -> np.ndarray:
    return (v - v.mean()) / v.std()


def _read_pairs(folder: Path) -> list[tuple[Pair, float]]:
    stamp = tuple(sorted((file.name, file.stat().st_mtime_ns) for file in folder.glob("*")))
    return _read_folder(folder, stamp)


@lru_cache(maxsize=1)
def _read_folder(folder: Path, stamp: object) -> list[tuple[Pair, float]]:
    if (folder / "pairmeta.txt").exists():
        meta = np.loadtxt(folder / "pairmeta.txt", ndmin=2)
        single = meta[(meta[:, 1] == meta[:, 2]) & (meta[:, 3] == meta[:, 4])]
        return [(_official_pair(folder, *row[[0, 1, 3]].astype(int)), row[5]) for row in single]
    if not ((folder / "pairs.csv").exists() and (folder / "weights.csv").exists()):
        raise ValueError(f"{folder} must hold pairmeta.txt, or both pairs.csv and weights.csv")
    weights = pd.read_csv(folder / "weights.csv", index_col="pair")["weight"].to_dict()
    return [
        ((rows["cause"].to_numpy(float), rows["effect"].to_numpy(float)), weights[number])
        for number, rows in pd.read_csv(folder / "pairs.csv").groupby("pair")
    ]


def _official_pair(folder: Path, number: int, cause: int, effect: int) -> Pair:
    values = np.loadtxt(folder / f"pair{number:04d}.txt", usecols=(cause - 1, effect - 1))
    values = values[np.isfinite(values).all(axis=1)]
    return values[:, 0], values[:, 1]
