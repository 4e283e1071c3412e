"""Figures of two-dimensional Gaussians, and of the augmented system."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from ..core.types import Array
from .canvas import BookFigure, figure
from .primitives import show_matrix
from .style import ACCENT, COLORS, INK, LABELS, MUTED, line_style

type Gaussian = tuple[Array, Array]  # The mean and the covariance.


def _draw_ellipses(
    ax: Axes, gaussian: Gaussian, color: str, label: str, linestyle: str = "-"
) -> None:
    """Draw the contours at one and two standard deviations from the mean."""
    mean, covariance = gaussian
    angles = np.linspace(0, 2 * np.pi, 400)
    offsets = np.linalg.cholesky(covariance) @ [np.cos(angles), np.sin(angles)]
    inner_contour = mean[:, None] + offsets
    outer_contour = mean[:, None] + 2 * offsets
    for contour in (inner_contour, outer_contour):
        ax.fill(*contour, color=color, alpha=0.16, linewidth=0)
    ax.plot(*outer_contour, color=color, label=label, linewidth=1.4, linestyle=linestyle)


def _set_coefficient_axes(ax: Axes, limits: tuple[float, float]) -> None:
    ax.set(xlim=limits, ylim=limits, xlabel="$x_0$", ylabel="$x_1$", aspect="equal")


def error_clouds(errors: Mapping[str, Array], titles: Mapping[str, str]) -> BookFigure:
    """Draw a scatter plot of each solver's `errors` in two coefficients, one trial per row."""
    fig, axes = figure(1, len(errors), height=3.6, sharey=True)
    axis_limit = 1.05 * max(np.abs(error).max() for error in errors.values())
    for ax, (solver, error) in zip(axes, errors.items(), strict=True):
        ax.scatter(*error.T, s=6, color=COLORS[solver], alpha=0.5, linewidths=0)
        _set_coefficient_axes(ax, (-axis_limit, axis_limit))
        ax.set(title=titles[solver], xlabel="error in $x_0$", ylabel="error in $x_1$")
        ax.grid(True)
        ax.label_outer()
    return fig


def bayes(prior: Gaussian, likelihood: Gaussian, posterior: Gaussian, x: Array) -> BookFigure:
    """Plot the prior, likelihood and posterior of two coefficients whose true values are `x`."""
    least_squares_estimate, _ = likelihood
    map_estimate, _ = posterior
    fig, ax = figure(height=3.9)
    _draw_ellipses(ax, prior, MUTED, "Prior", linestyle="--")
    _draw_ellipses(ax, likelihood, COLORS["omp"], "Likelihood", linestyle=":")
    _draw_ellipses(ax, posterior, COLORS["camp"], "Posterior")
    ax.plot(*least_squares_estimate, linestyle="", **line_style("omp", label="Least squares"))
    map_style = line_style("camp", label="MAP estimate", markeredgecolor=INK)
    ax.plot(*map_estimate, linestyle="", **map_style)
    ax.plot(*x, "*", color=INK, markersize=11, label="Truth")
    points = np.array([least_squares_estimate, map_estimate, x])
    _set_coefficient_axes(ax, (min(-2, points.min() - 1), max(7.5, points.max() + 1)))
    ax.legend(loc="center left", bbox_to_anchor=(1.03, 0.5))
    return fig


def marginal_and_conditional(joint: Gaussian, beliefs: Mapping[str, Gaussian]) -> BookFigure:
    """Plot a `joint` prior on two coefficients, and each solver's prior on the first alone."""
    fig, (joint_ax, density_ax) = figure(1, 2, height=3.2)
    limits = (-1.5, 5)
    _draw_ellipses(joint_ax, joint, MUTED, "Prior")
    joint_ax.axhline(0, color=COLORS["map_omp"], linestyle="--")
    joint_ax.text(4.9, 0.15, "$x_1 = 0$", ha="right")
    _set_coefficient_axes(joint_ax, limits)
    grid = np.linspace(*limits, 300)
    for (solver, (mean, covariance)), linestyle in zip(beliefs.items(), ("-", "--"), strict=True):
        variance = covariance.item()
        density = np.exp(-((grid - mean.item()) ** 2) / (2 * variance))
        density /= np.sqrt(2 * np.pi * variance)
        density_ax.plot(grid, density, linestyle, color=COLORS[solver], label=LABELS[solver])
    density_ax.set(xlabel="$x_0$", ylabel="density")
    density_ax.legend()
    return fig


def stacked_system(D_aug: Array, y_aug: Array) -> BookFigure:
    """Draw the augmented dictionary and signal, with a line between the data and prior rows."""
    row_count, atom_count = D_aug.shape
    data_row_count = row_count - atom_count
    fig, (dictionary_ax, signal_ax) = figure(1, 2, height=4.4, width_ratios=[14, 1], sharey=True)
    limit = np.abs(D_aug).max()
    heatmap = show_matrix(dictionary_ax, D_aug, r"$\tilde D$", limit=limit, aspect="auto")
    show_matrix(signal_ax, y_aug[:, None], r"$\tilde y$", limit=limit, aspect="auto")
    for ax in (dictionary_ax, signal_ax):
        ax.axhline(data_row_count - 0.5, color=ACCENT)
    dictionary_ax.set(xlabel="atom $j$", xticks=range(0, atom_count, 5))
    dictionary_ax.set_yticks(
        [data_row_count / 2, (data_row_count + row_count) / 2],
        [f"{data_row_count} data\nrows", f"{atom_count} prior\nrows"],
    )
    signal_ax.set_xticks([])
    fig.colorbar(
        heatmap, ax=[dictionary_ax, signal_ax], label="entry", aspect=30, pad=0.08, extend="both"
    )
    return fig
