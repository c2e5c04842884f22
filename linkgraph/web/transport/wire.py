"""All that rests on private parts of urllib3 and http.client. test_wire.py lists those parts.

As they stand, the two have no deadline for a whole reply and no say in the address connected to.
They take a 103 for the final reply and a cut gzip stream for a whole one, and they respell URLs.
"""

import http.client
import io
import re
import socket
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.response import DeflateDecoder, GzipDecoder
from urllib3.util.connection import create_connection

from linkgraph.web import limits
from linkgraph.web.addresses import Network, addresses_of, network_of
from linkgraph.web.headers import Headers, codings, items
from linkgraph.web.messages import NO_SUCH_HOST, Outcome, Request
from linkgraph.web.transport import CHUNK_BYTES, Response, VisitError, Wanted, read_response
from linkgraph.web.urls import target_of

# Resetting a socket's timeout is a system call, so it waits until it is this far off.
_DEADLINE_SLACK = 0.05
_BUFFER_BYTES = 16 * 1024
# Reading an unwanted body of this size is cheaper than a new connection.
_DRAIN_BYTES = 64 * 1024
_DRAIN_SECONDS = 0.5
_STATUS_LINE = re.compile(r"HTTP/(?:0\.9|1\.(\d)) +([1-9]\d\d)(?!\d)")
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_FOLD = re.compile(r"\n[ \t]+")
_DECODERS = {"gzip": GzipDecoder, "x-gzip": GzipDecoder, "deflate": DeflateDecoder}


class _CurrentFetch(threading.local):
    """The arguments of this thread's fetch, which requests has no way to hand to a connection."""

    def begin(self, request: Request, deadline: float, on_sent: Callable[[], None]) -> None:
        self.request, self._deadline, self.on_sent = request, deadline, on_sent

    def allow_at_most(self, seconds: float) -> None:
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def seconds_left(self) -> float:
        seconds = self._deadline - time.monotonic()
        if seconds <= 0:
            raise TimeoutError
        return seconds


current = _CurrentFetch()


def response_of(raw: Any, wanted: Wanted) -> Response:
    """Read what is wanted of urllib3's response, and give its connection back to the pool."""
    reply: _Reply = raw._original_response
    try:
        return read_response(reply.status, reply.fields, reply.chunks(), wanted, reply.codings)
    finally:
        if not reply.is_whole and reply.length is not None and reply.length <= _DRAIN_BYTES:
            current.allow_at_most(_DRAIN_SECONDS)
            with suppress(OSError, http.client.HTTPException):
                list(reply.chunks())
        if not reply.is_whole:
            raw.close()
        raw.release_conn()


def decompress(data: bytes, coding: str, most: int) -> tuple[bytes, bool]:
    """At most `most` bytes of what urllib3 decodes, and whether the stream came to its end."""
    if coding not in _DECODERS:
        cause = f"the body is compressed with {coding:.20}, which was not asked for"
        raise VisitError(Outcome.FAILED, cause)
    decoder: Any = _DECODERS[coding]()
    body = io.BytesIO()
    try:
        # In pieces, since the decoder copies the rest of its input after each gzip member.
        for start in range(0, len(data), _BUFFER_BYTES):
            body.write(decoder.decompress(data[start : start + _BUFFER_BYTES], most - body.tell()))
            if body.tell() >= most:
                return body.getvalue(), False
    except zlib.error as error:
        raise VisitError(Outcome.FAILED, f"the {coding} stream is damaged") from error
    has_ended = not data or decoder._obj.eof or (body.tell() > 0 and _is_past_the_end(decoder._obj))
    return body.getvalue(), has_ended


def _is_past_the_end(stream: Any) -> bool:
    """Whether what urllib3 took for one more gzip member is only junk, which browsers ignore."""
    try:
        stream.decompress(b"\0\0")
    except zlib.error as error:
        return "incorrect header check" in str(error)
    return False


def check_public(hostname: str, addresses: list[str]) -> None:
    """The address guard."""
    for address in addresses:
        if network_of(address) is not Network.PUBLIC:
            raise VisitError(
                Outcome.UNTRUSTED,
                f"{hostname} is a private or loopback address ({address}), "
                "which a crawl of a public site never requests",
            )


class _Reply(http.client.HTTPResponse):
    is_whole = False  # its body has been read to the end, so the connection can serve again

    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(_DeadlineReader(sock), *args, **kwargs)  # type: ignore[arg-type]

    def begin(self) -> None:
        """Read the head, and work out where the body ends (RFC 9112, 6.3)."""
        self.status = 100
        while self.status < 200:
            self.version, self.status, self.fields = _parse_head(self._read_head())
        self.code, self.reason, self.chunk_left = self.status, "", None

        transfer = codings(self.fields, "transfer-encoding")
        lengths = set() if transfer else set(items(self.fields, "content-length"))
        if len(lengths) > 1:
            raise _invalid("it has two different Content-Lengths")
        length = lengths.pop() if lengths else ""
        self.length = int(length) if length.isdecimal() and len(length) < 20 else None
        self.chunked = False
        while transfer[-1:] == ["chunked"]:  # some proxies say it twice
            self.chunked = bool(transfer.pop())
        if self.status in (204, 304) or current.request.method == "HEAD":
            self.chunked, self.length = False, 0
        self.codings = codings(self.fields, "content-encoding") + transfer
        if len(self.codings) > limits.CODINGS:
            raise VisitError(Outcome.FAILED, f"the body is compressed over {limits.CODINGS} times")

        connection = items(self.fields, "connection")
        stays_open = "close" not in connection if self.version == 11 else "keep-alive" in connection
        self.will_close = not stays_open or (self.length is None and not self.chunked)
        # Left empty, since urllib3 would spend time on copying every header.
        self.headers = self.msg = http.client.HTTPMessage()

    def chunks(self) -> Iterator[bytes]:
        # read1 returns what has arrived, so that a caller can stop early; read is quicker.
        read = self.read1 if self.length is None else self.read
        while chunk := read(CHUNK_BYTES):
            yield chunk
        if self.length:
            raise http.client.IncompleteRead(b"")
        self.is_whole = True

    def _read_head(self) -> str:
        head, size = bytearray(), 0
        while size <= limits.HEAD_BYTES:
            arrived = self.fp.peek()
            if not arrived:
                raise (
                    http.client.IncompleteRead(b"") if head else http.client.RemoteDisconnected("")
                )
            known = len(head)
            head += arrived if head else arrived.lstrip()  # empty lines may come first
            end = _END_OF_HEAD.search(head, max(known - 2, 0))
            size += len(self.fp.read(len(arrived) - (len(head) - end.end() if end else 0)))
            if end:
                return head[: end.start()].decode("latin-1")
        raise _invalid(f"its headers are over {limits.HEAD_BYTES >> 10} KiB")


def _parse_head(head: str) -> tuple[int, int, Headers]:
    """The version as http.client counts it, the status, and the headers."""
    head = head.replace("\r", " ").replace("\0", " ")  # as RFC 9110, 5.5 says
    if "\n " in head or "\n\t" in head:
        head = _FOLD.sub(" ", head)
    first, *lines = head.split("\n")
    status_line = _STATUS_LINE.match(first)
    if status_line is None:
        if current.request.may_hold_secrets:
            raise _invalid("it has no status line")
        raise _invalid(f"it starts with {first.strip()[:60]!r}")
    headers: Headers = {}
    for line in lines:
        name, _, value = line.partition(":")
        name, value = name.rstrip().lower(), value.strip(" \t")
        headers[name] = f"{headers[name]}\n{value}" if name in headers else value
    return 10 if status_line[1] in (None, "0") else 11, int(status_line[2]), headers


def _invalid(fault: str) -> VisitError:
    return VisitError(Outcome.TEMPORARY, f"the reply is not valid HTTP: {fault}")


class _DeadlineReader(io.RawIOBase):
    """A socket's timeout is for each read, so a server that drips bytes would never meet it."""

    def __init__(self, sock: socket.socket) -> None:
        # A file on the socket keeps it open for a reply that outlives its connection.
        self._socket, self._file = sock, sock.makefile("rb", buffering=0)

    def makefile(self, mode: str) -> io.BufferedReader:
        """All that http.client asks of a socket."""
        return io.BufferedReader(self, _BUFFER_BYTES)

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


class _Connection(HTTPConnection):
    response_class = _Reply

    def _new_conn(self) -> socket.socket:
        try:
            addresses = addresses_of(self._dns_host)
        except UnicodeError as error:
            raise VisitError(Outcome.FAILED, f"{self.host} is not a valid host name") from error
        except OSError as error:
            cause = NO_SUCH_HOST if error.errno == socket.EAI_NONAME else error.strerror
            raise self._unreachable(f"not found by DNS ({cause})") from error
        if current.request.guarded and self.proxy is None:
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
        """The path and query join `url` only here, where urllib3 can no longer respell them."""
        target = target_of(current.request.spelling or current.request.url)
        super().putrequest(method, url.removesuffix("/") + target, *args, **kwargs)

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
