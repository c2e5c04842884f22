"""The private parts of urllib3 and http.client that the guard and the deadline need."""

import http.client
import io
import re
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

from linkgraph.web import limits
from linkgraph.web.addresses import Network, addresses_of, network_of
from linkgraph.web.messages import Outcome
from linkgraph.web.transport import VisitError
from linkgraph.web.urls import origin_of


class _CurrentRequest(threading.local):
    deadline: float
    guarded: bool
    target: str
    on_sent: Callable[[], None]
    headers: dict[str, list[str]]  # of its reply, by lower-case name

    def seconds_left(self) -> float:
        seconds = self.deadline - time.monotonic()
        if seconds <= 0:
            raise TimeoutError
        return seconds


current = _CurrentRequest()


# Resetting a socket's timeout is a system call, so it waits until it is this far off.
_DEADLINE_SLACK = 0.05
_READ_BUFFER_BYTES = 16 * 1024
_STATUS_LINE = re.compile(r"HTTP/(?:0\.9|1\.(\d)) +([1-9]\d\d)(?!\d)")
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_FOLD = re.compile(r"\r?\n[ \t]+")


class Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(_DeadlineReader(sock), *args, **kwargs)  # type: ignore[arg-type]

    def begin(self) -> None:
        """Read the head, leave its headers in `current`, and set what reading the body needs."""
        self.status = 100
        while self.status < 200:
            self.version, self.status, headers = _parse_head(self._read_head())
        current.headers = headers
        self.code, self.reason, self.chunk_left = self.status, "", None

        self.chunked = "chunked" in ",".join(headers.get("transfer-encoding", ())).lower()
        lengths = set(",".join(headers.get("content-length", ())).replace(",", " ").split())
        if len(lengths) > 1:
            raise http.client.HTTPException("it has two different Content-Lengths")
        length = lengths.pop() if lengths and not self.chunked else ""
        self.length = int(length) if length.isdecimal() and len(length) < 20 else None
        if self.status in (204, 304):
            self.chunked, self.length = False, 0

        connection = ",".join(headers.get("connection", ())).lower()
        stays_open = "close" not in connection if self.version == 11 else "keep-alive" in connection
        self.will_close = not stays_open or (self.length is None and not self.chunked)
        # urllib3 copies every header that it is shown, and needs only this one.
        self.headers = self.msg = http.client.HTTPMessage()
        if self.length is not None:
            self.msg.set_raw("Content-Length", str(self.length))

    def _read_head(self) -> str:
        head = bytearray()
        while len(head) <= limits.HEAD_BYTES:
            arrived = self.fp.peek()
            if not arrived:
                raise (
                    http.client.IncompleteRead(b"") if head else http.client.RemoteDisconnected("")
                )
            known = len(head)
            head += arrived
            end = _END_OF_HEAD.search(head, max(known - 2, 0))
            self.fp.read(end.end() - known if end else len(arrived))
            if end:
                return head[: end.start()].decode("latin-1")
        raise http.client.HTTPException(f"its headers are over {limits.HEAD_BYTES >> 10} KiB")


def _parse_head(head: str) -> tuple[int, int, dict[str, list[str]]]:
    """The version as http.client counts it, the status, and the headers by lower-case name."""
    if "\n " in head or "\n\t" in head:
        head = _FOLD.sub(" ", head)
    first, *lines = head.lstrip().split("\n")
    status_line = _STATUS_LINE.match(first)
    if status_line is None:
        raise http.client.HTTPException(f"it starts with {first.strip()[:60]!r}")
    headers: dict[str, list[str]] = {}
    for line in lines:
        name, _, value = line.partition(":")
        headers.setdefault(name.rstrip().lower(), []).append(value.strip(" \t\r"))
    return 10 if status_line[1] in (None, "0") else 11, int(status_line[2]), headers


class _DeadlineReader(io.RawIOBase):
    """A socket's timeout is for each read, so a server that drips bytes would never meet it."""

    def __init__(self, sock: socket.socket) -> None:
        # A file on the socket keeps it open for a reply that outlives its connection.
        self._socket, self._file = sock, sock.makefile("rb", buffering=0)

    def makefile(self, mode: str) -> io.BufferedReader:
        """All that http.client asks of a socket."""
        return io.BufferedReader(self, _READ_BUFFER_BYTES)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        seconds = current.seconds_left()
        if (self._socket.gettimeout() or 0) > seconds + _DEADLINE_SLACK:
            self._socket.settimeout(seconds)
        return self._socket.recv_into(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


def check_public(hostname: str, addresses: list[str]) -> None:
    """The address guard."""
    for address in addresses:
        if network_of(address) is not Network.PUBLIC:
            raise VisitError(
                Outcome.UNTRUSTED,
                f"{hostname} is a private or loopback address ({address}), "
                "which a crawl of a public site never requests",
            )


class _Connection(HTTPConnection):
    response_class = Response

    def _new_conn(self) -> socket.socket:
        try:
            addresses = addresses_of(self._dns_host)
        except UnicodeError as error:
            raise VisitError(Outcome.FAILED, f"{self.host} is not a valid host name") from error
        except OSError as error:
            raise self._unreachable(f"not found by DNS ({error.strerror})") from error
        if current.guarded and self.proxy is None:
            check_public(self.host, addresses)
        cause = "no address"
        for tried, address in enumerate(addresses):
            try:
                # An address that never answers must leave time for the next.
                seconds = current.seconds_left() / min(len(addresses) - tried, 2)
                sock = create_connection((address, self.port), seconds, None, self.socket_options)
                sock.settimeout(current.seconds_left())
                return sock
            except OSError as error:
                cause = (error.strerror or "timed out").lower()
        raise self._unreachable(cause)

    def _unreachable(self, cause: str) -> VisitError:
        peer = f"the proxy {self.host}" if self.proxy else self.host
        return VisitError(Outcome.UNREACHABLE, f"cannot connect to {peer}: {cause}")

    def putrequest(self, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        """urllib3 has quoted `url` again, and dropped an empty query."""
        origin = "" if url.startswith("/") else origin_of(url)
        super().putrequest(method, origin + current.target, *args, **kwargs)

    def getresponse(self) -> urllib3.HTTPResponse:  # type: ignore[override]
        current.on_sent()
        return super().getresponse()


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


POOL_CLASSES = {"http": _Pool, "https": _SecurePool}
