import json

import numpy as np
import pandas as pd
import pytest

import gravimeter
from bench.rig import GRAVITY, START, iso
from gravimeter.core.progress import RunningResult

SITE = {"tide": True, "latitude": 45, "longitude": 10}


def record(offsets, scatter=8.0, size=50, seed=0, starts=None, interval=10.0):
    """A table with a group at each offset."""
    offsets = np.asarray(offsets, float)
    starts = 1800.0 * np.arange(len(offsets)) if starts is None else np.asarray(starts, float)
    group = np.repeat(np.arange(len(offsets)), size)
    return pd.DataFrame(
        {
            "group": group + 1,
            "time": START + starts[group] + interval * np.tile(np.arange(size), len(offsets)),
            "gravity": GRAVITY + np.random.default_rng(seed).normal(offsets[group], scatter),
        }
    )


def tide_of(table, longitude=10):
    return gravimeter.earth_tide(table["time"].to_numpy().astype("M8[s]"), 45, longitude, 0)


def offsets_of(results):
    return [each.mean - GRAVITY for each in results]


@pytest.mark.parametrize("groups", [1, 2, 3, 8])
def test_a_field_week_without_names_never_gives_one_mean(groups):
    levels = [0, 21_000, -8_000, 700, 0]
    result = gravimeter.replay(record(np.repeat(levels[: 5 - (groups < 3)], groups)))
    assert offsets_of(result.occupations) == pytest.approx(levels[: 5 - (groups < 3)], abs=4)
    assert {each.n_used for each in result.occupations} == {groups}
    assert (result.mean, result.uncertainty, result.stations) == (None, None, [])


def test_after_a_move_the_station_has_no_name():
    result = gravimeter.replay(record([0] * 5 + [3000] * 4), station="Pier")
    assert [(each.station, each.moved) for each in result.occupations] == [
        ("Pier", False),
        (None, True),
    ]
    assert [group.station for group in result.groups] == ["Pier"] * 5 + [None] * 4


@pytest.mark.parametrize("strays", [[0], [4], [4, 5], [9]])
def test_a_slip_that_does_not_last_is_no_move(strays):
    result = gravimeter.replay(record(6200 * np.isin(np.arange(10), strays)), station="Pier")
    [occupation] = result.occupations
    assert [(each.seq - 1, each.reason) for each in occupation.left_out] == [
        (place, "off") for place in strays
    ]
    assert (occupation.station, result.mean) == ("Pier", pytest.approx(GRAVITY, abs=1.5))


@pytest.mark.parametrize("marker", [0, -9999])
def test_groups_of_failed_drops_are_no_station_although_the_tide_makes_them_vary(marker):
    table = record(np.zeros(8))
    table["gravity"] = (table["gravity"] + tide_of(table)).where(table["group"] > 3, marker)
    result = gravimeter.replay(table, **SITE)
    assert offsets_of(result.occupations) == pytest.approx([0], abs=2)


def test_neither_the_tide_nor_a_very_noisy_meter_makes_a_move():
    table = record(np.zeros(60), starts=14_400 * np.arange(60))
    table["gravity"] += tide_of(table)
    for drops in table, record(np.zeros(200), scatter=3000):
        assert len(gravimeter.replay(drops).occupations) == 1


def test_occupations_of_one_station_combine_with_the_scatter_between_them():
    years = np.repeat(np.arange(4), 10)
    table = record(-3.0 * years, starts=365.25 * 86400 * years + 1800 * np.tile(np.arange(10), 4))
    splits = [iso(START + 3e7 * year) for year in (1, 2, 3)]
    result = gravimeter.replay(table, station="Pier", split=splits)
    [station], means = result.stations, offsets_of(result.occupations)
    assert (station.occupations, station.mean) == ((1, 2, 3, 4), result.mean)
    assert result.mean - GRAVITY == pytest.approx(np.mean(means), abs=0.3)
    assert result.uncertainty == pytest.approx(np.std(means, ddof=1) / 2, rel=0.05)
    assert station.trend.per_year == pytest.approx(-3, abs=3 * station.trend.uncertainty)
    assert station.trend.uncertainty < 0.3


def test_the_combined_uncertainty_is_honest_when_each_set_up_has_its_own_error():
    quoted = []
    for seed in range(60):
        set_ups = np.random.default_rng(seed + 1000).normal(0, 2, 5)
        splits = [iso(START + 4 * 1800 * n - 1) for n in range(1, 5)]
        result = gravimeter.replay(record(np.repeat(set_ups, 4), seed=seed), split=splits)
        quoted.append(result.uncertainty)
    true_variance = (2**2 + 8**2 / 200) / 5
    assert np.mean(np.square(quoted)) == pytest.approx(true_variance, rel=0.3)


def test_a_name_that_the_tables_own_stations_override_is_said_to_have_no_effect():
    result = gravimeter.replay(record([0, 0]).assign(station="A"), station="B")
    assert result.campaign.station == "A"
    assert "the setting station has no effect" in result.inputs[0].notes[-1]


def test_a_split_closes_the_open_group():
    result = gravimeter.replay(record([0, 0]), split=iso(START + 195))
    assert [group.n for group in result.groups] == [20, 30, 50]
    assert [each.n_groups for each in result.occupations] == [1, 2]
    assert "no effect" in gravimeter.replay(record([0]), split="2030-01-01").inputs[0].notes[0]


def test_names_periods_and_counts_describe_what_was_selected():
    table = record(np.repeat([0, 5000, -9000], 4))
    expected = gravimeter.replay(table).occupations[1]
    period = {"start": iso(START + 4 * 1800), "end": iso(START + 8 * 1800)}
    as_times = {"start": np.datetime64("2018-02-22T06:00"), "end": pd.Timestamp(period["end"])}
    for choice in {"occupation": 2}, period, as_times, {"exclude": ["1-4", "9-12"]}:
        result = gravimeter.replay(table, **choice)
        assert result.occupations == [expected]
        for name in "mean", "start", "end", "n_groups", "n_drops", "allan":
            assert getattr(result.campaign, name) == getattr(expected, name)


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"occupation": "Peir"}, "did you mean 'Pier'"),
        ({"occupation": 3}, "from 1 to 1"),
        ({"start": "2030-01-01"}, "they begin from 2018-02-22T04:00:00"),
        ({"end": "Tuesday"}, "end cannot be 'Tuesday'"),
    ],
)
def test_a_selection_of_nothing_says_what_there_is(choice, words):
    with pytest.raises(gravimeter.SettingsError, match=words):
        gravimeter.replay(record([0, 0]), station="Pier", **choice)


def test_every_output_holds_only_the_selected_groups(run, tmp_path):
    record(np.repeat([0, 5000, -9000], 4)).to_csv(tmp_path / "=a,b.csv", index=False)
    outputs = "--out g.csv --drops d.csv --occupations o.csv --compare --json"
    result = json.loads(run("replay =a,b.csv --occupation 2", outputs).stdout)
    groups, drops, occupations = (pd.read_csv(tmp_path / f"{name}.csv") for name in "gdo")
    assert list(groups["seq"]) == list(drops["seq"].unique()) == [5, 6, 7, 8]
    assert {*zip(groups["input"], groups["occupation"], strict=True)} == {("'=a,b.csv", 2)}
    mean = pytest.approx(result["campaign"]["mean"], abs=1e-6)
    assert list(occupations["mean"]) == [result["comparison"]["methods"][0]["mean"]] == [mean]


@pytest.mark.parametrize("exclude", [[], [2, 4]])
def test_two_modes_are_reduced_as_g9_does(exclude):
    table = record(17.5 * (-1) ** np.arange(12), scatter=36, size=120, interval=1)
    result = gravimeter.replay(table, method="sigma-clip", sigmas=2.4, exclude=exclude)
    values, scatters = [], []
    for mode in 0, 1:
        own = [each for each in result.groups if each.group % 2 == mode and each.seq not in exclude]
        means, weights = np.array([(each.mean - GRAVITY, each.precision**-2) for each in own]).T
        values.append(np.average(means, weights=weights))
        scatters.append(np.average((means - values[-1]) ** 2, weights=weights) ** 0.5)
    found = result.mean - GRAVITY, result.scatter, result.precision, result.campaign.mode_separation
    count = 12 - len(exclude)
    expected = np.mean(values), np.mean(scatters), np.mean(scatters) / count**0.5, np.ptp(values)
    assert found == pytest.approx(expected, abs=1e-6)
    assert gravimeter.replay(table, modes=1).campaign.mode_separation is None


@pytest.mark.parametrize(
    ("count", "exclude", "modes"), [(3, [], 2), (8, [3], 2), (8, [3], None), (20, [16, 20], None)]
)
def test_a_group_among_those_of_the_other_mode_is_not_off(count, exclude, modes):
    table = record(25 * (-1) ** np.arange(count), scatter=30, size=120, interval=1)
    campaign = gravimeter.replay(table, exclude=exclude, modes=modes).campaign
    assert [each.group for each in campaign.left_out] == exclude
    assert campaign.mode_separation == pytest.approx(50, abs=8)


@pytest.mark.parametrize("count", [4, 9])
def test_a_group_that_is_off_its_own_mode_is_left_out(count):
    offsets = 17 * (-1) ** np.arange(count) + 300 * (np.arange(count) == 2)
    campaign = gravimeter.replay(record(offsets, scatter=30, size=120), modes=2).campaign
    assert [(each.group, each.reason) for each in campaign.left_out] == [(3, "off")]


def test_modes_are_not_seen_in_noise_a_step_or_the_tide_unless_they_are_set():
    tables = [record(np.zeros(count), seed=seed) for count in (4, 7, 20) for seed in range(30)]
    tables += [record(50 * (np.arange(20) > 8)), tidal := record(np.zeros(30))]
    tidal["gravity"] += tide_of(tidal)
    assert {gravimeter.replay(table).campaign.mode_separation for table in tables} == {None}
    assert gravimeter.replay(tables[0], modes=2).campaign.mode_separation < 4
    assert gravimeter.replay(tables[0], modes=2, exclude=[2, 4]).occupations[0].doubts == (
        "one-mode",
    )


def test_a_small_step_is_found_at_a_long_pause_and_a_pause_alone_is_none():
    later = np.arange(10) >= 5
    starts = 1200 * np.arange(10) + 15_000 * later

    def results(step):
        tables = (record(step * later, size=100, seed=seed, starts=starts) for seed in range(40))
        return [gravimeter.replay(table).campaign for table in tables]

    stepped = [each for each in results(2.8) if [step.group for step in each.steps] == [6]]
    assert len(stepped) >= 35
    assert min(each.uncertainty for each in stepped) > 0.7
    assert sum(bool(each.steps) for each in results(0)) <= 1


def test_an_excluded_group_is_not_in_the_allan_deviation():
    table = record(np.zeros(6))
    table.loc[table["group"] == 3, "gravity"] += np.random.default_rng(1).normal(0, 300, 50)
    point = gravimeter.replay(table, exclude=[3]).campaign.allan[0]
    assert (point.of, point.count, point.deviation) == ("drops", 1, pytest.approx(8, rel=0.1))


@pytest.mark.parametrize("scatter", [1, 8])
@pytest.mark.parametrize(
    ("options", "doubts"),
    [
        (SITE, ()),
        ({}, ("tide-left-in",)),
        ({**SITE, "longitude": -10}, ("tide-misfit",)),
        ({**SITE, "time_zone": "UTC"}, ("tide-misfit",)),
    ],
)
def test_a_tide_that_is_left_in_or_does_not_fit_is_named(options, doubts, scatter):
    table = record(np.zeros(8), scatter, 25, starts=3000 * np.arange(8), interval=120)
    table["gravity"] += tide_of(table)
    table["time"] = (table["time"].to_numpy() + 8 * 3600).astype("M8[s]")
    result = gravimeter.replay(table, **{"time_zone": "+08:00", **options})
    assert result.occupations[0].doubts == doubts


def test_groups_after_a_clock_jump_are_left_out_if_the_tide_needs_the_clock():
    table = record(np.zeros(8))
    table["gravity"] += tide_of(table)
    table.loc[table["group"] > 3, "time"] -= 1024 * 604_800
    result = gravimeter.replay(table, **SITE)
    assert [(each.group, each.reason) for each in result.campaign.left_out] == [
        (number, "clock-jump") for number in range(4, 9)
    ]
    assert result.mean == pytest.approx(GRAVITY, abs=2)


def test_the_running_result_is_what_replay_would_give_so_far():
    table = record([0] * 4 + [40] + [0] * 4 + [9000] * 6)
    options = {"station": "Pier", "target_uncertainty": 0.6}
    whole = gravimeter.replay(table, **options)
    running, [setup] = RunningResult(whole.campaign_settings), whole.setups
    reached = []
    for group in whole.groups:
        running.add([group], setup)
        expected = gravimeter.replay(table[table["group"] <= group.group], **options).occupations[
            -1
        ]
        found = running.progress(setup)
        for name in "station", "n_groups", "mean", "uncertainty":
            assert getattr(found, name) == getattr(expected, name)
        reached.append(found.reached)
    assert (reached[3], reached[8], reached[9], reached[12]) == (False, True, False, False)


def test_a_lucky_start_seldom_meets_the_target():
    """The groups scatter three times as much as their drops suggest, so 45 are needed."""
    early = 0
    for seed in range(40):
        offsets = np.random.default_rng(seed + 99).normal(0, 3.2, 10)
        whole = gravimeter.replay(record(offsets, seed=seed), target_uncertainty=0.5)
        running, [setup] = RunningResult(whole.campaign_settings), whole.setups
        early += any(
            running.add([group], setup) or running.progress(setup).reached for group in whole.groups
        )
    assert early <= 1
