"""A campaign's report, as one HTML file."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy as np

from gravimeter.recorded.comparison import Comparison
from gravimeter.recorded.replay import Replay
from gravimeter.views.report import campaign_figures
from gravimeter.views.report.report_data import Gatherer
from gravimeter.views.text import formatting, summary
from gravimeter.views.web import figures, markup
from gravimeter.views.web.figures import Figure, Means
from gravimeter.views.web.markup import Html, tag
from gravimeter_kernels.records import GROUP

MOST_DRAWN = 2500  # groups in a figure
MOST_ROWS, ENDS = 20_000, 1000  # groups in the table; beyond that, the first and last ENDS
LONG_TABLE = 500  # rows; a longer table starts folded

Section = tuple[str, str, Figure]  # heading, caption, figure


def render(replay: Replay, gathered: Gatherer, comparison: Comparison | None) -> bytes:
    files = [PurePath(source.name).name for source in replay.inputs]
    station = replay.settings["station"] or replay.inputs[0].station
    name = station or ", ".join(files[:3] + ["..."] * (len(files) > 3))
    notes = [*summary.attention(replay), *summary.input_notes(replay)]
    sections = list(_sections(replay, gathered))
    body = [
        tag("header", tag("p", "Absolute gravity", class_="kicker"), tag("h1", name)),
        tag("p", summary.headline(replay), class_="result"),
        tag(
            "p", "The weighted mean of the groups, with its standard uncertainty.", class_="caption"
        ),
        markup.facts(summary.result_facts(replay)),
        tag(
            "section",
            tag("h2", "Needs attention"),
            tag("ul", *(tag("li", note) for note in notes), class_="attention")
            if notes
            else tag("p", "Nothing: no group is flagged or left out."),
        ),
        *(
            tag(
                "figure",
                tag("h2", heading),
                tag("div", class_="plot", style=f"height:{figure['layout']['height']}px"),
                tag("figcaption", caption),
            )
            for heading, caption, figure in sections
        ),
        *_tables(replay, comparison),
        markup.data("figures", [figure for _, _, figure in sections]),
    ]
    return markup.page(f"{name}: gravity report", body, "report.js")


def _sections(replay: Replay, gathered: Gatherer) -> Iterator[Section]:
    groups, result = replay.records, replay.campaign
    origin = figures.origin_of(
        np.array([result.mean], float) if result.mean is not None else groups["mean"]
    )
    rejected = gathered.rejected.points()
    caption = (
        "Each rejected drop is marked by its reason. Drag to zoom, and double-click to go back."
    )
    if gathered.kept.stride > 1:
        caption += f" One kept drop in {gathered.kept.stride} is drawn."
    if len(rejected) < gathered.rejected.count:
        caption += (
            f" Of {gathered.rejected.count:,} rejected drops, the farthest,"
            " and the highest and lowest of every stretch, are drawn."
        )
    yield "Drops", caption, figures.drops(np.concatenate([gathered.kept.records, rejected]), origin)

    three_sigma = np.frombuffer(gathered.three_sigma, GROUP)
    drawn = _to_draw(groups, three_sigma)
    thinned = (
        f" Of {len(groups):,} groups, the {len(drawn):,} with each stretch's extremes are drawn."
        * (len(drawn) < len(groups))
    )
    series = [
        _means(" and ".join(result.methods), groups[drawn]),
        _means("one-pass 3σ", three_sigma[drawn]),
    ]
    yield (
        "Group means",
        f"Bars are one standard uncertainty.{thinned}",
        figures.means(series, origin),
    )
    yield (
        "Group precision",
        "Scatter over the root of the number of drops kept.",
        figures.precisions(series),
    )
    boxes = np.frombuffer(gathered.boxes).reshape(-1, 5)[drawn]
    caption = (
        "All valid drops, before rejection. ○ mild:"
        " beyond 1.5 interquartile ranges from the box. \u2217 extreme: beyond 3."
    )
    yield (
        "Box plots",
        caption + thinned,
        campaign_figures.box_plots(groups["seq"][drawn], boxes, gathered.outlying.points(), origin),
    )
    if gathered.bin_scale:
        beyond = int(gathered.histogram[:, [0, -1]].sum())
        caption = (
            "The normal curve has the usual scatter of a group. Beyond the axis:"
            f" {formatting.counted(beyond, 'drop')}."
        )
        yield (
            "Histogram",
            caption,
            campaign_figures.histogram(gathered.histogram, gathered.bin_scale),
        )
    if result.allan:
        yield (
            "Allan deviation",
            "Of the kept drops, and of the groups that are used.",
            campaign_figures.allan(result.allan),
        )
    if gathered.terms:
        caption = "Those that the input held already are included."
        yield (
            "Corrections",
            caption,
            campaign_figures.corrections(
                {name: sample.records for name, sample in gathered.terms.items()}
            ),
        )
    if len(gathered.disturbed) > 5:
        group = next(replay.pages(int(gathered.disturbed["seq"][0]) - 1))[0]
        name, threshold = (
            formatting.group_name(group.seq, group.group),
            replay.settings["threshold"],
        )
        heat_map, sweep = campaign_figures.views_of_k(
            gathered.disturbed, threshold, round(group.mean or origin)
        )
        yield (
            f"LOF by drop and k: {name}",
            "The most disturbed group. A dark column is a drop that stands out at every k.",
            heat_map,
        )
        yield (
            f"The choice of k: {name}",
            f"What plain LOF, rejecting above {threshold:g} with no guards, makes of that group.",
            sweep,
        )


def _means(name: str, groups: Any) -> Means:
    return Means(
        name,
        groups["seq"],
        groups["start"],
        groups["mean"],
        groups["uncertainty"],
        groups["precision"],
        groups["flags"] > 0,
    )


def _to_draw(groups: Any, three_sigma: Any) -> Any:
    if len(groups) <= MOST_DRAWN:
        return np.arange(len(groups))
    measures = np.nan_to_num(
        [
            groups["mean"],
            -groups["mean"],
            groups["uncertainty"],
            np.abs(three_sigma["mean"] - groups["mean"]),
        ],
        nan=-np.inf,
    )
    stretches = np.array_split(np.arange(len(groups)), MOST_DRAWN // len(measures))
    return np.unique([stretch[measures[:, stretch].argmax(axis=1)] for stretch in stretches])


def _tables(replay: Replay, comparison: Comparison | None) -> Iterator[Html]:
    if comparison:
        header, *rows = summary.comparison_rows(comparison)
        yield tag("section", tag("h2", "Methods compared"), markup.table(header, rows))
    groups = markup.table(
        formatting.GROUP_HEADER, summary.group_rows(replay, MOST_ROWS, ENDS), "numbers groups"
    )
    if len(replay.records) > LONG_TABLE:
        groups = tag(
            "details", tag("summary", formatting.counted(len(replay.records), "group")), groups
        )
    yield tag("section", tag("h2", "Groups"), groups)
    settings = [
        (name, str(value)) for name, value in replay.settings.items() if value not in (None, (), {})
    ]
    earlier = [
        (
            "earlier in the store",
            str({name: value for name, value in each.items() if value != replay.settings[name]}),
        )
        for each in replay.earlier_settings
    ]
    yield tag(
        "section",
        tag("h2", "Settings"),
        markup.facts([("gravimeter", replay.version), *settings, *earlier]),
    )
    inputs = [
        [
            source.name,
            f"{source.format}, {source.unit}",
            f"{source.drops:,}",
            f"{source.unreadable:,}",
            source.sha256,
        ]
        for source in replay.inputs
    ]
    yield tag(
        "section",
        tag("h2", "Inputs"),
        markup.table(["name", "read as", "drops", "unreadable", "SHA-256"], inputs, "inputs"),
    )
