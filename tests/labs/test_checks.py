"""The labs' checks: correct answers pass, and stubs and common mistakes fail with a hint."""

import contextlib
import io
import re
from functools import cache

import checks
import pytest

from make_labs import LAB_PATHS, build_notebook
from tests.support.lab_answers import ALTERNATIVE_BODIES, FORBIDDEN_CALLS, MUTATIONS

CHECK_CALL = re.compile(r"^check\.(\w+)\(\1\)$", re.MULTILINE)

parametrize_labs = pytest.mark.parametrize("lab_path", LAB_PATHS, ids=lambda path: path.stem)


def parametrize_mutations(mutations_by_function):
    cases = [
        pytest.param(function_name, mutation, id=f"{function_name}-{index}")
        for function_name, mutations in mutations_by_function.items()
        for index, mutation in enumerate(mutations)
    ]
    return pytest.mark.parametrize(("function_name", "mutation"), cases)


@cache
def load_code_cells(lab_path, *, solutions):
    cells = build_notebook(lab_path, solutions=solutions).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


def load_exercise_cells(lab_path, *, solutions):
    """Return the cell of imports, and the cells that define and check a student's function."""
    imports, *cells = load_code_cells(lab_path, solutions=solutions)
    return [imports, *filter(CHECK_CALL.search, cells)]


def list_checked_functions(lab_path):
    return CHECK_CALL.findall("\n".join(load_code_cells(lab_path, solutions=True)))


def run_cells(cells):
    """Execute `cells` in one namespace, and return their standard output."""
    namespace = {"__name__": "__main__"}
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        for cell in cells:
            exec(cell, namespace)
    return stdout.getvalue()


def edit_solution(cell, original, replacement):
    """Replace the text `original`, or the whole function body if that is None."""
    if original is None:
        signature, _, _ = cell.partition('"""')
        return signature + replacement
    assert cell.count(original) == 1
    return cell.replace(original, replacement)


def run_check(function_name, *, replacement, original=None):
    """Edit the solution for `function_name`, and return the output of its check."""
    (lab_path,) = [path for path in LAB_PATHS if function_name in list_checked_functions(path)]
    cells = []
    for cell in load_exercise_cells(lab_path, solutions=True):
        if f"def {function_name}(" in cell:
            cell = edit_solution(cell, original, replacement)
        cells.append(CHECK_CALL.sub("", cell))
    return run_cells([*cells, f"check.{function_name}({function_name})"])


@pytest.mark.slow
@parametrize_labs
def test_solved_lab_passes_its_checks_and_experiment_assertions(lab_path):
    function_names = list_checked_functions(lab_path)
    output = run_cells(load_code_cells(lab_path, solutions=True))
    assert len(function_names) >= 4
    assert re.findall(r"(\w+): passed\.", output) == function_names


@parametrize_labs
def test_stubs_are_reported_as_not_implemented(lab_path):
    student_code = "".join(load_code_cells(lab_path, solutions=False))
    lines = run_cells(load_exercise_cells(lab_path, solutions=False)).splitlines()
    assert len(lines) == student_code.count("    raise NotImplementedError")
    assert all("not implemented yet" in line for line in lines)


@parametrize_mutations(MUTATIONS)
def test_common_mistake_fails_with_its_hint(function_name, mutation):
    output = run_check(function_name, original=mutation.original, replacement=mutation.replacement)
    assert output.startswith(f"{function_name}: failed.")
    assert mutation.hint in output


@parametrize_mutations(FORBIDDEN_CALLS)
def test_forbidden_library_call_is_detected(function_name, mutation):
    output = run_check(function_name, replacement=mutation.replacement)
    assert output.startswith(f"{function_name}: failed. It calls the library ({mutation.hint}")


@pytest.mark.parametrize("function_name", ALTERNATIVE_BODIES)
def test_alternative_answer_passes(function_name):
    output = run_check(function_name, replacement=ALTERNATIVE_BODIES[function_name])
    assert output == f"{function_name}: passed.\n"


def test_every_check_has_a_mutation_and_an_alternative_answer():
    function_names = {name for path in LAB_PATHS for name in list_checked_functions(path)}
    assert set(MUTATIONS) == function_names
    assert set(ALTERNATIVE_BODIES) == function_names


def test_infinite_loop_times_out(monkeypatch):
    monkeypatch.setattr(checks, "TIMEOUT_SECONDS", 0.05)
    output = run_check("omp", replacement="while True: best_atom(D, y)")
    assert output.startswith("omp: failed. It timed out after 0.05 seconds.")
