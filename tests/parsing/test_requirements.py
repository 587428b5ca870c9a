import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gravimeter
from bench import recordings
from bench.rig import GRAVITY, frames
from gravimeter.parsing import requirements
from gravimeter.parsing.times import Clock
from gravimeter.parsing.wire import Decoder
from gravimeter.settings import Input

RNG = np.random.default_rng(0)
WRONG_PEAK = np.arange(1000) % 100 >= 70
TABLE = {
    "gravity": (GRAVITY + RNG.normal(0, 10, 1000) + 27 * WRONG_PEAK).round(3),
    "Sigma (nm)": (RNG.normal(20, 1, 1000) * np.linspace(1, 4, 1000) * (1 + 3 * WRONG_PEAK)).round(
        2
    ),
    "LaserLock": np.where(WRONG_PEAK, "D", "E"),
}


def decoder(name, **options):
    return Decoder(name, Input(**options), Clock(None, None, False, print))


@pytest.mark.parametrize(
    "require",
    ["LaserLock=E", "laserlock != d|F", "Sigma<2.5*median", "sigma<=median x 2.5,Sigma>0"],
)
def test_a_table_and_both_links_reject_the_same_drops(require):
    result = gravimeter.replay(TABLE, require=require)
    poor = [
        [each.drop for each in group.rejected if each.reason == "quality"]
        for group in result.groups
    ]
    assert poor == [list(range(71, 101))] * 10
    assert result.mean == pytest.approx(GRAVITY, abs=1)
    rows = list(zip(*(column.tolist() for column in TABLE.values()), strict=True))
    keys = ["gravity", "sigma", "laser_lock"]
    for link, lines in [
        (
            decoder("json", require=require),
            [json.dumps(dict(zip(keys, row, strict=True))) for row in rows],
        ),
        (
            decoder("columns", require=require, columns="g,Sigma,LaserLock"),
            ["{} {} {}".format(*row) for row in rows],
        ),
    ]:
        assert [link.decode([line.encode()]).drops["poor"][0] for line in lines] == list(WRONG_PEAK)


@given(st.lists(st.lists(st.sampled_from([0, 1, 2, 5, np.nan, np.inf]), max_size=9), max_size=9))
def test_the_median_is_that_of_the_recent_values_in_any_batches(batches):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(requirements, "RECENT", 7)
        [condition] = requirements.parse("a<2*median")
        found = [held for batch in batches for held in condition.holds_for_each(np.array(batch))]
    values = [value for batch in batches for value in batch]
    for end, (value, held) in enumerate(zip(values, found, strict=True), 1):
        recent = sorted(each for each in values[max(end - 7, 0) : end] if 0 < each < np.inf)
        assert held == (value < 2 * recent[len(recent) // 2] if recent else value == 0)


@pytest.mark.parametrize(
    ("require", "value", "is_poor"),
    [("a=1", True, False), ("a=true", 1.0, False), ("a<5", None, True), ("a!=bad", None, False)],
)
def test_truths_and_missing_keys(require, value, is_poor):
    line = json.dumps({"gravity": GRAVITY, "a": value}).encode()
    decoded = decoder("json", require=require).decode([line])
    assert (decoded.drops["poor"][0], len(decoded.doubts)) == (is_poor, value is None)


def test_a_vendors_column(tmp_path):
    path = recordings.micro_g(tmp_path / "a.drop.txt", TABLE["gravity"][None, :70])
    path.write_bytes(path.read_bytes().replace(b"\tE\t", b"\tF\t", 3))
    [group] = gravimeter.replay(path, require="Sigma<60,LaserLock=E").groups
    assert [each.drop for each in group.rejected if each.reason == "quality"] == [1, 2, 3]


def test_what_cannot_be_checked_is_an_error(tmp_path):
    (tmp_path / "frames.log").write_bytes(b"".join(frames(TABLE["gravity"][None, :9])))
    (tmp_path / "a.jsonl").write_text('{"gravity": 1, "sigma": 2}\n')
    for data, require, words in [
        (TABLE, "Sgima<60", "no column 'Sgima'.*'LaserLock'"),
        (TABLE, "Sigma<big", "write conditions like"),
        (TABLE, "Sigma", "write conditions like"),
        (TABLE["gravity"], "Sigma<60", "an array has no columns"),
        (tmp_path / "frames.log", "Sigma<60", "frame has no quality columns"),
        (tmp_path / "a.jsonl", "Error<60", "have no 'Error'"),
    ]:
        with pytest.raises(gravimeter.GravimeterError, match=words):
            gravimeter.replay(data, require=require)
