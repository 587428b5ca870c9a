"""How kernels are compiled, and a disk cache that can never stop the program.

Numba's own `cache=True` raises where no folder is writable or a file was cut by a power failure,
and misses edits to a callee in another file. `entry` mends all three.
"""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.types import unliteral
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.uint8]
Records: TypeAlias = Any  # a structured array, whose fields Numba reads as attributes

F = TypeVar("F", bound=Callable[..., Any])

_COMMON = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Sums may be reordered, so that they vectorise. Full fastmath would make isnan lie.
_REORDER = {"reassoc", "nsz"}


def entry(function: F) -> F:
    """Compile a kernel that Python calls. It is cached on disk and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_COMMON)(function)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile at every start
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def inner(function: F) -> F:
    """Compile a helper of other kernels. It cannot allocate, and pays no reference counting."""
    return _helper(function, set())


def summing(function: F) -> F:
    """Like `inner`, for loops whose sums may be taken in any order."""
    return _helper(function, _REORDER)


def _helper(function: F, fastmath: set[str]) -> F:
    compiler = numba.njit(_nrt=False, no_cpython_wrapper=True, fastmath=fastmath, **_COMMON)
    dispatcher = compiler(function)
    # Left alone, Numba compiles a helper again for each constant that it is called with.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, named: template([*map(unliteral, types)], named)
    return cast(F, dispatcher)


class _Cache(FunctionCache):  # type: ignore[misc]
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _digest_of_sources())

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            _announce()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # a full disk, or an index that stays damaged
            super().save_overload(signature, compiled)


@functools.cache
def _digest_of_sources() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@functools.cache
def _announce() -> None:
    logging.getLogger(__name__).info("compiling the kernel for this processor; it is then cached")
