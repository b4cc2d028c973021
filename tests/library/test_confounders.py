"""What all confounder estimators share, and the linear and kernel ones against scikit-learn."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom
from sklearn.base import clone
from sklearn.decomposition import PCA, FactorAnalysis, KernelPCA
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import focikit
from focibench.scenarios.thesis import dense_linear, nonlinear_confounding
from focikit import FactorConfounder, KernelPCAConfounder, PCAConfounder, VAEConfounder
from focikit.confounders.base import scale_latent
from focikit.confounders.dimension import count_factors
from focikit.confounders.recovery import canonical_correlations
from focikit.confounders.spectrum import count_above

NESTED = [PCAConfounder(), KernelPCAConfounder(random_state=0)]
ALL = [*NESTED, FactorConfounder(), VAEConfounder(random_state=0)]


@pytest.fixture(params=ALL, ids=lambda estimator: type(estimator).__name__)
def make(request):
    return lambda k=3, **settings: clone(request.param).set_params(n_components=k, **settings)


def linear_data(n=300, p=20, seed=0):
    return dense_linear(np.random.default_rng(seed), n=n, p=p, signals=[1]).X


def assert_equal_up_to_signs(ours, theirs, atol):
    assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=atol)


@parametrize_with_checks([type(estimator)() for estimator in ALL])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["pca", "kernel_pca", "factor", "vae"])
def test_yaml_lists_every_setting_at_its_default(name):
    settings = yaml.safe_load((files("focibench_conf") / f"confounder/{name}.yaml").read_text())
    defaults = getattr(focikit, settings.pop("_target_").removeprefix("focikit."))().get_params()
    expected = {k: v for k, v in defaults.items() if k not in ("n_components", "random_state")}
    assert settings == {"dim": 3, **expected}


def test_scale_latent_follows_its_definition():
    Z = np.random.default_rng(0).normal(5, [4, 1, 0], size=(50, 3)) + 0.1
    original, centred = Z.copy(), Z[:, :2] - Z[:, :2].mean(axis=0)
    assert_allclose(scale_latent(Z, "relative")[:, :2], centred / Z[:, 0].std())
    assert_allclose(scale_latent(Z, "unit")[:, :2], centred / Z[:, :2].std(axis=0))
    assert_array_equal(Z, original)
    for scaling in ("relative", "unit"):
        assert not scale_latent(Z, scaling)[:, 2].any()
        assert not scale_latent(np.full((7, 2), 0.1), scaling).any()
        assert scale_latent(np.empty((7, 0)), scaling).shape == (7, 0)


@pytest.mark.parametrize("scaling", ["relative", "unit"])
def test_estimate_is_scaled_and_unseen_rows_use_training_statistics(make, scaling):
    X = linear_data()
    model = make(scaling=scaling)
    Z = model.fit_transform(X)
    assert Z.std(axis=0).max() == pytest.approx(1)
    assert_allclose(Z, scale_latent(Z, scaling), atol=1e-5)  # The VAE trains in float32.
    assert_array_equal(Z, model.transform(X))
    assert_allclose(model.transform(X[:1]), Z[:1], atol=1e-9)


def test_units_offsets_and_layout_change_nothing(make):
    X = linear_data()
    expected = make().fit_transform(X)
    units = 10.0 ** np.linspace(-200, 200, 20)
    assert_allclose(make().fit_transform((X + 1e4) * units), expected, atol=1e-4)
    assert_array_equal(make().fit_transform(pd.DataFrame(np.asfortranarray(X))), expected)


@pytest.mark.parametrize(("n", "p"), [(300, 20), (12, 40), (3, 1)])
def test_every_dimension_works_beside_constant_and_repeated_columns(make, n, p):
    X = linear_data(n, p)
    X = np.column_stack([X, np.full(n, 0.1), X[:, 0]])
    for k in (0, 1, p + 2):
        model = make(k)
        Z = model.fit_transform(X)
        assert Z.shape == (n, k) == (n, model.n_components_)
        assert np.isfinite(Z).all()


def test_constant_data_gives_zeros(make):
    assert_array_equal(make(2).fit_transform(np.full((9, 3), 0.1)), np.zeros((9, 2)))
    assert make("auto").fit(np.ones((9, 3))).n_components_ == 0


def test_bad_input_is_named(make):
    for k in (21, -1, 2.5, True, "many", None):
        with pytest.raises(ValueError, match="n_components"):
            make(k).validate(100, 20)
    for name in ("scaling", "refit", "standardize"):
        with pytest.raises(ValueError, match=name):
            make(**{name: "other"}).validate(100, 20)
    table = pd.DataFrame({"age": [1, 2, 3, 4], "dose": [1, np.nan, 2, 0]})
    with pytest.raises(ValueError, match="NaN in column 'dose'"):
        make(1).fit(table)


@pytest.mark.parametrize("estimator", NESTED)
@pytest.mark.parametrize(("n", "p"), [(300, 20), (30, 60), (300, 400)])
def test_with_components_equals_a_fresh_fit(estimator, n, p):
    X = linear_data(n, p)
    fitted = clone(estimator).set_params(n_components="auto").fit(X)
    before = fitted.transform(X)
    for k in (0, 1, 7, 20, "auto"):
        fresh = clone(estimator).set_params(n_components=k).fit(X)
        assert_allclose(fitted.with_components(k).transform(X), fresh.transform(X), atol=1e-8)
    assert_array_equal(fitted.transform(X), before)
    with pytest.raises(ValueError, match="holds all components"):
        fitted.with_components(1).with_components(2)
    with pytest.raises(ValueError, match="n_components"):
        fitted.with_components(p + 1)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(("n", "p"), [(300, 20), (30, 200), (300, 400), (500, 450), (450, 500)])
@pytest.mark.parametrize("k", [2, 5])  # within the factors, and on into the noise
def test_pca_matches_the_singular_value_decomposition(n, p, k, standardize):
    X = linear_data(n, p)
    expected = PCA(k, svd_solver="full").fit_transform(scale(X) if standardize else X)
    ours = PCAConfounder(k, standardize=standardize).fit_transform(X)
    assert_equal_up_to_signs(ours, expected / expected[:, 0].std(), atol=1e-9)


def test_pca_finds_every_copy_of_a_repeated_eigenvalue():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(600, 154))
    Q = np.linalg.qr(A - A.mean(axis=0))[0]
    blocks = np.repeat(Q[:, :4], [100, 100, 100, 40], axis=1)
    X = np.hstack([blocks, Q[:, 4:] @ rng.normal(size=(150, 150))])
    for k in (2, 3):
        assert_allclose(PCAConfounder(k).fit(X).explained_variance_, 100)


def test_kernel_pca_is_exact_with_all_rows_as_landmarks():
    X = linear_data(200)
    train, unseen = X[:150], X[150:]
    peer = KernelPCA(4, kernel="rbf", gamma=0.02, eigen_solver="dense").fit(scale(train))
    expected = peer.transform((unseen - train.mean(axis=0)) / train.std(axis=0))
    ours = KernelPCAConfounder(4, gamma=0.02).fit(train).transform(unseen)
    assert_equal_up_to_signs(ours, expected / peer.transform(scale(train))[:, 0].std(), atol=1e-8)


def test_kernel_pca_from_landmarks_is_close_to_exact():
    X = nonlinear_confounding(np.random.default_rng(0), n=1500).X
    exact = KernelPCA(3, kernel="rbf", random_state=0).fit_transform(scale(X))
    ours = KernelPCAConfounder(3, random_state=0).fit_transform(X)
    assert canonical_correlations(ours, exact).min() > 0.99


@pytest.mark.parametrize(("n", "p"), [(500, 30), (40, 120), (300, 210)])
def test_factor_analysis_matches_scikit_learn(n, p):
    X = linear_data(n, p)
    peer = FactorAnalysis(3, svd_method="lapack", tol=1e-9).fit(scale(X))
    model = FactorConfounder(3, scaling="unit").fit(X)
    assert_allclose(model.uniqueness_, peer.noise_variance_, rtol=2e-3)
    assert_equal_up_to_signs(model.transform(X), scale(peer.transform(scale(X))), atol=2e-3)


def test_factor_analysis_beats_pca_under_unequal_noise():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(2000, 1))
    X = z + rng.normal(size=(2000, 12)) * np.repeat([0.2, 2], [3, 9])
    factor, pca = (cls(1).fit_transform(X) for cls in (FactorConfounder, PCAConfounder))
    assert canonical_correlations(factor, z) > 0.99 > 0.97 > canonical_correlations(pca, z)


def test_surplus_factors_copy_no_column():
    assert FactorConfounder(10).fit(linear_data(100, 20)).uniqueness_.min() > 0.02


def test_inertia_counts_eigenvalues():
    for size in (1, 2, 7, 150):
        matrix = np.random.default_rng(size).normal(size=(size, size))
        matrix += matrix.T
        for level in (-50, -3, 0, 0.5, 10, 50):
            assert count_above(matrix, level) == np.sum(np.linalg.eigvalsh(matrix) > level)


def assert_count_nearly_always(expected, draw, replicates=60):
    streams = np.random.default_rng(0).spawn(replicates)
    misses = sum(count_factors(draw(rng)) != expected for rng in streams)
    # The rule aims at 1% misses. At 2% it would exceed this for 0.1% of seeds.
    assert misses <= binom.ppf(0.999, replicates, 0.02)


@pytest.mark.parametrize(
    "disturb",
    [
        lambda X, rng: X,
        lambda X, rng: X * rng.lognormal(0, 3, 100),
        lambda X, rng: X + rng.standard_t(2, X.shape) / 2,
    ],
    ids=["plain", "unequal variances", "heavy tails"],
)
def test_auto_finds_three_confounders(disturb):
    assert_count_nearly_always(3, lambda rng: disturb(dense_linear(rng).X, rng))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: dense_linear(rng, n_confounders=0).X,
        lambda rng: rng.normal(size=(200, 5)) * rng.lognormal(0, 3, 5),
        lambda rng: rng.normal(size=(40, 600)),
        lambda rng: rng.standard_cauchy((500, 60)),
        lambda rng: rng.lognormal(0, 2, (40, 400)),
        lambda rng: rng.random((300, 60)) < 0.02,
    ],
    ids=["normal", "unequal variances", "wide", "cauchy", "wide and skewed", "rare events"],
)
def test_auto_finds_none_in_independent_columns(draw):
    assert_count_nearly_always(0, draw)


@pytest.mark.parametrize("standardize", [True, False])
def test_estimators_follow_the_rule(make, standardize):
    X = dense_linear(np.random.default_rng(0)).X
    assert make("auto", standardize=standardize).fit(X).n_components_ == 3
    noise = np.random.default_rng(0).standard_cauchy((500, 100))
    assert make("auto", standardize=standardize).fit(noise).n_components_ == 0


def test_canonical_correlations_match_their_definition():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(200, 3))
    B = A @ rng.normal(size=(3, 4)) + 2 * rng.normal(size=(200, 4))
    C = np.cov(A.T, B.T)
    product = np.linalg.solve(C[:3, :3], C[:3, 3:]) @ np.linalg.solve(C[3:, 3:], C[3:, :3])
    expected = np.sqrt(np.sort(np.linalg.eigvals(product).real)[::-1])
    assert_allclose(canonical_correlations(A * [1e-12, 1, 1e12], B + 7), expected)
    degenerate = np.column_stack([A[:, 0], 3 * A[:, 0] + 1, np.ones(200)])
    assert_allclose(canonical_correlations(degenerate, A), [1, 0, 0])
    assert canonical_correlations(A[:, :0], B).shape == (0,)
