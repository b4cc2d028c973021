"""The one training loop, for one model or many, on a CPU or a GPU.

Training amplifies rounding, and kernels are chosen by shape. So the shape of a stack follows
from its plan alone, never from how many models fill it, and nothing is summed across slots.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from threading import Lock

import numpy as np
import torch

from focikit._columns import describe
from focikit.confounders.vae.network import Network
from focikit.confounders.vae.plan import Fit, Job, Plan

BLOCK_ROWS = 1024
MIN_GAIN = 1e-3
# A process can capture only one CUDA graph at a time, and one stack keeps a GPU busy.
_GPU = Lock()


def resolve_device(device: str) -> str:
    """Return "cpu" or "cuda"."""
    if device == "cpu":
        return device
    if device == "cuda" and not torch.cuda.is_available():
        raise ValueError(
            f"device is cuda, but torch {torch.__version__} finds no CUDA GPU: use cpu or auto"
        )
    return "cuda" if torch.cuda.is_available() else "cpu"


def train(plan: Plan, jobs: Sequence[Job], slots: int) -> list[Fit]:
    """Train up to ``slots`` models together, and return each at its best epoch."""
    with _GPU if plan.device == "cuda" else nullcontext(), _one_thread(), torch.inference_mode():
        stack = Stack(plan, jobs, slots)
        memory = stack.network.memory
        best, best_losses = memory.values.clone(), np.full(slots, np.inf)
        epochs, stalled = np.zeros(slots, dtype=int), np.zeros(slots, dtype=int)
        running = np.arange(slots) < len(jobs)
        while running.any():
            stack.run_epoch(np.flatnonzero(running))
            losses = stack.validation_losses()
            improved = running & (losses < best_losses - MIN_GAIN)
            if improved.any():
                chosen = torch.from_numpy(improved).to(plan.device)[memory.owner]
                best = torch.where(chosen, memory.values, best)
            best_losses[improved] = losses[improved]
            epochs += running
            stalled = np.where(improved, 0, stalled + 1)
            running &= (stalled < plan.patience) & (epochs < plan.max_epochs)
        memory.values.copy_(best)
        return list(stack.export(jobs, epochs.tolist(), best_losses.tolist()))


class Stack:
    """A network with its data on the device, and one random stream for each model."""

    def __init__(self, plan: Plan, jobs: Sequence[Job], slots: int) -> None:
        self.plan, self.network = plan, Network(plan, slots)
        zeros, n_steps = self.network.memory.zeros, plan.n_steps
        self.training = zeros(slots, plan.n_train, plan.n_features)
        self.validation = zeros(slots, plan.n_features, plan.n_validation)
        self.validation_noise = zeros(slots, plan.latent_width, plan.n_validation)
        self.shuffled = zeros(slots, n_steps * plan.batch_size, plan.n_features)
        self.noise = zeros(slots, n_steps, plan.latent_width, plan.batch_size)
        self.batches = list(
            zip(self.shuffled.mT.split(plan.batch_size, dim=2), self.noise.unbind(1), strict=True)
        )
        self.step = _captured(self.network) if plan.device == "cuda" else self.network.step
        self.streams = [self._load(slot, job) for slot, job in enumerate(jobs)]

    def _load(self, slot: int, job: Job) -> torch.Generator:
        rng = np.random.default_rng(job.seed)
        rows = torch.from_numpy(job.data.astype(np.float32)[rng.permutation(len(job.data))])
        self.training[slot] = rows[: self.plan.n_train]
        self.validation[slot] = rows[self.plan.n_train :].T
        self.network.initialize(slot, job, rng)
        stream = torch.Generator(self.plan.device).manual_seed(job.seed)
        # The same draws at every epoch, so that the losses differ by the weights alone.
        self.validation_noise[slot].normal_(generator=stream)
        return stream

    def run_epoch(self, running: np.ndarray) -> None:
        """Pass once over the shuffled rows. Those that fill no whole batch sit this epoch out."""
        for slot in running.tolist():
            stream = self.streams[slot]
            order = torch.randperm(self.plan.n_train, generator=stream, device=self.plan.device)
            order = order[: self.shuffled.shape[1]]
            torch.index_select(self.training[slot], 0, order, out=self.shuffled[slot])
            self.noise[slot].normal_(generator=stream)
        for x, noise in self.batches:
            self.network.x.copy_(x)
            self.network.noise.copy_(noise)
            self.step()

    def validation_losses(self) -> np.ndarray:
        """Return each slot's negative ELBO per validation row."""
        blocks = (x.split(BLOCK_ROWS, 2) for x in (self.validation, self.validation_noise))
        total = torch.stack([self.network.loss(*block) for block in zip(*blocks, strict=True)])
        return total.cpu().numpy().sum(axis=0, dtype=np.float64) / self.plan.n_validation

    def export(self, jobs: Sequence[Job], epochs: list[int], losses: list[float]) -> Iterator[Fit]:
        """Yield each model, with the moments of its posterior means over all of its rows."""
        blocks = self.training.mT.split(BLOCK_ROWS, 2) + self.validation.split(BLOCK_ROWS, 2)
        means = torch.cat([self.network.encode(block)[0] for block in blocks], dim=2)
        for slot, job in enumerate(jobs):
            encoder = self.network.export(slot, job.n_components)
            latent = describe(means[slot, : job.n_components].cpu().numpy().T)
            yield Fit(encoder, latent, epochs[slot], losses[slot])


def _captured(network: Network) -> Callable[[], None]:
    """Record a step as a CUDA graph, which launches all of its kernels with one call."""
    state = [network.memory.values, network.steps, *network.moments]
    saved = [tensor.clone() for tensor in state]
    # Capture needs a step to have run, so that cuBLAS has set itself up. It is then undone.
    network.step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        network.step()
    for tensor, values in zip(state, saved, strict=True):
        tensor.copy_(values)
    return graph.replay


@contextmanager
def _one_thread() -> Iterator[None]:
    """Threads only slow operations this small, and their number would change the rounding."""
    threads = torch.get_num_threads()
    if threads > 1:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if threads > 1:
            torch.set_num_threads(threads)
