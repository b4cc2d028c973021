"""What to train and what training returns, as plain data that needs no torch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from focikit._columns import Columns

# A number is a linear layer of that width, "norm" is batch normalisation, and the rest are
# activations. The layers that put out the posterior and the reconstruction are implied.
Layers = tuple[int | str, ...]


@dataclass(frozen=True)
class Architecture:
    """Hidden layers, the decoder's noise model, and the training settings that suit them."""

    encoder: Layers
    decoder: Layers
    learn_noise: bool
    linear_start: bool
    learning_rate: float
    patience: int
    # On few rows an epoch is a step or two, so patience also lasts at least this many steps.
    patience_steps: int = 0


def mirrored(widths: tuple[int, ...]) -> Architecture:
    """Return the default architecture: SiLU layers of these widths, reversed in the decoder."""
    encoder = tuple(part for width in widths for part in (width, "silu"))
    decoder = tuple(part for width in widths[::-1] for part in (width, "silu"))
    return Architecture(
        encoder,
        decoder,
        learn_noise=True,
        linear_start=True,
        learning_rate=3e-3,
        patience=10,
        patience_steps=100,
    )


ARCHITECTURES = {
    "default": mirrored((64, 64)),
    # Geng (2021), Table 4.16. Its second layer must put out 128 units to fit the third.
    "thesis": Architecture(
        encoder=(256, "softplus", 128, "norm", "softplus", 64, "norm", "softplus", 8),
        decoder=(8, 8, 16, "softplus", "norm", 64, "softplus", "norm", 128, "softplus", "norm"),
        learn_noise=False,
        linear_start=False,
        learning_rate=1e-3,
        patience=5,
    ),
}


@dataclass(frozen=True)
class Plan:
    """Everything that the models of one stack share. It fixes the shape of every tensor."""

    architecture: Architecture
    prior: str
    n_features: int
    n_train: int
    n_validation: int
    batch_size: int
    max_epochs: int
    latent_width: int
    device: str

    @property
    def n_steps(self) -> int:
        """The whole batches in an epoch."""
        return self.n_train // self.batch_size

    @property
    def patience(self) -> float:
        """The epochs without a gain after which a model stops."""
        return max(self.architecture.patience, self.architecture.patience_steps / self.n_steps)


class Job(NamedTuple):
    """What is one model's own. ``n_linear`` of its latent units start as linear factors."""

    data: np.ndarray
    n_components: int
    n_linear: int
    seed: int


# A trained layer: an activation's name, or (weight, bias). A weight of one dimension is diagonal.
Trained = str | tuple[np.ndarray, np.ndarray]


class Fit(NamedTuple):
    """A model at its best epoch. The encoder puts out k means, then k log deviations.

    ``means`` describes those means over the model's own data.
    """

    encoder: list[Trained]
    means: Columns
    epochs: int
    validation_loss: float

    def posterior(self, S: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the log deviation of q(z | x), each of shape (n, k)."""
        blocks = [self._encode(S[start : start + 256]) for start in range(0, len(S), 256)]
        mean, log_deviation = np.hsplit(np.vstack(blocks), 2)
        return mean, log_deviation

    def _encode(self, x: np.ndarray) -> np.ndarray:
        for layer in self.encoder:
            if isinstance(layer, str):
                x = _activate(layer, x)
            else:
                weight, bias = layer
                x = x @ weight.T if weight.ndim == 2 else x * weight
                x += bias
        return x


def _activate(name: str, x: np.ndarray) -> np.ndarray:
    """Apply SiLU, x / d, or softplus, x + log(d), in place, where d = 1 + exp(-x)."""
    d = np.negative(np.maximum(x, -50, out=x))
    np.exp(d, out=d)
    d += 1
    return np.divide(x, d, out=x) if name == "silu" else np.add(x, np.log(d, out=d), out=x)
