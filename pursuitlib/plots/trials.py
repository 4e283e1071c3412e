"""Results of repeated trials, with their confidence intervals."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ..core.types import Array
from ..experiments.measures import Interval, mean_interval
from .canvas import BookFigure, figure
from .style import INK, MUTED, get_curve_style, line_style

_BASELINE_STYLES = {
    "gomp_short": line_style("gomp", label="gOMP, K atoms"),
    "omp_identity": {"label": "OMP on [D I]", "color": MUTED, "marker": "x"},
    "zero": {"label": "Zero", "color": INK, "marker": "|"},
}
_MAX_ROUNDING_ERROR = 1e-9


def _get_method_style(method: str) -> dict[str, Any]:
    """Return the line style of a solver, or of a baseline in the recovery experiments."""
    return _BASELINE_STYLES.get(method) or get_curve_style(method)


def label(method: str) -> str:
    """Return the display name of a solver or baseline."""
    return _get_method_style(method)["label"]


def plus_minus(trials: ArrayLike, between: str = " ") -> str:
    """Format the mean and its 95% margin, to two decimals or the margin's first non-zero digit.

    A mean that is only rounding error is formatted as 0.

    >>> plus_minus([0.1, 0.11, 0.12] * 5), plus_minus([1e-15, 3e-16])
    ('0.110 ±0.005', '0')
    """
    interval = mean_interval(trials)
    mean = float(interval.mean)
    margin = float(interval.high) - mean
    if abs(mean) < _MAX_ROUNDING_ERROR and margin < _MAX_ROUNDING_ERROR:
        return "0"
    margin_exponent = math.floor(np.log10(max(margin, _MAX_ROUNDING_ERROR)))
    decimal_count = max(2, -margin_exponent)
    return f"{mean:.{decimal_count}f}{between}±{margin:.{decimal_count}f}"


def band(ax: Axes, x: ArrayLike, interval: Interval, method: str, **overrides: Any) -> None:
    """Plot a method's mean against `x`, with its confidence `interval` shaded."""
    (line,) = ax.plot(x, interval.mean, **(_get_method_style(method) | overrides))
    ax.fill_between(x, interval.low, interval.high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.grid(True)


def strips(
    errors: Mapping[str, Array], xlabel: str, limits: tuple[float, float], mark: float
) -> BookFigure:
    """Draw a strip plot of each method's `errors`, with its median, and a line at `mark`.

    The axis is logarithmic. Errors below its `limits` are drawn at the lower limit.
    """
    lower_limit, _ = limits

    def format_tick(value: float, _tick_index: int) -> str:
        if np.isclose(value, lower_limit):
            return f"≤ {value:g}"
        return f"{value:g}"

    fig, ax = figure(height=0.9 + 0.33 * len(errors))
    for row, (method, method_errors) in enumerate(errors.items()):
        clipped_errors = np.maximum(method_errors, lower_limit)
        offsets = np.linspace(-0.25, 0.25, len(method_errors))
        color = _get_method_style(method)["color"]
        ax.plot(clipped_errors, row + offsets, ".", color=color, alpha=0.7, clip_on=False)
        median = np.median(clipped_errors)
        ax.vlines(median, row - 0.4, row + 0.4, color=INK, zorder=3, clip_on=False)
    ax.set_yticks(range(len(errors)), [label(method) for method in errors])
    ax.set(xscale="log", xlim=limits, ylim=(len(errors) - 0.5, -0.5), xlabel=xlabel)
    ax.xaxis.set_major_formatter(format_tick)
    ax.axvline(mark, color=INK, linestyle=":", linewidth=1)
    ax.minorticks_off()
    ax.grid(True, axis="x")
    return fig
