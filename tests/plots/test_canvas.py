import numpy as np

from pursuitlib import plots


def test_line_plot_is_displayed_as_png():
    fig, ax = plots.figure()
    ax.plot([0, 1])
    assert list(fig._repr_mimebundle_()) == ["image/png"]


def test_incompressible_image_is_displayed_as_jpeg():
    fig = plots.image_row({"Noise": np.random.default_rng(0).uniform(0, 255, (200, 600))})
    assert list(fig._repr_mimebundle_()) == ["image/jpeg"]
