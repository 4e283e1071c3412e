"""The greedy pursuits with no prior: OMP, OLS, generalised OMP and MP."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..core.constants import MP_MIN_SCORE_RATIO
from ..core.linalg import norm, unnormalize_coefficients
from ..core.types import Array, MaxAtoms
from ..core.validation import check_integer
from ..dictionaries import DictionaryLike
from ..problem.kernels import MpKernel, OlsKernel, OmpKernel
from ..problem.validation import validate_problem
from ..solution import Solution
from .engine import solve_batch
from .loop import (
    fit_least_squares,
    iterate_forward_selection,
    score_by_correlation,
    select_final_step,
)
from .step import Step

# Floors on the fraction of an atom's energy outside the span of the support.
MIN_ORTHOGONAL_FRACTION = 1e-15
MIN_ESTIMATED_ORTHOGONAL_FRACTION = 0.25  # where the atom norms are only estimated


def omp(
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
    """Orthogonal matching pursuit.

    Each step selects the atom d with the largest ``|<d, r>| / |d|``, where r is the residual,
    and refits all selected atoms by least squares. The first limit reached stops it; so does an
    exact fit, or having no useful atom left. Ties go to the lowest index.

    Parameters
    ----------
    D : array, sparse array, operator or Dictionary, shape (N, M)
        The dictionary, real or complex. Atoms are columns, of any norm. `Dictionary` says what
        an operator needs.
    y : array, shape (..., N)
        One signal, or a batch with one signal in each row. The masked entries of a ``numpy.ma``
        array count as unobserved. The result is in single precision if both `D` and `y` are,
        and complex if either is.
    observed : bool array, optional
        True where a sample was observed; broadcasts against `y`. Values elsewhere are ignored,
        NaN included.
    max_atoms : int, array of shape (...), or "auto", optional
        The maximum number of atoms. With "auto", the step with the minimum description length
        is returned, which needs no noise level.
    tol : float or array of shape (...), optional
        Stop once the norm (not its square) of the observed residual is at most this. It is
        tested before the first atom too.
    noise_std : float or array of shape (...), optional
        The noise level. Without `tol`, it sets ``tol = 1.1 * noise_std * sqrt(n_observed)``
        for each signal.
    nonnegative : bool, default False
        Keep every coefficient above 0. An atom whose coefficient falls to 0 leaves the support,
        so with no limit the result is that of non-negative least squares.
    engine : "auto", "numpy" or "compiled", default "auto"
        "numpy" runs the definition, one signal at a time. "compiled" gives the same result
        much faster, for real, dense arrays. "auto" is "compiled" wherever that applies.

    Returns
    -------
    Solution

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> D = pl.overcomplete_dct()
    >>> y = 3 * D[:, 20] - 2 * D[:, 100]
    >>> s = pl.omp(D, y, observed=np.arange(64) % 3 > 0)
    >>> s.support.tolist(), s.values.round(6).tolist(), s.stop_reason
    ([20, 100], [3.0, -2.0], 'exact_fit')
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)

    def solve_signal(start: Step) -> Step:
        path = iterate_forward_selection(start, score_by_correlation, fit_least_squares)
        return select_final_step(path)

    return solve_batch(problem, solve_signal, kernel=OmpKernel())


def ols(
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
    """Orthogonal least squares: each step selects the atom that lowers the residual most.

    The arguments and result are those of `omp`.

    Examples
    --------
    >>> import pursuitlib as pl
    >>> D, y = [[1, 0.9, 0], [0, 0.1, 0.6], [0, 0, 0.8]], [4, -1, 0]
    >>> pl.omp(D, y, max_atoms=2).support.tolist(), pl.ols(D, y, max_atoms=2).support.tolist()
    ([0, 2], [0, 1])
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)

    def solve_signal(start: Step) -> Step:
        return select_final_step(iterate_forward_selection(start, score_by_ols_gain))

    return solve_batch(problem, solve_signal, kernel=OlsKernel())


def score_by_ols_gain(s: Step) -> Array:
    """Return ``|<d, r>| / |d_out|``, where d_out is the part of d orthogonal to the support."""
    orthogonal_fractions = 1 - s.qr.compute_projected_energies(s.D.correlate)
    floor = (
        MIN_ESTIMATED_ORTHOGONAL_FRACTION if s.D.has_estimated_norms else MIN_ORTHOGONAL_FRACTION
    )
    return (s.match(s.r).T / np.sqrt(np.maximum(orthogonal_fractions, floor))).T


def gomp(
    D: DictionaryLike,
    y: ArrayLike,
    *,
    observed: ArrayLike | None = None,
    max_atoms: MaxAtoms = None,
    tol: ArrayLike | None = None,
    noise_std: ArrayLike | None = None,
    atoms_per_step: int = 2,
    nonnegative: bool = False,
    engine: str = "auto",
) -> Solution:
    """Generalised OMP: each step selects the best few atoms at once.

    The other arguments and the result are those of `omp`. `tol` is tested between steps.

    Parameters
    ----------
    atoms_per_step : int, default 2
        The last step takes fewer if `max_atoms` requires it.

    Examples
    --------
    >>> import numpy as np, pursuitlib as pl
    >>> pl.gomp(np.eye(4), [1, 5, 2, 3], tol=4).support.tolist()
    [1, 3]
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)
    atoms_per_step = check_integer("atoms_per_step", atoms_per_step, minimum=1)

    def solve_signal(start: Step) -> Step:
        return select_final_step(iterate_forward_selection(start, atoms_per_step=atoms_per_step))

    return solve_batch(problem, solve_signal, kernel=OmpKernel(atoms_per_step=atoms_per_step))


def mp(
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
    """Matching pursuit: each step moves along the best atom, and refits nothing.

    The arguments and result are those of `omp`, but MP may reselect an atom. So `max_atoms`
    counts steps, and `support` lists each atom once, with the sum of its steps. Without
    `max_atoms` it takes at most ``1000 + 100 * min(N, M)`` steps.

    Examples
    --------
    >>> import pursuitlib as pl
    >>> pl.mp([[1, 0.6], [0, 0.8]], [0, 1], max_atoms=50).coef.round(6)
    array([-0.75,  1.25])
    """
    problem = validate_problem(D, y, observed, max_atoms, tol, noise_std, nonnegative, engine)
    if max_atoms is None or problem.auto_size:
        problem = problem._replace(max_atoms=np.array([1000 + 100 * min(problem.D.shape)]))

    def solve_signal(start: Step) -> Step:
        path = iterate_forward_selection(
            start, score_mp_step, take_mp_step, require_independent=False, allow_reselection=True
        )
        return select_final_step(path)

    return solve_batch(problem, solve_signal, kernel=MpKernel())


def score_mp_step(s: Step) -> Array:
    """Score as OMP does. Under `nonnegative`, a positive coefficient may also decrease."""
    scores = s.match(s.r)
    if s.options.nonnegative:
        scores[s.S] += np.where(s.x > 0, s.match(-s.r)[s.S], 0)
    min_score = MP_MIN_SCORE_RATIO * s.options.rounding_rtol * norm(s.y)
    return np.where(scores > min_score, scores, 0)


def take_mp_step(s: Step) -> Array:
    """Add ``<d, r> / |d|^2`` to the coefficient of the newest atom d, and refit nothing."""
    (j,) = s.newest
    position = s.S.index(j)
    atom_norm = s.D.norms[j]
    correlation = np.vdot(s.A[:, position] / atom_norm, s.r)
    x = np.append(s.x, np.zeros(len(s.S) - len(s.x)))
    x[position] += unnormalize_coefficients(correlation, atom_norm)
    return np.maximum(x, 0) if s.options.nonnegative else x
