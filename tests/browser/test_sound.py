"""The audio players of the chapter on sound, on the built site and in JupyterLab."""

import base64
import io
import re

import numpy as np
import pytest
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect
from scipy.io import wavfile

from pursuitlib.widgets.players import players_html
from tests.browser.built_site import PHONE_VIEWPORT, get_page_url

GAP_LABELS = ["Original", "Gaps", "OMP", "MAP-OMP", "Janssen"]
CLICK_LABELS = ["Original", "Clicks", "OMP", "Median filter", "Robust OMP"]
# `play` rejects a clip that cannot be decoded.
PLAY_TO_END = """async audio => {
    audio.playbackRate = 4;
    const ended = new Promise(resolve => audio.onended = resolve);
    await audio.play();
    await ended;
    return {duration: audio.duration, playedDuration: audio.played.end(0)};
}"""
TONE_SOURCE = """\
import numpy as np
from pursuitlib.widgets import listen
tone = np.sin(np.arange(4000) / 3)
listen({"Loud": tone, "Quiet <b>": tone / 4}, 8000)"""


def assert_players_play(group, labels, duration_seconds):
    expect(group.locator("audio")).to_have_count(len(labels))
    assert group.inner_text().split("\n") == labels
    group.get_by_text(labels[0]).click()  # The autoplay policy requires a user gesture.
    expected = {"duration": duration_seconds, "playedDuration": duration_seconds}
    for label in labels:
        audio = group.get_by_label(label, exact=True)
        assert audio.evaluate(PLAY_TO_END) == pytest.approx(expected, abs=1e-3)


def decode_clips(html):
    """Return the samples of each WAV data URL in `html`."""
    payloads = re.findall('base64,([^"]*)', html)
    return [wavfile.read(io.BytesIO(base64.b64decode(payload)))[1] for payload in payloads]


def test_site_players_play_and_fit_a_phone(page):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(get_page_url("sound"))
    gap_players, click_players = page.locator(".players").all()
    assert_players_play(gap_players, GAP_LABELS, duration_seconds=1.5)
    assert_players_play(click_players, CLICK_LABELS, duration_seconds=173 * 128 / 22_050)
    for audio in page.locator("audio").all():
        box = audio.bounding_box()
        assert box["width"] > 250
        assert 0 <= box["x"] <= PHONE_VIEWPORT["width"] - box["width"]

    original, damaged, *restored_clips = decode_clips(gap_players.inner_html())
    gap_mask = original != damaged
    assert 0.19 < gap_mask.mean() < 0.21
    assert not damaged[gap_mask].any()
    for restored in restored_clips:
        # All clips have the same gain, so they are equal outside the gaps.
        assert np.array_equal(restored[damaged != 0], original[damaged != 0])
        assert restored[gap_mask].std() > original.std() / 4


def test_players_play_in_jupyterlab(page, lab):
    lab.write_notebook("tone.ipynb", new_code_cell(TONE_SOURCE))
    lab.open_notebook("tone.ipynb")
    lab.run_all_cells()
    assert_players_play(page.locator(".players"), ["Loud", "Quiet <b>"], duration_seconds=0.5)


def test_loudest_clip_sets_gain_without_clipping():
    loud, quiet = decode_clips(players_html({"loud": [40, -80], "quiet": [10, -20]}, 8000))
    assert loud == pytest.approx(4 * quiet, abs=2)
    assert -(2**15) < loud[1] < -(2**14)


def test_silent_clip_stays_silent():
    (samples,) = decode_clips(players_html({"silence": [0, 0]}, 8000))
    assert not samples.any()


@pytest.mark.parametrize("clips", [{}, {"a": []}, {"a": [np.nan]}, {"a": [[0, 1]]}])
def test_invalid_clips_raise(clips):
    with pytest.raises(ValueError, match="clip"):
        players_html(clips, 8000)
