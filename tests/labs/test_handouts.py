"""The handouts: their structure, their generation, and the absence of solutions from them."""

import re
import subprocess
import sys
from zipfile import ZipFile

import nbformat
import pytest

import make_labs
import pack_download
from make_labs import LAB_PATHS, ROOT, build_lab_files, build_notebook

ANSWER_MARKER = '# %% [markdown] tags=["answer"]'
MIN_DISTINCTIVE_LINE_LENGTH = 26
EXAMPLE_SOURCE = f"""\
# %% [markdown]
# # Title
#
# Read chapter {{{{camp}}}}.

# %%
# copy the argument
def double(x):
    # BEGIN SOLUTION
    return 2 * x
    # END SOLUTION


{ANSWER_MARKER}
# It is linear.
"""


def write_lab_source(directory, source):
    path = directory / "lab.py"
    path.write_text(source)
    return path


def collect_solution_lines():
    """Return the distinctive lines of the solutions and model answers, without using the parser."""
    pattern = rf"(?s)BEGIN SOLUTION(.*?)# END SOLUTION|{re.escape(ANSWER_MARKER)}(.*?)(?=# %%|\Z)"
    lines = set()
    for lab_path in LAB_PATHS:
        for solution, model_answer in re.findall(pattern, lab_path.read_text()):
            lines.update(line.strip("# ") for line in (solution + model_answer).splitlines())
    return {line for line in lines if len(line) >= MIN_DISTINCTIVE_LINE_LENGTH}


def run_main(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["make_labs.py", *map(str, arguments)])
    make_labs.main()


@pytest.mark.parametrize("lab_path", LAB_PATHS, ids=lambda path: path.stem)
def test_lab_has_180_minutes_and_20_marks(lab_path):
    source = lab_path.read_text()
    part_minutes = [int(text) for text in re.findall(r"\((\d+) minutes, \d+ marks\)", source)]
    part_marks = [int(text) for text in re.findall(r"\(\d+ minutes, (\d+) marks\)", source)]
    experiment_marks = [int(text) for text in re.findall(r"\*\* \((\d) marks?\)", source)]
    assert sum(part_minutes) == 180
    assert sum(part_marks) == 20
    assert sum(experiment_marks) == part_marks[-1] == 8
    assert source.count("**Question") == source.count(ANSWER_MARKER)
    assert "you will be" in source
    assert "**Read first:**" in source


@pytest.mark.parametrize(
    ("solutions", "expected_body", "expected_answer"),
    [
        (False, "raise NotImplementedError  # replace this line with your code", "*Your answer.*"),
        (True, "return 2 * x", "*Model answer.* It is linear."),
    ],
    ids=["student", "marker"],
)
def test_percent_source_is_converted(tmp_path, solutions, expected_body, expected_answer):
    notebook = build_notebook(write_lab_source(tmp_path, EXAMPLE_SOURCE), solutions=solutions)
    assert [(cell.cell_type, cell.source) for cell in notebook.cells] == [
        ("markdown", "# Title\n\nRead chapter 3."),
        ("code", f"# copy the argument\ndef double(x):\n    {expected_body}"),
        ("markdown", expected_answer),
    ]


@pytest.mark.parametrize(
    "source",
    [
        pytest.param("# %%\n# BEGIN SOLUTION\nx = 1\n", id="unterminated_solution"),
        pytest.param('# %% [markdown] tags=["anwser"]\n# 42\n', id="misspelt_tag"),
        pytest.param('# %% [markdown] tag=["answer"]\n# 42\n', id="misspelt_key"),
        pytest.param('# %% tags=["answer"]\n# 42\n', id="tag_on_code_cell"),
        pytest.param("# %% answer\n# 42\n", id="title_instead_of_tag"),
        pytest.param('# %% [markdown]\n# Why?\n\n# %%[md] tags=["answer"]\n# 42\n', id="no_space"),
        pytest.param('# %%\nx = 1\n\n# % [markdown] tags=["answer"]\n# 42\n', id="one_percent"),
    ],
)
def test_malformed_marker_raises(tmp_path, source):
    with pytest.raises(ValueError, match=r"lab\.py, cell 0: "):
        build_notebook(write_lab_source(tmp_path, source))


def test_download_contains_the_labs_and_no_solution(tmp_path):
    """The site is built from the pages in the download, so this covers the site too."""
    pack_download.write_downloads(tmp_path)
    solution_lines = collect_solution_lines()
    assert len(solution_lines) > 100
    with ZipFile(tmp_path / "greedy-pursuit.zip") as archive:
        for name, content in build_lab_files().items():
            assert archive.read(f"labs/{name}") == content
        for name in filter(re.compile(r"labs/|book/.*\.md").match, archive.namelist()):
            text = archive.read(name).decode()
            if name.endswith(".ipynb"):
                cells = nbformat.reads(text, 4).cells
                assert not any(cell.get("outputs") for cell in cells)
                text = "\n".join(cell.source for cell in cells)
                assert "{{" not in text
            assert [line for line in solution_lines if line in text] == [], name
            assert "](../labs/" not in text  # Sphinx would copy the linked source to the site

    (wheel_path,) = tmp_path.glob("*.whl")
    with ZipFile(wheel_path) as wheel:
        assert all(name.startswith(("pursuitlib/", "greedy_pursuit")) for name in wheel.namelist())


@pytest.mark.slow
def test_script_writes_a_complete_handout(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/make_labs.py"], cwd=tmp_path, check=True)
    output_directory = tmp_path / "handout"
    for name, content in build_lab_files().items():
        assert (output_directory / name).read_bytes() == content
    requirements = (output_directory / "requirements.txt").read_text()
    wheel_name = re.search(r"\./(.*\.whl)", requirements)[1]
    assert (output_directory / wheel_name).is_file()
    assert (output_directory / "constraints.txt").is_file()


def test_second_run_restores_deleted_files_and_keeps_edited_ones(tmp_path, monkeypatch, capsys):
    run_main(monkeypatch, tmp_path)
    edited_path = tmp_path / "1_omp.ipynb"
    edited_path.write_text("a student's work")
    deleted_path = tmp_path / "3_robust.ipynb"
    deleted_path.unlink()

    run_main(monkeypatch, tmp_path)
    assert edited_path.read_text() == "a student's work"
    assert deleted_path.is_file()
    assert re.findall(r"Kept (.*?),", capsys.readouterr().out) == [str(edited_path)]


def test_solutions_option_writes_solved_notebooks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_main(monkeypatch, "--solutions")
    paths = sorted((tmp_path / "handout-solved").glob("*.ipynb"))
    assert [path.name for path in paths] == [f"{path.stem}_solved.ipynb" for path in LAB_PATHS]
    assert all("*Model answer.*" in path.read_text() for path in paths)


@pytest.mark.parametrize("solution_name", ["1_omp_solved.ipynb", "1_omp.py"])
def test_output_directory_with_solutions_is_rejected(tmp_path, monkeypatch, capsys, solution_name):
    solution_path = tmp_path / solution_name
    solution_path.touch()
    with pytest.raises(SystemExit):
        run_main(monkeypatch, tmp_path)
    assert f"found {solution_path}" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [solution_path]
