"""Axis-aligned rectangles, as indices into an image plane."""

from typing import NamedTuple


class Box(NamedTuple):
    """A rectangle: `plane[box]` or `image[:, *box]`. It may extend past the bottom and right."""

    rows: slice
    columns: slice

    @property
    def height(self) -> int:
        return self.rows.stop - self.rows.start

    @property
    def width(self) -> int:
        return self.columns.stop - self.columns.start

    def expand(self, margin: int) -> Box:
        """Add `margin` pixels on each side, stopping at row 0 and column 0."""
        rows, columns = (slice(max(axis.start - margin, 0), axis.stop + margin) for axis in self)
        return Box(rows=rows, columns=columns)

    def make_relative_to(self, outer: Box) -> Box:
        """Return the index of this box in `plane[outer]`."""
        rows, columns = (
            slice(axis.start - origin.start, axis.stop - origin.start)
            for axis, origin in zip(self, outer, strict=True)
        )
        return Box(rows=rows, columns=columns)

    def bisect(self) -> list[Box]:
        """Split the longer side in two. The top or left half is first."""
        if self.height < self.width:
            return [Box(rows=self.rows, columns=half) for half in _bisect_slice(self.columns)]
        return [Box(rows=half, columns=self.columns) for half in _bisect_slice(self.rows)]


def _bisect_slice(axis: slice) -> tuple[slice, slice]:
    middle = (axis.start + axis.stop) // 2
    return slice(axis.start, middle), slice(middle, axis.stop)
