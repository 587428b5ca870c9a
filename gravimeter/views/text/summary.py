"""A replay in words, for the terminal and the report: the result, and what needs attention."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gravimeter.core.meanings import FLAG_MEANINGS
from gravimeter.core.results import EARLIEST
from gravimeter.views.text import formatting
from gravimeter.views.text.formatting import counted, figure, group_name, when
from gravimeter_kernels.codes import NONE, Flag

if TYPE_CHECKING:
    from gravimeter.recorded.comparison import Comparison
    from gravimeter.recorded.replay import Replay

MOST_NAMED = 10
MOST_ROWS = 500  # of groups on a terminal; beyond that, the first and last ENDS
ENDS = 20
COMPARISON_HEADER = (
    "method",
    "rejected",
    "groups",
    "gravity (µGal)",
    "set scatter",
    "precision",
    "uncertainty",
)
LEFT_OUT = {
    "excluded": "as asked",
    "empty": "with no drop kept",
    "two-levels": "for having two levels",
    "uncorrected": "for lacking a correction that others have",
    "off": "for lying wholly off the level of its neighbours",
}


def headline(replay: "Replay") -> str:
    result = replay.campaign
    if result.mean is None:
        return "no value: no group is usable"
    return (
        f"{figure(result.mean)} ±"
        f" {figure(result.uncertainty) if result.uncertainty else 'unknown'} µGal"
    )


def result_facts(replay: "Replay") -> list[tuple[str, str]]:
    result = replay.campaign
    budget = ", ".join(f"{name} {value:g}" for name, value in result.budget.items())
    height = "the instrument's own" if result.height_cm is None else f"{result.height_cm:g} cm"
    if result.height_cm is None and any(
        "height" in setup.corrector.names for setup in replay.setups
    ):
        height = "unknown: the inputs' heights differ, or a drop file lacks its .project.txt"
    pairs = [
        ("Set scatter", f"{figure(result.scatter)} µGal"),
        ("Precision", f"{figure(result.precision)} µGal"),
        (
            "Total uncertainty",
            f"{figure(result.total_uncertainty)} µGal, with {budget}" if budget else "",
        ),
        ("Groups", f"{result.n_used:,} used of {result.n_groups:,}"),
        (
            "Drops",
            f"{result.n_kept:,} kept of {result.n_drops:,}, by {' and '.join(result.methods)}",
        ),
        ("Period", f"{when(result.start)} to {when(result.end)} UTC" if result.start else ""),
        ("Corrections", ", ".join(result.corrections) or "none"),
        ("Height", height),
    ]
    return [(name, value) for name, value in pairs if value]


def attention(replay: "Replay") -> Iterator[str]:
    """About the groups, the weightiest first."""
    result, groups = replay.campaign, replay.records
    for step in result.steps[:MOST_NAMED]:
        at = f" at {when(step.time)} UTC," if step.time else ""
        yield (
            f"A lasting step of {step.size:+.1f} ± {step.uncertainty:.1f} µGal{at} from"
            f" {group_name(step.seq, step.group)}. The value averages over it,"
            " and its uncertainty is widened."
        )
    if len(result.steps) > MOST_NAMED:
        yield f"{counted(len(result.steps) - MOST_NAMED, 'more step')}; --json lists them all."
    for reason, why in LEFT_OUT.items():
        names = [
            group_name(group.seq, group.group)
            for group in result.left_out
            if group.reason == reason
        ]
        if names:
            yield f"Left out {why}: {_some(names, len(names))}."
    used = np.delete(groups, [group.seq - 1 for group in result.left_out])
    errors = used["uncertainty"][used["uncertainty"] > 0]
    if len(errors) and not result.steps and (result.scatter or 0) > 10 * np.median(errors):
        yield (
            "The groups differ by over ten times their uncertainties: is the tide still in them,"
            " or are they from different setups?"
        )
    starts = np.sort(used["start"][used["start"] >= EARLIEST])
    if twice := int(np.count_nonzero(starts[1:] == starts[:-1])):
        yield f"{counted(twice, 'group')} began at the same time as another: are drops given twice?"
    setups = [replay.setups[place] for place in np.unique(used["setup"])]
    if len({(setup.corrector.names, setup.corrector.height_cm) for setup in setups}) > 1:
        yield "The groups differ in their corrections or their height, so the value mixes them."
    for flag in Flag:
        flagged = groups[groups["flags"] & flag > 0]
        if len(flagged):
            names = [
                group_name(seq, None if number == NONE else number)
                for seq, number in flagged[["seq", "group"]][:MOST_NAMED].tolist()
            ]
            yield f"{flag.label}, {FLAG_MEANINGS[flag.label]}: {_some(names, len(flagged))}."


def input_notes(replay: "Replay") -> Iterator[str]:
    for source in replay.inputs:
        yield from (f"{source.name}: {note}" for note in source.notes)
        for row in source.unreadable_rows[:MOST_NAMED]:
            yield f"{source.name}, line {row.line}: {row.reason}: {row.text}"
        if source.unreadable:
            yield f"{source.name}: {counted(source.unreadable, 'unreadable row')} left out"
    if replay.repeated:
        yield f"{counted(replay.repeated, 'repeated drop')} counted once"


def _some(names: Sequence[str], count: int) -> str:
    return ", ".join(names[:MOST_NAMED]) + (
        f" and {count - MOST_NAMED:,} more" if count > MOST_NAMED else ""
    )


def group_rows(replay: "Replay", most: int, ends: int) -> Iterator[list[str] | str]:
    """Cells for each group, or for the first and last few with a remark between them."""
    count, left_out = len(replay.records), {group.seq for group in replay.campaign.left_out}
    for start, stop in [(0, count)] if count <= most else [(0, ends), (count - ends, count)]:
        if start:
            yield f"... {count - 2 * ends:,} more groups; --out writes them all"
        for group in (group for page in replay.pages(start, stop) for group in page):
            *cells, flags = formatting.group_cells(group)
            yield [*cells, f"{flags} (left out)".strip() if group.seq in left_out else flags]


def render(replay: "Replay") -> str:
    rows = [
        row if isinstance(row, str) else formatting.group_line(row)
        for row in group_rows(replay, MOST_ROWS, ENDS)
    ]
    parts = [
        "\n".join([formatting.group_line(formatting.GROUP_HEADER), *rows]),
        formatting.facts([("Gravity", headline(replay)), *result_facts(replay)]),
    ]
    if notes := list(attention(replay)):
        parts.append("\n".join(["Needs attention", *(f"- {note}" for note in notes)]))
    return "\n\n".join(parts)


def comparison_rows(comparison: "Comparison") -> list[list[str]]:
    rows = [list(COMPARISON_HEADER)]
    for each in comparison.methods:
        figures = map(figure, (each.mean, each.scatter, each.precision, each.uncertainty))
        rows.append([each.method, f"{each.rejected:,}", f"{each.n_used:,}", *figures])
    return rows


def render_comparison(comparison: "Comparison") -> str:
    parts = [formatting.table(comparison_rows(comparison))]
    if comparison.n_disagreements is not None:
        parts.append(
            "Our verdict differs from the vendor's on"
            f" {counted(comparison.n_disagreements, 'drop')}."
        )
    if comparison.disagreements:
        rows = [
            [
                group_name(drop.seq, drop.group),
                str(drop.drop),
                f"{drop.residual:+.1f}",
                drop.ours,
                drop.vendor,
            ]
            for drop in comparison.disagreements
        ]
        parts.append(
            formatting.table([["", "drop", "from the mean (µGal)", "ours", "vendor"], *rows])
        )
    return "\n\n".join(parts)
