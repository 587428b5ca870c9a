"""The sections that both pages have. Their scripts fill them in."""

from collections.abc import Mapping

from gravimeter.core.meanings import FLAG_MEANINGS, REASON_MEANINGS
from gravimeter.views.web import markup
from gravimeter.views.web.markup import Html, tag

SCATTER = "Scatter is the standard deviation of a group's kept drops."
PRECISION = "Precision is the scatter divided by the root of the number of kept drops."
UNCERTAINTY = (
    "Uncertainty is the standard uncertainty of the group's mean."
    " It is larger than the precision where neighbouring drops are correlated."
)
LOF = "LOF is the local outlier factor: near 1 for an ordinary drop, and larger for a lonely one."
HOW_TO_USE = "Click a mark to see its group. Drag to zoom; on a touch screen, press Zoom first."


def heading(text: str, *tools: Html, **attributes: str) -> Html:
    parts = tag("h2", text, **attributes), tag("div", *tools, class_="tools")
    return tag("div", *parts, class_="heading")


def section(title: str, *content: Html, **attributes: str) -> Html:
    return tag("section", heading(title), *content, **attributes)


def caption(*sentences: str, **attributes: str) -> Html:
    return tag("p", " ".join(sentences), class_="caption", **attributes)


def figure(name: str, title: str, height: int, *explanation: str) -> Html:
    """A place for a `Plot`. Its `name` also names a saved picture, and its `height` is in px."""
    return tag(
        "figure",
        heading(title),
        tag("p", class_="nothing"),
        tag("div", class_="plot", style=f"height:{height}px"),
        tag("figcaption", *explanation, " ", tag("span", class_="note")),
        id=name,
    )


def drops_figure(title: str) -> Html:
    plot = figure(
        "drops",
        title,
        430,
        "Each rejected drop is marked by its reason. ",
        tag("span", HOW_TO_USE, class_="on-screen"),
    )
    return tag("div", plot, tag("dl", id="drop-reasons", class_="meanings"))


def means_figure() -> Html:
    return figure(
        "means", "Group means", 370, f"Bars reach one uncertainty each way. {UNCERTAINTY}"
    )


def precision_figure() -> Html:
    return figure("precision", "Group precision", 270, PRECISION)


def group_panel() -> Html:
    go_to = tag(
        "form",
        tag("input", id="wanted", placeholder="number", aria_label="A group's number"),
        tag("button", "Show"),
        id="go-to",
    )
    steps = _button("earlier", "← Earlier"), _button("later", "Later →")
    header = ("drop", "time (UTC)", "gravity (µGal)", "from the mean", "LOF", "reason")
    return tag(
        "section",
        heading("", *steps, go_to, id="group-name"),
        tag("p", id="group-problem", class_="problem", role="alert"),
        tag("dl", id="group-facts"),
        figure("group-drops", "", 320),
        tag("h3", id="rejected-count"),
        markup.table(header, [], numbers=range(5), id="rejected"),
        tag("dl", id="rejected-reasons", class_="meanings"),
        caption(LOF),
        id="group",
        hidden="",
    )


def group_table(title: str) -> Html:
    tools = (
        tag("select", id="filter", aria_label="Which groups to list"),
        tag("span", _button("page-before", "←"), " ", _button("page-after", "→"), id="pages"),
        _button("save-table", "CSV"),
    )
    statistics = ("kept", "mean (µGal)", "scatter", "precision", "uncertainty")
    header = ("group", "start (UTC)", *statistics, "flags")
    return tag(
        "section",
        heading(title, *tools),
        caption(id="table-note"),
        markup.table(header, [], numbers=range(1, 7), id="groups"),
        tag("dl", id="group-flags", class_="meanings"),
        caption(SCATTER, PRECISION, UNCERTAINTY, "A number after @ counts all groups from 1."),
    )


def meanings(left_out: Mapping[str, str]) -> Html:
    words = {"reasons": REASON_MEANINGS, "flags": FLAG_MEANINGS, "left_out": left_out}
    return markup.data("meanings", words)


def _button(name: str, label: str) -> Html:
    return tag("button", label, type="button", id=name)
