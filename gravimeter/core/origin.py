"""What an input says about its drops, beyond their values."""

from msgspec import Struct, field

from gravimeter.core.corrections import Included


class Origin(Struct, frozen=True, omit_defaults=True):
    """A plain table or a link says nothing, and has the defaults. A store keeps this as JSON."""

    key: str | None = None
    """Names a Micro-g project or an AQG dataset. Another key begins another occupation."""
    station: str | None = None
    meter: str | None = None
    modes: int | None = None
    """2 if odd and even groups were measured in different laser modes; None if it does not say."""
    unprocessed: tuple[int, ...] = ()
    """The numbers of the groups that the operator left out."""
    included: Included = field(default_factory=Included)
