import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import oracle
from focikit import codec, foci

REFERENCE = Path(__file__).parents[1] / "reference"
CASES = [p.stem for p in sorted(REFERENCE.glob("*.json")) if "foci" in json.loads(p.read_text())]


def reference(name):
    table = pd.read_csv(REFERENCE / f"{name}.csv")
    return table, json.loads((REFERENCE / f"{name}.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_codec_matches_r(name):
    table, expected = reference(name)
    for case in expected["codec"]:
        value = codec(table.y, table[case["of"]], table[case["given"]])
        assert value == pytest.approx(case["value"], abs=1e-12)


@pytest.mark.parametrize("name", CASES)
def test_foci_matches_r(name):
    table, expected = reference(name)
    X, Z = table.filter(regex="^x"), table.filter(regex="^z")
    for case in expected["foci"]:
        scaled = (X - X.min()) / (X.max() - X.min()) if case["standardize"] == "bounded" else X
        result = foci(
            table.y, scaled, standardize=case["standardize"] == "scale", stop=case["stop"]
        )
        if (name, case["stop"]) == ("noise_empty", False):
            # After x1, x2 and x3 tie exactly. R takes x3; the definition takes the lower position.
            scaled = X / X.std()
            tied = [oracle.codec(table.y, scaled[["x1", x]], None, 0) for x in ("x2", "x3")]
            assert tied[0] == tied[1]
            assert (case["selected"], result.names) == (["x1", "x3", "x2"], ["x1", "x2", "x3"])
        else:
            assert result.names == case["selected"]
        assert_allclose(result.codec, case["stepT"], rtol=0, atol=1e-12)
    for case in expected.get("foci_given_z") or []:
        result = foci(table.y, X, Z, standardize=case["standardize"] == "scale")
        assert result.names == case["selected"]
        assert_allclose(result.codec, case["jointT"], rtol=0, atol=1e-12)
        assert_allclose(result.conditional, case["conditionalT"], rtol=0, atol=1e-12)
        assert result.baseline == pytest.approx(case["T_z_only"], abs=1e-12)


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("binary_y", [False, True])
@pytest.mark.parametrize("q", [0, 2])
def test_codec_and_foci_match_the_definition(kind, binary_y, q):
    rng = np.random.default_rng([q, binary_y])
    values = oracle.KINDS[kind](rng, (150, 5 + q))
    X, given = values[:, :5], values[:, 5:] if q else None
    y = (X[:, 1] > np.median(X[:, 1])) * 2.0 + (X[:, 3] > X[0, 3]) + rng.normal(size=150)
    y = y > 1.2 if binary_y else y.round(1)
    for width in (1, 2, 5):
        expected = oracle.codec(y, X[:, :width], given, 7)
        assert codec(y, X[:, :width], given, random_state=7) == float(expected)
    result = foci(y, X, given, standardize=False, random_state=7)
    assert (result.selected, result.codec) == oracle.foci(y, X, given, 7)


def test_ties_are_uniform_and_seeded():
    n = 20_000
    y, x = np.arange(n), np.random.default_rng(0).integers(3, size=n)
    values = [codec(y, x, random_state=seed) for seed in (1, 1, 2)]
    assert values[0] == values[1] != values[2]
    assert np.abs(values).max() < 4 / np.sqrt(n)


def test_standardising_keeps_a_lattices_ties():
    x, y = np.arange(300) * 3 + 10**9, np.random.default_rng(0).normal(size=300)
    assert foci(y, x, stop=False, random_state=0).codec == [float(oracle.codec(y, x, None, 0))]


def test_four_million_rows_overflow_nothing():
    n = 4_000_000
    x = np.arange(n, dtype=float) ** 1.5  # each row's neighbour is the one before it
    total = n * (1 + n * (n - 1) // 2)
    squares = n * (n + 1) * (2 * n + 1) // 6
    assert codec(np.arange(n), x) == (total - squares) / (n * n * (n + 1) // 2 - squares)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_units_change_nothing(scale):
    X = np.random.default_rng(0).normal(size=(200, 4))
    y = X[:, 0] * X[:, 1]
    assert codec(y, X * scale) == codec(y, X)
    assert foci(y, X * [scale, 1, 1, 1]) == foci(y, X)


def test_a_constant_candidate_is_never_selected_and_stops_nothing():
    X = np.random.default_rng(0).normal(size=(300, 4))
    X[:, 0] = 0.1
    y = X[:, 1] + X[:, 3]
    assert sorted(foci(y, X).selected) == [1, 3]
    assert sorted(foci(y, X, stop=False).selected) == [1, 2, 3]
    assert foci(y, X[:, :1]).selected == []
    assert len(foci(y, X, max_features=1).selected) == 1


def test_equal_candidates_go_to_the_lowest_position():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=400)
    assert foci(x + rng.normal(size=400), np.column_stack([x, x, x])).selected == [0]


def test_a_category_is_one_variable_whatever_its_labels():
    rng = np.random.default_rng(0)
    level, x = rng.integers(4, size=600), rng.normal(size=600)
    y = np.array([0, 3, -3, 1])[level] + x + 0.1 * rng.normal(size=600)
    results = [
        foci(
            y,
            pd.DataFrame({"noise": x[::-1], "site": np.array(labels)[level], "x": x}),
            random_state=0,
        )
        for labels in (list("abcd"), list("dacb"))
    ]
    assert results[0] == results[1]
    assert results[0].names == ["site", "x"]


def test_a_nominal_response_scores_agreement_beyond_chance():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = np.array(list("abc"))[np.digitize(x + 0.3 * rng.normal(size=200), [-0.5, 0.5])]
    agreement = np.mean(y == y[oracle.nearest(x, np.zeros(200))])
    chance = np.mean(y[:, None] == y[None, :])
    assert codec(y, x) == pytest.approx((agreement - chance) / (1 - chance))


def test_more_neighbours_find_a_weak_signal_more_often():
    hits = {1: 0, 10: 0}
    for rng in np.random.default_rng(0).spawn(60):
        X = rng.normal(size=(200, 10))
        y = 0.35 * X[:, 4] + rng.normal(size=200)
        for k in hits:
            hits[k] += foci(y, X, max_features=1, n_neighbors=k).selected == [4]
    assert hits[10] > hits[1] + 2 * np.sqrt(60 / 2)


GOOD = np.arange(6.0)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (
            (GOOD, pd.DataFrame({"a": GOOD, "b": [1, np.nan] * 3})),
            "[xX] contains NaN in column 'b'",
        ),
        ((GOOD, GOOD, np.c_[GOOD, [np.inf] * 6]), "given contains infinity in column 1"),
        (([1, 2, None, 4, 5, 6], GOOD), "y contains NaN"),
        ((GOOD, pd.Series(["a", None] * 3, name="site")), "NaN in column 'site', row 1"),
        ((np.ones(6), GOOD), "y is constant"),
        (([1.0], [2.0]), "y has 1 sample.*at least 2 rows"),
        ((GOOD, GOOD[:5]), "[xX] has 5 rows where 6"),
        ((GOOD, GOOD, GOOD[:4]), "given has 4 rows where 6"),
        ((GOOD, np.empty((6, 0))), "[xX] has no columns"),
        ((GOOD, pd.Series(pd.date_range("2020", periods=6), name="day")), "[xX].*'day'"),
    ],
)
@pytest.mark.parametrize("function", [codec, foci])
def test_bad_input_is_named(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_codec_refuses_zero_over_zero():
    with pytest.raises(ValueError, match="given already determines y"):
        codec([0, 0, 1, 1], [1, 2, 3, 4], [0, 0, 5, 5])
