"""Whatever the firmware's habit, groups come out whole and at once, and `missed` is true."""

import numpy as np
import pytest

import gravimeter
from bench.rig import GRAVITY, START
from gravimeter.core import drops as make
from gravimeter.core.describing import describe
from gravimeter.core.origin import Origin
from gravimeter.core.pipeline import Pipeline
from gravimeter.readers.correction_files import prepare
from gravimeter.settings import build

SIZE, COUNT = 50, 12
PLACES = np.arange(SIZE * COUNT)
GROUP_HABITS = {
    "from 1": PLACES // SIZE + 1,
    "from 0": PLACES // SIZE,
    "wrapping": (PLACES // SIZE + 250) % 256,
    "empty": -1,
    "printed as 0": 0,
}
DROP_HABITS = {
    "from 1": PLACES % SIZE + 1,
    "from 0": PLACES % SIZE,
    "running from 1": PLACES + 1,
    "running from 0": PLACES,
    "running from 5000": PLACES + 5000,
    "8 bits": (PLACES + 1) % 256,
    "8 bits without 0": PLACES % 255 + 1,
    "16 bits": (PLACES + 65_400) % 65_536,
    "3 digits": (PLACES + 720) % 1000,
}


def sent(group=-1, drop=-1, size=0, time=START + 10.0 * PLACES):
    drops = make.blank(len(PLACES))
    drops["group"], drops["drop"], drops["size"], drops["time"] = group, drop, size, time
    drops["gravity"] = GRAVITY + np.random.default_rng(0).normal(0, 10, len(drops))
    return drops


def feed(drops, **options):
    pipeline = Pipeline(prepare(build(options), Origin(), {}))
    closed = pipeline.feed(drops)
    groups = list(describe(closed.groups, closed.rejected, pipeline.setups)) if closed else []
    return pipeline, groups


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("group", GROUP_HABITS)
@pytest.mark.parametrize("drop", [*DROP_HABITS, -1, 0])
def test_groups_with_a_size_close_whole_and_at_once(group, drop, timed):
    drops = sent(GROUP_HABITS[group], DROP_HABITS.get(drop, drop), SIZE)
    drops["time"] += 0 if timed else np.nan
    pipeline, groups = feed(drops)
    assert [(each.n, each.missing, each.flags) for each in groups] == [(SIZE, 0, ())] * COUNT
    assert (pipeline.missed, pipeline.replaced, pipeline.repeated) == (0, 0, 0)


@pytest.mark.parametrize("group", ["from 1", "from 0", "wrapping", "empty"])
@pytest.mark.parametrize("drop", [*DROP_HABITS, -1, 0, 1])
def test_groups_without_a_size_come_out_whole(group, drop):
    drops = sent(GROUP_HABITS[group], DROP_HABITS.get(drop, drop))
    pipeline, groups = feed(make.joined([drops, make.silence()]), group_size=SIZE)
    assert [(each.n, each.missing, each.flags) for each in groups] == [(SIZE, 0, ())] * COUNT
    assert (pipeline.missed, pipeline.replaced) == (0, 0)


@pytest.mark.parametrize("group", ["from 1", "from 0", "empty", "printed as 0"])
@pytest.mark.parametrize("drop", DROP_HABITS)
def test_lost_drops_are_counted_in_their_own_groups(group, drop):
    lost = np.isin(PLACES, [70, 71, 99, 150, 249, 250, 400])
    drops = sent(GROUP_HABITS[group], DROP_HABITS[drop], SIZE)[~lost]
    pipeline, groups = feed(drops)
    assert [each.n for each in groups] == list(SIZE - lost.reshape(COUNT, SIZE).sum(axis=1))
    assert pipeline.missed == lost.sum()


def test_fields_that_are_all_printed_as_0_lose_no_drop_even_of_equal_value():
    drops = sent(0, 0, 0, np.nan)
    drops["gravity"] = np.round(drops["gravity"], -1)
    assert [each.n for each in feed(drops)[1]] == [100] * 6


def test_a_running_counter_without_group_numbers_is_cut_at_gaps_too():
    drops = sent(-1, PLACES + 5000, SIZE, START + 10.0 * PLACES + 3000 * (PLACES >= 120))
    assert [(each.n, each.missing) for each in feed(drops)[1][:4]] == [
        (n, 0) for n in (50, 50, 20, 50)
    ]


@pytest.mark.parametrize("later", [1, 2, 5])
@pytest.mark.parametrize("original", [0, 1, 30, 254])
@pytest.mark.parametrize("group", ["from 1", "empty"])
@pytest.mark.parametrize("drop", ["from 1", "from 0", "8 bits"])
def test_a_drop_measured_again_a_little_later_replaces_its_original(group, drop, original, later):
    drops = sent(GROUP_HABITS[group], DROP_HABITS[drop], SIZE)
    expected, again = feed(drops.copy())[1], drops[original : original + 1].copy()
    again["time"] += 10 * later + 5
    drops["gravity"][original] += 900
    after = original + later + 1
    pipeline, groups = feed(make.joined([drops[:after], again, drops[after:]]))
    assert [(each.n, each.mean) for each in groups] == [(each.n, each.mean) for each in expected]
    assert (pipeline.missed, pipeline.replaced) == (0, 1)


@pytest.mark.parametrize("group", ["from 1", "empty"])
def test_without_a_size_a_first_drop_can_be_measured_again_too(group):
    drops = sent(GROUP_HABITS[group], DROP_HABITS["from 1"])
    again = drops[SIZE : SIZE + 1].copy()
    again["time"] += 25
    parts = drops[: SIZE + 3], again, drops[SIZE + 3 :], make.silence()
    pipeline, groups = feed(make.joined(parts))
    assert ([each.n for each in groups], pipeline.missed) == ([SIZE] * COUNT, 0)


def test_with_replies_a_group_waits_for_its_last_drop_and_for_holes():
    drops = sent(1, PLACES + 1, SIZE)[:SIZE]
    pipeline, groups = feed(make.joined([drops[:3], drops[4:]]), reply=True)
    assert (groups, pipeline.open_group(), pipeline.missed) == ([], (1, SIZE - 1, SIZE, False), 1)
    again = drops[-1:].copy()
    again["time"] += 10
    assert pipeline.feed(make.joined([drops[3:4], again])) is None
    assert (pipeline.open_group(), pipeline.missed) == ((1, SIZE, SIZE, True), 0)


@pytest.mark.parametrize("field", ["group", "drop"])
def test_a_drop_that_lost_a_number_stays_in_its_group(field):
    drops = sent(GROUP_HABITS["from 1"], DROP_HABITS["from 1"], SIZE)
    drops[field][[20, 99, 150]] = -1
    _, groups = feed(drops)
    assert [(each.group, each.n) for each in groups] == [(n + 1, SIZE) for n in range(COUNT)]
    drops = sent(GROUP_HABITS["from 1"])
    drops["group"][[20, 99]] = -1
    assert [each.n for each in feed(drops)[1]] == [SIZE] * (COUNT - 1)


def test_the_same_group_number_a_week_later_is_another_group():
    drops = sent(1, time=START + 10.0 * PLACES + 604_800 * (PLACES >= 200) + 900 * (PLACES >= 400))
    groups = gravimeter.replay({name: drops[name] for name in ("group", "time", "gravity")}).groups
    assert [(each.n, each.flags) for each in groups] == [(200, ()), (400, ())]


def test_groups_can_be_cut_on_the_clock():
    times = START + 100 + 0.54 * PLACES + 45 * (PLACES > 100)
    _, groups = feed(make.joined([sent(time=times), make.silence()]), group_seconds=120)
    assert [each.n for each in groups] == list(np.unique(times // 120, return_counts=True)[1])


@pytest.mark.parametrize("back", [1024 * 604_800, START - 946_684_800, 86_400])
@pytest.mark.parametrize("at", [25, 100, 125])
def test_groups_after_the_clock_jumps_back_are_flagged_until_it_is_right_again(back, at):
    wrong = (at <= PLACES) & (PLACES < 400)
    times = START + 10.0 * PLACES - back * wrong
    _, groups = feed(sent(GROUP_HABITS["from 1"], DROP_HABITS["from 1"], SIZE, times))
    flagged = ["clock-jump" in each.flags for each in groups]
    assert flagged == list(wrong.reshape(COUNT, SIZE).any(axis=1))
