"""The solid tide and ocean loading as public functions, with the user's times and files."""

import os
from typing import Any

from gravimeter import settings
from gravimeter.core.loading import loading_of
from gravimeter.core.moments import at_times
from gravimeter.core.tide import tide_at
from gravimeter.errors import SettingsError
from gravimeter.readers.correction_files import load_table_in, wave_groups_in
from gravimeter_kernels.records import Floats


def earth_tide(
    times: Any,
    latitude: float,
    longitude: float,
    height: float = 0.0,
    groups: str | os.PathLike[str] | None = None,
) -> Floats:
    """The solid tide's effect on g, in µGal: subtract it from a measurement.

    `times` are datetime64 or datetimes, which are UTC unless they carry a zone. Latitude and
    longitude are degrees north and east, and the height is in metres. `groups` is a file of the
    station's wave groups, in the layout of ETERNA or g9. The result is in the zero-tide system.
    """
    given = {"latitude": latitude, "longitude": longitude, "elevation": height or 0.0}
    *place, path = settings.check_each(given | {"tide_groups": groups}).values()
    if None in place:
        raise SettingsError("the tide needs a latitude and a longitude")
    return at_times(times, tide_at(*place, wave_groups_in(path, {}) if path else ()))


def ocean_loading(
    times: Any, blq_file: str | os.PathLike[str], station: str | None = None
) -> Floats:
    """Ocean loading's effect on g, in µGal: subtract it from a measurement, like the tide.

    `times` are as for `earth_tide`. If the BLQ file has several blocks, `station` names one.
    """
    path, name = settings.check_each({"ocean_loading": blq_file, "station": station}).values()
    table = load_table_in(path or "", {}, name, None, None)
    return at_times(times, loading_of(table.amplitudes, table.lags))
