import numpy as np
import pytest

import gravimeter
from bench.rig import GRAVITY, START


def campaign(offsets, scatters=8.0, sizes=100, seed=0, spacing=1800, **options):
    rng = np.random.default_rng(seed)
    offsets, scatters, sizes = np.broadcast_arrays(offsets, scatters, sizes)
    group = np.repeat(np.arange(len(offsets)), sizes)
    time = START + spacing * group + np.concatenate([np.arange(size) for size in sizes])
    gravity = GRAVITY + rng.normal(offsets[group], scatters[group])
    return gravimeter.replay({"group": group + 1, "time": time, "gravity": gravity}, **options)


def test_value_scatter_and_precision_are_gs():
    result = campaign(np.zeros(12), np.linspace(6, 12, 12), budget={"laser": 0.3, "setup": 1.0})
    means, weights = np.array(
        [(group.mean - GRAVITY, group.precision**-2) for group in result.groups]
    ).T
    mean = np.average(means, weights=weights)
    scatter = np.average((means - mean) ** 2, weights=weights) ** 0.5
    assert (result.mean - GRAVITY, result.scatter, result.precision) == pytest.approx(
        (mean, scatter, scatter / 12**0.5), abs=1e-6
    )
    assert result.campaign.total_uncertainty == pytest.approx((result.uncertainty**2 + 1.09) ** 0.5)


@pytest.mark.parametrize("count", [1, 2, 5, 30])
def test_the_uncertainty_is_honest_and_healthy_campaigns_raise_no_alarm(count):
    results = [campaign(np.zeros(count), seed=seed) for seed in range(100)]
    for result in results:
        assert (
            result.uncertainty
            >= 0.9999 * sum(group.uncertainty**-2 for group in result.groups) ** -0.5
        )
        assert not result.campaign.left_out
        assert not result.campaign.steps
    assert (
        np.mean([abs(result.mean - GRAVITY) < 2 * result.uncertainty for result in results]) >= 0.92
    )


@pytest.mark.parametrize(("scatter", "size"), [(0, 100), (0.001, 100), (0.01, 2), (0, 1)])
def test_no_group_takes_undue_weight(scatter, size):
    result = campaign([0] * 9 + [4], [8] * 9 + [scatter], [100] * 9 + [size])
    assert result.mean == pytest.approx(campaign([0] * 9).mean, abs=0.05)


@pytest.mark.parametrize(("count", "place"), [(3, 1), (5, 0), (10, 9), (40, 17)])
def test_a_group_that_is_wholly_off_is_left_out_and_named(count, place):
    result = campaign(27.0 * (np.arange(count) == place))
    assert [(group.group, group.reason) for group in result.campaign.left_out] == [
        (place + 1, "off")
    ]
    assert abs(result.mean - GRAVITY) < 1.5
    assert not result.campaign.steps


@pytest.mark.parametrize("groups", [[1, 3], [4, 5], [2, 7], [3, 5, 8], [6, 7, 10]])
@pytest.mark.parametrize("size", [40, -500])
def test_groups_that_are_off_together_are_left_out_too(groups, size):
    result = campaign(size * np.isin(np.arange(1, 11), groups))
    assert [group.group for group in result.campaign.left_out] == groups
    assert abs(result.mean - GRAVITY) < 1.5


@pytest.mark.parametrize(("count", "place", "size"), [(6, 3, 50), (20, 15, -10), (200, 40, 8)])
@pytest.mark.parametrize("modes", [0, 30])
def test_a_lasting_step_is_reported_and_not_cut(count, place, size, modes):
    result = campaign(
        size * (np.arange(count) >= place) + modes * (np.arange(count) % 2) * (count > 6)
    ).campaign
    [step] = result.steps
    assert (step.group, step.time.timestamp(), result.left_out) == (
        place + 1,
        START + 1800 * place,
        (),
    )
    assert step.size == pytest.approx(size, abs=2.5)
    assert result.uncertainty > abs(size) / 3


@pytest.mark.parametrize("modes", [0, 4])
@pytest.mark.parametrize("seed", range(5))
def test_a_step_too_small_to_see_from_group_to_group_is_reported_if_it_lasts(seed, modes):
    places = np.arange(300)
    result = campaign(2.5 * (places >= 120) + modes * (places % 2), seed=seed).campaign
    [step] = result.steps
    assert (step.group, step.size) == (pytest.approx(121, abs=3), pytest.approx(2.5, abs=0.7))
    assert result.uncertainty > 1


@pytest.mark.parametrize("count", [4, 5, 9, 60, 700])
@pytest.mark.parametrize("spacing", [1200, 3600, 14400])
def test_real_signals_are_not_faults(count, spacing):
    tide = gravimeter.earth_tide((START + spacing * np.arange(count)).astype("M8[s]"), 40, 116, 0)
    for offsets, scatter in (
        (tide, 8),
        (np.linspace(0, count, count), 8),
        (35 * (np.arange(count) % 2), 36),
    ):
        result = campaign(offsets, scatter, spacing=spacing).campaign
        assert (result.left_out, result.steps) == ((), ())


def test_groups_can_be_excluded_and_empty_ones_are():
    result = campaign([0, np.nan, 0, 0, 0, 0], exclude=["3-4", "@6"]).campaign
    assert [(group.group, group.reason) for group in result.left_out] == [
        (2, "empty"),
        (3, "excluded"),
        (4, "excluded"),
        (6, "excluded"),
    ]
    assert campaign([0, 0], exclude=[1, 2]).mean is None
    with pytest.raises(gravimeter.SettingsError, match="no such group"):
        campaign([0, 0], exclude=[9])


def test_white_noise_has_its_allan_deviation():
    for point in campaign(np.zeros(400)).campaign.allan:
        drops, tau = (
            (point.count, point.count)
            if point.of == "drops"
            else (100 * point.count, 1800 * point.count)
        )
        assert point.tau == tau
        if drops <= 800:
            assert point.deviation == pytest.approx(8 / drops**0.5, rel=0.2)
