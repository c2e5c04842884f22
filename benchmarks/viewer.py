"""How quickly the map and the report draw: `python -m benchmarks.viewer [CRAWL.sqlite ...]`.

It maps generated sites of 2,000 and 10,000 pages, and opens a report with 100,000 findings. Each
crawl named gets both. Headless Chromium draws without a GPU, so a desktop browser does better.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page, ViewportSize, sync_playwright

from benchmarks.generated import write_crawl
from linkgraph.web.render.finding import find_browser

ROOT = Path(__file__).resolve().parent.parent
RUNS = 3
WINDOW: ViewportSize = {"width": 1440, "height": 900}

# The page's clock when every link has been painted and a frame has shown it.
_WHEN_DRAWN = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  do await frame(); while (!linkLayer.view || linkLayer.painting || stage.frame || stage.jobs);
  await frame();
  return performance.now();
}"""
# Drag the map in a circle, a step each frame, with the events that a mouse would send.
_PAN = """async () => {
  const send = (type, angle) => byId("map").dispatchEvent(new MouseEvent(type, {
    bubbles: true, view: window,
    clientX: 700 + 120 * Math.cos(angle), clientY: 450 + 120 * Math.sin(angle) }));
  const [started, startX] = [performance.now(), camera.x];
  let [frames, farthest] = [0, 0];
  send("mousedown", 0);
  while (performance.now() - started < 2000) {
    send("mousemove", ++frames / 10);
    await new Promise(requestAnimationFrame);
    farthest = Math.max(farthest, Math.abs(camera.x - startX));
  }
  send("mouseup", 0);
  if (!farthest) throw new Error("the map did not move");
  return (1000 * frames) / (performance.now() - started);
}"""
# The page's clock after its next frame.
_WHEN_SHOWN = """new Promise((resolve) =>
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))))"""


def write_map(crawl: Path, page: Path) -> None:
    _run("spjson.py", "--db", crawl, "--nodes", "all", "--html", page)


def _run(script: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, ROOT / script, *arguments], check=True, capture_output=True)


def measure(tab: Page, page: Path) -> list[float]:
    """Seconds to draw, and frames a second in a pan: as it opens, then with all unfolded."""
    tab.goto(page.as_uri(), wait_until="commit")
    tab.wait_for_function("typeof showPage === 'function'")
    figures = [tab.evaluate(_WHEN_DRAWN) / 1000, tab.evaluate(_PAN)]
    if tab.evaluate("state.folded.size"):
        started = tab.evaluate(_WHEN_DRAWN)
        tab.evaluate("byId('unfold-all').click()")
        figures += [(tab.evaluate(_WHEN_DRAWN) - started) / 1000, tab.evaluate(_PAN)]
    return figures


def time_map(browser: Browser, crawl: Path, page: Path) -> None:
    write_map(crawl, page)
    runs = []
    for _ in range(RUNS):
        with browser.new_page(viewport=WINDOW) as tab:
            runs.append(measure(tab, page))
            nodes, links = tab.evaluate("[site.pages.length, site.links.length]")
    drawn, rate, *unfolded = map(median, zip(*runs, strict=True))
    line = f"{nodes:,} nodes, {links:,} links: drawn in {drawn:.2f} s, pans at {rate:.0f} frames/s"
    if unfolded:
        line += " (folded); unfolds in {:.2f} s, then pans at {:.0f} frames/s".format(*unfolded)
    print(line, flush=True)


def time_report(browser: Browser, crawl: Path, page: Path) -> None:
    _run("spaudit.py", "--db", crawl, "--html", page, "--fail-on", "none", "--limit", "1")
    seconds = []
    for _ in range(RUNS):
        with browser.new_page(viewport=WINDOW) as tab:
            tab.goto(page.as_uri())
            seconds.append(tab.evaluate(_WHEN_SHOWN) / 1000)
            findings = tab.evaluate("findingsIn(report.work)")
    size = page.stat().st_size / 1e6
    print(f"{findings:,} findings, {size:.1f} MB: the report opens in {median(seconds):.2f} s")


def main(crawls: Iterable[str] = ()) -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        chromium = find_browser()
        generated = {pages: Path(name, f"{pages}.sqlite") for pages in (2_000, 10_000)}
        for pages, crawl in generated.items():
            write_crawl(crawl, pages)
            _run("sprank.py", "--db", crawl)
        write_crawl(faulty := Path(name, "faulty.sqlite"), 10_000, faulty=True)
        named = list(map(Path, crawls))
        with playwright.chromium.launch(executable_path=chromium) as browser:
            for crawl in [*generated.values(), *named]:
                time_map(browser, crawl, Path(name, "map.html"))
            for crawl in [faulty, *named]:
                time_report(browser, crawl, Path(name, "report.html"))


if __name__ == "__main__":
    main(sys.argv[1:])
