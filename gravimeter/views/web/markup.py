"""The frame of both web pages. Text becomes HTML only through `tag`, which escapes it."""

import base64
import hashlib
import html
import importlib.metadata
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

import msgspec

from gravimeter.views.text.formatting import printable

ASSETS = Path(__file__).parent / "assets"
SHARED_ASSETS = (  # each needs only those before it
    "page.css",
    "text.js",
    "record.js",
    "thinning.js",
    "axes.js",
    "plot.js",
    "drop_figures.js",
    "group_figures.js",
    "group_panel.js",
    "group_table.js",
)
VOID_TAGS = ("input",)


class Html(str):
    """Markup, as opposed to text."""


def tag(name: str, /, *content: str, **attributes: str) -> Html:
    """In an attribute's name, a last underscore is dropped, and any other stands for a hyphen."""
    opening = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(value)}"'
        for key, value in attributes.items()
    )
    closing = "" if name in VOID_TAGS else f"</{name}>"
    return Html(f"<{name}{opening}>{joined(content)}{closing}")


def joined(parts: Iterable[str]) -> Html:
    return Html(
        "".join(part if isinstance(part, Html) else html.escape(printable(part)) for part in parts)
    )


def facts(pairs: Iterable[tuple[str, str]]) -> Html:
    return tag(
        "dl", *(part for name, value in pairs for part in (tag("dt", name), tag("dd", value)))
    )


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    numbers: Container[int] = (),
    wide_only: Container[int] = (),
    **attributes: str,
) -> Html:
    """The columns in `numbers` are set right. A phone does not show those in `wide_only`."""
    kinds = [
        " ".join(["number"] * (place in numbers) + ["wide-only"] * (place in wide_only))
        for place in range(len(header))
    ]

    def row(name: str, cells: Sequence[str]) -> Html:
        pairs = zip(cells, kinds, strict=True)
        return tag("tr", *(tag(name, cell, class_=kind) for cell, kind in pairs))

    body = tag("tbody", *(row("td", cells) for cells in rows))
    whole = tag("table", tag("thead", row("th", header)), body, **attributes)
    return tag("div", whole, class_="scroller")


def data(name: str, value: object) -> Html:
    text = msgspec.json.encode(value).decode().replace("<", "\\u003c")
    return tag("script", Html(text), type="application/json", id=name)


def page(title: str, body: Iterable[Html], own_assets: Sequence[str]) -> bytes:
    """Self-contained. Its policy lets no other script run, and nothing load from elsewhere."""
    plotly = importlib.metadata.distribution("plotly")  # its JavaScript is all that is needed
    library = Path(str(plotly.locate_file("plotly/package_data/plotly.min.js")))
    paths = [library, *(ASSETS / name for name in (*SHARED_ASSETS, *own_assets))]
    scripts, styles = (
        [path.read_text(encoding="utf-8") for path in paths if path.suffix == kind]
        for kind in (".js", ".css")
    )
    hashes = " ".join(
        f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
        for text in scripts
    )
    policy = (
        f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline'; img-src data:"
        " blob:; connect-src 'self'"
    )
    head = Html(
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<link rel="icon" href="data:,">'
    )
    style = tag("style", *map(Html, styles))
    opening = (
        f'<!doctype html><html lang="en">{tag("head", head, tag("title", title), style)}<body>'
    )
    parts = [opening, *body, *(tag("script", Html(text)) for text in scripts), "</body></html>\n"]
    return b"".join(part.encode() for part in parts)  # as one text, it would take far more memory
