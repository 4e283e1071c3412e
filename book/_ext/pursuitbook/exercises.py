"""Exercises and their solutions.

A solution is stored *folded*: as one Markdown cell, with its outputs in the cell's metadata. A
reader's kernel therefore never runs it, so it stays collapsed and changes no variable. In memory
it is *unfolded* into Markdown and code cells that record the number of their exercise.
"""

import copy
import re
from itertools import groupby

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from .outputs import Attachments, Cells, convert_to_markdown, find_image_mime_type, get_mime_bundles

EXERCISE_HEADING = re.compile(r"### Exercise(?: (?P<number>[\d.]+))?: ")
SOLUTION_HEADING = "#### Solution"
ANSWER_PREFIX = "# Your answer"
CHECK_PREFIX = "# Check your answer"

_FOLDED_SOLUTION = re.compile(
    r"<details>\s*<summary>Solution.*?</summary>(?P<body>.*)</details>\s*", re.DOTALL
)
_CODE_BLOCK = re.compile(
    r"^```python\n(.*?)\n```$(?:\s*<!-- output -->.*?<!-- end -->)?", re.DOTALL | re.MULTILINE
)
_RESET_NAMESPACE_SOURCE = '__import__("pursuitlib.widgets").widgets.exercises.begin_solution()'
_SOLUTION_NUMBER_KEY = "solution_number"


def match_exercise_heading(cell: NotebookNode) -> re.Match[str] | None:
    """Return the match of `EXERCISE_HEADING` if `cell` starts an exercise, or None."""
    if cell.cell_type != "markdown":
        return None
    return EXERCISE_HEADING.match(cell.source)


def get_solution_number(cell: NotebookNode) -> int | None:
    """Return the 1-based number in its chapter of the exercise that `cell` solves, or None."""
    return cell.metadata.get(_SOLUTION_NUMBER_KEY)


def is_solution(cell: NotebookNode) -> bool:
    """Return whether `cell` is part of an unfolded solution."""
    return get_solution_number(cell) is not None


def make_markdown_cells(text: str) -> Cells:
    """Return a list with one Markdown cell for `text`, or an empty list if `text` is blank."""
    source = text.strip()
    return [new_markdown_cell(source)] if source else []


def _make_executed_cell(source: str) -> NotebookNode:
    """Return a code cell with an execution count, without which nbval compares no outputs."""
    return new_code_cell(source, execution_count=1)


def list_cells_to_execute(cells: Cells) -> Cells:
    """Return the code cells in execution order.

    The chapter's own cells come first. Each solution follows, after a cell that resets the
    namespace to the chapter's variables, and before copies of its exercise's check cells.
    """
    ordered_cells = []
    check_sources: dict[int, list[str]] = {}
    exercise_number = 0
    for cell in cells:
        if match_exercise_heading(cell):
            exercise_number += 1
        elif cell.cell_type == "code" and not is_solution(cell):
            ordered_cells.append(cell)
            if cell.source.startswith(CHECK_PREFIX):
                check_sources.setdefault(exercise_number, []).append(cell.source)
    for solution_number, solution_cells in groupby(cells, get_solution_number):
        if solution_number is None:
            continue
        ordered_cells.append(_make_executed_cell(_RESET_NAMESPACE_SOURCE))
        ordered_cells += [cell for cell in solution_cells if cell.cell_type == "code"]
        ordered_cells += map(_make_executed_cell, check_sources.get(solution_number, []))
    return ordered_cells


def insert_answer_cells(cells: Cells) -> Cells:
    """Return `cells` with an empty answer cell before each solution whose exercise has none."""
    result = []
    pending_exercise = None  # the heading cell of the current exercise, until it has an answer cell
    for cell in cells:
        if match_exercise_heading(cell):
            pending_exercise = cell
        elif cell.source.startswith(ANSWER_PREFIX):
            pending_exercise = None
        elif pending_exercise is not None and is_solution(cell):
            result.append(new_code_cell(ANSWER_PREFIX, id=f"{pending_exercise.id}-work"))
            pending_exercise = None
        result.append(cell)
    return result


def _fold_solution(cells: Cells, cell_id: str, exercise_number: str) -> NotebookNode:
    blocks = [f"<details>\n<summary>Solution to Exercise {exercise_number}</summary>"]
    outputs_by_cell = []
    attachments: Attachments = {}
    for cell in copy.deepcopy(cells):
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
            continue
        blocks.append(f"```python\n{cell.source}\n```")
        if output_blocks := convert_to_markdown(cell.outputs, attachments):
            blocks += ["<!-- output -->", *output_blocks, "<!-- end -->"]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = None
        outputs_by_cell.append(cell.outputs)
    blocks.append("</details>")
    folded_cell = new_markdown_cell(
        "\n\n".join(blocks), id=cell_id, metadata={"outputs": outputs_by_cell}
    )
    if attachments:
        folded_cell.attachments = attachments
    return folded_cell


def fold_solutions(cells: Cells) -> Cells:
    """Return `cells` with the cells of each solution replaced by one Markdown cell."""
    exercises = [
        (cell, heading) for cell in cells if (heading := match_exercise_heading(cell)) is not None
    ]
    stored_cells: Cells = []
    for solution_number, group in groupby(cells, get_solution_number):
        if solution_number is None:
            stored_cells += group
            continue
        heading_cell, heading = exercises[solution_number - 1]
        cell_id = f"{heading_cell.id}-solution"
        stored_cells.append(_fold_solution(list(group), cell_id, heading["number"]))
    return stored_cells


def _restore_images(cell: NotebookNode, attachments: Attachments) -> None:
    """Replace each attachment name in the outputs of `cell` by the image data."""
    for bundle in get_mime_bundles(cell):
        if mime_type := find_image_mime_type(bundle):
            attachment = attachments.get(bundle[mime_type], {})
            bundle[mime_type] = attachment.get(mime_type, "")


def _split_solution(text: str, stored_cell: NotebookNode) -> Cells:
    """Split `text` at its Python blocks, which get their outputs from `stored_cell`."""
    leading_text, *parts = _CODE_BLOCK.split(text)
    stored_outputs = iter(stored_cell.metadata.get("outputs", []))
    cells = make_markdown_cells(leading_text)
    for source, following_text in zip(parts[::2], parts[1::2], strict=True):
        code_cell = _make_executed_cell(source)
        code_cell.outputs = next(stored_outputs, [])
        _restore_images(code_cell, stored_cell.get("attachments", {}))
        cells += [code_cell, *make_markdown_cells(following_text)]
    return cells


def unfold_solutions(stored_cells: Cells) -> Cells:
    """Return the cells with each solution unfolded and marked for `get_solution_number`.

    A new solution is not folded yet. It runs from `SOLUTION_HEADING` to the next heading.
    """
    cells: Cells = []
    exercise_count = 0
    in_new_solution = False
    for cell in stored_cells:
        text = cell.source if cell.cell_type == "markdown" else ""
        if match_exercise_heading(cell):
            exercise_count += 1
        if text.startswith("#"):
            in_new_solution = text.startswith(SOLUTION_HEADING)

        if folded := _FOLDED_SOLUTION.fullmatch(text):
            solution_cells = _split_solution(folded["body"], cell)
        elif text.startswith(SOLUTION_HEADING):
            solution_cells = _split_solution(text.removeprefix(SOLUTION_HEADING), cell)
        elif in_new_solution:
            solution_cells = [cell]
        else:
            cells.append(cell)
            continue
        if exercise_count > 0:
            for solution_cell in solution_cells:
                solution_cell.metadata[_SOLUTION_NUMBER_KEY] = exercise_count
        cells += solution_cells
    return cells
