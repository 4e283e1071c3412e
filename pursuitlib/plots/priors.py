"""Heatmaps of a prior's statistics over the atoms of a two-dimensional DCT."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import LogLocator, NullLocator

from ..core.types import Array
from .canvas import BookFigure, figure


def atom_maps(maps: Mapping[str, Array], label: str, *, signed: bool = False) -> BookFigure:
    """Draw each title's values, one per atom, arranged by the atom's two frequencies.

    The `maps` share a colour scale, which is logarithmic unless the values are `signed`.
    """
    fig, axes = figure(1, len(maps), height=3.0, sharey=True, squeeze=False)
    values = np.array(list(maps.values()))
    frequency_count = math.isqrt(values.shape[1])
    max_magnitude = np.nanmax(np.abs(values))
    if signed:
        colormap = "RdBu_r"
        norm = Normalize(-max_magnitude, max_magnitude)
    else:
        colormap = "viridis"
        norm = LogNorm(values.min(), max_magnitude)
    ticks = range(0, frequency_count, 5)
    for ax, title, atom_values in zip(axes[0], maps, values, strict=True):
        grid = atom_values.reshape(frequency_count, frequency_count)
        heatmap = ax.imshow(grid, cmap=colormap, norm=norm)
        ax.set(title=title, xlabel="frequency across", xticks=ticks, yticks=ticks)
    axes[0, 0].set_ylabel("frequency down")
    colorbar = fig.colorbar(heatmap, ax=axes, label=label, shrink=0.85, format="%g")
    if not signed:
        colorbar.locator = LogLocator(subs=(1, 3))
        colorbar.minorlocator = NullLocator()
    return fig
