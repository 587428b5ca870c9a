"""Score the default rule on groups with known faults, beside six rules in common use.

    python -m bench.accuracy [--groups 2000] [--seed N] [--mixed] [--sizes 50,100]

error    RMS error of the group mean, over that of an oracle that knows which drops are good
lost     share of the good drops rejected
covered  share of groups whose true value lies within the mean ± 2 uncertainties
"""

import argparse
import functools
import random
import warnings

import numpy as np

import gravimeter
from bench import scenarios
from bench.rig import GRAVITY


def draw(name, n, groups, seed):
    rng, scenario = np.random.default_rng(seed), {**scenarios.SINGLE, **scenarios.MIXED}[name]
    values, good = zip(*(scenario(rng, n) for _ in range(groups)), strict=True)
    return np.array(values), np.array(good)


def target(name, n):
    """The most error, and the most loss, that the default should have."""
    hard = 1.20 if n < 100 else 1.12
    return {
        "clean": (1.02, 0.003),
        "rounded": (1.04, 0.003),
        "correlated": (1.04, 0.003),
        "swinging": (1.04, 0.006),
        "drift": (1.10 if n < 100 else 1.04, 0.006),
        "heavy tails": (1.00, 0.025),
        "small step": (hard, 0.01),
        "earthquake": (hard, 0.01),
    }.get(name, (1.05, 0.01))


def score(method, values, good):
    kept, uncertainty = method(values)
    means, oracle = np.mean(values, 1, where=kept), np.mean(values, 1, where=good)
    error = np.sqrt(np.sum(means**2) / np.sum(oracle**2))
    return error, (good & ~kept).sum() / good.sum(), np.mean(np.abs(means) <= 2 * uncertainty)


def product(values, **options):
    """It sees the groups as an instrument would send them, with scatters of 3 to 3000 µGal."""
    scatters = np.geomspace(3, 3000, len(values))
    result = gravimeter.reduce_groups(GRAVITY + scatters[:, None] * values, **options)
    return result.kept, result.uncertainty / scatters


def _with_precision(values, kept):
    return kept, np.std(values, 1, ddof=1, where=kept) / np.sqrt(kept.sum(1))


def three_sigma(values):
    return np.abs(values - values.mean(1, keepdims=True)) < 3 * values.std(1, ddof=1, keepdims=True)


def astropy_clip(values, stdfunc="std"):
    from astropy.stats import sigma_clip

    return ~np.ma.getmaskarray(sigma_clip(values, stdfunc=stdfunc, axis=1))


def tukey(values):
    q1, q3 = np.percentile(values, [25, 75], axis=1, keepdims=True)
    return (values >= q1 - 1.5 * (q3 - q1)) & (values <= q3 + 1.5 * (q3 - q1))


def rosner(values):
    """The generalised extreme Studentised deviate test at 5 %, for up to 40 % of outliers."""
    from scipy import stats

    left, kept = np.ones(values.shape, bool), np.ones(values.shape, bool)
    for n in values.shape[1] - np.arange(int(0.4 * values.shape[1])):
        t = stats.t.ppf(1 - 0.025 / n, n - 2)
        deviations = left * np.abs(values - np.mean(values, 1, where=left, keepdims=True))
        limit = (n - 1) * t / np.sqrt(n * (n - 2 + t * t)) * np.std(values, 1, ddof=1, where=left)
        left[np.arange(len(values)), deviations.argmax(1)] = False
        significant = deviations.max(1) > limit
        kept[significant] = left[significant]
    return kept


def sklearn_lof(values):
    from sklearn.neighbors import LocalOutlierFactor

    with warnings.catch_warnings(action="ignore"):
        return np.array(
            [
                LocalOutlierFactor(10).fit(row[:, None]).negative_outlier_factor_ >= -2
                for row in values
            ]
        )


PEERS = {
    "3σ": three_sigma,
    "astropy clip": astropy_clip,
    "astropy MAD": functools.partial(astropy_clip, stdfunc="mad_std"),
    "Tukey": tukey,
    "Rosner": rosner,
    "sklearn LOF": sklearn_lof,
}


def cell(error):
    return f"{error:.2f}" if error < 100 else f"{error:,.0f}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--groups", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--sizes", default="50,100")
    parser.add_argument("--mixed", action="store_true", help="other faults, and several at once")
    options = parser.parse_args()
    print(
        f"Seed {options.seed}. Beside the default's three figures, the error of each other rule.\n"
    )
    print("| Fault | Drops | Error | Lost | Covered |", " | ".join(PEERS), "|")
    print("|---" + "|--:" * (4 + len(PEERS)) + "|")
    for name in scenarios.MIXED if options.mixed else scenarios.SINGLE:
        for n in map(int, options.sizes.split(",")):
            values, good = draw(name, n, options.groups, options.seed)
            error, lost, covered = score(product, values, good)
            errors = [
                score(lambda x, rule=rule: _with_precision(x, rule(x)), values, good)[0]
                for rule in PEERS.values()
            ]
            cells = " | ".join(map(cell, errors))
            print(
                f"| {name} | {n} | {error:.2f} | {lost:.2%} | {covered:.0%} | {cells} |", flush=True
            )


if __name__ == "__main__":
    main()
