"""Figures of greedy pursuits: iterates, selection scores and phase diagrams."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import LogNorm
from numpy.typing import ArrayLike

from ..core.types import Array
from ..solution import Solution
from .canvas import BookFigure, figure
from .signals import compare_code
from .style import ACCENT, COLORS, INK, LABELS, MUTED, line_style

_MAX_ROUNDING_SCORE = 1e-20  # After an exact fit, the scores are rounding error below this.
_MIN_RELATIVE_SCORE = 1e-4  # The lower limit of the logarithmic colour scale.


def paths(D: Array, y: Array, walks: Mapping[str, Array]) -> BookFigure:
    """Plot each solver's successive estimates of `y`, in the plane of the two atoms of `D`."""
    fig, axes = figure(1, len(walks), height=3.6, sharey=True)
    for ax, (solver, estimates) in zip(axes, walks.items(), strict=True):
        for atom_index, atom in enumerate(D.T):
            ax.axline((0, 0), atom, color="#dddddd", linewidth=1, zorder=0)
            ax.arrow(0, 0, *0.45 * atom, color=INK, width=0.012, head_width=0.06, zorder=3)
            label_offset = (-6, -16) if atom_index == 0 else (-20, 6)
            ax.annotate(f"$d_{atom_index}$", 0.5 * atom, label_offset, textcoords="offset points")
        ax.plot(*estimates.T, **line_style(solver, markersize=4))
        ax.plot(*np.transpose([estimates[-1], y]), ":", color=MUTED)
        ax.plot(*y, "*", color=INK, markersize=13)
        ax.annotate("$y$", y, (8, 5), textcoords="offset points")
        ax.set(title=LABELS[solver], xlabel="sample 0", aspect="equal")
        ax.set(xlim=(-0.3, 1.5), ylim=(-0.25, 1.5))
    axes[0].set_ylabel("sample 1")
    return fig


def step(x: Array, solution: Solution, scores: Array, solver: str) -> BookFigure:
    """Plot the current code against the true code `x`, above the `scores` for the next step."""
    fig, (code_ax, score_ax) = figure(2, height=4, sharex=True)
    compare_code(code_ax, x, solution.coef, solver)
    code_ax.set_xlabel("")
    scores = np.where(scores > _MAX_ROUNDING_SCORE, scores, 0)
    support = solution.support
    score_ax.vlines(range(len(x)), 0, scores, color=MUTED, linewidth=3)
    score_ax.plot(support, scores[support], linestyle="", **line_style(solver, label="Chosen"))
    if scores.any():
        next_atom = np.argmax(scores)
        score_ax.plot(next_atom, scores[next_atom], "*", color=ACCENT, markersize=12, label="Next")
    score_scale = scores.max() or 1
    score_ax.set(xlabel="atom $j$", ylabel="score", ylim=(-0.08 * score_scale, 1.45 * score_scale))
    score_ax.legend(loc="upper right", ncols=2, borderaxespad=0)
    return fig


def phase_diagrams(sizes: Array, sparsities: Array, rates: Mapping[str, ArrayLike]) -> BookFigure:
    """Plot four solvers' recovery `rates`, each of shape (len(sparsities), len(sizes))."""
    fig, axes = figure(2, 2, height=5.2, sharex=True, sharey=True)
    for ax, (solver, rate) in zip(axes.flat, rates.items(), strict=True):
        mesh = ax.pcolormesh(sizes, sparsities, rate, cmap="cividis", vmin=0, vmax=1)
        ax.contour(sizes, sparsities, rate, [0.5], colors="white", linewidths=1.5)
        ax.set(title=LABELS[solver], xlabel="samples $N$", ylabel="atoms $K$")
        ax.label_outer()
    fig.colorbar(mesh, ax=axes, label="share recovered", shrink=0.7)
    return fig


def score_histories(histories: Mapping[str, tuple[Array, Array]]) -> BookFigure:
    """Plot each solver's scores, one row per step, from its pair of scores and support.

    The columns are the support in order of selection, so the lower triangle holds the scores
    of atoms that are already selected. Each row is divided by its maximum, and a cross marks
    a step at which a selected atom has that maximum.
    """
    fig, axes = figure(1, len(histories), height=3.1, sharey=True)
    for ax, (solver, (scores, support)) in zip(axes, histories.items(), strict=True):
        relative_scores = (scores / scores.max(axis=1, keepdims=True))[:, support]
        heatmap = ax.imshow(
            relative_scores.clip(_MIN_RELATIVE_SCORE),
            cmap="Blues",
            norm=LogNorm(_MIN_RELATIVE_SCORE, 1),
            extent=(0.5, len(support) + 0.5, len(scores) - 0.5, -0.5),
        )
        selected = _make_selection_mask(scores, support)
        best_is_selected = selected[np.arange(len(scores)), scores.argmax(axis=1)]
        reselection_steps = np.flatnonzero(best_is_selected)
        selection_orders = relative_scores.argmax(axis=1)[reselection_steps] + 1
        ax.plot(selection_orders, reselection_steps, "x", color=COLORS["camp"], markeredgewidth=2)
        ax.set(title=LABELS[solver], xlabel="order chosen", xticks=range(1, len(support) + 1, 2))
        ax.spines[:].set_visible(True)
    axes[0].set(ylabel="steps taken", yticks=range(0, len(scores), 2))
    fig.colorbar(heatmap, ax=axes, location="bottom", shrink=0.6, label="score / highest score")
    return fig


def best_scores(scores: Array, support: Sequence[int], solver: str) -> BookFigure:
    """Plot the maximum score of the selected atoms and of the other atoms, after each step."""
    selected = _make_selection_mask(scores, support)
    steps = np.arange(1, len(scores))
    min_score = 1e-6 * scores.max()
    best_selected = np.where(selected, scores, 0).max(axis=1)[steps].clip(min_score)
    best_unselected = np.where(selected, 0, scores).max(axis=1)[steps].clip(min_score)
    fig, ax = figure()
    ax.semilogy(steps, best_unselected, "--", color=INK, label="Best new atom")
    ax.semilogy(steps, best_selected, **line_style(solver, label="Best chosen atom"))
    score_limits = (min_score / 2, 3 * scores.max())
    ax.set(xlabel="steps taken", ylabel="score", ylim=score_limits, xticks=steps)
    ax.axhline(min_score, color=MUTED, linewidth=0.8, label="This score or less")
    fig.legend(loc="outside upper right", ncols=3)
    return fig


def _make_selection_mask(scores: Array, support: Sequence[int] | Array) -> Array:
    """Return a mask in the shape of `scores` whose row k is True at ``support[:k]``."""
    selected = np.zeros(scores.shape, bool)
    for step_count in range(len(scores)):
        selected[step_count, support[:step_count]] = True
    return selected
