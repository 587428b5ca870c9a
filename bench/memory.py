"""Score the default rule on whole records, beside other rules and other uncertainties.

    python -m bench.memory [--records 20] [--groups 200] [--drops 50] [--seed N]

error    RMS error of the group means, over that of an oracle that knows which drops are good
bar      RMS of the quoted uncertainties over the RMS error: 1 is honest
wrong    share of groups whose error is above 5 quoted uncertainties
"""

import argparse
import functools
import random
from typing import NamedTuple

import numpy as np

import gravimeter
from bench import accuracy, records
from bench.rig import GRAVITY
from bench.tables import print_table
from gravimeter.core import drops as make
from gravimeter.core.judge import Judge
from gravimeter.settings import Rejection
from gravimeter_kernels.records import GROUP

SCATTER = 20.0  # µGal
SHOTS_IN_10_S = 18  # of an AQG


class Result(NamedTuple):
    """For each group of a record, in its units."""

    mean: np.ndarray
    uncertainty: np.ndarray
    flags: np.ndarray | None = None


class Score(NamedTuple):
    error: float
    bar: float
    wrong: float
    flagged: float


def as_drops(values):
    """The drops of a record as an instrument would send them, and each group's start and stop."""
    present = ~np.isnan(values)
    drops, sizes = make.blank(int(present.sum())), present.sum(axis=1)
    drops["gravity"] = GRAVITY + SCATTER * values[present]
    return drops, np.c_[np.cumsum(sizes) - sizes, np.cumsum(sizes)]


def remembering(values):
    (drops, bounds), groups = as_drops(values), make.zeros(len(values), GROUP)
    Judge(Rejection()).conclude(groups, bounds, drops, drops["gravity"].copy())
    means, bars = (groups["mean"] - GRAVITY) / SCATTER, groups["uncertainty"] / SCATTER
    return Result(means, bars, groups["flags"])


def alone(values, method="guarded-lof"):
    result = gravimeter.reduce_groups(GRAVITY + SCATTER * values, method)
    return Result((result.mean - GRAVITY) / SCATTER, result.uncertainty / SCATTER)


def precision(values):
    """As g9 quotes it."""
    result = gravimeter.reduce_groups(values, "sigma-clip")
    return Result(result.mean, result.precision)


def ten_second_means(values):
    """As gravitools quotes it: the scatter of 10 s means, over the root of their number."""
    count = values.shape[1] // SHOTS_IN_10_S
    blocks = values[:, : count * SHOTS_IN_10_S].reshape(len(values), count, -1).mean(axis=2)
    bars = blocks.std(axis=1, ddof=1) * np.sqrt(SHOTS_IN_10_S / values.shape[1])
    return Result(values.mean(axis=1), bars)


def mad_clip(values):
    kept = accuracy.astropy_clip(np.ma.masked_invalid(values), "mad_std")
    return Result(np.mean(values, 1, where=kept), np.ones(len(values)))


def draw(name, count, groups, n, seed):
    rng = np.random.default_rng(seed)
    return [records.ALL[name](rng, groups, n) for _ in range(count)]


def score(method, drawn):
    errors, bars, oracles, flagged = [], [], [], []
    for record in drawn:
        result, truth = method(record.values), record.truth[:, 0]
        errors += [(result.mean - truth)[record.scored]]
        bars += [result.uncertainty[record.scored]]
        oracles += [(np.mean(record.values, 1, where=record.good) - truth)[record.scored]]
        flagged += [] if result.flags is None else [result.flags[record.scored] > 0]
    error, bar, oracle = map(np.concatenate, (errors, bars, oracles))
    rms_error, rms_bar, rms_oracle = (np.mean(each**2) ** 0.5 for each in (error, bar, oracle))
    share_flagged = np.concatenate(flagged).mean() if flagged else np.nan
    wrong = np.mean(~(abs(error) <= 5 * bar))
    return Score(rms_error / rms_oracle, rms_bar / rms_error, wrong, share_flagged)


def provisional_verdicts(values):
    """Each drop's verdict as it arrives, and whether it is kept in the end."""
    (drops, bounds), judge = as_drops(values), Judge(Rejection())
    gravity, verdicts, kept = drops["gravity"].copy(), [], []
    for start, stop in bounds:
        own, places = slice(start, stop), np.arange(stop - start)
        windows = np.c_[0 * places, places + 1]
        verdicts += [
            each.verdict for each in judge.provisional(places, windows, drops[own], gravity[own])
        ]
        final = judge.conclude(make.zeros(1, GROUP), windows[-1:], drops[own], gravity[own])
        kept += [final.reasons == 0]
    return np.array(verdicts), np.concatenate(kept)


def score_provisional(drawn, rng):
    """With 2 % of spikes: the shares of them caught, of good drops rejected, and that agree."""
    caught, lost, agreeing = [], [], []
    for record in drawn:
        is_spike = rng.random(record.values.shape) < 0.02
        scatter = np.nanstd(record.values - record.truth, axis=1, keepdims=True)
        spikes = scatter * rng.uniform(6, 20, is_spike.shape) * rng.choice([-1, 1], is_spike.shape)
        verdicts, kept = provisional_verdicts(record.values + is_spike * spikes)
        present = ~np.isnan(record.values)
        later = slice(present[0].sum(), None)  # the first group has nothing to remember
        is_rejected, is_spike = verdicts[later] == "rejected", is_spike[present][later]
        caught += [is_rejected[is_spike]]
        lost += [is_rejected[~is_spike]]
        agreeing += [is_rejected != kept[later]]
    return [np.concatenate(each).mean() for each in (caught, lost, agreeing)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--records", type=int, default=20)
    parser.add_argument("--groups", type=int, default=200)
    parser.add_argument("--drops", type=int, default=50)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    sizes = options.records, options.groups, options.drops, options.seed
    drawn = {name: draw(name, *sizes) for name in records.ALL}
    ours = {name: score(remembering, each) for name, each in drawn.items()}

    peers = alone, functools.partial(alone, method="sigma-clip"), mad_clip
    print_table(
        f"Seed {options.seed}. The last three columns are errors.",
        ["Record", "Error", "Bar", "Wrong", "Flagged", "No memory", "sigma-clip", "astropy MAD"],
        (
            [
                name,
                f"{each.error:.2f}",
                f"{each.bar:.2f}",
                f"{each.wrong:.1%}",
                f"{each.flagged:.1%}",
            ]
            + [accuracy.cell(score(peer, drawn[name]).error) for peer in peers]
            for name, each in ours.items()
        ),
    )
    whole = [name for name in records.HEALTHY if name != "unequal groups"]
    peers = remembering, alone, precision, ten_second_means
    print_table(
        "The bar of each uncertainty.",
        ["Record", "The default", "No memory", "Precision", "10 s means"],
        ([name, *(f"{score(peer, drawn[name]).bar:.2f}" for peer in peers)] for name in whole),
    )
    rng = np.random.default_rng(options.seed)
    print_table(
        "Provisional verdicts.",
        ["Record", "Spikes caught", "Good drops rejected", "Same as the final verdict"],
        (
            [name, *(f"{share:.2%}" for share in score_provisional(drawn[name], rng))]
            for name in [*records.HEALTHY, *records.CHANGING]
        ),
    )


if __name__ == "__main__":
    main()
