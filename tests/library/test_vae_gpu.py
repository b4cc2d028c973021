"""The VAE on a CUDA GPU. Every test skips without one."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from focibench.scenarios.thesis import dense_linear, nonlinear_confounding
from focikit import VAEConfounder
from focikit.confounders.recovery import canonical_correlations
from focikit.confounders.vae import training

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def data(seed, n=500, p=20):
    return dense_linear(np.random.default_rng(seed), n=n, p=p, signals=[1]).X


def assert_same_fit(a, b, X):
    assert a.diagnostics_ == b.diagnostics_
    assert_array_equal(a.transform(X), b.transform(X))


@pytest.mark.parametrize(
    ("n", "p", "settings"),
    [
        (500, 20, {}),
        (500, 20, {"architecture": "thesis"}),
        # Odd sizes put each slot at another memory alignment.
        (1333, 23, {"layers": [33, 17], "batch_size": 131, "prior": "laplace"}),
        (5333, 21, {"architecture": "thesis", "batch_size": 531}),
        (71, 301, {}),
    ],
)
def test_fit_is_the_same_in_any_slot_beside_any_models(n, p, settings):
    settings = {"device": "cuda", "max_epochs": 30, "patience": 2, **settings}
    Xs = [data(i, n, p) for i in range(43)]
    models = [VAEConfounder(1 + i % 20, random_state=i, **settings) for i in range(43)]
    VAEConfounder.fit_many(models, Xs)
    reversed_models = [clone(model) for model in models]
    VAEConfounder.fit_many(reversed_models[::-1], Xs[::-1])
    for model, other, X in zip(models, reversed_models, Xs, strict=True):
        assert_same_fit(model, other, X)
    for i in (1, 18, 39):
        assert_same_fit(models[i], clone(models[i]).fit(Xs[i]), Xs[i])


@pytest.mark.parametrize("architecture", ["default", "thesis"])
def test_graph_replay_equals_eager_steps(architecture, monkeypatch):
    X = data(0)
    model = VAEConfounder(3, architecture=architecture, max_epochs=5, random_state=0).fit(X)
    monkeypatch.setattr(training, "_captured", lambda network: network.step)
    assert_same_fit(model, clone(model).set_params(device="cuda").fit(X), X)


def test_gpu_and_cpu_agree_statistically():
    sets = [nonlinear_confounding(np.random.default_rng(i), n=3000) for i in range(9)]
    losses = {}
    for device in ("cuda", "cpu"):
        models = [VAEConfounder(3, device=device, random_state=i) for i in range(9)]
        VAEConfounder.fit_many(models, [d.X for d in sets])
        pairs = zip(models, sets, strict=True)
        # About one fit in seven of this size ends in a folded latent space, hence the median.
        recovery = [canonical_correlations(m.transform(d.X), d.Z).min() for m, d in pairs]
        assert np.median(recovery) > 0.9
        losses[device] = np.mean([model.diagnostics_["validation_loss"] for model in models])
    assert_allclose(losses["cuda"], losses["cpu"], rtol=0.01)


def test_fits_in_several_threads_do_not_disturb_each_other():
    X = data(0)
    model = VAEConfounder(3, device="cuda", max_epochs=5, random_state=0).fit(X)
    with ThreadPoolExecutor(4) as pool:
        for other in pool.map(lambda _: clone(model).fit(X), range(12)):
            assert_same_fit(model, other, X)


def test_fits_leave_global_random_state_and_memory_as_they_were():
    model = VAEConfounder(2, device="cuda", max_epochs=2, random_state=0).fit(data(0))
    state, reserved = torch.cuda.get_rng_state(), torch.cuda.memory_reserved()
    for seed in range(20):
        model.fit(data(seed))
    assert torch.equal(state, torch.cuda.get_rng_state())
    assert torch.cuda.memory_reserved() <= reserved + 2**26


def test_fitted_model_transforms_without_a_gpu():
    X = data(0)
    model = VAEConfounder(3, device="cuda", max_epochs=3, random_state=0).fit(X)
    script = (
        "import pickle, sys; model, X = pickle.load(sys.stdin.buffer); "
        "pickle.dump(model.transform(X), sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps((model, X)),
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        check=True,
    )
    with threadpool_limits(1):  # as in the child: BLAS rounds differently on more threads
        assert_array_equal(pickle.loads(done.stdout), model.transform(X))
