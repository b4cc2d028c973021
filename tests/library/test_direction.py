import numpy as np
import pytest
from scipy.stats import binom

from focibench.scenarios.pairs import FAMILIES, synthetic
from focikit import direction
from focikit.causal.direction import METHODS
from focikit.causal.noise_models import fit_noise, rank_dependence
from focikit.regression.scales import standardize


def pair(model, n=2000, seed=0):
    data = synthetic(np.random.default_rng(seed), model=model, n=n)
    return (data.X[:, 0], data.y)[:: data.extra["sign"]]


@pytest.mark.parametrize("model", ["N-N2", "N-N3", "M-M3", "M-M4", "M-M5", "M-M6", "EXP-EXP2"])
def test_default_finds_the_cause(model):
    assert direction(*pair(model), random_state=0).verdict == "a->b"


def test_linear_gaussian_pairs_are_undecided():
    verdicts = [
        direction(*pair("IVB-IVA", 500, seed), random_state=0).verdict for seed in range(50)
    ]
    assert 50 - verdicts.count("undecided") <= binom.ppf(0.999, 50, 0.05)


def test_independent_pairs_are_undecided_whatever_their_shapes():
    rngs = np.random.default_rng(0).spawn(50)
    verdicts = [direction(rng.uniform(size=300), rng.exponential(size=300)).verdict for rng in rngs]
    assert 50 - verdicts.count("undecided") <= binom.ppf(0.999, 50, 0.01)


def test_odds_are_sound_on_mechanisms_from_another_generator():
    pairs = [pair(family, 500, seed) for family in FAMILIES for seed in range(20)]
    scores = np.array([direction(*values, random_state=0).score for values in pairs])
    assert np.sum(scores > 0) >= binom.ppf(0.001, len(scores), 0.9)
    sure = scores[np.abs(scores) > np.log(19)]
    assert len(sure) > 60
    assert np.sum(sure < 0) <= binom.ppf(0.999, len(sure), 0.05)


@pytest.mark.parametrize("method", METHODS)
def test_score_is_antisymmetric_and_free_of_units(method):
    a, b = pair("M-M5", 500)
    options = {"method": method, "max_samples": 400, "random_state": 3}
    assert direction(a.round(1), b, **options).score == -direction(b, a.round(1), **options).score
    score = direction(a, b, **options).score
    if method == "auto":
        assert direction(-a, b, **options).score == pytest.approx(score, rel=0.02)
    assert direction(1e9 * a, b + 1e4, **options).score == pytest.approx(score, abs=0.01)


def test_lingam_matches_its_formula():
    a, b = ((v - v.mean()) / v.std() for v in pair("M-M2", 20_000))
    result = direction(a, b, method="lingam")
    expected = np.corrcoef(a, b)[0, 1] * np.mean(a * np.tanh(b) - b * np.tanh(a))
    assert (result.score, result.verdict) == (pytest.approx(expected), "a->b")


@pytest.mark.parametrize("regressor", ["knn", "kernel_ridge", "gaussian_process", "svr", "forest"])
def test_regress_then_test_finds_a_parabola(regressor):
    options = {"method": "residual_statistic", "regressor": regressor, "random_state": 0}
    assert direction(*pair("M-M3", 600), **options).verdict == "a->b"


def test_regress_then_test_is_undecided_where_neither_way_fits():
    options = {"method": "residual_pvalue", "regressor": "linear", "random_state": 0}
    assert direction(*pair("M-M3"), **options).verdict == "undecided"


def test_noise_fit_recovers_location_and_scale():
    rng = np.random.default_rng(0)
    x, e = rng.uniform(-2, 2, 4000), rng.normal(size=4000)
    fit = fit_noise(*standardize(np.array([x, np.sin(2 * x) + np.exp(x / 2) * e / 4])))
    assert np.corrcoef(fit.residuals / fit.scales, e)[0, 1] > 0.99


def test_rank_dependence_has_the_chi_square_mean():
    pairs = np.random.default_rng(0).normal(size=(200, 2, 300))
    assert np.mean([rank_dependence(*p) for p in pairs]) == pytest.approx(36, abs=4 * 0.6)


def test_degenerate_pairs():
    a, b = pair("M-M3", 200)
    assert direction(a, np.exp(-a)).verdict == direction(a > 0, b).verdict == "undecided"
    assert direction(a, b, margin=1e6).verdict == "undecided"
    with pytest.raises(ValueError, match="b is constant"):
        direction(a, np.ones(200))
    with pytest.raises(ValueError, match="at least 20"):
        direction(a[:5], b[:5])
