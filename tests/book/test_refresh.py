"""tools/refresh_notebooks.py and nbval, with real kernels."""

import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from pursuitbook.outputs import VALUES_MIME_TYPE
from refresh_notebooks import refresh_files
from tests.book.project import PAGE_PATHS, ROOT, load_code_cells, parametrize_paths
from tests.book.sample_book import make_exercise_cells, write_chapter

pytestmark = pytest.mark.slow

LIBRARY_SOURCE = '''
def compute_gain(x):
    """The summary.

    The description.
    """
    return x + 1
'''
CHAPTER_SOURCES = {
    "imports": "import numpy as np, library\nfrom pursuitlib import plots, widgets",
    "variables": "x = np.zeros(1)\nrng = np.random.default_rng(0)",
    "value": "plots.glue('gain', library.compute_gain(5), '.1f')",
    "listing": "plots.source(library.compute_gain)",
    "explorer": """\
def draw(a):
    return plots.figure(height=1)[0], str(library.compute_gain(a))
widgets.explore(draw, a=widgets.Slider('A', [1, 2]))""",
    # After the library changes, this divides by zero at the slider's last value.
    "failing_explorer": """\
def draw(a):
    return plots.figure(height=1 / (library.compute_gain(0) - a) ** 2)[0]
widgets.explore(draw, a=widgets.Slider('B', [0, 2]))""",
}
SOLUTION_SOURCES = [
    "x += 7\nanswer = library.compute_gain(0)\nprint(x, rng.integers(99), answer)",
    "answer = 1\nprint(x, rng.integers(99))\nplots.figure(height=1)[0]",
]


def get_modification_times(root):
    paths = [*root.glob("notebooks/*.ipynb"), *root.glob("book/frames/*")]
    return {path: path.stat().st_mtime_ns for path in paths}


def assert_outputs_are_stored(chapter_path):
    cells = nbformat.read(chapter_path, as_version=4).cells
    value_cell, listing_cell = cells[3:5]
    assert value_cell.outputs[0].data == {VALUES_MIME_TYPE: {"gain": "6.0"}, "text/plain": ""}
    expected_listing = "```python\n# library.py\ndef compute_gain(x):\n    return x + 1\n```"
    assert listing_cell.outputs[0].data["text/markdown"] == expected_listing

    # Solutions are stored as Markdown. The second starts from the chapter's `x` and `rng`.
    first_solution, second_solution = [cell for cell in cells if "print(x" in cell.source]
    assert first_solution.cell_type == second_solution.cell_type == "markdown"
    assert "[7.] 84 1" in first_solution.source
    assert "[0.] 84" in second_solution.source
    assert "attachment:figure-1.png" in second_solution.source
    assert second_solution.attachments


def find_failing_cell_indices(chapter_path):
    """Run nbval on `chapter_path` with the project's notebooks/conftest.py."""
    shutil.copy(ROOT / "notebooks/conftest.py", chapter_path.parent)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-rA"]
    command += ["--disable-plugin-autoload", "-p", "nbval"]
    command += ["-o", f"pythonpath='{(ROOT / 'book/_ext').as_posix()}'", chapter_path.name]
    process = subprocess.run(command, cwd=chapter_path.parent, capture_output=True, text=True)
    return sorted(map(int, re.findall(r"^FAILED \S+::Cell (\d+)", process.stdout, re.MULTILINE)))


def test_refresh_is_idempotent_and_nbval_detects_stale_outputs(chapter_path, tmp_path):
    library_path = chapter_path.with_name("library.py")
    library_path.write_text(LIBRARY_SOURCE)
    cells = [new_code_cell(source) for source in CHAPTER_SOURCES.values()]
    for source in SOLUTION_SOURCES:
        cells += make_exercise_cells(source)
    write_chapter(chapter_path, *cells)

    subprocess.run([sys.executable, ROOT / "tools/refresh_notebooks.py", chapter_path], check=True)
    assert_outputs_are_stored(chapter_path)

    modification_times = get_modification_times(tmp_path)
    refresh_files([chapter_path])
    assert get_modification_times(tmp_path) == modification_times

    # The file size changes too, which invalidates bytecode written within the same second.
    library_path.write_text(LIBRARY_SOURCE.replace("x + 1", "x + 2 + 0"))
    # Cells 2 to 5 use the library. Cell 11 is the first solution, and cell 12 is its check.
    assert find_failing_cell_indices(chapter_path) == [2, 3, 4, 5, 11, 12]


@parametrize_paths([path for path in PAGE_PATHS if load_code_cells(path)])
def test_page_outputs_are_current(path, tmp_path):
    for directory in "book", "notebooks", "benchmarks/results":
        shutil.copytree(
            ROOT / directory, tmp_path / directory, ignore=shutil.ignore_patterns("frames")
        )
    copy_path = tmp_path / path.relative_to(ROOT)
    refresh_files([copy_path])
    assert copy_path.read_text() == path.read_text(), "run `make refresh`"
