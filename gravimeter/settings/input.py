"""The settings of the section [input]."""

from typing import Annotated

from msgspec import Struct

from gravimeter.settings.declaring import about


class Input(Struct, frozen=True):
    """How the instrument's lines, or a recorded file, are read."""

    format: Annotated[
        str | None,
        about(
            "How the instrument writes its drops. If unset, it is columns when --columns is given,"
            " json on ZMQ, and frame otherwise.",
            "frame",
            "frame",
            "json",
            "columns",
        ),
    ] = None
    columns: Annotated[
        str | None,
        about(
            "What the columns hold. Name them in order (time,-,gravity), or choose them by their"
            " headers (gravity=g_corr,time=utc).",
            "time,gravity",
        ),
    ] = None
    unit: Annotated[
        str | None,
        about(
            "The unit of gravity: uGal, mGal, Gal, nm/s2, um/s2 or m/s2. If unset, a file's own"
            " unit is used, and uGal on a link.",
            "mGal",
        ),
    ] = None
    separator: Annotated[
        str | None,
        about("The mark between columns: one character, tab or space. If unset, it is found.", ";"),
    ] = None
    encoding: Annotated[
        str, about("The text encoding of a file, such as gbk, latin-1 or utf-16.")
    ] = "utf-8"
    time_zone: Annotated[
        str | None,
        about(
            "The time zone for times that are written without one, such as UTC, +08:00 or"
            " Asia/Shanghai.",
            "UTC",
        ),
    ] = None
    date_order: Annotated[
        str | None,
        about(
            "The order of day, month and year in dates like 01/02/2024.", "dmy", "dmy", "mdy", "ymd"
        ),
    ] = None
    time_format: Annotated[
        str | None,
        about(
            "What a time means if it is a bare number, such as 40000.",
            "hhmmss",
            *("hhmmss", "hhmm", "milliseconds", "seconds", "minutes", "hours", "days"),
            *("unix", "labview", "mjd", "jd", "spreadsheet"),
        ),
    ] = None
    require: Annotated[
        str | None,
        about(
            "Reject each drop whose own columns or JSON keys fail one of these conditions. Compare"
            " with a number, a text, or a multiple of the column's recent median.",
            "Sigma<60,LaserLock=E,Error<3*median",
            metavar="CONDITIONS",
        ),
    ] = None
