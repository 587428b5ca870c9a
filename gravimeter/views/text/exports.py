"""A replay as JSON, and its groups and occupations as CSV."""

import functools
from collections.abc import Mapping
from typing import Any, BinaryIO

import msgspec
import numpy as np

from gravimeter.core.describing import applied
from gravimeter.core.fates import Fate
from gravimeter.core.results import Group, flag_names
from gravimeter.recorded.replay import Replay
from gravimeter.views.text.formatting import csv_line

PAGE = 50_000  # rows
OCCUPATION_COLUMNS = (
    "number", "station", "meter", "start", "end", "height_cm", "mean", "uncertainty",
    "total_uncertainty", "scatter", "precision", "mode_separation", "effective_height_cm",
    "mean_at_effective_height", "n_groups", "n_used", "n_drops", "n_kept", "first_seq", "last_seq",
    "methods", "corrections", "pole", "doubts", "latitude", "longitude", "elevation", "gradient",
)  # fmt: skip


def write_json(replay: Replay, extra: Mapping[str, Any], file: BinaryIO) -> None:
    head = {
        "version": replay.version,
        "campaign": replay.campaign,
        "occupations": replay.occupations,
        "stations": replay.stations,
        **extra,
        "settings": replay.settings,
        "earlier_settings": replay.earlier_settings,
        "inputs": replay.inputs,
        "repeated": replay.repeated,
        "replaced": replay.replaced,
    }
    file.write(msgspec.json.encode(head)[:-1] + b',"groups":[')
    for place, page in enumerate(replay.pages()):
        file.write(b"," * bool(place) + msgspec.json.encode(page)[1:-1])
    file.write(b"]}\n")


def write_occupations(replay: Replay, file: BinaryIO) -> None:
    file.write(csv_line(OCCUPATION_COLUMNS) + b"\n")
    for fields in msgspec.to_builtins(replay.occupations):
        cells = (fields[name] for name in OCCUPATION_COLUMNS)
        line = csv_line(
            " ".join(cell) if isinstance(cell, list | tuple) else cell for cell in cells
        )
        file.write(line + b"\n")


def write_groups(replay: Replay, file: BinaryIO) -> None:
    """A group's fields, whether its occupation's value uses it, and where it came from."""
    names = [*(name for name in Group.__struct_fields__ if name != "station"), "used"]
    file.write(csv_line([*names, "station", "input", "occupation"]) + b"\n")

    @functools.cache
    def ending(setup: int, away: bool, source: int, occupation: int) -> bytes:
        """The cells that hold users' text, which may need quotes."""
        station = None if away else replay.setups[setup].station
        return b",%s\n" % csv_line([station, replay.inputs[source].name, occupation])

    for start in range(0, len(replay.records), PAGE):
        page = slice(start, start + PAGE)
        groups = replay.records[page]
        keys = (
            groups["setup"],
            groups["away"],
            replay.input_of[page],
            replay.placement.occupation[page],
        )
        endings = map(ending, *(key.tolist() for key in keys))
        file.writelines(map(bytes.__add__, _group_lines(replay, page, names), endings))


def _group_lines(replay: Replay, page: slice, names: list[str]) -> list[bytes]:
    from gravimeter.views.text.csv_columns import lines, numbers, times, words  # loads Arrow

    groups, setups = replay.records[page], replay.setups
    flag_bits, flags = np.unique(groups["flags"], return_inverse=True)
    kinds, kind = np.unique(np.c_[groups["setup"], groups["lacking"]], axis=0, return_inverse=True)
    corrections = [applied(setups[i].corrector.names, lacking) for i, lacking in kinds.tolist()]
    heights = np.array([setup.corrector.height_cm for setup in setups], float)
    special = {
        "start": times(groups["start"]),
        "end": times(groups["end"]),
        "method": words([setup.settings.rejection.method for setup in setups], groups["setup"]),
        "corrections": words([*map(" ".join, corrections)], kind.ravel()),
        "height_cm": numbers(heights[groups["setup"]]),
        "flags": words([" ".join(flag_names(bits)) for bits in flag_bits.tolist()], flags),
        "rejected": numbers(groups["n"] - groups["n_kept"]),
        "used": numbers((replay.fates[page] == Fate.USED).astype(np.int64)),
    }
    columns = [special[name] if name in special else numbers(groups[name]) for name in names]
    return lines(columns).splitlines()
