"""One tab: it loads a document, has the relay answer its requests, and waits until it is at rest.

It speaks the DevTools protocol itself. Playwright's `route` would turn the browser's memory cache
off, so that each page compiled the site's scripts again, and it lets redirects pass unseen.
"""

import asyncio
import json
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

import playwright.async_api as playwright

from linkgraph.web.messages import Outcome
from linkgraph.web.page import RENDERED
from linkgraph.web.render.relay import Asked, Relay
from linkgraph.web.render.views import View
from linkgraph.web.transport import Response, VisitError
from linkgraph.web.urls import origin_of

_SCRIPT = Path(__file__).with_name("page.js")
# After the deadline has failed its requests, a page has this long to show what it can.
_GRACE_SECONDS = 1.0
PATIENCE_SECONDS = 30  # for the browser itself, to open or close a tab
Event = dict[str, Any]


class _Load:
    """The state of one document in a tab."""

    def __init__(self, relay: Relay, deadline: float) -> None:
        self.relay, self.deadline = relay, deadline
        self.loader: str | None = None  # the browser's id for it
        self.has_document = self.has_arrived = False
        self.requests = 0
        self.pending: set[str] = set()
        self.idle = asyncio.Event()


class Tab:
    def __init__(self, page: playwright.Page, session: playwright.CDPSession, frame: str) -> None:
        self._page, self._session, self._frame = page, session, frame
        self._url = ""
        self._load: _Load | None = None
        self._ended: asyncio.Future[VisitError] = asyncio.Future()
        self.pages = 0
        crashed = VisitError(Outcome.FAILED, "the page crashed the browser")
        closed = VisitError(Outcome.TEMPORARY, "the browser ended during the visit")
        page.on("crash", lambda _: self._end(crashed))
        page.on("close", lambda _: self._end(closed))
        session.on("Fetch.requestPaused", self._answer)
        session.on("Network.requestWillBeSent", self._began)
        session.on("Network.loadingFinished", self._finished)
        session.on("Network.loadingFailed", self._finished)

    @classmethod
    async def open(cls, browser: playwright.Browser, user_agent: str) -> Tab:
        """Each has a context, and so a process, of its own: a page that hangs holds up no other."""
        context = await browser.new_context(
            user_agent=user_agent, service_workers="block", accept_downloads=False
        )
        await context.add_init_script(path=_SCRIPT)
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        await session.send("Fetch.enable")
        await session.send("Network.enable", {"maxTotalBufferSize": 1, "maxResourceBufferSize": 1})
        frames = await session.send("Page.getFrameTree")
        return cls(page, session, frames["frameTree"]["frame"]["id"])

    @property
    def has_ended(self) -> bool:
        return self._ended.done()

    async def close(self) -> None:
        with suppress(Exception):  # it may have gone already
            await asyncio.wait_for(self._page.context.close(), PATIENCE_SECONDS)

    async def show(self, relay: Relay, seconds: float) -> View:
        self.pages += 1
        load = _Load(relay, time.monotonic() + seconds)
        work = asyncio.create_task(self._show(load))
        either: list[asyncio.Future[Any]] = [work, self._ended]
        await asyncio.wait(
            either, timeout=seconds + 2 * _GRACE_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
        self._load = None
        if self._ended.done():
            work.cancel()
            raise self._ended.result()
        if work.cancel():
            # Until it arrives, the tab is still the last page's, which may be what hangs.
            outcome = Outcome.FAILED if load.has_arrived else Outcome.TEMPORARY
            raise VisitError(outcome, f"the page hung for {seconds:.0f} s (--timeout)")
        return work.result()

    def _end(self, why: VisitError) -> None:
        if not self._ended.done():
            self._ended.set_result(why)

    async def _show(self, load: _Load) -> View:
        url = load.relay.url
        if self._url and origin_of(url) != origin_of(self._url):
            # Another origin's page must be gone before this one's secrets are at hand.
            await self._session.send("Page.navigate", {"url": "about:blank"})
        elif self._url and "#" in url:
            await self._call("leave()")
        if self._url:  # or what a page shows would depend on which came before it in this tab
            await self._session.send("Network.clearBrowserCookies")
        self._url, self._load = url, load
        arrival = await self._session.send("Page.navigate", {"url": url})
        if error := arrival.get("errorText"):
            raise VisitError(Outcome.FAILED, f"the browser cannot show it: {error}")
        load.has_arrived = True
        return View.of(json.loads(await self._settle(load)), load.relay)

    async def _settle(self, load: _Load) -> str:
        """The page's snapshot, once it has no request or timer to wait for."""
        rested_at = -1
        while True:
            if (left := load.deadline + _GRACE_SECONDS - time.monotonic()) <= 0:
                return await self._call(f"step('{RENDERED}', true)")
            requests = load.requests
            if load.pending:
                load.idle.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(load.idle.wait(), left)
                rested_at = -1
            elif rested_at != requests:
                # The browser reports a request before the end of the call that made it.
                await self._call("rest()")
                rested_at = requests
            elif (shown := await self._call(f"step('{RENDERED}')")) and requests == load.requests:
                return shown

    async def _call(self, function: str) -> str:
        call = {"expression": f"linkgraph.{function}", "awaitPromise": True}
        reply = await self._session.send("Runtime.evaluate", call)
        if "exceptionDetails" in reply:
            cause = reply["result"].get("description", "").partition("\n")[0]
            raise VisitError(Outcome.FAILED, f"the page cannot be read: {cause:.200}")
        return reply["result"].get("value") or ""

    # The page's requests

    def _began(self, event: Event) -> None:
        if (load := self._load) is None or event.get("frameId") != self._frame:
            return
        is_document = event.get("type") == "Document"
        load.loader = load.loader or (event["loaderId"] if is_document else None)
        if is_document or event["loaderId"] == load.loader:
            load.requests += 1
            load.pending.add(event["requestId"])

    def _finished(self, event: Event) -> None:
        if load := self._load:
            load.pending.discard(event["requestId"])
            if not load.pending:
                load.idle.set()

    async def _answer(self, event: Event) -> None:
        response = await self._response_to(event, self._load) if self._load else None
        reply: Event = {"requestId": event["requestId"]}
        with suppress(playwright.Error):  # the page may have given the request up
            if response is None:
                # Only an aborted navigation leaves the page as it is.
                reply["errorReason"] = (
                    "Aborted" if event["resourceType"] == "Document" else "Failed"
                )
                await self._session.send("Fetch.failRequest", reply)
                return
            lines = [
                f"{name}: {line}"
                for name, value in response.headers.items()
                for line in value.split("\n")
            ]
            reply |= {
                "responseCode": response.status,
                "responsePhrase": "-",
                "binaryResponseHeaders": b64encode("\0".join(lines).encode("latin-1")).decode(),
                "body": b64encode(response.body or b"").decode(),
            }
            await self._session.send("Fetch.fulfillRequest", reply)

    async def _response_to(self, event: Event, load: _Load) -> Response | None:
        request, kind = event["request"], event["resourceType"]
        if kind != "Document":
            parts = request.get("postDataEntries", ())
            body = b"".join(b64decode(part.get("bytes", "")) for part in parts)
            asked = Asked(request["url"], kind, request["method"], request["headers"], body)
            return await load.relay.answer(asked, load.deadline)
        if load.has_document or event["frameId"] != self._frame:
            return None
        load.has_document = True
        return load.relay.document
