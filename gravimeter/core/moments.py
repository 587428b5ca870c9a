"""Take times as a caller in Python gives them."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import numpy as np

from gravimeter.errors import InputError
from gravimeter_kernels.records import Floats


def at_times(times: Any, effect: Callable[[Floats], Floats]) -> Floats:
    """`effect` takes Unix seconds. The result has the shape of `times`."""
    moments = np.asarray(times)
    if moments.size and moments.dtype.kind not in "MOU":
        raise InputError(f"times must be datetime64 or datetimes, not {moments.dtype}")
    try:
        if moments.dtype.kind != "M":
            moments = np.array(
                [_in_utc(time) for time in moments.ravel().tolist()], "M8[us]"
            ).reshape(moments.shape)
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be datetime64 or datetimes: {error}") from None
    seconds = (moments.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return effect(np.ravel(seconds)).reshape(moments.shape)[()]


def _in_utc(time: datetime | str | None) -> datetime | None:
    if isinstance(time, str):
        time = datetime.fromisoformat(time)
    if not isinstance(time, datetime) or time != time:  # pandas' NaT differs from itself
        return None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
