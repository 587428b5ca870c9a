"""What a result says about its corrections: their sources in words, and the budget."""

from collections.abc import Mapping

from gravimeter.core.corrections.choosing import Choice
from gravimeter.core.corrections.included import Included
from gravimeter.core.corrections.kinds import fixed_pole

OWN = "the file's own column"


def source(name: str, choice: Choice, included: Included) -> str:
    if name in choice.computed:
        return choice.computed[name].source
    if name == "height" and choice.heights.source:
        return choice.heights.source + (f", with {OWN}" if name in choice.kept else "")
    if name == "tide" and included.wave_groups:
        return f"{OWN}, from {len(included.wave_groups)} wave groups"
    if name == "pressure" and included.admittance is not None:
        return f"{OWN}, from {included.admittance:g} µGal/hPa"
    if name == "polar" and included.polar_x is not None and included.polar_y is not None:
        return f"{OWN}, from {fixed_pole(included.polar_x, included.polar_y)}"
    if name == "height" and included.gradient is not None:
        return f"{OWN}, from {included.gradient:g} µGal/cm"
    return OWN


def budget(choice: Choice, included: Included, means: Mapping[str, float]) -> dict[str, float]:
    """The input's own lines. Those that rest on a correction are made anew if it has changed."""
    lines = dict(included.budget)
    for name, factor in included.budget_factors:
        if name not in choice.kept:
            lines[name] = factor * abs(means.get(name, 0.0))
    if choice.heights.gradient_share is not None:
        lines["gradient"] = choice.heights.gradient_share
    return {name: size for name, size in lines.items() if size > 0}
