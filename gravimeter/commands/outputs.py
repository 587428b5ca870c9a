"""Output files that appear whole or not at all, and never in an input's place."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from gravimeter.errors import GravimeterError, SettingsError
from gravimeter.readers.micro_g import OWN_FILES
from gravimeter.readers.stored import is_store


@contextlib.contextmanager
def written(
    names: Sequence[str | None], inputs: Sequence[str | Path | None]
) -> Iterator[list[BinaryIO | None]]:
    """A file for each name that is given. They take their places when the block ends well."""
    targets = [Path(name) for name in names if name]
    for place, target in enumerate(targets):
        _check(target, [*inputs, *targets[:place]])
    drafts: dict[Path, Path] = {}
    try:
        with contextlib.ExitStack() as stack:
            yield [
                stack.enter_context(_open(Path(name), drafts)) if name else None for name in names
            ]
        for draft, target in drafts.items():
            _replace(draft, target)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _replace(draft: Path, target: Path) -> None:
    try:
        draft.replace(target)
    except PermissionError:  # Windows cannot replace a file that is open
        raise GravimeterError(
            f"cannot replace {target}: it may be open in another program, such as Excel."
            " Close it there, or choose another name"
        ) from None


def _open(target: Path, drafts: dict[Path, Path]) -> BinaryIO:
    try:
        if target.exists() and not target.is_file():  # such as a pipe, which cannot be replaced
            return target.open("wb")
        real = target.resolve()
        draft = real.with_name(f".{real.name[:100]}.{os.getpid()}.part")
        file = draft.open("wb")
        drafts[draft] = real
        if real.exists():
            draft.chmod(stat.S_IMODE(real.stat().st_mode))
    except OSError as error:
        raise GravimeterError(f"cannot write {target}: {error.strerror}") from None
    return file


def _check(target: Path, others: Sequence[str | Path | None]) -> None:
    for other in filter(None, others):
        same = target.resolve() == Path(other).resolve()
        with contextlib.suppress(OSError):
            same |= os.path.samestat(
                target.stat(), os.fstat(sys.stdin.fileno()) if other == "-" else Path(other).stat()
            )
        if same and (target.is_file() or not target.exists()):
            raise SettingsError(
                f"{target} would overwrite {'standard input' if other == '-' else other}:"
                " choose another name"
            )
    if is_store(target) or (target.is_file() and target.name.lower().endswith(OWN_FILES)):
        raise SettingsError(f"{target} is a record, and is never overwritten: choose another name")
