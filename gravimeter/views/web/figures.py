"""Figures of drops and groups, as plotly's JSON. The report and the live page share them.

No text of the user's goes into a figure, since plotly would read it as markup.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gravimeter.core.results import EARLIEST, REASONS
from gravimeter.views.web.scale import Scale, spaced

Figure = dict[str, Any]

BLUE, ORANGE, RED, GREY = "#0b62a4", "#c77700", "#b3261e", "#6b7280"
SYMBOLS = {
    "lof": "x-thin-open",
    "far": "cross-thin-open",
    "step": "square-open",
    "shaking": "diamond-open",
    "stuck": "triangle-right-open",
    "sigma": "x-thin-open",
    "mild": "circle-open",
    "extreme": "asterisk-open",
}
CROWD = 300  # groups; with more, marks shrink

# One drop to draw. `place` counts the drops from the start.
POINT = np.dtype(
    [
        (name, "f8")
        for name in ("time", "place", "value", "residual", "lof", "seq", "drop", "reason")
    ]
)


class Means(NamedTuple):
    """One method's result for each group, as arrays."""

    name: str
    seq: Any
    time: Any
    mean: Any
    uncertainty: Any
    precision: Any
    flagged: Any


def figure(
    traces: Sequence[Mapping[str, Any]],
    x: Mapping[str, Any],
    y: Mapping[str, Any],
    height: int = 340,
    **layout: Any,
) -> Figure:
    frame = {
        "showline": True,
        "linecolor": "#999",
        "gridcolor": "rgba(0, 0, 0, 0.09)",
        "zerolinecolor": "#bbb",
        "ticks": "outside",
        "automargin": True,
    }
    return {
        "data": list(traces),
        "layout": {
            "xaxis": {**frame, "zeroline": False, **x},
            "yaxis": {**frame, **y},
            "height": height,
            "margin": {"l": 84, "r": 16, "t": 34, "b": 48},
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#222"},
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
            "showlegend": True,
            "hovermode": "closest",
            "uirevision": True,
            **layout,
        },
    }


def titled(text: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": text}, **more}


def listed(values: Any, digits: int = 3) -> list[Any]:
    return [*np.round(np.asarray(values, float), digits).tolist()]


def timeline(times: Any, counts: Any, counted: str) -> tuple[Any, dict[str, Any]]:
    """Places along x, and the axis: by time if every one has a date, else by count."""
    if len(times) and (times >= EARLIEST).all():
        return np.round(1000 * times), titled("time (UTC)", type="date")
    return counts, titled(counted)


def origin_of(values: Any) -> float:
    known = np.asarray(values, float)[np.isfinite(values)]
    return float(np.round(np.median(known))) if len(known) else 0.0


def drops(points: Any, origin: float) -> Figure:
    points = points[np.abs(points["value"]) < 1e100]
    kept = points["reason"] == 0
    scale = Scale.fit(origin, _envelope(points["value"][kept]), points["value"])
    x, axis = timeline(points["time"], points["place"], "drop")
    traces = []
    for code in np.unique(points["reason"]).astype(int):
        chosen = points["reason"] == code
        shown = points[chosen]
        marker = (
            {"symbol": SYMBOLS[REASONS[code]], "color": RED, "size": 7, "line": {"width": 1.3}}
            if code
            else {"color": BLUE, "size": 3 if len(shown) > 400 else 5, "opacity": 0.6}
        )
        traces.append(
            {
                "name": f"rejected: {REASONS[code]}" if code else "kept",
                "mode": "markers",
                "marker": marker,
                "x": listed(x[chosen], 0),
                "y": listed(scale.place(shown["value"])),
                "customdata": listed(
                    np.c_[shown["value"] - origin, shown["seq"], shown["drop"], shown["lof"]], 2
                ),
                "hovertemplate": (
                    "%{customdata[0]:,.1f} µGal<br>group %{customdata[1]},"
                    " drop %{customdata[2]}<br>LOF %{customdata[3]}<br>%{x}"
                ),
            }
        )
    extremes = (
        {int(pick(points["value"])) for pick in (np.argmin, np.argmax)} if len(points) else set()
    )
    labels = [
        {
            "x": float(x[i]),
            "y": float(scale.place(points["value"][i])),
            "text": spaced(round(points["value"][i] - origin)),
            "showarrow": False,
            "font": {"size": 10, "color": RED},
            **(
                {"xanchor": "right", "xshift": -6}
                if x[i] > (x.min() + x.max()) / 2
                else {"xanchor": "left", "xshift": 6}
            ),
        }
        for i in extremes
        if abs(points["value"][i] - origin) > scale.linear
    ]
    return figure(
        traces, axis, scale.axis(), 420, shapes=scale.shading(points["value"]), annotations=labels
    )


def _envelope(values: Any) -> Any:
    """The extremes of each stretch of a record, so that the usual range holds nearly every drop."""
    parts = np.array_split(values, min(len(values) // 50 + 1, 200))
    return [end for part in parts if len(part) for end in (part.min(), part.max())]


def _style(place: int, count: int) -> dict[str, Any]:
    size = 7 if count < CROWD else 3
    return (
        {"color": ORANGE, "symbol": "diamond-open", "size": size + 2}
        if place
        else {"color": BLUE, "size": size}
    )


def means(series: Sequence[Means], origin: float) -> Figure:
    """The first of the series sets the scale, and its flagged groups are ringed."""
    first = series[0]
    ends = [
        (each.mean - np.nan_to_num(each.uncertainty), each.mean + np.nan_to_num(each.uncertainty))
        for each in series
    ]
    everything = np.concatenate([end for pair in ends for end in pair])
    scale = Scale.fit(origin, np.concatenate(ends[0]), everything)
    x, axis = timeline(first.time, first.seq, "group")
    traces = []
    for place, (each, (low, high)) in reversed(list(enumerate(zip(series, ends, strict=True)))):
        y, style = scale.place(each.mean), _style(place, len(x))
        bars = {
            "array": listed(scale.place(high) - y),
            "arrayminus": listed(y - scale.place(low)),
            "symmetric": False,
        }
        traces.append(
            {
                "name": each.name,
                "mode": "markers",
                "marker": style,
                "legendrank": place,
                "x": listed(x, 0),
                "y": listed(y),
                "error_y": {
                    **bars,
                    "color": style["color"],
                    "thickness": 1 if len(x) < CROWD else 0.4,
                    "width": 3 * (len(x) < 60),
                },
                "customdata": listed(np.c_[each.mean - origin, each.uncertainty, each.seq], 2),
                "hovertemplate": (
                    "%{customdata[0]:,.2f} ± %{customdata[1]:,.2f} µGal<br>group"
                    " %{customdata[2]}<br>%{x}"
                ),
            }
        )
    if first.flagged.any():
        ring = {"symbol": "square-open", "color": RED, "size": 14 if len(x) < CROWD else 7}
        traces.append(
            {
                "name": "flagged",
                "mode": "markers",
                "marker": ring,
                "hoverinfo": "skip",
                "x": listed(x[first.flagged], 0),
                "y": listed(scale.place(first.mean[first.flagged])),
            }
        )
    return figure(traces, axis, scale.axis(), shapes=scale.shading(everything))


def precisions(series: Sequence[Means]) -> Figure:
    x, axis = timeline(series[0].time, series[0].seq, "group")
    traces = [
        {
            "name": each.name,
            "mode": "markers",
            "marker": _style(place, len(x)),
            "legendrank": place,
            "x": listed(x, 0),
            "y": listed(each.precision, 4),
            "customdata": listed(each.seq, 0),
            "hovertemplate": "%{y:,.3f} µGal<br>group %{customdata}<br>%{x}",
        }
        for place, each in enumerate(series)
    ]
    return figure(
        traces[::-1],
        axis,
        positive_axis("precision (µGal)", np.concatenate([each.precision for each in series])),
        260,
    )


def positive_axis(title: str, values: Any) -> dict[str, Any]:
    """Logarithmic if the values are far apart."""
    known = np.asarray(values, float)[np.asarray(values, float) > 0]
    if len(known) and known.max() > 8 * known.min():
        return titled(
            title,
            type="log",
            exponentformat="none",
            dtick=1 if known.max() > 50 * known.min() else "D2",
            minorloglabels="complete",
        )
    return titled(title, rangemode="tozero")
