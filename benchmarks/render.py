"""Crawling an app that scripts build, beside Crawlee's PlaywrightCrawler."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from random import Random
from statistics import median

import psutil

from benchmarks.measure import Command, fresh, heading, row, run, script
from benchmarks.nginx import pages_served, serving
from benchmarks.setup import PEER_PYTHON, PEERS, WORK
from linkgraph.web.render.finding import find_browser

_PORT = 8301
_START = f"http://127.0.0.1:{_PORT}/"
_PAGES, _AT_ONCE, _ROUNDS = 100, 4, 3
_MANY_PAGES, _PAGES_A_ROW, _PAGES_A_SAMPLE = 2000, 400, 50
_SHELL = """<!doctype html><meta charset=utf-8><link rel=stylesheet href=/app.css>
<div id=app></div><script src=/app.js></script>"""
_APP = """
fetch(`/data/${location.pathname.split("/")[2] ?? 0}.json`).then((reply) => reply.json()).then(
  ({ title, text, links }) => {
    document.title = title;
    app.innerHTML = `<article><h1>${title}</h1><p>${text.join("<p>")}</p>
      ${links.map((to) => `<a href="${to ? `/page/${to}` : "/"}">Page ${to}</a>`).join(" ")}`;
  },
  () => (app.textContent = "No such page"),
);
"""


def main() -> None:
    heading("Rendering", "Pages", "linkgraph", "Crawlee", "× Crawlee")
    peer = PEERS / "crawlee_crawl.py"
    crawlee: Command = [PEER_PYTHON, peer, _START, find_browser(), str(_AT_ONCE)]
    with serving_app(_PAGES):
        rounds = [(_seconds(_ours()), _seconds(crawlee)) for _ in range(_ROUNDS)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    row(_PAGES, f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}")
    _memory()


def _memory() -> None:
    """Tabs are replaced now and then, so each row has the most since the row before."""
    heading("Memory while rendering", "Pages", "Time", "All processes")
    with serving_app(_MANY_PAGES), psutil.Popen(_ours(), stdout=subprocess.PIPE) as spider:
        started, most = time.perf_counter(), 0.0
        for count, _ in enumerate(spider.stdout, 1):
            if count % _PAGES_A_SAMPLE == _PAGES_A_SAMPLE // 2:
                most = max(most, _megabytes(spider))
            if count % _PAGES_A_ROW == 0:
                row(f"{count:,}", f"{time.perf_counter() - started:.0f} s", f"{most:.0f} MB")
                most = 0


def _ours() -> Command:
    options = ("--render", "--per-host", _AT_ONCE, "--no-assets")
    return script("spider", fresh("render"), _START, *options)


def _seconds(command: Command) -> float:
    pages_served()
    seconds = run(command).seconds
    served = pages_served("application/json")
    if len(served) != _PAGES:
        sys.exit(f"{command} rendered {len(served)} pages of {_PAGES}")
    return seconds


def _megabytes(spider: psutil.Process) -> float:
    """The browser's processes share much, so each is counted for its share of that."""
    total = 0
    for process in (spider, *spider.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


@contextmanager
def serving_app(pages: int) -> Iterator[None]:
    """One shell and a script of 150 kB, which fetches each page's text and its 20 links."""
    folder, random = WORK / "app", Random(1)
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "data").mkdir(parents=True)
    library = "".join(f"function f{n}(a, b) {{ return a * {n} + b; }}\n" for n in range(3500))
    (folder / "index.html").write_text(_SHELL)
    (folder / "app.js").write_text(library + _APP)
    (folder / "app.css").write_text("body { font-family: sans-serif; max-width: 40em }")
    for number in range(pages):
        links = [(number + 1) % pages, *random.sample(range(pages), 19)]
        text = [f"Paragraph {n} of page {number}. " * 10 for n in range(10)]
        data = {"title": f"Page {number}", "text": text, "links": links}
        (folder / f"data/{number}.json").write_text(json.dumps(data))
    routes = "location /data/ {} location / { try_files $uri /index.html; }"
    with serving(f"server {{ listen 127.0.0.1:{_PORT}; root {folder}; {routes} }}", _PORT):
        yield
