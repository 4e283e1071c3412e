"""The drawing function and text that the explorer tests share."""

from pursuitlib.plots import BookFigure

MARKUP = '</script><b class="x">&amp;'  # Text that HTML output must escape.


def draw_arguments(**arguments):
    """Return a small figure that displays the values of `arguments`, and the same text as note."""
    text = " ".join(map(str, arguments.values()))
    fig = BookFigure(figsize=(2, 0.5))
    fig.text(0, 0.5, text)
    return fig, text
