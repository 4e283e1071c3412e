"""The frame archives: their layout on the site, and the detection of stale frames."""

import json
from zipfile import ZipFile

import numpy as np
import pytest
from bs4 import BeautifulSoup

from pursuitbook.site.explorers import publish_explorer
from pursuitlib.experiments import photograph
from pursuitlib.plots import BookFigure
from pursuitlib.widgets import Choice, Explorer, Slider, explore
from pursuitlib.widgets.frames import find_stale_frames, make_archive_name, save_frames
from tests.widgets.drawing import MARKUP, draw_arguments


def publish_page(explorer, site_directory):
    archive_path = site_directory / "example.zip"
    save_frames(explorer, archive_path)
    return BeautifulSoup(publish_explorer(archive_path, site_directory), "html.parser")


def test_frames_are_ordered_with_the_last_control_fastest(tmp_path):
    controls = {
        "a": Slider("A", [1, 2], start=2),
        "b": Choice("B", {"x": "First", "y": "Second"}),
        "c": Slider("C", [7, 8, 9], start=8),
    }
    page = publish_page(Explorer(draw_arguments, controls), tmp_path)
    notes = json.loads(page.script.string)["notes"]
    assert notes == [f"{a} {b} {c}" for a in "12" for b in "xy" for c in "789"]
    assert len({path.read_bytes() for path in tmp_path.glob("_frames/example/*.webp")}) == 12
    assert page.p.text == "2 x 8"
    assert page.img["src"] == "../_frames/example/7.webp"


def test_labels_and_notes_are_html_escaped(tmp_path):
    explorer = Explorer(draw_arguments, {"a": Choice(MARKUP, [MARKUP, "plain"])})
    page = publish_page(explorer, tmp_path)
    assert page.b is None
    assert page.span.text == page.option.text == page.p.text == MARKUP
    assert json.loads(page.script.string)["notes"][0] == MARKUP


def draw_sample(text="6.1", note="Note", color="#ff0000", width=2):
    fig = BookFigure(figsize=(width, 0.5))
    fig.text(0.1, 0.4, text)
    fig.text(0.5, 0.4, "■", color=color, fontsize=20)
    return fig, note


@pytest.fixture
def run_explorer(tmp_path, monkeypatch):
    """Return a function that runs an explorer with nine checked frames in a static mode.

    Its `overrides` map a setting to the arguments of `draw_sample` at that setting.
    """
    monkeypatch.setenv("PURSUITLIB_FRAMES", str(tmp_path))

    def run_in_mode(mode, overrides):
        def draw(a, b):
            return draw_sample(**overrides.get((a, b), {}))

        monkeypatch.setenv("PURSUITLIB_EXPLORERS", mode)
        explore(draw, a=Slider("A", [1, 2, 3], start=2), b=Choice("B", ["w", "x", "y", "z"]))

    return run_in_mode


@pytest.mark.parametrize(
    ("setting", "change", "message"),
    [
        pytest.param((3, "z"), {"text": "6.2"}, "a pixel differs", id="digit"),
        pytest.param((2, "w"), {"text": "6.2"}, "a pixel differs", id="initial_frame"),
        pytest.param((1, "x"), {"color": "#008200"}, "a pixel differs", id="equal_luminance"),
        pytest.param((1, "w"), {"note": "Other"}, "the note is 'Other'", id="note"),
        pytest.param((3, "y"), {"width": 3}, "the size is (360, 60)", id="size"),
    ],
)
def test_check_fails_on_one_stale_frame(run_explorer, setting, change, message):
    run_explorer("store", overrides={})
    with pytest.raises(AssertionError, match="are stale") as exception_info:
        run_explorer("check", overrides={setting: change})
    _, description = str(exception_info.value).splitlines()
    a, b = setting
    assert description.startswith(f"{{'a': {a}, 'b': {b!r}}}: {message}")


def test_check_fails_without_an_archive(run_explorer):
    with pytest.raises(AssertionError, match="the archive does not exist"):
        run_explorer("check", overrides={})


def test_store_replaces_a_stale_archive(run_explorer, tmp_path):
    overrides = {(3, "z"): {"text": "6.2"}}
    run_explorer("store", overrides={})
    (archive_path,) = tmp_path.iterdir()
    stale_content = archive_path.read_bytes()
    run_explorer("store", overrides)
    assert archive_path.read_bytes() != stale_content
    run_explorer("check", overrides)


def test_rounding_differences_are_within_tolerance(tmp_path):
    def make_explorer(pixels):
        def draw(a):
            fig = BookFigure(figsize=(2, 2))
            fig.figimage(pixels, cmap="gray", vmin=0, vmax=255)
            return fig

        return Explorer(draw, {"a": Slider("A", [1, 2])})

    pixels = photograph("camera")[100:340, 150:390]
    archive_path = tmp_path / "example.zip"
    save_frames(make_explorer(pixels), archive_path)
    explorer = make_explorer(pixels + np.random.default_rng(0).integers(-1, 2, pixels.shape))
    initial_frame = explorer.render_frame(explorer.initial_setting)
    with ZipFile(archive_path) as archive:
        assert initial_frame.encode_webp() != archive.read("0.webp")
    assert find_stale_frames(explorer, archive_path, initial_frame) == []


def test_archive_name_depends_on_the_source_and_the_controls():
    explorers = [
        Explorer(draw_arguments, {"a": Slider("Noise σ", [1, 2])}),
        Explorer(draw_arguments, {"a": Slider("Noise σ", [1, 3])}),
        Explorer(draw_sample, {"a": Slider("Noise σ", [1, 2])}),
    ]
    names = {make_archive_name(explorer) for explorer in explorers}
    assert len(names) == 3
    assert all(name.startswith("noise-") for name in names)
