"""The VAE on the CPU, against autograd, torch.distributions and known confounders."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA, FactorAnalysis
from torch import nn
from torch.distributions import Laplace, Normal, kl_divergence

from focibench.scenarios.thesis import dense_linear, nonlinear_confounding, nonlinear_response
from focikit import PCAConfounder, VAEConfounder
from focikit.confounders.base import scale_latent
from focikit.confounders.recovery import canonical_correlations
from focikit.confounders.vae import training
from focikit.confounders.vae.layers import Linear
from focikit.confounders.vae.network import Network
from focikit.confounders.vae.plan import ARCHITECTURES, Fit, Job, Plan
from focikit.confounders.vae.training import train

P, K, WIDTH, BATCH = 20, 3, 5, 32


def linear_data(seed=0, n=400):
    return dense_linear(np.random.default_rng(seed), n=n, p=P, signals=[1]).X


def vae(k=3, **settings):
    return VAEConfounder(k, **{"device": "cpu", "random_state": 0, **settings})


def reference_modules(name):
    """The encoder and decoder from torch.nn. The second pair is Table 4.16."""
    L, N, A, S = nn.Linear, nn.BatchNorm1d, nn.SiLU, nn.Softplus
    if name == "default":
        encoder = [L(P, 64), A(), L(64, 64), A(), L(64, 2 * WIDTH)]
        decoder = [L(WIDTH, 64), A(), L(64, 64), A(), L(64, P)]
    else:
        encoder = [L(P, 256), S(), L(256, 128), N(128), S(), L(128, 64), N(64), S(), L(64, 8)]
        encoder += [L(8, 2 * WIDTH)]
        decoder = [L(WIDTH, 8), L(8, 8), L(8, 16), S(), N(16), L(16, 64), S(), N(64)]
        decoder += [L(64, 128), S(), N(128), L(128, P)]
    return nn.Sequential(*encoder).double(), nn.Sequential(*decoder).double()


class Twins:
    """Slot 1 of a stack with padded latent units, and the same model in plain PyTorch."""

    def __init__(self, name, prior):
        rng = np.random.default_rng(0)
        self.S = scale_latent(linear_data(), "unit")
        self.network = Network(Plan(ARCHITECTURES[name], prior, P, 0, 0, BATCH, 1, WIDTH, "cpu"), 2)
        for slot, k in enumerate((WIDTH, K)):
            self.network.initialize(slot, Job(self.S, k, 2, 0), rng)
        self.network.x[:] = torch.tensor(self.S[: 2 * BATCH]).view(2, BATCH, P).mT
        self.network.noise[:] = torch.tensor(rng.normal(size=(2, WIDTH, BATCH)))
        self.encoder, self.decoder = reference_modules(name)
        self.modules = nn.ModuleList([*self.encoder, *self.decoder])
        self.pairs = list(
            zip(self.network.encoder + self.network.decoder, self.modules, strict=True)
        )
        for layer, module in self.pairs:
            if isinstance(layer, Linear):
                module.load_state_dict({"weight": layer.weight[1], "bias": layer.bias[1, :, 0]})
        self.prior = Normal(0.0, 1.0) if prior == "normal" else Laplace(0.0, 0.5**0.5)

    def reference_loss(self):
        x, noise = self.network.x[1].T.double(), self.network.noise[1, :K].T.double()
        out = self.encoder(x)
        posterior = Normal(out[:, :K], out[:, WIDTH : WIDTH + K].exp())
        z = nn.functional.pad(posterior.mean + posterior.stddev * noise, (0, WIDTH - K))
        likelihood = Normal(self.decoder(z), self.network.noise_variance[1, :, 0].double().sqrt())
        return kl_divergence(posterior, self.prior).sum() - likelihood.log_prob(x).sum()


@pytest.mark.parametrize("prior", ["normal", "laplace"])
@pytest.mark.parametrize("name", ["default", "thesis"])
def test_gradients_match_autograd(name, prior):
    twins = Twins(name, prior)
    twins.network.noise_variance[:] = torch.linspace(0.2, 1, P)[:, None]
    twins.reference_loss().backward()
    twins.network.store_gradients()
    for layer, module in twins.pairs:
        if isinstance(module, nn.Linear):
            ours = layer.weight_gradient[1], layer.bias_gradient[1, :, 0]
        elif isinstance(module, nn.BatchNorm1d):
            ours = layer.scale_gradient.view(2, -1)[1], layer.shift_gradient.view(2, -1)[1]
        else:
            continue
        for gradient, parameter in zip(ours, module.parameters(), strict=True):
            assert_allclose(gradient, parameter.grad, atol=1e-3 * module.weight.grad.abs().max())


@pytest.mark.parametrize("prior", ["normal", "laplace"])
@pytest.mark.parametrize("name", ["default", "thesis"])
def test_training_steps_and_exported_encoder_match_plain_pytorch(name, prior):
    twins = Twins(name, prior)
    optimizer = torch.optim.Adam(twins.modules.parameters(), ARCHITECTURES[name].learning_rate)
    for _ in range(10):
        optimizer.zero_grad()
        (twins.reference_loss() / BATCH).backward()
        optimizer.step()
        twins.network.step()
    twins.modules.eval()
    with torch.no_grad():
        loss = twins.network.loss(twins.network.x, twins.network.noise)[1]
        assert_allclose(loss, twins.reference_loss(), rtol=1e-3)
        expected = twins.encoder(torch.tensor(twins.S))
    mean, log_deviation = Fit(twins.network.export(1, K), None, 0, 0.0).posterior(twins.S)
    assert_allclose(mean, expected[:, :K], atol=0.01)
    assert_allclose(log_deviation, expected[:, WIDTH : WIDTH + K], atol=0.01)


def test_validation_loss_reaches_the_likelihood_of_a_linear_model():
    S = scale_latent(dense_linear(np.random.default_rng(0), n=4000, latent="normal").X, "unit")
    loss = vae().fit(S).diagnostics_["validation_loss"]
    # Probabilistic PCA has one noise variance for all columns. Learning each must beat it.
    best, worse = -FactorAnalysis(3).fit(S).score(S), -PCA(3).fit(S).score(S)
    assert best - 1 < loss < best + 1 < worse


@pytest.mark.parametrize("prior", ["normal", "laplace"])
def test_recovers_nonlinear_confounders_that_pca_misses(prior):
    d = nonlinear_confounding(np.random.default_rng(3), n=4000)
    model = vae(prior=prior).fit(d.X[:3000])
    unseen, Z = d.X[3000:], d.Z[3000:]
    assert canonical_correlations(model.transform(unseen), Z).min() > 0.9
    assert canonical_correlations(PCAConfounder(3).fit_transform(unseen), Z).min() < 0.7
    assert model.diagnostics_["active_units"] == 3


@pytest.mark.parametrize("seed", range(3))
def test_keeps_a_weak_factor_that_pca_finds(seed):
    X = nonlinear_response(np.random.default_rng(seed), n=1000).X
    leading = vae().fit_transform(X)[:, 0]
    assert canonical_correlations(leading, PCAConfounder(1).fit_transform(X))[0] > 0.8


def test_recovers_confounders_from_few_rows_and_many_columns():
    d = dense_linear(np.random.default_rng(0), n=71, p=4088)
    assert canonical_correlations(vae().fit_transform(d.X), d.Z).min() > 0.99


def test_surplus_units_stay_small_and_auto_drops_them():
    X = dense_linear(np.random.default_rng(0)).X
    model = vae(7).fit(X)
    assert model.diagnostics_["active_units"] == 3
    assert model.transform(X).std(axis=0)[3:].max() < 0.1
    curved = nonlinear_confounding(np.random.default_rng(0), n=3000).X
    assert 3 <= vae("auto").fit(curved).n_components_ < PCAConfounder().fit(curved).n_components_


def test_collapsed_model_estimates_nothing():
    X = np.random.default_rng(0).normal(size=(2000, 10))
    model = vae(2, max_epochs=1).fit(X)
    assert model.diagnostics_["active_units"] == 0
    assert not model.transform(X).any()


def test_posterior_sample_scatters_about_the_mean_and_repeats():
    X = linear_data()
    mean, model = vae().fit_transform(X), vae(posterior="sample").fit(X)
    correlation = canonical_correlations(mean, model.transform(X))
    assert 0.7 < correlation.min() < 0.97
    assert_array_equal(model.transform(X), model.transform(X))


def test_stops_early_and_keeps_the_best_epoch():
    X = linear_data()
    stopped = vae(patience=4).fit(X)
    epochs = stopped.diagnostics_["epochs"]
    assert 5 < epochs < 500
    assert_array_equal(vae(max_epochs=epochs - 4).fit_transform(X), stopped.transform(X))
    earlier = vae(max_epochs=epochs - 5).fit(X)
    assert earlier.diagnostics_["validation_loss"] > stopped.diagnostics_["validation_loss"]


def test_fit_many_equals_single_fits_of_any_mixture():
    models = [vae(0), vae(2), vae("auto", random_state=1), vae(2, layers=[8]), vae(2, layers=[])]
    models += [vae(P, architecture="thesis", max_epochs=3), vae(2, random_state=5)]
    Xs = [linear_data(i, n=200 + 50 * (i % 2)) for i in range(len(models))]
    VAEConfounder.fit_many(models, Xs)
    for model, X in zip(models, Xs, strict=True):
        assert_array_equal(model.transform(X), clone(model).fit_transform(X))


def test_models_in_one_stack_stop_apart_and_ignore_each_other():
    plan = Plan(ARCHITECTURES["default"], "normal", P, 160, 40, BATCH, 200, WIDTH, "cpu")
    jobs = [Job(scale_latent(linear_data(i, 200), "unit"), 1 + i, 1, i) for i in range(3)]
    broken = jobs[0]._replace(data=jobs[0].data * 1e18)
    together, moved = train(plan, jobs, 3), train(plan, [jobs[2], broken], 3)[0]
    assert len({fit.epochs for fit in together}) > 1
    assert (moved.epochs, moved.validation_loss) == together[2][2:]
    assert_array_equal(moved.posterior(jobs[2].data), together[2].posterior(jobs[2].data))


@pytest.mark.parametrize("architecture", ["default", "thesis"])
def test_gpu_grouping_returns_each_model_its_own_fit(architecture, monkeypatch):
    """Group and pad as for a GPU, but run the stacks on the CPU."""
    stacks = []

    def train_on_cpu(plan, jobs, slots):
        stacks.append((len(jobs), slots, plan.latent_width))
        return train(replace(plan, device="cpu"), jobs, slots)

    monkeypatch.setattr(training, "resolve_device", lambda device: "cuda")
    monkeypatch.setattr(training, "train", train_on_cpu)
    Xs = [linear_data(i, n=80) for i in range(43)]
    settings = {"architecture": architecture, "max_epochs": 2}
    models = [vae(1 + i % P, random_state=i, **settings) for i in range(43)]
    VAEConfounder.fit_many(models, Xs)
    assert stacks == [(40, 40, P), (3, 40, P)]
    for i in (19, 42):
        assert_array_equal(models[i].transform(Xs[i]), clone(models[i]).fit_transform(Xs[i]))


def test_stack_key_joins_dimensions_and_seeds_only():
    key = vae().stack_key(500, 20)
    alike = [vae(1), vae(20), vae("auto"), vae(random_state=7), vae(posterior="sample")]
    assert {model.stack_key(500, 20) for model in alike} == {key}
    unlike = [vae(prior="laplace"), vae(layers=[8]), vae(architecture="thesis"), vae(batch_size=9)]
    assert key not in {vae().stack_key(501, 20), *(m.stack_key(500, 20) for m in unlike)}


def test_planning_and_transforming_import_no_torch():
    script = (
        "import pickle, sys; model, X = pickle.load(sys.stdin.buffer); model.transform(X); "
        "model.validate(9, 9), model.stack_key(9, 9), model.stack_size('cuda'); "
        "assert 'torch' not in sys.modules"
    )
    X = linear_data()
    payload = pickle.dumps((vae(max_epochs=1).fit(X), X))
    subprocess.run([sys.executable, "-c", script], input=payload, check=True)


def test_torch_settings_neither_change_nor_matter():
    X, threads = linear_data(), torch.get_num_threads()
    expected, state = vae(max_epochs=3).fit_transform(X), torch.get_rng_state()
    torch.set_num_threads(3)
    torch.set_default_dtype(torch.float64)
    try:
        assert_array_equal(vae(max_epochs=3).fit_transform(X), expected)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
        torch.set_default_dtype(torch.float32)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    "settings",
    [
        {"architecture": "deep"},
        {"layers": 64},
        {"layers": [64, 0]},
        {"layers": [8], "architecture": "thesis"},
        {"prior": "flat"},
        {"posterior": "mode"},
        {"device": "tpu"},
        {"batch_size": 1},
        {"learning_rate": 0},
        {"learning_rate": 1e6},
        {"patience": 0},
        {"max_epochs": 0},
        {"validation_fraction": 1},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        vae(**settings).fit(linear_data())


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_refused():
    with pytest.raises(ValueError, match="no CUDA GPU"):
        vae(device="cuda").fit(linear_data())
