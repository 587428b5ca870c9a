"""Whole records with known faults, in units of the drop scatter, for the rule that remembers.

A record is one kind of noise, a signal, and a fault that strikes some of its groups.
"""

import functools
from typing import NamedTuple

import numpy as np

from bench import scenarios


class Record(NamedTuple):
    values: np.ndarray
    """One row a group. Groups that are smaller than the others end in NaN."""
    truth: np.ndarray
    """Each drop's value without noise or fault."""
    good: np.ndarray
    scored: np.ndarray
    """The groups that a fault struck or, if there is no fault, all but the first."""


def _filtered(rng, shape, response):
    shocks = rng.standard_normal(np.prod(shape) + len(response) - 1)
    return np.convolve(shocks, response / np.linalg.norm(response), "valid").reshape(shape)


def white(rng, shape):
    return rng.standard_normal(shape)


def long_memory(rng, shape):
    return _filtered(rng, shape, rng.uniform(0.5, 0.8) ** np.arange(50))


def swinging(rng, shape):
    return scenarios.swinging(rng, np.prod(shape)).reshape(shape)


def microseism(rng, shape):
    """Ocean waves, aliased by the drop interval. They mostly cancel in the mean."""
    lags = np.arange(50)
    return 0.9 * _filtered(rng, shape, 0.9**lags * np.cos(rng.uniform(1, 2.8) * lags)) + (
        0.44 * white(rng, shape)
    )


def cold_atom(rng, shape):
    """Swings that overshoot, as a servo's do, and whose size changes from group to group."""
    lags = np.arange(60)
    response = np.convolve(0.85**lags * np.cos(0.2 * lags), np.hanning(6))
    size = np.exp(0.25 * _filtered(rng, shape[:1], 0.7 ** np.arange(15)))
    return size[:, None] * _filtered(rng, shape, response) + 0.2 * white(rng, shape)


def day_and_night(rng, shape):
    swell = 3 ** (np.sin(np.arange(shape[0]) / 12 + rng.uniform(0, 7)) / 2)
    return swell[:, None] * white(rng, shape)


def a10(rng, shape):
    """White noise, which `_record` gives gross low drops."""
    return white(rng, shape)


def tide(rng, groups):
    """Left in, with a group each hour."""
    return 12 * np.sin(np.arange(groups) * 2 * np.pi / 12.42 + rng.uniform(0, 7))


def modes(rng, groups, apart=1.0):
    return apart * (np.arange(groups) % 2)


# A fault gets a record and the group that it strikes, and may reach into the next.


def _in_one_group(fault):
    return lambda rng, record, group: fault(rng, record.values[group], record.good[group])


@_in_one_group
def long_burst(rng, x, good):
    run = scenarios.pick_run(rng, good, 0.5, 0.8)
    x[run] += scenarios.sign(rng) * 8 * 60 ** rng.uniform()


@_in_one_group
def long_earthquake(rng, x, good):
    length = int(len(x) * rng.uniform(0.6, 0.8))
    x[-length:] *= np.geomspace(rng.uniform(30, 300), 6, length)
    good[-length:] = False


@_in_one_group
def mostly_low(rng, x, good):
    at = scenarios.pick(rng, good, int(good.sum() * rng.uniform(0.5, 0.75)))
    x[at] -= np.clip(10 ** rng.normal(3, 1, len(at)), 8, 1e5)


@_in_one_group
def failed_drops(rng, x, good):
    x[scenarios.pick(rng, good, int(len(x) * rng.uniform(0.5, 0.75)))] = -1e5


def burst_across_groups(rng, record, group):
    n = record.values.shape[1]
    run = slice(
        *(n * (group + np.array([rng.uniform(0.2, 0.7), rng.uniform(1.3, 1.8)]))).astype(int)
    )
    record.values.ravel()[run] += scenarios.sign(rng) * 8 * 60 ** rng.uniform()
    record.good.ravel()[run] = False
    record.scored[group + 1] = True


def real_step(rng, record, group):
    size = scenarios.sign(rng) * 1000 ** rng.uniform()
    record.values[group:] += size
    record.truth[group:] += size
    record.scored[group + 1] = True


def tare(rng, record, group):
    """A real step in mid-group. That group has no single true value, so the next two are scored."""
    n = record.values.shape[1]
    first, size = group * n + rng.integers(1, n), scenarios.sign(rng) * 3 * 30 ** rng.uniform()
    record.values.ravel()[first:] += size
    record.truth.ravel()[first:] += size
    record.scored[group : group + 3] = False, True, True


def storm(rng, record, group):
    record.values[group : group + 3] *= rng.uniform(3, 10)
    record.scored[group : group + 3] = True


def _record(noise, fault=None, signal=None, unequal=False):
    def draw(rng, groups, n):
        truth = np.zeros((groups, n)) + (signal(rng, groups)[:, None] if signal else 0)
        values, scored = truth + noise(rng, truth.shape), np.arange(groups) > 0
        record = Record(values, truth, np.ones(truth.shape, bool), scored & (fault is None))
        if noise is a10:
            for x, good in zip(record.values, record.good, strict=True):
                scenarios.gross_low(rng, x, good)
        group = rng.integers(1, 4)
        while fault and group < groups - 2:
            record.scored[group] = True
            fault(rng, record, group)
            group += rng.integers(8, 13)
        if unequal:
            absent = np.arange(n) >= rng.integers(n // 5, n + 1, (groups, 1))
            record.values[absent], record.good[absent] = np.nan, False
        return record

    return draw


HEALTHY = {
    "white": _record(white),
    "long memory": _record(long_memory),
    "swinging": _record(swinging),
    "microseism": _record(microseism),
    "cold-atom": _record(cold_atom),
    "day and night": _record(day_and_night),
    "tide left in": _record(white, signal=tide),
    "two modes": _record(white, signal=functools.partial(modes, apart=4.0)),
    "unequal groups": _record(long_memory, unequal=True),
}
CHANGING = {
    "real steps": _record(white, real_step),
    "after a tare": _record(white, tare),
    "storms": _record(white, storm),
    "swinging, storms": _record(swinging, storm),
}
FAULTY = {
    "A10": _record(a10, signal=modes),
    "small step": _record(white, _in_one_group(scenarios.small_step)),
    "long burst": _record(white, long_burst),
    "long earthquake": _record(white, long_earthquake),
    "mostly low": _record(white, mostly_low),
    "failed drops": _record(white, failed_drops),
    "burst across groups": _record(white, burst_across_groups),
    "A10, mostly low": _record(a10, mostly_low, modes),
    "two modes, long burst": _record(white, long_burst, functools.partial(modes, apart=3.0)),
    "tide, mostly low": _record(white, mostly_low, tide),
    "cold-atom, long burst": _record(cold_atom, long_burst),
    "cold-atom, earthquake": _record(cold_atom, long_earthquake),
}
ALL = HEALTHY | CHANGING | FAULTY
