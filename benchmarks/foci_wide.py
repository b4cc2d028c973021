"""``codec`` and ``foci`` on inputs that the kernel was not tuned on.

python benchmarks/foci_wide.py [--wine FOLDER] [codec] [kinds] [growth] [threads]
"""

import argparse
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import chatterjeexi, rankdata
from threadpoolctl import threadpool_limits

from foci import compare, standardised, warm_up
from foci_peers import peers_for, tree_nearest
from focikit import codec, foci
from timing import best_of, duration, header, row

KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "five levels": lambda rng, shape: rng.integers(5, size=shape) * 1.0,
    "half binary": lambda rng, shape: np.where(
        np.arange(shape[1]) % 2, rng.normal(size=shape), rng.integers(2, size=shape)
    ),
    "duplicated rows": lambda rng, shape: rng.normal(size=shape)[
        rng.integers(shape[0] // 3, size=shape[0])
    ],
    "heavy tails": lambda rng, shape: rng.standard_t(1.5, size=shape),
    "clusters": lambda rng, shape: (
        rng.normal(size=shape)
        + 300 * rng.normal(size=(20, shape[1]))[rng.integers(20, size=shape[0])]
    ),
}


def draw(kind, n, p):
    rng = np.random.default_rng(1)
    X = standardised(KINDS[kind](rng, (n, p)))
    y = np.tanh(X[:, 0]) + np.sin(2 * X[:, 1]) + np.tanh(X[:, 2] * X[:, 0])
    return y + 0.2 * rng.normal(size=n), X, np.empty((n, 0))


def tree_codec(y, x):
    R, L, n = rankdata(y, "max"), rankdata(-y, "max") * 1.0, len(y)
    return (n * np.minimum(R, R[tree_nearest(x)]) - L**2).sum() / (L * (n - L)).sum()


def time_codec(_):
    header("`codec`: rows", "Columns", "focikit", "Peer", "Its time", "Ratio")
    for n, d in [(n, d) for d in (1, 2, 5) for n in (100, 10_000, 1_000_000)]:
        y, X, _ = draw("normal", n, 5)
        x = X[:, :d].copy()
        value, seconds = best_of(lambda y=y, x=x: codec(y, x))
        if d == 1:
            name, (_, other) = "`chatterjeexi`", best_of(lambda y=y, x=x: chatterjeexi(x[:, 0], y))
        else:
            name, (expected, other) = "cKDTree", best_of(lambda y=y, x=x: tree_codec(y, x))
            assert abs(value - expected) < 1e-9
        row(f"{n:,}", d, duration(seconds), name, duration(other), f"{other / seconds:.1f}")


def time_kinds(options):
    """With ties the peers break them differently, and may take more or fewer steps."""
    header("`foci` on", "n", "p", "focikit", "Fastest peer", "Its time", "Steps", "Ratio per step")
    cases = {kind: draw(kind, 5000, 20) for kind in list(KINDS)[1:]}
    cases["p far above n"] = draw("normal", 100, 2000)
    for path in sorted(options.wine.glob("*.csv")) if options.wine else ():
        table = pd.read_csv(path, sep=";").drop_duplicates()
        X = standardised(table.drop(columns="quality").to_numpy())
        cases[path.stem] = table.quality.to_numpy() * 1.0, X, X[:, :0]
    for name, arguments in cases.items():
        (selected, seconds), others = compare(peers_for(0), arguments)
        peer = min(others, key=lambda k: others[k][1] / (len(others[k][0]) + 1))
        theirs, other = others[peer]
        ours_steps, steps = len(selected) + 1, len(theirs) + 1
        ratio = f"{other / steps / (seconds / ours_steps):.0f}"
        shape = (f"{size:,}" for size in arguments[1].shape)
        row(name, *shape, duration(seconds), peer, duration(other), f"{ours_steps}, {steps}", ratio)


def time_growth(_):
    header(
        "Three steps, p = 10", "100,000 rows", "A million", "Growth (n log n: 12)", "Memory / input"
    )
    for kind in KINDS:
        times = []
        for n in (100_000, 1_000_000):
            y, X, _ = draw(kind, n, 10)
            times.append(best_of(lambda y=y, X=X: foci(y, X, max_features=3, stop=False))[1])
        tracemalloc.start()
        foci(y[:200_000], X[:200_000], max_features=3, stop=False)
        memory = tracemalloc.get_traced_memory()[1] / X[:200_000].nbytes
        tracemalloc.stop()
        row(kind, *map(duration, times), f"{times[1] / times[0]:.1f}", f"{memory:.1f}")


def time_threads(_):
    header("n", "p", "One thread", "Two", "Ratio")
    for n, p in [(2000, 1000), (10_000, 100), (100_000, 10), (100_000, 100)]:
        y, X, _ = draw("normal", n, p)
        one, two = (best_of(lambda y=y, X=X, k=k: foci(y, X, n_jobs=k), 3)[1] for k in (1, 2))
        row(f"{n:,}", f"{p:,}", duration(one), duration(two), f"{one / two:.2f}")


def main():
    parts = {
        "codec": time_codec,
        "kinds": time_kinds,
        "growth": time_growth,
        "threads": time_threads,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--wine", type=Path, help="the folder of the Wine Quality files")
    options = parser.parse_args()
    warm_up()
    codec(*draw("normal", 100, 3)[:2])
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
