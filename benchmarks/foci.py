"""``foci`` beside its peers on one thread, on the eight standard shapes.

python benchmarks/foci.py
"""

from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_limits

from foci_peers import blas, peers_for
from focibench.scenarios.thesis import dense_linear, interaction, nonlinear_response
from focikit import PCAConfounder, foci
from timing import best_of, duration, header, row

SHAPES = [
    (interaction, 2000, 1000, 0),
    (interaction, 100_000, 10, 0),
    (dense_linear, 10_000, 100, 0),
    (dense_linear, 10_000, 100, 3),
    (nonlinear_response, 5000, 20, 0),
    (nonlinear_response, 5000, 20, 10),
    (nonlinear_response, 5000, 20, 20),
    (nonlinear_response, 250, 20, 5),
]
COLUMNS = ["xicorpy", "pyFOCI", "cKDTree", "BLAS"]


def standardised(X):
    deviation = X.std(axis=0, ddof=1)
    return (X - X.mean(axis=0)) / np.where(deviation > 0, deviation, 1)


def problem(scenario, n, p, q, seed=0):
    data = scenario(np.random.default_rng(seed), n=n, p=p)
    return data.y, standardised(data.X), PCAConfounder(q).fit_transform(data.X)


def ours(y, X, given):
    return foci(y, X, given, standardize=False, random_state=0).selected


def compare(peers, arguments):
    """Return our selection and time, and each peer's."""
    return best_of(lambda: ours(*arguments)), {
        name: best_of(lambda peer=peer: peer(*arguments)) for name, peer in peers.items()
    }


def warm_up():
    for q in (0, 3):  # between them, these load every search
        ours(*problem(interaction, 1000, 4, q))
    for peer in (ours, *peers_for(0).values()):
        peer(*problem(interaction, 100, 4, 0))


def main():
    warm_up()
    header("Scenario", "n", "p", "Given", "focikit", *COLUMNS, "Ratio")
    ratios = []
    for scenario, n, p, q in SHAPES:
        peers = peers_for(q) | ({"BLAS": blas} if q >= 10 else {})
        (selected, seconds), others = compare(peers, problem(scenario, n, p, q))
        for name, (theirs, _) in others.items():
            assert theirs == selected, f"{name} chose {theirs}, and focikit {selected}"
        times = {name: time for name, (_, time) in others.items()}
        ratios.append(min(time for name, time in times.items() if name != "BLAS") / seconds)
        cells = map(duration, [seconds, *map(times.get, COLUMNS)])
        row(f"`{scenario.__name__}`", f"{n:,}", f"{p:,}", q, *cells, f"{ratios[-1]:.0f}")
    print(f"\nAll selections agree. Geometric mean of the ratios: {geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
