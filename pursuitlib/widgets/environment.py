"""The environment variables by which the book's tools request static outputs."""

import os
from pathlib import Path


def get_static_mode() -> str | None:
    """Return ``"store"`` or ``"check"`` under the book's tools, and None in a reader's kernel."""
    return os.environ.get("PURSUITLIB_EXPLORERS") or None


def get_frame_directory() -> Path:
    """Return the directory of the explorers' frame archives."""
    return Path(os.environ["PURSUITLIB_FRAMES"])
