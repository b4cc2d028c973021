import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from focibench.scenarios import thesis
from focibench.scenarios.dataset import Dataset
from focibench.scenarios.network import network
from focibench.scenarios.stress import stress
from focikit import CalibratedSelector
from focikit.regression.scales import normal_scores
from focikit.selection.calibrated.regression import Projection, z_scores


def selected(X, y, given=None, **settings):
    return set(np.flatnonzero(CalibratedSelector(**settings).fit(X, y, given).support_))


def half_of_the_proxies(rng):
    X = rng.normal(size=(500, 1)) + rng.normal(size=(500, 10))
    return Dataset(X, X[:, :5].sum(axis=1) + rng.normal(size=500), range(5))


def all_of_the_proxies(rng):
    X = rng.normal(size=(500, 1)) + rng.normal(size=(500, 5))
    return Dataset(X, X.sum(axis=1) + rng.normal(size=500), range(5))


def parity(rng):
    X = rng.integers(2, size=(300, 20))
    return Dataset(X, X[:, 0] ^ X[:, 1], [0, 1])


def many_levels(rng):
    codes = rng.integers(30, size=(500, 4))
    y = 0.7 * rng.normal(size=30)[codes[:, 0]] + rng.normal(size=500)
    return Dataset(pd.DataFrame(codes).astype(str), y, [0])


def three_classes(rng):
    X = rng.normal(size=(400, 10))
    labels = (X[:, :3] + rng.normal(size=(400, 3))).argmax(axis=1)
    return Dataset(X, np.array(["a", "b", "c"])[labels], [0, 1, 2])


def observed_confounders(rng):
    z, site = rng.normal(size=400), rng.integers(3, size=400)
    X = rng.normal(size=(400, 3)) + np.column_stack([z, z**2, site == 1])
    y = X[:, 0] + 2 * z**2 + 3 * (site == 1) + rng.normal(size=400)
    return Dataset(X, y, [0], given=pd.DataFrame({"z": z, "site": site.astype(str)}))


SIGNALS = (3, 10, 17)
MODELS = {
    "dense": lambda rng: thesis.dense_linear(rng, n=500, p=30, signals=SIGNALS),
    "weak proxies": lambda rng: thesis.sparse_sqrt(rng, n=1500, p=30, signals=SIGNALS),
    "curved": thesis.nonlinear_response,
    "nonlinear confounding": lambda rng: thesis.nonlinear_confounding(rng, n=1000),
    "interaction": lambda rng: thesis.interaction(rng, n=600, p=50),
    "variance": lambda rng: stress(rng, p=30, n_signals=3, response="variance"),
    "count": lambda rng: stress(rng, p=30, n_signals=3, response="count"),
    "heavy tails": lambda rng: stress(rng, n=500, p=30, tails=3),
    "correlated noise": lambda rng: stress(rng, n=500, p=40, correlation=0.7),
    "narrow": lambda rng: network(rng, n_confounders=1),
    "narrow and unconfounded": lambda rng: network(rng, n_confounders=0),
    "wide": lambda rng: stress(rng, n=150, p=200, n_signals=3),
} | {
    model.__name__: model
    for model in (
        half_of_the_proxies,
        all_of_the_proxies,
        parity,
        many_levels,
        three_classes,
        observed_confounders,
    )
}


@pytest.mark.parametrize("name", MODELS)
def test_controls_false_discoveries_and_finds_the_signals(name):
    n_replicates, fdp, recall = 25, [], []
    for rng in np.random.default_rng(0).spawn(n_replicates):
        data = MODELS[name](rng)
        found, signals = selected(data.X, data.y, data.given), set(data.signals)
        fdp.append(len(found - signals) / max(1, len(found)))
        recall.append(len(found & signals) / len(signals))
    assert np.mean(fdp) <= 0.1 + 3 * np.std(fdp) / np.sqrt(n_replicates)
    # A documented limit: in a narrow table, correlated noise is taken for many confounders.
    assert np.mean(recall) >= (0.65 if name == "correlated noise" else 0.85)


@pytest.mark.parametrize("n_confounders", [0, 3])
def test_rarely_selects_anything_without_signals(n_confounders):
    n_replicates, count = 200, 0
    for rng in np.random.default_rng(1).spawn(n_replicates):
        data = thesis.dense_linear(rng, n=300, p=30, signals=[], n_confounders=n_confounders)
        count += bool(selected(data.X, data.y))
    assert count <= stats.binom.ppf(0.999, n_replicates, 0.1)


def test_support_follows_the_adjusted_pvalues_and_factors_are_counted():
    data = thesis.dense_linear(np.random.default_rng(2))
    fitted = CalibratedSelector(fdr=0.05).fit(data.X, data.y)
    assert fitted.n_confounders_ == 3
    assert_allclose(fitted.adjusted_pvalues_, stats.false_discovery_control(fitted.pvalues_))
    assert_array_equal(fitted.support_, fitted.adjusted_pvalues_ <= 0.05)


def test_marks_the_single_proxy_and_not_the_signals():
    marks = []
    for rng in np.random.default_rng(3).spawn(10):
        data = thesis.single_proxy(rng)
        marks.append(CalibratedSelector().fit(data.X, data.y).possible_proxy_)
    assert np.mean(marks, axis=0)[76] >= 0.8
    assert np.mean(marks, axis=0)[data.signals].max() <= 0.2


def test_units_and_offsets_change_nothing():
    data = thesis.nonlinear_response(np.random.default_rng(4))
    plain = CalibratedSelector().fit(data.X, data.y)
    scaled = CalibratedSelector().fit((data.X + 50) * np.logspace(-90, 90, 20), 1e-30 * data.y)
    assert_allclose(np.log(scaled.pvalues_), np.log(plain.pvalues_), rtol=1e-3, atol=1e-3)


def test_constants_and_copies_are_never_selected():
    rng = np.random.default_rng(5)
    x = rng.normal(size=200)
    y = x + rng.normal(size=200)
    assert selected(np.column_stack([np.ones(200), x, -3 * x, np.exp(x)]), y) == {1}
    assert selected(x[:, None], y) == {0}
    assert selected(np.ones((200, 2)), y) == set()
    assert selected(x[:, None], y, given=x) == set()


def test_a_long_table_is_sampled_reproducibly():
    data = thesis.nonlinear_response(np.random.default_rng(6), n=3000)
    a, b, c = (
        CalibratedSelector(max_samples=800, random_state=seed).fit(data.X, data.y)
        for seed in (0, 0, 1)
    )
    assert a.n_samples_used_ == 800
    assert a.support_[data.signals].all()
    assert_array_equal(a.pvalues_, b.pvalues_)
    assert not np.array_equal(a.pvalues_, c.pvalues_)


def test_finds_the_known_drivers_of_wine_quality(public_data):
    wine = pd.read_csv(public_data("wine/winequality-red.csv"), sep=";").drop_duplicates()
    fitted = CalibratedSelector().fit(wine.drop(columns="quality"), wine["quality"])
    names = set(fitted.get_feature_names_out())
    assert {"alcohol", "volatile acidity", "sulphates"} <= names
    assert len(names) <= 7


@pytest.mark.parametrize("settings", [{"fdr": 0}, {"fdr": 10}, {"max_samples": 1}])
def test_refuses_impossible_settings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        CalibratedSelector(**settings).validate(100, 10)


def test_normal_scores_average_over_ties():
    values = np.random.default_rng(7).integers(5, size=40).astype(float)
    ranked = stats.norm.ppf(stats.rankdata(values, "ordinal") / 41)
    expected = stats.zscore([ranked[values == value].mean() for value in values])
    scores, n_values = normal_scores(values[None])
    assert_allclose(scores[0], expected)
    assert n_values == [5]


def test_z_score_matches_students_test_under_constant_variance():
    rng = np.random.default_rng(8)
    x = rng.choice([-1.0, 1.0], 60)
    y = 0.6 * x + rng.normal(size=60)
    projection = Projection(np.ones((2, 60)))
    z = z_scores(projection.residuals(x[None]), projection.residuals(y[None]), projection.dof)
    assert z.item() == pytest.approx(stats.norm.isf(stats.pearsonr(x, y).pvalue / 2), rel=0.01)


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([CalibratedSelector()])
def test_follows_scikit_learn(estimator, check):
    check(estimator)
