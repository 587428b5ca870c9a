"""The tide and ocean loading, and what all the corrections together cost."""

from pathlib import Path

import numpy as np

import gravimeter
from bench import projects, recordings, rig
from bench.rig import START
from bench.speed.timing import Row, per_call, process
from gravimeter.core import drops as make
from gravimeter.core.origin import Origin
from gravimeter.readers import project_report
from gravimeter.readers.correction_files import prepare
from gravimeter.settings import build

BLQ = Path(__file__).parents[2] / "tests" / "reference" / "ocean-loading.blq"
PLACE = {"latitude": 48.3905, "longitude": -4.4861, "elevation": 42.0}
PYGTIDE = "pygtide (stated, not run)"
PYGTIDE_ONE, PYGTIDE_MILLION = 0.054, 24.0  # s
MILLION = 1_000_000
YEARS = 30 * 365 * 86400  # s


def every_correction(folder, start, seconds):
    """Settings that switch on all six, with a series of minutes over this period."""
    times = np.arange(start - 60, start + seconds + 120, 60).astype("M8[s]")
    with (folder / "series.csv").open("w") as file:
        file.write("time,gravity (nm/s2)\n")
        texts = np.datetime_as_string(times, timezone="UTC").tolist()
        file.writelines(map("{},{:.2f}\n".format, texts, np.sin(np.arange(len(times)) / 1e3)))
    switches = {"tide": True, "pressure": True, "polar": True}
    files = {"ocean_loading": BLQ, "series": folder / "series.csv"}
    return PLACE | switches | files | {"measured_height": 70, "target_height": 100, "gradient": -3}


def as_options(settings):
    return [
        "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
        for name, value in settings.items()
    ]


def tide_and_loading(times):
    return gravimeter.earth_tide(times, *PLACE.values()) + gravimeter.ocean_loading(times, BLQ)


def rows(rng, folder, options):
    def scattered(count):
        return (START + rng.integers(-YEARS // 2, YEARS // 2, count)).astype("M8[s]")

    def regular(step):
        return [first + step * np.arange(MILLION) for first in scattered(1)]

    for what, inputs, stated in [
        ("one time, on a new day each call", list(scattered(500)), PYGTIDE_ONE),
        ("a million times, 10 s apart", regular(10), PYGTIDE_MILLION),
        ("a million times, a minute apart", regular(60), PYGTIDE_MILLION),
        ("a million times, in no order, over 30 years", [scattered(MILLION)], PYGTIDE_MILLION),
    ]:
        [ours] = per_call([tide_and_loading], inputs, 3)
        yield Row(f"Tide and loading: {what}", ours, PYGTIDE, stated)

    settings = every_correction(folder, START, 10 * MILLION)
    corrector, drops = prepare(build(settings), Origin(), {}).corrector, make.blank(5000)
    drops["time"], drops["pressure"] = START + 10 * np.arange(len(drops)), 1000
    singles = [drops[place : place + 1] for place in range(len(drops))]
    [ours] = per_call([lambda drop: corrector.apply(drop, {})], singles)
    yield Row("Every correction for one live drop", ours)

    plain = recordings.plain_csv(folder / "plain.csv", MILLION, rng)
    header, *lines = plain.read_text().splitlines()
    plain.write_text(f"{header},pressure\n" + "".join(f"{line},1001.25\n" for line in lines))
    replay = rig.command("replay", plain)
    yield Row(
        "`replay` of a million drops with every correction",
        process(*replay, *as_options(settings))[0],
        "the same without any",
        process(*replay)[0],
    )

    reports = [projects.report(f"S{number}").encode("cp1252") for number in range(500)]
    [ours] = per_call([lambda data: project_report.origin(data, None, "utf-8")], reports)
    yield Row("Reading 500 project reports", ours * len(reports))
