"""Write the files of a small book for tests."""

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from pursuitbook import exercises, storage
from pursuitbook.document import Document


def write_chapter(path, *cells):
    nbformat.write(new_notebook(cells=[new_markdown_cell("# Title"), *cells]), path)


def make_exercise_cells(solution_source):
    return [
        new_markdown_cell("### Exercise: Title\n\nThe question."),
        new_code_cell(f"{exercises.ANSWER_PREFIX}\nanswer = ..."),
        new_code_cell(f"{exercises.CHECK_PREFIX}\nwidgets.check('The answer', answer, 1)"),
        new_markdown_cell("#### Solution\n\nThe explanation."),
        new_code_cell(solution_source),
    ]


def expand_markers(path):
    """Expand the markers in `path`, assert that this is idempotent, and return its Markdown."""
    path.write_text(Document(path).render())
    assert Document(path).render() == path.read_text()
    cells = storage.read_cells(path)
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
