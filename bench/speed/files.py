"""Replay and screening, as whole processes."""

import itertools
import shlex
import time

import numpy as np

import gravimeter
from bench import recordings, rig
from bench.speed import peers
from bench.speed.timing import PEERS, Row, per_call, process

REPLAY = rig.command("replay")
CORRECTIONS = shlex.split("--tide --latitude 40 --longitude 116 --polar-x 0.1 --polar-y 0.3")


def replay_rows(rng, folder, options):
    small = recordings.micro_g(folder / "small.drop.txt", recordings.drops(rng, (10, 100)))
    gravimeter.replay(small)
    yield Row(
        "FG5 file of 1,000 drops",
        process(*REPLAY, small, rounds=7)[0],
        "pandas, scikit-learn",
        process(*PEERS, "pandas_sklearn", small, rounds=7)[0],
    )
    large = recordings.plain_csv(folder / "large.csv", options.drops, rng)
    seconds, memory = process(*REPLAY, large)
    forms = itertools.product(["c", "pyarrow"], ["times", "gravity alone"])
    timed = {form: process(*PEERS, "pandas_astropy", large, *form) for form in forms}
    for columns in "times", "gravity alone":
        engine = min(["c", "pyarrow"], key=lambda engine: timed[engine, columns])
        peer = f"pandas ({engine}, {columns}), astropy"
        yield Row(f"CSV of {options.drops:,} drops", seconds, peer, timed[engine, columns][0])
        yield Row("Its peak memory", memory, peer, timed[engine, columns][1], "MB")


def _stored(folder, values):
    with rig.serving(folder) as (pty, service):
        for first in range(0, len(values), 1000):
            pty.write(rig.frames(values[first : first + 1000], first + 1))
        subscriber = rig.Subscriber(service.endpoint, ["status"])
        with subscriber.socket:
            subscriber.until("status", seq=len(values))
        started = time.perf_counter()
        next(group for group in gravimeter.subscribe(service.endpoint) if group.seq == len(values))
        return service.store, time.perf_counter() - started


def path_rows(rng, folder, options):
    """Each path beside itself at a tenth of the size. Linear growth keeps the ratio above 0.1."""
    timed = {}
    for count in 200_000, 2_000_000:
        own = folder / str(count)
        own.mkdir()
        plain = recordings.plain_csv(own / "plain.csv", count, rng)
        values = recordings.drops(rng, (count // 100, 100))
        (own / "frames.log").write_bytes(b"".join(rig.frames(values)))
        paths = {
            "plain CSV": [plain],
            "with corrections": [plain, *CORRECTIONS],
            "`--json --out`": [plain, "--json", "--out", own / "groups.csv"],
            "`--drops`": [plain, "--drops", own / "drops.csv"],
            "`--report`": [plain, "--report", own / "report.html"],
            "`--compare`": [plain, "--compare"],
            "Micro-g drop file": [recordings.micro_g(own / "a.drop.txt", values)],
            "capture of frames": [own / "frames.log"],
            "store": [_stored(own, values)[0]],
        }
        for name, arguments in paths.items():
            timed.setdefault(f"2,000,000 drops: {name}", []).append(process(*REPLAY, *arguments)[0])
        (own / "history").mkdir()
        timed.setdefault("Catching up on 100,000 groups", []).append(
            _stored(own / "history", recordings.drops(rng, (count // 20, 5)))[1]
        )
    for name, (tenth, whole) in timed.items():
        yield Row(name, whole, "a tenth of the size", tenth)


def screen_rows(rng, folder, options):
    import pandas as pd

    rows = 1_000_000
    numbers = {
        name: rng.standard_t(8, rows).round(4)
        for name in ("error", "sigma", "temperature", "spring")
    }
    words = {
        name: rng.choice(list("DEFGHIJ"), rows, p=[0.05, 0.85, 0.04, 0.03, 0.01, 0.01, 0.01])
        for name in ("lock", "mode", "state", "site")
    }
    table = pd.DataFrame(numbers | words)
    table.to_csv(folder / "table.csv", index=False)
    for strategy, names, peer in (
        ("box-plot", list(numbers), peers.box_plot),
        ("avf", list(words), peers.avf),
    ):
        chosen, columns = table[names], ",".join(names)
        differing = np.count_nonzero(gravimeter.screen(chosen, strategy).kept == peer(chosen))
        assert differing < 100  # pandas' rounding errors reject a few that lie on a fence
        ours, theirs = per_call(
            [lambda table, strategy=strategy: gravimeter.screen(table, strategy).kept, peer],
            [chosen],
        )
        yield Row(f"`{strategy}`, a data frame of 1,000,000 rows", ours, "pandas", theirs)
        line = f"screen table.csv --strategy {strategy} --columns {columns} --out ours.csv"
        ours = process(*rig.command(line), cwd=folder)
        theirs = process(
            *PEERS, "pandas_screen", "table.csv", strategy, columns, "theirs.csv", cwd=folder
        )
        yield Row(f"`{strategy}`, file to file", ours[0], "pandas", theirs[0])
