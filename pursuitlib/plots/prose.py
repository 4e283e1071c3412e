"""Cell outputs that become part of the book's text: values, tables and source listings."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import SupportsIndex

from IPython import get_ipython
from IPython.display import Markdown, display

VALUES_MIME_TYPE = "application/vnd.pursuitlib.values+json"
_pending_values: dict[str, str] = {}


def _format_value(value: object, format_spec: str) -> str:
    text = value if isinstance(value, str) else format(value, format_spec)
    # The sign of a value that rounds to zero differs between processors, so remove it.
    return re.sub(r"^-(?=[0.]+%?$)", "", text)


def _publish_pending_values() -> None:
    """Display all of a cell's values in one output, since even an empty output occupies a line."""
    get_ipython().events.unregister("post_execute", _publish_pending_values)
    display({VALUES_MIME_TYPE: dict(_pending_values), "text/plain": ""}, raw=True)
    _pending_values.clear()


def glue(name: str, value: object, fmt: str = "") -> None:
    """Record `value`, formatted by `fmt`, for the marker ``{{name}}`` in the text.

    The value goes into an invisible output, which nbval compares. Outside a notebook, nothing
    is recorded.
    """
    if not name.isidentifier():
        raise ValueError(f"name must be an identifier, got {name!r}")
    text = _format_value(value, fmt)
    shell = get_ipython()
    if shell is None:
        return
    if not _pending_values:
        shell.events.register("post_execute", _publish_pending_values)
    _pending_values[name] = text


def table(header: Sequence[str], rows: Iterable[Sequence[object]], fmt: str = ".2f") -> Markdown:
    """Format a table as a cell's output. Floats are formatted by `fmt`; strings are Markdown.

    >>> print(table(["Solver", "Atoms", "Error"], [["OMP", 3, 0.1234]]).data)
    | Solver | Atoms | Error |
    | :-- | --: | --: |
    | OMP | 3 | 0.12 |
    """
    alignments = [":--"] + ["--:"] * (len(header) - 1)
    text_rows = [header, alignments]
    for row in rows:
        text_rows.append([_format_table_cell(value, fmt) for value in row])
    return Markdown("\n".join(f"| {' | '.join(text_row)} |" for text_row in text_rows))


def _format_table_cell(value: object, float_format: str) -> str:
    is_integer = isinstance(value, SupportsIndex)
    return _format_value(value, "" if is_integer else float_format)


def source(*functions: Callable[..., object]) -> Markdown:
    """List the source of `functions`, without their docstrings, as a cell's output."""
    listings = []
    previous_module = None
    for function in map(inspect.unwrap, functions):
        listing = _get_source_without_docstring(function)
        if function.__module__ != previous_module:
            listing = f"# {function.__module__.replace('.', '/')}.py\n{listing}"
        listings.append(listing)
        previous_module = function.__module__
    return Markdown("```python\n" + "\n\n\n".join(listings) + "\n```")


def _get_source_without_docstring(function: Callable[..., object]) -> str:
    code = textwrap.dedent(inspect.getsource(function))
    definition = ast.parse(code).body[0]
    assert isinstance(definition, ast.FunctionDef | ast.ClassDef)
    lines = code.splitlines()
    if ast.get_docstring(definition) is not None:
        docstring = definition.body[0]
        signature_lines = lines[: docstring.lineno - 1]
        body = "\n".join(lines[docstring.end_lineno :]).lstrip("\n")
        lines = signature_lines + body.splitlines()
    return "\n".join(lines)
