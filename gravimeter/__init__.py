"""Outlier rejection, group means and precision for absolute gravimeters.

Gravity is in µGal and time in UTC throughout.
"""

import importlib
from typing import TYPE_CHECKING

from gravimeter.errors import GravimeterError, InputError, ServiceError, SettingsError, StoreChanged

__version__ = "0.2.0"
__all__ = [
    "Campaign",
    "GravimeterError",
    "Group",
    "InputError",
    "Occupation",
    "Reduction",
    "Reductions",
    "Replay",
    "Screening",
    "ServiceError",
    "SettingsError",
    "StoreChanged",
    "earth_tide",
    "lof",
    "ocean_loading",
    "reduce_group",
    "reduce_groups",
    "replay",
    "screen",
    "subscribe",
]

if TYPE_CHECKING:
    from gravimeter.client.subscription import subscribe
    from gravimeter.core.rejection import Reduction, Reductions, reduce_group, reduce_groups
    from gravimeter.core.results import Campaign, Group, Occupation
    from gravimeter.core.scores import lof
    from gravimeter.readers.tides import earth_tide, ocean_loading
    from gravimeter.recorded.replay import Replay, replay
    from gravimeter.screening.rows import Screening, screen
else:
    # Loaded on first use, so that a subscriber never waits for Numba.
    _HOMES = {
        "client.subscription": ("subscribe",),
        "core.rejection": ("Reduction", "Reductions", "reduce_group", "reduce_groups"),
        "core.results": ("Campaign", "Group", "Occupation"),
        "core.scores": ("lof",),
        "readers.tides": ("earth_tide", "ocean_loading"),
        "recorded.replay": ("Replay", "replay"),
        "screening.rows": ("Screening", "screen"),
    }

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"gravimeter.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'gravimeter' has no attribute {name!r}")

    def __dir__():
        return __all__
