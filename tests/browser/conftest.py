import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser import firefox, lab_server
from tests.browser.built_site import DESKTOP_VIEWPORT

# The tests load only local files and their own servers.
CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
KERNEL_TIMEOUT_MS = 180_000  # The first call of a solver may compile it.

expect.set_options(timeout=KERNEL_TIMEOUT_MS)


def find_executable(environment_variable, *names):
    """Return the value of `environment_variable`, or the first of `names` on PATH, or None."""
    candidates = [os.environ.get(environment_variable), *map(shutil.which, names)]
    return next((path for path in candidates if path), None)


@pytest.fixture(scope="session")
def browser():
    """Chromium from $CHROMIUM or PATH, or else the one from `playwright install chromium`."""
    executable = find_executable("CHROMIUM", "chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=CHROMIUM_ARGUMENTS)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=DESKTOP_VIEWPORT) as context:
        yield context.new_page()


@pytest.fixture(scope="session")
def firefox_session(tmp_path_factory):
    executable = find_executable("FIREFOX", "firefox", "firefox-esr")
    if executable is None:
        pytest.skip("Firefox is not on PATH, and FIREFOX is not set")
    with firefox.launch_firefox(executable, tmp_path_factory.mktemp("profile")) as session:
        yield session


@pytest.fixture
def firefox_page(firefox_session):
    """A new tab, so that no test inherits the session history of another."""
    page = firefox.FirefoxPage(firefox_session)
    yield page
    page.close()


@pytest.fixture(scope="session")
def lab_server_with_make_options(tmp_path_factory):
    options = lab_server.read_make_lab_options()
    with lab_server.start_server(tmp_path_factory.mktemp("lab"), options) as server:
        yield server


@pytest.fixture
def lab(page, lab_server_with_make_options):
    """An empty directory in a shared JupyterLab that has the options of `make lab`."""
    page.set_default_timeout(KERNEL_TIMEOUT_MS)
    with lab_server.open_session(page, lab_server_with_make_options) as session:
        yield session


@pytest.fixture
def default_lab(page, tmp_path_factory):
    """An empty directory in a JupyterLab that has the default websocket message limit."""
    page.set_default_timeout(KERNEL_TIMEOUT_MS)
    with (
        lab_server.start_server(tmp_path_factory.mktemp("lab"), options=[]) as server,
        lab_server.open_session(page, server) as session,
    ):
        yield session
