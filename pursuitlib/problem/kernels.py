"""Typed requests for a compiled kernel. Each declares the options that its kernel supports.

A solver passes one to `solve_batch`, and `compiled/dispatch.py` runs it. Creating one does not
import numba.
"""

from dataclasses import dataclass
from typing import ClassVar

from ..priors import GaussianPrior, NonzeroPrior
from .batch import BatchProblem
from .noise import NoiseModel


class Kernel:
    """A kernel for real, dense dictionaries."""

    supports_auto_size: ClassVar[bool] = False
    supports_nonnegative: ClassVar[bool] = False  # never together with max_atoms="auto"

    def find_unsupported_option(self, problem: BatchProblem) -> str | None:
        """Return a description of what this kernel cannot do in `problem`, or None."""
        if not problem.D.is_dense:
            return "a sparse array or an operator as D"
        if problem.dtype.kind == "c":
            return f"the complex dtype {problem.dtype}"
        if problem.nonnegative and not self.supports_nonnegative:
            return "nonnegative=True for this solver"
        if problem.auto_size and not self.supports_auto_size:
            return 'max_atoms="auto" for this solver'
        if problem.nonnegative and problem.auto_size:
            return 'nonnegative=True together with max_atoms="auto"'
        return None


@dataclass(kw_only=True)
class OmpKernel(Kernel):
    """OMP, or generalised OMP with several atoms in each step."""

    supports_auto_size = True
    supports_nonnegative = True

    atoms_per_step: int = 1


class OlsKernel(Kernel):
    """Orthogonal least squares."""

    supports_auto_size = True


class MpKernel(Kernel):
    """Matching pursuit."""


class CosampKernel(Kernel):
    """Compressive sampling matching pursuit."""


class SompKernel(Kernel):
    """Simultaneous OMP. It leaves some signals to the NumPy engine."""


@dataclass(kw_only=True)
class CampKernel(Kernel):
    """Covariance-assisted matching pursuit."""

    prior: NonzeroPrior
    noise: NoiseModel


@dataclass(kw_only=True)
class MapOmpKernel(Kernel):
    """MAP-OMP."""

    prior: GaussianPrior
    noise: NoiseModel


@dataclass(kw_only=True)
class IrlsKernel(Kernel):
    """What the kernels that use iteratively reweighted least squares share."""

    supports_auto_size = True

    prior: GaussianPrior | None
    max_reweights: int


@dataclass(kw_only=True)
class KnsOmpKernel(IrlsKernel):
    """KNS-OMP, which is CMP at p = 2."""

    p: float


class RobustOmpKernel(IrlsKernel):
    """Robust OMP."""
