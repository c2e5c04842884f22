"""Finding a Chromium for Playwright to drive, in the benchmarks and the tests."""

import os
import shutil
from pathlib import Path

from playwright.sync_api import Playwright

HOW_TO_GET_ONE = (
    "No Chromium was found. Install one, run `playwright install chromium`, "
    "or set LINKGRAPH_CHROMIUM to its path."
)
_NAMES = ("chromium", "chromium-browser", "google-chrome")


def find_chromium(playwright: Playwright) -> str | None:
    """The one named in LINKGRAPH_CHROMIUM, or one on PATH, or Playwright's own."""
    own = playwright.chromium.executable_path
    found = [os.environ.get("LINKGRAPH_CHROMIUM"), *map(shutil.which, _NAMES)]
    return next(filter(None, found), own if Path(own).exists() else None)
