"""How many of a site's own links `suggest` finds again once they are taken out, and how fast."""

import json
import math
import random
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from urllib.parse import unquote, urldefrag, urljoin

from bs4 import BeautifulSoup

import linkgraph
from benchmarks.measure import fresh, heading, row, run, script
from benchmarks.setup import ADVICE_SITES, WORK
from linkgraph.analysis.site import Site
from linkgraph.web.page.text import LINK, NOT_PROSE

Pair = tuple[str, str]  # the URLs of a link's source and target

_ENOUGH_HIDDEN = 100
_TARGETS_ASKED = 150
_TIED_SITES = (5_000, 20_000)
_COMMANDS = (
    "suggest PAGE",
    "suggest PAGE",
    "suggest PAGE --words otters,permit",
    "suggest",
    "suggest --sort gain",
    "plan",
    "plan PAGE --links 50",
)


def main() -> None:
    recall()
    speed()


def speed() -> None:
    """On the JDK manual, and on sites where thousands of sources are equally good."""
    pages = {"JDK": "java/util/concurrent/Semaphore.html"}
    crawls = {"JDK": fresh("advice-jdk")}
    run(script("spider", crawls["JDK"], ADVICE_SITES["JDK"][0], "--no-assets"))
    for size in _TIED_SITES:
        crawls[name := f"{size:,} tied pages"] = fresh(f"advice-{size}")
        run(script("spider", crawls[name], _tied_site(size), "--no-assets"))
        pages[name] = "otters.html"
    for db in crawls.values():
        run(script("sprank", db))
        run(script("sprank", db, "--hits", "--content"))  # stores the pages' facts
    heading("The speed of link advice", "Command", *crawls)
    for number, command in enumerate(_COMMANDS):
        cells = []
        for name, db in crawls.items():
            question = script("spquery", db, *command.replace("PAGE", pages[name]).split())
            runs = [run(question) for _ in range(3 if number else 1)]
            seconds = median(each.seconds for each in runs)
            cells.append(f"{seconds:.2f} s, {runs[0].megabytes:,.0f} MB")
        row(f"`{command}`{'' if number else ', which learns from the site'}", *cells)


def _tied_site(size: int) -> Path:
    """A ring of pages, each of which mentions one more page in words of its own."""
    shutil.rmtree(folder := WORK / "advice-site", ignore_errors=True)
    folder.mkdir()
    (folder / "otters.html").write_text("<h1>River otters</h1><p>All about river otters.")
    for number in range(size):
        text = f"<h1>Day {number}</h1><p>On day {number} we saw river otters at the weir."
        link = f'<nav><a href="{(number + 1) % size}.html">Next</a></nav>'
        (folder / f"{number}.html").write_text(text + link)
    (folder / "index.html").write_text('<a href="0.html">Diary</a><a href="otters.html">Otters</a>')
    return folder


def recall() -> None:
    columns = (
        "Site",
        "Tuned on",
        "Pages",
        "Hidden links",
        "Found site-wide",
        "In the top ten",
        "Most that fit",
    )
    heading("Link advice", *columns)
    shares: dict[bool, list[tuple[float, ...]]] = {True: [], False: []}
    for name, (folder, is_tuned_on) in ADVICE_SITES.items():
        site_wide, top_ten, room = [], [], []
        for db, hidden in without_some_links(folder):
            site_wide += _found_site_wide(db, hidden)
            with linkgraph.open_crawl(db) as crawl:
                pages = sum(1 for _ in crawl.pages(state="fetched"))
                top_ten += [_is_in_top_ten(crawl, *pair) for pair in hidden[:_TARGETS_ASKED]]
            rivals = Counter(target for _, target in hidden)
            room += [min(1, 10 / rivals[target]) for _, target in hidden[:_TARGETS_ASKED]]
        shares[is_tuned_on].append((mean(site_wide), mean(top_ten), mean(room)))
        sizes = ("yes" if is_tuned_on else "no", f"{pages:,}", f"{len(site_wide):,}")
        row(name, *sizes, *(f"{share:.0%}" for share in shares[is_tuned_on][-1]))
    for name, rows in (("Mean", shares[True] + shares[False]), ("Not tuned on", shares[False])):
        row(name, "", "", "", *(f"{mean(column):.0%}" for column in zip(*rows, strict=True)))


def _found_site_wide(db: Path, hidden: list[Pair]) -> list[bool]:
    options = ("--sort", "confidence", "--limit", len(hidden), "--format", "json")
    run(script("spquery", db, "suggest", *options), output=(output := WORK / "suggested.json"))
    found = {(each["source"], each["target"]) for each in json.loads(output.read_bytes())}
    return [pair in found for pair in hidden]


def _is_in_top_ten(crawl: linkgraph.StoredCrawl, source: str, target: str) -> bool:
    best = crawl.suggest(target, limit=10, sort="confidence", unsure=True)
    return source in [each.source for each in best]


def without_some_links(folder: Path) -> Iterator[tuple[Path, list[Pair]]]:
    """A crawl of a copy of the site, and the random tenth of its pairs that this copy lacks.

    Where a tenth is too few to judge by, other tenths follow, each in a copy of its own.
    """
    base, copy = f"http://site.localhost/{folder.name}/", WORK / "advice-site"
    options = ("--base-url", base, "--no-assets", "--exact-files")
    run(script("spider", db := fresh("advice"), folder, *options))
    with linkgraph.open_crawl(db) as crawl:
        pairs = _pairs_in_sentences(Site(crawl.db, crawl.graph, linkgraph.Progress()))
    shuffled = random.Random(1).sample(sorted(pairs), len(pairs))
    for tenth in range(min(10, math.ceil(10 * _ENOUGH_HIDDEN / len(pairs)))):
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(folder, copy, ignore=_all_but_pages)
        unwanted: dict[str, set[str]] = defaultdict(set)
        for pair in (hidden := shuffled[tenth::10]):
            unwanted[pair[0]] |= pairs[pair]
        for source, urls in unwanted.items():
            path = copy / unquote(source.removeprefix(base))
            _unwrap(path / "index.html" if path.is_dir() else path, source, urls)
        run(script("spider", db := fresh("advice"), copy, *options))
        yield db, hidden


def _all_but_pages(folder: str, names: list[str]) -> list[str]:
    paths = (Path(folder, name) for name in names)
    return [p.name for p in paths if not (p.is_dir() or (p.suffix == ".html" and p.exists()))]


def _pairs_in_sentences(site: Site) -> dict[Pair, set[str]]:
    """The pairs of pages whose links all stand in sentences, with the URLs that those use."""
    fetched = set(site.graph.nodes_in(linkgraph.State.FETCHED).tolist())
    # An entry in a table of contents has words beside it too, but stands in a `dt` or a heading.
    is_prose = defaultdict(set)
    for source, text in site.running_texts(fetched):
        lines = (line for line in text.body.split("\n") for _ in range(line.count(LINK)))
        for line, url in zip(lines, text.link_urls, strict=True):
            is_prose[source, site.node_at(url)].add(NOT_PROSE not in line)
    pairs = {}
    for source, anchors in site.anchors(fetched, bool):
        by_target = defaultdict(list)
        for anchor in anchors:
            by_target[site.node_at(anchor.url)].append(anchor)
        for target in by_target.keys() & fetched - {source}:
            in_sentences = all(each.in_sentence and each.in_content for each in by_target[target])
            if in_sentences and is_prose[source, target] == {True}:
                pair = site.node_urls[source], site.node_urls[target]
                pairs[pair] = {anchor.url for anchor in by_target[target]}
    return pairs


def _unwrap(path: Path, url: str, unwanted: set[str]) -> None:
    """Leave the words of these links, and no class that would give them away."""
    soup = BeautifulSoup(path.read_bytes(), "html.parser")
    if base := soup.select_one("base[href]"):
        url = urljoin(url, str(base["href"]))
    addresses = set(map(unquote, unwanted))
    for link in soup.select("a[href]"):
        if unquote(urldefrag(urljoin(url, str(link["href"]).strip())).url) in addresses:
            for inner in link.select("[class]"):
                del inner["class"]
            link.unwrap()
    path.write_bytes(soup.encode())
