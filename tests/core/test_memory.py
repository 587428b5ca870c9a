"""The rule that remembers."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import gravimeter
from bench import memory, records
from bench.rig import GRAVITY
from gravimeter.core import drops as make
from gravimeter.core.judge import Judge
from gravimeter.core.levels import wholly_off
from gravimeter.core.meanings import FLAG_MEANINGS, REASON_MEANINGS
from gravimeter.core.results import REASONS, flag_names
from gravimeter.settings import METHODS, Rejection
from gravimeter_kernels.codes import Flag
from gravimeter_kernels.records import GROUP

# See the limits in docs/accuracy.md.
HARDEST = "two modes, long burst", "tide, mostly low", "cold-atom, earthquake"


def noise(groups, n=100, seed=0):
    return np.random.default_rng(seed).standard_normal((groups, n))


def conclude(values, judge=None, method="guarded-lof"):
    (drops, bounds), groups = memory.as_drops(values), make.zeros(len(values), GROUP)
    (judge or Judge(Rejection(method=method))).conclude(
        groups, bounds, drops, drops["gravity"].copy()
    )
    return groups


def flagged(values, method="guarded-lof"):
    flags = conclude(values, method=method)["flags"].tolist()
    return {place: flag_names(bits) for place, bits in enumerate(flags) if bits}


@pytest.mark.parametrize("n", [50, 100])
@pytest.mark.parametrize("name", records.HEALTHY)
def test_healthy_records_get_honest_uncertainties_and_no_alarm(name, n):
    score = memory.score(memory.remembering, memory.draw(name, 12, 250, n, seed=n))
    assert score.error < 1.02
    assert 0.92 < score.bar < (1.16 if name == "cold-atom" else 1.08)
    assert score.wrong < 0.002
    assert score.flagged < 0.006 or name == "unequal groups"  # of which some are short


@pytest.mark.parametrize("n", [50, 100])
@pytest.mark.parametrize("name", [*records.CHANGING, *records.FAULTY])
def test_faults_are_rejected_and_real_changes_are_followed(name, n):
    drawn = memory.draw(name, 12, 250, n, seed=n)
    score = memory.score(memory.remembering, drawn)
    if name in HARDEST:
        assert score.error < memory.score(memory.alone, drawn).error / 2
        assert score.wrong < 0.03
    else:
        assert score.error < (1.05 if name in records.CHANGING else 1.25)
        assert 0.85 < score.bar < 1.15
        assert score.wrong < 0.01


@pytest.mark.parametrize("name", ["long burst", "mostly low", "A10, mostly low", "storms"])
def test_a_few_groups_are_memory_enough(name):
    score = memory.score(memory.remembering, memory.draw(name, 150, 6, 100, seed=1))
    assert score.error < 1.15
    assert 0.85 < score.bar < 1.15


@pytest.mark.parametrize("name", ["white", "long memory", "swinging", "microseism"])
def test_steady_noise_has_a_steady_uncertainty(name):
    bars = [
        memory.remembering(each.values).uncertainty for each in memory.draw(name, 7, 320, 50, 2)
    ]
    assert np.median(np.divide(*np.percentile(np.array(bars)[:, 20:], [95, 5], axis=1))) < 1.45


def test_the_uncertainty_follows_noise_that_changes_its_kind():
    rng = np.random.default_rng(0)
    values = np.r_[records.microseism(rng, (100, 100)), records.swinging(rng, (10, 100))]
    bars = memory.remembering(values).uncertainty
    assert bars[90:100].max() < 0.08 < 0.13 < bars[100:].min()


def test_a_healthy_cold_atom_record_raises_no_alarm():
    values = records.swinging(np.random.default_rng(0), (2000, 100))
    result = gravimeter.replay(GRAVITY + 68 * values)
    assert sum(bool(group.flags) for group in result.groups) < 6
    assert not result.campaign.left_out


@pytest.mark.parametrize("name", ["white", "cold-atom"])
def test_large_groups_raise_no_alarm(name):
    assert memory.score(memory.remembering, memory.draw(name, 1, 800, 1000, 0)).flagged < 0.005


def test_a_rescued_group_is_flagged_and_one_that_is_wholly_unlike_is_believed():
    values = noise(12)
    values[5, 10:85] += 30
    values[8] += 30
    values[10] *= 6
    assert flagged(values) == {
        5: ("many-rejected", "run-cut", "rescued"),
        8: ("offset",),
        10: ("noisy",),
    }
    assert conclude(values)["n_kept"][[5, 8, 10]].tolist() == [25, 100, 100]


def test_a_burst_of_two_whole_groups_does_not_become_the_level():
    values = noise(12)
    values.ravel()[600:875] += 100
    assert abs(memory.remembering(values).mean[8]) < 0.7


def test_a_wrong_first_level_is_not_rescued_for_ever():
    values = noise(12)
    values[0, :80] += 25
    values[1:, :25] += 25
    assert abs(memory.remembering(values).mean[4:]).max() < 0.5


def test_a_loud_first_group_does_not_rule_the_uncertainty():
    bars = [
        memory.remembering(noise(60, 50, seed) * np.r_[100, [1] * 59][:, None]).uncertainty[-1]
        for seed in range(30)
    ]
    assert np.sqrt(np.mean((np.array(bars) * 50**0.5 - 1) ** 2)) < 0.07


@pytest.mark.parametrize("method", METHODS)
def test_the_limits_of_noisy_and_offset(method):
    values = noise(60)
    values[[20, 30]] *= [[1.8], [3.4]]
    values[[40, 50]] += [[0.4], [1.3]]  # the limit is near 0.8
    found = {
        place: {"noisy", "offset"} & set(flags) for place, flags in flagged(values, method).items()
    }
    assert {place: flags for place, flags in found.items() if flags} == {
        30: {"noisy"},
        50: {"offset"},
    }
    assert np.flatnonzero(wholly_off(conclude(values, method=method))).tolist() == [50]


@pytest.mark.parametrize("count", [2, 3, 4, 5, 8, 40])
def test_laser_modes_are_not_off(count):
    values = noise(count) + (1.0 if count < 4 else 3.5) * (np.arange(count) % 2)[:, None]
    assert not flagged(values)
    assert not wholly_off(conclude(values)).any()


@pytest.mark.parametrize("method", list(METHODS)[1:])
def test_the_other_methods_have_no_memory(method):
    values = memory.draw("long burst", 1, 30, 50, seed=0)[0].values
    groups, alone = conclude(values, method=method), memory.alone(values, method)
    assert_array_equal((groups["mean"] - GRAVITY) / memory.SCATTER, alone.mean)
    assert_array_equal(groups["uncertainty"] / memory.SCATTER, alone.uncertainty)


def test_a_lasting_move_makes_it_forget():
    values = noise(40)
    values[20:] = 1000 + 4 * values[20:]
    found = flagged(values)
    assert (list(found), found[21]) == ([20, 21, 22], ("noisy", "offset"))


def test_a_verdict_replaces_its_own_flags_and_keeps_the_others():
    (drops, bounds), groups = memory.as_drops(noise(1)), make.zeros(1, GROUP)
    groups["flags"] = Flag.RESCUED | Flag.NOISY | Flag.OFFSET | Flag.SHORT | Flag.CLOCK_JUMP
    Judge(Rejection()).conclude(groups, bounds, drops, drops["gravity"].copy())
    assert groups["flags"][0] == Flag.CLOCK_JUMP


@pytest.mark.parametrize(
    "name", ["burst across groups", "real steps", "cold-atom", "unequal groups"]
)
def test_batches_and_restarts_change_nothing(name):
    values = memory.draw(name, 1, 300, 100, seed=0)[0].values  # enough for threads
    snapshot, parts = b"", []
    for group in values:
        judge = Judge(Rejection())
        judge.restore(snapshot)
        parts.append(conclude(group[None], judge).tobytes())
        snapshot = judge.snapshot()
    assert b"".join(parts) == conclude(values).tobytes()
    assert len(snapshot) < 2000


@given(st.integers(0, 900), st.integers(1, 255), st.binary(max_size=20))
def test_a_damaged_snapshot_is_not_used(place, change, foreign):
    conclude(noise(5, 20), judge := Judge(Rejection()))
    damaged, fresh = bytearray(judge.snapshot()), Judge(Rejection())
    damaged[place] ^= change
    for snapshot in bytes(damaged), judge.snapshot()[:place], foreign:
        fresh.restore(snapshot)
    assert fresh.snapshot() == Judge(Rejection()).snapshot()


@given(
    st.lists(
        st.lists(st.floats() | st.integers(-3, 3).map(float), min_size=8, max_size=8), max_size=8
    ),
    st.integers(0, 9),
)
def test_no_values_spoil_the_memory(rows, seed):
    values = np.r_[noise(2, 8, seed), np.reshape(rows, (-1, 8))].clip(-1e300, 1e300)
    groups = conclude(np.nan_to_num(values, nan=1e200), judge := Judge(Rejection()))
    assert np.isfinite(groups["uncertainty"][groups["n_kept"] > 1]).all()
    later = conclude(noise(30, seed=seed), judge)[-5:]
    assert later["uncertainty"] == pytest.approx([memory.SCATTER / 10] * 5, rel=0.5)


@pytest.mark.parametrize("name", ["white", "swinging", "two modes"])
def test_provisional_verdicts_catch_spikes_and_spare_good_drops(name):
    drawn, rng = memory.draw(name, 2, 150, 100, seed=0), np.random.default_rng(0)
    caught, lost, agreeing = memory.score_provisional(drawn, rng)
    assert caught > 0.99
    assert lost < 0.003
    assert agreeing > 0.995


def arrive(judge, window, value, number):
    """The provisional verdict on a numbered drop that follows those in the window."""
    drops, _ = memory.as_drops(np.array([[*window, value]]))
    drops["drop"][-1], place = number, np.array([len(window)])
    return judge.provisional(place, np.c_[0, place + 1], drops, drops["gravity"].copy())[0].verdict


def test_a_groups_first_drop_gets_a_verdict():
    judge = Judge(Rejection())
    assert arrive(judge, [], 7, 1) == "pending"
    conclude(noise(1), judge)
    assert [arrive(judge, [], value, 1) for value in (7, -2, -GRAVITY / memory.SCATTER)] == [
        "rejected",
        "kept",
        "rejected",
    ]


def test_a_late_replacement_is_judged_in_its_own_place():
    conclude(noise(5), judge := Judge(Rejection()))
    drops, _ = memory.as_drops(np.where(np.arange(30) == 20, 9, noise(1, 30)))
    places, windows = np.array([20, 21, -1]), np.array([[0, 30], [0, 30], [0, 0]])
    verdicts = judge.provisional(places, windows, drops, drops["gravity"].copy())
    assert [each.verdict for each in verdicts] == ["rejected", "kept", "pending"]
    assert verdicts[0].lof > 2 > verdicts[1].lof


@pytest.mark.parametrize(
    ("step", "swell", "first"),
    [(0, 1, 0), (1, 1, 0), (3, 1, 0), (50, 1, 0), (50, 1, 60), (0, 6, 0)],
)
def test_measuring_rejected_drops_again_ends_and_biases_nothing(step, swell, first):
    rng, errors, repeats = np.random.default_rng(0), [], []
    for seed in range(15):
        conclude(noise(12, seed=seed), judge := Judge(Rejection()))
        window, truth, count = [], step * (np.arange(100) >= first), 0
        while len(window) < 100 and count < 200:
            value, count = rng.normal(truth[len(window)], swell), count + 1
            if arrive(judge, window, value, len(window) + 1) != "rejected":
                window.append(value)
        errors.append(np.mean(window - truth) / swell)
        repeats.append(count - 100)
    assert abs(np.mean(errors)) < 0.07  # 2.7 σ
    assert max(repeats) < 30


def test_the_manual_repeats_each_meaning():
    manual = (Path(__file__).parents[2] / "docs" / "methods.md").read_text("utf-8")
    assert list(FLAG_MEANINGS) == [flag.label for flag in Flag]
    assert set(REASON_MEANINGS) == set(REASONS[1:])
    for name, meaning in (FLAG_MEANINGS | REASON_MEANINGS).items():
        assert f"| `{name}` | {meaning} |" in manual
