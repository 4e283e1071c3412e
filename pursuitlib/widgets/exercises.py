"""Check a reader's answers, and isolate each of the book's solutions from the others."""

import copy
from typing import Any

import numpy as np
from IPython import get_ipython

_CORRECT_FEEDBACK = "right."
_INCORRECT_FEEDBACK = "not right."

# The chapter's variables. This is empty until the first call of `begin_solution`.
_chapter_variables: dict[str, object] = {}


def check(what: str, answer: Any, expected: Any, *, rtol: float = 1e-3, atol: float = 1e-9) -> None:
    """Print whether `answer` is correct. It is ``...`` until the reader replaces it.

    `expected` is the correct value, or a predicate on the answer. The tolerances apply to
    floats; integers must match exactly.

    >>> check("The coherence", ..., 0.25)
    The coherence: not answered yet.
    >>> check("The coherence", 1 / 4, 0.25)
    The coherence: right.
    >>> check("A sparse code", [1, 2], lambda x: np.count_nonzero(x) == 1)
    A sparse code: not right.
    """
    feedback = _get_feedback(answer, expected, rtol, atol)
    if not _chapter_variables:
        print(f"{what}: {feedback}")
    elif feedback != _CORRECT_FEEDBACK:
        raise AssertionError(f"The book's own solution fails its check. {what}: {feedback}")


def _get_feedback(answer: Any, expected: Any, rtol: float, atol: float) -> str:
    if answer is ...:
        return "not answered yet."
    try:
        is_correct = _is_correct(answer, expected, rtol, atol)
    except Exception as error:  # An answer can raise anything, and Run All must continue.
        return f"{_INCORRECT_FEEDBACK} Checking it raised {type(error).__name__}: {error}"
    return _CORRECT_FEEDBACK if is_correct else _INCORRECT_FEEDBACK


def _is_correct(answer: Any, expected: Any, rtol: float, atol: float) -> bool:
    if callable(expected):
        return bool(expected(answer))
    if not np.issubdtype(np.asarray(expected).dtype, np.inexact):
        return np.array_equal(answer, expected)
    if np.shape(answer) != np.shape(expected):
        return False
    return np.allclose(answer, expected, rtol=rtol, atol=atol)


def begin_solution() -> None:
    """Restore the variables to their state at the chapter's end, and make a failed `check` raise.

    The book's tools call this before each solution. A reader's kernel never runs a solution.
    """
    shell = get_ipython()
    user_variables = {}
    for name in list(shell.user_ns):
        if not name.startswith("_") and name not in shell.user_ns_hidden:
            user_variables[name] = shell.user_ns.pop(name)
    if not _chapter_variables:
        _chapter_variables.update(user_variables)
    shell.user_ns.update(_copy_mutable_state(_chapter_variables))


def _copy_mutable_state(value: object) -> object:
    """Copy arrays, built-in containers and random generators recursively, and share the rest."""
    if type(value) is dict:
        return {key: _copy_mutable_state(item) for key, item in value.items()}
    if type(value) is list or type(value) is tuple or type(value) is set:
        return type(value)(map(_copy_mutable_state, value))
    if isinstance(value, np.ndarray):
        return value.copy(order="K")
    if isinstance(value, np.random.Generator):
        return copy.deepcopy(value)
    return value
