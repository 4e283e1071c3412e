"""Ahead-of-time compilation of the kernels."""

import pytest

from pursuitlib.warm_up import warm_up
from tests.support.interpreter import RUN_SOLVERS_SCRIPT, run_script

INPAINT_AND_LEARN_SCRIPT = """
image = np.random.default_rng(0).random((40, 50, 3))
for method in ["nonlocal", "mixture", "omp", "map_omp", "camp", "robust_omp"]:
    pl.inpaint(image, observed=image > 0.3, method=method, noise_std="auto")
pl.learn_dictionary(image.reshape(-1, 50), n_atoms=100, n_steps=2)
"""


@pytest.mark.slow
def test_no_kernel_is_compiled_after_warm_up():
    warm_up()
    # Each compilation prints a line, unless TQDM_DISABLE is set.
    output = run_script(RUN_SOLVERS_SCRIPT + INPAINT_AND_LEARN_SCRIPT, TQDM_DISABLE="")
    assert output == "True"
