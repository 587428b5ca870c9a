"""The settings of the section [campaign]."""

from typing import Annotated

from msgspec import Meta, Struct, field

from gravimeter.settings.declaring import about, between


class Result(Struct, frozen=True):
    """Which groups make an occupation's result, and how."""

    budget: Annotated[
        dict[str, Annotated[float, Meta(ge=0)]],
        about(
            "Further standard uncertainties in µGal, each with a name.",
            {"laser": 0.05, "setup": 1.0},
            metavar="NAME=UGAL,...",
        ),
    ] = field(default_factory=dict)
    target_uncertainty: Annotated[
        Annotated[float, Meta(gt=0)] | None,
        about(
            "An occupation is long enough when its uncertainty is this small.", 1.0, metavar="UGAL"
        ),
    ] = None
    modes: Annotated[
        Annotated[int, between(1, 2)] | None,
        about("2 if odd and even groups are in different laser modes, else 1. Unset: find out.", 2),
    ] = None
    exclude: Annotated[
        tuple[int | str, ...],
        about(
            "Leave these groups out. Name them by number (3, 5-7) or by seq (@12).",
            [3, "5-7"],
            metavar="GROUP,...",
        ),
    ] = ()
    occupation: Annotated[
        str | int | None,
        about(
            "Replay only the occupations of this station, or the one with this number.",
            "Changping",
            metavar="NAME-OR-NUMBER",
        ),
    ] = None
    start: Annotated[
        str | None,
        about(
            "Replay only the groups that begin at this time or later. Without a zone it is UTC.",
            "2024-03-05T08:00",
            metavar="TIME",
        ),
    ] = None
    end: Annotated[
        str | None,
        about("Replay only the groups that begin before this time.", "2024-03-06", metavar="TIME"),
    ] = None
    split: Annotated[
        tuple[str, ...],
        about(
            "Begin a new occupation at each of these times.",
            ["2024-03-05T14:00"],
            metavar="TIME,...",
        ),
    ] = ()
    open_group: Annotated[bool, about("Take a store's unfinished last group too.")] = False
    reread: Annotated[
        bool, about("Read a store's lines again, as a file, to mend a wrong unit or time zone.")
    ] = False
