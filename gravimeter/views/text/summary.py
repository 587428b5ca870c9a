"""A replay as it is printed in a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gravimeter.core.results import Campaign
from gravimeter.views.text import attention, formatting, results
from gravimeter.views.text.formatting import group_name

if TYPE_CHECKING:
    from gravimeter.recorded.comparison import Comparison
    from gravimeter.recorded.replay import Replay

MOST_ROWS = 500  # of groups; beyond that, the first and last ENDS
ENDS = 20
MOST_DETAILED = 12  # occupations; with more, each gets only its row in their table


def render(replay: "Replay") -> str:
    parts = ["\n".join([formatting.group_line(formatting.GROUP_HEADER), *_group_lines(replay)])]
    if len(replay.occupations) == 1:
        parts += _result(replay.occupations[0])
    else:
        parts += _several_occupations(replay)
    if notes := [*attention.about_values(replay), *attention.about_groups(replay)]:
        parts.append("\n".join(["Needs attention", *(f"- {note}" for note in notes)]))
    return "\n\n".join(parts)


def _several_occupations(replay: "Replay") -> Iterator[str]:
    if len(replay.occupations) <= MOST_DETAILED:
        for occupation in replay.occupations:
            yield from _result(occupation, results.title(occupation))
    yield formatting.table(results.occupation_rows(replay), left=2)
    if len(replay.occupations) > MOST_DETAILED:
        yield "For one occupation's details use --occupation, and for all of them --occupations."
    for station in replay.stations[: MOST_ROWS // 10]:
        yield from _result(station, results.title(station))


def _result(result: Campaign, title: str | None = None) -> Iterator[str]:
    budget = results.budget_rows(result)
    headline = results.headline(result) + " (total uncertainty)" * bool(budget)
    facts = formatting.facts([("Gravity", headline), *results.facts(result)])
    yield f"{formatting.printable(title)}\n{facts}" if title else facts
    if corrections := results.correction_rows(result):
        figures = formatting.table([row[:-1] for row in corrections]).split("\n")
        sources = (formatting.printable(row[-1]) for row in corrections)
        yield "\n".join(map("{}  {}".format, figures, sources))
    if budget:
        yield formatting.table(budget)


def _group_lines(replay: "Replay") -> Iterator[str]:
    """A line for each group, or for the first and last few with a remark between them."""
    count, left_out = len(replay.records), {group.seq for group in replay.campaign.left_out}
    for start, stop in [(0, count)] if count <= MOST_ROWS else [(0, ENDS), (count - ENDS, count)]:
        if start:
            yield f"... {count - 2 * ENDS:,} more groups; --out writes them all"
        for group in (group for page in replay.pages(start, stop) for group in page):
            *cells, flags = formatting.group_cells(group)
            remark = " (left out)" * (group.seq in left_out)
            yield formatting.group_line([*cells, f"{flags}{remark}".strip()])


def render_comparison(comparison: "Comparison") -> str:
    parts = [
        formatting.table(results.comparison_rows(comparison)),
        results.disagreement_sentence(comparison),
    ]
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
        header = ["", "drop", "from the mean (µGal)", "ours", "vendor"]
        parts.append(formatting.table([header, *rows]))
    return "\n\n".join(filter(None, parts))
