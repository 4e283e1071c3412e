"""Select an engine for a batch, and run the NumPy engine."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from ..core.linalg import CoefficientRangeError
from ..core.types import Array
from ..core.validation import get_double_dtype
from ..dictionaries import Dictionary
from ..problem.batch import BatchProblem
from ..problem.kernels import Kernel
from ..problem.options import SignalOptions
from ..problem.solution_builder import SolutionBuilder
from ..solution import Solution
from .step import Step
lazy from ..compiled.dispatch import run_kernel


def solve_batch(
    problem: BatchProblem,
    solve_signal: Callable[[Step], Step],
    kernel: Kernel | None = None,
    has_weights: bool = False,
) -> Solution:
    """Apply `solve_signal` to each signal, or run the equivalent `kernel` if it applies."""
    builder = SolutionBuilder(problem, has_weights)
    if kernel is not None and should_run_kernel(problem, kernel):
        run_kernel(problem, kernel, builder)
    else:
        solve_with_numpy(problem, solve_signal, builder)
    return builder.build_solution()


def should_run_kernel(problem: BatchProblem, kernel: Kernel) -> bool:
    """Decide by the kind of input, never by its size: a result must not depend on its batch."""
    if problem.engine == "numpy":
        return False
    unsupported_option = kernel.find_unsupported_option(problem)
    if unsupported_option is None and _is_numba_enabled():
        return True
    if problem.engine == "auto":
        return False
    if unsupported_option is None:
        raise ValueError('engine="compiled" needs numba, installed and enabled; use engine="auto"')
    raise ValueError(f'engine="compiled" does not support {unsupported_option}; use engine="auto"')


@cache
def _is_numba_enabled() -> bool:
    try:
        import numba
    except ImportError:
        return False
    return not numba.config.DISABLE_JIT


class ObservedSignal(NamedTuple):
    """One signal and the dictionary, restricted to the `observed` samples."""

    D: Dictionary
    y: Array
    observed: Array
    options: SignalOptions


def iterate_signals(problem: BatchProblem, indices: Iterable[int]) -> Iterator[ObservedSignal]:
    """Yield the signals at `indices`, in double precision."""
    if problem.D.is_dense:
        problem.D.check_finite()  # Also if no atom will be selected.
    D = problem.D
    previous_mask = np.ones(problem.Y.shape[1], bool)
    for index in indices:
        observed = problem.get_mask(index).copy()
        options = problem.get_options(index)
        y: Array = problem.Y[index][observed].astype(get_double_dtype(problem.dtype))
        if not np.isfinite(y).all():
            raise problem.make_nonfinite_signal_error(index)
        if not np.array_equal(observed, previous_mask):
            D = problem.D.select_rows(observed, options.rounding_rtol)
            previous_mask = observed
        yield ObservedSignal(D=D, y=y, observed=observed, options=options)


def solve_with_numpy(
    problem: BatchProblem, solve_signal: Callable[[Step], Step], builder: SolutionBuilder
) -> None:
    """Apply `solve_signal` to each signal in turn, and add its result to `builder`."""
    if problem.engine == "compiled":
        raise ValueError('engine="compiled" has no kernel for this solver; use engine="auto"')
    for index, signal in enumerate(iterate_signals(problem, range(len(problem.Y)))):
        try:
            s = solve_signal(Step(signal.D, signal.y, signal.observed, signal.options))
            S = s.S
            x = s.x
            if problem.nonnegative:  # MP and reweighting can leave coefficients at zero.
                S = [j for j, value in zip(S, x, strict=True) if value != 0]
                x = x[x != 0]
            builder.add_code(index, S, x, s.stop_reason, signal.D, weights=s.w[: s.n])
        except CoefficientRangeError:
            raise problem.make_overflow_error(index) from None
