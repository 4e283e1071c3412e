"""The entry point of the compiled engine: plan which kernels run, and on which tables."""

from functools import lru_cache

import numpy as np

from ..core.constants import UNLIMITED
from ..core.linalg import get_diagonal
from ..core.types import Array
from ..core.whitening import apply_inverse_root
from ..priors import GaussianPrior
from ..problem.batch import BatchProblem
from ..problem.kernels import (
    CampKernel,
    CosampKernel,
    IrlsKernel,
    Kernel,
    KnsOmpKernel,
    MapOmpKernel,
    MpKernel,
    OlsKernel,
    OmpKernel,
    SompKernel,
)
from ..problem.noise import WHITE_NOISE, NoiseModel
from ..problem.solution_builder import SolutionBuilder
from .batch import NO_INDICES, KernelPlan, run_plan
from .caches import load_cached_tables, memoize
from .records import Tables
from .tables import add_prior, build_tables, get_cached_tables, replace_dictionary, scale_prior
lazy from .camp import CampOptions, allocate_camp_workspace, camp
lazy from .cosamp import allocate_cosamp_workspace, cosamp
lazy from .gram_columns import allocate_column_cache
lazy from .irls import IrlsOptions, allocate_irls_workspace
lazy from .kns_omp import kns_omp
lazy from .mp import mp
lazy from .omp import OmpOptions, allocate_gram_workspace, omp
lazy from .omp_qr import OmpQrOptions, allocate_omp_qr_workspace, omp_qr
lazy from .robust_omp import allocate_robust_omp_workspace, robust_omp
lazy from .somp import SompOptions, allocate_somp_workspace, somp

# Mixed precision must save more than its refinement costs.
MAX_FLOAT64_DICTIONARY_ENTRIES = 2**12
MIN_TALL_MIXED_PRECISION_ATOMS = 256
MAX_INITIAL_Q_ENTRIES = 2**20  # with no max_atoms; few signals need the full capacity


def run_kernel(problem: BatchProblem, kernel: Kernel, builder: SolutionBuilder) -> Array:
    """Solve `problem`, and add the results to `builder`.

    Return the indices of the unsolved signals, of which only `SompKernel` leaves any.
    """
    if problem.D.is_borrowed and len(problem.Y) == 1:
        load_cached_tables(problem.D)
    if isinstance(kernel, OmpKernel):
        plan = _plan_omp(problem, kernel.atoms_per_step, is_ols=False)
    elif isinstance(kernel, OlsKernel):
        plan = _plan_omp(problem, atoms_per_step=1, is_ols=True)
    elif isinstance(kernel, MpKernel):
        plan = _plan_mp(problem)
    elif isinstance(kernel, CosampKernel):
        plan = _plan_cosamp(problem)
    elif isinstance(kernel, SompKernel):
        plan = _plan_somp(problem)
    elif isinstance(kernel, CampKernel):
        return _run_camp(problem, kernel, builder)
    elif isinstance(kernel, MapOmpKernel):
        return _run_with_prior(_plan_map_omp(problem), problem, kernel.prior, kernel.noise, builder)
    elif isinstance(kernel, IrlsKernel):
        plan = _plan_irls(problem, kernel)
        if kernel.prior is not None:
            return _run_with_prior(plan, problem, kernel.prior, WHITE_NOISE, builder)
    else:
        raise TypeError(f"kernel must be one of the records in problem.kernels, got {kernel!r}")
    return run_plan(plan, problem, builder)


def _plan_omp(problem: BatchProblem, atoms_per_step: int, is_ols: bool) -> KernelPlan:
    N, M = problem.D.shape
    max_atoms = problem.largest_max_atoms
    capacity = min(max_atoms, N, M)
    if problem.nonnegative or problem.auto_size:
        return KernelPlan(
            kernel=omp_qr,
            allocate_workspace=allocate_omp_qr_workspace,
            capacity=capacity,
            options=OmpQrOptions(
                atoms_per_step=atoms_per_step,
                is_ols=is_ols,
                nonnegative=problem.nonnegative,
                auto_size=problem.auto_size,
            ),
            relative_cost=4,
        )
    is_unlimited = max_atoms == UNLIMITED
    mixed_precision = (
        problem.dtype.itemsize == 8
        and N * M > MAX_FLOAT64_DICTIONARY_ENTRIES
        and (M >= N or M >= MIN_TALL_MIXED_PRECISION_ATOMS)
        # With no stopping rule, the residual falls below what float32 resolves.
        and (not is_unlimited or problem.has_tolerance)
    )
    return _plan_gram_with_fallbacks(
        capacity, M, is_unlimited, atoms_per_step, is_ols, mixed_precision
    )


def _plan_map_omp(problem: BatchProblem) -> KernelPlan:
    M = problem.D.shape[1]
    max_atoms = problem.largest_max_atoms
    return _plan_gram_with_fallbacks(min(max_atoms, M), M, is_unlimited=max_atoms == UNLIMITED)


@memoize
def _plan_gram_with_fallbacks(
    capacity: int,
    M: int,
    is_unlimited: bool,
    atoms_per_step: int = 1,
    is_ols: bool = False,
    mixed_precision: bool = False,
) -> KernelPlan:
    """Chain the OMP kernels from the fastest to the most accurate."""
    qr_plan = KernelPlan(
        kernel=omp_qr,
        allocate_workspace=allocate_omp_qr_workspace,
        capacity=capacity,
        options=OmpQrOptions(
            atoms_per_step=atoms_per_step, is_ols=is_ols, nonnegative=False, auto_size=False
        ),
        relative_cost=2,
    )
    plan = KernelPlan(
        kernel=omp,
        allocate_workspace=allocate_gram_workspace,
        capacity=capacity,
        options=OmpOptions(atoms_per_step=atoms_per_step, is_ols=is_ols),
        uses_gram=True,
        fallback=qr_plan,
    )
    if mixed_precision:
        plan = plan._replace(mixed_precision=True, fallback=plan)
    while is_unlimited and plan.capacity * M > MAX_INITIAL_Q_ENTRIES:
        plan = plan._replace(capacity=plan.capacity // 4, fallback=plan)
    return plan


def _plan_mp(problem: BatchProblem) -> KernelPlan:
    step_limit = problem.largest_max_atoms
    capacity = min(step_limit, problem.D.shape[1])
    return KernelPlan(
        kernel=mp,
        allocate_workspace=allocate_column_cache,
        capacity=capacity,
        relative_cost=step_limit / max(capacity, 1),
        uses_gram=True,
    )


def _plan_cosamp(problem: BatchProblem) -> KernelPlan:
    merged_count = 3 * problem.largest_max_atoms  # K atoms and 2K new ones
    return KernelPlan(
        kernel=cosamp,
        allocate_workspace=allocate_cosamp_workspace,
        capacity=min(merged_count, *problem.D.shape),
        relative_cost=10,
    )


def _plan_somp(problem: BatchProblem) -> KernelPlan:
    channel_count = problem.batch_shape[-1]
    return KernelPlan(
        kernel=somp,
        allocate_workspace=allocate_somp_workspace,
        capacity=min(problem.largest_max_atoms, *problem.D.shape),
        options=SompOptions(channel_count=channel_count, has_explicit_tol=problem.tol is not None),
        relative_cost=0.5,
        uses_gram=True,
        channel_count=channel_count,
    )


def _plan_irls(problem: BatchProblem, kernel: IrlsKernel) -> KernelPlan:
    N, M = problem.D.shape
    capacity = min(problem.largest_max_atoms, M)
    if kernel.prior is None:
        capacity = min(capacity, (N + 1) // 2 if problem.auto_size else N)
    options = IrlsOptions(
        max_reweights=kernel.max_reweights,
        auto_size=problem.auto_size,
        has_explicit_tol=problem.tol is not None,
    )
    if isinstance(kernel, KnsOmpKernel):
        return KernelPlan(
            kernel=kns_omp,
            allocate_workspace=allocate_irls_workspace,
            capacity=capacity,
            options=options._replace(p=kernel.p),
            relative_cost=50,
        )
    return KernelPlan(
        kernel=robust_omp,
        allocate_workspace=allocate_robust_omp_workspace,
        capacity=capacity,
        options=options,
        relative_cost=50,
    )


def _run_camp(problem: BatchProblem, kernel: CampKernel, builder: SolutionBuilder) -> Array:
    tables = get_cached_tables(problem.D, problem.dtype).tables
    prior = kernel.prior

    @lru_cache(maxsize=1)  # Under correlated noise, every group has the same level.
    def get_scaled_prior(noise_std: float) -> tuple[Array, Array]:
        return scale_prior(tables, prior.mean, prior.cov, noise_std, is_precision=False)

    for group in kernel.noise.iterate_groups(problem):
        mean, cov = get_scaled_prior(group.noise_std)
        plan = KernelPlan(
            kernel=camp,
            allocate_workspace=allocate_camp_workspace,
            capacity=min(problem.largest_max_atoms, len(mean)),
            options=CampOptions(mean=mean, cov=np.atleast_2d(cov), noise_root=group.root),
            relative_cost=2,
        )
        # CAMP's cost has no term for the whole mean; this estimate only sets the signal's scale.
        prior_mean_norm = float(np.max(np.abs(mean) / np.sqrt(1 + get_diagonal(cov))))
        group_tables = tables._replace(prior_mean_norm=prior_mean_norm)
        run_plan(plan, group.problem, builder, group.indices, group_tables)
    return NO_INDICES


def _run_with_prior(
    plan: KernelPlan,
    problem: BatchProblem,
    prior: GaussianPrior,
    noise: NoiseModel,
    builder: SolutionBuilder,
) -> Array:
    """Run `plan` on the whitened dictionary, with the prior's precision in its tables."""
    D = problem.D.array
    if noise.is_white or noise.is_correlated:
        tables = get_cached_tables(problem.D, problem.dtype).tables
    else:
        tables = build_tables(apply_inverse_root(np.sqrt(noise.relative_cov), D), problem.dtype)

    @lru_cache(maxsize=1)  # Under correlated noise, every group has the same level.
    def get_prior_tables(noise_std: float) -> Tables:
        return add_prior(tables, prior, noise_std, stops_on_cost=problem.tol is None)

    for group in noise.iterate_groups(problem):
        group_tables = get_prior_tables(group.noise_std)._replace(noise_root=group.root)
        if group.observed_root is not None:
            observed = group.problem.observed[0]
            whitened_atoms = np.zeros(D.shape)
            whitened_atoms[observed] = apply_inverse_root(group.observed_root, D[observed])
            group_tables = replace_dictionary(group_tables, whitened_atoms)
        run_plan(plan, group.problem, builder, group.indices, group_tables)
    return NO_INDICES
