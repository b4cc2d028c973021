"""RCoT against causal-learn's: CPU time, and with --rates the rejections on the same data sets.

pip install causal-learn
python benchmarks/dependence.py [--sizes 1000 10000 100000] [--rates 200]
"""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

from focibench.scenarios.triples import common_cause
from focikit import rcot

MODELS = {
    "weak null": {"model": "mean", "noise": 1.0},
    "alternative": {"model": "mean", "noise": 1.0, "link": 0.5},
    "strong null": {"model": "sum"},
}


def peer(data):
    from causallearn.utils.RCIT.RCIT import RCIT

    return RCIT(rcit=False).compute_pvalue(data.X, data.y[:, None], data.given)[0]


def plain(data):
    return rcot(data.X, data.y, data.given, method="plain", random_state=0).pvalue


def default(data):
    return rcot(data.X, data.y, data.given, random_state=0).pvalue


def median_seconds(tests, data, repeats):
    """Time the tests in turn, so that a change in the machine's load touches all alike."""
    seconds = np.empty((repeats + 1, len(tests)))
    for repeat, column in np.ndindex(seconds.shape):
        start = time.process_time()
        tests[column](data)
        seconds[repeat, column] = time.process_time() - start
    return np.median(seconds[1:], axis=0)


def print_times(sizes):
    print("| n | data | causal-learn, ms | plain: times as fast | default: times as fast |")
    print("|---|---|---|---|---|")
    for n in sizes:
        for name in ("weak null", "alternative"):  # a small p-value costs the default one more step
            data = common_cause(np.random.default_rng(0), n=n, **MODELS[name])
            base, *ours = median_seconds([peer, plain, default], data, max(5, 30_000 // n))
            ratios = " | ".join(f"{base / seconds:.1f}" for seconds in ours)
            print(f"| {n:,} | {name} | {1000 * base:.0f} | {ratios} |")


def print_rates(sizes, replicates):
    print("| model | n | given | causal-learn | default |\n|---|---|---|---|---|")
    for name, model in MODELS.items():
        for n, d in ((n, d) for n in sizes for d in (1, 3, 5)):
            pvalues = []
            for rng in np.random.default_rng([n, d]).spawn(replicates):
                data = common_cause(rng, n=n, n_given=d, **model)
                pvalues.append([peer(data), default(data)])
            rates = " | ".join(f"{rate:.3f}" for rate in np.less_equal(pvalues, 0.05).mean(axis=0))
            print(f"| {name} | {n:,} | {d} | {rates} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--rates", type=int, metavar="REPLICATES")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if arguments.rates:
            print_rates(arguments.sizes, arguments.rates)
        else:
            print_times(arguments.sizes)
