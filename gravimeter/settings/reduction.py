"""The settings of the sections [rejection] and [grouping]."""

from typing import Annotated

from msgspec import Meta, Struct

from gravimeter.settings.declaring import about, between
from gravimeter_kernels.codes import LARGEST_GROUP, Method

METHODS = {method.label: method for method in Method}


class Rejection(Struct, frozen=True):
    """How outliers are rejected."""

    method: Annotated[str, about("The rejection method.", None, *METHODS)] = "guarded-lof"
    k: Annotated[int, Meta(ge=1, le=LARGEST_GROUP), about("The number of neighbours in LOF.")] = 10
    threshold: Annotated[
        float, Meta(gt=0), about("The LOF score above which a drop is a suspect.")
    ] = 2.0
    sigmas: Annotated[
        float, Meta(gt=0), about("The limit of three-sigma and sigma-clip, in standard deviations.")
    ] = 3.0


class Grouping(Struct, frozen=True):
    """How drops are grouped."""

    group_size: Annotated[
        int,
        between(1, LARGEST_GROUP),
        about("How many drops make a group, if they have no group number."),
    ] = 100
    group_seconds: Annotated[
        Annotated[float, between(1, 86400)] | None,
        about(
            "Cut such drops at multiples of this time on the clock instead.",
            600.0,
            metavar="SECONDS",
        ),
    ] = None
