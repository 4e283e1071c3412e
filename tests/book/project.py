"""The chapters and pages of the book, parsed once for all tests."""

from functools import cache
from pathlib import Path

import pytest
import yaml

from pursuitbook import storage

ROOT = Path(__file__).parents[2]
CHAPTER_PATHS = sorted(ROOT.glob("notebooks/*.ipynb"))
PAGE_PATHS = sorted(ROOT.glob("book/*.md"))


def parametrize_paths(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@cache
def load_cells(path):
    """Return the cells of `path`. They are shared between tests, and must not be modified."""
    return storage.read_cells(path)


def load_code_cells(path):
    return [cell for cell in load_cells(path) if cell.cell_type == "code"]


def load_toc_names():
    """Return the names in _toc.yml, such as ``book/intro``, in reading order."""
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text())
    return [toc["root"], *(entry["file"] for part in toc["parts"] for entry in part["chapters"])]
