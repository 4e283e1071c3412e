import pytest

from pursuitlib.widgets import Choice, Explorer, Slider
from tests.widgets.drawing import draw_arguments

CELL_SOURCE = """
D = 1

def get_dictionary():
    return D

def draw(a):
    return draw_arguments(direct=D, indirect=get_dictionary())
"""


def test_rebinding_a_global_does_not_change_an_explorer():
    namespace = {"draw_arguments": draw_arguments}
    exec(CELL_SOURCE, namespace)
    explorer = Explorer(namespace["draw"], {"a": Slider("A", [1, 2])})
    namespace["D"] = 5
    assert explorer.render_frame((0,)).note == "1 1"


def test_checked_settings_are_the_initial_setting_and_the_endpoints_for_every_menu_item():
    controls = {"a": Slider("A", [1, 2, 3, 4], start=2), "b": Choice("B", ["x", "y", "z"])}
    settings = Explorer(draw_arguments, controls).list_checked_settings()
    assert settings == [(0, 0), (0, 1), (0, 2), (1, 0), (3, 0), (3, 1), (3, 2)]


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (lambda: Slider("A", [1]), r"two or more.*got \['1'\]"),
        (lambda: Slider("A", [0.11, 0.12, 0.5], fmt=".1f"), "distinct texts"),
        (lambda: Slider("A", [1, 2], start=3), "start must be one of .*got 3"),
        (lambda: Explorer(draw_arguments, {}), "controls must have 1 to 3 entries, got 0"),
    ],
)
def test_invalid_argument_raises(construct, message):
    with pytest.raises(ValueError, match=message):
        construct()


def test_draw_that_returns_no_figure_raises():
    explorer = Explorer(lambda a: None, {"a": Slider("A", [1, 2])})
    with pytest.raises(TypeError, match=r"draw must return a figure.*got None"):
        explorer.render_frame((0,))
