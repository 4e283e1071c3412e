"""The on-disk cache of compiled kernels, with one key for each kernel.

numba invalidates a cached function only when its own file changes. The machine code also contains
the subroutines and constants of other modules, so the key here covers every module of the same
top-level package that the kernel's module imports, directly or transitively.
"""

import ast
import contextlib
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching


@cache
def compute_source_key(source_path: Path) -> str:
    """Return a checksum of `source_path` and of its transitive relative imports."""
    dependencies = {source_path}
    pending = [source_path]
    while pending:
        new_paths = set(_list_imported_files(pending.pop())) - dependencies
        dependencies |= new_paths
        pending.extend(new_paths)
    sources = b"".join(path.read_bytes() for path in sorted(dependencies))
    return f"{zlib.crc32(sources):08x}"


@cache
def _list_imported_files(source_path: Path) -> list[Path]:
    statements = ast.parse(source_path.read_bytes()).body
    return [
        path
        for statement in statements
        if isinstance(statement, ast.ImportFrom) and statement.level > 0
        for path in _iterate_candidate_files(source_path, statement)
        if path.is_file()
    ]


def _iterate_candidate_files(source_path: Path, statement: ast.ImportFrom) -> Iterator[Path]:
    """Yield the files that ``from .target import name`` can refer to."""
    package = source_path.parents[statement.level - 1]
    target = package.joinpath(*(statement.module or "").split("."))
    yield target.with_suffix(".py")
    yield target / "__init__.py"
    for alias in statement.names:
        yield target / f"{alias.name}.py"


class FaultTolerantCache(caching.FunctionCache):
    """A numba cache in which a failure to read or write only causes a recompilation."""

    def load_overload(self, *key: Any) -> Any:
        try:
            return super().load_overload(*key)
        except Exception:  # Unpickling a corrupt file can raise any exception.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(*entry)

    def _index_key(self, signature: Any, target: Any) -> Any:
        # numba's own key pickles the closure, which gives different bytes in every process.
        return signature, target.magic_tuple()
