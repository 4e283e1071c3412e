"""A form field in which the reader types a file's path or uploads a file."""

import html
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import ipywidgets
import traitlets

_DEFAULT_UPLOAD_LIMIT_MEGABYTES = 10
_PENDING_UPLOAD_STATUS = "Waiting for {name} to arrive."
_OVERSIZED_UPLOAD_STATUS = (
    "{name} ({megabytes:.1f} MB) has not arrived. Jupyter drops uploads over 10 MB, or over "
    "400 MB if it was started with 'make lab'. If this message stays, type the file's path instead."
)


class StatusLabel(ipywidgets.HTML):
    """Plain text that wraps, whereas an `ipywidgets.Label` truncates a long line."""

    text = traitlets.Unicode()

    @traitlets.observe("text")
    def _render_text(self, _change: traitlets.Bunch) -> None:
        style = "line-height: 1.4; overflow-wrap: anywhere"
        self.value = f'<div style="{style}">{html.escape(self.text)}</div>'


class _UploadMetadata(ipywidgets.Widget):
    """Receives an upload's name and size ahead of its content, through a link in the browser."""

    files: traitlets.List[dict[str, object]] = traitlets.List().tag(sync=True)


class SelectedFile(NamedTuple):
    """The file that a `FileField` refers to."""

    path: str  # Empty if no file is selected.
    content: bytes | None  # None unless the file is an upload.


class FileField(ipywidgets.VBox):
    """A text box and an upload button.

    The name of an upload can be edited. Clearing it, or typing a path, discards the upload.
    """

    def __init__(self, label: str, on_change: Callable[[], None]) -> None:
        self.path_input = ipywidgets.Text(
            description=label, placeholder="Name a file, or upload one"
        )
        self.status = StatusLabel()
        self._input_row = ipywidgets.HBox(layout={"flex_flow": "row wrap"})
        self._upload_content: bytes | None = None
        self._is_upload_pending = False
        self._on_change = on_change
        self.path_input.observe(self._handle_path_change, "value")
        self._replace_upload_button()
        super().__init__([self._input_row, self.status])

    def get_selected_file(self) -> SelectedFile:
        """Return the selected file. Raise ValueError while an upload is pending."""
        if self._is_upload_pending:
            raise ValueError(self.status.text)
        return SelectedFile(path=self._get_path(), content=self._upload_content)

    def _get_path(self) -> str:
        return self.path_input.value.strip().strip("\"'")

    def _replace_upload_button(self) -> None:
        """Install a new button, since one whose upload the server dropped never sends again."""
        self.upload_button = ipywidgets.FileUpload(accept="image/*")
        metadata = _UploadMetadata()
        ipywidgets.jsdlink((self.upload_button, "value"), (metadata, "files"))
        metadata.observe(self._handle_upload_start, "files")
        self.upload_button.observe(self._handle_upload_completion, "value")
        self._input_row.children = [self.path_input, self.upload_button]

    def _handle_upload_start(self, change: traitlets.Bunch) -> None:
        for file in change.new:
            self._replace_upload_button()
            self.path_input.value = file["name"]
            megabytes = file["size"] / 1e6
            if megabytes > _DEFAULT_UPLOAD_LIMIT_MEGABYTES:
                status = _OVERSIZED_UPLOAD_STATUS.format(name=file["name"], megabytes=megabytes)
            else:
                status = _PENDING_UPLOAD_STATUS.format(name=file["name"])
            self._set_upload(content=None, status=status, is_pending=True)

    def _handle_upload_completion(self, change: traitlets.Bunch) -> None:
        for file in change.new:
            self.path_input.value = Path(file["name"]).name
            status = f"Using the upload {self.path_input.value}."
            self._set_upload(content=bytes(file["content"]), status=status)
            # Otherwise every replaced button would keep its file in memory.
            change.owner.value = ()

    def _handle_path_change(self, _change: traitlets.Bunch) -> None:
        path = self._get_path()
        refers_to_disk = os.path.dirname(path) or os.path.isfile(path)
        renames_upload = path and self._upload_content is not None and not refers_to_disk
        if renames_upload:
            self._on_change()
        else:
            self._set_upload(content=None, status="")

    def _set_upload(self, *, content: bytes | None, status: str, is_pending: bool = False) -> None:
        self._upload_content = content
        self._is_upload_pending = is_pending
        self.status.text = status
        self._on_change()
