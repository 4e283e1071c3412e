"""A panel that opens an image, restores it and saves the result."""

import io
from collections.abc import Callable
from typing import NamedTuple

import ipywidgets
import numpy as np
from IPython.display import display

from ..core.types import Array
from ..experiments.damage import DAMAGE, survivors
from ..images import estimate_noise, inpaint
from ..images.files import Photo, find_observed, read_photo, save_photo
from ..plots.photos import compare
from .environment import get_static_mode
from .file_field import FileField, StatusLabel
from .live import display_with_fallback

_NO_KERNEL_NOTICE = "Run this notebook in JupyterLab to get a panel here for your own pictures."
_BUSY_STATUS = "Working..."
_PREVIEW_DPI = 150


class _Restoration(NamedTuple):
    pixels: Array
    original: Photo


class RestorationPanel(ipywidgets.VBox):
    """The file fields, options, buttons and preview that `studio` displays."""

    def __init__(self) -> None:
        self.image_field = FileField("Picture", on_change=self._discard_result)
        self.mask_field = FileField("Mask", on_change=self._discard_result)
        self.denoise_checkbox = ipywidgets.Checkbox(description="Remove noise")
        self.outliers_checkbox = ipywidgets.Checkbox(description="Find unmarked specks")
        self.damage_menu = ipywidgets.Dropdown(
            options=[("None", ""), *((label, kind) for kind, label in DAMAGE.items())],
            description="Simulate new damage",
            style={"description_width": "initial"},
        )
        self.restore_button = ipywidgets.Button(description="Restore", button_style="primary")
        self.save_button = ipywidgets.Button(description="Save")
        self.status = StatusLabel()
        self.preview = ipywidgets.Image(layout={"max_width": "640px"})
        self._captured_output = ipywidgets.Output()
        self._result: _Restoration | None = None
        self._discard_result()
        self.restore_button.on_click(self._handle_restore_click)
        self.save_button.on_click(self._handle_save_click)
        super().__init__(
            [
                self.image_field,
                self.mask_field,
                self.denoise_checkbox,
                self.outliers_checkbox,
                self.damage_menu,
                ipywidgets.HBox([self.restore_button, self.save_button]),
                self.status,
                self._captured_output,
                self.preview,
            ]
        )

    def _discard_result(self) -> None:
        """Discard the result, so that only a result for the selected files can be saved."""
        self._result = None
        self.save_button.disabled = True
        self.status.text = ""
        self.preview.value = b""
        self.preview.layout.display = "none"

    def _handle_restore_click(self, _button: ipywidgets.Button) -> None:
        self._discard_result()
        self._run_action(self._restore_image)

    def _handle_save_click(self, _button: ipywidgets.Button) -> None:
        # The browser sends the second click of a double-click before the button is disabled.
        if not self.save_button.disabled:
            self._run_action(self._save_result)

    def _run_action(self, action: Callable[[], str]) -> None:
        """Run `action`, and display the status that it returns or the error that it raises."""
        self.status.text = _BUSY_STATUS
        final_status = "That failed, with the error below."
        self._captured_output.clear_output()
        # The output widget displays the progress bar, and the traceback of an unexpected error.
        with self._captured_output:
            try:
                final_status = action()
            except (OSError, ValueError, TypeError) as error:
                final_status = str(error)
            except KeyboardInterrupt:
                final_status = "Interrupted."
            finally:
                self.status.text = final_status
            self._captured_output.clear_output()

    def _restore_image(self) -> str:
        image_file = self.image_field.get_selected_file()
        if not image_file.path:
            return "Name or upload a picture first."
        photo = read_photo(image_file.path, image_file.content)
        mask_file = self.mask_field.get_selected_file()
        observed = find_observed(photo, mask_file.path, mask_file.content)
        if self.damage_menu.value:
            observed[~survivors(observed.shape, self.damage_menu.value)] = False
        if observed.all() and not (self.denoise_checkbox.value or self.outliers_checkbox.value):
            reason = "the mask is empty" if mask_file.path else "there is no mask"
            return f"Nothing to do: {reason}. Paint the damage in a mask, or tick one of the boxes."

        restored = inpaint(
            photo.pixels,
            observed=observed,
            noise_std="auto" if self.denoise_checkbox.value else None,
            outliers=self.outliers_checkbox.value,
        )
        summary = self._summarize_restoration(photo.pixels, observed, restored)
        self._show_preview(photo.pixels, observed, restored)
        self._result = _Restoration(pixels=restored, original=photo)
        self.save_button.disabled = False
        return f"{photo.path.name}: {summary}."

    def _summarize_restoration(self, pixels: Array, observed: Array, restored: Array) -> str:
        clauses = []
        if not observed.all():
            qualifier = ", simulated damage included" if self.damage_menu.value else ""
            clauses.append(f"restored {_format_pixel_count(~observed)}{qualifier}")
        if self.denoise_checkbox.value and self.outliers_checkbox.value:
            # Impulse noise would inflate estimate_noise, so no noise level is reported.
            clauses.append("removed noise and specks")
        elif self.denoise_checkbox.value:
            clauses.append(f"removed noise of about {estimate_noise(pixels, observed):.3g}")
        elif self.outliers_checkbox.value:
            outlier_mask = observed & (restored != pixels)
            clauses.append(f"found specks in {_format_pixel_count(outlier_mask)}")
        return "; ".join(clauses)

    def _show_preview(self, pixels: Array, observed: Array, restored: Array) -> None:
        buffer = io.BytesIO()
        compare({"Before": pixels, "After": restored}, observed).savefig(buffer, dpi=_PREVIEW_DPI)
        self.preview.value = buffer.getvalue()
        self.preview.layout.display = None

    def _save_result(self) -> str:
        assert self._result is not None
        output_path = save_photo(self._result.pixels, self._result.original)
        self.save_button.disabled = True
        return f"Saved as {output_path}"


def _format_pixel_count(mask: Array) -> str:
    """Format the number of pixels at which `mask` is True in any channel."""
    pixel_count = np.atleast_3d(mask).any(axis=2).sum()
    unit = "pixel" if pixel_count == 1 else "pixels"
    return f"{pixel_count:,} {unit}"


def studio() -> None:
    """Display the restoration panel. The book's tools, whose output is static, get a notice."""
    if get_static_mode() is None:
        still_output = {"text/plain": "Picture panel"}
        display_with_fallback(RestorationPanel(), still_output, _NO_KERNEL_NOTICE)
    else:
        display({"text/markdown": f"*{_NO_KERNEL_NOTICE}*"}, raw=True)
