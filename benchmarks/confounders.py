"""Each confounder estimator's fit_transform against its scikit-learn peer, on one thread.

The peers standardise first, as focikit does, and keep their other defaults. Agreement is the
smallest canonical correlation between the two estimates of three components.

    python benchmarks/confounders.py [--scale 1]
"""

import argparse

import numpy as np
from sklearn.decomposition import PCA, FactorAnalysis, KernelPCA
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from focibench.scenarios.thesis import dense_linear
from focikit import FactorConfounder, KernelPCAConfounder, PCAConfounder
from focikit.confounders.recovery import canonical_correlations
from timing import best_of

SHAPES = [(250, 20), (10_000, 100), (200_000, 20), (71, 4088), (2000, 1000)]


def pairs(n):
    """Yield an estimator, the name of a peer, and the peer's steps."""
    yield PCAConfounder(3), "PCA", [PCA(3, random_state=0)]
    yield FactorConfounder(3), "FactorAnalysis", [FactorAnalysis(3)]
    kernel = KernelPCAConfounder(3, random_state=0)
    landmarks = Nystroem(n_components=min(n, kernel.n_landmarks), random_state=0)
    yield kernel, "Nystroem, PCA", [landmarks, PCA(3, random_state=0)]
    if 1000 < n <= 10_000:
        yield kernel, "KernelPCA", [KernelPCA(3, kernel="rbf", random_state=0)]


def measure(estimator, X):
    """Return the estimate and its best time after a warm-up."""
    estimator.fit_transform(X)
    return best_of(lambda: estimator.fit_transform(X))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1, help="multiplies n and p")
    scale = parser.parse_args().scale
    print("| n | p | Estimator | Peer | focikit, ms | Peer, ms | Ratio | Agreement |")
    print("|---" * 8 + "|")
    for shape in SHAPES:
        n, p = (max(10, round(size * scale)) for size in shape)
        X = dense_linear(np.random.default_rng(0), n=n, p=p, signals=[1]).X
        for estimator, name, steps in pairs(n):
            ours, seconds = measure(estimator, X)
            theirs, peer_seconds = measure(make_pipeline(StandardScaler(), *steps), X)
            print(
                f"| {n} | {p} | {type(estimator).__name__} | {name} | {1e3 * seconds:.1f} "
                f"| {1e3 * peer_seconds:.1f} | {peer_seconds / seconds:.1f} "
                f"| {canonical_correlations(ours, theirs).min():.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
