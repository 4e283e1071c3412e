"""Execute chapters and pages, store their outputs, and update the generated parts of their text.

nbval compares against the stored outputs, and the site is built from them.
Only the files named and the frame archives of their explorers are written.
"""

import argparse
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from nbformat.v4 import new_notebook
lazy from nbclient import NotebookClient

sys.path.insert(0, str(Path(__file__).parents[1] / "book/_ext"))
from pursuitbook import exercises, outputs, storage
from pursuitbook.document import Document

WIDGET_VIEW_MIME_TYPE = "application/vnd.jupyter.widget-view+json"


def write_if_changed(path: Path, text: str) -> None:
    """Replace the contents of `path` atomically, unless they equal `text`."""
    if text != path.read_text():
        temporary_path = path.with_suffix(".tmp")
        temporary_path.write_text(text, newline="\n")
        temporary_path.replace(path)


def execute_cells(cells: outputs.Cells, working_directory: Path, frames_directory: Path) -> None:
    """Execute `cells` in a new kernel, and replace their outputs in place."""
    notebook = new_notebook()
    notebook.cells = cells  # Passing them to new_notebook would copy them.
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
    )
    environment = os.environ | {
        "PURSUITLIB_EXPLORERS": "store",
        "PURSUITLIB_FRAMES": str(frames_directory),
        "TQDM_DISABLE": "1",
    }
    client.execute(cwd=working_directory, env=environment)
    for cell in cells:
        for bundle in outputs.get_mime_bundles(cell):
            # Without its kernel, a widget view is displayed as an error.
            bundle.pop(WIDGET_VIEW_MIME_TYPE, None)


def refresh_outputs(path: Path) -> None:
    """Execute `path` and store its outputs. If a cell raises, leave the file unchanged."""
    start_time = time.perf_counter()
    cells = exercises.insert_answer_cells(storage.read_cells(path))
    code_cells = exercises.list_cells_to_execute(cells)
    if not code_cells:
        return
    frames_directory = path.resolve().parents[1] / "book/frames"
    previous_archive_names = set(outputs.collect_frame_archive_names(cells))
    execute_cells(code_cells, path.parent, frames_directory)
    write_if_changed(path, storage.serialize_cells(cells, path.suffix))
    for name in previous_archive_names.difference(outputs.collect_frame_archive_names(cells)):
        (frames_directory / name).unlink(missing_ok=True)
    elapsed_seconds = time.perf_counter() - start_time
    print(f"{path}: {elapsed_seconds:.0f} s, {path.stat().st_size / 1e6:.2f} MB")


def refresh_text(path: Path) -> None:
    """Update the values, numbers, links and citations in `path` from the stored outputs."""
    write_if_changed(path, Document(path).render())


def refresh_files(paths: list[Path]) -> None:
    """Execute all of `paths` before updating any text, since one may quote another's values."""
    try:
        for path in paths:
            refresh_outputs(path)
    except BaseException:
        for path in paths:
            # A file that did not run may lack a value. That error must not mask the cell's.
            with suppress(Exception):
                refresh_text(path)
        raise
    for path in paths:
        refresh_text(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="notebooks/*.ipynb or book/*.md")
    parser.add_argument("--text", action="store_true", help="use the stored outputs; run nothing")
    arguments = parser.parse_args()
    if arguments.text:
        for path in arguments.paths:
            refresh_text(path)
    else:
        refresh_files(arguments.paths)


if __name__ == "__main__":
    main()
