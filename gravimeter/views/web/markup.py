"""The frame of both web pages. Text becomes HTML only through `tag`, which escapes it."""

import base64
import hashlib
import html
import importlib.metadata
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from gravimeter.views.text.formatting import printable

ASSETS = Path(__file__).parent / "assets"


class Html(str):
    """Markup, as opposed to text."""


def tag(name: str, /, *content: str, **attributes: str) -> Html:
    """A trailing underscore is dropped from an attribute's name, as in `class_`."""
    opening = "".join(
        f' {key.rstrip("_")}="{html.escape(value)}"' for key, value in attributes.items()
    )
    inside = "".join(
        part if isinstance(part, Html) else html.escape(printable(part)) for part in content
    )
    return Html(f"<{name}{opening}>{inside}</{name}>")


def facts(pairs: Iterable[tuple[str, str]]) -> Html:
    return tag(
        "dl", *(part for name, value in pairs for part in (tag("dt", name), tag("dd", value)))
    )


def table(
    header: Sequence[str], rows: Iterable[Sequence[str] | str], kind: str = "numbers"
) -> Html:
    """A row that is one string spans the table."""

    def cells(row: Sequence[str] | str) -> Html:
        if isinstance(row, str):
            return tag("td", row, colspan=str(len(header)))
        return Html("".join(f"<td>{html.escape(printable(cell))}" for cell in row))

    head = tag("thead", tag("tr", *(tag("th", name) for name in header)))
    return tag("table", head, tag("tbody", *(tag("tr", cells(row)) for row in rows)), class_=kind)


def data(name: str, value: object) -> Html:
    text = msgspec.json.encode(value).decode().replace("<", "\\u003c")
    return tag("script", Html(text), type="application/json", id=name)


def page(title: str, body: Sequence[Html], script: str) -> bytes:
    """Self-contained. Its policy lets no other script run, and nothing load from elsewhere."""
    plotly = importlib.metadata.distribution("plotly")  # its JavaScript is all that is needed
    library = Path(str(plotly.locate_file("plotly/package_data/plotly.min.js")))
    scripts = [
        path.read_text(encoding="utf-8") for path in (library, ASSETS / "plots.js", ASSETS / script)
    ]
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
    style = tag("style", Html((ASSETS / "page.css").read_text(encoding="utf-8")))
    content = tag("body", *body, *(tag("script", Html(text)) for text in scripts))
    document = tag("html", tag("head", head, tag("title", title), style), content, lang="en")
    return f"<!doctype html>{document}\n".encode()
