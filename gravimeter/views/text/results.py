"""A result in words and small tables, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from gravimeter.core.results import Campaign, Combined, Occupation
from gravimeter.settings import declared
from gravimeter.views.text.formatting import counted, figure, when, with_uncertainty

if TYPE_CHECKING:
    from gravimeter.recorded.comparison import Comparison
    from gravimeter.recorded.replay import Replay

Facts = list[tuple[str, str]]
Rows = list[list[str]]  # the first is the header


def title(result: Occupation | Combined) -> str:
    station = result.station or "an unnamed station"
    if isinstance(result, Combined):
        return f"{result.station or 'Unnamed station'}: {len(result.occupations)} occupations"
    return f"Occupation {result.number}, at {station}"


def headline(result: Campaign) -> str:
    """The value, with the total uncertainty if there is a budget."""
    if result.mean is None:
        why = "the occupations are of different stations or heights" if result.n_used else None
        return f"no value: {why or 'no group is usable'}"
    return with_uncertainty(result.mean, result.total_uncertainty)


def headline_caption(result: Campaign) -> str:
    kind = "total uncertainty" if any(result.budget.values()) else "standard uncertainty"
    return f"The weighted mean of the groups, with its {kind}."


def facts(result: Campaign) -> Facts:
    """What a reader needs beside the headline. What is not known is left out."""
    has_value, has_scatter = result.mean is not None, result.mean is not None and result.n_used > 1
    effective = result.mean_at_effective_height, result.effective_height_cm
    reached = result.reached if isinstance(result, Occupation) else None
    pairs = {
        "Station": result.station,
        "Meter": result.meter,
        "Place": result.latitude is not None
        and f"{result.latitude}° N, {result.longitude}° E"
        + (f", {result.elevation:g} m" if result.elevation is not None else ""),
        "Height": has_value and _height(result),
        "At the effective height": None not in effective
        and f"{figure(effective[0])} µGal at {figure(effective[1])} cm",
        "Set scatter": has_scatter and f"{figure(result.scatter)} µGal",
        "Precision": has_scatter and f"{figure(result.precision)} µGal",
        "Mode separation": result.mode_separation is not None
        and f"{figure(result.mode_separation)} µGal, between odd and even groups",
        "Trend": isinstance(result, Combined)
        and result.trend
        and f"{result.trend.per_year:+.2f} ± {result.trend.uncertainty:.2f} µGal a year",
        "Target uncertainty": reached is not None and ("reached" if reached else "not reached"),
        "Groups": f"{result.n_used:,} used of {result.n_groups:,}",
        "Drops": f"{result.n_kept:,} kept of {result.n_drops:,}, by {' and '.join(result.methods)}",
        "Period": result.start and f"{when(result.start)} to {when(result.end)} UTC",
        "Corrections": has_value and (", ".join(result.corrections) or "none"),
        "Pole": result.pole,
    }
    return [(name, value) for name, value in pairs.items() if isinstance(value, str)]


def _height(result: Campaign) -> str:
    if result.height_cm is not None:
        return f"{result.height_cm:g} cm"
    if "height" in result.corrections:
        return "unknown: the drop file lacks its .project.txt"
    return "the instrument's own"


def correction_rows(result: Campaign) -> Rows:
    """Empty if there are no corrections."""
    rows = [[term.name, f"{term.mean:+z.2f}", term.source] for term in result.terms]
    return [["correction", "mean (µGal)", "source"], *rows] if rows else []


def budget_rows(result: Campaign) -> Rows:
    """Empty if there is no budget."""
    if not any(result.budget.values()) or result.mean is None:
        return []
    lines = [("measurement", result.uncertainty), *result.budget.items()]
    rows = [[name, figure(size)] for name, size in [*lines, ("total", result.total_uncertainty)]]
    return [["uncertainty", "µGal"], *rows]


def occupation_rows(replay: "Replay") -> Rows:
    header = ["occupation", "station", "start (UTC)", "groups", "height (cm)", "gravity (µGal)"]
    rows = [
        [
            str(each.number),
            each.station or "unnamed",
            when(each.start),
            f"{each.n_used}/{each.n_groups}",
            figure(each.height_cm),
            figure(each.mean),
            figure(each.total_uncertainty),
        ]
        for each in replay.occupations
    ]
    return [[*header, "uncertainty"], *rows]


def settings_facts(replay: "Replay") -> Facts:
    """The settings that had an effect, and then those that a store held earlier."""
    pairs = [*_in_words(replay.settings, {})]
    for earlier in replay.earlier_settings:
        changed = "; ".join(" ".join(pair) for pair in _in_words(earlier, replay.settings))
        pairs += [("earlier", changed)] * bool(changed)
    return pairs


def _in_words(settings: Mapping[str, Any], others: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Those that differ from the `others` or, with no others, from their defaults."""
    for name, value in settings.items():
        is_worth_naming = not others and name == "method"
        if value != others.get(name, declared()[name].default) or is_worth_naming:
            yield name.replace("_", " "), _worded(value)


def _worded(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        return ", ".join(f"{name} {_worded(item)}" for name, item in value.items())
    if isinstance(value, tuple | list):
        return ", ".join(map(_worded, value)) or "none"
    return "unset" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def comparison_rows(comparison: "Comparison") -> Rows:
    header = ["rejected", "groups", "gravity (µGal)", "set scatter", "precision", "uncertainty"]
    rows = [["method", *header]]
    for each in comparison.methods:
        name = each.method + (f", occupation {each.occupation}" if each.occupation else "")
        figures = map(figure, (each.mean, each.scatter, each.precision, each.uncertainty))
        rows.append([name, f"{each.rejected:,}", f"{each.n_used:,}", *figures])
    return rows


def disagreement_sentence(comparison: "Comparison") -> str | None:
    if comparison.n_disagreements is None:
        return None
    return (
        f"Our verdict differs from the vendor's on {counted(comparison.n_disagreements, 'drop')}."
    )
