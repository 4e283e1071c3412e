"""Run JupyterLab for the tests, isolated from the user's configuration."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat.v4 import new_notebook

from pursuitbook.storage import NOTEBOOK_METADATA
from tests.book.project import ROOT
from tests.browser.polling import wait_until

SERVER_OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
SHUTDOWN_TIMEOUT_SECONDS = 15
KERNEL_EXPRESSION = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"


@dataclass(frozen=True, kw_only=True)
class LabServer:
    root_directory: Path
    url: str
    token: str


class LabSession:
    """One test's browser page and working directory on a `LabServer`."""

    def __init__(self, page, server):
        self.page = page
        self.directory = Path(tempfile.mkdtemp(dir=server.root_directory))
        self._server = server

    def copy_book(self):
        for name in "book", "notebooks":
            shutil.copytree(ROOT / name, self.directory / name)

    def write_notebook(self, relative_path, cell):
        notebook = new_notebook(cells=[cell], metadata=NOTEBOOK_METADATA)
        nbformat.write(notebook, self.directory / relative_path)

    def open_notebook(self, relative_path):
        url = f"{self._server.url}lab/tree/{self.directory.name}/{relative_path}"
        self.page.goto(f"{url}?token={self._server.token}&reset")
        self.wait_for_idle_kernel()

    def open_markdown(self, relative_path):
        self.page.evaluate(
            "path => void jupyterapp.commands.execute('markdownviewer:open', {path})",
            f"{self.directory.name}/{relative_path}",
        )

    def click_menu_item(self, menu_title, item_text):
        self.page.get_by_role("menuitem", name=menu_title, exact=True).click()
        self.page.locator(".lm-Menu").get_by_text(item_text, exact=True).click()

    def run_all_cells(self):
        self.click_menu_item("Run", "Run All Cells")

    def wait_for_idle_kernel(self):
        self.page.wait_for_function(f"{KERNEL_EXPRESSION}?.status == 'idle'")

    def wait_for_kernel_connection(self):
        self.page.wait_for_function(f"{KERNEL_EXPRESSION}?.connectionStatus == 'connected'")

    def shut_down_kernels(self):
        """Delete every notebook session on the server, which stops its kernel."""
        url = f"{self._server.url}api/sessions"
        headers = {"Authorization": f"token {self._server.token}"}
        for notebook_session in self.page.request.get(url, headers=headers).json():
            self.page.request.delete(f"{url}/{notebook_session['id']}", headers=headers)


def read_make_lab_options():
    """Return the options that `make lab` passes to JupyterLab."""
    return shlex.split(re.search("jupyter-lab(.*)", (ROOT / "Makefile").read_text())[1])


def _wait_for_server_info(process, runtime_directory):
    def is_listening():
        if process.poll() is not None:
            raise RuntimeError(f"JupyterLab exited with status {process.returncode}")
        # The server writes this page once it is listening, after it writes the JSON file.
        return any(runtime_directory.glob("jpserver-*-open.html"))

    wait_until(is_listening, "JupyterLab to start")
    return json.loads(next(runtime_directory.glob("jpserver-*.json")).read_text())


@contextmanager
def start_server(root_directory, options):
    """Serve `root_directory` with the command-line `options`, and yield the `LabServer`."""
    runtime_directory = root_directory / "runtime"
    environment = os.environ | {
        "JUPYTER_CONFIG_DIR": str(root_directory / "config"),
        "JUPYTER_DATA_DIR": str(root_directory / "data"),
        "JUPYTER_RUNTIME_DIR": str(runtime_directory),
    }
    command = [sys.executable, "-m", "jupyterlab", *SERVER_OPTIONS, *options]
    with subprocess.Popen(command, cwd=root_directory, env=environment) as process:
        try:
            info = _wait_for_server_info(process, runtime_directory)
            yield LabServer(root_directory=root_directory, url=info["url"], token=info["token"])
        finally:
            process.terminate()
            try:
                process.wait(SHUTDOWN_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:  # Jupyter hangs if a kernel is restarting.
                process.kill()


@contextmanager
def open_session(page, server):
    """Yield a `LabSession`, and leave no kernel running on `server` afterwards."""
    session = LabSession(page, server)
    try:
        yield session
    finally:
        page.close()
        session.shut_down_kernels()
