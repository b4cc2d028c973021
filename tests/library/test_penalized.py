import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import lasso_path
from sklearn.utils.estimator_checks import check_estimator

from focikit import PenalizedSelector
from focikit.regression.paths import penalized_path
from focikit.regression.scales import standardize

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture(scope="module")
def data():
    table = pd.read_csv(REFERENCE / "scad.csv")
    return table.drop(columns="y").to_numpy(), table.y.to_numpy()


def test_paths_match_ncvreg(data):
    X, y = data
    expected = json.loads((REFERENCE / "scad.json").read_text())
    for fit in expected["fits"]:
        gamma = 3.7 if fit["penalty"] == "SCAD" else np.inf
        S, centered = standardize(X.T).T, y - y.mean()
        path, errors = zip(
            *penalized_path(S, centered, expected["lambda"], gamma, 1e-12), strict=True
        )
        assert_allclose(path / X.std(axis=0), np.array(fit["coef"])[:, 1:], atol=1e-8)
        assert_allclose(errors, np.square(centered - np.array(path) @ S.T).mean(axis=1))


def test_wide_path_matches_scikit_learn():
    rng = np.random.default_rng(0)
    S = standardize(rng.normal(size=(150, 40)) + rng.normal(size=40)).T
    y = S[:, :3].sum(axis=1) + rng.normal(size=40)
    alphas, expected, _ = lasso_path(S, y, eps=0.05, tol=1e-14, max_iter=100_000)
    path = [weights for weights, _ in penalized_path(S, y, alphas, np.inf, 1e-12)]
    assert_allclose(path, expected.T, atol=1e-7)


def test_the_least_bicc_is_chosen(data):
    X, y = data
    S, target, n = (X - X.mean(0)) / X.std(0), (y - y.mean()) / y.std(), len(y)
    alphas, path, _ = lasso_path(S, target, tol=1e-10)
    errors = ((target[:, None] - S @ path) ** 2).mean(axis=0)
    best = np.argmin(n * np.log(errors) + 3 * (path != 0).sum(axis=0) * np.log(n))
    selector = PenalizedSelector().fit(X, y)
    assert selector.alpha_ == pytest.approx(alphas[best])
    assert list(selector.support_) == list(path[:, best] != 0)


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 300))
    y = 3 * X[:, 5] - 3 * X[:, 9] + rng.normal(size=80)
    assert list(PenalizedSelector("scad").fit(X, y).get_support(indices=True)) == [5, 9]


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_contract():
    results = check_estimator(PenalizedSelector(), on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []
