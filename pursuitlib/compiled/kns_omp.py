"""The kernel of `kns_omp`, and of `cmp`, which is KNS-OMP at p = 2."""

from .driver import make_batch_kernel
from .irls import IrlsOptions, IrlsWorkspace, WeightFunction, get_atom_limit, make_loss, run_pursuit
from .model_selection import estimate_mad_scale
from .records import PursuitResult, SignalState, Tables


@make_batch_kernel
def kns_omp(
    tables: Tables, state: SignalState, workspace: IrlsWorkspace, options: IrlsOptions
) -> PursuitResult:
    signal_mad_scale = estimate_mad_scale(state.y, state.observed_indices, 0, workspace.mad_buffer)
    loss = make_loss(WeightFunction.KNS, signal_mad_scale, tables, state, options)
    atom_limit = get_atom_limit(state, options)
    return run_pursuit(atom_limit, options.auto_size, loss, tables, state, workspace)
