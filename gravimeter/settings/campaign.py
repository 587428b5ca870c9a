"""The settings of the section [campaign]."""

from typing import Annotated

from msgspec import Meta, Struct, field

from gravimeter.settings.declaring import about


class Result(Struct, frozen=True):
    """What a replay takes into the campaign's result."""

    budget: Annotated[
        dict[str, Annotated[float, Meta(ge=0)]],
        about(
            "Further standard uncertainties by name, in µGal.",
            {"laser": 0.05, "setup": 1.0},
            metavar="NAME=UGAL,...",
        ),
    ] = field(default_factory=dict)
    exclude: Annotated[
        tuple[int | str, ...],
        about(
            "Groups to leave out: by number (3, 5-7), or by seq (@12).",
            [3, "5-7"],
            metavar="GROUP,...",
        ),
    ] = ()
    target_uncertainty: Annotated[
        Annotated[float, Meta(gt=0)] | None,
        about(
            "An occupation is long enough when its uncertainty is this small.", 1.0, metavar="UGAL"
        ),
    ] = None
    open_group: Annotated[bool, about("Take a store's unfinished last group too.")] = False
    reread: Annotated[
        bool, about("Read a store's lines anew, as a file, to mend a wrong unit or time zone.")
    ] = False
