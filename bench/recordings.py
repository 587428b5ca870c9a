"""Write made-up campaigns in the layouts that users have."""

from datetime import UTC, datetime

import numpy as np

from bench.rig import GRAVITY, START


def drops(rng, shape, kind="faulty"):
    """Drops with a scatter of 10 µGal: clean, with 2 % of outliers, or rounded to 1 µGal."""
    values = GRAVITY + rng.normal(0, 10, shape)
    if kind == "faulty":
        values += (
            (rng.random(shape) < 0.02)
            * rng.choice([-1, 1], shape)
            * 10 ** rng.uniform(1.8, 4, shape)
        )
    return values.round(0 if kind == "rounded" else 3)


def micro_g(path, values, start=START, rejected=()):
    """As g9 lays a drop file out. `rejected` holds the (set, drop) pairs that it marks so."""
    header = (
        "Set Drp Time DOY Year Gravity Sigma Error Tide Load Baro Polar Transfer Temp Pres Chan5"
        " LaserLock Accept"
    )
    with path.open("w", newline="\r\n") as file:
        file.write(
            "Source Data Filename: made-up\ng Acquisition Version: 9\ng Processing Version: 9\n"
        )
        file.write(header.replace(" ", "\t") + "\n")
        for group, row in enumerate(values.tolist(), 1):
            for drop, value in enumerate(row, 1):
                time = datetime.fromtimestamp(
                    start + 12 * len(row) * (group - 1) + 10 * (drop - 1), UTC
                )
                file.write(
                    f"{group:3}\t{drop:3}\t{time:%H:%M:%S\t%j\t%Y}\t{value:.3f}\t17.000\t0.600"
                    f"\t{-50 + drop / 100:7.3f}\t  0.000\t  2.500\t  1.700\t  0.000\t 21.000"
                    f"\t958.000\tN/A\tE\t{int((group, drop) in rejected)}\t\n"
                )
    return path


def plain_csv(path, count, rng, kind="faulty"):
    """`time,gravity`, a drop every 10 s."""
    with path.open("w") as file:
        file.write("time,gravity\n")
        for first in range(0, count, 500_000):
            places = np.arange(first, min(first + 500_000, count))
            times = np.datetime_as_string((START + 10 * places).astype("M8[s]"), timezone="UTC")
            file.writelines(
                map("{},{:.3f}\n".format, times.tolist(), drops(rng, len(places), kind).tolist())
            )
    return path
