"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, overload, register_jitable

from gravimeter_kernels.cache import cached

F = TypeVar("F", bound=Callable[..., Any])
A = TypeVar("A")

_ERRORS = "numpy"  # a division by zero gives inf or NaN, and costs no test
# Sums may be reordered, so that they vectorise. Full fastmath would make isnan lie.
_REORDER = {"reassoc", "nsz"}


def entry(function: F) -> F:
    """Compile a kernel that only Python calls. It is cached on disk and releases the GIL."""
    if numba.config.DISABLE_JIT:
        return function
    return cast(F, cached(function, nogil=True, error_model=_ERRORS))


def inner(function: F) -> F:
    """Let kernels call a helper. Unlike `njit`, this does not compile it anew for each constant."""
    return cast(F, register_jitable(error_model=_ERRORS, fastmath=False)(function))


def summing(function: F) -> F:
    """Like `inner`, for loops whose sums may be taken in any order."""
    return cast(F, register_jitable(error_model=_ERRORS, fastmath=_REORDER)(function))


def borrowed(array: A) -> A:
    """The same C-contiguous array, whose rows and slices cost a kernel no reference counting.

    Borrow only an array that stays alive: a parameter, or one that the function uses again at its
    end. Numba frees an array after its last use, whatever has borrowed it.
    """
    return array


def _compile_borrowed(array: Any) -> Callable[[Any], Any] | None:
    if array.layout != "C":
        return None
    return lambda array: numba.carray(_pointer(array.ctypes.data), array.shape, array.dtype)


def _compile_pointer(typing_context: Any, address: Any) -> tuple[Any, Callable[..., Any]]:
    """A pointer from an address, as in the Numba manual's example of an intrinsic."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return numba.types.voidptr(address), generate


overload(borrowed, strict=False)(_compile_borrowed)
_pointer = intrinsic(_compile_pointer)
