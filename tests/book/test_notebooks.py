"""Properties of the stored chapters that nbval does not check, or relies on."""

import re
from itertools import pairwise

from nbformat.v4 import new_markdown_cell

from pursuitbook import exercises, markers
from pursuitbook.chapters import get_chapter_number
from pursuitbook.document import Document
from pursuitbook.outputs import collect_frame_archive_names, find_image_mime_type, get_mime_bundles
from tests.book.project import (
    CHAPTER_PATHS,
    PAGE_PATHS,
    ROOT,
    load_cells,
    load_code_cells,
    load_toc_names,
    parametrize_paths,
)

MAX_NOTEBOOK_BYTES = 1_500_000


def count_images(cell):
    return len([bundle for bundle in get_mime_bundles(cell) if find_image_mime_type(bundle)])


def count_explorers(cell):
    return len(collect_frame_archive_names([cell]))


def count_figures(cell):
    return count_images(cell) - count_explorers(cell)


def has_numeric_check(cell):
    """Return whether `cell` has an assertion, or an output that nbval compares."""
    # An explorer has two outputs: an image and a notice.
    unchecked_output_count = count_images(cell) + count_explorers(cell)
    return "assert" in cell.source or len(cell.outputs) > unchecked_output_count


def test_toc_lists_chapters_in_consecutive_order():
    listed_names = [name for name in load_toc_names() if name.startswith("notebooks/")]
    assert listed_names == [f"notebooks/{path.stem}" for path in CHAPTER_PATHS]
    numbers = [get_chapter_number(path) for path in CHAPTER_PATHS]
    assert numbers == list(range(1, len(CHAPTER_PATHS) + 1))


@parametrize_paths(CHAPTER_PATHS + PAGE_PATHS)
def test_generated_text_is_current(path):
    assert Document(path).render().splitlines() == path.read_text().splitlines(), "run `make text`"


def test_frame_archives_match_explorers():
    cells = [cell for path in CHAPTER_PATHS for cell in load_code_cells(path)]
    stored_names = [path.name for path in ROOT.glob("book/frames/*")]
    assert sorted(stored_names) == sorted(collect_frame_archive_names(cells))


@parametrize_paths(CHAPTER_PATHS)
def test_markdown_has_no_myst_syntax(path):
    for cell in load_cells(path):
        if cell.cell_type == "markdown":
            assert not re.search(r"\{[a-z:]+\}`|^:::|^```\{|\$\$ \(", cell.source, re.MULTILINE)


@parametrize_paths(CHAPTER_PATHS)
def test_execution_counts_are_consecutive(path):
    """nbval does not compare the outputs of a cell that has no execution count."""
    cells = [cell for cell in load_code_cells(path) if not exercises.is_solution(cell)]
    execution_counts = [cell.execution_count for cell in cells]
    assert execution_counts == list(range(1, len(cells) + 1)), "run `make refresh`"


@parametrize_paths(CHAPTER_PATHS)
def test_no_cell_disables_nbval(path):
    for cell in load_code_cells(path):
        text = cell.source + " ".join(cell.metadata.get("tags", []))
        assert not re.search("nbval[-_]|raises-exception|skip-execution", text, re.IGNORECASE)


@parametrize_paths(CHAPTER_PATHS)
def test_outputs_have_no_error_warning_or_local_path(path):
    for cell in load_code_cells(path):
        for output in cell.outputs:
            assert output.output_type != "error", cell.source
            assert output.get("name") != "stderr", cell.source
            text = output.get("text", "") + output.get("data", {}).get("text/plain", "")
            assert not re.search(r"(?<![\w.])/(home|Users|tmp|work)/| at 0x", text), text


@parametrize_paths(CHAPTER_PATHS)
def test_file_is_small_and_has_no_widget_state(path):
    assert path.stat().st_size < MAX_NOTEBOOK_BYTES
    assert "application/vnd.jupyter.widget" not in path.read_text()


@parametrize_paths(CHAPTER_PATHS)
def test_every_figure_has_one_caption(path):
    """The caption provides the figure's number and alt text."""
    for cell, next_cell in pairwise([*load_cells(path), new_markdown_cell()]):
        expected_count = 1 if next_cell.source.startswith("**Figure ") else 0
        assert count_figures(cell) == expected_count, cell.source


@parametrize_paths(CHAPTER_PATHS)
def test_every_section_with_a_figure_has_a_numeric_check(path):
    """nbval ignores images, so the plotted numbers must be printed or asserted."""
    sections = [[]]
    for cell in load_cells(path):
        if cell.cell_type == "code":
            sections[-1].append(cell)
        elif re.search("^## ", cell.source, re.MULTILINE):
            sections.append([])
    for code_cells in sections:
        figure_sources = [cell.source for cell in code_cells if count_figures(cell) > 0]
        if figure_sources:
            assert any(map(has_numeric_check, code_cells)), figure_sources[0]


@parametrize_paths(CHAPTER_PATHS)
def test_every_exercise_has_an_answer_cell_and_solution_code(path):
    outline = ""
    for cell in load_cells(path):
        if exercises.match_exercise_heading(cell):
            outline += "exercise "
        if cell.source.startswith(exercises.ANSWER_PREFIX):
            outline += "answer "
        if cell.cell_type == "code" and exercises.is_solution(cell):
            outline += "solution "
    assert re.fullmatch("(exercise answer (solution )+)*", outline), outline


@parametrize_paths(CHAPTER_PATHS)
def test_block_headings_start_their_cells(path):
    """A heading elsewhere in a cell is neither numbered nor converted to an admonition."""
    bold_heading = (
        rf"(Figure[ \d.]*|Predict|Note|Proof)\.\*\*|({markers.STATEMENT_KIND_PATTERN})[ \d.]*:"
    )
    for cell in load_cells(path):
        assert not re.search(rf"\n(\*\*({bold_heading})|### Exercise|#### Solution)", cell.source)
