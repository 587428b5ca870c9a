import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gravimeter
from bench.rig import GRAVITY, START
from gravimeter.core import drops as make
from gravimeter.core.describing import describe
from gravimeter.core.origin import Origin
from gravimeter.core.pipeline import Pipeline
from gravimeter.readers.correction_files import prepare
from gravimeter.settings import build
from gravimeter_kernels.codes import LARGEST_GROUP, Kind
from gravimeter_kernels.records import Reading

SILENCE = None


def drop(group=-1, number=-1, size=0, at=math.nan, value=0.0):
    return Reading(group, number, size, START + at, GRAVITY + value)


def new_pipeline(**options):
    return Pipeline(prepare(build(options), Origin(), {}))


def series(group, numbers, size=0, start=0.0):
    return [
        drop(group, number, size, start + 10 * place, math.sin(start + place))
        for place, number in enumerate(numbers)
    ]


def as_drops(readings):
    drops = make.from_readings([reading or Reading() for reading in readings])
    drops["kind"] = [Kind.DROP if reading else Kind.SILENCE for reading in readings]
    drops["row"] = np.arange(1, len(drops) + 1)
    return drops


def feed(pipeline, drops):
    closed = pipeline.feed(drops)
    return list(describe(closed.groups, closed.rejected, pipeline.setups)) if closed else []


def reduce(readings, **options):
    pipeline = new_pipeline(**options)
    return pipeline, feed(pipeline, as_drops([*readings, SILENCE]))


@pytest.mark.parametrize(
    ("readings", "sizes", "missed", "repeated"),
    [
        pytest.param(
            series(1, range(1, 121)) + series(2, range(1, 4), 0, 1200),
            [120, 3],
            0,
            0,
            id="numbered groups are never cut by count",
        ),
        pytest.param(series(-1, [-1] * 250), [100, 100, 50], 0, 0, id="others are"),
        pytest.param(
            series(-1, [-1] * 30) + series(-1, [-1] * 30, 0, 900), [30, 30], 0, 0, id="and at a gap"
        ),
        pytest.param(
            series(-1, [-1] * 30) + series(-1, [-1] * 30, 0, -9e4),
            [30, 30],
            0,
            0,
            id="and where the clock jumps back",
        ),
        pytest.param(
            series(1, [1, 2, 3]) + series(1, [4, 5], 0, -9e4),
            [5],
            0,
            0,
            id="numbers outrank the clock",
        ),
        pytest.param(
            series(1, [1, 2, 3]) + series(1, [1, 2], 0, 30), [3, 2], 0, 0, id="restarted numbering"
        ),
        pytest.param(
            [*series(1, [1, 2, 3]), drop(1, 1, 0, 0, 7), drop(1, 2, 0, 10, 7)],
            [3, 2],
            0,
            0,
            id="restarted numbering and clock",
        ),
        pytest.param(
            series(1, [1, 2, 5], 6) + series(3, [2, 3], 6, 200),
            [3, 2],
            2 + 1 + 6 + 1,
            0,
            id="missed drops",
        ),
        pytest.param(
            series(1, [1, 2, 3], 3) * 2 + series(2, [1], 3, 30),
            [3, 1],
            0,
            3,
            id="a group sent again",
        ),
        pytest.param(
            [drop(1, n, 0, value=n) for n in (1, 2, 2, 3, 2, 4)],
            [4],
            0,
            2,
            id="repeats without times",
        ),
        pytest.param(
            [drop(at=0, value=1), drop(at=1, value=2), drop(at=1, value=2)],
            [2],
            0,
            1,
            id="repeats without numbers",
        ),
        pytest.param([drop(value=1)] * 5, [5], 0, 0, id="bare equal values are no repeats"),
        pytest.param(
            [drop(at=0, value=value) for value in (1, 2, 2, 1)],
            [4],
            0,
            0,
            id="nor are they under a coarse clock",
        ),
        pytest.param(
            [drop(1, n, 0, 10 * n, n) for n in (1, 2, 4, 5, 3, 6)],
            [6],
            0,
            0,
            id="a late drop fills its hole",
        ),
        pytest.param(
            [drop(-1, 1, 1, 10 * n, n) for n in range(3)], [1, 1, 1], 0, 0, id="groups of one"
        ),
    ],
)
def test_grouping(readings, sizes, missed, repeated):
    pipeline, groups = reduce(readings)
    assert ([group.n for group in groups], pipeline.missed, pipeline.repeated) == (
        sizes,
        missed,
        repeated,
    )


def test_a_group_closes_at_once_on_its_last_drop():
    pipeline, drops = new_pipeline(), as_drops(series(7, range(1, 31), 30))
    assert feed(pipeline, drops[:-1]) == []
    assert pipeline.open_group() == (7, 29, 30, False)
    [group] = feed(pipeline, drops[-1:])
    assert (group.seq, group.group, group.n, group.flags, group.start.timestamp()) == (
        1,
        7,
        30,
        (),
        START,
    )


def test_the_later_measurement_is_used_and_the_original_may_still_repeat():
    first = drop(1, 2, 0, 10, 900)
    pipeline, [group] = reduce([drop(1, 1, 0, 0, 1), first, drop(1, 2, 0, 15, 3), first])
    assert (group.n, group.mean, pipeline.repeated) == (2, GRAVITY + 2, 1)


def test_drops_after_a_silence_are_a_flagged_continuation():
    readings = series(1, range(1, 61), 60)
    _, (before, after) = reduce([*readings[:25], SILENCE, *readings[25:]])
    assert (before.flags, before.missing) == (("incomplete",), 35)
    assert (after.flags, after.missing, after.n) == (("continuation",), 0, 35)


def test_a_group_that_never_ends_is_closed_at_the_limit():
    drops = make.blank(LARGEST_GROUP + 10)
    drops["group"], drops["gravity"] = 1, np.random.default_rng(0).normal(size=len(drops))
    pipeline = new_pipeline()
    assert [group.n for group in feed(pipeline, drops)] == [LARGEST_GROUP]
    assert pipeline.open_group().drops == 10


def test_provisional_verdicts():
    readings = series(1, range(1, 9))
    readings += [readings[-1], drop(1, 9, 0, 90, 500)]
    pipeline, drops = new_pipeline(), as_drops(readings)
    pipeline.feed(drops)
    verdicts = list(pipeline.provisional(drops))
    assert [each.verdict for each in verdicts] == ["pending"] * 4 + ["kept"] * 4 + [
        "repeat",
        "rejected",
    ]
    assert (
        verdicts[-1].mean
        == verdicts[-3].mean
        == pytest.approx(drops["gravity"][:8].mean(), abs=1e-6)
    )


def flags_of(offsets, scatters):
    rng = np.random.default_rng(1)
    readings = [
        drop(group, -1, 0, 1800 * group + 10 * place, value)
        for group, (offset, scatter) in enumerate(zip(offsets, scatters, strict=True))
        for place, value in enumerate(rng.normal(offset, scatter, 100))
    ]
    return {
        group.group: group.flags
        for group in reduce(readings)[1]
        if {"noisy", "offset"} & set(group.flags)
    }


def test_a_noisy_group_and_an_offset_group_are_flagged():
    assert flags_of(27 * (np.arange(30) == 20), 8 + 40 * (np.arange(30) == 9)) == {
        9: ("noisy",),
        20: ("offset",),
    }


@pytest.mark.parametrize(
    "signal",
    [35 * (np.arange(100) % 2), 100 * np.sin(np.arange(100) / 4)],
    ids=["A10 modes", "tide"],
)
def test_real_signals_are_not_flagged(signal):
    assert flags_of(signal, [20] * 100) == {}


ANY_DROP = st.builds(
    drop, st.sampled_from([-1, 0, 1, 2]), st.integers(-1, 6), st.sampled_from([0, 4]),
    st.sampled_from([math.nan, 0, 1, 2, 3, 500, -9e4]), st.sampled_from([0.0, 1.0, 2.0, math.nan]),
)  # fmt: skip


@settings(max_examples=400)
@given(st.lists(ANY_DROP | ANY_DROP | ANY_DROP | st.none(), min_size=1, max_size=40), st.data())
def test_batches_and_restarts_change_nothing(readings, data):
    expected = feed(new_pipeline(group_size=3), as_drops(readings))
    pipeline, drops, groups, last_row = new_pipeline(group_size=3), as_drops(readings), [], 0
    for place in range(len(drops)):
        fresh = drops[place : place + 1]
        if data.draw(st.booleans()):
            snapshot = pipeline.snapshot()
            pipeline, past = new_pipeline(group_size=3), drops[:last_row]
            pipeline.resume(len(groups), snapshot, past[past["kind"] == Kind.DROP])
            fresh = drops[last_row : place + 1]
            fresh["kind"][fresh["kind"] == Kind.REPEAT] = Kind.DROP
        if closed := pipeline.feed(fresh):
            groups += describe(closed.groups, closed.rejected, pipeline.setups)
            last_row = closed.groups["last_row"][-1]
    assert groups == expected


def test_drop_numbers_that_run_on_through_the_groups_lack_nothing():
    numbers = np.arange(90)
    table = {"group": numbers // 30, "drop": numbers + 1, "size": [30] * 90, "g": np.sin(numbers)}
    assert [(group.n, group.missing) for group in gravimeter.replay(table).groups] == [(30, 0)] * 3
