"""The report's results in words and tables: of one occupation, or of each of several."""

from collections.abc import Iterator

from gravimeter.core.results import Campaign, Occupation
from gravimeter.recorded.replay import Replay
from gravimeter.views.text import results
from gravimeter.views.text.formatting import counted
from gravimeter.views.web import markup, sections
from gravimeter.views.web.markup import Html, tag

MOST_UNFOLDED = 12  # occupations; with more, each starts folded
MOST_STATION_FIGURES = 6  # with more stations, one figure shows the chosen one
MEANINGS = (
    "Set scatter is the weighted RMS of the groups' means about the value.",
    "Precision is the set scatter divided by the root of the number of groups.",
    "The standard uncertainty also allows for the groups' own uncertainties and for steps.",
)


def overview(replay: Replay) -> Iterator[Html]:
    """What a reader comes for. Different stations or heights have no common value."""
    count, campaign = len(replay.occupations), replay.campaign
    if count == 1:
        yield from _whole(replay.occupations[0])
    elif campaign.mean is not None:
        yield from _whole(replay.stations[0] if replay.stations else campaign)
    else:
        yield tag("p", counted(count, "occupation"), class_="result")
        yield sections.caption("Each has its own value. Stations and heights are never averaged.")
        yield markup.facts(results.facts(campaign))
    if count > 1:
        yield sections.section("Occupations", _occupation_table(replay))


def details(replay: Replay) -> Iterator[Html]:
    """Each of several occupations by itself."""
    if len(replay.occupations) > 1:
        unfolded = {"open": ""} if len(replay.occupations) <= MOST_UNFOLDED else {}
        parts = (_occupation(each, unfolded) for each in replay.occupations)
        listing = tag("div", *parts, class_="" if unfolded else "scroller")
        yield sections.section("Each occupation", listing, sections.caption(*MEANINGS))


def _whole(result: Campaign) -> Iterator[Html]:
    yield tag("p", results.headline(result), class_="result")
    if result.mean is not None:
        yield sections.caption(results.headline_caption(result))
    yield _particulars(result)
    if result.n_used > 1:
        yield sections.caption(*MEANINGS)


def _particulars(result: Campaign) -> Html:
    """The facts, and beside them the corrections and the budget."""
    tables = [
        markup.table(rows[0], rows[1:], numbers=[1], class_=kind)
        for kind, rows in [
            ("corrections", results.correction_rows(result)),
            ("budget", results.budget_rows(result)),
        ]
        if rows
    ]
    beside = [tag("div", *tables)] if tables else []
    return tag("div", markup.facts(results.facts(result)), *beside, class_="columns")


def _occupation(result: Occupation, attributes: dict[str, str]) -> Html:
    summary = tag("summary", f"{results.title(result)}: {results.headline(result)}")
    name = f"occupation-{result.number}"
    return tag("details", summary, _particulars(result), id=name, class_="occupation", **attributes)


def _occupation_table(replay: Replay) -> Html:
    header, *rows = results.occupation_rows(replay)
    linked = [[tag("a", number, href=f"#occupation-{number}"), *rest] for number, *rest in rows]
    wide_only = [header.index(name) for name in ("start (UTC)", "groups", "height (cm)")]
    header = ["no.", *header[1:]]
    return markup.table(header, linked, range(2, len(header)), wide_only, id="occupations")


def repeated_stations(replay: Replay) -> Iterator[Html]:
    """The combined value and the figure against time of each station with several occupations."""
    explanation = "Bars are each occupation's standard uncertainty, without the budget."
    stations = replay.stations
    if stations and replay.campaign.mean is None:
        rows = [
            [
                results.title(each),
                results.headline(each),
                dict(results.facts(each)).get("Trend", ""),
            ]
            for each in stations
        ]
        yield sections.section(
            "Stations with several occupations",
            markup.table(["station", "combined value", "trend"], rows, id="stations"),
            sections.caption("The uncertainty allows for the scatter between the occupations."),
        )
    if len(stations) <= MOST_STATION_FIGURES:
        for place, station in enumerate(stations, 1):
            yield sections.figure(f"station-{place}", results.title(station), 330, explanation)
        return
    options = (tag("option", results.title(each)) for each in stations)
    choice = tag("select", *options, id="station-list")
    yield tag("p", tag("label", "The next figure shows ", choice))
    yield sections.figure("station-chosen", "A station against time", 330, explanation)
