"""The annotations with which a setting is declared."""

from msgspec import Meta

# The metavars of settings that name a path. In a configuration file, it is relative to that file.
PATHS = ("FILE", "FOLDER")


def about(
    description: str, example: object = None, *choices: str, metavar: str | None = None
) -> Meta:
    """This comes last among a setting's annotations. `metavar` stands for the value in --help."""
    extra = {"example": example, "choices": choices, "metavar": metavar}
    return Meta(description=description, extra=extra)


def between(low: float, high: float) -> Meta:
    return Meta(ge=low, le=high)
