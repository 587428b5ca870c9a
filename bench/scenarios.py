"""Groups of drops with known faults, in units of the drop scatter around a true value of 0.

A scenario takes a random generator and a group size, and returns the values and a mask of the
drops that no fault touched. It is one kind of noise followed by any number of faults.
"""

import functools

import numpy as np


def white(rng, n):
    return rng.standard_normal(n)


def rounded(rng, n):
    step, phase = rng.uniform(0.5, 2), rng.uniform()
    return step * (np.round(white(rng, n) / step + phase) - phase)


def remembering(rng, n, weakest=0.1, strongest=0.5):
    memory = rng.uniform(weakest, strongest)
    x = white(rng, n)
    for i in range(1, n):
        x[i] = memory * x[i - 1] + (1 - memory**2) ** 0.5 * x[i]
    return x


def swinging(rng, n):
    """Smooth swings with a lag-1 correlation near 0.88, as a cold-atom meter's shots have."""
    window = np.hanning(rng.integers(8, 12))
    swing = np.convolve(white(rng, n + len(window) - 1), window / np.linalg.norm(window), "valid")
    return 0.98 * swing + 0.2 * white(rng, n)


def drifting(rng, n):
    return white(rng, n) + np.linspace(-0.5, 0.5, n) * rng.uniform(1, 5) * sign(rng)


def heavy_tailed(rng, n):
    return rng.standard_t(4, n)


def microseism(rng, n):
    phase = rng.uniform(0.3, 3) * np.arange(n) + rng.uniform(0, 7)
    return white(rng, n) + rng.uniform(1, 4) * np.sin(phase)


def spikes(rng, x, good):
    at = pick(rng, good, max(1, int(len(x) * rng.uniform(0.02, 0.1))))
    x[at] += rng.uniform(6, 20, len(at)) * sign(rng, len(at))


def masked(rng, x, good):
    """Two huge jumps hide five spikes."""
    at = pick(rng, good, 7)
    x[at] += np.r_[rng.uniform(50, 5000, 2), rng.uniform(10, 20, 5)] * sign(rng, 7)


def one_sided(rng, x, good):
    at = pick(rng, good, int(len(x) * rng.uniform(0.1, 0.25)))
    x[at] += rng.uniform(5, 10, len(at)) * sign(rng)


def gross_low(rng, x, good):
    """As on a struggling A10."""
    at = pick(rng, good, int(len(x) * rng.uniform(0.04, 0.25)))
    x[at] -= np.clip(10 ** rng.normal(4, 1, len(at)), 8, 1e5)


def burst(rng, x, good, shortest=0.12, longest=0.4):
    x[pick_run(rng, good, shortest, longest)] += sign(rng) * 5 * 100 ** rng.uniform()


def small_step(rng, x, good):
    x[pick_run(rng, good, 0.15, 0.35)] += sign(rng) * rng.uniform(2.5, 4)


def earthquake(rng, x, good, shortest=0.25, longest=0.6):
    run = pick_run(rng, good, shortest, longest)
    x[run] *= np.geomspace(rng.uniform(10, 100), 2, len(run))


def stuck(rng, x, good):
    """The instrument repeats its last reading."""
    run = pick_run(rng, good, 0.2, 0.6)
    x[run] = x[run[0]]
    good[run[0]] = True


def sign(rng, count=None):
    return rng.choice([-1, 1], count)


def pick(rng, good, count):
    at = rng.choice(np.flatnonzero(good), count, replace=False)
    good[at] = False
    return at


def pick_run(rng, good, shortest, longest):
    length = int(len(good) * rng.uniform(shortest, longest))
    run = rng.integers(len(good) - length + 1) + np.arange(length)
    good[run] = False
    return run


def _scenario(noise, *faults):
    def draw(rng, n):
        x, good = noise(rng, n), np.ones(n, bool)
        for fault in faults:
            fault(rng, x, good)
        return x, good

    return draw


short_burst = functools.partial(burst, shortest=0.1, longest=0.2)
short_earthquake = functools.partial(earthquake, shortest=0.15, longest=0.3)

SINGLE = {
    "clean": _scenario(white),
    "rounded": _scenario(rounded),
    "correlated": _scenario(remembering),
    "swinging": _scenario(swinging),
    "drift": _scenario(drifting),
    "heavy tails": _scenario(heavy_tailed),
    "spikes": _scenario(white, spikes),
    "masked": _scenario(white, masked),
    "one-sided": _scenario(white, one_sided),
    "gross low": _scenario(white, gross_low),
    "burst": _scenario(white, burst),
    "small step": _scenario(white, small_step),
    "earthquake": _scenario(white, earthquake),
}
MIXED = {
    "microseism": _scenario(microseism),
    "long memory": _scenario(functools.partial(remembering, weakest=0.6, strongest=0.9)),
    "stuck": _scenario(white, stuck),
    "two bursts": _scenario(white, short_burst, short_burst),
    "burst, spikes": _scenario(white, burst, spikes),
    "step, spikes": _scenario(white, small_step, spikes),
    "step, gross low": _scenario(white, small_step, gross_low),
    "earthquake, burst": _scenario(white, short_earthquake, short_burst),
    "earthquake, spikes": _scenario(white, earthquake, spikes),
    "rounded, spikes": _scenario(rounded, spikes),
    "rounded, burst": _scenario(rounded, burst),
    "drift, spikes": _scenario(drifting, spikes),
    "swinging, spikes": _scenario(swinging, spikes),
    "swinging, burst": _scenario(swinging, burst),
}
