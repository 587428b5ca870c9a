"""The experiments of Wu, Teng and Wang's paper on LOF in absolute gravimetry.

python -m bench.paper [--draws 2000] [--seed N]
"""

import argparse
import random

import numpy as np

import gravimeter
from bench.tables import print_table
from gravimeter import reduce_groups

TRUTH = 500.0
SPIKES = {10: 600, 30: -600, 49: -400, 51: -400, 90: 400}  # by drop number
JUMPS = {50: -2500, 70: 1500}
FAULTS = SPIKES | JUMPS
METHODS = ("guarded-lof", "lof", "lof-2d", "three-sigma", "sigma-clip", "box-plot")


def test_group(rng, faults=FAULTS, scatter=33.0):
    values = TRUTH + scatter * rng.standard_normal(100).clip(-100 / 33, 100 / 33)
    values[np.array([*faults], int) - 1] += list(faults.values())
    return values


def share_finding(result, faults, exactly=True):
    faulty = np.isin(np.arange(1, 101), list(faults))
    right = result.kept != faulty
    return right[:, faulty | exactly].all(axis=1).mean()


def _groups(rng, draws, *options):
    return np.array([test_group(rng, *options) for _ in range(draws)])


def the_test_group(rng, draws):
    with_jumps, without = _groups(rng, draws), _groups(rng, draws, SPIKES)
    rows = []
    for method in METHODS:
        result = reduce_groups(with_jumps, method)
        shares = (
            share_finding(result, FAULTS, False),
            share_finding(result, FAULTS),
            share_finding(result, JUMPS),
            share_finding(reduce_groups(without, method), SPIKES),
        )
        rows.append([method, *(f"{share:.1%}" for share in shares)])
    print_table(
        "The test group: share of draws",
        [
            "Method",
            "All seven",
            "Exactly seven",
            "Only the jumps",
            "Exactly five, without the jumps",
        ],
        rows,
    )


def the_sweep(rng, draws, scatter):
    groups, rows, faulty = _groups(rng, draws, FAULTS, scatter), [], np.array([*FAULTS]) - 1
    good = np.delete(groups, faulty, axis=1)
    for k in range(1, 100):
        result = reduce_groups(groups, "lof", k)
        near = (abs(result.mean - good.mean(1)) < 5) & (
            abs(result.scatter - good.std(1, ddof=1)) < 5
        )
        shares = [
            share_finding(result, FAULTS, False),
            share_finding(result, FAULTS),
            (result.lof[:, faulty] > 20).all(1).mean(),
            near.mean(),
            share_finding(reduce_groups(groups, k=k), FAULTS),
        ]
        rows.append([*shares, 100 - result.n_kept.mean()])
    bands = [(1, 4), (5, 9), (10, 10), (11, 20), (21, 40), (41, 60), (61, 90), (91, 99)]
    means = {
        f"{low} to {high}" if low < high else str(low): np.mean(rows[low - 1 : high], axis=0)
        for low, high in bands
    }
    header = [
        "k",
        "All seven",
        "Exactly seven",
        "All score above 20",
        "Mean and scatter within 5 µGal",
        "Default: exactly seven",
        "Drops rejected",
    ]
    print_table(
        f"Plain LOF against k, scatter {scatter:g} µGal",
        header,
        [
            [band, *(f"{share:.0%}" for share in row[:-1]), f"{row[-1]:.1f}"]
            for band, row in means.items()
        ],
    )


def consecutive_faults(rng, draws):
    runs = {length: dict.fromkeys(range(41, 41 + length), 600) for length in (3, 8, 15, 30)}
    rows = []
    for method, k in ("lof", 5), ("lof", 10), ("lof", 20), ("guarded-lof", 10):
        shares = [
            share_finding(reduce_groups(_groups(rng, draws, run), method, k), run, False)
            for run in runs.values()
        ]
        rows.append([f"{method}, k = {k}", *(f"{share:.0%}" for share in shares)])
    header = ["Method", *(f"{length} drops" for length in runs)]
    print_table("Consecutive faults of +600 µGal: share of draws with all found", header, rows)


def the_campaign(rng):
    """200 groups of 50 with 2 % of spikes. In two groups, a large jump hides two smaller ones."""
    groups = rng.normal(0, 190, (200, 50))
    groups += (
        (rng.random(groups.shape) < 0.02)
        * rng.choice([-1, 1], groups.shape)
        * rng.uniform(1100, 3800, groups.shape)
    )
    groups[np.ix_([60, 140], [10, 25, 40])] += [[2e7, 1.4e6, 1.5e6], [-2e7, -1.4e6, -1.5e6]]
    rows, others = [], np.delete(np.arange(200), [60, 140])
    for method in METHODS:
        result, weighted = reduce_groups(groups, method), gravimeter.replay(groups, method=method)
        figures = (
            result.mean.std(ddof=1) / np.sqrt(200),
            weighted.precision,
            weighted.mean,
            result.precision[others].mean(),
            result.mean[others].std(),
        )
        rows.append(
            [method, str((abs(result.mean) > 1000).sum()), *(f"{figure:.2f}" for figure in figures)]
        )
    header = [
        "Method",
        "Groups spoilt",
        "Precision, unweighted",
        "Precision, weighted",
        "Error, weighted",
        "Other groups: quoted precision",
        "Their real error",
    ]
    print_table("A campaign of 200 groups of 50, in µGal", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    print(f"Seed {options.seed}, {options.draws} draws.")
    rng = np.random.default_rng(options.seed)
    the_test_group(rng, options.draws)
    for scatter in 33.0, 100.0:
        the_sweep(rng, options.draws, scatter)
    consecutive_faults(rng, options.draws)
    the_campaign(rng)


if __name__ == "__main__":
    main()
