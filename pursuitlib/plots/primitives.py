"""The plots that most chapters need: images, matrices, patches, sparse codes and curves."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike

from ..core.types import Array
from .canvas import FIGURE_WIDTH_INCHES, BookFigure, figure
from .style import INK, get_curve_style

_MISSING_PIXEL_COLOR = "#27496d"  # A blue, which no greyscale image contains.


def show_image(
    ax: Axes,
    image: ArrayLike,
    title: str = "",
    *,
    observed: ArrayLike | None = None,
    vmin: float = 0,
    vmax: float = 255,
) -> AxesImage:
    """Draw a greyscale or colour image. Pixels that are NaN or not `observed` are blue."""
    intensities = np.clip((np.asarray(image, float) - vmin) / (vmax - vmin), 0, 1)
    rgb = np.dstack([intensities] * 3) if intensities.ndim == 2 else intensities[..., :3]
    missing = np.isnan(rgb).any(axis=-1)
    if observed is not None:
        missing |= ~np.atleast_3d(np.asarray(observed, bool)).all(axis=-1)
    rgb[missing] = to_rgb(_MISSING_PIXEL_COLOR)
    ax.set_title(title)
    ax.set_axis_off()
    return ax.imshow(np.round(255 * rgb).astype(np.uint8))


def image_row(
    images: Mapping[str, ArrayLike], *, ncols: int | None = None, **options: Any
) -> BookFigure:
    """Draw `images` under their titles, `ncols` per row. `options` go to `show_image`."""
    ncols = ncols or len(images)
    nrows = math.ceil(len(images) / ncols)
    first_image = next(iter(images.values()))
    image_height, image_width = np.shape(first_image)[:2]
    title_line_count = max(title.count("\n") + 1 for title in images)
    title_height = 0.12 + 0.2 * title_line_count
    row_height = FIGURE_WIDTH_INCHES / ncols * image_height / image_width + title_height
    fig, axes = figure(nrows, ncols, height=nrows * row_height, squeeze=False)
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, (title, image) in zip(axes.flat, images.items(), strict=False):
        show_image(ax, image, title, **options)
    return fig


def show_matrix(
    ax: Axes, matrix: ArrayLike, title: str = "", *, limit: float | None = None, **imshow: Any
) -> AxesImage:
    """Draw signed values: red above zero and blue below, saturating at `limit`."""
    limit = limit or float(np.nanmax(np.abs(matrix)))
    ax.set_title(title)
    ax.spines[:].set_visible(True)
    return ax.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit, **imshow)


def tile(patches: ArrayLike, ncols: int) -> Array:
    """Arrange flattened square `patches`, one per row, in a mosaic with NaN separators.

    >>> tile(np.ones((6, 64)), ncols=3).shape
    (17, 26)
    """
    patch_count, pixel_count = np.shape(patches)
    side = math.isqrt(pixel_count)
    nrows = math.ceil(patch_count / ncols)
    padded_patches = np.full((nrows * ncols, side + 1, side + 1), np.nan)
    padded_patches[:patch_count, :side, :side] = np.reshape(patches, (patch_count, side, side))
    mosaic = np.block([list(row) for row in np.split(padded_patches, nrows)])
    return mosaic[:-1, :-1]


def draw_stems(
    ax: Axes, coef: ArrayLike, *, color: str = INK, marker: str = "o", **line_options: Any
) -> None:
    """Draw the non-zero entries of `coef` as stems. Accepts the keywords from `line_style`."""
    coef = np.asarray(coef)
    support = np.flatnonzero(coef)
    ax.axhline(0, color="#bbbbbb", linewidth=0.8, zorder=0)
    ax.vlines(support, 0, coef[support], color=color, linewidth=1.2)
    ax.plot(support, coef[support], linestyle="none", color=color, marker=marker, **line_options)
    ax.set_xlim(-0.02 * len(coef) - 0.5, 1.02 * len(coef) - 0.5)


def curves(
    x: ArrayLike,
    lines: Mapping[str, ArrayLike],
    xlabel: str,
    ylabel: str,
    *,
    ax: Axes | None = None,
    **settings: Any,
) -> Figure | SubFigure:
    """Plot each of `lines` against `x`, and return the figure.

    A key that names a solver selects its style, and any other key is the label. `settings`,
    such as ``yscale="log"``, go to ``ax.set``.
    """
    if ax is None:
        _, ax = figure()
    for name, y in lines.items():
        ax.plot(x, y, **get_curve_style(name))
    ax.set(xlabel=xlabel, ylabel=ylabel, **settings)
    ax.grid(True)
    if len(lines) > 1:
        ax.legend()
    return ax.figure
