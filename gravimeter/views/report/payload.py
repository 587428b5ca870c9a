"""The data that the report's scripts draw."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from gravimeter.core import drops as make
from gravimeter.core.campaign import YEAR
from gravimeter.core.fates import Fate
from gravimeter.core.results import REASONS, AllanPoint, Combined, Occupation, flag_names
from gravimeter.core.weighing import parity
from gravimeter.recorded.replay import Replay
from gravimeter.views.report.choice_of_k import Sweep, sweep
from gravimeter.views.report.distributions import BOX, Bars
from gravimeter.views.report.report_data import Gatherer, ShownDrop
from gravimeter.views.report.sampling import Merged
from gravimeter.views.web import packing
from gravimeter.views.web.packing import Column, Columns
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.epoch import EARLIEST, LATEST
from gravimeter_kernels.records import Floats

STATISTICS = ("mean", "scatter", "precision", "uncertainty")
GROUP_DECIMALS, DROP_DECIMALS = 4, 3


class Level(Struct, frozen=True, kw_only=True):
    """The result of the campaign, or of one occupation."""

    mean: float | None
    uncertainty: float | None
    allan: Sequence[AllanPoint]
    number: int | None = None
    name: str = ""
    time: float | None = None
    """The middle of its period."""


class Line(Struct, frozen=True):
    name: str
    epoch: float
    mean: float
    per_second: float


class Station(Struct, frozen=True):
    occupations: Sequence[int]
    mean: float | None
    trend: Line | None


class Payload(Struct, frozen=True):
    record: packing.Record
    terms: dict[str, Columns]
    method: str
    campaign: Level
    occupations: list[Level]
    stations: list[Station]
    histogram: Bars | None
    disturbed: int | None
    """The `seq` of the group in `sweep`."""
    sweep: Sweep | None


def payload(replay: Replay, gathered: Gatherer) -> Payload:
    campaign, disturbed = replay.campaign, gathered.disturbed
    return Payload(
        record=packing.Record(_groups(replay, gathered), _drops(gathered.drops())),
        terms={name: _values(Merged([sample])) for name, sample in gathered.terms.items()},
        method=" and ".join(campaign.methods),
        campaign=Level(mean=campaign.mean, uncertainty=campaign.uncertainty, allan=campaign.allan),
        occupations=[_level(each) for each in replay.occupations],
        stations=[_station(each) for each in replay.stations],
        histogram=gathered.histogram.bars(),
        disturbed=disturbed.seq if disturbed else None,
        sweep=sweep(disturbed) if disturbed else None,
    )


def _level(result: Occupation) -> Level:
    start, end = result.start, result.end
    return Level(
        mean=result.mean,
        uncertainty=result.uncertainty,
        allan=result.allan,
        number=result.number,
        name=f"{result.number}: {result.station or 'unnamed'}",
        time=(start.timestamp() + end.timestamp()) / 2 if start and end else None,
    )


def _station(result: Combined) -> Station:
    trend, line = result.trend, None
    if trend:
        name = f"trend: {trend.per_year:+.2f} ± {trend.uncertainty:.2f} µGal a year"
        line = Line(name, trend.epoch.timestamp(), trend.mean, trend.per_year / YEAR)
    return Station(result.occupations, result.mean, line)


def _groups(replay: Replay, gathered: Gatherer) -> Columns:
    groups, occupations = replay.records, replay.placement.occupation
    three_sigma, boxes = make.joined(gathered.three_sigma), make.joined(gathered.boxes)
    measures = {
        **{name: groups[name] for name in STATISTICS},
        **{f"three_sigma_{name}": three_sigma[name] for name in STATISTICS if name != "scatter"},
        **{name: boxes[name] for name in BOX.names or ()},
    }
    flag_sets, flag_set = np.unique(groups["flags"], return_inverse=True)
    names = {each.number: each.station for each in replay.occupations}
    stations = [names.get(number) or "" for number in range(occupations.max() + 1)]
    with_modes = [each.number for each in replay.occupations if each.mode_separation is not None]
    return {
        **{name: packing.numbers(groups[name]) for name in ("seq", "n", "n_kept")},
        **{name: packing.numbers(column, GROUP_DECIMALS) for name, column in measures.items()},
        **{name: _times(groups[name]) for name in ("start", "end")},
        "group": packing.numbers(np.where(groups["group"] == NONE, np.nan, groups["group"])),
        "occupation": packing.numbers(occupations),
        "second_mode": packing.numbers(np.isin(occupations, with_modes) & (parity(groups) == 0)),
        "station": packing.coded(occupations, stations),
        "flags": packing.coded(flag_set, [" ".join(flag_names(bits)) for bits in flag_sets]),
        "left_out": packing.coded(replay.fates, [fate.label if fate else "" for fate in Fate]),
    }


def _values(drops: Merged[ShownDrop]) -> Columns:
    return {
        "seq": packing.numbers(drops["seq"]),
        "time": _times(drops["time"]),
        "value": packing.numbers(drops["value"], DROP_DECIMALS),
    }


def _drops(drops: Merged[ShownDrop]) -> Columns:
    return {
        **_values(drops),
        **{name: packing.numbers(drops[name]) for name in ("place", "drop")},
        **{name: packing.coded(drops[name], REASONS) for name in ("reason", "grade")},
        "lof": packing.numbers(drops["lof"], 2),
    }


def _times(seconds: Floats) -> Column:
    has_date = (seconds >= EARLIEST) & (seconds < LATEST)
    return packing.numbers(np.where(has_date, seconds, np.nan), 3)
