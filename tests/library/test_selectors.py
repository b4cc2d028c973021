import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.utils.estimator_checks import parametrize_with_checks

from focibench.scenarios.thesis import dense_linear
from focikit import FOCISelector, PCAConfounder, StabilitySelector, codec, foci


@parametrize_with_checks([FOCISelector(), StabilitySelector()])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def data():
    return dense_linear(np.random.default_rng(0), n=2000, p=20, signals=[3, 10, 17])


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)


def test_selector_standardises_x_and_leaves_the_estimate_at_its_scale(data):
    selector = FOCISelector(PCAConfounder(n_components=3)).fit(data.X, data.y)
    X, estimate = standardised(data.X), PCAConfounder(n_components=3).fit_transform(data.X)
    assert list(selector.selected_) == foci(data.y, X, estimate, standardize=False).selected
    assert set(data.signals) <= set(selector.selected_)
    for j in selector.selected_:
        assert_allclose(selector.conditional_codec_[j], codec(data.y, X[:, j], estimate))
        assert_allclose(selector.joint_codec_[j], codec(data.y, np.c_[estimate, X[:, j]]))


def test_tables_keep_their_names_and_categories(data):
    table = pd.DataFrame(data.X[:, :3], columns=list("abc"))
    table["site"] = np.random.default_rng(1).choice(list("xyz"), len(table))
    y = standardised(table.b) + 3 * (table.site == "y")
    selector = StabilitySelector(n_subsamples=4, random_state=0).fit(table, y)
    assert list(selector.get_feature_names_out()) == ["b", "site"]
    assert list(selector.transform(table).columns) == ["b", "site"]


class Recorder(TransformerMixin, BaseEstimator):
    seen = None

    def __init__(self, refit):
        self.refit = refit

    def fit_transform(self, X, y=None):
        Recorder.seen.append(X)
        return X[:, -1:] / 10


def test_frequencies_and_mean_codec_follow_the_definition(data, monkeypatch):
    monkeypatch.setattr(Recorder, "seen", [])
    selector = StabilitySelector(FOCISelector(Recorder("subsample")), n_subsamples=6)
    selector.set_params(random_state=0).fit(data.X, data.y)
    halves = [np.flatnonzero(np.isin(data.X[:, 0], X[:, 0])) for X in Recorder.seen]
    assert [len(rows) for rows in halves] == [1000] * 6
    assert len({tuple(rows) for rows in halves}) == 6
    fits = [FOCISelector().fit(data.X[r], data.y[r], data.X[r, -1:] / 10) for r in halves]
    counts = np.sum([fit.support_ for fit in fits], axis=0)
    assert_allclose(selector.frequencies_, counts / 6)
    assert_array_equal(selector.get_support(), counts > 3)
    joint = np.array([fit.joint_codec_ for fit in fits])[:, counts > 0]
    assert_allclose(selector.joint_codec_[counts > 0], np.nanmean(joint, axis=0))


def test_a_dataset_level_confounder_is_fitted_once(data, monkeypatch):
    monkeypatch.setattr(Recorder, "seen", [])
    StabilitySelector(FOCISelector(Recorder("dataset")), n_subsamples=3).fit(data.X, data.y)
    assert [len(X) for X in Recorder.seen] == [2000]


def test_exactly_half_is_not_enough():
    votes = [np.array([[1.0, vote], [0, 0], [0, 0]]) for vote in (0, 1)]
    assert list(StabilitySelector().count(votes).support_) == [True, False]


def test_threads_change_nothing(data):
    fits = [
        StabilitySelector(n_subsamples=4, random_state=0, n_jobs=k).fit(data.X, data.y)
        for k in (1, 2)
    ]
    assert_array_equal(fits[0].joint_codec_, fits[1].joint_codec_)


def test_a_selector_without_given_sees_it_as_columns_that_never_count(data):
    selector = StabilitySelector(SelectKBest(f_regression, k=1), n_subsamples=2)
    assert selector.fit(data.X, data.y).frequencies_.sum() == 1
    selector.fit(data.X, data.y, given=data.y + data.X[:, 0] / 10)
    assert_array_equal(selector.frequencies_, np.zeros(20))


def test_a_half_that_misses_a_rare_class_votes_for_nothing():
    X = np.random.default_rng(0).normal(size=(40, 2))
    selector = StabilitySelector(random_state=0).fit(X, np.arange(40) == 0)
    assert selector.frequencies_.max() < 1
