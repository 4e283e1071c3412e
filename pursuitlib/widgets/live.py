"""Live ipywidgets for an explorer, and a static fallback for a widget that has no kernel."""

import base64
import html
from collections.abc import Mapping

import ipywidgets
from IPython.display import display

from .explorer import Control, Explorer, Frame, Slider

# JupyterLab saves a widget's view without its model, and displays an error in its place on
# reopening. These rules display the fallback instead, and label widgets whose kernel has stopped.
_LIVE_WIDGET_SELECTOR = ".jp-OutputArea-output > .jupyter-widgets"
_FAILED_WIDGET_SELECTOR = ".jp-OutputArea-output.jupyter-widgets"
_NO_KERNEL_SELECTOR = (
    '.jp-NotebookPanel:has(.jp-Notebook-ExecutionIndicator[data-status="unknown"])'
)
_FALLBACK_STYLESHEET = f"""<style>
.pursuit-stand-in, {_FAILED_WIDGET_SELECTOR}:not(:has(*)) {{ display: none; }}
.jp-OutputArea:not(:has({_LIVE_WIDGET_SELECTOR})) :is(.pursuit-stand-in, .pursuit-stand-in img) {{
  display: block !important;
}}
{_LIVE_WIDGET_SELECTOR}-disconnected::before,
{_NO_KERNEL_SELECTOR} {_LIVE_WIDGET_SELECTOR}::before {{
  content: "The kernel behind these controls has stopped. Run the chapter again.";
  font: bold 1em var(--jp-ui-font-family);
}}
</style>"""


def _build_control_widget(control: Control) -> ipywidgets.Widget:
    is_slider = isinstance(control, Slider)
    widget_class = ipywidgets.SelectionSlider if is_slider else ipywidgets.Dropdown
    return widget_class(
        options=control.texts,
        index=control.start,
        description=control.label,
        style={"description_width": "12em"},
        layout={"width": "95%", "max_width": "36em"},
    )


def build_explorer_widget(explorer: Explorer, initial_frame: Frame) -> ipywidgets.VBox:
    """Build the controls, the image and its note. Each change of a control renders a frame."""
    control_widgets = [_build_control_widget(control) for control in explorer.controls]
    image_widget = ipywidgets.Image(format="webp", layout={"width": "100%", "max_width": "700px"})
    note_widget = ipywidgets.HTML()

    def set_output(webp: bytes, note: str) -> None:
        image_widget.value = webp
        note_widget.value = html.escape(note).replace("\n", "<br>")

    def update_output(_change: object) -> None:
        try:
            frame = explorer.render_frame(tuple(widget.index for widget in control_widgets))
        except Exception as error:
            # Jupyter sends a callback's traceback only to its log console.
            set_output(b"", f"This setting failed with {type(error).__name__}: {error}")
            raise
        set_output(frame.encode_webp(), frame.note)

    set_output(initial_frame.encode_webp(), initial_frame.note)
    for widget in control_widgets:
        widget.observe(update_output, names="index")
    return ipywidgets.VBox([*control_widgets, image_widget, note_widget])


def display_with_fallback(
    widget: ipywidgets.DOMWidget, still_output: Mapping[str, bytes | str], notice: str
) -> None:
    """Display `widget`, or the MIME bundle `still_output` and `notice` if it has no kernel."""
    display(widget._repr_mimebundle_() | dict(still_output), raw=True)
    # An untrusted notebook drops the stylesheet and displays `still_output` itself. The inline
    # style then keeps these copies hidden, so that the fallback adds only the notice.
    image_tags = "".join(
        f'<img alt="" style="display: none" '
        f'src="data:{mime_type};base64,{base64.b64encode(data).decode()}">'
        for mime_type, data in still_output.items()
        if isinstance(data, bytes)
    )
    notice_tag = f"<p><em>{html.escape(notice)}</em></p>"
    fallback = f'<div class="pursuit-stand-in">{image_tags}{notice_tag}</div>'
    display({"text/html": _FALLBACK_STYLESHEET + fallback}, raw=True)
