import numpy as np
import pandas as pd
import pytest

from focibench.errors import Refused
from focibench.scenarios import pairs, surfaces, triples
from focibench.trial import Trial


def row(plan, line):
    return Trial(plan(line).entries[0].cell, 0).run()


@pytest.fixture
def three_pairs():
    """A parabola, a linear Gaussian pair and a two-valued cause, with their weights."""
    x, e = np.random.default_rng(0).normal(size=(2, 400))
    return [(x, x**2 + e / 2, 0.75), (x, x + e, 0.25), (np.sign(x), x + e, 1.0)]


@pytest.fixture
def compact_folder(tmp_path, three_pairs):
    folder = tmp_path / "compact"
    folder.mkdir()
    tables = [
        pd.DataFrame({"pair": k, "cause": cause, "effect": effect, "weight": weight})
        for k, (cause, effect, weight) in enumerate(three_pairs, 1)
    ]
    pd.concat(tables).drop(columns="weight").to_csv(folder / "pairs.csv", index=False)
    pd.concat(tables)[["pair", "weight"]].drop_duplicates().to_csv(folder / "weights.csv")
    return folder


def test_official_layout_gives_the_cause_by_its_column(tmp_path, three_pairs):
    cause, effect, _ = three_pairs[0]
    np.savetxt(tmp_path / "pair0001.txt", np.c_[effect, cause, np.full(400, np.nan)])
    np.savetxt(tmp_path / "pair0002.txt", np.c_[cause, cause, effect])
    (tmp_path / "pairmeta.txt").write_text("0001 2 2 1 1 0.5\n0002 1 2 3 3 1\n")
    sets = [pairs.tuebingen(rng, path=tmp_path) for rng in np.random.default_rng(0).spawn(8)]
    assert {data.extra["sign"] for data in sets} == {1, -1}
    for data in sets:
        np.testing.assert_allclose((data.X[:, 0], data.y)[:: data.extra["sign"]], (cause, effect))
        assert (data.n_replicates, data.extra["weight"]) == (1, 0.5)


def test_sweep_weights_the_pairs_and_counts_undecided_as_half(bench, compact_folder):
    bench.run("task=direction", "method=direction", "data=tuebingen", f"data.path={compact_folder}")
    summary = bench.summary().iloc[0]
    assert (summary["n_replicates"], summary["undecided"]) == (2, 0.5)
    assert summary["accuracy"] == pytest.approx(0.75 + 0.25 / 2)


def test_public_pairs_load(public_data):
    data = pairs.tuebingen(np.random.default_rng(0), path=public_data("tuebingen"))
    assert data.n_replicates == 48


def test_each_decision_counts_towards_level_or_power(plan):
    line = "task=independence method=rcot data=relations data.n=1000 data.model="
    dependent, independent = row(plan, line + "L8-L9"), row(plan, line + "L8-L9-given-L1")
    assert dependent["power"] and "level" not in dependent
    assert independent["accuracy"] != independent["level"] and "power" not in independent
    assert not row(plan, line + "L8-L9 task.sensitivity=1 data.n=100")["power"]


@pytest.mark.parametrize("relation", ["L4-L6-given-L3", "L8-L9-given-L1", "N1-N2-given-N3"])
def test_linear_relations_have_the_stated_partial_correlation(relation):
    data = triples.blog_relations(np.random.default_rng(0), model=relation)
    precision = np.linalg.inv(np.corrcoef(np.c_[data.X, data.y, data.given].T))
    partial = precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    assert (abs(partial) > 0.04) == data.extra["dependent"]


def test_dimension_model_has_its_bounds_and_formula():
    data = surfaces.dimensions(np.random.default_rng(0), p=2, n=5000)
    noise = data.y - np.tanh(data.X[:, 0] + 1) - np.sin(0.75 * data.X[:, 1])
    assert noise.std() == pytest.approx(0.1 * np.pi / np.sqrt(3), rel=0.06)
    X = surfaces.dimensions(np.random.default_rng(0), n=5000).X
    assert X[:, 2].min() >= -2 and X[:, 2].max() <= 4 and X[:, 3].max() <= 2


def test_expectation_and_effect_tasks_score_against_the_truth(plan):
    line = "method=expectation method.method=additive task="
    assert row(plan, line + "expectation data=dimensions data.p=2")["r2"] > 0.9
    assert (
        row(plan, line + "expectation data=dimensions data.p=1 data.model=classes")["accuracy"]
        > 0.9
    )
    effect = row(plan, line + "effect data=treatment")
    assert effect["error"] == pytest.approx(abs(effect["effect"] + 3))
    assert effect["error"] < effect["width"] < 0.5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("task=independence data=relations method=rcot method.bandwidth=wide", "bandwidth must"),
        ("task=independence data=relations method=prob task.sensitivity=5", "RCoT only"),
        ("task=direction data=relations method=direction", "known cause"),
        ("task=expectation data=dimensions method=expectation method.power=0", "power must"),
    ],
)
def test_impossible_cells_are_refused_before_any_work(plan, line, message):
    with pytest.raises(Refused, match=message):
        plan(line)
