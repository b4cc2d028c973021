"""A stack of variational autoencoders: the negative ELBO, its gradient and one step of Adam."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from focikit.confounders.vae.layers import MOMENTUM, Linear, Memory, build, size_bound
from focikit.confounders.vae.plan import Job, Plan, Trained
from focikit.confounders.vae.start import MIN_NOISE_VARIANCE, starting_weights

ROOT_2, MEAN_ABS = math.sqrt(2), math.sqrt(2 / math.pi)


class NormalPrior:
    """N(0, 1). ``cross_entropy`` is -E log p(z) for z ~ N(mean, deviation²)."""

    @staticmethod
    def cross_entropy(mean: Tensor, deviation: Tensor) -> Tensor:
        return (mean * mean + deviation * deviation + math.log(2 * math.pi)) / 2

    @staticmethod
    def slopes(mean: Tensor, deviation: Tensor) -> tuple[Tensor, Tensor]:
        """Return the derivatives of the cross-entropy by the mean and by the deviation."""
        return mean, deviation


class LaplacePrior:
    """The Laplace distribution of variance 1. E|z| is the mean of a folded normal."""

    @classmethod
    def cross_entropy(cls, mean: Tensor, deviation: Tensor) -> Tensor:
        by_mean, by_deviation = cls.slopes(mean, deviation)
        return mean * by_mean + deviation * by_deviation + math.log(ROOT_2)

    @staticmethod
    def slopes(mean: Tensor, deviation: Tensor) -> tuple[Tensor, Tensor]:
        ratio = mean / (deviation * ROOT_2)
        return ROOT_2 * torch.erf(ratio), ROOT_2 * MEAN_ABS * torch.exp(-ratio * ratio)


class Network:
    """``slots`` independent models. A mask switches off the latent units beyond a model's own.

    A step reads its batch from ``x``, shape (slots, p, batch), and standard normal draws from
    ``noise``, shape (slots, width, batch). Both stay in place, so that a CUDA graph can replay it.
    """

    def __init__(self, plan: Plan, slots: int) -> None:
        self.architecture, self.width = plan.architecture, plan.latent_width
        p = plan.n_features
        encoder = p, (*self.architecture.encoder, 2 * self.width)
        decoder = self.width, (*self.architecture.decoder, p)
        size = size_bound(*encoder) + size_bound(*decoder) + p + 16
        self.memory = memory = Memory(slots, size, plan.device)
        self.encoder, self.decoder = build(memory, *encoder), build(memory, *decoder)
        self.noise_variance = memory.take(p, 1)[0].fill_(1)
        self.prior = NormalPrior if plan.prior == "normal" else LaplacePrior
        self.mask = memory.zeros(slots, self.width, 1)
        self.x = memory.zeros(slots, p, plan.batch_size)
        self.noise = memory.zeros(slots, self.width, plan.batch_size)
        self.moments = [memory.zeros(slots * size) for _ in range(2)]
        self.steps, self.one = memory.zeros(()), memory.zeros(()) + 1
        self.batch_size = self.one * plan.batch_size

    def initialize(self, slot: int, job: Job, rng: np.random.Generator) -> None:
        """Put a new model into a slot."""
        linear = [layer for layer in self.encoder + self.decoder if isinstance(layer, Linear)]
        weights = starting_weights(self.architecture, job, self.width, rng)
        for layer, (weight, bias) in zip(linear, weights, strict=True):
            layer.load(slot, weight, bias)
        self.mask[slot, : job.n_components] = 1

    def loss(self, x: Tensor, noise: Tensor) -> Tensor:
        """Return each model's negative ELBO, summed over the rows, in nats."""
        mean, log_deviation, deviation, residual = self._forward(x, noise, training=False)
        variance = self.noise_variance
        misfit = (residual * residual / variance + torch.log(2 * math.pi * variance)) / 2
        entropy = log_deviation + math.log(2 * math.pi * math.e) / 2
        divergence = (self.prior.cross_entropy(mean, deviation) - entropy) * self.mask
        row_sums = self.memory.row_sums
        return row_sums(row_sums(torch.cat([misfit, divergence], dim=1)).mT).flatten()

    def store_gradients(self) -> None:
        """Differentiate the batch's summed loss, and update the running statistics."""
        mean, _, deviation, residual = self._forward(self.x, self.noise, training=True)
        gradient = residual / self.noise_variance
        for layer in reversed(self.decoder):
            gradient = layer.backward(gradient)
        by_mean, by_deviation = self.prior.slopes(mean, deviation)
        by_log = torch.addcmul(by_deviation, gradient, self.noise).mul_(deviation).sub_(self.one)
        gradient = torch.cat([gradient.add_(by_mean).mul_(self.mask), by_log.mul_(self.mask)], 1)
        for layer in self.encoder[:0:-1]:
            gradient = layer.backward(gradient)
        self.encoder[0].store_gradients(gradient)
        if self.architecture.learn_noise:
            # The likeliest variance is the mean squared residual, so it needs no gradient.
            squares = self.memory.row_sums(residual.mul_(residual)).div_(self.batch_size)
            self.noise_variance.lerp_(squares, MOMENTUM).clamp_(min=MIN_NOISE_VARIANCE)

    def step(self) -> None:
        """Take one step of Adam, which is blind to the factor between a sum and a mean."""
        self.store_gradients()
        # The kernel behind Adam(fused=True), whose Python wrapper costs more than the update.
        torch._fused_adam_(
            [self.memory.values],
            [self.memory.gradient],
            self.moments[:1],
            self.moments[1:],
            [],
            [self.steps.add_(self.one)],
            lr=self.architecture.learning_rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8 * self.x.shape[2],
            amsgrad=False,
            maximize=False,
        )

    def export(self, slot: int, n_components: int) -> list[Trained]:
        """Return one model's encoder as arrays, without the masked units."""
        *hidden, (weight, bias) = (layer.export(slot) for layer in self.encoder)
        rows = np.r_[:n_components, self.width : self.width + n_components]
        return [*hidden, (weight[rows], bias[rows])]

    def encode(self, x: Tensor, training: bool = False) -> Sequence[Tensor]:
        """Return the posterior's mean and log deviation, each of shape (slots, width, rows)."""
        for layer in self.encoder:
            x = layer.forward(x, training)
        return x.chunk(2, dim=1)

    def _forward(self, x: Tensor, noise: Tensor, training: bool) -> tuple[Tensor, ...]:
        mean, log_deviation = self.encode(x, training)
        # A masked unit is untrained, so its deviation could overflow and turn 0·∞ into NaN.
        deviation = log_deviation.mul(self.mask).exp_()
        y = torch.addcmul(mean, deviation, noise).mul_(self.mask)
        for layer in self.decoder:
            y = layer.forward(y, training)
        return mean, log_deviation, deviation, y.sub_(x)
