"""Replay and screening, as whole processes."""

import numpy as np

import gravimeter
from bench import recordings, rig
from bench.speed import peers
from bench.speed.timing import PEERS, Row, per_call, process

REPLAY = rig.command("replay")
MILLION = 1_000_000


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
    for times in "every time", "a time for each group", "no times":
        timed = {
            engine: process(*PEERS, "pandas_astropy", large, engine, times)
            for engine in ("c", "pyarrow")
        }
        engine = min(timed, key=timed.get)
        peer = f"pandas ({engine}, {times}), astropy"
        yield Row(f"CSV of {options.drops:,} drops", seconds, peer, timed[engine][0])
        yield Row("Its peak memory", memory, peer, timed[engine][1], "MB")


def _stored(folder, values):
    with rig.serving(folder) as (pty, service):
        for first in range(0, len(values), 1000):
            pty.write(rig.frames(values[first : first + 1000], first + 1))
        subscriber = rig.Subscriber(service.endpoint, ["status"])
        with subscriber.socket:
            subscriber.until("status", seq=len(values))
        return service.store


def path_rows(rng, folder, options):
    """The other ways through replay, each beside the plain CSV of as many drops."""
    plain = recordings.plain_csv(folder / "plain.csv", MILLION, rng)
    values = recordings.drops(rng, (MILLION // 100, 100))
    (folder / "frames.log").write_bytes(b"".join(rig.frames(values)))
    paths = {
        "a capture of frames": [folder / "frames.log"],
        "a store": [_stored(folder, values)],
        "a Micro-g drop file": [recordings.micro_g(folder / "a.drop.txt", values)],
        "with `--report`": [plain, "--report", folder / "report.html"],
        "with `--json --out`": [plain, "--json", "--out", folder / "groups.csv"],
        "with `--drops`": [plain, "--drops", folder / "drops.csv"],
        "with `--compare`": [plain, "--compare"],
    }
    usual = process(*REPLAY, plain, rounds=5)[0]
    for name, arguments in paths.items():
        yield Row(f"A million drops, {name}", process(*REPLAY, *arguments)[0], "plain CSV", usual)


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
