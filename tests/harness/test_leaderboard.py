import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from focibench.peers import IPSSSelector, KnockoffSelector
from focibench.scenarios.real import markov_blanket, planted, sachs
from focibench.scenarios.stress import stress


def test_markov_blanket_has_parents_children_and_spouses():
    edges = [("grandparent", "parent"), ("parent", "x"), ("parent", "sibling")]
    edges += [("x", "child"), ("spouse", "child"), ("child", "grandchild")]
    assert markov_blanket(edges, "x") == {"parent", "child", "spouse"}


def test_sachs_takes_the_proteins_in_turn_and_hides_the_condition(public_data):
    paths = {
        "path": str(public_data("sachs/sachs.csv")),
        "edges_path": str(public_data("sachs/sachs_edges.csv")),
    }
    data = sachs(np.random.default_rng(0), **paths, replicate=11, n=500)
    assert data.X.shape == (500, 10)
    assert not {"raf", "condition"} & set(data.names)
    assert {data.names[j] for j in data.signals} == {"mek", "pka", "pkc"}


def test_planted_response_depends_on_the_signals_and_the_hidden_columns_alone(tmp_path):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.normal(5, 3, (60, 8)), columns=list("abcdefgy")).to_csv(
        path := tmp_path / "table.csv", index=False
    )
    data = planted(rng, path=str(path), target="y", noise=0, magnitude=(2, 2))
    coefficients = np.linalg.lstsq(np.column_stack([data.X, data.Z]), data.y)[0]
    assert "y" not in data.names
    assert_allclose(np.abs(coefficients), [*np.isin(range(5), data.signals), 2, 2], atol=1e-9)


def test_stress_has_the_stated_signals_and_noise_correlation():
    data = stress(np.random.default_rng(0), n=20_000, p=8, n_signals=3, correlation=0.7)
    coefficients = np.linalg.lstsq(np.column_stack([data.X, data.Z, np.ones(20_000)]), data.y)[0]
    assert_allclose(np.abs(coefficients[:8]), np.isin(range(8), data.signals), atol=0.06)
    noise = data.X - data.Z @ np.linalg.lstsq(data.Z, data.X)[0]
    assert_allclose(np.corrcoef(noise.T)[3, 4:6], [0.7, 0.49], atol=0.03)


@pytest.mark.parametrize("peer", [IPSSSelector(base="l1"), KnockoffSelector()], ids=str)
def test_peers_find_plain_signals_and_leave_the_global_seed_alone(peer):
    pytest.importorskip(peer._package)
    data = stress(np.random.default_rng(0), n=400, p=60, n_signals=12, n_confounders=0)
    before = np.random.get_state()[1]  # noqa: NPY002
    support = peer.set_params(random_state=0).fit(data.X[:, :-1], data.y, data.X[:, -1]).support_
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    assert support.shape == (59,)
    assert len(set(np.flatnonzero(support)) & set(data.signals)) >= 0.6 * support.sum() > 0


def test_a_missing_package_is_named():
    class Absent(KnockoffSelector):
        _package = "no_such_package"

    with pytest.raises(ValueError, match=r"no_such_package is not installed.*peers extra"):
        Absent().validate(100, 10)
