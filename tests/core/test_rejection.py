import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gravimeter
from bench import accuracy, paper, scenarios
from bench.rig import GRAVITY
from gravimeter import reduce_group, reduce_groups
from gravimeter.settings import METHODS

ALL_SCENARIOS = {**scenarios.SINGLE, **scenarios.MIXED}


def noise(n=100, seed=0):
    return GRAVITY + np.random.default_rng(seed).normal(0, 10, n)


@pytest.mark.parametrize("n", [50, 100])
@pytest.mark.parametrize("name", scenarios.SINGLE)
def test_the_default_is_near_the_oracle(name, n):
    error, lost, covered = accuracy.score(accuracy.product, *accuracy.draw(name, n, 3000, seed=n))
    most_error, most_lost = accuracy.target(name, n)
    assert error <= most_error + 0.02  # both allowances are for only 3000 groups
    assert lost <= 1.15 * most_lost
    assert 0.92 <= covered <= (1 if name == "drift" else 0.98)


@pytest.mark.parametrize("n", [100, 500])
@pytest.mark.parametrize("name", [name for name in scenarios.MIXED if name != "microseism"])
def test_mixed_faults_are_handled_too(name, n):
    error, lost, covered = accuracy.score(accuracy.product, *accuracy.draw(name, n, 400, seed=n))
    assert error <= 1.4
    assert lost <= 0.02
    assert covered >= 0.89


@pytest.mark.parametrize("name", ALL_SCENARIOS)
def test_the_verdict_is_the_same_in_any_unit_at_any_offset_and_mirrored(name):
    values = accuracy.draw(name, 60, 200, seed=3)[0]
    verdict = reduce_groups(values)
    for changed in GRAVITY + 37 * values, 9.8 + 1e-7 * values, -values:
        assert_array_equal(reduce_groups(changed).kept, verdict.kept)


def test_cutting_a_small_step_never_hands_the_group_to_a_burst():
    values = np.random.default_rng(0).normal(0, 0.2, 50)
    values[:14] += 1.6
    values[22:41] += 400
    assert abs(reduce_group(values).mean) < 1
    swinging = accuracy.draw("swinging, burst", 50, 10_000, seed=0)[0]
    assert abs(reduce_groups(swinging).mean).max() < 10


def test_finds_exactly_the_papers_seven():
    groups = np.array([paper.test_group(np.random.default_rng(seed)) for seed in range(500)])
    assert paper.share_finding(reduce_groups(groups), paper.FAULTS) >= 0.95
    assert paper.share_finding(reduce_groups(groups, "three-sigma"), paper.JUMPS) == 1


def test_statistics_are_those_of_the_kept_drops():
    values = noise()
    values[[3, 40, 77]] = np.nan, GRAVITY - 184_000, np.inf
    result = reduce_group(values)
    kept = values[result.kept]
    assert list(result.reasons[[3, 40, 77]]) == ["invalid", "lof", "invalid"]
    assert_array_equal(result.reasons == "", result.kept)
    assert result.mean == pytest.approx(kept.mean(), abs=1e-6)
    assert_allclose(
        [result.scatter, result.precision], kept.std(ddof=1) / np.sqrt([1, len(kept)]), 1e-7
    )
    assert_allclose(result.lof[np.isfinite(values)], gravimeter.lof(values[np.isfinite(values)]))
    assert result.uncertainty >= result.precision
    assert result.flags == ()


@pytest.mark.parametrize("n", [3, 5, 10, 11, 19])
def test_a_short_group_is_flagged_and_loses_a_gross_outlier(n):
    values = noise(n)
    values[1] += 1e5
    result = reduce_group(values)
    assert "short" in result.flags
    assert list(np.flatnonzero(~result.kept)) == [1]


@pytest.mark.parametrize("method", METHODS)
def test_degenerate_groups_are_defined_and_flagged(method):
    empty, one, equal = (
        reduce_group(values, method) for values in ([np.nan], [GRAVITY], [GRAVITY] * 50)
    )
    assert np.isnan(empty.mean)
    assert "empty" in empty.flags
    assert "empty" in reduce_group([], method).flags
    assert one.mean == GRAVITY
    assert np.isnan(one.uncertainty)
    assert "short" in one.flags
    assert (equal.mean, equal.scatter, equal.n_kept, equal.flags) == (
        GRAVITY,
        0,
        50,
        ("no-scatter",),
    )


@pytest.mark.parametrize("outliers", [1, 2, 5])
def test_equal_readings_do_not_shelter_an_outlier(outliers):
    values = np.full(50, GRAVITY)
    values[7 : 7 + 8 * outliers : 8] += 1e6
    assert reduce_group(values).mean == GRAVITY


@pytest.mark.parametrize("second", [slice(50, None), slice(0, 45), slice(None, None, 2)])
@pytest.mark.parametrize("method", ["guarded-lof", "lof", "three-sigma"])
def test_two_levels_never_give_a_confident_mean(second, method):
    values = noise()
    values[second] += 500
    result = reduce_group(values, method)
    assert "two-levels" in result.flags
    assert (
        max(abs(result.mean - GRAVITY), abs(result.mean - GRAVITY - 500)) < 2.2 * result.uncertainty
    )


@pytest.mark.parametrize(
    ("reason", "fault"),
    [
        ("step", lambda run: run + 6200),
        ("step", lambda run: run + 35),
        ("shaking", lambda run: GRAVITY + 100 * (run - GRAVITY)),
        ("stuck", lambda run: run[0]),
    ],
)
def test_a_run_is_cut_and_flagged(reason, fault):
    values = noise()
    values[30:55] = fault(values[30:55])
    result = reduce_group(values)
    assert set(result.reasons[32:53]) == {reason}
    assert result.n_kept >= 72
    assert {"run-cut", "many-rejected"} == set(result.flags)


def clipped(values, sigmas):
    kept = np.ones(len(values), bool)
    while (
        beyond := kept & (abs(values - values[kept].mean()) > sigmas * values[kept].std(ddof=1))
    ).any():
        kept &= ~beyond
    return kept


@pytest.mark.parametrize("name", ["clean", "heavy tails", "masked", "gross low", "earthquake"])
def test_the_other_methods_are_as_written(name):
    for values in 30 * accuracy.draw(name, 50, 40, seed=1)[0]:
        q1, q3 = np.percentile(values, [25, 75])
        beyond = np.maximum(q1 - values, values - q3) / (q3 - q1)
        assert_array_equal(
            reduce_group(values, "box-plot").reasons,
            np.select([beyond > 3, beyond > 1.5], ["extreme", "mild"], ""),
        )
        assert_array_equal(
            reduce_group(values, "lof", 7, 1.8).kept, gravimeter.lof(values, 7) <= 1.8
        )
        assert_array_equal(
            reduce_group(values, "lof-2d").kept, gravimeter.lof(values, 10, np.arange(50)) <= 2
        )
        assert_array_equal(
            reduce_group(values, "three-sigma").kept,
            abs(values - values.mean()) < 3 * values.std(ddof=1),
        )
        assert_array_equal(
            reduce_group(values, "sigma-clip", sigmas=2.4).kept, clipped(values, 2.4)
        )


@pytest.mark.parametrize("method", METHODS)
def test_many_groups_equal_one_at_a_time(method):
    values = accuracy.draw("burst, spikes", 50, 900, seed=2)[0]  # enough for several threads
    values[5, :] = values[6, 3] = np.nan
    many = reduce_groups(values, method)
    for row in 0, 5, 6, 449, 450, 899:
        one = reduce_group(values[row], method)
        assert many.flags[row] == one.flags
        for name in (
            "mean",
            "scatter",
            "precision",
            "uncertainty",
            "n_kept",
            "kept",
            "lof",
            "reasons",
        ):
            assert_array_equal(getattr(many, name)[row], getattr(one, name))


@given(
    st.lists(st.floats() | st.integers(0, 3).map(float), max_size=60),
    st.sampled_from(list(METHODS)),
    st.integers(1, 70),
)
def test_any_floats_give_a_consistent_result(values, method, k):
    result, values = reduce_group(values, method, k), np.array(values)
    kept = values[result.kept]
    assert result.n_kept == len(kept)
    assert np.isfinite(kept).all()
    if len(kept):
        slack = 1e-12 * np.abs(kept).max()
        assert kept.min() - slack <= result.mean <= kept.max() + slack
    else:
        assert "empty" in result.flags
    assert len(kept) < 2 or result.precision <= result.uncertainty < np.inf


def test_a_group_of_100_000_drifting_drops():
    values = noise(100_000) + np.linspace(0, 20, 100_000)
    values[::1000] += 1000
    result = reduce_group(values)
    assert not result.kept[::1000].any()
    assert result.n_kept > 99_800
    assert result.uncertainty > 20 * result.precision


@pytest.mark.parametrize(
    "options", [{"method": "lfo"}, {"k": 0}, {"k": 2.5}, {"threshold": np.nan}, {"sigmas": -1}]
)
def test_wrong_settings_are_named(options):
    with pytest.raises(gravimeter.SettingsError, match=next(iter(options))):
        reduce_group(noise(), **options)


def test_values_that_short_floats_cannot_tell_apart_are_still_sorted():
    values = np.r_[1e9, noise(30) - GRAVITY]
    assert list(reduce_group(values * 1e-3).reasons) == ["lof"] + [""] * 30
    assert_allclose(gravimeter.lof(values), gravimeter.lof(values[::-1])[::-1])
