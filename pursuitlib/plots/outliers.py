"""Figures of robust losses, and of the weights that robust pursuits give to samples."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..core.types import Array
from ..solution import Solution
from .canvas import FIGURE_WIDTH_INCHES, BookFigure, figure
from .primitives import draw_stems
from .style import COLORS, INK, MUTED, line_style

type ErrorFunction = Callable[[Array, float], Array]  # Takes the errors and the power p.


def fits_and_weights(y: Array, clean: Array, fits: Mapping[str, Solution]) -> BookFigure:
    """Plot the samples `y` and each solver's fit, above the weights of the robust solvers."""
    fig, (fit_ax, weight_ax) = figure(2, height=4.2, sharex=True, height_ratios=[3, 1])
    fit_ax.plot(y, ".", color=MUTED, label="Samples")
    for solver, solution in fits.items():
        fit_ax.plot(solution.reconstruction, **line_style(solver, marker=""))
        if solution.weights is not None:
            weight_ax.bar(range(len(y)), solution.weights, color=COLORS[solver])
    fit_ax.plot(clean, ":", color=INK, label="Truth")
    fit_ax.set_ylabel("value")
    weight_ax.set(xlabel="sample", ylabel="weight")
    fig.legend(loc="outside upper center", ncols=4)
    return fig


def loss_and_weight(
    loss: ErrorFunction, weight: ErrorFunction, powers: Sequence[float]
) -> BookFigure:
    """Plot `loss` and its IRLS `weight` against the error, for each of the `powers`."""
    fig, (loss_ax, weight_ax) = figure(1, 2, height=3)
    errors = np.linspace(-4, 4, 400)
    for p, linestyle in zip(powers, (":", "--", "-", "-."), strict=False):
        color = COLORS["kns_omp"]
        label = f"p = {p:g}"
        if p == 2:
            color = COLORS["cmp"]
            label += " (CMP)"
        loss_ax.plot(errors, loss(errors, p), linestyle, color=color, label=label)
        weight_ax.plot(errors, weight(errors, p), linestyle, color=color)
    loss_ax.set(xlabel="error $e/h$", ylabel=r"loss $\rho$")
    weight_ax.set(xlabel="error $e/h$", ylabel="weight $w$", ylim=(0, 2.5))
    fig.legend(loc="outside upper center", ncols=len(powers))
    return fig


def code_and_weights(truth: Array, estimate: Array, noise: Array, weights: Array) -> BookFigure:
    """Plot a code and KNS-OMP's `estimate`, beside each sample's weight against its `noise`."""
    fig, (code_ax, weight_ax) = figure(1, 2, height=3)
    draw_stems(code_ax, estimate, **line_style("kns_omp"))
    support = np.flatnonzero(truth)
    code_ax.plot(
        support, truth[support], "o", color=INK, fillstyle="none", markersize=9, label="Truth"
    )
    y_limit = max(4, 1.1 * np.abs(estimate).max())
    code_ax.set(xlabel="atom", ylabel="coefficient", ylim=(-y_limit, y_limit))
    weight_ax.plot(noise, weights, ".", color=COLORS["kns_omp"], alpha=0.6)
    weight_ax.set_xscale("asinh", linear_width=0.05)
    weight_ax.set_xticks([-1, -0.1, 0, 0.1, 1], ["−1", "−0.1", "0", "0.1", "1"])
    weight_ax.minorticks_off()
    weight_ax.set(xlabel="noise in the sample", ylabel="weight", xlim=(-5, 5), ylim=(-0.05, 1.05))
    fig.legend(loc="outside upper left", ncols=2)
    return fig


def picture_grid(*rows: Mapping[str, Array]) -> BookFigure:
    """Draw `rows` of titled images or weights, each square and flattened, with values in [0, 1]."""
    column_count = len(rows[0])
    row_height = FIGURE_WIDTH_INCHES / column_count + 0.25
    fig, axes = figure(len(rows), column_count, height=len(rows) * row_height, squeeze=False)
    for row, row_axes in zip(rows, axes, strict=True):
        for ax, (title, values) in zip(row_axes, row.items(), strict=True):
            ax.imshow(values.reshape(math.isqrt(values.size), -1), vmin=0, vmax=1)
            ax.set(title=title, xticks=[], yticks=[])
            # A weight of 1 is white, so the image needs a border against the page.
            ax.spines[:].set_visible(True)
    return fig


def code_panels(codes: Mapping[str, tuple[str, Array]], own: int) -> BookFigure:
    """Plot each title's pair of solver and code, highlighting the atom with index `own`.

    The magnitude axis is logarithmic, to show the small coefficients of incorrect atoms.
    """
    fig, axes = figure(math.ceil(len(codes) / 2), 2, height=4.6, sharex=True, sharey=True)
    for ax, (title, (solver, code)) in zip(axes.flat, codes.items(), strict=False):
        ax.axvline(own, color="#dddddd", linewidth=7, zorder=0)
        draw_stems(ax, np.abs(code), **line_style(solver))
        ax.set(title=title, yscale="log", ylim=(1e-6, 5), yticks=[1e-6, 1e-3, 1])
    fig.supxlabel("atom", fontsize="medium")
    fig.supylabel("size of coefficient", fontsize="medium")
    return fig
