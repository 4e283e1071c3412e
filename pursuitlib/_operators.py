"""The module path under which a 0.2.0 pickle of a `Dictionary` stores its operator."""

from .core.operators import Operator

__all__ = ["Operator"]
