"""What a vendor's file has applied to its values already."""

from msgspec import Struct

from gravimeter.core.wave_groups import WaveGroup


class Included(Struct, frozen=True, omit_defaults=True):
    """The corrections that a file's values hold, and what they rest on. None means unknown.

    A field that has a setting's name is the default of that setting for this file.
    """

    corrections: tuple[str, ...] = ()
    height_cm: float | None = None
    """The height that the values refer to."""
    actual_height_cm: float | None = None
    """The height that they referred to before the file's own transfer."""
    latitude: float | None = None
    longitude: float | None = None
    elevation: float | None = None
    effective_height: float | None = None
    gradient: float | None = None
    gradient_uncertainty: float | None = None
    admittance: float | None = None
    normal_pressure: float | None = None
    polar_x: float | None = None
    polar_y: float | None = None
    wave_groups: tuple[WaveGroup, ...] = ()
    budget: tuple[tuple[str, float], ...] = ()
    """Standard uncertainties by name, in µGal."""
    budget_factors: tuple[tuple[str, float], ...] = ()
    """The corrections whose line in the budget is a share of their mean, and that share."""
