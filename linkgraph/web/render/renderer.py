"""The transport that shows a page in a browser, and finds out whether it moves on or is broken.

The document comes by an ordinary transport, so redirects, errors and files never reach the browser.
"""

import mimetypes
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from linkgraph.web import limits, page, routes
from linkgraph.web.messages import ClientSettings, Outcome, Request, Visit
from linkgraph.web.page.not_found import NOT_FOUND
from linkgraph.web.redaction import redact
from linkgraph.web.render import views
from linkgraph.web.render.finding import find_browser
from linkgraph.web.render.relay import Relay, Supplier
from linkgraph.web.render.views import View
from linkgraph.web.transport import Response, Transport, VisitError, Wanted
from linkgraph.web.urls import document_of, normalise_with_route, without_index_file

_SECTIONS_KEPT = 500
_PROBE_TRIES = 4
_MORE_PROBES = ("s", "-two", "-once-more")  # endings for its name, to see what varies
_NOT_FOUND = Visit(Outcome.FAILED, 404, "the app shows its not-found view")
# A 304 for the document would say nothing of what its scripts show, so no validator is kept.
_KEPT_HEADERS = ("x-robots-tag", "link", "refresh")
_MORE_EXTENSIONS = ".gz .map .md .php .webp .woff .woff2 .xhtml .yaml .yml"
_FILE_EXTENSIONS = {*mimetypes.types_map, *_MORE_EXTENSIONS.split()}


@dataclass
class _Section:
    """Some routes of an app, and what their probe has taught."""

    probe: str
    document: Response | None = None  # None if the server itself knows what is missing
    views: dict[str, View] = field(default_factory=dict)  # of the probe and the routes above it
    tries: Counter[str] = field(default_factory=Counter)  # at each of those views
    lock: threading.RLock = field(default_factory=threading.RLock)


@dataclass
class _Trial:
    """A route beside its probe. All views are less what varies from one probe to the next."""

    view: View
    probe: View
    view_at: Callable[[str], View | None]
    varies: bool

    def shows_the_same(self, url: str, *, by_name: bool = False) -> bool:
        other = self.view_at(url)
        return other is not None and other.looks_like(self.probe, by_name=by_name)

    @property
    def is_like_its_probe(self) -> bool:
        is_alike = self.view.looks_like(self.probe, by_name=True)
        return is_alike and not views.is_only_its_name(self.view)

    def proves_nothing(self, root: str) -> bool:
        """Whether the probe shows a sign-in view, or only the app's frame around what varies."""
        if self.probe.says_not_found:
            return False
        home = self.view_at(root) or View(root)
        is_frame = self.varies and not self.probe.beyond(home)
        return is_frame or views.asks_to_sign_in(self.probe, home)


class Renderer:
    def __init__(
        self, settings: ClientSettings, transport_for: Callable[[Request], Transport]
    ) -> None:
        program = find_browser()
        from linkgraph.web.render.browser import Browser  # only now is Playwright known to be there

        self._browser, self._timeout = Browser(settings, program), settings.timeout
        self._transport_for, self._supplier = transport_for, Supplier(transport_for)
        self._sections: dict[Hashable, _Section] = {}

    def fetch(
        self, request: Request, wanted: Wanted, deadline: float, on_sent: Callable[[], None]
    ) -> Response:
        assert request.rendering
        if len(self._sections) > _SECTIONS_KEPT:
            self._sections.clear()
        probe = request.rendering.probe
        key = routes.section_of(probe, request.rendering.home) if probe else None
        may_probe = probe is not None and key not in self._sections
        # The host's delay counts from the last document that is asked of it.
        document = self._document(request, wanted, deadline, _nothing if may_probe else on_sent)
        if document.body is None:
            return document
        seconds = deadline - time.monotonic()
        if probe and may_probe:
            self._add_section(key, probe, request, document, wanted)
            on_sent()
        try:
            return self._render(request, document, self._sections.get(key), seconds)
        except VisitError as error:
            verdict = Visit(error.outcome, document.status, str(error))
            return document._replace(body=None, verdict=verdict)

    def _document(
        self, request: Request, wanted: Wanted, deadline: float, on_sent: Callable[[], None]
    ) -> Response:
        def get(url: str) -> Response:
            return self._transport_for(request).fetch(
                request._replace(url=url), wanted, deadline, on_sent
            )

        url = document_of(request.url)
        response, folder = get(url), request.folder
        if folder is None:
            return response
        # No router knows `/index.html`, which is how a folder's files are listed.
        index = without_index_file(url)
        if index != url and response.body and get(index).body == response.body:
            return Response(200, {}, verdict=_moved(index + request.url[len(url) :]))
        # A host of single-page apps gives the shell for every path that is no file's.
        is_file = PurePosixPath(routes.path_of(url)).suffix.lower() in _FILE_EXTENSIONS
        if response.status == 404 and not is_file and not folder.exact_files:
            shell = get(folder.base_url)
            if _is_shell(shell):
                return shell._replace(verdict=Visit(Outcome.FAILED, 404, "HTTP 404 Not Found"))
        return response

    def _add_section(
        self, key: Hashable, probe: str, request: Request, document: Response, wanted: Wanted
    ) -> None:
        """Ask the server for the probe, unless the page has no scripts to build it."""
        assert request.rendering
        if b"<script" not in (document.body or b"").lower():
            return
        section = _Section(probe, document)
        with section.lock:
            if self._sections.setdefault(key, section) is not section or "#" in probe:
                return
            time.sleep(request.rendering.delay)
            asking = request._replace(url=probe, spelling=_with_secrets(probe, request))
            try:
                answer = self._document(asking, wanted, time.monotonic() + self._timeout, _nothing)
            except VisitError:
                answer = Response(503, {})
            section.document = answer if answer.body else None
            if answer.status >= 500:  # another page may have more luck
                self._sections.pop(key, None)

    def _render(
        self, request: Request, document: Response, section: _Section | None, seconds: float
    ) -> Response:
        url = request.url
        if request.spelling:
            url = _redacted(request.spelling, request) + url[len(document_of(url)) :]
        relay = Relay(self._supplier, request, url, document)
        view = self._browser.show(relay, seconds)
        headers = {name: text for name, text in document.headers.items() if name in _KEPT_HEADERS}
        if relay.cookies:
            headers["set-cookie"] = "\n".join(relay.cookies)
        if moved := _destination(url, view):
            # A folder's shell stands in for a missing file only if the app reads the path.
            verdict = document.verdict if document.verdict and "#" in moved else _moved(moved)
            return Response(document.status, headers, verdict=verdict)
        if failure := (
            self._judge_path(request, document, view, section)
            or self._judge_query(request, document, view)
            or views.failed_start(view)
        ):
            return Response(document.status, headers, verdict=failure)
        self._supplier.do_without(relay.timed_out)
        body = view.html.encode(errors="replace")
        if len(body) > limits.BODY_BYTES:
            cause = f"too large: the page grows past the limit of {limits.BODY_BYTES >> 20} MB"
            raise VisitError(Outcome.FAILED, cause)
        headers["content-type"] = "text/html; charset=utf-8"
        return Response(document.status, headers, body)

    def _judge_path(
        self, request: Request, document: Response, view: View, section: _Section | None
    ) -> Visit | None:
        """Why a route is broken, if it is."""
        assert request.rendering
        web = request.rendering.home
        root = routes.root_of(request.url, web)
        if section is None or routes.without_query(request.url) in (root, root.removesuffix("/")):
            return None
        verdict: Visit | None = _NOT_FOUND
        if section.document is None:
            # The server vouches for the route, so only a failed request can speak against it.
            if not (any(each.failure for each in view.replies) and _is_shell(document)):
                return None
            verdict, key = None, (section.probe, hash(document.body))
            section = self._sections.setdefault(key, _Section(section.probe, document))
        if not (trial := self._trial(view, section, request)):
            return None
        view, probe, shows_the_same = trial.view, trial.probe, trial.shows_the_same
        if not trial.is_like_its_probe:
            return views.failed_content(view, probe)
        if trial.proves_nothing(root):
            return None
        if trial.varies and not (
            probe.says_not_found or shows_the_same(root + routes.PROBE, by_name=True)
        ):
            return views.own_failure(view, probe)  # this section may make a page up from any name
        if not (view.looks_like(probe) or probe.says_not_found):
            # Only the name differs. Profiles do so too, but they are not shown for every route.
            is_sentence = views.names_in_a_sentence(probe)
            if not (is_sentence and shows_the_same(root + routes.PROBE, by_name=True)):
                failure = views.own_failure(view, probe) if is_sentence else None
                return failure or views.failed_content(view, probe)
        if probe.says_not_found:
            return views.own_failure(view, probe) or verdict
        # A catch-all may show a real page: one that it redirects to, the home page or a section's.
        if _destination(_redacted(_with_secrets(section.probe, request), request), probe):
            return verdict if NOT_FOUND.search(routes.path_of(request.url)) else None
        if shows_the_same(root):
            return None
        if failure := views.own_failure(view, probe):
            return failure
        parent = routes.parent_of(section.probe, web).removesuffix("/")
        is_default = len(parent) > len(root) and shows_the_same(parent)
        return None if is_default and not shows_the_same(root + routes.PROBE) else verdict

    def _judge_query(self, request: Request, document: Response, view: View) -> Visit | None:
        """Why a route that lies in the query, such as `?p=about`, is broken."""
        assert request.rendering
        probes = routes.query_probes(request.url) if request.rendering.probe else []
        if not (probes and b"<script" in (document.body or b"").lower()):
            return None
        root = routes.root_of(request.url, request.rendering.home)
        is_shell = _is_shell(document)
        for value, probe, before in probes:
            section = self._sections.setdefault(probe, _Section(probe, document))
            if not (is_shell or (section.document and section.document.body == document.body)):
                return None  # the server reads the query, and vouches for it
            trial = self._trial(view._replace(value=value), section, request)
            if trial and (failure := _judge_value(trial, before, root, is_shell=is_shell)):
                return failure
        return None

    def _trial(self, view: View, section: _Section, request: Request) -> _Trial | None:
        def shown_at(url: str) -> View | None:
            shown = self._view_at(url, section, request)
            is_probe = view.value and url.startswith(section.probe)
            value = url[url.rindex(routes.PROBE) :] if is_probe else ""
            return shown and shown._replace(value=value)

        probe, samples = shown_at(section.probe), []
        if probe is None or views.was_denied(view, probe):
            return None
        if view.layout == probe.layout and not view.looks_like(probe, by_name=True):
            samples = [probe, *filter(None, (shown_at(section.probe + e) for e in _MORE_PROBES))]

        def view_at(url: str) -> View | None:
            return (shown := shown_at(url)) and views.steadied(shown, samples)

        steady = views.steadied(probe, samples)
        return _Trial(views.steadied(view, samples), steady, view_at, steady.items != probe.items)

    def _view_at(self, url: str, section: _Section, request: Request) -> View | None:
        """What the probe's document shows at a route. The server is not asked for that route."""
        with section.lock:
            for _ in range(2):  # after a passing fault, once more now and again for a later page
                known = section.views.get(url)
                is_final = known and (
                    section.tries[url] >= _PROBE_TRIES or not known.met_passing_fault
                )
                if is_final or not section.document:
                    break
                section.tries[url] += 1
                shown_at = _redacted(_with_secrets(url, request), request)
                relay = Relay(self._supplier, request, shown_at, section.document)
                try:
                    section.views[url] = self._browser.show(relay, self._timeout)._replace(html="")
                except VisitError as error:
                    if error.outcome.is_temporary:
                        raise
                    section.document = None
            return section.views.get(url) if section.document else None


def _judge_value(trial: _Trial, before: str, root: str, *, is_shell: bool) -> Visit | None:
    """`before` is the URL without the parameter. Most parameters name no route, and pass."""
    view, probe = trial.view, trial.probe
    if not trial.is_like_its_probe:
        return views.failed_content(view, probe)
    if trial.proves_nothing(root):
        return None
    failure, matters = views.named_failure(view), not trial.shows_the_same(before)
    if probe.says_not_found:
        return (failure or _NOT_FOUND) if matters or is_shell else None
    if routes.PROBE not in probe.url and not NOT_FOUND.search(probe.url[len(before) :]):
        return None  # the catch-all leads to a real page
    usual = trial.view_at(before if matters else root)
    if not (usual and views.replaces_with_a_message(probe, usual)):
        return None
    says_more = view.looks_like(probe) or views.names_in_a_sentence(probe)
    is_route = matters and says_more and views.is_another_page(view, usual)
    return failure or (_NOT_FOUND if is_route else None)


def _with_secrets(url: str, request: Request) -> str:
    """A route with the secret parameters that a page was asked for with."""
    document, mark, route = url.partition("#")
    for secret, stand_in in request.secrets:
        if "=" in stand_in and secret in (request.spelling or "") and stand_in not in document:
            document += ("&" if "?" in document else "?") + secret
    return document + mark + route


def _redacted(url: str, request: Request) -> str:
    return redact(url.encode(), request.secrets).decode()


def _destination(url: str, view: View) -> str | None:
    """Where a page has sent the browser. One that only rewrites its own query has stayed."""
    start, end = normalise_with_route(url), normalise_with_route(view.url)
    if (
        start
        and end
        and (view.has_left or routes.without_query(start) != routes.without_query(end))
    ):
        return end
    return None


def _is_shell(document: Response) -> bool:
    """Whether it has scripts, and before they run no more to show than a word such as "Loading"."""
    html = page.parse_html(document.body or b"", "text/html")
    if page.is_shell(html):
        return True
    if not html.select_one("script"):
        return False
    html = html.remove("script, style, noscript")
    words = "".join(body.text for body in html.select("body")).split()
    return not page.references_of(html) and len(" ".join(words)) <= views.MESSAGE_LENGTH


def _moved(location: str) -> Visit:
    return Visit(Outcome.REDIRECT, 200, location=location)


def _nothing() -> None:
    pass
