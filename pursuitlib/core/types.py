"""Type aliases that all layers share."""

from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
type MaxAtoms = ArrayLike | Literal["auto"] | None
