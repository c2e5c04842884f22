"""A visit: one request that is safe to repeat, and what its reply means."""

import re
import threading
import time
from collections.abc import Callable
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import responses
from itertools import chain
from urllib.parse import quote

import zstandard

from linkgraph.web import limits, page
from linkgraph.web.messages import (
    ClientSettings,
    Content,
    Outcome,
    Purpose,
    Request,
    Visit,
)
from linkgraph.web.redaction import redact, redact_header
from linkgraph.web.transport import Reply, VisitError, joined, too_large, whole
from linkgraph.web.transport.folder import open_file
from linkgraph.web.transport.http import Client
from linkgraph.web.urls import Base

_REDIRECTS = (301, 302, 303, 307, 308)
_PASSING = {408, 425, 429, *range(500, 600)} - {501, 505}
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_UNKNOWN_TYPES = ("", "*/*", "unknown/unknown", "application/unknown")
_SNIFFED_BYTES = 1445
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!--|!doctype html|\?xml[^\0]*?<html|(?!svg)[a-z][a-z0-9]*[\s/>])",
    re.IGNORECASE,
)


class Visitor:
    """Makes visits. Threads may share one."""

    def __init__(self, settings: ClientSettings) -> None:
        self._client = Client(settings)
        self._keep_html = settings.keep_html
        self._thread = threading.local()

    def visit(self, request: Request, on_sent: Callable[[], None]) -> Visit:
        status = None
        try:
            with (
                open_file(request.folder, request.url)
                if request.folder
                else self._client.open(request, on_sent)
            ) as reply:
                status = reply.status
                visit = self._understand(request, reply)
        except VisitError as error:
            return Visit(error.outcome, status, str(error))
        cookies = reply.headers.get("set-cookie")
        return visit._replace(cookies=tuple(cookies)) if cookies else visit

    def _understand(self, request: Request, reply: Reply) -> Visit:
        status, secrets = reply.status, request.secrets
        for name, values in reply.headers.items() if secrets else ():
            if name != "set-cookie":
                values[:] = [redact_header(value, secrets) for value in values]
        if status in _REDIRECTS:
            location, spelling = _location(request.url, reply)
            spelling = None if spelling == location else spelling
            return Visit(Outcome.REDIRECT, status, location=location, spelling=spelling)
        if status == 304 and request.headers.keys() & {"If-None-Match", "If-Modified-Since"}:
            return Visit(Outcome.UNCHANGED, status)
        if not 200 <= status < 300:
            outcome = Outcome.PASSING if status in _PASSING else Outcome.FAILED
            cause = f"HTTP {status} {responses.get(status, '')}".strip()
            return Visit(outcome, status, cause, retry_after=_retry_after(reply))
        match request.purpose:
            case Purpose.PAGE if (body := _html_body(reply)) is not None:
                return self._read_page(request.url, reply, redact(body, secrets))
            case Purpose.ROBOTS:
                return Visit(
                    Outcome.FILE,
                    status,
                    robots=redact(_robots_text(reply).encode(), secrets).decode(),
                )
            case Purpose.SITEMAP:
                from linkgraph.web.sitemap import read_sitemap  # Beautiful Soup is slow to import

                body = whole(reply.body(), limits.SITEMAP_BYTES)
                return Visit(Outcome.FILE, status, sitemap=read_sitemap(body, request.url, secrets))
        return Visit(Outcome.FILE, status)

    def _read_page(self, url: str, reply: Reply, body: bytes) -> Visit:
        content_type = reply.header("content-type") or "text/html"
        robots_tag = "\n".join(reply.headers.get("x-robots-tag", ())) or None
        reading = page.read_page(
            url, body, content_type, robots_tag, reply.header("refresh"), with_facts=self._keep_html
        )
        if isinstance(reading, str):
            return Visit(Outcome.REDIRECT, reply.status, location=reading)
        content = Content(
            reading=reading,
            digest=page.digest_of(body),
            content_type=content_type,
            etag=reply.header("etag"),
            last_modified=reply.header("last-modified"),
            robots_tag=robots_tag,
            zstd=self._compress(body) if self._keep_html else None,
        )
        return Visit(Outcome.PAGE, reply.status, content=content)

    def _compress(self, body: bytes) -> bytes:
        if not hasattr(self._thread, "compressor"):
            self._thread.compressor = zstandard.ZstdCompressor(level=1)
        compressed: bytes = self._thread.compressor.compress(body)
        return compressed


def _html_body(reply: Reply) -> bytes | None:
    """The body if it is HTML. Anything else is left unread."""
    kind = (reply.header("content-type") or "").partition(";")[0].strip().lower()
    if kind in _HTML_TYPES:
        length = reply.header("content-length") or ""
        if length.isdecimal() and int(length) > limits.BODY_BYTES:
            raise too_large(limits.BODY_BYTES)
        return whole(reply.body(), limits.BODY_BYTES)
    if kind not in _UNKNOWN_TYPES:
        return None
    chunks = reply.body()
    head = joined(chunks, _SNIFFED_BYTES)
    is_html = _HTML_START.match(head, 0, _SNIFFED_BYTES)
    return whole(chain([head], chunks), limits.BODY_BYTES) if is_html else None


def _robots_text(reply: Reply) -> str:
    body = joined(reply.body(), limits.ROBOTS_BYTES)
    if len(body) > limits.ROBOTS_BYTES:
        # Half a rule would mean something else, so the line at the limit goes too.
        body = b"\n".join(body[: limits.ROBOTS_BYTES + 1].splitlines()[:-1])
    return body.decode("utf-8-sig", "replace")


def _location(url: str, reply: Reply) -> tuple[str, str | None]:
    written = reply.header("location")
    if not written:
        raise VisitError(Outcome.FAILED, f"redirect ({reply.status}) with no Location header")
    # http.client reads header bytes as Latin-1; a browser escapes those very bytes.
    written = re.sub("[\x80-\xff]+", lambda run: quote(run[0], encoding="latin-1"), written)
    location = Base(url).resolve(written)
    if location is None:
        cause = f"redirect to an invalid Location, not an http(s) URL: {written:.200}"
        raise VisitError(Outcome.FAILED, cause)
    return location, Base(url).spell(written)


def _retry_after(reply: Reply) -> float | None:
    """Seconds to wait. A date is held against the server's own clock, if it gives that."""
    written = reply.header("retry-after") or ""
    if re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", written):
        return float(written)
    until = _timestamp(written)
    now = _timestamp(reply.header("date") or "") or time.time()
    return None if until is None else max(until - now, 0)


def _timestamp(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
