"""The Python calls."""

import warnings

import numpy as np

import gravimeter
from bench.recordings import drops
from bench.rig import GRAVITY
from bench.speed.timing import Row, per_call

KINDS = ("clean", "faulty", "rounded")


def sklearn_lof(points, k=10):
    from sklearn.neighbors import LocalOutlierFactor

    return LocalOutlierFactor(k).fit(points.reshape(len(points), -1)).negative_outlier_factor_


def dense_lof(values, k=10):
    """Exact with ties, from the matrix of all distances."""
    distance = np.abs(values[:, None] - values)
    np.fill_diagonal(distance, np.inf)
    radius = np.partition(distance, k - 1)[:, k - 1]
    near = distance <= radius[:, None]
    count = near.sum(1)
    density = count / np.where(near, np.maximum(distance, radius), 0).sum(1)
    return near @ density / count / density


def three_sigma(values):
    kept = values[np.abs(values - values.mean()) < 3 * values.std(ddof=1)]
    return kept.mean(), kept.std(ddof=1)


def verdict(values):
    result = gravimeter.reduce_group(values)
    return result.mean, result.scatter, result.kept


def _least(what, peer, ours, theirs, inputs, rounds=7):
    """The kind of input on which the lead is smallest."""
    timed = [per_call([ours, theirs], inputs(kind), rounds) for kind in KINDS]
    worst = min(timed, key=lambda pair: pair[1] / pair[0])
    return Row(what, worst[0], peer, worst[1])


def rows(rng, folder, options):
    warnings.simplefilter("ignore")  # scikit-learn's and numpy's, about equal values
    for n in 50, 100:

        def groups(kind, n=n):
            return list(drops(rng, (400, n), kind))

        yield _least(f"`lof`, {n} drops", "scikit-learn", gravimeter.lof, sklearn_lof, groups)
        yield _least(f"`lof`, {n} drops", "dense numpy", gravimeter.lof, dense_lof, groups)
        yield _least(
            f"`reduce_group`, {n} drops", "one-pass 3σ in numpy", verdict, three_sigma, groups
        )
    yield _least(
        "`reduce_groups`, 2,000 of 100",
        "scikit-learn",
        gravimeter.reduce_groups,
        lambda groups: [sklearn_lof(row) for row in groups],
        lambda kind: [drops(rng, (2000, 100), kind)],
        3,
    )
    for n in 1000, 100_000:
        positions = np.arange(n, dtype=float)
        for k in 5, 20:

            def series(kind, n=n):
                return list(drops(rng, (max(20_000 // n, 1), n), kind) - GRAVITY)

            yield _least(
                f"`lof`, {n:,} drops, k = {k}",
                "scikit-learn",
                lambda x, k=k: gravimeter.lof(x, k),
                lambda x, k=k: sklearn_lof(x, k),
                series,
                3,
            )
            yield _least(
                "The same in 2-D",
                "scikit-learn",
                lambda y, k=k, x=positions: gravimeter.lof(y, k, x),
                lambda y, k=k, x=positions: sklearn_lof(np.c_[x, y], k),
                series,
                3,
            )
