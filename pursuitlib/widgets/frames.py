"""Store every frame of an explorer in a zip archive for the site, and detect stale frames."""

import hashlib
import inspect
import io
import json
import re
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import numpy as np
from PIL import Image

from .explorer import Explorer, Frame, Slider

# The maximum difference from a stored frame, in levels out of 255, for any channel of any pixel.
# Rounding on another processor changes rendered pixels by a few levels, but the lossy encoder then
# quantises whole blocks differently: by up to 30 levels between processors in the book's frames,
# and up to 47 after random changes of one level. A changed digit or marker differs by over 100.
PIXEL_TOLERANCE = 48

_INDEX_MEMBER_NAME = "index.json"


def make_archive_name(explorer: Explorer) -> str:
    """Return a file name that changes with the controls and the drawing function's source."""
    definition = f"{inspect.getsource(explorer.draw)}{_describe_controls(explorer)}"
    digest = hashlib.sha256(definition.encode()).hexdigest()
    label_words = re.findall("[a-z]+", explorer.controls[0].label.lower())
    return "-".join([*label_words, digest[:8]]) + ".zip"


def save_frames(explorer: Explorer, archive_path: Path) -> None:
    """Render and store every setting. The same frames give the same archive, byte for byte."""
    frames = [explorer.render_frame(setting) for setting in explorer.list_settings()]
    index = {
        "controls": _describe_controls(explorer),
        "notes": [frame.note for frame in frames],
        "size": frames[0].image.size,
    }
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        # A ZipInfo has a fixed timestamp, whereas a member name would get the current time.
        archive.writestr(ZipInfo(_INDEX_MEMBER_NAME), json.dumps(index))
        for frame_index, frame in enumerate(frames):
            archive.writestr(ZipInfo(_make_member_name(frame_index)), frame.encode_webp())
    archive_path.parent.mkdir(exist_ok=True)
    archive_path.write_bytes(buffer.getvalue())


def find_stale_frames(explorer: Explorer, archive_path: Path, initial_frame: Frame) -> list[str]:
    """Render the checked settings, and describe each one that differs from its stored frame.

    `initial_frame` is the frame at the initial setting, which the caller has already rendered.
    """
    if not archive_path.exists():
        return ["the archive does not exist"]
    all_settings = explorer.list_settings()
    descriptions = []
    with ZipFile(archive_path) as archive:
        stored_notes = json.loads(archive.read(_INDEX_MEMBER_NAME))["notes"]
        for setting in explorer.list_checked_settings():
            frame = initial_frame
            if setting != explorer.initial_setting:
                frame = explorer.render_frame(setting)
            frame_index = all_settings.index(setting)
            stored_webp = archive.read(_make_member_name(frame_index))
            difference = _describe_difference(frame, stored_webp, stored_notes[frame_index])
            if difference is not None:
                descriptions.append(f"{explorer.get_arguments(setting)}: {difference}")
    return descriptions


def _describe_difference(frame: Frame, stored_webp: bytes, stored_note: str) -> str | None:
    """Describe how `frame` differs from the stored frame, or return None if they match."""
    if frame.note != stored_note:
        return f"the note is {frame.note!r}, stored as {stored_note!r}"
    webp = frame.encode_webp()
    if webp == stored_webp:
        return None
    image = Image.open(io.BytesIO(webp))
    stored_image = Image.open(io.BytesIO(stored_webp))
    if image.size != stored_image.size:
        return f"the size is {image.size}, stored as {stored_image.size}"
    max_difference = np.abs(np.asarray(image, int) - np.asarray(stored_image, int)).max()
    if max_difference > PIXEL_TOLERANCE:
        return f"a pixel differs by {max_difference} levels, above the tolerance {PIXEL_TOLERANCE}"
    return None


def _describe_controls(explorer: Explorer) -> list[dict[str, object]]:
    """Return the controls as the site reads them. The archive name hashes the result's repr."""
    return [
        {
            "label": control.label,
            "texts": control.texts,
            "start": control.start,
            "slider": isinstance(control, Slider),
        }
        for control in explorer.controls
    ]


def _make_member_name(frame_index: int) -> str:
    return f"{frame_index}.webp"
