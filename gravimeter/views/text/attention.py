"""What a reader of a replay should know before using its numbers."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.meanings import FLAG_MEANINGS
from gravimeter.views.text.formatting import counted, group_name, when
from gravimeter_kernels.codes import MOVED, NONE, Flag
from gravimeter_kernels.epoch import EARLIEST
from gravimeter_kernels.records import Groups

if TYPE_CHECKING:
    from gravimeter.recorded.replay import Replay

MOST_NAMED = 10
LEFT_OUT = {
    "excluded": "as asked",
    "unprocessed": "as the project file says",
    "empty": "with no drop kept",
    "two-levels": "for having two levels",
    "uncorrected": "for lacking a correction that others have",
    "clock-jump": "because the clock had jumped, and a correction depends on the time",
    "off": "for lying wholly off the level of its neighbours",
}
DOUBTS = {
    "tide-left-in": (
        "The groups differ by far more than their noise: is the tide still in them? To remove it,"
        " set --tide, --latitude and --longitude. Or are they from different set-ups?"
    ),
    "tide-misfit": (
        "The tide does not fit the drops: the groups still differ by far more than their noise."
        " Check the clock, --time-zone (Etc/GMT+8 lies 8 hours west; east is +08:00), the signs of"
        " --latitude and --longitude, and that the values were not corrected already."
    ),
    "unsteady": (
        "The groups differ by far more than their noise, although the file is corrected for the"
        " tide. Check its clock and its coordinates. Or are they from different set-ups?"
    ),
    "one-mode": "Only one of two laser modes is left: the value is off by half their separation.",
    "mixed-corrections": "The groups differ in their corrections, so the value mixes them.",
}


def about_values(replay: "Replay") -> Iterator[str]:
    """Doubts about an occupation's value as a whole."""
    for doubt, sentence in DOUBTS.items():
        if numbers := [each.number for each in replay.occupations if doubt in each.doubts]:
            where = f"{_occupations(numbers)}: " if len(replay.occupations) > 1 else ""
            yield where + sentence
    if numbers := [each.number for each in replay.occupations if each.moved]:
        yield (
            f"{_occupations(numbers)} began where the level moved by more than {MOVED:g} µGal."
            " Nothing says where the instrument went, so the station has no name."
        )
    if (
        len({each.corrections for each in replay.occupations if each.n_used}) > 1
        and replay.stations
    ):
        yield "The occupations differ in their corrections, so a combined value may mix them."
    starts = np.sort(
        replay.records["start"][(replay.fates == 0) & (replay.records["start"] >= EARLIEST)]
    )
    if twice := int(np.count_nonzero(starts[1:] == starts[:-1])):
        yield f"{counted(twice, 'group')} began at the same time as another: are drops given twice?"


def about_groups(replay: "Replay") -> Iterator[str]:
    """The weightiest first."""
    result, groups = replay.campaign, replay.records
    for step in result.steps[:MOST_NAMED]:
        at = f" at {when(step.time)} UTC," if step.time else ""
        yield (
            f"A lasting step of {step.size:+.1f} ± {step.uncertainty:.1f} µGal{at} from"
            f" {group_name(step.seq, step.group)}. The value averages over it, and its uncertainty"
            " is widened. If the instrument was set up again there, use --split."
        )
    if len(result.steps) > MOST_NAMED:
        yield f"{counted(len(result.steps) - MOST_NAMED, 'more step')}; --json lists them all."
    for reason, why in LEFT_OUT.items():
        if left_out := [group for group in result.left_out if group.reason == reason]:
            names = (group_name(group.seq, group.group) for group in left_out)
            yield f"Left out {why}: {_some(names, len(left_out))}."
    for flag in Flag:
        if len(flagged := groups[groups["flags"] & flag > 0]):
            listed = _some(_names(flagged), len(flagged))
            yield f"{flag.label}, {FLAG_MEANINGS[flag.label]}: {listed}."


def about_inputs(replay: "Replay") -> Iterator[str]:
    sources_of_note: dict[str, list[str]] = {}
    for source in replay.inputs:
        for note in source.notes:
            sources_of_note.setdefault(note, []).append(source.name)
    for note, names in sources_of_note.items():
        yield f"{_some(names, len(names), 3)}: {note}"
    for source in replay.inputs:
        for row in source.unreadable_rows[:MOST_NAMED]:
            yield f"{source.name}, line {row.line}: {row.reason}: {row.text}"
        if source.unreadable:
            yield f"{source.name}: {counted(source.unreadable, 'unreadable row')} left out"
    if names := [*_inputs_out_of_order(replay)]:
        yield f"the inputs run backwards in time, at {_some(names, len(names), 3)}"
    if replay.repeated:
        yield f"{counted(replay.repeated, 'repeated drop')} counted once"
    if replay.replaced:
        yield f"{counted(replay.replaced, 'drop')} replaced by a later one with the same number"


def _inputs_out_of_order(replay: "Replay") -> Iterator[str]:
    dated = replay.records["start"] >= EARLIEST
    starts, inputs = replay.records["start"][dated], replay.input_of[dated]
    for place in inputs[1:][(np.diff(inputs) > 0) & (np.diff(starts) < 0)]:
        yield replay.inputs[place].name


def _names(groups: Groups) -> Iterator[str]:
    for group in make.rows(groups[:MOST_NAMED]):
        yield group_name(group.seq, None if group.group == NONE else group.group)


def _occupations(numbers: list[int]) -> str:
    return f"Occupation{'s' * (len(numbers) > 1)} {_some(map(str, numbers), len(numbers))}"


def _some(names: Iterable[str], count: int, most: int = MOST_NAMED) -> str:
    more = f" and {count - most:,} more" if count > most else ""
    return ", ".join(itertools.islice(names, most)) + more
