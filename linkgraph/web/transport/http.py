"""One HTTP request, through requests' adapter: no retry, no redirect following, no sleep.

A Session is not used. It would read .netrc, quote URLs again and download redirect bodies.
"""

import http.client
import os
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from linkgraph.web.addresses import addresses_of
from linkgraph.web.messages import ClientSettings, Outcome, Request
from linkgraph.web.transport import CHUNK_BYTES, Reply, VisitError
from linkgraph.web.transport.wire import POOL_CLASSES, check_public, current
from linkgraph.web.urls import hostname_of, origin_of, target_of

_OPEN_ORIGINS = 1000
# Reading an unwanted body of this size is cheaper than a new connection.
_DRAIN_BYTES = 64 * 1024
_DRAIN_SECONDS = 0.5
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
_FAILURES = (OSError, urllib3.exceptions.HTTPError, http.client.HTTPException, ValueError)


class Client:
    """Makes requests over kept-alive connections. Threads may share one."""

    def __init__(self, settings: ClientSettings) -> None:
        self._timeout = settings.timeout
        self._socket_timeout = urllib3.Timeout(settings.timeout)
        self._adapter = _Adapter(settings)
        self._headers = {
            "User-Agent": settings.user_agent,
            "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
            "Accept-Encoding": "gzip",
        }

    @contextmanager
    def open(self, request: Request, on_sent: Callable[[], None]) -> Iterator[Reply]:
        """The reply, with its body unread. Every failure leaves as a VisitError."""
        current.deadline = time.monotonic() + self._timeout
        current.guarded, current.on_sent = request.guarded, on_sent
        current.target = target_of(request.spelling or request.url)
        prepared: Any = requests.PreparedRequest()
        prepared.method, prepared.url = "GET", request.url
        prepared.headers = self._headers | request.headers
        try:
            raw = self._adapter.send(prepared, stream=True, timeout=self._socket_timeout).raw  # type: ignore[arg-type]
            try:
                yield Reply(raw.status, current.headers, _chunks(raw))
            finally:
                _release(raw)
        except _FAILURES as error:
            raise _in_words(
                error, self._timeout, not (request.spelling or request.secrets)
            ) from error


class _Adapter(HTTPAdapter):
    """Works out a route once for each origin, where requests would for each request."""

    def __init__(self, settings: ClientSettings) -> None:
        super().__init__(_OPEN_ORIGINS, settings.connections_per_host)
        self._settings = settings
        self._route = lru_cache(_OPEN_ORIGINS)(self._find_route)

    def get_connection_with_tls_context(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        pool = self._route(origin_of(request.url))
        if pool.proxy and current.guarded:
            # The proxy makes the connection, so the guard must look the name up by itself.
            # Behind some proxies no outside name resolves; then only the proxy can judge.
            hostname = hostname_of(request.url)
            with suppress(OSError):
                check_public(hostname, addresses_of(hostname))
        return pool

    def request_url(self, request: Any, proxies: Any) -> str:
        url: str = request.url
        by_proxy = url.startswith("http:") and self._route(origin_of(url)).proxy
        return url if by_proxy else target_of(url)

    def cert_verify(self, *args: Any) -> None:
        """The pool's TLS context has the certificates already."""

    def build_response(self, req: Any, resp: Any) -> requests.Response:
        """Only the raw reply is used, so skip making a cookie jar and copying the headers."""
        response = requests.Response.__new__(requests.Response)
        response.raw = resp
        return response

    def _find_route(self, origin: str) -> urllib3.HTTPConnectionPool:
        manager = self.poolmanager
        if proxy := requests.utils.select_proxy(origin, requests.utils.get_environ_proxies(origin)):
            if proxy.lower().startswith("socks"):
                cause = "SOCKS proxies are not supported; set HTTP_PROXY and HTTPS_PROXY"
                raise VisitError(Outcome.UNREACHABLE, cause)
            manager = self.proxy_manager_for(proxy if "://" in proxy else f"http://{proxy}")
        manager.pool_classes_by_scheme = POOL_CLASSES
        tls = None
        if origin.startswith("https:"):
            tls = {"ssl_context": self._tls, "cert_reqs": self._tls.verify_mode}
        return manager.connection_from_url(origin, tls)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """One context for all connections: loading the certificates takes many milliseconds."""
        if self._settings.insecure:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            return urllib3.util.create_urllib3_context(cert_reqs=ssl.CERT_NONE)
        context = urllib3.util.create_urllib3_context()
        bundle = next(filter(None, map(os.environ.get, _CA_VARIABLES)), DEFAULT_CA_BUNDLE_PATH)
        try:
            context.load_verify_locations(bundle)
        except OSError as error:
            cause = f"cannot load the certificates in {bundle}; check {', '.join(_CA_VARIABLES)}"
            raise VisitError(Outcome.UNREACHABLE, cause) from error
        if self._settings.extra_certificates:
            context.load_verify_locations(cadata=self._settings.extra_certificates)
        return context


def _chunks(raw: urllib3.HTTPResponse) -> Iterator[bytes]:
    # read1 returns what has arrived, so that a caller can stop early; read is quicker.
    read = raw.read1 if raw.length_remaining is None else raw.read
    while raw.length_remaining != 0 and (chunk := read(CHUNK_BYTES, decode_content=False)):
        yield chunk
    if raw.length_remaining:
        raise http.client.IncompleteRead(b"")


def _release(raw: urllib3.HTTPResponse) -> None:
    """Keep the connection if its reply has been read or is short; otherwise hang up."""
    if raw.connection is None:
        return
    if raw.length_remaining is not None and raw.length_remaining <= _DRAIN_BYTES:
        current.deadline = min(current.deadline, time.monotonic() + _DRAIN_SECONDS)
        raw.drain_conn()
    else:
        raw.close()
    raw.release_conn()


def _in_words(error: BaseException, timeout: float, may_quote: bool) -> VisitError:
    """Name the real cause, which requests and urllib3 wrap in several layers."""
    while True:
        detail = f": {error!s:.200}" if may_quote else ""
        match error:
            case ssl.SSLCertVerificationError():
                reason = getattr(error, "verify_message", str(error)).rstrip(".")
                return VisitError(
                    Outcome.UNTRUSTED,
                    f"bad TLS certificate: {reason}. Name its authority with --ca-file, "
                    "or skip the check with --insecure",
                )
            case TimeoutError():
                return VisitError(Outcome.PASSING, f"timed out after {timeout:g} s (--timeout)")
            case http.client.RemoteDisconnected():
                return VisitError(Outcome.PASSING, "the connection was closed with no reply")
            case ConnectionError():
                return VisitError(Outcome.PASSING, "the connection was reset")
            case http.client.IncompleteRead():
                return VisitError(Outcome.PASSING, "the body was cut short (incomplete read)")
            case ssl.SSLError():
                reason = (getattr(error, "reason", None) or str(error)).lower().replace("_", " ")
                return VisitError(Outcome.PASSING, f"TLS failed: {reason}")
            case http.client.HTTPException():
                return VisitError(Outcome.PASSING, f"the reply is not valid HTTP{detail}")
            case urllib3.exceptions.LocationValueError():
                # Its text may hold the proxy's password.
                return VisitError(Outcome.UNREACHABLE, "the host or proxy address is malformed")
        inner = error.__cause__ or error.__context__
        if inner is None:
            return VisitError(Outcome.PASSING, f"the request failed{detail}")
        error = inner
