"""The browser of one worker: started when it is needed, with tabs that are used again.

It has no network of its own. What tab.py does not answer for it, it cannot reach.
"""

import asyncio
import os
import threading
from contextlib import suppress

import playwright.async_api as playwright

from linkgraph.cores import useful_cores
from linkgraph.errors import LinkgraphError
from linkgraph.web.messages import ClientSettings, Outcome
from linkgraph.web.render.relay import Relay
from linkgraph.web.render.tab import PATIENCE_SECONDS, Tab
from linkgraph.web.render.views import View
from linkgraph.web.transport import VisitError

_NO_NETWORK = (
    # Sockets, prefetches and all else go to a proxy, and no name or address resolves, nor does its.
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # the headless shell's name for it
    "--disable-quic",
)
_FEATURES_OFF = (
    "ScriptStreaming",  # it compiles on another thread, where nothing shows that work remains
    "WebRtcHideLocalIpsWithMdns",  # it would speak to the local network
    # Windows that no one sees need no toolbar, which costs a quarter of the time.
    "InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,LensOverlay",
    "SpareRendererForSitePerProcess,RenderDocument",
    # This list replaces Playwright's, so it repeats what matters of that.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,MediaRouter,PaintHolding",
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,OptimizationHints,Translate",
)
_FLAGS = (
    *_NO_NETWORK,
    f"--disable-features={','.join(_FEATURES_OFF)}",
    "--blink-settings=imagesEnabled=false",
    "--disable-gpu",
)
_PAGES_A_TAB = 100  # then it makes way for a new one, which keeps the memory flat
_IDLE_SECONDS = 15  # a cluster's worker lives on after the crawl, and its browser must not


class Browser:
    """Threads may share one. Playwright is spoken to on a thread of its own."""

    def __init__(self, settings: ClientSettings, program: str) -> None:
        self._settings, self._program = settings, program
        self._driver: playwright.Playwright | None = None
        self._browser: playwright.Browser | None = None
        self._idle_tabs: list[Tab] = []
        self._room = asyncio.Semaphore(2 * useful_cores())
        self._starting = asyncio.Lock()
        self._is_doubted = False  # a page has failed, and perhaps the browser with it
        self._users = 0
        self._stopping: asyncio.Task[None] | None = None
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda loop, context: None)  # of tabs that have gone
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def show(self, relay: Relay, seconds: float) -> View:
        """What a document comes to show. The seconds count from when it has a tab."""
        return asyncio.run_coroutine_threadsafe(self._show(relay, seconds), self._loop).result()

    async def _show(self, relay: Relay, seconds: float) -> View:
        self._users += 1
        if self._stopping:
            self._stopping.cancel()
        try:
            async with self._room:
                return await self._show_in_tab(await self._running(), relay, seconds)
        finally:
            self._users -= 1
            if not self._users:
                self._stopping = asyncio.create_task(self._stop_soon())

    async def _show_in_tab(self, browser: playwright.Browser, relay: Relay, seconds: float) -> View:
        tab, is_sound = self._idle_tabs.pop() if self._idle_tabs else None, False
        try:
            if tab and tab.has_ended:
                await tab.close()
            if tab is None or tab.has_ended:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    tab = await Tab.open(browser, self._settings.user_agent)
            view = await tab.show(relay, seconds)
            is_sound = True
            return view
        except VisitError:
            raise
        except Exception as error:  # Playwright has no class for the death of its own process
            # Another tab may have brought the browser down, so this page gets another try.
            cause = str(error).partition("\n")[0] or "it does not answer"
            raise VisitError(Outcome.TEMPORARY, f"the browser failed: {cause:.200}") from None
        finally:
            self._is_doubted |= not is_sound
            if tab and is_sound and tab.pages < _PAGES_A_TAB:
                self._idle_tabs.append(tab)
            elif tab:
                await tab.close()

    async def _running(self) -> playwright.Browser:
        async with self._starting:
            if self._is_doubted and self._browser and not await _answers(self._browser):
                await self._stop()
            self._is_doubted = False
            self._driver = self._driver or await playwright.async_playwright().start()
            self._browser = self._browser or await self._launch(self._driver)
            return self._browser

    async def _launch(self, driver: playwright.Playwright) -> playwright.Browser:
        """In its sandbox if it can be: root may have none, and some systems give it to no one."""
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for sandbox in (False,) if is_root else (True, False):
            try:
                return await driver.chromium.launch(
                    executable_path=self._program, args=_FLAGS, chromium_sandbox=sandbox
                )
            except playwright.Error as error:
                cause = error.message.splitlines()[0]
        raise LinkgraphError(
            f"Cannot start the browser {self._program}: {cause}. "
            "Name another in LINKGRAPH_CHROMIUM."
        )

    async def _stop(self) -> None:
        driver, self._driver, self._browser = self._driver, None, None
        self._idle_tabs.clear()
        if driver:
            with suppress(Exception):
                await asyncio.wait_for(driver.stop(), PATIENCE_SECONDS)  # and the browser with it

    async def _stop_soon(self) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        await asyncio.shield(self._stop())


async def _answers(browser: playwright.Browser) -> bool:
    with suppress(Exception):
        async with asyncio.timeout(PATIENCE_SECONDS):
            await (await browser.new_browser_cdp_session()).detach()
            return True
    return False
