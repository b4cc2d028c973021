"""Features of z that are learned from the targets, for a regression with little bias.

A test of conditional independence is valid only if √n times the product of two regressions' errors
is small. Plain Fourier features fail at that once z has a few columns, because they spend
themselves evenly on all directions. Four kinds of feature are pooled here:

1. each variable, and a cosine series in its soft rank (or indicators, if it has few values);
2. products of two variables, and Fourier features of all soft ranks, for smooth interactions;
3. Fourier features in a metric that follows the targets' gradients (Radhakrishnan, Beaglehole,
   Pandit and Belkin 2024), for sharp functions of a few directions;
4. a cosine series in each target's prediction from 1 to 3, since with additive noise every
   function of a target depends on z through that prediction alone.

Arrays are (variables, rows).
"""

import itertools

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag, eigh

from focikit.regression.fourier import FourierFeatures, cosine_series
from focikit.regression.ridge import Moments
from focikit.regression.scales import SoftRank

_METRIC_ROWS, _METRIC_STEPS, _METRIC_FEATURES = 1500, 3, 70
_TRANSFORM_TERMS, _FULL_SERIES = 6, 10
_MAX_LEVELS = 100


def default_feature_count(n_rows: int) -> int:
    """Return 160 for 1,000 rows and a sixth more for each tenfold, but at most n/4."""
    return int(max(1, min(100 * n_rows**0.068, n_rows / 4)))


class LearnedFeatures:
    """About ``n_features`` functions of z (d, n) that explain functions of ``targets`` (k, n).

    Call it on columns of ``inputs``, which holds z and then its soft ranks. The targets are soft
    ranks too. Learning uses a sample of the rows.
    """

    def __init__(self, z: np.ndarray, targets: np.ndarray, n_features: int, rng: Generator) -> None:
        d, n = z.shape
        self.inputs = np.vstack([z, *(SoftRank.gentle(v)(v) for v in z)], dtype=np.float32)
        rows = rng.choice(n, min(n, max(3000, n // 8), 100_000), replace=False)
        sample, targets = self.inputs[:, rows], targets[:, rows]
        # Wide z overruns ``n_features`` by as much as the rows allow: too few terms are a bias.
        spare = min(n / 8, 2 * n_features)
        share = min(int(0.35 * n_features / d), n_features // 4)
        self.n_terms = max(int(n > 10 * d), share, min(_FULL_SERIES, int(spare / d)))
        self.pairs = np.triu_indices(d if d * (d - 1) / 2 <= spare else 0, 1)
        self.levels = _few_levels(
            self.inputs[:d], sample[:d], min(_MAX_LEVELS, n // max(10, 4 * d))
        )
        self.fourier: FourierFeatures | None = None
        self.indices: list[tuple[np.ndarray, SoftRank]] = []
        self.index_terms = max(1, n_features // 14)
        if d > 1:
            self.fourier = _joint_features(sample[:d], targets, n_features, rng)
            F = self(sample)
            self.indices = [(c, SoftRank.fit(c @ F)) for c in _best_predictors(F, targets)]

    def __call__(self, V: np.ndarray) -> np.ndarray:
        d = len(V) // 2
        smooth = [d + j for j in range(d) if j not in self.levels]
        parts = [V[:d], V[self.pairs[0]] * V[self.pairs[1]], cosine_series(V[smooth], self.n_terms)]
        parts += [V[j] == levels[2:, None] for j, levels in self.levels.items()]
        simple = sum(map(len, parts))
        size = simple + len(self.fourier or ())
        F = np.empty((size + len(self.indices) * self.index_terms, V.shape[1]), np.float32)
        np.concatenate(parts, out=F[:simple])
        if self.fourier is not None:
            self.fourier(V, out=F[simple:size])
        for (coef, rank), start in zip(
            self.indices, itertools.count(size, self.index_terms), strict=False
        ):
            series = cosine_series(rank(coef @ F[:size])[None], self.index_terms)
            F[start : start + self.index_terms] = series
        return F

    def usable(self, own: np.ndarray) -> np.ndarray:
        """Mark the features for the targets marked in ``own``: all but the others' predictions.

        Two regressions that shared predictions would share their errors, and look dependent.
        """
        series = np.repeat(own, self.index_terms) if self.indices else np.empty(0, bool)
        return np.append(np.ones(len(self(self.inputs[:, :1])) - len(series), bool), series)


def learn_metric(z: np.ndarray, target: np.ndarray, rng: Generator) -> np.ndarray:
    """Return the root (d, d) of the mean outer product of the gradients of E[t | z], E[t² | z].

    Each step fits in the metric of the step before. The root is scaled so that root·z has unit
    total variance.
    """
    d, centered = len(z), target - target.mean()
    moments = np.array([centered, centered**2 / (2 * centered.std() + 1e-12)])
    root, spread = np.eye(d) / np.sqrt(d), np.atleast_2d(np.cov(z.clip(-4, 4)))
    for step in range(_METRIC_STEPS):
        features = _draw_in_metric(rng, _METRIC_FEATURES, root, 0.4 if step else 1.0)
        slopes, outer = features.slopes(z), np.zeros((d, d))
        for coef in _rough_ridge(np.vstack([z, features(z)]), moments):
            weights = (features.frequencies.T * coef[d:]).astype(np.float32)
            gradients = coef[:d, None] + weights @ slopes
            outer += gradients @ gradients.T
        values, vectors = np.linalg.eigh(outer)
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        root /= np.sqrt(np.trace(root @ spread @ root)) + 1e-30
    return root


def _rough_ridge(F: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return coefficients (k, p), under a ridge so heavy that float32 sums are exact enough."""
    F -= F.mean(axis=1, keepdims=True)
    gram = (F @ F.T).astype(np.float64)
    gram += np.diag(1e-2 * gram.diagonal() + 1e-6)
    return np.linalg.solve(gram, F @ targets.T.astype(np.float32)).T


def _draw_in_metric(rng: Generator, count: int, root: np.ndarray, finest: float) -> FourierFeatures:
    features = FourierFeatures.draw(rng, count, len(root), np.geomspace(2, finest, count))
    return FourierFeatures(features.frequencies @ root, features.phases)


def _joint_features(
    z: np.ndarray, targets: np.ndarray, n_features: int, rng: Generator
) -> FourierFeatures:
    """Return the features of kinds 3 and 2, as one map of (z, soft ranks)."""
    count = int(0.35 * n_features / len(targets))
    roots = [learn_metric(z[:, :_METRIC_ROWS], t[:_METRIC_ROWS], rng) for t in targets]
    sharp = [_draw_in_metric(rng, count, root, 0.25) for root in roots]
    even = FourierFeatures.draw(rng, int(0.15 * n_features), len(z), 0.15 * np.sqrt(len(z)))
    frequencies = block_diag(np.vstack([part.frequencies for part in sharp]), even.frequencies)
    return FourierFeatures(frequencies, np.concatenate([part.phases for part in [*sharp, even]]))


def _best_predictors(F: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Return, per target, the coefficients that predict its most predictable transform.

    This is the first canonical variate. It undoes a distortion applied after the noise.
    """
    transforms = np.vstack([cosine_series(t[None], _TRANSFORM_TERMS) for t in targets])
    moments, p = Moments.of_array(F, transforms), len(F)
    coef = moments.solve(1e-5).coef
    explained, total = coef @ moments.covariance[:p, p:], moments.covariance[p:, p:]
    total = total + 1e-7 * np.eye(len(total))
    own = [slice(j, j + _TRANSFORM_TERMS) for j in range(0, len(total), _TRANSFORM_TERMS)]
    return [
        (eigh(explained[s, s], total[s, s])[1][:, -1] @ coef[s]).astype(np.float32) for s in own
    ]


def _few_levels(z: np.ndarray, sample: np.ndarray, limit: int) -> dict[int, np.ndarray]:
    """Return the values of each variable that has at most ``limit``."""
    few = [j for j, v in enumerate(sample) if len(np.unique(v)) <= limit]
    return {j: levels for j in few if len(levels := np.unique(z[j])) <= limit}
