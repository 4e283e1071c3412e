"""Complex data, operators, constraints and model selection, each against the usual peer."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pylops
import spams
from pylops.optimization import sparsity
from scipy import sparse
from scipy.optimize import nnls
from sklearn.linear_model import OrthogonalMatchingPursuitCV

import pursuitlib as pl
from pursuitlib.core.types import Array
from pursuitlib.experiments import sparse_signals
from pursuitlib.jit.threads import get_thread_count
from tests.support import applications

from .measurement import time_against_peer, trace_peak_allocation
from .problems import ProblemSize, add_noise, make_noiseless_problem, sample_white_noise
from .storage import Row

MODEL_SELECTION_SIZES = [
    ProblemSize(N=30, M=60, K=3, signal_count=200),
    ProblemSize(N=64, M=256, K=5, signal_count=200),
    ProblemSize(N=100, M=200, K=10, signal_count=200),
    ProblemSize(N=500, M=1000, K=40, signal_count=200),
]


def compare_with_peer[Result](
    *,
    case: str,
    peer: str,
    run_library: Callable[[], Result],
    run_peer: Callable[[], Result],
    format_metric: Callable[[Result], str],
) -> Row:
    """Return the time and the accuracy of the library and of its peer."""
    metric = format_metric(run_library())
    peer_metric = format_metric(run_peer())
    return {
        "case": case,
        "peer": peer,
        **time_against_peer(run_library, run_peer),
        "metric": metric,
        "peer_metric": peer_metric,
    }


def compute_error_db(X_estimated: Array, X_true: Array) -> float:
    """Compute the relative error of `X_estimated`, in decibels."""
    return float(20 * np.log10(np.linalg.norm(X_estimated - X_true) / np.linalg.norm(X_true)))


def format_error(X_estimated: Array, X_true: Array) -> str:
    return f"{compute_error_db(X_estimated, X_true):.1f} dB"


def format_recovery_rate(X_estimated: Array, X_true: Array) -> str:
    return f"{applications.compute_support_recovery_rate(X_estimated, X_true):.0%}"


def compare_ofdm_estimation(pilot_count: int) -> Row:
    D, X, Y, observed = applications.make_ofdm_problem(300, pilot_count)

    def run_pylops() -> Array:
        codes = []
        for y, mask in zip(Y, observed, strict=True):
            A = pylops.MatrixMult(D[mask], dtype=complex)
            codes.append(sparsity.omp(A, y[mask], niter_outer=6)[0])
        return np.array(codes)

    return compare_with_peer(
        case=f"300 complex channels, {pilot_count} pilots",
        peer="PyLops OMP",
        run_library=lambda: pl.omp(D, Y, observed=observed, max_atoms=6).coef,
        run_peer=run_pylops,
        format_metric=partial(format_error, X_true=X),
    )


def compare_operator_omp(side_length: int, K: int) -> Row:
    image, W, A, y = applications.make_mri_problem(side_length)
    return compare_with_peer(
        case=f"`omp`, {side_length}×{side_length} scan, {K} atoms",
        peer="PyLops OMP",
        run_library=lambda: pl.omp(A, y, max_atoms=K).coef,
        run_peer=lambda: sparsity.omp(A, y, niter_outer=K)[0],
        format_metric=partial(format_error, X_true=W.H @ image),
    )


def compare_operator_htp(side_length: int, K: int, *, exactly_sparse: bool) -> Row:
    """Compare `htp` with FISTA. With `exactly_sparse`, the image has K wavelet coefficients."""
    image, W, A, y = applications.make_mri_problem(side_length)
    x = W.H @ image
    atoms_label = f"{K:,} atoms"
    if exactly_sparse:
        threshold = np.sort(abs(x))[-K]
        truncated_x = np.where(abs(x) >= threshold, x, 0)
        y = y + A @ (truncated_x - x)
        x = truncated_x
        atoms_label = f"cut to {atoms_label}"

    def run_htp() -> Array:
        return pl.htp(A, y, max_atoms=K).coef

    def run_fista(regularisation: float) -> Array:
        # The step size alpha is 1, since A has a spectral norm of 1.
        return sparsity.fista(A, y, niter=100, eps=regularisation, alpha=1)[0]

    best_regularisation = min(
        np.geomspace(2e-4, 2e-2, 9),
        key=lambda regularisation: compute_error_db(run_fista(regularisation), x),
    )
    _, peak_bytes = trace_peak_allocation(run_htp)
    row = compare_with_peer(
        case=f"`htp`, {side_length}×{side_length} scan, {atoms_label}",
        peer="PyLops FISTA",
        run_library=run_htp,
        run_peer=partial(run_fista, best_regularisation),
        format_metric=partial(format_error, X_true=x),
    )
    return {**row, "peak_bytes": peak_bytes}


def compare_sparse_dictionary(size: ProblemSize) -> Row:
    """Compare `omp` on a SciPy sparse dictionary, with about 20 entries of ±1 in each atom."""
    K = size.K
    rng = np.random.default_rng(0)
    D = sparse.random_array((size.N, size.M), density=20 / size.N, format="csc", rng=rng)
    D.data = np.sign(D.data - 0.5)
    _, X, _ = sparse_signals(size.signal_count, 1, size.M, K, seed=0)
    Y = X @ D.T
    A = pylops.MatrixMult(D)
    return compare_with_peer(
        case=f"A sparse array, {size.label}",
        peer="PyLops OMP",
        run_library=lambda: pl.omp(D, Y, max_atoms=K).coef,
        run_peer=lambda: np.array([sparsity.omp(A, y, niter_outer=K, sigma=0)[0] for y in Y]),
        format_metric=partial(format_recovery_rate, X_true=X),
    )


def compare_model_selection(size: ProblemSize) -> Row:
    """Compare ``max_atoms="auto"`` with cross-validation."""
    D, X, Y_clean = make_noiseless_problem(size)
    Y = add_noise(Y_clean)
    estimator = OrthogonalMatchingPursuitCV(fit_intercept=False, max_iter=2 * size.K)
    return compare_with_peer(
        case=f'`"auto"`, {size.label}',
        peer="scikit-learn's CV",
        run_library=lambda: pl.omp(D, Y, max_atoms="auto").coef,
        run_peer=lambda: np.array([estimator.fit(D, y).coef_ for y in Y]),
        format_metric=partial(format_error, X_true=X),
    )


def compare_nonnegative_omp(case: str, D: Array, X: Array, Y: Array) -> Row:
    return compare_with_peer(
        case=case,
        peer="SciPy `nnls`",
        run_library=lambda: pl.omp(D, Y, nonnegative=True).coef,
        run_peer=lambda: np.array([nnls(D, y)[0] for y in Y]),
        format_metric=partial(format_recovery_rate, X_true=X),
    )


def compare_somp(size: ProblemSize, channel_count: int) -> Row:
    D, X, Y = applications.make_joint_sparse_problem(
        size.signal_count, channel_count, N=size.N, M=size.M, K=size.K
    )
    D_fortran = np.asfortranarray(D)
    Y_fortran = np.asfortranarray(Y.reshape(-1, size.N).T)
    group_offsets = np.arange(0, size.signal_count * channel_count, channel_count, dtype=np.int32)

    def run_spams() -> sparse.csr_matrix:
        return spams.somp(
            Y_fortran, D_fortran, group_offsets, L=size.K, eps=0.0, numThreads=get_thread_count()
        ).T

    return compare_with_peer(
        case=f"`somp`, {size.signal_count} signals of {channel_count} channels, {size.N}×{size.M}",
        peer="`spams.somp`",
        run_library=partial(pl.somp, D, Y, max_atoms=size.K),
        run_peer=run_spams,
        format_metric=lambda result: format_recovery_rate(result.tocsr().toarray(), X),
    )


def measure_features() -> Iterator[Row]:
    yield compare_ofdm_estimation(pilot_count=24)
    yield compare_ofdm_estimation(pilot_count=48)
    yield compare_operator_omp(side_length=64, K=50)
    yield compare_operator_omp(side_length=256, K=200)
    yield compare_operator_htp(side_length=256, K=2000, exactly_sparse=True)
    yield compare_operator_htp(side_length=256, K=5000, exactly_sparse=False)
    yield compare_sparse_dictionary(ProblemSize(N=200, M=800, K=10, signal_count=30))
    yield compare_sparse_dictionary(ProblemSize(N=5000, M=20_000, K=100, signal_count=2))
    yield compare_model_selection(ProblemSize(N=64, M=256, K=5, signal_count=30))
    yield compare_model_selection(ProblemSize(N=500, M=1000, K=40, signal_count=5))

    D, X, Y = applications.make_unmixing_problem(300)
    yield compare_nonnegative_omp("300 non-negative spectra, 200×60", D, X, Y)
    D, X, Y = make_noiseless_problem(ProblemSize(N=1000, M=600, K=40, signal_count=20))
    Y = abs(X) @ D.T + 0.003 * sample_white_noise(Y.shape)
    yield compare_nonnegative_omp("20 non-negative signals, 1000×600", D, X, Y)

    yield compare_somp(ProblemSize(N=32, M=128, K=8, signal_count=2000), channel_count=2)
    yield compare_somp(ProblemSize(N=32, M=128, K=8, signal_count=2000), channel_count=8)
    yield compare_somp(ProblemSize(N=256, M=1024, K=24, signal_count=500), channel_count=4)


def measure_model_selection() -> Iterator[Row]:
    """Measure how often "auto" selects K atoms, at 20 dB and with no coefficient under 1."""
    for size in MODEL_SELECTION_SIZES:
        D, X, _ = make_noiseless_problem(size, seed=3)
        Y = add_noise((X + np.sign(X)) @ D.T, seed=4)
        atom_counts = pl.omp(D, Y, max_atoms="auto").n_atoms
        yield {"case": size.label, "correct_fraction": float(np.mean(atom_counts == size.K))}
