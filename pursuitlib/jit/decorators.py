"""Decorators that compile a function on first use, release the GIL and cache the machine code.

A `kernel` is called from Python. A `subroutine` is called from kernels only and is inlined there.
"""

import contextlib
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.core import codegen, compiler

from .disk_cache import FaultTolerantCache, compute_source_key

if numba.config.DISABLE_JIT:
    raise RuntimeError("this function has compiled kernels only; unset NUMBA_DISABLE_JIT")


def kernel[F: Callable[..., object]](
    function: F, *, source: Callable[..., object] | None = None, **options: object
) -> F:
    """Compile a function that Python calls.

    Its cache key covers the module of `source` (by default, of `function`) and that module's
    imports. Pass `source` for a closure, whose own module does not import what it wraps.
    """
    source_path = Path(inspect.getfile(inspect.unwrap(source or function)))
    # numba names the cache files after __qualname__. Its own key ignores bounds checking.
    source_key = compute_source_key(source_path)
    function.__qualname__ = f"{function.__name__}_{source_key}_{numba.config.BOUNDSCHECK}"
    dispatcher = _create_dispatcher(
        function, nogil=True, pipeline_class=_LoggingCompiler, **options
    )
    with contextlib.suppress(RuntimeError):  # No cache directory is writable.
        dispatcher._cache = FaultTolerantCache(function)
    return dispatcher


def nonallocating_kernel[F: Callable[..., object]](
    function: F, *, source: Callable[..., object] | None = None
) -> F:
    """Compile a `kernel` without reference counting, so that subroutines may return views."""
    return kernel(function, source=source, _nrt=False)


def subroutine[F: Callable[..., object]](function: F, **options: object) -> F:
    """Compile a function that only kernels call. It cannot allocate arrays."""
    defaults = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True}
    return _create_dispatcher(function, pipeline_class=_SubroutineCompiler, **defaults | options)


def noninlined_subroutine[F: Callable[..., object]](function: F) -> F:
    """Compile a long `subroutine` with several call sites, which is slow to compile if inlined."""
    return subroutine(function, forceinline=False)


def view_subroutine[F: Callable[..., object]](function: F) -> F:
    """Compile a `subroutine` that returns an array view. numba allows that only if it inlines."""
    return subroutine(function, inline="always")


def reassociating_subroutine[F: Callable[..., object]](function: F) -> F:
    """Compile a `subroutine` whose floating-point sums may be reordered, and so vectorised."""
    return subroutine(function, fastmath={"reassoc"})


def compile_for_arguments[F: Callable[..., object]](dispatcher: F, *arguments: object) -> F:
    """Return a kernel's entry point for the types of `arguments`. It skips type dispatch."""
    signature = tuple(map(numba.typeof, arguments))
    return dispatcher.compile(signature)  # type: ignore[attr-defined]


def _create_dispatcher(function: Callable[..., object], **options: object) -> Any:
    dispatcher = numba.njit(function, error_model="numpy", no_cfunc_wrapper=True, **options)
    get_call_template = dispatcher.get_call_template

    def get_nonliteral_call_template(arguments: Any, keywords: Any) -> Any:
        # By default, numba compiles a function again for each literal argument value.
        return get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    dispatcher.get_call_template = get_nonliteral_call_template
    return dispatcher


class _LoggingCompiler(compiler.Compiler):
    """Reports each compilation on standard error, unless TQDM_DISABLE is set."""

    def compile_extra(self, function: Any) -> Any:
        if not os.environ.get("TQDM_DISABLE"):
            print(f"pursuitlib: compiling the {function.__name__} kernel, once", file=sys.stderr)
        return super().compile_extra(function)


class _InlineOnlyLibrary(codegen.JITCodeLibrary):
    """LLVM code that is only linked into kernels, so it is not optimised or assembled alone."""

    codegen = type("NoExecutionEngine", (), {"set_env": lambda *_: None})

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _SubroutineCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _InlineOnlyLibrary(self.state.targetctx.codegen(), "subroutine")
        return super().define_pipelines()
