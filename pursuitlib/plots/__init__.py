"""The book's figures. Importing this package sets the book's matplotlib style.

This package exports the general helpers. Each topic has its own module.
"""

from .canvas import BookFigure, figure
from .primitives import curves, draw_stems, image_row, show_image, show_matrix, tile
from .prose import glue, source, table
from .style import ACCENT, COLORS, INK, LABELS, MUTED, line_style

__all__ = [
    "ACCENT",
    "COLORS",
    "INK",
    "LABELS",
    "MUTED",
    "BookFigure",
    "curves",
    "draw_stems",
    "figure",
    "glue",
    "image_row",
    "line_style",
    "show_image",
    "show_matrix",
    "source",
    "table",
    "tile",
]
