"""The transport for servers: one request through requests' adapter.

A Session is not used. It would read .netrc, quote URLs again and download redirect bodies.
"""

import http.client
import os
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from linkgraph.web.addresses import addresses_of
from linkgraph.web.messages import ClientSettings, Outcome, Request
from linkgraph.web.transport import Response, VisitError, Wanted, wire
from linkgraph.web.urls import hostname_of, origin_of

_OPEN_ORIGINS = 1000
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
_FAILURES = (OSError, urllib3.exceptions.HTTPError, http.client.HTTPException, ValueError)


class HttpTransport:
    """Makes requests over kept-alive connections."""

    def __init__(self, settings: ClientSettings) -> None:
        self._timeout = settings.timeout
        self._socket_timeout: Any = urllib3.Timeout(settings.timeout)
        self._adapter = _Adapter(settings)
        self._headers = {
            "User-Agent": settings.user_agent,
            "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
            "Accept-Encoding": "gzip",
        }

    def fetch(
        self, request: Request, wanted: Wanted, deadline: float, on_sent: Callable[[], None]
    ) -> Response:
        wire.current.begin(request, deadline, on_sent)
        prepared: Any = requests.PreparedRequest()
        prepared.method, prepared.url = request.method, request.url
        prepared.headers = self._headers | request.headers
        if request.body:
            prepared.body = request.body
            prepared.headers["Content-Length"] = str(len(request.body))
        raw = None
        try:
            raw = self._adapter.send(prepared, stream=True, timeout=self._socket_timeout).raw
            return wire.response_of(raw, wanted)
        except (VisitError, *_FAILURES) as error:
            failure = _in_words(error, request, self._timeout)
            failure.status = None if raw is None else raw.status
            raise failure from None


class _Adapter(HTTPAdapter):
    """Works out a route once for each origin, where requests would for each request."""

    def __init__(self, settings: ClientSettings) -> None:
        super().__init__(_OPEN_ORIGINS, settings.connections_per_host)
        self._settings = settings
        self._route = lru_cache(_OPEN_ORIGINS)(self._find_route)

    def get_connection_with_tls_context(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        pool = self._route(origin_of(request.url))
        if pool.proxy and wire.current.request.guarded:
            # The proxy makes the connection, so the guard must look the name up by itself.
            # Behind some proxies no outside name resolves; then only the proxy can judge.
            hostname = hostname_of(request.url)
            with suppress(OSError):
                wire.check_public(hostname, addresses_of(hostname))
        return pool

    def request_url(self, request: Any, proxies: Any) -> str:
        """Only the origin, if a proxy needs it. The connection adds the path and the query."""
        origin = origin_of(request.url)
        return f"{origin}/" if origin.startswith("http:") and self._route(origin).proxy else "/"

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
        manager.pool_classes_by_scheme = wire.POOL_CLASSES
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
        # Python's default flags are strict, and refuse most home-made authorities.
        context = urllib3.util.create_urllib3_context(verify_flags=ssl.VERIFY_X509_PARTIAL_CHAIN)
        bundle = next(filter(None, map(os.environ.get, _CA_VARIABLES)), DEFAULT_CA_BUNDLE_PATH)
        try:
            _trust(context, Path(bundle))
        except OSError as error:
            cause = f"cannot load the certificates in {bundle}; check {', '.join(_CA_VARIABLES)}"
            raise VisitError(Outcome.UNREACHABLE, cause) from error
        for folder in filter(None, os.environ.get("SSL_CERT_DIR", "").split(os.pathsep)):
            with suppress(OSError):  # as OpenSSL passes over a folder that is not there
                _trust(context, Path(folder))
        if self._settings.extra_certificates:
            context.load_verify_locations(cadata=self._settings.extra_certificates)
        return context


def _trust(context: ssl.SSLContext, path: Path) -> None:
    """Trust the certificates in a PEM file, or in a folder of them."""
    if not path.is_dir():
        context.load_verify_locations(path)
    elif any(path.glob("*.0")):  # `openssl rehash` has indexed it
        context.load_verify_locations(capath=path)
    else:
        for file in (*path.glob("*.pem"), *path.glob("*.crt")):
            with suppress(ssl.SSLError):  # such as a key
                context.load_verify_locations(file)


def _in_words(error: BaseException, request: Request, timeout: float) -> VisitError:
    """Name the real cause, which requests and urllib3 wrap in several layers."""
    match error:
        case VisitError():
            return error
        case ssl.SSLCertVerificationError():
            reason = getattr(error, "verify_message", str(error)).rstrip(".")
            return VisitError(
                Outcome.UNTRUSTED,
                f"bad TLS certificate: {reason}. Name its authority with --ca-file, "
                "or skip the check with --insecure",
            )
        case urllib3.exceptions.LocationValueError():
            # Its text may hold the proxy's password.
            return VisitError(Outcome.UNREACHABLE, "the host or proxy address is malformed")
        case TimeoutError():
            cause = f"timed out after {timeout:g} s (--timeout)"
        case http.client.RemoteDisconnected():
            cause = "the connection was closed with no reply"
        case ConnectionError():
            cause = "the connection was reset"
        case http.client.IncompleteRead():
            cause = "the body was cut short (incomplete read)"
        case ssl.SSLError():
            reason = getattr(error, "reason", None) or str(error)
            cause = f"TLS failed: {reason.lower().replace('_', ' ')}"
        case _ if inner := error.__cause__ or error.__context__:
            return _in_words(inner, request, timeout)
        case _:
            detail = type(error).__name__ if request.may_hold_secrets else f"{error!s:.200}"
            cause = f"the request failed: {detail}"
    return VisitError(Outcome.TEMPORARY, cause)
