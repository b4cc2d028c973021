import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial import cKDTree

import oracle
from focikit.neighbors.search import NeighborSearch


def make_search(values, seed=0, standardize=False, n_threads=1):
    values = np.ascontiguousarray(values, dtype=float)
    draws = np.random.default_rng(seed).random(len(values))
    return NeighborSearch(values, draws, np.full(values.shape[1], standardize), n_threads)


def extended(search, base, candidates):
    result = {}
    for columns, order, found in search.extend(base, candidates, lambda found, _: found):
        for j, column in enumerate(columns):
            result[column] = order[found[:, j]][np.argsort(order)]
    return np.array([result[column] for column in candidates])


def brute_force(search, columns):
    return oracle.nearest(search.values[:, columns], search.draws, search.weights[columns])


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize(
    "n, d", [(2, 1), (3, 2), (17, 1), (129, 0), (400, 1), (250, 2), (300, 3), (200, 12)]
)
def test_every_search_finds_the_defined_neighbour(kind, n, d):
    values = oracle.KINDS[kind](np.random.default_rng([n, d]), (n, d + 10))
    search = make_search(values, standardize=n % 2 == 0)
    base, candidates = list(range(d)), list(range(d, d + 10))
    expected = [brute_force(search, [*base, j]) for j in candidates]
    assert_array_equal(extended(search, base, candidates), expected)
    assert_array_equal(search.nearest([*base, d]), expected[0])


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("n", [2, 27, 65, 150, 1500])  # 65 leaves one row for the last strip
def test_strips_find_the_defined_neighbour(kind, n, monkeypatch):
    monkeypatch.setattr("focikit.neighbors.search.STRIP_ROWS", 0.1)
    search = make_search(oracle.KINDS[kind](np.random.default_rng(n), (n, 5)), standardize=n > 99)
    expected = [brute_force(search, [0, j]) for j in (1, 2, 3, 4)]
    assert_array_equal(extended(search, [0], [1, 2, 3, 4]), expected)


@pytest.mark.parametrize("kind", ["binary", "mixed", "clusters"])
def test_candidates_over_budget_are_still_exact(kind):
    search = make_search(oracle.KINDS[kind](np.random.default_rng(0), (2500, 4)))
    expected = [brute_force(search, [0, j]) for j in (1, 2)]
    assert_array_equal(extended(search, [0], [1, 2]), expected)


@pytest.mark.parametrize(
    "n, d, p", [(20_000, 1, 9), (20_000, 4, 3), (600, 2, 150), (300, 2, 900), (1501, 20, 2)]
)
def test_large_inputs_match_scipy_on_any_thread_count(n, d, p):
    values = np.random.default_rng(0).normal(size=(n, d + p))
    base, candidates = list(range(d)), list(range(d, d + p))
    spaces = [values[:, [*base, j]] for j in candidates]
    expected = [cKDTree(points).query(points, 2)[1][:, 1] for points in spaces]
    for n_threads in (1, 3):
        search = make_search(values, n_threads=n_threads)
        assert_array_equal(extended(search, base, candidates), expected)


def test_a_million_rows_match_scipy():
    points = np.random.default_rng(0).normal(size=(1_000_000, 2))
    expected = cKDTree(points, balanced_tree=False).query(points[:5000], 2)[1][:, 1]
    assert_array_equal(make_search(points).nearest([0, 1])[:5000], expected)


def test_several_nearest_match_sorted_distances_and_skip_the_row_itself():
    values = oracle.KINDS["duplicates"](np.random.default_rng(0), (80, 2))
    found = make_search(values).several_nearest([0, 1], 4)
    distances = np.linalg.norm(values[:, None] - values[None], axis=2) + np.diag([np.inf] * 80)
    assert_array_equal(np.take_along_axis(distances, found, 1), np.sort(distances)[:, :4])
