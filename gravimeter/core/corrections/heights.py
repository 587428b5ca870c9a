"""The transfer of a result from one height to another."""

from typing import NamedTuple

from gravimeter.core.corrections.included import Included
from gravimeter.errors import SettingsError
from gravimeter.settings import Station

SAME_HEIGHT = 0.006  # cm; project reports print heights to 0.01 cm


class Heights(NamedTuple):
    """Heights are in cm above the mark. None means unknown."""

    result: float | None
    """The height that the corrected values refer to."""
    change: float | None
    """The µGal to add to the input's values, if a transfer or a new gradient is asked for."""
    effective: float | None
    transfer: float | None
    """The µGal that a value gains from the effective height to the result's."""
    gradient: float | None
    gradient_share: float | None
    """The gradient's line in the budget, unless the input's own line still holds."""
    source: str
    uses: tuple[str, ...]
    """The settings that bear on all this."""


def _first(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)


def plan(station: Station, included: Included, is_transferred: bool) -> Heights:
    """`is_transferred` says whether the values still hold the input's own transfer."""
    start = _start(station, included, is_transferred)
    result = _first(station.target_height, start)
    gradient = _first(station.gradient, included.gradient)
    # g9's fit uses a gradient, and so does a file's transfer. Other values hold none, so that
    # they were measured at the effective height.
    holds_gradient = is_transferred or included.gradient is not None
    measured = None if holds_gradient else station.measured_height
    effective = _first(station.effective_height, measured, included.effective_height)
    change: float | None
    if holds_gradient and _asks_for_new_gradient(station, included):
        change, source = _regrade(included.gradient, gradient, effective, start, result)
    else:
        change, source = _transfer(gradient, start, station.target_height)

    # What the input's values have gained since the effective height.
    held = _gain(included.gradient if holds_gradient else gradient, effective, start)
    if held is None and station.effective_height is not None:
        raise SettingsError(
            "effective_height needs the gradient and the height of the values: set gradient and"
            " measured_height or, for a Micro-g file, put its project report beside it"
        )
    share = None
    is_taken_out = "height" in included.corrections and not is_transferred
    if change is not None or is_taken_out or station.gradient_uncertainty is not None:
        per_cm = _first(station.gradient_uncertainty, included.gradient_uncertainty)
        share = _gain(per_cm, _first(effective, included.actual_height_cm, start), result)
    is_used = {
        "measured_height": station.measured_height == start,
        "target_height": station.target_height is not None,
        "effective_height": True,
        "gradient": change is not None or (bool(held) and not holds_gradient),
        "gradient_uncertainty": bool(share),
    }
    return Heights(
        result=result,
        change=change,
        effective=None if held is None else effective,
        transfer=None if held is None else held + (change or 0.0),
        gradient=gradient if is_used["gradient"] else included.gradient,
        gradient_share=None if share is None else abs(share),
        source=source,
        uses=tuple(name for name in is_used if is_used[name]),
    )


def _transfer(
    gradient: float | None, start: float | None, target: float | None
) -> tuple[float | None, str]:
    """The µGal that move the values as they are, and that in words."""
    if target is None:
        return None, ""
    if start is None or gradient is None:
        known = {"measured_height": start, "gradient": gradient}
        lacking = " and ".join(name for name in known if known[name] is None)
        raise SettingsError(f"target_height needs {lacking} to be set too")
    return gradient * (target - start), f"{gradient:g} µGal/cm, from {start:g} cm to {target:g} cm"


def _regrade(
    old: float | None,
    new: float | None,
    effective: float | None,
    start: float | None,
    result: float | None,
) -> tuple[float, str]:
    """The µGal that lead back to the effective height and on with a new gradient, and in words."""
    if start is None or result is None or old is None or new is None:
        raise SettingsError(
            "a new gradient needs the file's own gradient and height, from its project report."
            " To transfer its values as they are, set measured_height and target_height"
        )
    if effective is None:
        raise SettingsError(
            "a new gradient applies from the instrument's effective height, which this"
            " project does not give: set effective_height"
        )
    words = f"{new:g} µGal/cm, from the effective height of {effective:g} cm to {result:g} cm"
    return new * (result - effective) - old * (start - effective), words


def _start(station: Station, included: Included, is_transferred: bool) -> float | None:
    """The height that the input's values refer to."""
    said, own = station.measured_height, included.height_cm
    if not is_transferred:
        own = None if "height" in included.corrections else own
        return _first(said, included.actual_height_cm, own, station.effective_height)
    if said is None or own is None or abs(said - own) < SAME_HEIGHT:
        return _first(said, own)
    if station.target_height is None:
        return own
    raise SettingsError(
        f"measured_height is {said:g} cm, but the file's values were transferred to {own:g} cm:"
        f" leave it out, or set it to {own:g}"
    )


def _asks_for_new_gradient(station: Station, included: Included) -> bool:
    """With measured_height and target_height, the gradient serves between those two alone.

    An effective_height says that the file's own gradient is to be replaced all the same.
    """
    if station.gradient in (None, included.gradient):
        return False
    has_both_heights = station.measured_height is not None and station.target_height is not None
    insists = station.effective_height is not None and included.gradient is not None
    return insists or not has_both_heights


def _gain(per_cm: float | None, low: float | None, high: float | None) -> float | None:
    if low is None or high is None:
        return None
    if low == high:
        return 0.0
    return None if per_cm is None else per_cm * (high - low)
