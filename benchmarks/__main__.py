"""Run benchmark suites on one thread and on two, and write benchmarks/results/*.json."""

import argparse
import json
import os
import pkgutil
import platform
import subprocess
import sys
from importlib.metadata import version

import numpy  # noqa: F401 (loads the BLAS that threadpool_info describes)
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name
from threadpoolctl import threadpool_info

from .processes import run_module
from .storage import Row, save_results

# Each suite's generator of rows. Only the subprocess that measures a suite imports its module.
SUITE_FUNCTIONS = {
    "batches": "peers:measure_batches",
    "untuned": "peers:measure_untuned_batches",
    "single_calls": "peers:measure_single_calls",
    "solvers": "solvers:measure_solvers",
    "helpers": "helpers:measure_helpers",
    "features": "features:measure_features",
    "model_selection": "features:measure_model_selection",
    "learning": "learning:measure_learning",
    "scaling": "scaling:measure_scaling",
    "peak_throughput": "scaling:measure_peak_throughput",
    "start_up": "start_up:measure_start_up",
}
SUITE_NAMES = [*SUITE_FUNCTIONS, "inpainting"]
THREAD_COUNTS = (1, 2)
RECORDED_PACKAGES = ("numpy", "numba", "scikit-learn", "scikit-image", "spams-bin", "pylops")

# A processor with AVX-512 is restricted to AVX2, which is all that most laptops support.
AVX2_ENVIRONMENT = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+sse4.2,+popcnt",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
}
# These suites then run a second time, without the restriction.
AVX512_SUITES = ("batches", "untuned", "single_calls", "peak_throughput")


def get_blas_architectures() -> list[str]:
    return [pool["architecture"] for pool in threadpool_info() if "architecture" in pool]


def get_native_environment() -> dict[str, str]:
    """Return the variables that select this processor's OpenBLAS kernels.

    SPAMS bundles an old OpenBLAS, which falls back to slow kernels on a processor that it does
    not recognise. It is given the architecture that NumPy's OpenBLAS has detected.
    """
    architectures = get_blas_architectures()
    return {"OPENBLAS_CORETYPE": architectures[0]} if architectures else {}


def describe_machine() -> dict[str, object]:
    return {
        "processor": get_host_cpu_name(),
        "avx2": bool(get_host_cpu_features().get("avx2")),
        "cores": os.cpu_count(),
        "blas": get_blas_architectures(),
        "python": platform.python_version(),
        **{package: version(package) for package in RECORDED_PACKAGES},
    }


def print_suite_rows(suite: str) -> None:
    """Measure `suite` in this process, and print each row as a line of JSON."""
    measure_suite = pkgutil.resolve_name(f"benchmarks.{SUITE_FUNCTIONS[suite]}")
    for row in measure_suite():
        print(json.dumps(row, ensure_ascii=False), flush=True)


def parse_rounded_float(text: str) -> float:
    """Parse a float, and round it to four significant digits."""
    return float(f"{float(text):.4g}")


def run_suite(suite: str, environment: dict[str, str]) -> list[Row]:
    """Measure `suite` in one subprocess for each thread count, and return all the rows."""
    rows = []
    for thread_count in THREAD_COUNTS:
        output = run_module(
            "benchmarks",
            "--measure",
            suite,
            thread_count=thread_count,
            environment_overrides=environment,
        )
        for line in output.splitlines():
            row = json.loads(line, parse_float=parse_rounded_float)
            fields = [f"{key}={value}" for key, value in row.items()]
            print(f"{suite}, {thread_count} thread(s):", *fields)
            rows.append({"threads": thread_count, **row})
    return rows


def run_inpainting_suite(photo_directory: str | None, environment: dict[str, str]) -> None:
    """Run the inpainting suite, which sets its own thread counts and saves its own results."""
    command = [sys.executable, "-m", "benchmarks.inpainting"]
    if photo_directory:
        command.append(photo_directory)
    subprocess.run(command, env=os.environ | environment, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        choices=SUITE_NAMES,
        metavar="SUITE",
        help="any of %(choices)s (default: all)",
    )
    parser.add_argument(
        "--photos", metavar="DIRECTORY", help="photographs on which to measure inpainting quality"
    )
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print_suite_rows(arguments.measure)
        return

    has_avx512 = get_host_cpu_features().get("avx512f")
    native_environment = get_native_environment()
    default_environment = AVX2_ENVIRONMENT if has_avx512 else native_environment
    machine = describe_machine()
    save_results("machine", machine)
    for suite in arguments.suites or SUITE_NAMES:
        if suite == "inpainting":
            run_inpainting_suite(arguments.photos, default_environment)
            continue
        save_results(suite, run_suite(suite, default_environment))
        if has_avx512 and suite in AVX512_SUITES:
            save_results(f"{suite}_avx512", run_suite(suite, native_environment))
            save_results("machine_avx512", machine)


if __name__ == "__main__":
    main()
