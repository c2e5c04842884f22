"""Firefox and WebKit, each behind the same few WebDriver commands.

Playwright drives only its own builds of these. Firefox speaks WebDriver's commands itself, over
Marionette, and WebKitGTK comes with a driver.
"""

import json
import os
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

from harness import program, wait_until

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
_SECONDS = 60
_FIREFOX_SETTINGS = {
    "marionette.port": 0,  # any that is free
    "network.dns.disabled": True,  # it would call home
    "network.connectivity-service.enabled": False,
}


class Browser:
    """`send` takes a command's name in Marionette, its path in WebDriver, and its parameters."""

    def __init__(self, send):
        self._send = send

    def open(self, path):
        self._send("Navigate", "url", {"url": path.as_uri()})

    def read(self, expression):
        script = {"script": f"return {expression}", "args": []}
        return self._send("ExecuteScript", "execute/sync", script)

    def wait_for_text(self, selector, text):
        shown = f"document.querySelector({json.dumps(selector)})?.innerText ?? ''"
        wait_until(lambda: text in self.read(shown))

    def click(self, selector):
        found = self._find(selector)[_ELEMENT]
        self._send("ElementClick", f"element/{found}/click", {"id": found})

    def type(self, selector, text):
        found = self._find(selector)[_ELEMENT]
        self._send("ElementSendKeys", f"element/{found}/value", {"id": found, "text": text})

    def enter_frame(self):
        frame = self._find("iframe")
        self._send("SwitchToFrame", "frame", {"id": frame, "element": frame[_ELEMENT]})

    def _find(self, selector):
        return self._send("FindElement", "element", {"using": "css selector", "value": selector})


@contextmanager
def firefox(folder):
    settings = (f'user_pref("{name}", {json.dumps(to)});' for name, to in _FIREFOX_SETTINGS.items())
    (folder / "user.js").write_text("\n".join(settings))
    command = program("firefox-esr", "firefox"), "--headless", "--marionette", "--profile", folder
    with _running(command, folder):
        port = folder / "MarionetteActivePort"
        wait_until(lambda: port.exists() and port.read_text(), _SECONDS)
        address = "127.0.0.1", int(port.read_text())
        with socket.create_connection(address, _SECONDS) as link, link.makefile("rb") as replies:

            def receive():
                length = b"".join(iter(lambda: replies.read(1) or b":", b":"))
                return json.loads(replies.read(int(length)))

            def send(name, _, parameters):
                message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
                link.sendall(b"%d:%s" % (len(message), message))
                *_, error, result = receive()
                assert not error, error
                return result and result.get("value")

            receive()  # its greeting
            send("NewSession", "", {})
            yield Browser(send)


@contextmanager
def webkit(folder):
    driver, screen = program("WebKitWebDriver"), program("Xvfb")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def call(method, path, parameters=None):
        with closing(HTTPConnection("127.0.0.1", port, timeout=_SECONDS)) as link:
            link.request(method, path, json.dumps(parameters or {}))
            reply = link.getresponse()
            value = json.load(reply)["value"]
        assert reply.status == 200, value
        return value

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with ExitStack() as stack:
        command = screen, "-displayfd", "1", "-screen", "0", "1280x900x24"
        display = stack.enter_context(_running(command, folder, subprocess.PIPE)).stdout.readline()
        command = driver, f"--port={port}"
        stack.enter_context(_running(command, folder, DISPLAY=f":{int(display)}"))
        wait_until(is_listening)
        session = f"/session/{call('POST', '/session', {'capabilities': {}})['sessionId']}"
        stack.callback(call, "DELETE", session)
        yield Browser(lambda _, path, parameters: call("POST", f"{session}/{path}", parameters))


@contextmanager
def _running(command, home, stdout=subprocess.DEVNULL, **variables):
    env = os.environ | {"HOME": str(home)} | variables
    with subprocess.Popen(command, env=env, stdout=stdout) as process:
        try:
            yield process
        finally:
            process.terminate()
