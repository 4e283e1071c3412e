"""The `kernel` decorator: compilation, its notice, and recovery from an unusable disk cache."""

import pytest

from tests.support.interpreter import run_script

KERNEL_MODULE = """
from pursuitlib.jit.decorators import kernel


@kernel
def double(x):
    return 2 * x
"""
CALL_SCRIPT = """
from kernels import double

print(double(4), "cache hits:", sum(double.stats.cache_hits.values()))
"""
COMPILED_OUTPUT = "pursuitlib: compiling the double kernel, once\n8 cache hits: 0"
CACHED_OUTPUT = "8 cache hits: 1"


@pytest.fixture
def call_kernel(tmp_path):
    """Return a function that calls a kernel in a new process and returns the output."""
    (tmp_path / "kernels.py").write_text(KERNEL_MODULE)
    script = f"import sys\nsys.path.append({str(tmp_path)!r})\n{CALL_SCRIPT}"
    return lambda **environment: run_script(script, TQDM_DISABLE="", **environment)


@pytest.mark.slow
def test_kernel_is_compiled_once_and_again_after_cache_file_is_truncated(call_kernel, tmp_path):
    cache_directory = tmp_path / "cache"
    environment = {"NUMBA_CACHE_DIR": str(cache_directory)}
    assert call_kernel(**environment) == COMPILED_OUTPUT
    assert call_kernel(**environment) == CACHED_OUTPUT
    for pattern in "*.nbc", "*.nbi":
        next(cache_directory.rglob(pattern)).write_bytes(b"")
        assert call_kernel(**environment) == COMPILED_OUTPUT
        assert call_kernel(**environment) == CACHED_OUTPUT


def test_kernel_runs_without_writable_cache_directory(call_kernel, tmp_path):
    # Not even root can create a directory under a regular file.
    regular_file = tmp_path / "__pycache__"
    regular_file.touch()
    unwritable_path = str(regular_file / "cache")
    environment = dict.fromkeys(["NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"], unwritable_path)
    assert call_kernel(**environment) == COMPILED_OUTPUT
    assert not list(tmp_path.rglob("*.nb[ic]"))
