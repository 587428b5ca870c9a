"""A campaign's report, as one HTML file."""

from collections.abc import Iterator
from pathlib import PurePath

from gravimeter.recorded.comparison import Comparison
from gravimeter.recorded.replay import Replay
from gravimeter.views.report import result_sections
from gravimeter.views.report.choice_of_k import Specimen, Sweep
from gravimeter.views.report.payload import Payload, payload
from gravimeter.views.report.report_data import Gatherer
from gravimeter.views.text import attention, results
from gravimeter.views.text.formatting import counted, group_name
from gravimeter.views.web import markup, sections
from gravimeter.views.web.markup import Html, tag
from gravimeter_kernels.codes import NONE

MOST_IN_TITLE = 3  # names of stations or files
SCRIPTS = (
    "distribution_figures.js",
    "series_figures.js",
    "k_figures.js",
    "station_figure.js",
    "report.js",
)


def render(replay: Replay, gathered: Gatherer, comparison: Comparison | None) -> bytes:
    name, data, specimen = _name(replay), payload(replay, gathered), gathered.disturbed
    body = [
        tag("header", tag("p", "Absolute gravity", class_="kicker"), tag("h1", name)),
        *result_sections.overview(replay),
        _attention(replay),
        *result_sections.repeated_stations(replay),
        tag("noscript", tag("p", "The figures and the table of groups need JavaScript.")),
        tag("div", *_chosen_occupations(replay, data)),
        *result_sections.details(replay),
        *_histogram(gathered, data),
        *(_choice_of_k(replay, specimen, data.sweep) if specimen and data.sweep else ()),
        *(_comparison(comparison) if comparison else ()),
        *_provenance(replay),
        sections.meanings(attention.LEFT_OUT),
        markup.data("report", data),
    ]
    return markup.page(f"{name}: gravity report", body, SCRIPTS)


def _name(replay: Replay) -> str:
    stations = dict.fromkeys(each.station for each in replay.occupations if each.station)
    names = [*stations] or [PurePath(source.name).name for source in replay.inputs]
    more = f" and {len(names) - MOST_IN_TITLE:,} more" if len(names) > MOST_IN_TITLE else ""
    return ", ".join(names[:MOST_IN_TITLE]) + more


def _attention(replay: Replay) -> Html:
    notes = [
        *(tag("li", note) for note in attention.about_values(replay)),
        *(tag("li", note, class_="about-groups") for note in attention.about_groups(replay)),
        *(tag("li", note) for note in attention.about_inputs(replay)),
    ]
    nothing = tag("p", "Nothing: no group is flagged or left out.")
    return sections.section(
        "Needs attention", tag("ul", *notes, class_="attention") if notes else nothing
    )


def _chosen_occupations(replay: Replay, data: Payload) -> Iterator[Html]:
    """The part of the page that shows all occupations, or the one that the reader chooses."""
    if len(replay.occupations) > 1:
        options = [tag("option", each.name, value=str(each.number)) for each in data.occupations]
        every = tag("option", "all occupations", value="0")
        choice = tag("select", every, *options, id="occupation-list", autocomplete="off")
        yield tag("p", tag("label", "The figures and the groups below show ", choice), id="scope")
    yield sections.drops_figure("Drops")
    yield sections.means_figure()
    yield sections.precision_figure()
    yield sections.group_table("Groups")
    yield sections.group_panel()
    yield sections.figure(
        "boxes",
        "Box plots",
        390,
        "All valid drops, before rejection. A mild outlier lies more than 1.5 interquartile ranges"
        " from its box, and an extreme one more than 3.",
    )
    if data.terms:
        yield sections.figure(
            "corrections",
            "Corrections",
            310,
            "Those that the input held already are included."
            " Click a name in the legend to show or hide it.",
        )
    yield sections.figure(
        "allan",
        "Allan deviation",
        330,
        "Of the kept drops, and of the means, of the groups that are used."
        " It follows the dotted line as long as averaging helps as it does for white noise.",
    )


def _histogram(gathered: Gatherer, data: Payload) -> Iterator[Html]:
    if data.histogram:
        kept, rejected = gathered.histogram.beyond()
        yield sections.figure(
            "histogram",
            "Histogram",
            310,
            "The drops of all groups, each measured in its own group's scatter. Beyond the axis:"
            f" {counted(kept, 'kept drop')} and {counted(rejected, 'rejected drop')}.",
        )


def _choice_of_k(replay: Replay, specimen: Specimen, sweep: Sweep) -> Iterator[Html]:
    number = int(replay.records["group"][replay.records["seq"] == specimen.seq][0])
    name = group_name(specimen.seq, None if number == NONE else number)
    columns = f" Each column has the highest score of {sweep.drops_in_column} drops."
    yield sections.figure(
        "lof-by-k",
        f"LOF by drop and k: {name}",
        320,
        "This is the group with the most rejected drops. k is the number of neighbours with which"
        " LOF compares a drop. A dark column is a drop that stands out at every k.",
        columns if sweep.drops_in_column > 1 else "",
    )
    yield sections.figure(
        "choice-of-k",
        f"The choice of k: {name}",
        500,
        f"What plain LOF makes of all {len(specimen.values):,} valid drops of that group, if it"
        f" rejects scores above {specimen.rejection.threshold:g} and has no guards."
        f" The dotted line is the setting, k = {sweep.k}.",
    )


def _comparison(comparison: Comparison) -> Iterator[Html]:
    header, *rows = results.comparison_rows(comparison)
    wide_only = [header.index(name) for name in ("groups", "set scatter", "precision")]
    table = markup.table(header, rows, range(1, len(header)), wide_only, id="methods")
    sentence = sections.caption(results.disagreement_sentence(comparison) or "")
    yield sections.section("Methods compared", table, sentence)


def _provenance(replay: Replay) -> Iterator[Html]:
    yield sections.section(
        "Settings",
        markup.facts([("gravimeter", replay.version), *results.settings_facts(replay)]),
        sections.caption("Every other setting has its default, or had no effect."),
    )
    header = ["name", "read as", "drops", "unreadable", "SHA-256"]
    rows = [
        [
            source.name,
            f"{source.format}, {source.unit}",
            f"{source.drops:,}",
            f"{source.unreadable:,}",
            source.sha256,
        ]
        for source in replay.inputs
    ]
    yield sections.section("Inputs", markup.table(header, rows, [2, 3], [1], class_="inputs"))
