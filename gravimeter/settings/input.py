"""The settings of the section [input]."""

from typing import Annotated

from msgspec import Struct

from gravimeter.settings.declaring import about


class Input(Struct, frozen=True):
    """How the instrument's lines, or a recorded file, are read."""

    format: Annotated[
        str | None,
        about(
            "The wire format. Unset: columns if they are named, else frame, or json on ZMQ.",
            "frame",
            "frame",
            "json",
            "columns",
        ),
    ] = None
    columns: Annotated[
        str | None,
        about(
            "The columns in order (time,-,gravity), or by their headers (gravity=g_corr,time=utc).",
            "time,gravity",
        ),
    ] = None
    unit: Annotated[
        str | None,
        about(
            "Of gravity: uGal, mGal, Gal, nm/s2, um/s2 or m/s2. Unset: a file's own, else uGal.",
            "mGal",
        ),
    ] = None
    separator: Annotated[
        str | None,
        about("Between columns: one character, tab or space. Unset: the usual ones.", ";"),
    ] = None
    encoding: Annotated[str, about("Of a file, such as gbk, latin-1 or utf-16.")] = "utf-8"
    time_zone: Annotated[
        str | None, about("Of times that name none: UTC, +08:00 or Asia/Shanghai.", "UTC")
    ] = None
    date_order: Annotated[
        str | None,
        about("Of day, month and year in dates like 01/02/2024.", "dmy", "dmy", "mdy", "ymd"),
    ] = None
