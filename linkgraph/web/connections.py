"""urllib3's connections, with the address guard: the address checked is the one connected to."""

import socket

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

from linkgraph.web.addresses import Network, addresses_of, network_of
from linkgraph.web.current import current
from linkgraph.web.records import Outcome
from linkgraph.web.reply import VisitError
from linkgraph.web.response import Response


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
