"""Subprocesses for measurements, since a library reads its thread count when it is imported."""

import os
import subprocess
import sys


def run_module(
    module_name: str,
    *arguments: str,
    thread_count: int,
    environment_overrides: dict[str, str] | None = None,
) -> bytes:
    """Run ``python -m module_name`` on `thread_count` threads, and return its standard output."""
    environment = os.environ | (environment_overrides or {})
    environment |= {"OMP_NUM_THREADS": str(thread_count), "TQDM_DISABLE": "1"}
    return subprocess.check_output([sys.executable, "-m", module_name, *arguments], env=environment)
