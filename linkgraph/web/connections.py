"""urllib3's connections, taught what a crawler needs and requests leaves out.

One deadline covers a whole request, early hints are skipped, and the address that was checked is
the address that is connected to.
"""

import http.client
import io
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

from linkgraph.web.addresses import Network, addresses_of, network_of
from linkgraph.web.records import Outcome
from linkgraph.web.reply import VisitError

# Resetting a socket's timeout is a system call, so it waits until it is this far off.
_DEADLINE_SLACK = 0.05
_READ_BUFFER_BYTES = 64 * 1024


class _CurrentRequest(threading.local):
    """requests has no way to hand these down to a connection."""

    deadline: float
    guarded: bool
    on_sent: Callable[[], None]


current = _CurrentRequest()


def check_public(hostname: str, addresses: list[str]) -> None:
    """The address guard."""
    for address in addresses:
        if network_of(address) is not Network.PUBLIC:
            raise VisitError(
                Outcome.UNTRUSTED,
                f"{hostname} is a private or loopback address ({address}), "
                "which a crawl of a public site never requests",
            )


def _seconds_left() -> float:
    seconds = current.deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


class _DeadlineReader(io.RawIOBase):
    """A socket's timeout is for each read, so a server that drips bytes would never meet it."""

    def __init__(self, sock: socket.socket, raw: io.RawIOBase) -> None:
        self._socket, self._raw = sock, raw

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        seconds = _seconds_left()
        if (self._socket.gettimeout() or 0) > seconds + _DEADLINE_SLACK:
            self._socket.settimeout(seconds)
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        reader: Any = _DeadlineReader(sock, self.fp.detach())
        self.fp = io.BufferedReader(reader, _READ_BUFFER_BYTES)

    def _read_status(self) -> tuple[str, int, str]:
        version, status, reason = super()._read_status()  # type: ignore[misc]
        # http.client reads on past a 100, but takes 102 and 103 for the final reply.
        return version, 100 if 101 < status < 200 else status, reason


class _Connection(HTTPConnection):
    response_class = _Response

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
                seconds = _seconds_left() / min(len(addresses) - tried, 2)
                sock = create_connection((address, self.port), seconds, None, self.socket_options)
                sock.settimeout(_seconds_left())
                return sock
            except OSError as error:
                cause = (error.strerror or "timed out").lower()
        raise self._unreachable(cause)

    def _unreachable(self, cause: str) -> VisitError:
        peer = f"the proxy {self.host}" if self.proxy else self.host
        return VisitError(Outcome.UNREACHABLE, f"cannot connect to {peer}: {cause}")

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
