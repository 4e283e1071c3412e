"""Folding of solutions, and the order in which they are executed."""

from nbformat.v4 import new_code_cell

from pursuitbook import exercises
from tests.book.sample_book import make_exercise_cells


def list_sources(cells):
    return [cell.source for cell in cells]


def test_solution_folds_into_one_markdown_cell_and_unfolds_again():
    cells = exercises.unfold_solutions(make_exercise_cells("answer = 1"))
    stored_cells = exercises.fold_solutions(cells)
    assert [cell.cell_type for cell in stored_cells] == ["markdown", "code", "code", "markdown"]
    assert list_sources(exercises.unfold_solutions(stored_cells)) == list_sources(cells)


def test_each_solution_runs_after_the_chapter_between_a_reset_and_its_check():
    stored_cells = [new_code_cell("x = 0"), *make_exercise_cells("a"), *make_exercise_cells("b")]
    cells = exercises.list_cells_to_execute(exercises.unfold_solutions(stored_cells))
    sources = list_sources(cells)
    answer, check = list_sources(stored_cells[2:4])
    reset = sources[5]
    assert "begin_solution()" in reset
    assert sources == ["x = 0", answer, check, answer, check, reset, "a", check, reset, "b", check]


def test_answer_cell_is_inserted_only_where_missing():
    heading, _, _, *solution = make_exercise_cells("a")
    cells = exercises.unfold_solutions([heading, *solution, *make_exercise_cells("b")])
    expected_sources = list_sources(cells)
    expected_sources.insert(1, exercises.ANSWER_PREFIX)
    assert list_sources(exercises.insert_answer_cells(cells)) == expected_sources
