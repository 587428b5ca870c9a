"""The settings of the section [service]."""

from typing import Annotated

from msgspec import Meta, Struct

from gravimeter.settings.declaring import about, between

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5556"

# The settings of [station] that say how to work, not where. Only these go on to the next station.
PROCEDURE = ("tide", "pressure", "polar", "polar_x", "polar_y", "pole_file", "without")


class Service(Struct, frozen=True):
    """The link to the instrument, the store, and the subscribers."""

    source: Annotated[
        str | None,
        about(
            "Where the drops come from: a serial port, a pyserial URL, the instrument's ZMQ PUB"
            " endpoint, or a file or folder that is still being written.",
            "/dev/ttyUSB0",
            metavar="SOURCE",
        ),
    ] = None
    baud: Annotated[
        int, between(50, 20_000_000), about("The serial port's speed, in bits a second.")
    ] = 115200
    framing: Annotated[
        str,
        Meta(pattern="^[5-8][NEOMS][12]$"),
        about("The serial port's data bits, parity and stop bits."),
    ] = "8N1"
    dtr: Annotated[
        bool | None,
        about(
            "Hold the serial port's DTR line raised (true) or lowered (false), also while the"
            " service is down. Unset: it is raised only while the port is open, which resets"
            " some boards.",
            True,
        ),
    ] = None
    rts: Annotated[bool | None, about("The same as dtr, for the RTS line.", True)] = None
    reply: Annotated[
        bool, about("Answer the instrument on its link, with $ACK and $GRP frames.")
    ] = False
    silence: Annotated[
        float,
        Meta(gt=0),
        about("Close the open group when the link is up but no drop comes for so many seconds."),
    ] = 600.0
    store: Annotated[
        str | None,
        about(
            "The SQLite file for drops and results. Without it, drops.sqlite in the user's data"
            " folder is used.",
            "drops.sqlite",
            metavar="FILE",
        ),
    ] = None
    publish: Annotated[
        str, about("The ZMQ endpoint for results. History is served on the next port.")
    ] = DEFAULT_ENDPOINT
    keys: Annotated[
        str | None,
        about(
            "The folder made by `gravimeter keys`. It is needed to publish to other machines.",
            "keys",
            metavar="FOLDER",
        ),
    ] = None
