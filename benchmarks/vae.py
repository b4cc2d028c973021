"""VAEConfounder.fit_many against a plain PyTorch loop that trains one model at a time.

Both sides get the same data, split, layers, starting weights, batch size and number of epochs.
The models are those of thesis_exp7: dimensions 1 to 20 on `nonlinear_response`. The plain loop
keeps its data on the device and uses no DataLoader. The CPU runs on one thread.

    python benchmarks/vae.py [--devices cpu cuda] [--epochs 20] [--n 10000]
"""

import argparse
import copy
import math
import time

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from focibench.scenarios.thesis import nonlinear_response
from focikit import VAEConfounder
from focikit._checks import draw_seed
from focikit.confounders.vae.plan import ARCHITECTURES
from focikit.confounders.vae.start import MIN_NOISE_VARIANCE, starting_weights

BATCH = 128


def sequential(width, layers):
    modules = []
    for layer in layers:
        if isinstance(layer, int):
            modules.append(nn.Linear(width, layer))
            width = layer
        elif layer == "norm":
            modules.append(nn.BatchNorm1d(width))
        else:
            modules.append(nn.SiLU() if layer == "silu" else nn.Softplus())
    return nn.Sequential(*modules)


class PlainVAE(nn.Module):
    def __init__(self, architecture, p, k):
        super().__init__()
        self.encoder = sequential(p, (*architecture.encoder, 2 * k))
        self.decoder = sequential(k, (*architecture.decoder, p))
        self.learn_noise = architecture.learn_noise
        self.register_buffer("variance", torch.ones(p))

    def forward(self, x):
        """Return the negative ELBO per row, without the likelihood's normalising term."""
        mean, log_deviation = self.encoder(x).chunk(2, dim=1)
        deviation = log_deviation.exp()
        squares = (self.decoder(mean + deviation * torch.randn_like(mean)) - x) ** 2
        divergence = (mean**2 + deviation**2 - 1 - 2 * log_deviation).sum()
        loss = ((squares / self.variance).sum() + divergence) / (2 * len(x))
        if self.training and self.learn_noise:
            variance = self.variance.lerp(squares.detach().mean(0), 0.1)
            self.variance = variance.clamp(min=MIN_NOISE_VARIANCE)
        return loss


def plain_start(architecture, S, k, seed):
    """Return a model and the shuffled rows, as VAEConfounder starts with them."""
    rng = np.random.default_rng(draw_seed(seed))
    rows = S[rng.permutation(len(S))]
    weights = starting_weights(architecture, VAEConfounder(k)._job(S), k, rng)
    model = PlainVAE(architecture, S.shape[1], k)
    linear = [module for module in model.modules() if isinstance(module, nn.Linear)]
    for module, (weight, bias) in zip(linear, weights, strict=True):
        module.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return model, torch.tensor(rows, dtype=torch.float32)


def plain_fit(name, X, k, seed, epochs, device):
    architecture = ARCHITECTURES[name]
    model, rows = plain_start(architecture, (X - X.mean(0)) / X.std(0), k, seed)
    model, rows = model.to(device), rows.to(device)
    training, validation = rows.tensor_split([len(X) - round(0.2 * len(X))])
    optimizer = torch.optim.Adam(model.parameters(), lr=architecture.learning_rate)
    best_loss, best_state = math.inf, None
    for _ in range(epochs):
        model.train()
        shuffled = training[torch.randperm(len(training), device=device)]
        for batch in shuffled[: len(training) // BATCH * BATCH].split(BATCH):
            optimizer.zero_grad()
            model(batch).backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            loss = (model(validation) + torch.log(2 * math.pi * model.variance).sum() / 2).item()
        if loss < best_loss:
            best_loss, best_state = loss, copy.deepcopy(model.state_dict())
    model.load_state_dict(best_state)
    return best_loss


def plain(name, Xs, dims, epochs, device):
    return [plain_fit(name, X, dims[i], i, epochs, device) for i, X in enumerate(Xs)]


def stacked(name, Xs, dims, epochs, device):
    settings = dict(architecture=name, max_epochs=epochs, patience=epochs, device=device)
    models = [VAEConfounder(k, random_state=i, **settings) for i, k in enumerate(dims)]
    VAEConfounder.fit_many(models, Xs)
    return [model.diagnostics_["validation_loss"] for model in models]


def compare(name, device, n_models, n, epochs):
    Xs = [nonlinear_response(np.random.default_rng(i), n=n).X for i in range(n_models)]
    dims = np.linspace(1, 20, n_models).round().astype(int).tolist()
    seconds, losses = [], []
    for method in (plain, stacked):
        method(name, Xs[:1], dims[:1], 1, device)
        start = time.perf_counter()
        losses.append(np.mean(method(name, Xs, dims, epochs, device)))
        seconds.append(time.perf_counter() - start)
    hardware = torch.cuda.get_device_name() if device == "cuda" else "CPU, one thread"
    print(
        f"| {hardware} | {name} | {n_models} | {seconds[0]:.2f} | {seconds[1]:.2f} "
        f"| {seconds[0] / seconds[1]:.1f} | {losses[0]:.3f} | {losses[1]:.3f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    available = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    parser.add_argument("--devices", nargs="+", choices=available, default=available)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--n", type=int, default=10_000)
    parser.add_argument("--cpu-models", type=int, default=4)
    parser.add_argument("--gpu-models", type=int, default=40)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    print(f"torch {torch.__version__}, n = {args.n}, p = 20, {args.epochs} epochs\n")
    print(
        "| Device | Network | Models | Plain, s | focikit, s | Ratio | Plain loss | focikit loss |"
    )
    print("|---" * 8 + "|")
    with threadpool_limits(1):
        for device in args.devices:
            n_models = args.gpu_models if device == "cuda" else args.cpu_models
            for name in ARCHITECTURES:
                compare(name, device, n_models, args.n, args.epochs)


if __name__ == "__main__":
    main()
