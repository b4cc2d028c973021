"""Layers for a stack of networks, with their gradients written out.

Activations have shape (slots, features, rows), and each slot is a model of its own. The networks
are so small that autograd's bookkeeping would cost more than their arithmetic.
"""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from focikit.confounders.vae.plan import Layers, Trained

aten = torch.ops.aten
MOMENTUM, EPSILON = 0.1, 1e-5


class Memory:
    """Flat buffers for all that a stack learns, so that one call updates or saves all of it.

    Running statistics live here too. Their gradient stays 0, so Adam leaves them alone.
    """

    def __init__(self, slots: int, size_per_slot: int, device: str) -> None:
        self.slots, self.used = slots, 0
        self.zeros = partial(torch.zeros, dtype=torch.float32, device=device)
        self.values, self.gradient = (self.zeros(slots * size_per_slot) for _ in range(2))
        self.owner = self.zeros(slots * size_per_slot, dtype=torch.int64)
        self._ones: dict[int, Tensor] = {}

    def take(self, *shape: int) -> tuple[Tensor, Tensor]:
        """Return views of shape (slots, *shape) for a new parameter and for its gradient."""
        size = math.prod(shape)
        block = slice(self.used, self.used + self.slots * size)
        self.used += self.slots * math.ceil(size / 16) * 16
        self.owner[block].view(self.slots, size).copy_(torch.arange(self.slots)[:, None])
        full = (self.slots, *shape)
        return self.values[block].view(full), self.gradient[block].view(full)

    def row_sums(self, x: Tensor, out: Tensor | None = None) -> Tensor:
        """Sum over the last axis, keeping it.

        A GPU's ``sum`` orders its terms by their address, and so by slot. A product does not.
        """
        rows = x.shape[2]
        if rows not in self._ones:
            self._ones[rows] = self.zeros(self.slots, rows, 1) + 1
        return torch.bmm(x, self._ones[rows], out=out)


class Layer:
    """``forward`` keeps what ``backward`` needs, and ``backward`` may overwrite its argument."""

    def forward(self, x: Tensor, training: bool) -> Tensor:
        raise NotImplementedError

    def backward(self, gradient: Tensor) -> Tensor:
        """Store the parameters' gradients, and return that of the input."""
        raise NotImplementedError

    def export(self, slot: int) -> Trained:
        raise NotImplementedError


class Linear(Layer):
    """Wx + b."""

    def __init__(self, memory: Memory, n_in: int, n_out: int) -> None:
        self.weight, self.weight_gradient = memory.take(n_out, n_in)
        self.bias, self.bias_gradient = memory.take(n_out, 1)
        self.transposed, self.row_sums = self.weight.mT, memory.row_sums

    def load(self, slot: int, weight: np.ndarray, bias: np.ndarray) -> None:
        self.weight[slot], self.bias[slot, :, 0] = torch.from_numpy(weight), torch.from_numpy(bias)

    def forward(self, x: Tensor, training: bool) -> Tensor:
        self.x = x
        return torch.baddbmm(self.bias, self.weight, x)

    def store_gradients(self, gradient: Tensor) -> None:
        torch.bmm(gradient, self.x.mT, out=self.weight_gradient)
        self.row_sums(gradient, self.bias_gradient)

    def backward(self, gradient: Tensor) -> Tensor:
        self.store_gradients(gradient)
        return torch.bmm(self.transposed, gradient)

    def export(self, slot: int) -> Trained:
        return _array(self.weight[slot]), _array(self.bias[slot, :, 0])


class BatchNorm(Layer):
    """``torch.nn.BatchNorm1d``, with each feature of each slot as a channel."""

    def __init__(self, memory: Memory, width: int) -> None:
        self.state, gradients = zip(*(memory.take(width) for _ in range(4)), strict=True)
        self.scale, self.shift, self.mean, self.variance = (x.view(-1) for x in self.state)
        self.scale_gradient, self.shift_gradient = (x.view(-1) for x in gradients[:2])
        self.scale.fill_(1)
        self.variance.fill_(1)

    def forward(self, x: Tensor, training: bool) -> Tensor:
        self.x = x.view(1, -1, x.shape[2])
        y, *self.batch = torch.native_batch_norm(
            self.x, self.scale, self.shift, self.mean, self.variance, training, MOMENTUM, EPSILON
        )
        return y.view_as(x)

    def backward(self, gradient: Tensor) -> Tensor:
        inputs = gradient.view_as(self.x), self.x, self.scale, None, None, *self.batch
        dx, scale, shift = aten.native_batch_norm_backward.default(
            *inputs, True, EPSILON, (True, True, True)
        )
        self.scale_gradient.copy_(scale)
        self.shift_gradient.copy_(shift)
        return dx.view_as(gradient)

    def export(self, slot: int) -> Trained:
        scale, shift, mean, variance = (_array(x[slot]) for x in self.state)
        slope = scale / np.sqrt(variance + EPSILON)
        return slope, shift - slope * mean


class SiLU(Layer):
    """x·sigmoid(x)."""

    def forward(self, x: Tensor, training: bool) -> Tensor:
        self.x = x
        return torch.nn.functional.silu(x)

    def backward(self, gradient: Tensor) -> Tensor:
        return aten.silu_backward.default(gradient, self.x)

    def export(self, slot: int) -> Trained:
        return "silu"


class Softplus(Layer):
    """log(1 + exp(x)), as x - log(sigmoid(x)): the sigmoid is also the slope."""

    def forward(self, x: Tensor, training: bool) -> Tensor:
        x = x.clamp_(min=-30)
        self.slope = torch.sigmoid(x)
        return x.sub_(self.slope.log())

    def backward(self, gradient: Tensor) -> Tensor:
        return gradient.mul_(self.slope)

    def export(self, slot: int) -> Trained:
        return "softplus"


def build(memory: Memory, n_in: int, layers: Layers) -> list[Any]:
    """Return the layers that a description names, for ``n_in`` input features."""
    built: list[Layer] = []
    for layer in layers:
        if isinstance(layer, int):
            built.append(Linear(memory, n_in, layer))
            n_in = layer
        elif layer == "norm":
            built.append(BatchNorm(memory, n_in))
        else:
            built.append({"silu": SiLU, "softplus": Softplus}[layer]())
    return built


def size_bound(n_in: int, layers: Layers) -> int:
    """Return a number of values per slot that is enough for ``build``, padding included."""
    size = 0
    for layer in layers:
        if isinstance(layer, int):
            size, n_in = size + (n_in + 1) * layer + 32, layer
        elif layer == "norm":
            size += 4 * (n_in + 16)
    return size


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.cpu().numpy().astype(np.float64)
