"""Real servers on loopback, and the scripts run as a user runs them."""

import os
import re
import select
import shutil
import socket
import sqlite3
import struct
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
_OUR_WARNING = re.compile(rf"{re.escape(str(ROOT))}[/\\](?!\.venv).*:\d+: \w*Warning")


def page(*hrefs, title="A page", body=""):
    """HTML that links to each href."""
    links = "".join(f'<a href="{href}">link</a>' for href in hrefs)
    return f"<!doctype html><title>{title}</title>{body}{links}"


@dataclass
class Reply:
    body: str | bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)  # a value of None leaves the header out


def redirect(location, status=302, **headers):
    return Reply(status=status, headers={"Location": location, **headers})


def reset(handler):
    """A route that resets the connection."""
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    os.close(handler.connection.detach())
    handler.close_connection = True


def in_turn(*routes):
    """A route that gives each answer once, and then the last for ever."""
    remaining = list(routes)
    return lambda handler: remaining.pop(0) if len(remaining) > 1 else remaining[0]


@dataclass
class Request:
    path: str
    headers: object
    time: float
    method: str = "GET"


class Site:
    """A server whose routes map a path to HTML, a Reply, or a function of the handler.

    A function returns another route, or None if it wrote the reply itself. The route "*" takes
    every other path but /robots.txt.
    """

    def __init__(self, routes=None, host="127.0.0.1", port=0, tls=None):
        self.routes = dict(routes or {})
        self.requests = []
        self._connections = []
        self._server = _Server((host, port), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_address[1]
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    @property
    def paths(self):
        """What was requested, in order, robots.txt and the probe aside."""
        paths = (request.path for request in self.requests)
        return [path for path in paths if path != "/robots.txt" and "linkgraph-probe-x" not in path]

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # crawlers hang up on purpose
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.site._connections.append(self.connection)

    def do_GET(self):
        site = self.server.site
        site.requests.append(Request(self.path, self.headers, time.monotonic(), self.command))
        missing = Reply("Not found", 404)
        other = missing if self.path == "/robots.txt" else site.routes.get("*", missing)
        route = site.routes.get(self.path, other)
        while callable(route):
            route = route(self)
        if route is None:
            return
        reply = route if isinstance(route, Reply) else Reply(route)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            for line in value if isinstance(value, list) else [value]:
                if line is not None:
                    self.send_header(name, str(line))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.do_GET()

    do_PUT = do_DELETE = do_PATCH = do_OPTIONS = do_POST  # noqa: N815

    def do_CONNECT(self):
        """As a proxy: tunnel to the Site that is the route for `host:port`."""
        site = self.server.site
        site.requests.append(Request(self.path, self.headers, time.monotonic()))
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", site.routes[self.path].port)) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other_end = {self.connection: far, far: self.connection}
            while True:
                ready = select.select(list(other_end), [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                other_end[ready].sendall(data)

    def log_message(self, *arguments):
        pass


class Scripts:
    """Runs the scripts in one folder, and reads the database that they share."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.db = self.folder / "spider.sqlite"

    def start(self, script, *arguments, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [sys.executable, str(ROOT / f"{script}.py"), *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            encoding="utf-8",
            **pipes | options,
        )

    def run(self, script, *arguments, input="", status=0, timeout=120, **options):
        """Run a script to its end, and check its exit status unless `status` is None."""
        with self.start(script, *arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(input, timeout=timeout)
            finally:
                process.kill()
        assert "Traceback" not in stderr, stderr
        assert not _OUR_WARNING.search(stderr), stderr
        assert status in (None, process.returncode), (process.returncode, stderr)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def in_terminal(self, script, *arguments, typed=""):
        """Run a script on a pseudo-terminal, and return all that it shows."""
        ours, theirs = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = {"TERM": "xterm", "COLUMNS": "100"}
        with (
            self.start(script, *arguments, env=env, **streams),
            os.fdopen(ours, "r+b", 0) as terminal,
        ):
            os.close(theirs)
            terminal.write(typed.encode())
            shown = b""
            with suppress(OSError):  # how Linux ends a terminal's output
                while data := terminal.read(65536):
                    shown += data
        return shown.decode()

    def crawl(self, *arguments, **options):
        """With one worker, which saves a third of the time. `run` has the default number."""
        workers = ("--processes", 1) if arguments else ()
        return self.run("spider", *workers, *arguments, **options)

    def sql(self, query, *arguments):
        with closing(sqlite3.connect(self.db, timeout=30)) as db, db:
            return db.execute(query, arguments).fetchall()

    def pages(self, column="state"):
        """One column of Pages, by path."""
        rows = self.sql(f"SELECT url, {column} FROM Pages")
        return {path_of(url): value for url, value in rows}

    def links(self):
        """The rows of Links, as pairs of paths."""
        rows = self.sql(
            """SELECT a.url, b.url FROM Links
               JOIN Pages a ON a.id = from_id JOIN Pages b ON b.id = to_id"""
        )
        return {(path_of(source), path_of(target)) for source, target in rows}


def path_of(url):
    return "/" + url.split("/", 3)[3]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def do_without(reason):
    """A test that lacks a program is skipped, but fails in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(*names):
    """The path of the first of these that is installed."""
    found = next(filter(None, map(shutil.which, names)), None)
    return found or do_without(f"{names[0]} is not installed.")
