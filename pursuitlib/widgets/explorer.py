"""An explorer: a drawing function, and controls that each offer a few values of one argument."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import NamedTuple

from matplotlib.figure import Figure
from PIL import Image

from ..plots.canvas import encode_image, rasterize_figure

type DrawFunction = Callable[..., Figure | tuple[Figure, str]]
type Setting = tuple[int, ...]  # For each control, the index of its value.

MAX_CONTROL_COUNT = 3
_FRAME_DPI = 120


class Control:
    """A labelled list of `values`, the `texts` that display them, and the index to `start` at."""

    def __init__(
        self, label: str, values: Iterable[object], texts: Iterable[str], start: object
    ) -> None:
        self.label = label
        self.values = list(values)
        self.texts = list(texts)
        if len(set(self.texts)) < max(2, len(self.values)):
            raise ValueError(
                f"values of {label!r} must be two or more with distinct texts, got {self.texts}"
            )
        if start is not None and start not in self.values:
            raise ValueError(f"start must be one of the values of {label!r}, got {start!r}")
        self.start = 0 if start is None else self.values.index(start)

    def get_checked_indices(self) -> Sequence[int]:
        """Return the indices of the values at which stored frames are checked."""
        return range(len(self.values))


class Slider(Control):
    """A slider over numbers, each displayed in the format `fmt`."""

    def __init__(
        self, label: str, values: Iterable[float], *, start: float | None = None, fmt: str = "g"
    ) -> None:
        values = list(values)
        texts = [format(value, fmt) for value in values]
        super().__init__(label, values, texts, start)

    def get_checked_indices(self) -> Sequence[int]:
        """Return the indices of the two endpoints."""
        return (0, len(self.values) - 1)


class Choice(Control):
    """A menu of strings, or of the keys of a mapping from each value to its text."""

    def __init__[T: Hashable](
        self, label: str, values: Sequence[str] | Mapping[T, str], *, start: T | None = None
    ) -> None:
        texts = values.values() if isinstance(values, Mapping) else values
        super().__init__(label, values, texts, start)


class Frame(NamedTuple):
    """The image and the note that an explorer displays at one setting."""

    image: Image.Image
    note: str

    def encode_webp(self) -> bytes:
        """Return the image as a lossy WebP file."""
        return encode_image(self.image, "webp", quality=72, method=4)


class Explorer:
    """A drawing function, and a control for each of its keyword arguments."""

    def __init__(self, draw: DrawFunction, controls: Mapping[str, Control]) -> None:
        if not 1 <= len(controls) <= MAX_CONTROL_COUNT:
            raise ValueError(
                f"controls must have 1 to {MAX_CONTROL_COUNT} entries, got {len(controls)}"
            )
        self.draw = _bind_to_globals_snapshot(draw)
        self.controls = list(controls.values())
        self.initial_setting = tuple(control.start for control in self.controls)
        self._argument_names = list(controls)

    def list_settings(self) -> list[Setting]:
        """Return every setting, with the last control varying fastest."""
        index_ranges = [range(len(control.values)) for control in self.controls]
        return list(itertools.product(*index_ranges))

    def list_checked_settings(self) -> list[Setting]:
        """Return the initial setting, and every combination of slider endpoints and menu items."""
        checked_indices = [control.get_checked_indices() for control in self.controls]
        return sorted({self.initial_setting, *itertools.product(*checked_indices)})

    def get_arguments(self, setting: Setting) -> dict[str, object]:
        """Return the keyword arguments of the drawing function at `setting`."""
        values = [
            control.values[index] for control, index in zip(self.controls, setting, strict=True)
        ]
        return dict(zip(self._argument_names, values, strict=True))

    def render_frame(self, setting: Setting) -> Frame:
        """Call the drawing function at `setting`, and rasterise its figure."""
        arguments = self.get_arguments(setting)
        try:
            result = self.draw(**arguments)
            fig, note = result if isinstance(result, tuple) else (result, "")
            if not isinstance(fig, Figure):
                raise TypeError(f"draw must return a figure or (figure, text), got {result!r}")
            return Frame(image=rasterize_figure(fig, dpi=_FRAME_DPI), note=note)
        except Exception as error:
            error.add_note(f"The explorer called draw with {arguments}.")
            raise


def _bind_to_globals_snapshot(draw: DrawFunction) -> DrawFunction:
    """Copy `draw`, and the functions that share its globals, onto a snapshot of those globals.

    Otherwise a later cell that rebinds a name such as ``D`` would change this explorer.
    """
    if not isinstance(draw, FunctionType):
        return draw
    snapshot = dict(draw.__globals__)

    def rebind_function(function: FunctionType) -> FunctionType:
        return FunctionType(
            function.__code__,
            snapshot,
            name=function.__name__,
            argdefs=function.__defaults__,
            closure=function.__closure__,
            kwdefaults=function.__kwdefaults__,
        )

    for name, value in snapshot.items():
        if isinstance(value, FunctionType) and value.__globals__ is draw.__globals__:
            snapshot[name] = rebind_function(value)
    return rebind_function(draw)
