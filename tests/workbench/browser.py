"""Headless Chromium and Firefox, driven by WebDriver's commands on the loopback address."""

import base64
import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from tests.support import require

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-proxy-server", "--window-size=1280,800"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
ENTER, ESCAPE, END, HOME, LEFT, RIGHT = "\ue007", "\ue00c", "\ue010", "\ue011", "\ue012", "\ue014"

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # WebDriver's key for a reference
_SETTLE = """
const done = arguments[0];
const check = () => (document.body.ariaBusy === "true" ? setTimeout(check, 10) : done());
requestAnimationFrame(() => requestAnimationFrame(check));
"""


@contextmanager
def chromium(downloads):
    require("chromium")
    require("chromedriver", "chromium-driver")
    with subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            started = next(filter(None, (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)))
            with closing(Chromium(int(started[1]), downloads)) as browser:
                yield browser
        finally:
            driver.terminate()


class Browser:
    """Each action waits until the page is no longer busy."""

    def _element(self, selector):
        (reference,) = self._ask("/element", {"using": "css selector", "value": selector}).values()
        return f"/element/{reference}"

    def close(self):
        self._ask("", method="DELETE")

    def settle(self):
        self._ask("/execute/async", {"script": _SETTLE, "args": []})

    def open(self, url):
        self._ask("/url", {"url": url})
        self.settle()

    def click(self, selector):
        self._ask(self._element(selector) + "/click")
        self.settle()

    def type(self, selector, text):
        self._ask(self._element(selector) + "/value", {"text": text})
        self.settle()

    def press(self, *keys):
        for key in keys:
            strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
            self._ask("/actions", {"actions": [{"type": "key", "id": "keys", "actions": strokes}]})
            self.settle()

    def drag(self, selector, across, down):
        start = {"type": "pointerMove", "origin": {_ELEMENT: self._element(selector).split("/")[-1]}, "x": 0, "y": 0}
        move = {"type": "pointerMove", "origin": "pointer", "x": across, "y": down}
        actions = [start, {"type": "pointerDown", "button": 0}, move, {"type": "pointerUp", "button": 0}]
        self._ask("/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]})
        self.settle()

    def box(self, selector):
        return self.evaluate("return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()", selector)

    def evaluate(self, script, *arguments):
        return self._ask("/execute/sync", {"script": script, "args": arguments})

    def texts(self, selector):
        return self.evaluate("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def screenshot(self):
        return base64.b64decode(self._ask("/screenshot", method="GET"))


class Chromium(Browser):
    def __init__(self, port, downloads):
        self._port, self._path, self.downloads = port, "/session", downloads
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        options = {
            "binary": shutil.which("chromium"),
            "args": FLAGS + ["--no-sandbox"] * is_root,
            "prefs": {"download.default_directory": str(downloads)},
        }
        wanted = {
            "goog:chromeOptions": options,
            "goog:loggingPrefs": {"browser": "ALL"},
            "timeouts": {"script": 120000},
        }
        self._path += "/" + self._ask("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def _ask(self, path, data=None, method="POST"):
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=300)) as connection:
            connection.request(method, self._path + path, json.dumps(data or {}) if method == "POST" else None)
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value["message"]
        return value

    def complaints(self):
        """Errors of scripts, failed loads and breaches of the content security policy, since the last call."""
        severe = [entry["message"] for entry in self._ask("/se/log", {"type": "browser"}) if entry["level"] == "SEVERE"]
        return [message for message in severe if "CONNECTION_REFUSED" not in message]  # the page outlives its server

    @contextmanager
    def another_tab(self):
        first = self._ask("/window", method="GET")
        self._ask("/window", {"handle": self._ask("/window/new", {"type": "tab"})["handle"]})
        yield
        self._ask("/window", method="DELETE")
        self._ask("/window", {"handle": first})

    @contextmanager
    def sized(self, width, height=800, media="screen"):
        """The size is that of the page, without the window around it."""
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self._emulate("setDeviceMetricsOverride", **metrics)
        self._emulate("setEmulatedMedia", media=media)
        try:
            yield
        finally:
            self._emulate("clearDeviceMetricsOverride")
            self._emulate("setEmulatedMedia", media="")

    def _emulate(self, command, **parameters):
        self._ask("/goog/cdp/execute", {"cmd": f"Emulation.{command}", "params": parameters})


# Firefox's own protocol, Marionette, carries the same commands under other names, and needs no driver.
_MARIONETTE_COMMANDS = {
    "url": "Navigate",
    "element": "FindElement",
    "click": "ElementClick",
    "value": "ElementSendKeys",
    "actions": "PerformActions",
    "sync": "ExecuteScript",
    "async": "ExecuteAsyncScript",
    "screenshot": "TakeScreenshot",
}
_FIREFOX_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}


@contextmanager
def firefox(profile):
    require("firefox-esr")
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in _FIREFOX_PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}, **quiet) as process:
        try:
            port = profile / "MarionetteActivePort"
            deadline = time.monotonic() + 120
            while not (port.exists() and port.read_text()) and time.monotonic() < deadline:
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=300) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            process.terminate()


class Firefox(Browser):
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # the greeting
        self._send("NewSession", {})

    def _ask(self, path, data=None, method="POST"):
        _, *words = path.split("/")
        element = {"id": words[1]} if len(words) == 3 else {}
        return self._send(_MARIONETTE_COMMANDS[words[-1]], (data or {}) | element)

    def _send(self, command, parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error["message"]
        return (result or {}).get("value")

    def _receive(self):
        length = b"".join(itertools.takewhile(bytes.isdigit, iter(lambda: self._stream.read(1), b"")))
        return json.loads(self._stream.read(int(length)))
