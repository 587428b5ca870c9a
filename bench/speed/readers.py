"""The readers' slow paths, as whole processes. A peer runs as: python readers.py NAME PATH"""

import importlib.util
import sys
from pathlib import Path

PROJECTS = 500
WEEK = 1_120_000  # shots of an AQG
PEER = [sys.executable, __file__]


def rows(rng, folder, options):
    import numpy as np

    import gravimeter
    from bench import projects, recordings, rig
    from bench.speed.timing import Row, process

    replay, screen = rig.command("replay"), rig.command("screen")
    (survey := folder / "survey").mkdir()
    for day in range(PROJECTS):
        values = recordings.drops(rng, (10, 100)) + 3000 * (day % 50)
        recordings.micro_g(survey / f"{day}.drop.txt", values, rig.START + 86400 * day)
        (survey / f"{day}.project.txt").write_text(projects.report(f"S{day % 50}"), "latin-1")
    gravimeter.replay(survey / "0.drop.txt")
    yield Row(
        f"A folder of {PROJECTS} Micro-g projects of 1,000 drops",
        process(*replay, survey)[0],
        "pandas, astropy",
        process(*PEER, "pandas_projects", survey)[0],
    )

    week = recordings.aqg(folder / "week", recordings.drops(rng, WEEK), WEEK // 7, sensors=12)
    ours = process(*replay, week)[0]
    if importlib.util.find_spec("gravitools"):
        yield Row("An AQG week", ours, "gravitools", process(*PEER, "gravitools_week", week)[0])
    else:
        yield Row("An AQG week (its peer needs gravitools 0.3.0)", ours)

    def wide(columns):
        header = ",".join(f"c{place}" for place in range(columns))
        table = rng.normal(size=(2000, columns))
        np.savetxt(path := folder / "wide.csv", table, "%.4f", ",", header=header, comments="")
        return process(*screen, path, "--tolerate", columns // 50)[0]

    yield Row("`screen`, 2,000 rows of 2,000 columns", wide(2000), "200 columns", wide(200))

    header, _, body = recordings.plain_csv(folder / "a.csv", 1000, rng).read_text().partition("\n")

    def with_blanks(command, count):
        gap = "\n" * (count // 4) + ",\n" * (count // 4)
        (path := folder / "blank.csv").write_text(f"{header}\n{gap}{body}{gap}")
        return process(*command, path)[0]

    for name, command in ("replay", replay), ("screen", screen):
        whole, tenth = with_blanks(command, 10_000_000), with_blanks(command, 1_000_000)
        yield Row(f"`{name}`, 10,000,000 blank lines", whole, "a tenth of them", tenth)


def pandas_projects(folder):
    """Each project's station, first time and value, from its sets clipped at 3 sigma."""
    import re

    import numpy as np
    import pandas as pd
    from astropy.stats import sigma_clip

    for path in sorted(Path(folder).glob("*.drop.txt")):
        report = path.with_name(path.name.replace(".drop.", ".project.")).read_text("latin-1")
        table = pd.read_csv(path, sep="\t", skiprows=3, index_col=False)
        stamps = table["Year"].astype(str) + " " + table["DOY"].astype(str) + " " + table["Time"]
        times = pd.to_datetime(stamps, format="%Y %j %H:%M:%S")
        kept = [sigma_clip(drops.to_numpy()) for _, drops in table.groupby("Set")["Gravity"]]
        weights = [drops.count() / drops.var(ddof=1) for drops in kept]
        mean = np.average([drops.mean() for drops in kept], weights=weights)
        print(re.search(r"Name: *(.*)", report)[1], times.min(), mean)


def gravitools_week(folder):
    """Its standard processing, but with the file's own pole, since it would download one."""
    from gravitools.aqg import read_aqg_raw_dataset

    print(read_aqg_raw_dataset(folder).process(recalculate_dg_polar=False).to_dataset().mean())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
