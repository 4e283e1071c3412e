"""Audio players that share one gain, so that their clips can be compared."""

import base64
import io
from collections.abc import Mapping
from html import escape

import numpy as np
from IPython.display import display
from numpy.typing import ArrayLike
lazy from scipy.io import wavfile

from ..core.types import Array
from .environment import get_static_mode

# Of 16-bit samples, with headroom for the overshoot of a browser's resampling.
_PEAK_AMPLITUDE = 0.9 * 2**15
_GRID_STYLE = (
    "display:grid;gap:0.6em 1.5em;grid-template-columns:repeat(auto-fill,minmax(15em,1fr))"
)


def listen(clips: Mapping[str, ArrayLike], rate: int) -> None:
    """Display a labelled player for each of `clips`, at `rate` samples per second.

    The book's tools store a notice instead, because the last bit of a sample may differ between
    processors. The site takes the players from the notice's metadata, which nbval does not compare.
    """
    html = players_html(clips, rate)
    labels = "; ".join(clips)
    if get_static_mode() is None:
        display({"text/html": html, "text/plain": f"Players: {labels}"}, raw=True)
    else:
        notice = f"*Run the chapter to get its players: {labels}.*"
        display({"text/markdown": notice}, raw=True, metadata={"players": html})


def players_html(clips: Mapping[str, ArrayLike], rate: int) -> str:
    """Render a labelled player for each of `clips`, normalised by the peak of all the clips."""
    if not clips:
        raise ValueError(f"clips must have at least one entry, got {clips!r}")
    waveforms = {label: _validate_clip(label, clip) for label, clip in clips.items()}
    peak = max(np.abs(samples).max() for samples in waveforms.values()) or 1.0
    players = "".join(
        _render_player(label, samples / peak * _PEAK_AMPLITUDE, rate)
        for label, samples in waveforms.items()
    )
    return f'<div class="players" style="{_GRID_STYLE}">{players}</div>'


def _validate_clip(label: str, clip: ArrayLike) -> Array:
    samples = np.asarray(clip, float)
    requirement = f"clips[{label!r}] must be one channel of finite samples"
    if samples.ndim != 1 or samples.size == 0:
        raise ValueError(f"{requirement}, got shape {samples.shape}")
    non_finite_samples = samples[~np.isfinite(samples)]
    if non_finite_samples.size > 0:
        raise ValueError(f"{requirement}, got {non_finite_samples[0]}")
    return samples


def _render_player(label: str, samples: Array, rate: int) -> str:
    buffer = io.BytesIO()
    wavfile.write(buffer, rate, samples.round().astype("<i2"))
    data_url = "data:audio/wav;base64," + base64.b64encode(buffer.getvalue()).decode()
    return (
        f'<div><div>{escape(label)}</div><audio controls aria-label="{escape(label)}" '
        f'style="display:block;width:100%" src="{data_url}"></audio></div>'
    )
