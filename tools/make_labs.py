"""Write the labs as notebooks, to a directory that also contains their checks and the library.

An existing file is never overwritten. book/authoring.md describes the sources in labs/.
"""

import argparse
import re
import sys
from functools import cache
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from library_files import ROOT, build_library_files

sys.path.insert(0, str(ROOT / "book/_ext"))
from pursuitbook import markers, storage
from pursuitbook.chapters import find_chapter_paths, get_chapter_number
from pursuitbook.document import Document

LAB_SOURCE_GLOB = "[0-9]*.py"
LAB_PATHS = sorted((ROOT / "labs").glob(LAB_SOURCE_GLOB))
# With comment_magics, jupytext would uncomment a comment that resembles a shell command.
SOURCE_FORMAT = {"extension": ".py", "format_name": "percent", "comment_magics": False}
ANSWER_METADATA = {"tags": ["answer"]}
SOLVED_SUFFIX = "_solved.ipynb"

SOLUTION_BLOCK = re.compile(
    r"^(?P<indent> *)# BEGIN SOLUTION\n(?P<code>.*?)\n *# END SOLUTION$", re.DOTALL | re.MULTILINE
)
SOLUTION_STUB = r"\g<indent>raise NotImplementedError  # replace this line with your code"
UNPARSED_MARKER = re.compile(r"(BEGIN|END) SOLUTION|%%|\[markdown\]", re.IGNORECASE)
MARKDOWN_LINK = re.compile(r"\[(?P<text>[^\]]*)\]\([^)]*\)")

INSTRUCTIONS = """\
Work from the top. Replace each `raise NotImplementedError` with your code, and run the cell with
Shift+Enter. The check at its end prints *passed*, or the likely mistake. Write the functions in
NumPy, without the book's library unless a part allows it, and never change an array that you are
given. Double-click a cell that says *Your answer* to write in it. Before you hand in, choose
*Kernel > Restart Kernel and Run All Cells*, and save."""


@cache
def _load_chapter(chapter_path: Path) -> Document:
    return Document(chapter_path)


def _expand_marker(marker: re.Match[str]) -> str:
    """Expand ``{{camp}}`` to the chapter's number, and ``{{camp.eq-update}}`` to the label's."""
    if marker[1] == "instructions":
        return INSTRUCTIONS
    chapter_name, _, label = marker[1].partition(".")
    chapter_path = find_chapter_paths(ROOT)[chapter_name]
    if label:
        return _load_chapter(chapter_path).labels[label]
    return str(get_chapter_number(chapter_path))


def _convert_cell(source_cell: NotebookNode, *, solutions: bool) -> NotebookNode:
    """Convert a cell of a lab's source to the cell of a handout."""
    text = source_cell.source.strip()
    cell_type = source_cell.cell_type
    metadata = dict(source_cell.metadata)
    metadata.pop("lines_to_next_cell", None)  # jupytext's count of blank lines

    if cell_type == "code" and not metadata:
        replacement = r"\g<code>" if solutions else SOLUTION_STUB
        return new_code_cell(SOLUTION_BLOCK.sub(replacement, text))
    if cell_type == "markdown" and not metadata:
        return new_markdown_cell(markers.substitute_in_prose(markers.MARKER, _expand_marker, text))
    if cell_type == "markdown" and metadata == ANSWER_METADATA:
        return new_markdown_cell(f"*Model answer.* {text}" if solutions else "*Your answer.*")
    # jupytext accepts any title or tag. Ignoring a misspelt one would publish the model answer.
    raise ValueError(
        f"a cell must be code or Markdown without metadata, or Markdown with {ANSWER_METADATA}, "
        f"got a {cell_type} cell with {metadata}"
    )


def build_notebook(lab_path: Path, *, solutions: bool = False) -> NotebookNode:
    """Build the students' notebook from a lab's source, or with `solutions` the marker's."""
    cells = []
    for index, source_cell in enumerate(jupytext.read(lab_path, fmt=SOURCE_FORMAT).cells):
        try:
            cell = _convert_cell(source_cell, solutions=solutions)
        except ValueError as error:
            raise ValueError(f"{lab_path}, cell {index}: {error}") from error
        if UNPARSED_MARKER.search(cell.source):
            raise ValueError(f"{lab_path}, cell {index}: malformed marker in:\n{cell.source}")
        cell.id = f"cell-{index}"  # deterministic, so that an unmodified copy compares equal
        cells.append(cell)
    return new_notebook(cells=cells, metadata=storage.NOTEBOOK_METADATA)


def build_lab_files(*, solutions: bool = False) -> dict[str, bytes]:
    """Build the notebooks, their checks and a README, by relative path."""
    # A separate suffix, so that a marker's notebook cannot be mistaken for a student's.
    suffix = SOLVED_SUFFIX if solutions else ".ipynb"
    texts = {}
    for lab_path in LAB_PATHS:
        notebook = build_notebook(lab_path, solutions=solutions)
        texts[lab_path.stem + suffix] = nbformat.writes(notebook) + "\n"
    for check_path in sorted(ROOT.glob("labs/checks/*.py")):
        texts[f"checks/{check_path.name}"] = check_path.read_text()
    texts["README.md"] = MARKDOWN_LINK.sub(r"\g<text>", (ROOT / "book/labs.md").read_text())
    return {relative_path: text.encode() for relative_path, text in texts.items()}


def write_missing_files(output_directory: Path, files: dict[str, bytes]) -> None:
    """Write the `files` that do not exist, and report the existing ones that differ."""
    for relative_path, content in files.items():
        path = output_directory / relative_path
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        elif path.read_bytes() != content:
            print(f"Kept {path}, which differs from the generated file. Delete it to regenerate.")


def find_solution_files(directory: Path) -> list[Path]:
    """Return the marker's notebooks and the lab sources in `directory`."""
    return [*directory.glob(f"*{SOLVED_SUFFIX}"), *directory.glob(LAB_SOURCE_GLOB)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "output_directory",
        nargs="?",
        type=Path,
        help="default: handout, or handout-solved with --solutions",
    )
    parser.add_argument("--solutions", action="store_true", help="write the marker's notebooks")
    arguments = parser.parse_args()
    default_directory = Path("handout-solved" if arguments.solutions else "handout")
    output_directory = arguments.output_directory or default_directory

    solution_paths = find_solution_files(output_directory)
    if solution_paths and not arguments.solutions:
        parser.error(
            f"output_directory must contain no solutions unless --solutions is given, "
            f"found {solution_paths[0]}"
        )
    files = build_lab_files(solutions=arguments.solutions) | build_library_files()
    try:
        write_missing_files(output_directory, files)
    except OSError as error:
        parser.error(str(error))
    contents = "with solutions" if arguments.solutions else "without solutions"
    print(f"The labs are in {output_directory}, {contents}.")


if __name__ == "__main__":
    main()
