"""A cached kernel is recompiled exactly when a module that it depends on changes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import pursuitlib
from pursuitlib.jit.disk_cache import compute_source_key

PACKAGE_SOURCES = {
    "__init__.py": "",
    "constants.py": "FACTOR = 2\n",
    "unrelated.py": "OFFSET = 0\n",
    "kernels/__init__.py": "",
    "kernels/subroutines.py": """
from pursuitlib.jit.decorators import subroutine
from ..constants import FACTOR

@subroutine
def scale_value(x):
    return FACTOR * x
""",
    "kernels/entry.py": """
from pursuitlib.jit.decorators import kernel
from . import subroutines

@kernel
def apply_scale(x):
    return subroutines.scale_value(x)
""",
}


def write_package(directory, **replacements):
    """Write the package into `directory`, and return the path of its kernel's module."""
    sources = PACKAGE_SOURCES | {f"{name}.py": text for name, text in replacements.items()}
    for name, text in sources.items():
        path = directory / "example" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return directory / "example/kernels/entry.py"


def test_source_key_covers_exactly_the_transitive_imports(tmp_path):
    original_key = compute_source_key(write_package(tmp_path / "a"))
    assert compute_source_key(write_package(tmp_path / "b", unrelated="OFFSET = 1")) == original_key
    assert compute_source_key(write_package(tmp_path / "c", constants="FACTOR = 3")) != original_key


@pytest.mark.slow
def test_editing_a_constant_recompiles_the_kernel(tmp_path):
    library_root = Path(pursuitlib.__file__).parents[1]
    environment = os.environ | {"PYTHONPATH": str(library_root), "TQDM_DISABLE": ""}

    def run_kernel(**replacements):
        """Return the kernel's result in a new process, and whether it was compiled there."""
        write_package(tmp_path, **replacements)
        script = "from example.kernels.entry import apply_scale; print(apply_scale(7))"
        process = subprocess.run(
            [sys.executable, "-B", "-c", script],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        return int(process.stdout), "compiling" in process.stderr

    assert run_kernel() == (14, True)
    assert run_kernel(unrelated="OFFSET = 1") == (14, False)
    assert run_kernel(constants="FACTOR = 3") == (21, True)
