"""Chapter file names, which have the form ``notebooks/<number>_<name>.ipynb``."""

import re
from pathlib import Path


def get_chapter_name(path: Path) -> str:
    """Return the name that survives renumbering: ``camp`` for ``03_camp.ipynb``."""
    return re.sub(r"^\d+_", "", path.stem)


def get_chapter_number(path: Path) -> int:
    """Return the number in the file name: 3 for ``03_camp.ipynb``."""
    return int(path.stem.partition("_")[0])


def find_chapter_paths(root: Path) -> dict[str, Path]:
    """Return the path of each chapter of the project at `root`, by name, in reading order."""
    paths = sorted(root.glob("notebooks/[0-9]*_*.ipynb"))
    return {get_chapter_name(path): path for path in paths}
