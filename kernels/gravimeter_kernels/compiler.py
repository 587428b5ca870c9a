"""How kernels are compiled. Like `cache`, it reaches into Numba, whose version is capped."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types.misc import unliteral

from gravimeter_kernels import cache

F = TypeVar("F", bound=Callable[..., Any])

_COMMON = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Sums may be reordered, so that they vectorise. Full fastmath would make isnan lie.
_REORDER = {"reassoc", "nsz"}


def entry(function: F) -> F:
    """Compile a kernel that Python calls. It is cached on disk and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_COMMON)(function)
    cache.attach(dispatcher)
    return cast(F, dispatcher)


def inner(function: F) -> F:
    """Compile a helper of other kernels. It cannot allocate, and pays no reference counting."""
    return _helper(function, set())


def summing(function: F) -> F:
    """Like `inner`, for loops whose sums may be taken in any order."""
    return _helper(function, _REORDER)


def _helper(function: F, fastmath: set[str]) -> F:
    options = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": _HelperCompiler}
    dispatcher = numba.njit(fastmath=fastmath, **options, **_COMMON)(function)
    # Left alone, Numba compiles a helper again for each constant that it is called with.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, named: template([*map(unliteral, types)], named)
    return cast(F, dispatcher)


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A helper runs only within an entry, so it is optimised and made machine code only there.

    Numba would do both again for every level of callers, which doubles the time to compile.
    """

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which keeps a copy for the callers
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
