"""Random pairs of a cause and its effect, from which `direction` learns to weigh its evidence.

A cause is a root variable, or itself the effect of one. A mechanism is a curve with noise that is
added, scaled, multiplied, or passed through a curve. Both variables are then measured alike: with
error, on a distorted scale, rounded, clipped or with outliers.
"""

import numpy as np
from scipy.special import expit

from focibench.scenarios.pairs import wave


def draw_pair(rng):
    """Return (cause, effect), of 40 to 20,000 rows and mostly a few hundred."""
    n = int(np.clip(rng.lognormal(np.log(700), 1.15), 40, 20_000))
    cause = root(rng, n)
    if rng.random() < 0.35:
        cause = mechanism(rng, cause)
    hidden = None
    if rng.random() < 0.3:
        hidden = root(rng, n)
        cause = unit(cause + rng.uniform(0.2, 1) * curve(rng, hidden))
    return measure(rng, cause), measure(rng, mechanism(rng, cause, hidden))


def root(rng, n):
    def clusters():
        k = rng.integers(2, 6)
        member = rng.choice(k, n, p=rng.dirichlet(np.full(k, 2.0)))
        return rng.normal(0, rng.uniform(1, 3), k)[member] + rng.uniform(0.3, 1.5, k)[member] * z

    z = rng.normal(size=n)
    laws = [
        (3, lambda: z),
        (2, lambda: rng.uniform(size=n)),
        (1, lambda: rng.integers(int(log_uniform(rng, 4, 100)), size=n)),
        (2, lambda: np.exp(rng.uniform(0.1, 1.1) * z)),
        (2, lambda: rng.gamma(log_uniform(rng, 0.7, 10), size=n)),
        (2, lambda: rng.beta(*log_uniform(rng, 0.6, 6, 2), size=n)),
        (1.5, lambda: rng.standard_t(log_uniform(rng, 3, 15), n)),
        (3, clusters),
        (1.5, lambda: warp(rng, z)),
    ]
    return signed(rng, pick(rng, laws))


def noise(rng, n):
    laws = [
        (5, lambda: rng.normal(size=n)),
        (2, lambda: rng.standard_t(log_uniform(rng, 3, 15), n)),
        (1.5, lambda: rng.gamma(log_uniform(rng, 1, 15), size=n)),
        (1.5, lambda: root(rng, n)),
    ]
    return signed(rng, pick(rng, laws))


def curve(rng, x):
    kinds = [
        (2.5, lambda: x),
        (4.5, lambda: monotone(rng, x)),
        (2, lambda: wave(rng, x * log_uniform(rng, 0.3, 2))),
        (1, lambda: np.abs(x - rng.normal()) ** rng.uniform(0.5, 2.5)),
    ]
    return signed(rng, pick(rng, kinds))


def monotone(rng, x):
    x = signed(rng, x)
    positive = x - x.min() + log_uniform(rng, 0.03, 3)
    kinds = [
        (2, lambda: positive ** rng.uniform(-1, 3)),
        (1, lambda: np.log(positive)),
        (1, lambda: np.exp(-rng.uniform(0.2, 1.5) * positive)),
        (1.5, lambda: expit(log_uniform(rng, 0.7, 4) * (x - rng.normal(0, 0.7))) + 0.003 * x),
        (0.5, lambda: np.sign(x) * np.abs(x) ** rng.uniform(1.3, 3)),
        (2, lambda: warp(rng, x)),
    ]
    return signed(rng, pick(rng, kinds))


def mechanism(rng, x, hidden=None):
    size = log_uniform(rng, 0.08, 2.5) if rng.random() < 0.5 else log_uniform(rng, 0.3, 1.5)
    e, f = size * noise(rng, len(x)), curve(rng, x)
    if hidden is not None:
        e = e + rng.uniform(0.3, 1) * min(size, 1) * curve(rng, hidden)
    level = signed(rng, f)
    level = level - level.min() + log_uniform(rng, 0.1, 3)
    kinds = [
        (3.5, lambda: f + e),
        (2, lambda: f + e * np.exp(rng.uniform(0.1, 0.7) * curve(rng, x).clip(-3, 3))),
        (1, lambda: level + e * (level / level.mean()) ** rng.uniform(0.5, 1)),
        (1, lambda: level * np.exp((e / level.mean()).clip(-5, 5) / max(1, size))),
        (1.5, lambda: monotone(rng, unit(f + e))),
        (0.5, lambda: curve(rng, unit(x + e / 2)) + size / 3 * noise(rng, len(x))),
        (1, lambda: f + e / 2 + min(size, 1) * wave(rng, x / 2, e / size / 2)),
    ]
    return unit(pick(rng, kinds))


def measure(rng, v):
    n = len(v)
    if rng.random() < 0.3:
        v = v + log_uniform(rng, 0.02, 0.3) * rng.normal(size=n)
    if rng.random() < 0.08:
        v = monotone(rng, v)
    if rng.random() < 0.04:
        v = signed(rng, v)
        v = v.clip(np.quantile(v, rng.uniform(0.02, 0.3)))
    if rng.random() < 0.08:
        v = v + (rng.random(n) < log_uniform(rng, 0.002, 0.03)) * rng.normal(0, 3, n)
    if rng.random() < 0.35:
        v = np.round(unit(v) / log_uniform(rng, 0.02, 0.6) + rng.random())
    return unit(v)


def warp(rng, x):
    """Return an increasing function whose log slope is a Gaussian process."""
    grid = np.linspace(x.min(), x.max(), 200)
    slopes = np.exp(rng.uniform(0.3, 1) * wave(rng, grid * log_uniform(rng, 0.3, 1.5)))
    return np.interp(x, grid, slopes.cumsum())


def pick(rng, options):
    weights = np.array([weight for weight, _ in options])
    return options[rng.choice(len(options), p=weights / weights.sum())][1]()


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def signed(rng, v):
    return rng.choice([-1, 1]) * unit(v)


def unit(v):
    return (v - v.mean()) / (v.std() + 1e-300)
