"""Figures that display themselves in a notebook, compactly and without pyplot's global state."""

import io
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

FIGURE_WIDTH_INCHES = 6.4  # At this width, 11-point text is legible on a phone.
_DISPLAY_DPI = 150
_MAX_PNG_BYTES = 90_000  # A larger figure contains photographs, which JPEG compresses better.


def rasterize_figure(fig: Figure, dpi: int) -> Image.Image:
    """Render `fig` as an RGB image."""
    fig.set_dpi(dpi)
    canvas = FigureCanvasAgg(fig)
    canvas.draw()
    return Image.frombytes("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")


def encode_image(image: Image.Image, file_format: str, **encoder_options: int) -> bytes:
    """Return the bytes of `image` in `file_format`."""
    buffer = io.BytesIO()
    image.save(buffer, file_format, **encoder_options)
    return buffer.getvalue()


def make_mime_bundle(image: Image.Image) -> dict[str, bytes]:
    """Encode `image` as a notebook output: PNG if that is small, and otherwise JPEG."""
    png = encode_image(image, "png")
    if len(png) <= _MAX_PNG_BYTES:
        return {"image/png": png}
    return {"image/jpeg": encode_image(image, "jpeg", quality=85, subsampling=0, optimize=True)}


class BookFigure(Figure):
    """A figure that is displayed when it is the last value of a cell."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, bytes]:
        return make_mime_bundle(rasterize_figure(self, dpi=_DISPLAY_DPI))


def figure(
    nrows: int = 1, ncols: int = 1, *, height: float = 3.2, **subplots: Any
) -> tuple[BookFigure, Any]:
    """Create a figure of the book's width and its axes, as ``plt.subplots`` does.

    >>> fig, (left, right) = figure(1, 2, sharey=True)
    >>> fig
    <BookFigure size 640x320 with 2 Axes>
    """
    fig = BookFigure(figsize=(FIGURE_WIDTH_INCHES, height), dpi=100)
    fig.set_layout_engine("constrained", w_pad=0.06, h_pad=0.06)
    return fig, fig.subplots(nrows, ncols, **subplots)
