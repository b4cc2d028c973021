import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from focibench.errors import Refused
from focibench.results.store import Row
from focibench.results.tally import Tally
from focibench.scenarios import files, thesis
from focibench.tasks import invariance
from focibench.tasks.recovery import overlapping_index
from focibench.trial import Trial
from focikit import FOCISelector, PCAConfounder, StabilitySelector

REFERENCE = Path(__file__).parents[1] / "reference"
SMALL = "data.n=300 data.p=12 data.signals=[3,10]"


@pytest.fixture
def trial(plan):
    return lambda line: Trial(plan(line).entries[0].cell, 0)


@pytest.mark.parametrize(
    "scenario, terms",
    [
        (thesis.dense_linear, lambda X, Z: X[:, 3] + X[:, 10] + X[:, 77]),
        (thesis.sparse_sqrt, lambda X, Z: X[:, 3] + X[:, 10] + X[:, 77]),
        (thesis.nonlinear_response, lambda X, Z: X[:, 3] ** 2 + X[:, 10] + abs(X[:, 17]) ** 0.5),
        (thesis.nonlinear_confounding, lambda X, Z: X[:, 3] + X[:, 10] + X[:, 17] + 2 * Z),
        (thesis.interaction, lambda X, Z: X[:, 1] * X[:, 2] + np.sin(X[:, 1] * X[:, 3])),
        (thesis.single_proxy, lambda X, Z: X[:, 1] * X[:, 10] + X[:, 60] * Z - Z),
    ],
)
def test_scenarios_follow_their_equations(scenario, terms):
    data = scenario(np.random.default_rng(0), n=50, noise=0.0, magnitude=(1, 1))
    X, Z = np.pad(data.X, ((0, 0), (1, 0))), data.Z.sum(axis=1)
    assert_allclose(data.y, terms(X, Z) + Z, atol=1e-12)


def test_the_overlapping_index_matches_r():
    table = pd.read_csv(REFERENCE / "overlap.csv")
    for case in json.loads((REFERENCE / "overlap.json").read_text())["cases"]:
        a, b = table[case["columns"]].to_numpy().T
        # R's density() bins the data first, which moves the fourth digit.
        assert overlapping_index(a, b) == pytest.approx(case["type1"], abs=5e-4)


def test_equal_distributions_do_not_show_recovery(trial):
    row = trial("task=recovery data.latent=normal data.n=2000").run()
    assert row["overlap"] > 0.95 and row["recovery"] > 0.9 and row["shuffled_recovery"] < 0.1


def test_the_harness_subsamples_as_the_library_does(trial):
    one = trial(f"{SMALL} selector=stability selector.n_subsamples=5 confounder.dim=2")
    selector = StabilitySelector(FOCISelector(PCAConfounder(2)), n_subsamples=5)
    selector.set_params(random_state=one.seed("selector"))
    votes = []
    for k in range(5):
        rows = selector.subsample(k, 300)
        votes.append(selector.vote(k, one.data.X[rows], one.data.y[rows]))
    frequencies = selector.count(votes).frequencies_
    assert one.run()["frequency"] == {f"X{j + 1}": f for j, f in enumerate(frequencies) if f}


def test_an_estimate_offered_as_a_candidate_is_counted_but_not_scored(trial):
    row = trial("study=thesis_exp1 data.setting=2 data.noise=0.1 data.n=2000").run()
    assert "Z1" in row["frequency"] and "Z1" not in row["selected"]
    assert row["tp"] + row["fp"] == len(row["frequency"]) - 1


def test_the_isometry_check_passes_and_can_fail(trial, monkeypatch):
    row = trial("task=invariance").run()
    assert row["isometry_passed"] and row["invertible_gap"] > 0 and "failure" not in row
    monkeypatch.setattr(invariance, "rotation", invariance.stretch)
    assert "an isometry changed CODEC" in trial("task=invariance").run()["failure"]


def test_prediction_fits_nothing_on_test_rows(trial):
    line = f"{SMALL} task=prediction task.n_trees=5 task.dims=[1,3]"
    clean, spoilt = trial(line), trial(line)
    test = np.random.default_rng(clean.seed("split")).permutation(300)[:60]
    X, y = clean.data.X.copy(), clean.data.y.copy()
    X[test], y[test] = X[test] * 50, -y[test]
    spoilt.data = replace(clean.data, X=X, y=y)
    rows = [clean.run(), spoilt.run()]
    assert rows[0].pop("test_mspe") < clean.data.y.var() / 2 < rows[1].pop("test_mspe")
    assert rows[0] == rows[1]


def test_the_wine_study_has_a_row_per_method(plan, public_data):
    entries = plan(f"study=thesis_wine data.path={public_data('wine/winequality-red.csv')}").entries
    assert [entry.label for entry in entries] == ["FOCI", "OPCA", "FPCA", "OVAE", "LASSO", "SCAD"]
    assert Trial(entries[0].cell, 0).data.X.shape[1] == 10


def test_without_a_network_the_wine_study_says_what_to_download(plan, tmp_path, monkeypatch):
    def offline(**_):
        raise OSError("no route")

    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    monkeypatch.setattr("sklearn.datasets.fetch_openml", offline)
    with pytest.raises(Refused, match=r"Download winequality-red.csv .* data.path="):
        plan("study=thesis_wine")
    (tmp_path / "winequality-red.csv").touch()
    assert files.fetch_red_wine() == str(tmp_path / "winequality-red.csv")


def test_the_standard_error_of_precision_matches_its_spread():
    rng, estimates, errors = np.random.default_rng(0), [], []
    for _ in range(400):
        tally = Tally(50)
        for k, (tp, fp) in enumerate(
            zip(rng.binomial(3, 0.8, 50), rng.poisson(2, 50), strict=True)
        ):
            tally.add(Row("", k, 0, None, 0, json.dumps({"tp": int(tp), "size": int(tp + fp)})))
        summary = tally.summary({"precision": ["tp", "size"]})
        estimates.append(summary["precision"])
        errors.append(summary["precision_se"])
    assert np.mean(errors) == pytest.approx(np.std(estimates), rel=3 / np.sqrt(2 * 400))


def test_a_replicate_counts_once_and_a_success_supersedes_a_failure():
    rows = [Row("", 0, 0, "bad", 0, '{"a": 9}'), *[Row("", 0, 0, None, 0, '{"a": 1}')] * 2]
    for order in (rows, rows[::-1]):
        tally = Tally(2)
        for row in order:
            tally.add(row)
        summary = tally.summary({})
        assert (summary["n_replicates"], summary["n_failed"], summary["a"]) == (1, 0, 1)
