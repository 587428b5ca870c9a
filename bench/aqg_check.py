"""Compare replay with gravitools on made-up AQG datasets: python -m bench.aqg_check

It needs `pip install gravitools==0.3.0`. Neither side rejects a drop, and both use the file's own
corrections, except that gravitools always computes the tilt anew.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

import gravimeter
from bench import recordings
from bench.tables import print_table

DROPS = 24_000  # in twelve raw files, so that their order by number is not that by name


def by_gravitools(path):
    from gravitools.aqg import read_aqg_raw_dataset

    raw = read_aqg_raw_dataset(path)
    raw.process(recalculate_dg_pressure=False, recalculate_dg_polar=False, detect_outliers=False)
    dataset = raw.to_dataset()
    return len(raw.df), dataset.point, 100 * dataset.h, float(dataset.mean(h=None)) / 10


def by_replay(path):
    result = gravimeter.replay(path, method="three-sigma", sigmas=100)
    [occupation], groups = result.occupations, result.groups
    mean = np.average([group.mean for group in groups], weights=[group.n_kept for group in groups])
    return sum(group.n_kept for group in groups), occupation.station, occupation.height_cm, mean


def rows(folder):
    for software, packed in ("1.8.0", False), ("1.8.0", True), ("1.4.0", False):
        values = recordings.drops(np.random.default_rng(), DROPS, "clean")
        path = recordings.aqg(folder / f"{software}-{packed}", values, 2000, software=software)
        path = shutil.make_archive(path, "zip", folder, path.name) if packed else path
        for reader in by_replay, by_gravitools:
            count, station, height, mean = reader(path)
            name, form = reader.__name__.removeprefix("by_"), "zip" if packed else "folder"
            yield software, form, name, str(count), station, f"{height:.2f}", f"{mean:.3f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        header = "Software", "Form", "Reader", "Drops", "Station", "Height, cm", "Mean, µGal"
        print_table("AQG datasets", header, rows(Path(temporary)))
