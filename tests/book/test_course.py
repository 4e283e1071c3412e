"""The structure that a course relies on: the parts of each chapter, the contents and the plan."""

import re

from pursuitbook import exercises
from pursuitbook.chapters import get_chapter_name
from tests.book.project import (
    CHAPTER_PATHS,
    PAGE_PATHS,
    ROOT,
    load_cells,
    load_toc_names,
    parametrize_paths,
)

CHAPTERS_WITHOUT_ALGORITHM = {
    "sparse_signals",
    "no_atom_twice",
    "occluded_faces",
    "when_greed_is_right",
}
EXERCISE_CLASSIFICATION = re.compile(
    r".*\n\n\*(?P<kind>Proof|Calculation|Code|Experiment), (?:easy|medium|hard)\.\*"
)
WEEK_COUNT = 12


def load_markdown_sources(path):
    """Return the source of each Markdown cell that is not part of a solution."""
    cells = [cell for cell in load_cells(path) if not exercises.is_solution(cell)]
    return [cell.source for cell in cells if cell.cell_type == "markdown"]


def parse_chapter_table(markdown):
    """Return the stems of the chapters that each body row of the table links to."""
    rows = re.findall(r"(?m)^\|.*", markdown)[2:]
    return [re.findall(r"notebooks/(\w+)\.ipynb", row) for row in rows]


@parametrize_paths(CHAPTER_PATHS)
def test_chapter_starts_with_learning_objectives(path):
    introduction = "\n\n".join(load_markdown_sources(path)).partition("\n## ")[0]
    assert re.search(r"will\s+be\s+able\s+to:?\n\n- ", introduction)


@parametrize_paths(
    [path for path in CHAPTER_PATHS if get_chapter_name(path) not in CHAPTERS_WITHOUT_ALGORITHM]
)
def test_chapter_has_an_algorithm_box(path):
    assert any(source.startswith("**Algorithm ") for source in load_markdown_sources(path))


@parametrize_paths(CHAPTER_PATHS)
def test_chapter_ends_with_summary_further_reading_and_exercises(path):
    markdown = "\n\n".join(load_markdown_sources(path))
    sections = re.findall(r"(?ms)^## (.*?)$(.*?)(?=^## |\Z)", markdown)
    titles = [title for title, _ in sections if title != "References"]
    assert titles[-3:] == ["Summary", "Further reading", "Exercises"]
    assert "(#cite-" in dict(sections)["Further reading"]


@parametrize_paths(CHAPTER_PATHS)
def test_exercises_are_classified_and_include_a_proof(path):
    kinds = []
    for source in filter(exercises.EXERCISE_HEADING.match, load_markdown_sources(path)):
        classification = EXERCISE_CLASSIFICATION.match(source)
        assert classification, source
        kinds.append(classification["kind"])
    assert "Proof" in kinds


def test_toc_lists_every_page_except_the_authoring_guide():
    page_names = {f"book/{path.stem}" for path in PAGE_PATHS}
    assert page_names.difference(load_toc_names()) == {"book/authoring"}


def test_labs_page_lists_every_lab():
    listed_names = re.findall(r"(?m)^\| `(\w+)`", (ROOT / "book/labs.md").read_text())
    assert listed_names == sorted(path.stem for path in ROOT.glob("labs/*.py"))


def test_teaching_plan_schedules_every_chapter_after_its_prerequisites():
    sections = (ROOT / "book/teachers.md").read_text().split("\n## ")
    weeks = parse_chapter_table(sections[1])
    prerequisite_rows = parse_chapter_table(sections[2])
    schedule = [chapter for week in weeks for chapter in week]
    expected_chapters = [path.stem for path in CHAPTER_PATHS]
    assert len(weeks) == WEEK_COUNT
    assert sorted(schedule) == expected_chapters
    assert [row[0] for row in prerequisite_rows] == expected_chapters
    for chapter, *prerequisites in prerequisite_rows:
        assert set(prerequisites) <= set(schedule[: schedule.index(chapter)]), chapter
