"""The book's matplotlib style, and each solver's label, colour and marker."""

from typing import Any

import matplotlib.style
from cycler import cycler

INK = "#222222"  # Text and ground truth.
MUTED = "#8a8a8a"  # Data, guide lines and baselines.
ACCENT = "#AA3377"  # Highlights that belong to no solver.

# Colours from the Okabe-Ito and Tol palettes. The markers differ too, so that no
# comparison depends on colour alone.
_SOLVER_STYLES = {
    "mp": ("MP", "#999933", "v"),
    "omp": ("OMP", "#0072B2", "o"),
    "ols": ("OLS", "#882255", "P"),
    "gomp": ("gOMP", "#56B4E9", "<"),
    "cosamp": ("CoSaMP", "#CC79A7", "X"),
    "htp": ("HTP", "#AA4499", ">"),
    "somp": ("SOMP", "#117733", "d"),
    "camp": ("CAMP", "#E69F00", "s"),
    "map_omp": ("MAP-OMP", "#009E73", "D"),
    "cmp": ("CMP", "#44AA99", "^"),
    "kns_omp": ("KNS-OMP", "#D55E00", "p"),
    "robust_omp": ("Robust OMP", "#332288", "h"),
    "mixture": ("Mixture", "#661100", "*"),
    # Baselines that the chapters implement, or import from other libraries.
    "basis_pursuit": ("Basis pursuit", "#CC3311", "H"),
    "lasso": ("Lasso", "#EE7733", "8"),
    "ista": ("ISTA", "#DDAA33", "1"),
    "fista": ("FISTA", "#997700", "+"),
    "iht": ("IHT", "#6699CC", "2"),
    "sbl": ("SBL", "#994455", "x"),
    "janssen": ("Janssen", "#555555", "3"),
}
LABELS = {solver: label for solver, (label, _, _) in _SOLVER_STYLES.items()}
COLORS = {solver: color for solver, (_, color, _) in _SOLVER_STYLES.items()}


def line_style(solver: str, **overrides: Any) -> dict[str, Any]:
    """Return the ``ax.plot`` keywords for `solver`, updated with `overrides`.

    >>> line_style("map_omp", linestyle="--")
    {'label': 'MAP-OMP', 'color': '#009E73', 'marker': 'D', 'linestyle': '--'}
    """
    label, color, marker = _SOLVER_STYLES[solver]
    return {"label": label, "color": color, "marker": marker} | overrides


def get_curve_style(name: str) -> dict[str, Any]:
    """Return the line style of the solver `name`. Any other `name` is only a label."""
    return line_style(name) if name in _SOLVER_STYLES else {"label": name}


matplotlib.style.use(
    {
        "font.size": 11,
        "axes.titlesize": 11,
        "legend.fontsize": 10,
        "xtick.labelsize": 10,
        "ytick.labelsize": 10,
        "text.color": INK,
        "axes.labelcolor": INK,
        "axes.edgecolor": "#555555",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        # The default cycle excludes the solvers' colours.
        "axes.prop_cycle": cycler(color=[INK, ACCENT, MUTED, "#A6761D", "#6A7FDB"]),
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
        "lines.linewidth": 1.8,
        "lines.markersize": 5,
        "image.cmap": "gray",
        "figure.facecolor": "white",
    }
)
