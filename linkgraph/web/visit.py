"""A visit: one request that is safe to repeat, and what its response means."""

import re
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from urllib.parse import quote

import webencodings

from linkgraph.web import limits, page
from linkgraph.web.headers import Headers, canonical_link, last, media_type, timestamp
from linkgraph.web.messages import (
    PERMANENT,
    ClientSettings,
    Content,
    Gleaned,
    Outcome,
    Purpose,
    Request,
    Visit,
)
from linkgraph.web.page.assets import assets_of_style
from linkgraph.web.page.outline import ids_of, scripts_of
from linkgraph.web.page.reading import Refresh, read_page, refresh_of
from linkgraph.web.redaction import redact, redact_headers
from linkgraph.web.transport import (
    Response,
    Transport,
    VisitError,
    Wanted,
    decoded,
    looks_like_html,
)
from linkgraph.web.transport.folder import FolderTransport
from linkgraph.web.urls import Base, document_of, fragment_of, names_media, normalise_with_route
lazy from linkgraph.web.page.not_found import look_of
lazy from linkgraph.web.render.renderer import Renderer
lazy from linkgraph.web.sitemap import read_sitemap
lazy from linkgraph.web.transport.http import HttpTransport

_PAGES = Wanted(("text/html", "application/xhtml+xml"), limits.BODY_BYTES)
_WANTED = {
    **dict.fromkeys((Purpose.PAGE, Purpose.IDS, Purpose.LOOK), _PAGES),
    Purpose.ASSET: Wanted(("text/css", "text/html"), limits.BODY_BYTES, may_cut=True),
    Purpose.ROBOTS: Wanted(None, limits.ROBOTS_BYTES, may_cut=True),
    Purpose.SITEMAP: Wanted(None, limits.SITEMAP_BYTES),
    Purpose.STATUS: Wanted((), 0),
}
_REDIRECTS = (301, 302, 303, 307, 308)
_TEMPORARY = {408, 425, 429, *range(500, 600)} - {501, 505}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_GZIP_MAGIC = b"\x1f\x8b"


class Visitor:
    """Makes a visit in two steps, `fetch` and `read`. Threads may share one."""

    def __init__(self, settings: ClientSettings) -> None:
        self._settings = settings
        self._http: Transport | None = None
        self._renderer: Renderer | None = None
        self._lock = threading.Lock()
        if not settings.only_folders:
            self._http_transport()  # while the coordinator is still getting ready

    def fetch(self, request: Request, on_sent: Callable[[], None]) -> Response | Visit:
        """A response whose body is still to `read`, or else the finished visit."""
        if request.rendering:
            transport: Transport = self._browser_transport()
        elif "#" in request.url:  # a hash route, in a crawl that no longer renders
            return Visit(Outcome.REDIRECT, 200, location=document_of(request.url))
        else:
            transport = self._transport_for(request)
        deadline = time.monotonic() + self._settings.timeout
        try:
            response = transport.fetch(request, _WANTED[request.purpose], deadline, on_sent)
        except VisitError as error:
            return Visit(error.outcome, error.status, str(error))
        return self.read(request, response) if response.body is None else response

    def read(self, request: Request, response: Response) -> Visit:
        return visit_of(request, response, keep_html=self._settings.keep_html)

    def _transport_for(self, request: Request) -> Transport:
        return FolderTransport(request.folder) if request.folder else self._http_transport()

    def _browser_transport(self) -> Transport:
        with self._lock:
            if self._renderer is None:
                self._renderer = Renderer(self._settings, self._transport_for)
            return self._renderer

    def _http_transport(self) -> Transport:
        with self._lock:
            if self._http is None:
                # requests is slow to import, and a folder does not need it.
                self._http = HttpTransport(self._settings)
            return self._http


def visit_of(request: Request, response: Response, *, keep_html: bool) -> Visit:
    """What a response means, whichever transport it came by. No I/O happens here."""
    try:
        visit = _understand(request, response, keep_html)
    except VisitError as error:
        visit = Visit(error.outcome, response.status, str(error))
    except Exception as error:  # the same bytes would trip the parser again
        cause = f"cannot parse it: {type(error).__name__}: {error!s:.200}"
        visit = Visit(Outcome.FAILED, response.status, cause)
    cookies = response.headers.get("set-cookie")
    return visit._replace(cookies=tuple(cookies.split("\n"))) if cookies else visit


def _understand(request: Request, response: Response, keep_html: bool) -> Visit:
    status, body = response.status, response.body
    headers = redact_headers(response.headers, request.secrets)
    if response.verdict:
        return response.verdict
    if status in _REDIRECTS:
        return _redirect(request, status, last(headers, "location"))
    if status == 304 and request.headers.keys() & {"If-None-Match", "If-Modified-Since"}:
        return Visit(Outcome.UNCHANGED, status)
    if status == 416 and "Range" in request.headers:  # an empty file has no first bytes
        return Visit(Outcome.FILE, status)
    if not 200 <= status < 300:
        return failure_of(status, headers)
    if body is None:
        return Visit(Outcome.FILE, status)
    if request.purpose is Purpose.ROBOTS:
        return Visit(Outcome.FILE, status, robots=_robots_text(body, request))
    if request.purpose is Purpose.SITEMAP:
        if body.startswith(_GZIP_MAGIC):
            body = decoded(body, ["gzip"], _WANTED[Purpose.SITEMAP])
        sitemap = read_sitemap(redact(body, request.secrets), request.url)
        return Visit(Outcome.FILE, status, sitemap=sitemap)
    body = redact(body, request.secrets)
    if request.purpose is Purpose.PAGE:
        return _page(request.url, status, headers, body, keep_html)
    return _checked(request, status, headers, body)


def failure_of(status: int, headers: Headers) -> Visit:
    outcome = Outcome.TEMPORARY if status in _TEMPORARY else Outcome.FAILED
    cause = f"HTTP {status} {_PHRASES.get(status, '')}".strip()
    return Visit(outcome, status, cause, retry_after=_retry_after(headers))


def _page(url: str, status: int, headers: Headers, body: bytes, keep_html: bool) -> Visit:
    content_type = media_type(headers.get("content-type", "")).text or "text/html"
    robots_tag = headers.get("x-robots-tag") or None
    refresh, canonical = last(headers, "refresh"), canonical_link(headers)
    reading = read_page(
        url, body, content_type, robots_tag, refresh, canonical, with_outline=keep_html
    )
    if isinstance(reading, Refresh):
        return Visit(Outcome.REDIRECT, status, location=reading.url, fragment=reading.fragment)
    content = Content(
        reading=reading,
        digest=page.digest_of(body),
        content_type=content_type,
        etag=last(headers, "etag"),
        last_modified=last(headers, "last-modified"),
        robots_tag=robots_tag,
        zstd=page.compressor.compress(body) if keep_html else None,
    )
    return Visit(Outcome.PAGE, status, content=content)


def _checked(request: Request, status: int, headers: Headers, body: bytes) -> Visit:
    """What a check reads in a style sheet or a page."""
    url, kind = request.url, media_type(headers.get("content-type", ""))
    if kind.essence == "text/css":
        references = assets_of_style(webencodings.decode(body, "utf-8")[0])
        urls = dict.fromkeys(filter(None, Base(url).resolve_all(references)))
        return Visit(Outcome.FILE, status, found={"urls": list(urls)})
    if request.purpose is Purpose.ASSET:
        if not looks_like_html(body):  # scripts often send a picture under the wrong type
            return Visit(Outcome.FILE, status)
        if names_media(url):
            return Visit(Outcome.PAGE, status)
    document = page.parse_html(body, kind.text)
    refresh = refresh_of(document, page.base_of(document, url), url, last(headers, "refresh"))
    if refresh and refresh.is_instant:
        return Visit(Outcome.REDIRECT, status, location=refresh.url, fragment=refresh.fragment)
    if request.purpose is Purpose.IDS:
        found = Gleaned(ids=ids_of(document), scripts=scripts_of(document))
        return Visit(Outcome.PAGE, status, found=found)
    look = look_of(document, url, canonical_link(headers))
    return Visit(Outcome.PAGE, status, found={"look": list(look)})


def _robots_text(body: bytes, request: Request) -> str:
    text: str = webencodings.decode(redact(body, request.secrets), "utf-8")[0]
    if len(body) > limits.ROBOTS_BYTES:
        # Half a rule would mean something else, so the line at the limit goes too.
        return text[: max(text.rfind("\n"), text.rfind("\r"), 0)]
    return text


def _redirect(request: Request, status: int, written: str | None) -> Visit:
    if not written:
        raise VisitError(Outcome.FAILED, f"redirect ({status}) with no Location header")
    # Header bytes are read as Latin-1; a browser escapes those very bytes.
    written = re.sub("[\x80-\xff]+", lambda run: quote(run[0], encoding="latin-1"), written)
    base = Base(request.url)
    location, spelling = base.resolve(written), base.spell(written)
    if location is None:
        cause = f"redirect to an invalid Location, not an http(s) URL: {written:.200}"
        raise VisitError(Outcome.FAILED, cause)
    spelling = spelling if spelling != location else None
    if request.rendering:  # an app that has moved takes its routes along
        source = request.url if status in PERMANENT and "#" not in written else written
        route = "".join(source.partition("#")[1:])
        location = normalise_with_route(location + route)
    fragment = None if "#" in (location or "") else fragment_of(written)
    return Visit(Outcome.REDIRECT, status, location=location, spelling=spelling, fragment=fragment)


def _retry_after(headers: Headers) -> float | None:
    """Seconds to wait. A date is held against the server's own clock, if it gives that."""
    written = last(headers, "retry-after")
    if not written:
        return None
    if re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", written):
        return float(written)
    until = timestamp(written)
    now = timestamp(last(headers, "date") or "") or time.time()
    return None if until is None else max(until - now, 0)
