"""Train the network behind `direction` on simulated pairs, and write its weights into focikit.

python scripts/fit_direction.py [--pairs 80000]

It takes about half an hour on one core. Run it after any change to the features or the prior.
"""

import argparse
from itertools import pairwise

import numpy as np
import torch
from direction_prior import draw_pair
from threadpoolctl import threadpool_limits

from focikit.causal.pair_features import describe, untie
from focikit.causal.pair_odds import WEIGHTS, network_inputs

BATCH, MEMBERS, WIDTH, EPOCHS = 2000, 5, 48, 30


def simulate(batch):
    """Return the features of a batch of pairs, shape (pairs, 2, features): true way first."""
    features = []
    for rng in np.random.default_rng([0, batch]).spawn(BATCH):
        a, b = draw_pair(rng)
        if min(len(np.unique(a)), len(np.unique(b))) > 2:
            features.append([describe(a, untie(a, b, rng)), describe(b, untie(b, a, rng))])
    return np.array(features)


def train(inputs, seed):
    """Fit one member by maximum likelihood. Inputs are (pairs, 2, features): true way first."""
    torch.manual_seed(seed)
    sizes = [inputs.shape[-1], WIDTH, WIDTH, 1]
    layers = [torch.nn.Linear(a, b) for a, b in pairwise(sizes)]
    network = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.3, fused=True)
    n_batches = len(inputs) // 256
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, EPOCHS * n_batches)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(inputs)).tensor_split(n_batches):
            batch = inputs[rows]
            # Noise keeps the network from leaning on fine points of the simulation.
            output = network(batch + 0.1 * torch.randn_like(batch))
            optimizer.zero_grad()
            torch.nn.functional.softplus(output[:, 1] - output[:, 0]).mean().backward()
            optimizer.step()
            schedule.step()
    return [parameter.detach().numpy() for parameter in network.parameters()][:-1]


def fit(features):
    """Return the arrays that ``pair_odds`` reads."""
    sums, gaps = features.sum(axis=1), features[:, 0] - features[:, 1]
    center = np.append(sums.mean(axis=0), np.zeros(gaps.shape[1]))
    scale = np.append(sums.std(axis=0), np.sqrt(np.mean(gaps**2, axis=0))) + 1e-6
    inputs = torch.tensor(network_inputs(features, center, scale), dtype=torch.float32)
    members = [train(inputs, seed) for seed in range(MEMBERS)]
    names = "first", "first_bias", "second", "second_bias", "last"
    stacked = dict(zip(names, map(np.stack, zip(*members, strict=True)), strict=True))
    return {"center": center, "scale": scale, **stacked}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=80_000)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        batches = [simulate(batch) for batch in range(arguments.pairs // BATCH)]
        np.savez(WEIGHTS, **fit(np.concatenate(batches)))
