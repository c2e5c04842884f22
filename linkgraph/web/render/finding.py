"""Finding Playwright and a browser for it to drive, or saying how to get them."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from linkgraph.errors import LinkgraphError

_COMMANDS = (
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "microsoft-edge-stable",
    "chromium",
    "chromium-browser",
)
_MAC_NAMES = ("Google Chrome", "Microsoft Edge", "Chromium")
_WINDOWS_FOLDERS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
_WINDOWS_FILES = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")


def find_browser() -> str:
    """The one named in LINKGRAPH_CHROMIUM, or Chrome, Edge or Chromium, or Playwright's own."""
    if find_spec("playwright") is None:
        raise LinkgraphError(
            '--render needs the render extra. In a clone of linkgraph: pip install ".[render]"'
        )
    if named := os.environ.get("LINKGRAPH_CHROMIUM"):
        if found := shutil.which(named):
            return found
        raise LinkgraphError(f"LINKGRAPH_CHROMIUM names {named}, which is no program. Correct it.")
    places = [
        *_COMMANDS,
        *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in _MAC_NAMES),
        *(
            str(Path(folder, file))
            for file in _WINDOWS_FILES
            for folder in filter(None, map(os.environ.get, _WINDOWS_FOLDERS))
        ),
    ]
    if found := next(filter(None, map(shutil.which, places)), None) or _playwrights_own():
        return found
    raise LinkgraphError(
        "--render needs Chrome, Edge or Chromium, and found none. To get one, run: "
        f"{sys.executable} -m playwright install chromium"
    )


def _playwrights_own() -> str | None:
    from playwright.sync_api import sync_playwright

    def ask() -> str | None:
        with sync_playwright() as playwright:
            playwright.request.new_context().dispose()  # else it complains of being stopped early
            return shutil.which(playwright.chromium.executable_path)

    with ThreadPoolExecutor(1) as thread:  # the caller's may have an event loop, as in a notebook
        return thread.submit(ask).result()
