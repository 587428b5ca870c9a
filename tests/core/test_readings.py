"""Values that are no measurement, and good readings that only look like outliers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gravimeter
from bench.rig import GRAVITY, START
from gravimeter import reduce_group, reduce_groups
from gravimeter.core import drops as make
from gravimeter.core.judge import Judge, summarise
from gravimeter.settings import METHODS, Rejection
from gravimeter_kernels.codes import Flag, Reason
from gravimeter_kernels.records import GROUP

MARKERS = [[0], [-9999], [999999999], [-1], [1e30], [0, -9999, 999999999]]
TIDE = {"tide": True, "latitude": 45, "longitude": 10}


def noise(shape=100, level=GRAVITY, seed=0):
    return level + np.random.default_rng(seed).normal(0, 10, shape)


def replay(groups, **options):
    sizes = [len(group) for group in groups]
    table = {"group": np.repeat(range(len(sizes)), sizes), "gravity": np.concatenate(groups)}
    return gravimeter.replay({**table, "time": START + 10 * np.arange(sum(sizes))}, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("level", [GRAVITY, 4_321_005.0, 500.0])
@pytest.mark.parametrize("decimals", [3, 0, -1])
def test_markers_are_invalid_however_many_there_are(method, level, decimals):
    for seed, markers in enumerate(MARKERS):
        for count in 9, 60, 85:
            values, rng = noise(level=level, seed=seed).round(decimals), np.random.default_rng(seed)
            failed = rng.permutation(100) < count
            values[failed] = np.resize(markers, count)
            result, rest = reduce_group(values, method), reduce_group(values[~failed], method)
            assert_array_equal(result.reasons == "invalid", failed)
            if method != "lof-2d":  # for which the failed drops leave gaps
                assert (result.mean, result.uncertainty) == (rest.mean, rest.uncertainty)


@pytest.mark.parametrize("marker", [0, 7.5])
@pytest.mark.parametrize("count", [10, 60, 80])
def test_a_marker_amid_relative_readings_is_invalid(marker, count):
    values, failed = noise(level=5).round(2), np.random.default_rng(1).permutation(100) < count
    values[failed] = marker
    assert_array_equal(reduce_group(values).reasons == "invalid", values == marker)


def test_one_reading_among_markers_is_the_result():
    assert reduce_group([0] * 99 + [GRAVITY]).mean == GRAVITY
    assert reduce_group([-9999] * 99 + [12.5]).mean == 12.5
    assert reduce_group([0] * 60 + [4_321_005] * 40).mean == 4_321_005
    assert "empty" in reduce_group([-9999] * 50).flags


def test_a_spike_is_not_taken_for_the_only_measurement():
    assert reduce_group([0] * 49 + [1e6]).mean == 0
    assert abs(reduce_group([*noise(level=0), GRAVITY]).mean) < 4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("options", [{}, TIDE], ids=["as read", "corrected"])
@pytest.mark.parametrize("level", [GRAVITY, 4_321_005.0])
def test_groups_of_markers_never_reach_the_result(method, options, level):
    good = list(noise((10, 100), level))
    good[4][:60] = -9999
    for markers in MARKERS:
        failed = [np.resize(markers, 100).astype(float)] * 4
        result = replay(failed + good + failed, method=method, **options)
        assert all("empty" in group.flags for group in result.groups[-4:])
        assert (result.campaign.n_used, result.campaign.steps) == (10, ())
        means = [group.mean for group in result.groups[4:14]]
        assert min(means) < result.mean < max(means) < min(means) + 200


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("level", [GRAVITY, 5000.0])
def test_a_last_group_of_one_bad_drop_is_left_out(method, level):
    good = noise(level=level)
    for bad in 0, level + 100, level - 1e5:
        result = gravimeter.replay(np.r_[good, bad], method=method)
        assert result.mean == pytest.approx(reduce_group(good, method).mean, abs=1e-6)
        assert {"empty", "offset"} & set(result.groups[1].flags)
    assert gravimeter.replay(np.r_[good, level + 15], method=method).campaign.n_used == 2


@pytest.mark.parametrize("method", METHODS)
def test_poor_drops_go_first(method):
    values, drops, groups = noise(), make.blank(100), make.zeros(1, GROUP)
    values[:60] += 40
    values[3] = np.nan
    drops["gravity"], drops["poor"] = values, np.arange(100) < 60
    judge, bounds = Judge(Rejection(method=method)), np.array([[0, 100]])
    [first] = judge.provisional(np.array([0]), np.array([[0, 1]]), drops, values)
    assert (first.verdict, first.reason) == ("rejected", "quality")
    verdicts = judge.conclude(groups, bounds, drops, values)
    assert_array_equal(verdicts.reasons == Reason.QUALITY, drops["poor"])
    assert groups["mean"][0] == reduce_group(values[60:], method).mean


def test_given_verdicts_are_summarised_as_they_are():
    values, groups = noise(), make.zeros(1, GROUP)
    values[50] += 1e4
    groups["flags"] = Flag.TWO_LEVELS | Flag.RESCUED | Flag.INCOMPLETE
    reasons = (np.arange(100) % 5 == 1).astype(np.uint8)
    summarise(groups, np.array([[0, 100]]), values, reasons)
    kept, [group] = values[reasons == 0], make.rows(groups)
    assert (group.mean, group.scatter) == pytest.approx((kept.mean(), kept.std(ddof=1)), abs=1e-6)
    assert (group.n_kept, group.flags) == (80, Flag.MANY_REJECTED | Flag.INCOMPLETE)


def test_masks_hold():
    values = noise()
    hidden = np.arange(100) % 3 == 0
    kinds = [np.ma.array(values, mask=hidden), list(np.ma.array(values, mask=hidden))]
    for masked in [*kinds, pytest.importorskip("astropy.utils.masked").Masked(values, hidden)]:
        assert_array_equal(reduce_group(masked).reasons == "invalid", hidden)
        assert_array_equal(reduce_groups([masked, masked]).reasons == "invalid", [hidden] * 2)


@pytest.mark.parametrize(
    ("reading", "digit"),
    [(0, 1), (GRAVITY, 1), (4_321_005, -5), (4_321_010, 10), (9.8012345, 1e-7)],
)
def test_a_reading_one_digit_off_is_kept_and_rounding_is_allowed_for(reading, digit):
    result = reduce_group([reading] * 20 + [reading + digit] + [reading] * 20)
    assert result.kept.all()
    assert result.uncertainty == pytest.approx(abs(digit) / 12**0.5, rel=0.02)


def test_rounding_is_found_in_the_readings_before_their_correction():
    [group] = replay([GRAVITY + 10 * (np.arange(41) == 7) + 4], **TIDE).groups
    assert group.n_kept == 41
    [group] = replay([np.full(41, GRAVITY)], **TIDE).groups
    assert "no-scatter" in group.flags


@pytest.mark.parametrize("scatter", [0.05, 0.2, 0.4, 1])
def test_the_uncertainty_of_coarse_readings_covers_their_error(scatter):
    rng = np.random.default_rng(0)
    truth = GRAVITY + rng.random((1000, 1))
    result = reduce_groups(rng.normal(truth, scatter, (1000, 50)).round())
    assert np.mean(abs(result.mean - truth[:, 0]) < 2 * result.uncertainty) > 0.9
    assert result.kept.mean() > 0.997


@pytest.mark.parametrize("spacing", [60, 600, 3600])
@pytest.mark.parametrize(("scatter", "decimals"), [(0, 3), (0.25, 2), (0.1, 0)])
def test_a_smooth_signal_is_no_outlier(spacing, scatter, decimals):
    times = (START + spacing * np.arange(10_000)).astype("M8[s]")
    values = np.random.default_rng(0).normal(gravimeter.earth_tide(times, 48, 10, 0), scatter)
    values = (GRAVITY + values).round(decimals)
    assert reduce_groups(values.reshape(-1, 100)).kept.mean() > 0.997
    result = gravimeter.replay(values).campaign
    assert result.n_kept > 0.997 * result.n_drops


def test_faults_on_a_smooth_signal_are_still_rejected():
    values = GRAVITY - 20 * np.linspace(-0.7, 0.3, 100) ** 2 + noise(level=0) / 50
    spiked, stepped = values.copy(), values.copy()
    spiked[[8, 70]] += 300
    stepped[60:80] += 300
    assert reduce_group(values).kept.all()
    assert_array_equal(reduce_group(spiked).kept, spiked == values)
    assert not reduce_group(stepped).kept[60:80].any()
