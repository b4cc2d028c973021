"""CODEC and FOCI by brute force from their definitions."""

from fractions import Fraction

import numpy as np


def nearest(points, draws, weights=None):
    points = np.asarray(points, dtype=float).reshape(len(draws), -1)
    weights = np.ones(points.shape[1]) if weights is None else weights
    distances = np.zeros((len(points), len(points)))
    for column, weight in zip(points.T, weights, strict=True):
        distances += ((column[:, None] - column[None, :]) * weight) ** 2
    np.fill_diagonal(distances, np.inf)
    tied = [np.flatnonzero(row == row.min()) for row in distances]
    return np.array([rows[int(u * len(rows))] for rows, u in zip(tied, draws, strict=True)])


def codec(y, x, given, seed):
    y = np.asarray(y, dtype=float)
    n, draws = len(y), np.random.default_rng(seed).random(len(y))
    R, L = (y[None, :] <= y[:, None]).sum(axis=1), (y[None, :] >= y[:, None]).sum(axis=1)
    if given is None:
        M = nearest(x, draws)
        return Fraction(int((n * np.minimum(R, R[M]) - L**2).sum()), int((L * (n - L)).sum()))
    M, N = nearest(np.column_stack([given, x]), draws), nearest(given, draws)
    with_x, without = np.minimum(R, R[M]), np.minimum(R, R[N])
    return Fraction(int((with_x - without).sum()), int((R - without).sum()))


def foci(y, X, given, seed):
    base = np.empty((len(y), 0)) if given is None else given
    current = 0 if given is None else codec(y, given, None, seed)
    selected, values = [], []
    while left := [j for j in range(X.shape[1]) if j not in selected and np.ptp(X[:, j]) > 0]:
        scores = [codec(y, np.column_stack([base, X[:, [*selected, j]]]), None, seed) for j in left]
        if max(scores) <= current:
            break
        current = max(scores)
        selected.append(left[scores.index(current)])
        values.append(float(current))
    return selected, values


def _clusters(rng, shape):
    return rng.normal(size=shape) + 1e9 * rng.integers(3, size=(shape[0], 1))


def _mixed(rng, shape):
    values = rng.normal(size=shape)
    values[:, ::2] = values[:, ::2] > 0.5
    return values


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lattice": lambda rng, shape: rng.integers(7, size=shape),
    "binary": lambda rng, shape: rng.integers(2, size=shape),
    "duplicates": lambda rng, shape: rng.normal(size=shape)[
        rng.integers(shape[0] // 2 + 1, size=shape[0])
    ],
    "float32": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "offset": lambda rng, shape: rng.normal(size=shape) + 1e12,
    "rounded": lambda rng, shape: rng.normal(size=shape).round(1),
    "near ties": lambda rng, shape: rng.integers(5, size=shape) + 1e-9 * rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(size=shape) ** 3,
    "scales": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-25, 25, shape[1]),
    "clusters": _clusters,
    "mixed": _mixed,
}
