"""Compile every kernel ahead of its first use: ``python -m pursuitlib.warm_up``."""

import numpy as np

import pursuitlib as pl


def warm_up() -> None:
    """Call each kernel once on a small input, in both precisions. Cached kernels only load."""
    rng = np.random.default_rng(0)
    prior = pl.NonzeroPrior(np.zeros(128), np.ones(128))
    for dtype in np.float64, np.float32:
        D = rng.normal(size=(64, 128)).astype(dtype)
        Y = rng.normal(size=(32, 64)).astype(dtype)
        for solver in pl.omp, pl.mp, pl.cosamp, pl.somp, pl.kns_omp, pl.robust_omp:
            solver(D, Y, max_atoms=2)
        pl.omp(D[:, :8], Y)  # A small dictionary does not use mixed precision.
        pl.omp(D, Y, max_atoms=2, nonnegative=True)  # This runs the QR kernel.
        pl.camp(D, Y, prior, noise_std=1, max_atoms=2)
    pl.inpaint(rng.random((48, 48)), observed=rng.random((48, 48)) < 0.5)


if __name__ == "__main__":
    warm_up()
