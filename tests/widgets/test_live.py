import pytest
from bs4 import BeautifulSoup

from pursuitlib.widgets import Choice, Explorer, Slider, explore
from pursuitlib.widgets.live import build_explorer_widget
from tests.widgets.drawing import MARKUP, draw_arguments


def build_child_widgets(draw, **controls):
    explorer = Explorer(draw, controls)
    initial_frame = explorer.render_frame(explorer.initial_setting)
    return build_explorer_widget(explorer, initial_frame).children


def test_control_change_renders_a_new_frame():
    slider, image, note = build_child_widgets(draw_arguments, a=Slider("A", [1, 2]))
    initial_webp = bytes(image.value)
    slider.index = 1
    assert note.value == "2"
    assert bytes(image.value) != initial_webp


def test_draw_error_replaces_the_image_until_the_next_change():
    def draw_reciprocal(a):
        return draw_arguments(a=1 / a)

    slider, image, note = build_child_widgets(draw_reciprocal, a=Slider("A", [2, 1, 0]))
    with pytest.raises(ZeroDivisionError):
        slider.index = 2
    assert "ZeroDivisionError" in note.value
    assert not image.value
    slider.index = 1
    assert note.value == "1.0"
    assert image.value


def test_note_is_html_escaped():
    _, _, note = build_child_widgets(draw_arguments, a=Choice(MARKUP, [MARKUP, "plain"]))
    assert BeautifulSoup(note.value, "html.parser").text == MARKUP


def test_explore_renders_only_the_initial_frame(monkeypatch):
    monkeypatch.delenv("PURSUITLIB_EXPLORERS", raising=False)
    calls = []

    def record_call(**arguments):
        calls.append(arguments)
        return draw_arguments(**arguments)

    explore(record_call, a=Slider("A", range(4)), b=Choice("B", ["x", "y", "z"]))
    assert calls == [{"a": 0, "b": "x"}]
