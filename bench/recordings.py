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


AQG_INFO = """AQG measurement report
[version]
hardware = B
id = 7
software = {software}
[location]
name = Observatory
measurement_site_name = {site}
latitude = 49.1440 °
longitude = 12.8780 °
altitude = 611.0 m
[correction]
tripod_base_height = 0.1250 m
instrument_factory_height = 0.6510 m
measurement_reference_height = 1.2500 m
pressure_admittance = -3.0 nm/s²/hPa
vgg = -3086 nm/s²/m
"""


def aqg(folder, values, per_file, start=START, site="PIER_A", software="1.8.0", sensors=0):
    """An AQG dataset whose raw gravity, less its corrections, is `values` in µGal.

    It has the columns that gravitools 0.3.0 reads, and as many more as there are `sensors`.
    """
    import pandas as pd

    folder.mkdir(parents=True, exist_ok=True)
    stem = f"capture_{datetime.fromtimestamp(start, UTC):%Y%m%d_%H%M%S}"
    (folder / f"{stem}.info").write_text(AQG_INFO.format(software=software, site=site), "utf-8")
    for number, first in enumerate(range(0, len(values), per_file), 1):
        places = np.arange(first, min(first + per_file, len(values)))
        times, wave = start + 0.54 * places, np.sin(1 + places / 13_000)
        terms = {
            "earth_tide": (800 * wave).round(2),
            "ocean_loading": 0.0,
            "pressure": (-12 + 5 * wave).round(2),
            "polar": 31.5,
            "tilt": -0.25,
            "quartz": 4 + 0.01 * (-1) ** places,
            "syst": -20.0,
            "laser_polarization": 1.5,
        }
        corrected = 10 * values[places]
        stamps = np.datetime_as_string(times.astype("M8[s]"))
        table = pd.DataFrame(
            {
                "timestamp (s)": times.round(3),
                "date (utc)": stamps.astype("U10"),
                "time (utc)": np.char.partition(stamps, "T")[:, 2],
                "raw vertical gravity (nm/s^2)": (corrected + sum(terms.values())).round(2),
                "corrected vertical gravity (nm/s^2)": (corrected - 1462.76).round(2),
                **{f"delta_g_{name} (nm/s^2)": term for name, term in terms.items()},
                "delta_g_height (nm/s^2)": 1462.76,
                "atmospheric pressure (hPa)": (945 - wave).round(2),
                "x tilt (mrad)": 0.005,
                "y tilt (mrad)": 0.005,
                "sat abs offset correction": 0,
                "sat abs offset correction applied": False,
                **{f"sensor {i} temperature (C)": (20 + i + wave).round(3) for i in range(sensors)},
            }
        )
        table.to_csv(folder / f"{stem}_raw_{number}.csv", index=False)
        averaged = table[::1000].assign(**{"external temperature": 18.0, "laser temperature": 22.0})
        averaged.to_csv(folder / f"{stem}_{number}.csv", index=False)
    return folder
