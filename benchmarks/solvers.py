"""The solvers on masked signals, against the NumPy engine, the oracle and masked `omp`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

import pursuitlib as pl
from pursuitlib.core.types import Array
from tests.support import oracle

from .measurement import assert_rows_close, time_alternately
from .problems import ProblemSize, make_noisy_problem, sample_observed_mask
from .storage import Row

# Takes the observed rows of D, the observed samples of y and the mask. Returns support and code.
type MaskedOracle = Callable[[Array, Array, Array], tuple[list[int], Array]]

SIZES = [
    ProblemSize(N=64, M=256, K=8, signal_count=5000),
    ProblemSize(N=200, M=400, K=20, signal_count=500),
]
MISSING_FRACTION = 0.5
ORACLE_SIGNAL_COUNT = 20  # the oracle and the NumPy engine solve only the first signals
CORRELATED_NOISE_SIGNAL_COUNT = 100


@dataclass(frozen=True, kw_only=True)
class SolverCase:
    """A solver with its options bound, its oracle, and the size of its batch if that is limited."""

    label: str
    solve: Callable[..., pl.Solution]
    run_oracle: MaskedOracle
    max_signal_count: int | None = None


def make_solver_cases(D: Array, Y: Array, K: int) -> list[SolverCase]:
    """Return one case for each solver, with priors that are fitted to OMP's codes of `Y`."""
    N = len(D)
    omp_solution = pl.omp(D, Y, max_atoms=K)
    gaussian_prior = pl.GaussianPrior.fit(omp_solution)
    nonzero_prior = pl.NonzeroPrior.fit(omp_solution)
    noise_std = 0.1 * Y.std()
    lags = abs(np.subtract.outer(np.arange(N), np.arange(N)))
    white_noise_cov = noise_std**2 * np.eye(N)
    correlated_noise_cov = noise_std**2 * 0.5**lags

    def bind_oracle(
        function: Callable[..., tuple[list[int], Array]], **options: float
    ) -> MaskedOracle:
        return lambda A, y, _mask: function(A, y, K, **options)

    def bind_map_omp_oracle(noise_cov: Array) -> MaskedOracle:
        return lambda A, y, mask: oracle.map_omp(
            A, y, K, gaussian_prior.mean, gaussian_prior.precision, noise_cov[mask][:, mask]
        )

    def run_camp_oracle(A: Array, y: Array, _mask: Array) -> tuple[list[int], Array]:
        noise_cov = noise_std**2 * np.eye(len(y))
        return oracle.camp(A, y, K, nonzero_prior.mean, nonzero_prior.cov, noise_cov)

    return [
        SolverCase(label="mp", solve=pl.mp, run_oracle=bind_oracle(oracle.mp)),
        SolverCase(label="omp", solve=pl.omp, run_oracle=bind_oracle(oracle.omp)),
        SolverCase(label="gomp", solve=pl.gomp, run_oracle=bind_oracle(oracle.gomp)),
        SolverCase(label="cosamp", solve=pl.cosamp, run_oracle=bind_oracle(oracle.cosamp)),
        SolverCase(
            label="robust_omp", solve=pl.robust_omp, run_oracle=bind_oracle(oracle.robust_omp)
        ),
        SolverCase(label="cmp", solve=pl.cmp, run_oracle=bind_oracle(oracle.kns_omp, p=2)),
        SolverCase(
            label="kns_omp", solve=pl.kns_omp, run_oracle=bind_oracle(oracle.kns_omp, p=1.7)
        ),
        SolverCase(
            label="camp",
            solve=partial(pl.camp, prior=nonzero_prior, noise_std=noise_std, tol=0),
            run_oracle=run_camp_oracle,
        ),
        SolverCase(
            label="map_omp",
            solve=partial(pl.map_omp, prior=gaussian_prior, noise_std=noise_std, tol=0),
            run_oracle=bind_map_omp_oracle(white_noise_cov),
        ),
        SolverCase(
            label="map_omp, full noise covariance",
            solve=partial(pl.map_omp, prior=gaussian_prior, noise_cov=correlated_noise_cov, tol=0),
            run_oracle=bind_map_omp_oracle(correlated_noise_cov),
            max_signal_count=CORRELATED_NOISE_SIGNAL_COUNT,
        ),
    ]


def time_solver(case: SolverCase, D: Array, Y: Array, observed: Array, K: int) -> dict[str, float]:
    """Verify a solver against its oracle, and return each method's seconds for one signal."""
    Y_compiled = Y[: case.max_signal_count]
    Y_oracle = Y[:ORACLE_SIGNAL_COUNT]
    observed_oracle = observed[:ORACLE_SIGNAL_COUNT]
    run_compiled = partial(
        case.solve, D, Y_compiled, observed=observed[: case.max_signal_count], max_atoms=K
    )

    def run_oracle() -> Array:
        signals = zip(Y_oracle, observed_oracle, strict=True)
        return np.array([case.run_oracle(D[mask], y[mask], mask)[1] for y, mask in signals])

    assert_rows_close(run_compiled().coef[:ORACLE_SIGNAL_COUNT], run_oracle(), rtol=1e-5)
    seconds = time_alternately(
        {
            "compiled": run_compiled,
            "numpy_engine": partial(
                case.solve, D, Y_oracle, observed=observed_oracle, max_atoms=K, engine="numpy"
            ),
            "oracle": run_oracle,
            "masked_omp": partial(pl.omp, D, Y, observed=observed, max_atoms=K),
        },
        repeat_count=3,
    )
    return {
        "compiled": seconds["compiled"] / len(Y_compiled),
        "numpy_engine": seconds["numpy_engine"] / len(Y_oracle),
        "oracle": seconds["oracle"] / len(Y_oracle),
        "masked_omp": seconds["masked_omp"] / len(Y),
    }


def measure_solvers() -> Iterator[Row]:
    for size in SIZES:
        D, Y = make_noisy_problem(size)
        observed = sample_observed_mask(Y.shape, MISSING_FRACTION)
        for case in make_solver_cases(D, Y, size.K):
            seconds_per_signal = time_solver(case, D, Y, observed, size.K)
            yield {"case": size.label, "function": case.label, **seconds_per_signal}
