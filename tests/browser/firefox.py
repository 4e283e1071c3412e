"""Drive a stock Firefox by WebDriver BiDi. Playwright can drive only its own patched build."""

import itertools
import json
import subprocess
from contextlib import closing, contextmanager

import websocket

from tests.browser.polling import wait_until

KEY_CODES = {"Home": "\ue011", "End": "\ue010"}
RESPONSE_TIMEOUT_SECONDS = 60
PREFERENCES = {
    # The tests load only local files.
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    # Disable the back/forward cache, as Playwright does in Chromium. Going back then reloads the
    # page and restores its form controls, which is the case that the site's scripts must handle.
    "browser.sessionhistory.max_total_viewers": 0,
}


class BidiError(RuntimeError):
    """A command failed, or a script threw an exception."""


class BidiSession:
    """A WebDriver BiDi session over a websocket `connection`."""

    def __init__(self, connection):
        self._connection = connection
        self._command_ids = itertools.count()
        self.send_command("session.new", capabilities={})

    def send_command(self, method, **params):
        """Send a command, and return its result."""
        command_id = next(self._command_ids)
        self._connection.send(json.dumps({"id": command_id, "method": method, "params": params}))
        while True:
            message = json.loads(self._connection.recv())
            if message.get("id") == command_id:
                break
        if message["type"] == "error":
            raise BidiError(f"{method} failed: {message['message']}")
        return message["result"]


class FirefoxPage:
    """A new tab, with the subset of Playwright's `Page` that the cross-browser tests use."""

    def __init__(self, session):
        self._session = session
        self._context_id = session.send_command("browsingContext.create", type="tab")["context"]
        self.mouse = self
        self.keyboard = self

    def _send_command(self, method, **params):
        return self._session.send_command(method, context=self._context_id, **params)

    def _perform_actions(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._send_command("input.performActions", actions=[source])

    def close(self):
        self._send_command("browsingContext.close")

    def goto(self, url):
        self._send_command("browsingContext.navigate", url=url, wait="complete")

    def set_viewport_size(self, viewport):
        self._send_command("browsingContext.setViewport", viewport=viewport)

    def evaluate(self, expression):
        response = self._session.send_command(
            "script.evaluate",
            expression=f"Promise.resolve({expression}).then(x => JSON.stringify(x ?? null))",
            target={"context": self._context_id},
            awaitPromise=True,
        )
        if response["type"] == "exception":
            raise BidiError(response["exceptionDetails"]["text"])
        return json.loads(response["result"]["value"])

    def click(self, x, y):
        actions = [
            {"type": "pointerMove", "x": int(x), "y": int(y)},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerUp", "button": 0},
        ]
        self._perform_actions("pointer", actions)

    def press(self, key):
        actions = [{"type": name, "value": KEY_CODES[key]} for name in ("keyDown", "keyUp")]
        self._perform_actions("key", actions)


def _write_preferences(profile_directory):
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()]
    (profile_directory / "user.js").write_text("".join(lines))


def _wait_for_port(process, profile_directory):
    info_path = profile_directory / "WebDriverBiDiServer.json"

    def read_server_info():
        if process.poll() is not None:
            raise RuntimeError(f"Firefox exited with status {process.returncode}")
        return info_path.read_text() if info_path.exists() else None

    return json.loads(wait_until(read_server_info, "Firefox to start"))["ws_port"]


@contextmanager
def launch_firefox(executable, profile_directory):
    """Start a headless Firefox, and yield its `BidiSession`."""
    _write_preferences(profile_directory)
    command = [executable, "--headless", "--profile", profile_directory]
    command += ["--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            url = f"ws://127.0.0.1:{_wait_for_port(process, profile_directory)}/session"
            connection = websocket.create_connection(
                url, timeout=RESPONSE_TIMEOUT_SECONDS, suppress_origin=True
            )
            with closing(connection):
                yield BidiSession(connection)
        finally:
            process.terminate()
