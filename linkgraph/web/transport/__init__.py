"""The ways to get a response to a request: from a server (`http`) or from disk (`folder`).

`web/render` is a third, which shows what those two give in a browser.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from linkgraph.web.headers import Headers, media_type
from linkgraph.web.messages import Outcome, Request, Visit
lazy from linkgraph.web.transport.wire import decompress

CHUNK_BYTES = 1024 * 1024
_UNKNOWN_TYPES = ("", "unknown/unknown", "application/unknown")
_SNIFFED_BYTES = 1445  # as in the MIME Sniffing standard
looks_like_html = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!--|!doctype html|\?xml[^\0]*?<html|(?!svg)[a-z][a-z0-9]*[\s/>])",
    re.IGNORECASE,
).match


class VisitError(Exception):
    """Ends a visit early, with its cause in words."""

    status: int | None = None  # of the response, if its head had come

    def __init__(self, outcome: Outcome, cause: str) -> None:
        super().__init__(cause)
        self.outcome = outcome


class Wanted(NamedTuple):
    """Which bodies are worth reading, and how much of them."""

    types: Collection[str] | None  # None for any
    limit: int  # in bytes, once decoded
    may_cut: bool = False  # a longer body is then no error: it comes cut at `limit + 1` bytes
    errors_too: bool = False  # the body of a 4xx or a 5xx


class Response(NamedTuple):
    status: int
    headers: Headers
    body: bytes | None = None  # decoded; None unless the status and the type are wanted
    verdict: Visit | None = None  # if a browser has found that the page moves on, or is broken


class Transport(Protocol):
    def fetch(
        self, request: Request, wanted: Wanted, deadline: float, on_sent: Callable[[], None]
    ) -> Response:
        """Make one request, with no retry and no redirect. Every failure is a VisitError.

        `deadline` is the time.monotonic() by which the whole response must have come, and
        `request.guarded` forbids private addresses. `on_sent` is called once a server has been
        sent the request. Threads may call this at the same time.
        """


def read_response(
    status: int,
    headers: Headers,
    chunks: Iterator[bytes],
    wanted: Wanted,
    codings: Sequence[str] = (),
) -> Response:
    """A whole response from a stream, of which no more is read than is wanted."""
    if not (200 <= status < 300 or (wanted.errors_too and status >= 400)):
        return Response(status, headers)
    start = b""
    if wanted.types is not None:
        kind = media_type(headers.get("content-type", "")).essence
        if kind in _UNKNOWN_TYPES and "text/html" in wanted.types:
            start = _joined(start, chunks, _SNIFFED_BYTES)
            sample = decoded(start, codings, Wanted(None, _SNIFFED_BYTES, may_cut=True))
            kind = "text/html" if looks_like_html(sample) else kind
        if kind not in wanted.types:
            return Response(status, headers)
    length = headers.get("content-length", "")
    if length.isdecimal() and float(length) > wanted.limit and not wanted.may_cut:
        raise _too_large(wanted)
    return Response(status, headers, decoded(_joined(start, chunks, wanted.limit), codings, wanted))


def decoded(body: bytes, codings: Sequence[str], wanted: Wanted) -> bytes:
    """Undo the codings, last first. The limit holds at every step, so no bomb goes off."""
    is_cut = len(body) > wanted.limit
    for coding in reversed(codings):
        if is_cut and not wanted.may_cut:
            break
        body, has_ended = decompress(body, coding, wanted.limit + 1)
        is_cut = is_cut or len(body) > wanted.limit
        if not (has_ended or is_cut):
            raise VisitError(Outcome.TEMPORARY, f"the {coding} stream was cut short")
    if is_cut and not wanted.may_cut:
        raise _too_large(wanted)
    return body[: wanted.limit + 1]


def _joined(start: bytes, chunks: Iterator[bytes], limit: int) -> bytes:
    """`start` and the chunks as one, read no further than just past `limit` bytes."""
    kept, size = [start] if start else [], len(start)
    while size <= limit and (chunk := next(chunks, None)):
        kept.append(chunk)
        size += len(chunk)
    return b"".join(kept)


def _too_large(wanted: Wanted) -> VisitError:
    cause = f"too large: the body is over the limit of {wanted.limit >> 20} MB"
    return VisitError(Outcome.FAILED, cause)
