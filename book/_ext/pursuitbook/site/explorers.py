"""Render an explorer as HTML controls and stored frames, which _static/explorer.js switches."""

import json
from html import escape
from pathlib import Path
from typing import TypedDict
from zipfile import ZipFile


class ControlSpec(TypedDict):
    """An item of ``controls`` in the index.json of a frame archive."""

    label: str
    texts: list[str]  # the display text of each value
    start: int  # the index of the initial value
    slider: bool


def _render_slider(control: ControlSpec) -> str:
    texts = control["texts"]
    initial_index = control["start"]
    return (
        f'<input type="range" min="0" max="{len(texts) - 1}" value="{initial_index}">'
        f"<output>{escape(texts[initial_index])}</output>"
    )


def _render_select(control: ControlSpec) -> str:
    options = []
    for index, text in enumerate(control["texts"]):
        selected = " selected" if index == control["start"] else ""
        options.append(f'<option value="{index}"{selected}>{escape(text)}</option>')
    return f"<select>{''.join(options)}</select>"


def _render_control(control: ControlSpec) -> str:
    field = _render_slider(control) if control["slider"] else _render_select(control)
    return f"<label><span>{escape(control['label'])}</span>{field}</label>"


def _compute_initial_frame_index(controls: list[ControlSpec]) -> int:
    """Return the row-major index of the initial values: the last control varies fastest."""
    frame_index = 0
    for control in controls:
        frame_index = frame_index * len(control["texts"]) + control["start"]
    return frame_index


def publish_explorer(archive_path: Path, output_directory: Path) -> str:
    """Extract the frames into `output_directory`, and return HTML for a page one level below it."""
    with ZipFile(archive_path) as archive:
        archive.extractall(output_directory / "_frames" / archive_path.stem)
        manifest = json.loads(archive.read("index.json"))
    controls: list[ControlSpec] = manifest["controls"]
    width, height = manifest["size"]
    frame_index = _compute_initial_frame_index(controls)
    frames_url = f"../_frames/{archive_path.stem}"
    # Escape "<", so that no text in the manifest can close the script element.
    manifest_json = json.dumps(manifest | {"framesUrl": frames_url}).replace("<", "\\u003c")
    labels = ", ".join(control["label"] for control in controls)
    alt_text = escape(f"A figure that changes with: {labels}")
    note = escape(manifest["notes"][frame_index])
    return (
        '<div class="explorer mathjax_ignore">'
        f"{''.join(map(_render_control, controls))}"
        f'<img src="{frames_url}/{frame_index}.webp" width="{width}" height="{height}"'
        f' alt="{alt_text}">'
        f'<p class="explorer-note" aria-live="polite">{note}</p>'
        f'<script type="application/json">{manifest_json}</script></div>'
    )
