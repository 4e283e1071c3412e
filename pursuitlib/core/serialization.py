"""Versioned .npz files, written atomically."""

import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from .types import Array

type FilePath = str | os.PathLike[str]
LATEST_FORMAT_VERSION = 2

_CORRUPT_FILE_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, OSError
_FOREIGN_FILE_ERRORS = KeyError, ValueError, TypeError, RuntimeError  # also pickled or encrypted


@contextmanager
def open_atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once it is completely written."""
    target_path = Path(path).expanduser().resolve()  # Follow a symbolic link; do not replace it.
    if not target_path.parent.is_dir():
        raise FileNotFoundError(f"cannot save {path}: its directory does not exist")
    temporary_path = target_path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with temporary_path.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target_path.exists():
            shutil.copymode(target_path, temporary_path)
        os.replace(temporary_path, target_path)
    finally:
        temporary_path.unlink(missing_ok=True)


def save_arrays(path: FilePath, kind: str, version: int, **arrays: ArrayLike) -> None:
    """Write `arrays` to exactly `path`, with their `kind` and format `version`."""
    with open_atomic_write(path) as file:
        np.savez_compressed(file, kind=kind, version=version, allow_pickle=False, **arrays)


def load_arrays(path: FilePath, kind: str, names: Sequence[str]) -> list[Array]:
    """Read the named arrays from a file that `save_arrays` wrote with the same `kind`."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                stored_kind = str(archive["kind"])
                version = int(archive["version"])
                if stored_kind == kind and 1 <= version <= LATEST_FORMAT_VERSION:
                    return [archive[name] for name in names]
        except (*_CORRUPT_FILE_ERRORS, *_FOREIGN_FILE_ERRORS) as error:
            raise ValueError(
                f"{path} is not a saved {kind}: it is truncated, damaged or from another program"
            ) from error
    if stored_kind != kind:
        raise ValueError(f"{path} holds a {stored_kind}, not a {kind}")
    raise ValueError(
        f"{path} has format version {version} and this pursuitlib reads up to version "
        f"{LATEST_FORMAT_VERSION}; upgrade the library"
    )
