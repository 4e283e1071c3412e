"""The API reference is complete, and the code in it, the README and the solver guide runs."""

import inspect
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from dask.distributed import Client
from numpy.testing import assert_array_equal

import pursuitlib as pl
from tests.support.interpreter import run_script
from tests.support.solvers import ALL_SOLVERS

PROJECT_DIRECTORY = Path(__file__).parents[2]
HEAVY_MODULES = {
    "llvmlite",
    "matplotlib",
    "ipywidgets",
    "sklearn",
    "skimage",
    "dask",
    "scipy.sparse",
}
NOISE_STD = 10  # of the solver guide's example
CUTOFF_IN_STDS = 3.5  # of the weights of robust_omp


def read_page(path):
    return (PROJECT_DIRECTORY / path).read_text()


def run_code_blocks(path, containing=""):
    """Execute the page's Python blocks that contain this text, and return their namespace."""
    blocks = re.findall(r"```python\n(.*?)```", read_page(path), re.DOTALL)
    namespace = {}
    exec("\n".join(block for block in blocks if containing in block), namespace)
    return namespace


def test_reference_lists_every_public_name():
    pages = read_page("book/reference.md") + read_page("book/pictures.md")
    names = re.findall(r"auto\w+:: pursuitlib\.(\w+)(?:\(\))?$", pages, re.MULTILINE)
    assert set(names) == set(pl.__all__)


def test_signatures_are_short_enough_to_display():
    for name in [*ALL_SOLVERS, "pursue", "learn_dictionary"]:
        assert len(str(inspect.signature(getattr(pl, name)))) < 600, name


def test_readme_example_recovers_support_and_image():
    example = run_code_blocks("README.md")
    assert example["s"].support.tolist() == [3, 72]
    assert abs(example["restored"] - example["picture"]).mean() < 0.01


@pytest.mark.slow
def test_dask_example_matches_single_call_on_local_cluster():
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ):
        example = run_code_blocks("book/reference.md", containing="map_blocks")
        Y = example["Y"].compute()
    assert np.isnan(Y).any()
    expected = pl.omp(example["D"], Y, observed=~np.isnan(Y), max_atoms=8)
    assert_array_equal(example["filled"], expected.reconstruction)


def test_import_loads_no_heavy_module():
    script = f"import sys\nimport pursuitlib\nprint(sorted({HEAVY_MODULES} & set(sys.modules)))"
    assert run_script(script) == "[]"


@pytest.fixture(scope="module")
def outlier_example():
    """Return the variables of the solver guide's example, in which outliers have the value 255."""
    return SimpleNamespace(**run_code_blocks("book/which_solver.md"))


def test_solver_guide_example_has_lower_error_than_map_omp(outlier_example):
    example = outlier_example
    baseline = pl.map_omp(
        example.D,
        example.Y,
        example.prior,
        noise_std=NOISE_STD,
        observed=example.seen,
        max_atoms=32,
    )
    error = np.linalg.norm(example.s.reconstruction - example.clean)
    assert error < 0.6 * np.linalg.norm(baseline.reconstruction - example.clean)


def test_solver_guide_example_flags_every_separable_outlier(outlier_example):
    example = outlier_example
    # If a patch varies by less than the noise, its inliers have a standard deviation of at most
    # sqrt(2) * NOISE_STD about its mean. An outlier that is two cutoffs from its clean value is
    # then beyond the cutoff of any fit that is within one cutoff of that value.
    cutoff = CUTOFF_IN_STDS * np.sqrt(2) * NOISE_STD
    is_smooth = example.clean.std(axis=1, keepdims=True) <= NOISE_STD
    is_outlier = example.seen & (example.Y == 255)
    is_separable = is_outlier & is_smooth & (example.Y - example.clean > 2 * cutoff)
    assert is_separable.sum() > is_outlier.sum() / 3  # The check covers much of the example.
    assert example.outliers[is_separable].all()


def test_solver_guide_example_flags_no_sample_within_noise_level(outlier_example):
    example = outlier_example
    # Tukey's weight is below 0.05 only beyond 0.88 of its cutoff. Its scale is at least NOISE_STD.
    errors = abs(example.Y - example.s.reconstruction)
    assert errors[example.outliers].min() > 0.88 * CUTOFF_IN_STDS * NOISE_STD
