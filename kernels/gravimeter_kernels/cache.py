"""A disk cache of compiled kernels that can never stop the program.

Numba's own `cache=True` raises where it cannot write, trusts files that a power cut has damaged,
and misses edits to a callee in another file. So each kernel gets a folder that is named after all
its sources, and is sealed with a checksum. A folder whose seal does not match is emptied.
"""

import contextlib
import functools
import hashlib
import inspect
import logging
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numba
import numpy as np

_IMPORT = re.compile(r"(?m)^ *(?:from|import) [^(\n]*(?:\([^)]*\))?")
_may_compile = ContextVar("may_compile", default=True)
_opening = threading.Lock()


class NotCached(Exception):
    """A kernel is yet to be compiled, and another process could leave it in the cache."""


@contextlib.contextmanager
def only_loading() -> Iterator[None]:
    """In this thread, raise NotCached rather than compile a kernel for the cache."""
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


def cached(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Like `numba.njit(function, cache=True, **options)`."""
    folder = _Folder(function)
    kernel: Any = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal kernel
        if kernel is None:
            with _opening:
                kernel = kernel or folder.open(function, options)
        versions = len(kernel.overloads)
        try:
            return kernel(*arguments)
        except OSError:  # from the cache, as on a full disk: a kernel itself touches no file
            if len(kernel.overloads) == versions:
                kernel = numba.njit(function, **options)
            return kernel(*arguments)
        finally:
            if len(kernel.overloads) != versions:
                folder.seal()

    return call


class _Folder:
    """Where one version of one kernel is kept."""

    def __init__(self, function: Callable[..., Any]) -> None:
        """The sources are read now, so that they are those which Python has just imported."""
        self._source = Path(inspect.getfile(function))
        self._kernel = f"{function.__name__}-{_digest(f'{self._source} {sys.version}')}"
        texts = [_text(path) for path in sorted(_with_imports(self._source, set()))]
        self._version = _digest(f"{texts} {numba.__version__} {np.__version__}")
        self._path: Path | None = None

    def open(self, function: Callable[..., Any], options: dict[str, Any]) -> Any:
        """A kernel that is cached in the first place that can be written."""
        for root in self._roots():
            self._path = root / f"{self._kernel}-{self._version}"
            with contextlib.suppress(OSError, RuntimeError):
                self._prepare(self._path)
                usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(self._path)
                try:
                    return numba.njit(function, cache=True, **options)
                finally:
                    numba.config.CACHE_DIR = usual
        self._path = None
        _announce("to keep it, set NUMBA_CACHE_DIR to a writable folder")
        return numba.njit(function, **options)

    def _roots(self) -> Iterator[Path]:
        if numba.config.CACHE_DIR:
            yield Path(numba.config.CACHE_DIR)
        yield self._source.with_name("__pycache__")
        import platformdirs

        yield platformdirs.user_cache_path("gravimeter", False)

    def _prepare(self, path: Path) -> None:
        """Raises OSError unless the folder can be written, and is now sound or empty."""
        path.mkdir(parents=True, exist_ok=True)
        for part in path, *filter(Path.is_dir, path.iterdir()):
            probe = part / f"{os.getpid()}.probe"
            probe.touch()
            probe.unlink()
        if _is_sealed(path):
            return
        for old in path.parent.glob(f"{self._kernel}-*"):  # earlier versions go too
            shutil.rmtree(old, ignore_errors=old != path)
        _announce("it is then cached")
        if not _may_compile.get():
            raise NotCached

    def seal(self) -> None:
        if self._path:
            with contextlib.suppress(OSError):
                (self._path / f"{_checksum(self._path)}.seal").touch()


def _is_sealed(folder: Path) -> bool:
    return (folder / f"{_checksum(folder)}.seal").exists() and any(folder.rglob("*.nbc"))


def _checksum(folder: Path) -> str:
    """Of Numba's index and code files."""
    return _digest(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.nb[ic]"))))


def _with_imports(source: Path, found: set[Path]) -> set[Path]:
    """A module, and the modules beside it that it imports, directly or not."""
    found.add(source)
    for other in _imported_by(source):
        if other not in found:
            _with_imports(other, found)
    return found


@functools.cache
def _imported_by(source: Path) -> list[Path]:
    words = set(re.findall(r"\w+", " ".join(_IMPORT.findall(_text(source)))))
    return [path for name, path in _modules(source.parent).items() if name in words]


@functools.cache
def _modules(package: Path) -> dict[str, Path]:
    return {path.stem: path for path in package.glob("*.py")}


@functools.cache
def _text(source: Path) -> str:
    return source.read_text("utf-8")


def _digest(content: str | bytes) -> str:
    """Short, since paths on Windows are."""
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:10]


@functools.cache
def _announce(afterwards: str) -> None:
    logging.getLogger(__name__).info(
        "compiling the kernel, which takes some seconds; %s", afterwards
    )
