"""Checks of a student's functions: one module for each lab, and here the code that they share.

A check tests a function's return value, by its properties or against the book's library.
Each check has the name of the function that it tests.
"""

import copy
import functools
import sys
import time
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# A student's function may return anything: validating the result is the check's job.
type StudentFunction = Callable[..., Any]
type Check = Callable[[StudentFunction], None]
type Shape = tuple[int, ...]

LIBRARY_MODULES = ("pursuitlib", "sklearn")
TIMEOUT_SECONDS = 30  # for one call; a correct function takes about one second at most

ZERO_FILLED_HINT = "The missing samples are treated as zeros."
OBSERVED_ROWS_HINT = f"{ZERO_FILLED_HINT} Remove their rows from D, as well as from y."
MISSING_NAN_HINT = "A missing sample may be NaN, and 0 * NaN is NaN. Select the observed samples."
SUPPORT_HINT = "The code must be zero outside S."


class CheckError(Exception):
    """A failed check. The message is the hint for the student."""


def require(condition: bool | np.bool_, hint: str) -> None:
    """Fail the check with `hint` unless `condition` holds."""
    if not condition:
        raise CheckError(hint)


def is_close(actual: ArrayLike, expected: ArrayLike, tolerance: float = 1e-6) -> bool:
    return np.allclose(actual, expected, rtol=tolerance, atol=tolerance)


def validate_array(result: ArrayLike, shape: Shape, nonfinite_hint: str = "") -> np.ndarray:
    """Convert `result` to a float array, which must be finite and have the given `shape`."""
    values = np.asarray(result, float)
    require(values.shape == shape, f"The result must have shape {shape}, got shape {values.shape}.")
    require(np.isfinite(values).all(), f"The result contains NaN or infinity. {nonfinite_hint}")
    return values


def validate_array_pair(
    result: object, shapes: tuple[Shape, Shape], nonfinite_hint: str = ""
) -> list[np.ndarray]:
    """Convert `result` to two finite float arrays with the given `shapes`."""
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise CheckError("Return two arrays.")
    return [
        validate_array(item, shape, nonfinite_hint)
        for item, shape in zip(result, shapes, strict=True)
    ]


def _call_monitored(
    function: StudentFunction, forbidden: tuple[str, ...], *arguments: Any
) -> object:
    """Call `function` on copies of `arguments`, and return its result.

    The check fails if the call enters a module whose name has a prefix in `forbidden`, exceeds
    the timeout, modifies an argument or returns None.
    """
    argument_copies = copy.deepcopy(arguments)
    deadline = time.monotonic() + TIMEOUT_SECONDS

    def inspect_frame(frame: FrameType, _event: str, _argument: object) -> None:
        module_name = str(frame.f_globals.get("__name__"))
        if module_name.startswith(forbidden):
            raise CheckError(f"It calls the library ({module_name}). Implement this step in NumPy.")
        if time.monotonic() > deadline:
            raise CheckError(f"It timed out after {TIMEOUT_SECONDS} seconds. Does the loop end?")

    previous_profiler = sys.getprofile()
    try:
        sys.setprofile(inspect_frame)
        with np.errstate(all="ignore"):
            result = function(*argument_copies)
    finally:
        sys.setprofile(previous_profiler)

    for index, original in enumerate(arguments):
        require(
            callable(original) or np.array_equal(original, argument_copies[index], equal_nan=True),
            f"It modifies the caller's array (argument {index + 1}). `a -= b` and `a[i] = b` "
            "modify `a` in place, and `a = b` makes no copy: use `b.copy()`.",
        )
    require(result is not None, "It returns None. Is `return` missing?")
    return result


def _describe_exception(error: Exception) -> str:
    """Describe `error`, with the innermost line of the student's code in its traceback."""
    description = f"{type(error).__name__}: {error}"
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    summaries = traceback.extract_tb(error.__traceback__)
    student_summaries = [
        summary
        for frame, summary in zip(frames, summaries, strict=True)
        if frame.f_globals.get("__name__") == "__main__"
    ]
    if not student_summaries:
        return f"Do its parameters and its return value match its docstring? {description}"
    if isinstance(error, np.linalg.LinAlgError):
        description += ". Is an atom selected twice or never used, or is a missing sample NaN?"
    innermost = student_summaries[-1]
    return f"In `{innermost.name}`, the line `{innermost.line}` raised {description}"


def make_check(test: Check, forbidden: tuple[str, ...] = LIBRARY_MODULES) -> Check:
    """Wrap `test` to print its outcome and never raise, so that a whole notebook can be run.

    The student's function must not call a module whose name has a prefix in `forbidden`.
    """

    @functools.wraps(test)
    def run_check(function: StudentFunction) -> None:
        try:
            test(functools.partial(_call_monitored, function, forbidden))
            outcome = "passed."
        except NotImplementedError:
            outcome = "not implemented yet (or it calls a function that is not)."
        except CheckError as error:
            outcome = f"failed. {error}"
        except Exception as error:
            outcome = f"failed. {_describe_exception(error)}"
        print(f"{test.__name__}: {outcome}".rstrip())

    return run_check
