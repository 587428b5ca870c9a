"""A disk cache of compiled kernels that can never stop the program.

Numba's own `cache=True` raises where no folder is writable or a file was cut by a power failure,
and misses edits to a callee in another file. This one mends all three.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
import zlib
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys


def attach(kernel: Any) -> None:
    try:
        kernel._cache = _Cache(kernel.py_func)
    except RuntimeError:  # no folder is writable
        kernel._cache = _NoCache()


def awaits(kernel: Any) -> bool:
    """Whether a kernel is yet to be compiled, and another process could leave it in the cache."""
    return isinstance(kernel._cache, _Cache) and kernel._cache.is_empty(kernel.targetctx)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """zlib's checksum keeps damaged machine code from being run."""

    def _save_data(self, name: str, data: Any) -> None:
        super()._save_data(name, zlib.compress(self._dump(data), 1))

    def _load_data(self, name: str) -> Any:
        return pickle.loads(zlib.decompress(super()._load_data(name)))


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _digest_of_sources())

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba's own method first imports all that it can compile, scipy included.
            rtsys.initialize(context)
            compiled = self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            announce()
        return compiled

    def is_empty(self, context: Any) -> bool:
        """Whether it holds nothing for these sources and this processor."""
        try:
            keys = self._cache_file._load_index()
        except Exception:
            return True
        return self._index_key(None, context.codegen())[1:] not in [key[1:] for key in keys]

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # a full disk, or an index that stays damaged
            super().save_overload(signature, compiled)


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        announce("to keep it, set NUMBA_CACHE_DIR to a writable folder")


@functools.cache
def _digest_of_sources() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@functools.cache
def announce(afterwards: str = "it is then cached") -> None:
    logging.getLogger(__name__).info(
        "compiling the kernel, which takes some seconds; %s", afterwards
    )
