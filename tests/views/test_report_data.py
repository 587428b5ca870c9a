import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gravimeter
from bench.rig import GRAVITY
from gravimeter.core import drops as make
from gravimeter.recorded.replay import run as replay
from gravimeter.views.report import report_data
from gravimeter.views.report.choice_of_k import sweep
from gravimeter.views.report.sampling import Sample
from gravimeter.views.web import packing


def gathered(values, **settings):
    result = replay([values], settings, [gatherer := report_data.Gatherer()])
    return result, gatherer


@pytest.mark.parametrize("size", [1200, 20_000])
def test_the_choice_of_k_uses_the_whole_group(size):
    values = GRAVITY + np.random.default_rng(0).normal(0, 8, size)
    _, gatherer = gathered(values, group_size=size, k=13)
    found = sweep(gatherer.disturbed)
    plain = gravimeter.replay(values, method="lof", group_size=size, k=13).groups[0]
    assert found.rejected[found.ks.index(13)] == len(plain.rejected) > 1
    assert found.means[found.ks.index(13)] == plain.mean


def test_the_histogram_holds_quiet_and_noisy_groups_alike():
    scatters = np.repeat([1, 30], 100_000)
    result, gatherer = gathered(GRAVITY + np.random.default_rng(0).normal(0, scatters))
    assert gatherer.histogram.beyond()[0] == 0
    assert sum(gatherer.histogram.bars().kept) == result.campaign.n_kept


def test_past_its_limit_a_page_still_holds_rejected_drops_and_flagged_groups(monkeypatch):
    monkeypatch.setattr(report_data, "MOST_ORDINARY", 1000)
    values = GRAVITY + np.random.default_rng(0).normal(0, 8, 20_000)
    values[5020:5050] += 215
    result, gatherer = gathered(values)
    drops = gatherer.drops()
    assert len(drops["seq"]) < 2000
    assert drops["place"][drops["seq"] == 51].tolist() == [*range(1, 101)]
    assert np.count_nonzero(drops["reason"]) == len(values) - result.campaign.n_kept


@given(st.lists(st.integers(0, 60), max_size=20), st.integers(1, 30))
def test_a_sample_is_even_however_the_records_come(sizes, most):
    dtype = np.dtype([("number", int)])
    sample, count = Sample(dtype, most), 0
    for size in sizes:
        chosen = sample.choose(np.arange(count, count := count + size))
        sample.parts.append(make.as_table(chosen.astype(dtype)))
    stride = next(2**power for power in range(20) if count <= most * 2**power)
    assert make.joined(sample.parts)["number"].tolist() == [*range(0, count, stride)]


@given(st.lists(st.floats() | st.integers(-70_000, 70_000)), st.integers(0, 4))
def test_packed_numbers_are_exact_to_their_decimals(values, decimals):
    column = packing.numbers(values, decimals)
    planes = np.frombuffer(zlib.decompress(column.data), np.uint8).reshape(column.width, -1)
    kind = "<f8" if column.width == 8 else f"<i{column.width}"
    units = np.frombuffer(planes.T.tobytes(), kind).astype(float).cumsum()
    scaled = (value * 10**decimals for value in values)
    assert units.tolist() == [round(x) if abs(x) < 2**52 else packing.MISSING for x in scaled]
