"""The selection of an engine, and the NumPy engine's independence of numba."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.support.interpreter import RUN_SOLVERS_SCRIPT, run_script
from tests.support.solvers import run_solver


@pytest.mark.parametrize(
    ("solver", "overrides", "message"),
    [
        ("omp", {"y": [1j, 1]}, "complex"),
        ("omp", {"D": csr_array(np.eye(2))}, "sparse array"),
        ("ols", {"nonnegative": True}, "nonnegative=True"),
        ("cosamp", {"max_atoms": "auto"}, 'max_atoms="auto"'),
        ("htp", {}, "no kernel"),
    ],
)
def test_compiled_engine_rejects_unsupported_problem(solver, overrides, message):
    arguments = {"D": np.eye(2), "y": [1, 2], "engine": "compiled"} | overrides
    with pytest.raises(ValueError, match=f'engine="compiled" .*{message}'):
        run_solver(solver, **arguments)


def test_solvers_run_without_numba():
    block_numba = "import sys\nsys.modules['numba'] = None\n"
    assert run_script(block_numba + RUN_SOLVERS_SCRIPT) == "False"


def test_solvers_run_with_jit_disabled():
    assert run_script(RUN_SOLVERS_SCRIPT, NUMBA_DISABLE_JIT="1") == "False"
