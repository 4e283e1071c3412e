"""Simultaneous OMP (SOMP): the channels of a signal share one support."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from itertools import batched
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..core.linalg import CoefficientRangeError, compute_column_norms, norm
from ..core.types import Array, MaxAtoms
from ..dictionaries import Dictionary, DictionaryLike
from ..problem.batch import BatchProblem
from ..problem.kernels import SompKernel
from ..problem.solution_builder import SolutionBuilder
from ..problem.validation import validate_problem
from ..solution import Solution
from .engine import ObservedSignal, iterate_signals, should_run_kernel
from .greedy import score_by_ols_gain
from .loop import iterate_forward_selection, select_final_step
from .step import Rule, Step
lazy from ..compiled.dispatch import run_kernel


def somp(
    D: DictionaryLike,
    y: ArrayLike,
    *,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    nonnegative: bool = False,
    engine: str = "auto",
) -> Solution:
    """Simultaneous OMP: the channels of a signal share one support, with their own coefficients.

    Each step selects the atom that lowers their summed squared residual most, as `ols` does.
    Channels are weighted by their magnitude, so scale them to the same noise level first.
    A signal whose channels have different masks runs in NumPy.

    Parameters
    ----------
    y : array, shape (..., C, N)
        Signals of C channels. `observed` broadcasts against it, so each channel may have its
        own mask.
    max_atoms, tol, noise_std : optional
        As for `omp`, with one value for all the channels of a signal: a number, or shape (...).
        `tol` bounds the norm of their residuals together.

    Returns
    -------
    Solution
        For a batch of shape (..., C).

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> s = pl.somp(np.eye(3), [[3, 0, 2], [0, 1, 3]], max_atoms=1)
    >>> s.coef.tolist()
    [[0.0, 0.0, 2.0], [0.0, 0.0, 3.0]]
    """
    max_atoms = _add_channel_axis(max_atoms)
    tol = _add_channel_axis(tol)
    noise_std = _add_channel_axis(noise_std)
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)

    def solve_signal(start: Step) -> Step:
        return select_final_step(iterate_forward_selection(start, score_by_joint_gain))

    return _solve_multichannel_batch(problem, solve_signal)


def score_by_joint_gain(s: Step) -> Array:
    """Return the Euclidean norm, over the channels, of `score_by_ols_gain`."""
    gains = [score_by_ols_gain(group) for group in cast(MultichannelStep, s).mask_groups]
    return compute_column_norms(np.hstack(gains).T)


class MultichannelStep(Step):
    """The channels of one signal, concatenated into a Step with one support.

    Each of its `mask_groups` is a Step whose y has a column for each channel with the same mask.
    """

    def __init__(self, D: Dictionary, channels: Sequence[ObservedSignal]) -> None:
        indices_by_mask: dict[bytes, list[int]] = {}
        for channel_index, channel in enumerate(channels):
            indices_by_mask.setdefault(channel.observed.tobytes(), []).append(channel_index)
        self.group_channel_indices = list(indices_by_mask.values())
        self.mask_groups = []
        for channel_indices in self.group_channel_indices:
            first = channels[channel_indices[0]]
            columns = np.stack([channels[index].y for index in channel_indices], axis=1)
            self.mask_groups.append(Step(first.D, columns, first.observed, first.options))
        options = channels[0].options._replace(channel_count=len(channels))
        if not options.has_explicit_tol:
            tolerances = np.array([channel.options.tol for channel in channels])
            options = options._replace(tol=norm(tolerances))
        y = np.concatenate([group.y.ravel() for group in self.mask_groups])
        super().__init__(D, y, np.ones(len(y), bool), options)

    def add_atom(self, j: int, require_independent: bool = True) -> bool:
        """Add atom j to each group that can use it. The other groups give it the coefficient 0."""
        self.mask_groups = [copy(group) for group in self.mask_groups]
        is_added = False
        for group in self.mask_groups:
            if group.D.usable_mask[j] and group.add_atom(j):
                is_added = True
        if is_added:
            self.S = [*self.S, j]
        return is_added

    def refit(self, fit: Rule) -> None:
        for group in self.mask_groups:
            group.refit(fit)
        self.r = np.concatenate([group.r.ravel() for group in self.mask_groups])

    def collect_coefficients(self) -> Array:
        """Return the coefficients on the shared support, with a row for each channel."""
        coefficients = np.zeros((self.options.channel_count, len(self.S)), self.y.dtype)
        positions = {j: position for position, j in enumerate(self.S)}
        for group, channel_indices in zip(
            self.mask_groups, self.group_channel_indices, strict=True
        ):
            if group.S:
                coefficients[np.ix_(channel_indices, [positions[j] for j in group.S])] = group.x.T
        return coefficients


def _add_channel_axis[T: MaxAtoms](option: T) -> T | Array:
    """Make an option with one value for each signal broadcast over that signal's channels."""
    values = cast(ArrayLike, option)
    return np.expand_dims(values, -1) if np.ndim(values) > 0 else option


def _solve_multichannel_batch(
    problem: BatchProblem, solve_signal: Callable[[Step], Step]
) -> Solution:
    """Run the kernel if it applies, and `solve_signal` on the signals that it does not solve."""
    if not problem.batch_shape:
        raise ValueError(
            f"y must have shape (..., C, N), for C channels, got {problem.Y.shape[1:]}; "
            "for one channel, use omp"
        )
    builder = SolutionBuilder(problem)
    kernel = SompKernel()
    indices = np.arange(len(problem.Y))
    if should_run_kernel(problem, kernel) and len(indices) > 0:
        indices = run_kernel(problem, kernel, builder)
    channel_count = max(problem.batch_shape[-1], 1)
    signals = batched(iterate_signals(problem, indices), channel_count, strict=True)
    for first_index, channels in zip(indices[::channel_count], signals, strict=False):
        try:
            s = cast(MultichannelStep, solve_signal(MultichannelStep(problem.D, channels)))
            for offset, x in enumerate(s.collect_coefficients()):
                builder.add_code(first_index + offset, s.S, x, s.stop_reason, channels[offset].D)
        except CoefficientRangeError:
            raise problem.make_overflow_error(first_index) from None
    return builder.build_solution()
