"""Display an explorer: as live widgets for a reader, or as a still image for the book's tools."""

from IPython.display import display

from ..plots.canvas import make_mime_bundle
from .environment import get_frame_directory, get_static_mode
from .explorer import Control, DrawFunction, Explorer
from .frames import find_stale_frames, make_archive_name, save_frames
lazy from .live import build_explorer_widget, display_with_fallback


def explore(draw: DrawFunction, **controls: Control) -> None:
    """Display ``draw(**values)`` under one to three controls.

    Parameters
    ----------
    draw : callable
        Takes one keyword for each control. Returns a figure, or a figure and a line of
        plain text to display beneath it.
    **controls : Slider or Choice

    Notes
    -----
    A reader gets live widgets, and only the initial frame is rendered. The book's tools set the
    environment variable ``PURSUITLIB_EXPLORERS``, and get a still image. They also compare the
    initial frame, and every combination of slider endpoints and menu items, with the archive in
    the directory ``PURSUITLIB_FRAMES``. If any of those frames differs, ``store`` rewrites the
    archive and ``check`` raises AssertionError.
    """
    explorer = Explorer(draw, controls)
    initial_frame = explorer.render_frame(explorer.initial_setting)
    labels = ", ".join(control.label for control in explorer.controls)
    still_output = make_mime_bundle(initial_frame.image) | {"text/plain": f"Explorer: {labels}"}
    notice = f"This is a still picture. Run the chapter to get its controls: {labels}."
    static_mode = get_static_mode()
    if static_mode is None:
        display_with_fallback(build_explorer_widget(explorer, initial_frame), still_output, notice)
        return

    archive_path = get_frame_directory() / make_archive_name(explorer)
    stale_frames = find_stale_frames(explorer, archive_path, initial_frame)
    if stale_frames and static_mode == "store":
        save_frames(explorer, archive_path)
    elif stale_frames:
        summary = f"The frames in {archive_path.name} are stale: run `make refresh`."
        raise AssertionError("\n".join([summary, *stale_frames]))
    display(still_output, raw=True, metadata={"frames": archive_path.name})
    display({"text/markdown": f"*{notice}*"}, raw=True)
