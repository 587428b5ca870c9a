"""Errors whose message is meant for the user."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator


class GravimeterError(Exception):
    """The base of every error that names its own cause."""


class SettingsError(GravimeterError, ValueError):
    """A setting or an argument is wrong."""


class InputError(GravimeterError, ValueError):
    """Data cannot be read, or is ambiguous."""


class ServiceError(GravimeterError):
    """The service cannot start, or does not answer."""


class StoreChanged(ServiceError):
    """Another store is behind the endpoint, so that `seq` no longer means the same groups."""


@contextlib.contextmanager
def naming(name: str, in_place_of: str = "") -> Iterator[None]:
    """An error in reading begins with `name`, and no longer with `in_place_of`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{name}: {str(error).removeprefix(in_place_of)}") from None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A hint to append to a message about a misspelt word; empty if nothing is close."""
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def quoted(text: str | bytes, most: int = 80) -> str:
    """Outside text for a message: shortened, and with control characters escaped."""
    return repr(text[:most]).removeprefix("b") + ("..." if len(text) > most else "")
