"""Scripts that need a fresh Python interpreter."""

import os
import subprocess
import sys

from tests.support.solvers import COMPILED_SOLVERS

# Checks every solver, with priors that it saves and loads. Prints whether kernels were imported.
RUN_SOLVERS_SCRIPT = f"""
import sys
import tempfile

import numpy as np

import pursuitlib as pl

D = np.eye(9)
prior_classes = {{"camp": pl.NonzeroPrior, "map_omp": pl.GaussianPrior}}
for solver in {COMPILED_SOLVERS}:
    options = {{}}
    if solver in prior_classes:
        with tempfile.TemporaryDirectory() as directory:
            prior_classes[solver].fit(pl.omp(D, 5 * D)).save(directory + "/prior")
            prior = prior_classes[solver].load(directory + "/prior")
        options = {{"prior": prior, "noise_std": 0.01}}
    assert getattr(pl, solver)(D, 5 * D[2], max_atoms=1, **options).support == [2], solver
print("pursuitlib.compiled.dispatch" in sys.modules)
"""


def run_script(script, **environment):
    """Run `script` with warnings as errors, and return its standard output and error together."""
    process = subprocess.run(
        [sys.executable, "-W", "error", "-c", script],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert process.returncode == 0, process.stdout
    return process.stdout.strip()
