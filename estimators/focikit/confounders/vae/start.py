"""A model's starting weights: random, or for SiLU layers the linear solution.

From random weights, a network on few rows overfits before it finds a weak factor, and early
stopping keeps noise. Since silu(a) - silu(-a) = a, two units per layer can instead carry each
factor exactly, and training only has to add what is not linear.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from focikit.confounders.spectrum import Spectrum
from focikit.confounders.vae.plan import Architecture, Job, Layers

# Without a floor, copying one discrete or repeated column into z would earn unbounded likelihood.
MIN_NOISE_VARIANCE = 0.05
Weights = list[tuple[np.ndarray, np.ndarray]]


class LinearModel(NamedTuple):
    """Probabilistic PCA: x ≈ loadings·z, and z given x is N(projection·x, deviation²)."""

    projection: np.ndarray
    deviation: np.ndarray
    loadings: np.ndarray


def starting_weights(
    architecture: Architecture, job: Job, width: int, rng: np.random.Generator
) -> Weights:
    """Return (weight, bias) for each linear layer, with the latent units padded to ``width``."""
    p, k = job.data.shape[1], job.n_components
    encoder = _random(p, (*architecture.encoder, 2 * width), rng)
    decoder = _random(k, (*architecture.decoder, p), rng)
    decoder[0] = np.pad(decoder[0][0], ((0, 0), (0, width - k))), decoder[0][1]
    if architecture.linear_start:
        _start_linear(encoder, decoder, job.data, job.n_linear)
    return encoder + decoder


def _random(n_in: int, layers: Layers, rng: np.random.Generator) -> Weights:
    """Draw as ``torch.nn.Linear`` does: uniformly within 1 / √(inputs)."""
    widths = [n_in, *(layer for layer in layers if isinstance(layer, int))]
    return [
        (rng.uniform(-1, 1, (b, a)) / np.sqrt(a), rng.uniform(-1, 1, b) / np.sqrt(a))
        for a, b in pairwise(widths)
    ]


def _start_linear(encoder: Weights, decoder: Weights, S: np.ndarray, n_factors: int) -> None:
    """Change random weights, in place, so that they nearly compute probabilistic PCA of S.

    The leading ``n_factors`` are put in, as far as the narrowest layer has room.
    """
    room = min((len(bias) // 2 for _, bias in encoder[:-1]), default=n_factors)
    rank = min(n_factors, room)
    model, width = _linear_model(S, rank), decoder[0][0].shape[1]
    _carry(encoder, model.projection, np.eye(2 * width, rank))
    _carry(decoder, np.eye(rank, width), model.loadings)
    encoder[-1][1][width : width + rank] = np.log(model.deviation)


def _linear_model(S: np.ndarray, rank: int) -> LinearModel:
    """Return the maximum-likelihood fit of Tipping and Bishop (1999)."""
    variances, axes = Spectrum(S).axes(max(rank, 1))
    left_over = np.vdot(S, S) / len(S) - variances[:rank].sum()
    noise = max(left_over / (S.shape[1] - rank), MIN_NOISE_VARIANCE)
    # Clipping outliers can leave count_factors with more factors than S has axes.
    missing = max(0, rank - len(axes))
    axes = np.pad(axes[:rank], ((0, missing), (0, 0)))
    variances = np.pad(variances[:rank], (0, missing)).clip(min=noise)
    loadings = axes.T * np.sqrt(variances - noise)
    return LinearModel((loadings / variances).T, np.sqrt(noise / variances), loadings)


def _carry(layers: Weights, first: np.ndarray, last: np.ndarray) -> None:
    """Make the layers compute last·first·x, plus a tenth of their random function."""
    rank = len(first)
    reader = first
    for weight, bias in layers[:-1]:
        weight[: 2 * rank], bias[: 2 * rank] = np.vstack([reader, -reader]), 0
        reader = np.eye(rank, len(bias)) - np.eye(rank, len(bias), rank)
    weight, bias = layers[-1]
    weight[:], bias[:] = 0.1 * weight + last @ reader, 0
