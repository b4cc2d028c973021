import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from focibench.scenarios.surfaces import dimensions, treatment
from focikit import ConditionalExpectation
from focikit.causal.effect import average_causal_effect
from focikit.causal.expectation import LOCAL_METHODS
from focikit.regression.choices import REGRESSORS


@parametrize_with_checks([ConditionalExpectation()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def r2(method, scale=1.0, **model):
    data = dimensions(np.random.default_rng(0), **model)
    fitted = ConditionalExpectation(method, random_state=0).fit(scale * data.X, data.y / scale)
    return r2_score(data.extra["truth"], scale * fitted.predict(scale * data.extra["queries"]))


@pytest.mark.parametrize("method", sorted({*REGRESSORS, *LOCAL_METHODS} - {"linear"}))
def test_each_method_recovers_a_curve_in_any_units(method):
    assert r2(method, scale=1e6, p=1, n=500, queries="data") > 0.9


@pytest.mark.parametrize("p", [1, 5])
def test_default_keeps_up_with_the_best_single_method(p):
    singles = ("additive", "j_prob", "forest", "boosting", "knn")
    assert r2("stack", p=p) > max(r2(method, p=p) for method in singles) - 0.02


def test_default_finds_interactions():
    model = {"model": "product", "p": 2, "queries": "data"}
    assert r2("stack", **model) > 0.95 > r2("additive", **model)


def test_local_means_match_their_definitions():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 2)) @ [[1, 2], [0, 3]], rng.normal(size=1000)
    gaps = X - [0.1, 0.2]

    def predict(method):
        return ConditionalExpectation(method).fit(X, y).predict([[0.1, 0.2]])[0]

    h = 0.5**0.5 * 1000**-0.2
    distances = (gaps @ np.linalg.inv(h**2 * np.cov(X.T, bias=True)) * gaps).sum(axis=1)
    assert predict("j_prob") == pytest.approx(np.average(y, weights=np.exp(-distances / 2)))
    box = np.abs(gaps / X.std(axis=0)).max(axis=1)
    assert predict("d_prob") == pytest.approx(y[box <= min(np.sort(box)[9], 0.4 / 3)].mean())
    near = np.argsort(np.abs(gaps[:, 0]))[:100]
    weights = np.exp(-((gaps[near, 1] / (0.5 * 100**-0.2 * X[:, 1].std())) ** 2) / 2)
    assert predict("u_prob") == pytest.approx(np.average(y[near], weights=weights))


@pytest.mark.parametrize("method", ["d_prob", "j_prob", "additive"])
def test_categories_as_conditioners_and_as_target(method):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"kind": rng.choice(["a", "b", "c"], 3000)})
    chance = table["kind"].map({"a": 0.1, "b": 0.9, "c": 0.3})
    y = np.where(rng.uniform(size=3000) < chance, "yes", "no")
    fitted = ConditionalExpectation(method).fit(table, y)
    queries = pd.DataFrame({"kind": ["c", "b"]})
    shares = [np.mean(y[table["kind"] == kind] == "yes") for kind in "cb"]
    np.testing.assert_allclose(fitted.predict_proba(queries)[:, 1], shares, atol=0.005)
    assert list(fitted.predict(queries)) == ["no", "yes"]
    with pytest.raises(ValueError, match="'kind' of X has the category 'd'"):
        fitted.predict(pd.DataFrame({"kind": ["d"]}))


def test_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(171, 400))
    fitted = ConditionalExpectation(random_state=0).fit(X[:71], X[:71, 7])
    assert fitted.score(X[71:], X[71:, 7]) > 0.8


@pytest.mark.parametrize(
    ("model", "method"), [("blog", "additive"), ("binary", "additive"), ("blog", "forest")]
)
def test_effect_interval_covers_and_is_narrow(model, method):
    estimator, intervals = ConditionalExpectation(method), []
    for rng in np.random.default_rng(0).spawn(40):
        data = treatment(rng, model=model, n=1500)
        result = average_causal_effect(
            data.X, data.y, data.given, estimator=estimator, random_state=0
        )
        intervals.append(result.interval)
    low, high = np.transpose(intervals)
    assert np.sum((low > -3) | (high < -3)) <= binom.ppf(0.999, 40, 0.05)
    assert np.mean(high - low) < 0.8


def test_effect_is_biased_without_adjustment_and_refuses_the_impossible():
    data = treatment(np.random.default_rng(0), model="binary", n=1000)
    assert average_causal_effect(data.X, data.y, random_state=0).interval[0] > -2.5
    with pytest.raises(ValueError, match="within the treatment's range"):
        average_causal_effect(data.X, data.y, contrast=(0, 5))
    with pytest.raises(ValueError, match="given determines the treatment"):
        average_causal_effect(data.X, data.y, data.X)
