"""CalibratedSelector against IPSS with its default, boosted trees, and its fastest, the LASSO.

One thread. Each time is the best of the fits in a second, after a warm-up. Needs the peers extra.

    python benchmarks/calibrated.py [--scale 1]
"""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from focibench.peers import IPSSSelector
from focibench.scenarios import thesis
from focikit import CalibratedSelector
from timing import best_of, duration, header, row

CASES = [
    (thesis.nonlinear_response, 500, 20),
    (thesis.dense_linear, 1000, 100),
    (thesis.nonlinear_confounding, 2000, 50),
    (thesis.dense_linear, 71, 4088),
    (thesis.interaction, 500, 500),
]


def draw(scenario, n, p):
    return scenario(np.random.default_rng(0), n=n, p=p, signals=[1, 2, 3])


def seconds(selector, data):
    return best_of(lambda: selector.fit(data.X, data.y))[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1, help="multiplies n and p")
    scale = parser.parse_args().scale
    ours = CalibratedSelector()
    peers = [IPSSSelector(base=base, random_state=0) for base in ("gb", "l1")]
    for selector in (ours, *peers):
        seconds(selector, draw(thesis.dense_linear, 50, 5))
    header("Data", "n", "p", "focikit", "IPSS gb", "Ratio", "IPSS l1", "Ratio")
    for scenario, n, p in CASES:
        n, p = max(30, round(n * scale)), max(10, round(p * scale))
        data = draw(scenario, n, p)
        own = seconds(ours, data)
        theirs = [seconds(peer, data) for peer in peers]
        cells = [cell for time in theirs for cell in (duration(time), f"{time / own:.1f}")]
        row(scenario.__name__, n, p, duration(own), *cells)


if __name__ == "__main__":
    import xgboost  # noqa: F401  # Loaded first, so that its thread pool is limited too.

    with threadpool_limits(1):
        main()
