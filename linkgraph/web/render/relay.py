"""A rendered page's own requests: which are made, with what, and what the browser is told.

They go through the same transports as any visit. The browser never holds a secret: the user's are
added on the way out, to the page's own origin only, and redacted on the way back.
"""

import asyncio
import json
import re
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from weakref import WeakValueDictionary

from linkgraph.web import limits
from linkgraph.web.headers import Headers, items
from linkgraph.web.messages import Outcome, Purpose, Request, Visit
from linkgraph.web.redaction import REDACTED, redact, redact_headers
from linkgraph.web.transport import Response, Transport, VisitError, Wanted
from linkgraph.web.urls import folder_of, hostname_of, normalise, origin_of, target_of
from linkgraph.web.visit import failure_of

_CODE, _DATA = ("Script", "Stylesheet"), ("XHR", "Fetch", "Preflight")
_WANTED = Wanted(None, limits.BODY_BYTES, errors_too=True)
_SHARED_BYTES = 64 << 20
_ENTRY_BYTES = 2000  # what a kept reply takes besides its body
_THREADS, _AT_ONCE = 64, 6  # the last for each origin, as in a browser
_POLL_SECONDS = 1.0  # how long a page may spend on asking for one thing again
_SILENT = Visit(Outcome.TEMPORARY, error="it has timed out before")
# No forms, pop-ups, dialogs, downloads or frames.
_POLICY = (
    "sandbox allow-scripts allow-same-origin; frame-src 'none'; object-src 'none'; "
    "font-src 'none'; media-src 'none'"
)
_NOT_SENT = ("Accept-Encoding", "User-Agent", "Host", "Content-Length", "Connection")
# Those that describe the bytes as they came, and those that would have the browser do more.
_is_kept_back = re.compile(
    "content-(encoding|length|disposition)|transfer-encoding|refresh|link|alt-svc|clear-site-data"
    "|strict-transport-security|cross-origin-opener-policy|cache-control|expires|pragma|vary|age"
).fullmatch
# GraphQL's strings, comments, names and brackets.
_tokens_of = re.compile(r'(?s)""".*?(?<!\\)"""|"(?:\\.|[^"\\])*"?|#[^\r\n]*|\w+|[{}()]').findall


class Asked(NamedTuple):
    """A request, as the browser would make it."""

    url: str
    kind: str  # such as `Script` or `Image`
    method: str
    headers: dict[str, str]
    body: bytes


class Reply(NamedTuple):
    """How one of a page's requests for a script or for data ended."""

    url: str
    is_script: bool
    failure: Visit | None
    is_late: bool  # it was still open when the page's time ran out


class Supplier:
    """Makes the requests of all of a worker's pages, and keeps the latest that they can share."""

    def __init__(self, transport_for: Callable[[Request], Transport]) -> None:
        self._transport_for = transport_for
        self._threads = ThreadPoolExecutor(_THREADS)
        self._under_way: dict[Hashable, asyncio.Future[Response | Visit]] = {}
        self._kept: OrderedDict[Hashable, Response] = OrderedDict()
        self._bytes = 0
        self._room: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._silences: Counter[str] = Counter()

    def do_without(self, urls: set[str]) -> None:
        """These timed out, and their page was sound all the same.

        A long poll or a dead tracker must not cost every page the whole --timeout.
        """
        self._silences.update(urls)

    async def get(
        self, request: Request, deadline: float, *, is_code: bool, afresh: bool = False
    ) -> Response | Visit:
        """The response, or else why there is none."""
        if self._silences[request.url] > 1:
            return _SILENT
        if request.method != "GET":
            return await self._ask(request, deadline)
        headers = [each for each in request.headers.items() if each[0] not in ("Cookie", "Referer")]
        key = request.spelling, request.guarded, *sorted(headers)
        if afresh and key in self._kept:
            self._bytes -= _size_of(self._kept.pop(key))
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key]
        if key in self._under_way:
            return await self._under_way[key]
        self._under_way[key] = asyncio.create_task(self._ask(request, deadline))
        try:
            answer = await self._under_way[key]
        finally:
            del self._under_way[key]
        if isinstance(answer, Response) and _may_be_shared(answer, is_code):
            self._keep(key, answer)
        return answer

    async def _ask(self, request: Request, deadline: float) -> Response | Visit:
        async with self._room.setdefault(origin_of(request.url), asyncio.Semaphore(_AT_ONCE)):
            return await asyncio.wrap_future(self._threads.submit(self._fetch, request, deadline))

    def _fetch(self, request: Request, deadline: float) -> Response | Visit:
        try:
            return self._transport_for(request).fetch(request, _WANTED, deadline, lambda: None)
        except VisitError as error:
            return Visit(error.outcome, error.status, str(error))

    def _keep(self, key: Hashable, response: Response) -> None:
        # An old cookie must not replace a newer one.
        headers = {name: text for name, text in response.headers.items() if name != "set-cookie"}
        self._kept[key] = response._replace(headers=headers)
        self._bytes += _size_of(response)
        while self._bytes > _SHARED_BYTES:
            self._bytes -= _size_of(self._kept.popitem(last=False)[1])


def _may_be_shared(response: Response, is_code: bool) -> bool:
    headers = response.headers
    is_personal = "set-cookie" in headers or "no-store" in items(headers, "cache-control")
    return (response.status < 300 or response.status == 404) and (is_code or not is_personal)


def _is_mutation(body: bytes) -> bool:
    """Whether a POST holds a GraphQL mutation: alone, in a batch, or after other definitions."""
    try:
        posted = json.loads(body)
    except ValueError, RecursionError:
        posted = {"query": body.decode(errors="replace")}
    for each in posted if isinstance(posted, list) else [posted]:
        query, depth = each.get("query") if isinstance(each, dict) else None, 0
        for token in _tokens_of(query) if isinstance(query, str) and "{" in query else ():
            depth += (token in ("{", "(")) - (token in ("}", ")"))
            if token == "mutation" and not depth:
                return True
    return False


def _size_of(response: Response) -> int:
    return _ENTRY_BYTES + len(response.body or b"")


class Relay:
    """Stands between the network and one document, which the browser shows at `url`."""

    def __init__(self, supplier: Supplier, page: Request, url: str, document: Response) -> None:
        assert page.rendering
        self._supplier, self._page, self._rendering = supplier, page, page.rendering
        self.url, self.document = url, self._for_browser(document, is_code=False)
        headers = self.document.headers
        headers.setdefault("content-type", "text/html")
        policies = headers.get("content-security-policy"), _POLICY
        headers["content-security-policy"] = "\n".join(filter(None, policies))
        self.replies: list[Reply] = []
        self.refused: list[tuple[str, str]] = []  # each URL and body, of requests for data
        self.cookies: list[str] = []  # the Set-Cookie lines from the page's own origin
        self.timed_out: set[str] = set()
        self._requests = 0
        self._polls: dict[Hashable, tuple[float, Response | Visit | None]] = {}
        self._keep_cookies(page.url.partition("#")[0], document.headers)

    async def answer(self, asked: Asked, deadline: float) -> Response | None:
        """None if the request is refused, or fails."""
        url = normalise(asked.url)
        self._requests += 1
        if not (url and self._allows(url, asked)) or self._requests > limits.REQUESTS_OF_A_PAGE:
            if url and asked.kind in _DATA and self._requests <= limits.REQUESTS_OF_A_PAGE:
                self.refused.append((url, asked.body.decode(errors="replace")))
            return None
        is_code, is_own = asked.kind in _CODE, origin_of(url) == origin_of(self._page.url)
        request = self._request_for(url, asked, is_own)
        had_time = time.monotonic() < deadline
        answer = await self._get(request, deadline, is_code)
        failure: Visit | None
        if isinstance(answer, Visit):
            if had_time and time.monotonic() >= deadline:
                self.timed_out.add(url)
            failure, response = answer, None
        else:
            self._keep_cookies(url, answer.headers)
            failure = failure_of(answer.status, answer.headers) if answer.status >= 400 else None
            response = self._for_browser(answer, is_code=is_code and not failure)
        if asked.kind != "Stylesheet" and not (response and 300 <= response.status < 400):
            is_late = answer is _SILENT or (not response and time.monotonic() >= deadline)
            self.replies.append(Reply(url, is_code, failure, is_late))
        return response

    async def _get(self, request: Request, deadline: float, is_code: bool) -> Response | Visit:
        """A page that asks again is waiting for news. In the end it is told that there is none."""
        key = request.spelling, request.method, request.body, *request.headers.items()
        if is_code or key not in self._polls:
            answer = await self._supplier.get(request, deadline, is_code=is_code)
            self._polls[key] = 0, None
            return answer
        (seconds, last), start = self._polls[key], time.monotonic()
        if last is None or seconds < _POLL_SECONDS:
            last = await self._supplier.get(request, deadline, is_code=False, afresh=True)
            self._polls[key] = seconds + time.monotonic() - start, last
        return last

    def _allows(self, url: str, asked: Asked) -> bool:
        """Scripts, styles and data are read. Nothing is sent that is known to change something."""
        if asked.kind not in (*_CODE, *_DATA) or self._rendering.forbids(url):
            return False
        if asked.method != "POST":
            return asked.method in ("GET", "HEAD", "OPTIONS")
        # A search or a GraphQL query is posted, as JSON. A form's fields never are.
        return asked.body.lstrip()[:1] in (b"{", b"[") and not _is_mutation(asked.body)

    def _request_for(self, url: str, asked: Asked, is_own: bool) -> Request:
        page, rendering = self._page, self._rendering
        headers = {name.title(): value for name, value in asked.headers.items()}
        users = rendering.headers if is_own else {}
        cookies = headers.get("Cookie"), rendering.cookies.header_for(url), users.get("Cookie")
        headers = {name: value for name, value in headers.items() if name not in _NOT_SENT} | users
        if any(cookies):
            pairs = "; ".join(filter(None, cookies)).split("; ")
            headers["Cookie"] = "; ".join({pair.split("=")[0]: pair for pair in pairs}.values())
        spelling = origin_of(url) + target_of(asked.url)
        for secret, stand_in in page.secrets if is_own else ():
            spelling = spelling.replace(stand_in, secret) if stand_in != REDACTED else spelling
        guarded = page.guarded if hostname_of(url) == hostname_of(page.url) else None
        return Request(
            url,
            Purpose.PAGE,
            headers,
            rendering.guards_others if guarded is None else guarded,
            page.folder if page.folder and url.startswith(page.folder.base_url) else None,
            spelling,
            page.secrets,
            method=asked.method,
            body=asked.body,
        )

    def _keep_cookies(self, url: str, headers: Headers) -> None:
        lines = headers["set-cookie"].split("\n") if "set-cookie" in headers else []
        if lines:
            self._rendering.cookies.keep(url, tuple(lines))
        if origin_of(url) == origin_of(self._page.url):
            # They go on as the page's own, so each must name the path that it would have had.
            path = target_of(folder_of(url)).removesuffix("/") or "/"
            for pair, _, attributes in (line.partition(";") for line in lines):
                self.cookies.append(f"{pair}; Path={path};{attributes}")

    def _for_browser(self, response: Response, *, is_code: bool) -> Response:
        secrets = self._page.secrets
        headers = {
            name: value
            for name, value in redact_headers(response.headers, secrets).items()
            if value and name.replace("-", "").isalnum() and not _is_kept_back(name)
        }
        if is_code:  # so that the tab keeps it, compiled, for the next page
            headers["cache-control"] = "max-age=86400"
        return Response(response.status, headers, redact(response.body or b"", secrets))
