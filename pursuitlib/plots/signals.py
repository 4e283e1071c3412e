"""Figures of one-dimensional signals, their codes and dictionaries."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from ..core.types import Array
from ..solution import Solution
from .canvas import BookFigure, figure
from .primitives import draw_stems, show_image, show_matrix, tile
from .style import ACCENT, COLORS, INK, LABELS, MUTED, line_style


def _draw_reconstruction(
    ax: Axes, clean: Array, y: Array, observed: Array, name: str, estimate: Array
) -> None:
    samples = y[observed]
    ax.plot(clean, color="#c4c4c4", linewidth=3.5, label="Truth")
    ax.plot(estimate, color=COLORS.get(name, ACCENT), linewidth=1.4, label=LABELS.get(name, name))
    ax.plot(np.flatnonzero(observed), samples, "o", color=INK, markersize=3.5, label="Samples")
    y_limit = max(1.3 * np.abs(clean).max(), 1.1 * np.abs([*estimate, *samples]).max())
    ax.set(ylabel="value", ylim=(-y_limit, y_limit), xlim=(-1, len(clean)))
    _add_legend_above(ax)


def _add_legend_above(ax: Axes) -> None:
    """Add a one-line legend above `ax`, where it cannot overlap the data."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0, borderpad=0.1)


def fills(clean: Array, y: Array, seen: Array, estimates: Mapping[str, Array]) -> BookFigure:
    """Plot each of the `estimates` of `clean` from the observed samples ``y[seen]``."""
    fig, axes = figure(len(estimates), height=2 * len(estimates), sharex=True)
    for ax, (name, estimate) in zip(axes, estimates.items(), strict=True):
        _draw_reconstruction(ax, clean, y, seen, name, estimate)
    axes[-1].set_xlabel("sample")
    return fig


def compare_code(ax: Axes, x: Array, estimate: Array, solver: str) -> None:
    """Draw a solver's `estimate` as stems, and the true code `x` as open circles."""
    support = np.flatnonzero(x)
    ax.plot(
        support, x[support], "o", color=MUTED, fillstyle="none", markersize=11, label="True code"
    )
    draw_stems(ax, estimate, **line_style(solver))
    y_limit = max(1.45 * np.abs(x).max(), 1.15 * np.abs(estimate).max())
    ax.set(xlabel="atom $j$", ylabel="coefficient", ylim=(-y_limit, y_limit))
    _add_legend_above(ax)


def recovery(clean: Array, x: Array, y: Array, seen: Array, solution: Solution) -> BookFigure:
    """Plot OMP's reconstruction from the observed samples ``y[seen]``, above its code."""
    fig, (signal_ax, code_ax) = figure(2, height=4.2)
    _draw_reconstruction(signal_ax, clean, y, seen, "omp", solution.reconstruction)
    signal_ax.set_xlabel("sample")
    compare_code(code_ax, x, solution.coef, "omp")
    return fig


def codes(named: Mapping[str, Array]) -> BookFigure:
    """Plot each title's code in its own row, on shared axes."""
    fig, axes = figure(len(named), height=1.8 * len(named), sharex=True, sharey=True)
    for ax, (title, code) in zip(axes, named.items(), strict=True):
        draw_stems(ax, code, markersize=2.5)
        ax.set(title=title, ylabel="coefficient")
    axes[-1].set_xlabel("atom $j$")
    return fig


def atoms(D: Array) -> BookFigure:
    """Draw every atom of the two-dimensional DCT `D`, arranged by frequency."""
    pixel_count, atom_count = D.shape
    frequency_count = round(math.sqrt(atom_count))
    tile_pitch = math.isqrt(pixel_count) + 1
    fig, ax = figure(height=5)
    show_matrix(ax, tile(D.T, frequency_count), interpolation="nearest")
    ax.set_facecolor(INK)  # The NaN separators between the atoms are transparent.
    frequencies = np.arange(0, frequency_count, 3)
    for axis, direction in ((ax.xaxis, "horizontal"), (ax.yaxis, "vertical")):
        axis.set_ticks(frequencies * tile_pitch + tile_pitch / 2 - 1, frequencies)
        axis.set_label_text(f"{direction} frequency")
    return fig


def patch_rows(named: Mapping[str, Array], count: int = 10) -> BookFigure:
    """Draw the first `count` patches of each set, in a labelled row."""
    fig, axes = figure(len(named), height=0.62 * len(named))
    for ax, (name, patches) in zip(axes, named.items(), strict=True):
        show_image(ax, tile(patches[:count], count))
        # show_image draws the NaN separators as missing pixels, so cover them in white.
        is_separator = np.isnan(tile(np.zeros_like(patches[:count]), count))
        overlay = np.ones((*is_separator.shape, 4))
        overlay[~is_separator, 3] = 0
        ax.imshow(overlay)
        ax.text(-0.02, 0.5, LABELS.get(name, name), ha="right", va="center", transform=ax.transAxes)
    return fig
