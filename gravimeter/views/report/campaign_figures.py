"""The figures that only a whole campaign has."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gravimeter.core.rejection import reduce_group
from gravimeter.core.results import REASONS, AllanPoint
from gravimeter.views.report.report_data import BINS, EXTREME, MILD
from gravimeter.views.web.figures import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    SYMBOLS,
    Figure,
    figure,
    listed,
    positive_axis,
    timeline,
    titled,
)
from gravimeter.views.web.scale import Scale

DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
COLOURS = (BLUE, ORANGE, "#00795c", RED, "#7a4fa3", GREY)


def box_plots(seq: Any, boxes: Any, outlying: Any, origin: float) -> Figure:
    """One line draws every box: plotly's own box trace is too slow for thousands."""
    everything = np.r_[boxes[:, 0], boxes[:, 4], outlying["value"]]
    scale = Scale.fit(origin, boxes[:, [0, 4]].ravel(), everything)
    low, q1, median, q3, high = scale.place(boxes).T
    left, right = seq - 0.3, seq + 0.3
    path = [
        (seq, low),
        (seq, q1),
        (left, q1),
        (left, q3),
        (seq, q3),
        (seq, high),
        (seq, q3),
        (right, q3),
        (right, median),
        (left, median),
        (right, median),
        (right, q1),
        (seq, q1),
        (seq, low * np.nan),
    ]
    x, y = (np.stack(part, 1).ravel() for part in zip(*path, strict=True))
    traces: list[dict[str, Any]] = [
        {
            "name": "quartiles, median and whiskers",
            "mode": "lines",
            "line": {"color": BLUE, "width": 1.2 if len(seq) < 150 else 0.5, "simplify": False},
            "hoverinfo": "skip",
            "x": listed(x, 1),
            "y": listed(y, 2),
        },
        {
            "mode": "lines",
            "line": {"width": 0},
            "showlegend": False,
            "x": listed(seq, 0),
            "y": listed(median, 2),
            "customdata": listed(boxes[:, 1:4] - origin, 1),
            "hovertemplate": (
                "group %{x}<br>Q3 %{customdata[2]}<br>median %{customdata[1]}<br>Q1"
                " %{customdata[0]} µGal<extra></extra>"
            ),
        },
    ]
    for grade, colour in (MILD, ORANGE), (EXTREME, RED):
        shown = outlying[outlying["reason"] == grade]
        traces.append(
            {
                "name": REASONS[grade],
                "mode": "markers",
                "marker": {
                    "symbol": SYMBOLS[REASONS[grade]],
                    "color": colour,
                    "size": 7 if len(seq) < 150 else 5,
                },
                "x": listed(shown["seq"], 0),
                "y": listed(scale.place(shown["value"])),
                "customdata": listed(np.c_[shown["value"] - origin, shown["drop"]], 1),
                "hovertemplate": "%{customdata[0]:,.1f} µGal<br>group %{x}, drop %{customdata[1]}",
            }
        )
    return figure(
        traces,
        titled("group (seq)", **({"dtick": 1} if len(seq) < 25 else {})),
        scale.axis(),
        380,
        shapes=scale.shading(everything),
    )


def histogram(counts: Any, scatter: float) -> Figure:
    centres, width = (BINS[1:] + BINS[:-1]) / 2, BINS[1] - BINS[0]
    hover = "%{y:,} drops near %{x:.1f} µGal"
    normal = counts[0].sum() * width * np.exp(-(centres**2) / 2) / np.sqrt(2 * np.pi)
    x = listed(centres * scatter, 5)
    traces = [
        {
            "name": "kept",
            "type": "bar",
            "x": x,
            "y": listed(counts[0, 1:-1]),
            "marker": {"color": BLUE},
            "hovertemplate": hover,
        },
        {
            "name": "rejected",
            "type": "bar",
            "x": x,
            "y": listed(counts[1, 1:-1]),
            "marker": {"color": RED, "pattern": {"shape": "/", "size": 4}},
            "hovertemplate": hover,
        },
        {
            "name": "normal",
            "mode": "lines",
            "x": x,
            "y": listed(normal),
            "line": {"color": "#222", "dash": "dash", "width": 1.2, "shape": "spline"},
            "hoverinfo": "skip",
        },
    ]
    return figure(
        traces,
        titled("drop − its group's mean (µGal)"),
        titled("drops"),
        300,
        barmode="stack",
        bargap=0.08,
    )


def allan(points: Sequence[AllanPoint]) -> Figure:
    timed = all(point.tau for point in points)
    points = [point for point in points if point.deviation > 0 and (timed or point.of == "drops")]
    traces = []
    for of, name, colour, symbol in (
        ("drops", "drops within groups", BLUE, "circle"),
        ("groups", "group means", ORANGE, "square"),
    ):
        x, y = (
            np.array([getattr(point, field) for point in points if point.of == of], float)
            for field in ("tau" if timed else "count", "deviation")
        )
        traces.append(
            {
                "name": name,
                "mode": "lines+markers",
                "marker": {"color": colour, "symbol": symbol},
                "x": listed(x),
                "y": listed(y, 5),
                "hovertemplate": "%{y:.3g} µGal at %{x:,}",
            }
        )
        if of == "drops" and len(x):
            traces.append(
                {
                    "name": "white noise",
                    "mode": "lines",
                    "line": {"color": GREY, "dash": "dot"},
                    "x": listed(x),
                    "y": listed(y[0] * np.sqrt(x[0] / x), 5),
                    "hoverinfo": "skip",
                }
            )
    logarithmic = {"type": "log", "exponentformat": "none", "minorloglabels": "complete"}
    x_title = "averaging time (s)" if timed else "drops averaged"
    return figure(
        traces,
        titled(x_title, dtick=1, **logarithmic),
        titled("Allan deviation (µGal)", dtick="D2", **logarithmic),
        300,
    )


def corrections(terms: Mapping[str, Any]) -> Figure:
    traces, axis = [], titled("drop")
    for place, (name, points) in enumerate(terms.items()):
        points = points[np.isfinite(points["value"])]
        x, axis = timeline(points["time"], points["place"], "drop")
        steps = np.abs(np.diff(x))
        pauses: Any = (
            np.flatnonzero(steps > max(20 * np.median(steps), np.ptp(x) / 20)) + 1
            if len(steps)
            else []
        )
        line = {
            "color": COLOURS[place % len(COLOURS)],
            "dash": DASHES[place % len(DASHES)],
            "width": 1.8,
        }
        traces.append(
            {
                "name": name,
                "mode": "lines",
                "line": line,
                "hovertemplate": "%{y:.2f} µGal<br>%{x}",
                "x": listed(np.insert(x, pauses, x[pauses]), 0),
                "y": listed(np.insert(points["value"], pauses, np.nan)),
            }
        )
    return figure(traces, axis, titled("added to each drop (µGal)"), 300)


def views_of_k(points: Any, threshold: float, origin: float) -> tuple[Figure, Figure]:
    """The paper's heat map of LOF, and what its plain rule makes of the group, as k grows."""
    ks = np.arange(1, min(len(points), 100))
    results = [reduce_group(points["value"], "lof", int(k), threshold) for k in ks]
    scores = np.clip([result.lof for result in results], 0, 1e9)
    heat = {
        "type": "heatmap",
        "x": listed(points["drop"], 0),
        "y": listed(ks, 0),
        "z": listed(np.log10(np.maximum(scores, 1)), 2),
        "customdata": listed(scores, 2),
        "zmin": 0,
        "zmax": 2,
        "colorscale": [[0, "#f7f7f2"], [0.15, "#fdd98a"], [0.5, "#d9541e"], [1, "#2b0a3d"]],
        "colorbar": {
            "title": {"text": "LOF"},
            "thickness": 12,
            "tickvals": listed(np.log10([1, 2, 5, 20, 100])),
            "ticktext": ["1", "2", "5", "20", "≥ 100"],
        },
        "hovertemplate": "drop %{x}, k = %{y}: LOF %{customdata:,}<extra></extra>",
    }
    heat_map = figure([heat], titled("drop"), titled("k", showgrid=False), 340, showlegend=False)

    means, scatters = (
        np.array([getattr(result, name) for result in results]) for name in ("mean", "scatter")
    )
    scale = Scale.fit(origin, np.r_[means[4:20], means[0]], means)
    rows = [
        ("mean", scale.place(means), means - origin),
        ("scatter", scatters, scatters),
        ("rejected", *[[len(points) - result.n_kept for result in results]] * 2),
    ]
    traces = [
        {
            "name": name,
            "mode": "lines",
            "line": {"color": BLUE, "shape": "hvh"},
            "yaxis": f"y{place}",
            "x": listed(ks, 0),
            "y": listed(y),
            "customdata": listed(true, 2),
            "hovertemplate": "k = %{x}: %{customdata:,}",
        }
        for place, (name, y, true) in enumerate(rows, 1)
    ]
    sweep = figure(
        traces, titled("k", anchor="y3"), {}, 520, showlegend=False, shapes=scale.shading(means)
    )
    layout, frame = sweep["layout"], sweep["layout"]["yaxis"]
    layout["yaxis"] = {**frame, **scale.axis(), "domain": [0.55, 1]}
    layout["yaxis2"] = {**frame, **positive_axis("scatter (µGal)", scatters), "domain": [0.27, 0.5]}
    layout["yaxis3"] = {
        **frame,
        **titled("drops rejected", rangemode="tozero"),
        "domain": [0, 0.22],
    }
    return heat_map, sweep
