import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import binom, chi2

from focibench.scenarios.triples import common_cause
from focikit import rcot
from focikit.dependence.baselines import codec_test, prob_dependence
from focikit.dependence.chi2_mixture import hbe, lpb4
from focikit.regression import ridge
from focikit.regression.fourier import FourierFeatures, median_distance

METHODS = ["adaptive", "plain"]


def rejections(count, options=None, test=rcot, **model):
    sets = [(common_cause(rng, **model), rng) for rng in np.random.default_rng(0).spawn(count)]
    tests = [test(d.X, d.y, d.given, random_state=rng, **options or {}) for d, rng in sets]
    return sum(test.pvalue <= 0.05 for test in tests)


def limit(count):
    """A test of level 0.05 exceeds this for one seed in a thousand."""
    return binom.ppf(0.999, count, 0.05)


def triple(n=400, link=0.0):
    z, e1, e2, h = np.random.default_rng(1).normal(size=(4, n))
    return z + e1 + link * h, np.sin(z) + e2 + link * h, z


def imhof(weights, value):
    def integrand(u):
        angle = (np.arctan(weights * u).sum() - value * u) / 2
        return np.sin(angle) / (u * np.prod((1 + (weights * u) ** 2) ** 0.25))

    return 0.5 + quad(integrand, 0, 200, limit=2000)[0] / np.pi


@pytest.mark.parametrize("multiple", [1, 2, 4])
def test_lpb4_matches_numerical_inversion(multiple):
    weights = 0.7 ** np.arange(25)
    value = multiple * weights.sum()
    assert lpb4(weights, value) == pytest.approx(imhof(weights, value), rel=0.003)


def test_hbe_matches_the_reference_implementation():
    # The value that momentchi2 documents.
    assert hbe(np.array([1.5, 1.5, 0.5, 0.5]), 10.203) == pytest.approx(1 - 0.94908, abs=1e-5)


@pytest.mark.parametrize("dof", [1, 3, 25])
def test_equal_weights_give_the_chi_square_tail(dof):
    assert lpb4(np.full(dof, 2.0), 4.0 * dof) == pytest.approx(chi2.sf(2 * dof, dof), rel=1e-4)


def test_fourier_features_approximate_the_gaussian_kernel():
    rng = np.random.default_rng(0)
    V = rng.normal(size=(2, 6))
    F = FourierFeatures.draw(rng, 40_000, 2, 1.5)(V)
    kernel = np.exp(-np.square(V[:, :, None] - V[:, None]).sum(axis=0) / (2 * 1.5**2))
    np.testing.assert_allclose(2 * F.T @ F / len(F), kernel, atol=0.02)
    assert median_distance(rng.normal(size=(1, 5000)), rng) == pytest.approx(0.954, abs=0.08)


def test_blocked_residuals_match_least_squares():
    rng = np.random.default_rng(0)
    V, targets = rng.normal(size=(2, 3, 2500))
    features = FourierFeatures.draw(rng, 8, 3)
    residuals, dof = ridge.ridge_residuals(features, V, targets, 1e-10)
    A = np.vstack([features(V), np.ones(2500)]).T
    np.testing.assert_allclose(
        residuals.T, targets.T - A @ np.linalg.lstsq(A, targets.T)[0], 0, 1e-5
    )
    assert dof == pytest.approx(9)


def test_plain_statistic_matches_the_definition():
    rng, variables = np.random.default_rng(5), triple(link=0.5)

    def features(v, count):
        w, b = rng.standard_normal(count), rng.uniform(0, 2 * np.pi, count)
        F = np.cos(np.outer((v - v.mean()) / v.std(), w) + b)
        return (F - F.mean(axis=0)) / F.std(axis=0)

    X, Y, Z = map(features, variables, (5, 5, 4))
    C = (X.T @ Y - X.T @ Z @ np.linalg.solve(Z.T @ Z, Z.T @ Y)) / 400
    result = rcot(*variables, method="plain", bandwidth="unit", n_given_features=4, random_state=5)
    assert result.statistic == pytest.approx(400 * np.square(C).sum(), rel=1e-3)


def test_default_holds_its_level_where_the_plain_form_fails():
    assert rejections(80, n_given=5) <= limit(80)
    assert rejections(20, {"method": "plain"}, n_given=5) > 12
    assert rejections(20, n_given=5, link=0.3) > 15


@pytest.mark.parametrize("model", ["waves", "product", "heavy", "levels", "radius", "spread"])
def test_level_and_power_on_other_shapes(model):
    assert rejections(60, model=model) <= limit(60)
    assert rejections(20, model=model, link=0.5) >= 12


@pytest.mark.parametrize("n_given", [3, 7])
def test_what_both_regressions_miss_is_not_taken_for_dependence(n_given):
    pvalues = []
    for rng in np.random.default_rng(0).spawn(20):
        Z = rng.normal(size=(5000, n_given))
        x, y = (np.sin(2 * Z[:, :3]).sum(axis=1) + 0.3 * rng.normal(size=(2, 5000))) ** 2
        pvalues.append(rcot(x, y, Z, random_state=rng).pvalue)
    assert np.less_equal(pvalues, 0.05).sum() <= limit(20)


def test_fourier_features_match_their_formula():
    rng = np.random.default_rng(0)
    V, features = 3 * rng.normal(size=(3, 101)), FourierFeatures.draw(rng, 20, 3)
    angles = features.frequencies @ V + features.phases[:, None]
    np.testing.assert_allclose(features(V), np.cos(angles), atol=1e-5)
    np.testing.assert_allclose(features.slopes(V), -np.sin(angles), atol=1e-5)


@pytest.mark.parametrize(
    ("test", "options"),
    [
        (rcot, {"method": "plain"}),
        (rcot, {"approximation": "hbe"}),
        (rcot, {"approximation": "permutation", "n_permutations": 99}),
        (codec_test, {"n_permutations": 19}),
    ],
)
def test_level_and_power_of_the_options(test, options):
    model = {"model": "mean", "n": 300, "n_given": 1, "noise": 1.0}
    assert rejections(40, options, test, **model) <= limit(40)
    assert rejections(10, options, test, **model, link=4.0) >= 8


def test_a_named_regressor_removes_the_common_cause():
    assert rcot(*triple(), regressor="additive", random_state=0).pvalue > 0.01
    assert rcot(*triple(link=1), regressor="additive", random_state=0).pvalue < 1e-4
    assert rcot(*triple()[:2], random_state=0).pvalue < 1e-4


def test_effect_size_is_stable_in_n_and_the_statistic_is_not():
    small, large = (rcot(*triple(n, link=1), random_state=0) for n in (3000, 30_000))
    assert small.effect_size == pytest.approx(large.effect_size, rel=0.25)
    assert large.statistic > 7 * small.statistic
    assert abs(rcot(*triple(3000), random_state=0).effect_size) < 0.005


def test_scores_cross_one_half_where_the_blog_says():
    result = type(rcot(*triple()))(pvalue=0.01, statistic=25 * 6, effect_size=0, n_features=5)
    assert [result.score(), result.score(5)] == pytest.approx([0.5, 0.5])
    assert result.score(4) < 0.5 < result.score(6)


@pytest.mark.parametrize("method", METHODS)
def test_seed_decides_and_units_do_not(method):
    x, y, z = triple()
    first = rcot(x, y, z, method=method, random_state=0).pvalue
    rescaled = rcot(list(1e-200 * x), pd.Series(y + 1e6), 1e200 * z, method=method, random_state=0)
    assert rescaled.pvalue == pytest.approx(first, abs=0.02)
    assert rcot(x, y, z, method=method, random_state=0).pvalue == first
    assert rcot(x, y, z, method=method, random_state=1).pvalue != first


@pytest.mark.parametrize("method", METHODS)
def test_degenerate_columns_give_a_sound_pvalue(method):
    x, y, z = triple()
    rare, label = np.arange(400) == 399, pd.Series(np.where(z > 0, "high", "low"))
    assert rcot(z, y, z, method=method).pvalue == rcot(2 * z, z, z, method=method).pvalue == 1
    assert rcot(x, y, np.c_[z, z, np.ones(400), rare], method=method, random_state=0).pvalue > 0.01
    assert rcot(x > 0, np.round(y), z, method=method, random_state=0).pvalue > 0.01
    assert rcot(label, y, pd.DataFrame({"a": label, "b": x}), method=method).pvalue == 1
    assert rcot(x, x, z, method=method, random_state=0).pvalue < 1e-6
    assert 0 <= rcot(rare, y, z, method=method, random_state=0).pvalue <= 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.ones(400)}, "x is constant"),
        ({"y": np.full(400, np.nan)}, "y contains NaN"),
        ({"given": np.ones(7)}, "given has 7 rows"),
        ({"given": np.eye(400)}, "too few"),
        ({"n_features": 0}, "n_features must"),
        ({"regressor": "oracle"}, "regressor must"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        rcot(**dict(zip(("x", "y", "given"), triple(), strict=True)) | change)


def test_memory_does_not_hold_all_features():
    variables = triple(100_000)
    rcot(*triple(), method="plain")  # loads the kernels
    tracemalloc.start()
    rcot(*variables, method="plain", n_given_features=200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 200 * 4 / 2


def test_prob_score_sees_dependence_and_its_removal():
    z, e1, e2 = np.random.default_rng(0).normal(size=(3, 20_000))
    x, y = z + e1 / 2, z + e2 / 2
    assert prob_dependence(x, y, z) < 0.5 < prob_dependence(x, y)
    assert prob_dependence(e1, e2) < 0.5
