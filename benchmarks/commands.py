"""Every script, subcommand, export and API call, on a small, a real and a very large crawl."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.crawl import FLAT_OUT
from benchmarks.measure import Command, fresh, heading, row, run, script
from benchmarks.nginx import serving_manuals, start_url
from benchmarks.rank import million_pages
from benchmarks.setup import ROOT
from example.serve import serving

_QUICK_SECONDS = 1.5
_FAULTS_FOUND = 1
_COMMANDS = [
    "spider --help",
    "spreset",
    "sprank",
    "sprank --hits",
    "spdump",
    "spjson",
    "spjson --around {page} --html map.html",
    "spquery stats",
    "spquery page {page}",
    "spquery path 1 {page}",
    "spquery search {word} (first)",
    "spquery search {word}",
    "spquery select h1",
    "spquery sql {query}",
    "spquery explain {page}",
    "spquery whatif --add 1 {page}",
    "spquery diff {old}",
    "spaudit",
    *(f"spexport graph.{kind}" for kind in ("graphml", "gexf", "dot", "csv", "jsonl")),
    "spexport graph.graphml --graph-only",
    "api sum(1 for _ in crawl.pages())",
    "api sum(1 for _ in crawl.links())",
    "api crawl.soup('{page}')",
    "api crawl.to_networkx()",
    "sprank --from {page}",
    "sprank --content",
]


@dataclass(frozen=True)
class Subject:
    db: Path
    page: str
    word: str


def main() -> None:
    example, jdk = fresh("example"), fresh("jdk")
    with serving() as url:
        run(script("spider", example, url, "--sitemap"))
    with serving_manuals():
        run(script("spider", jdk, start_url("JDK"), *FLAT_OUT))
    subjects = [
        Subject(example, "choosing-a-telescope.html", "telescope"),
        Subject(jdk, "java/util/concurrent/Semaphore.html", "semaphore"),
        Subject(million_pages(), "page-654321.html", "654321"),
    ]
    for subject in subjects:
        shutil.copy(subject.db, fresh(f"{subject.db.stem}-old"))
    heading("Commands", "Command", "Example site", "JDK manual", "A million pages")
    for command in _COMMANDS:
        shown = command.replace("{", "").replace("}", "")
        row(f"`{shown}`", *(_time(command, subject) for subject in subjects))


def _time(template: str, subject: Subject) -> str:
    values = {
        "page": subject.page,
        "word": subject.word,
        "old": subject.db.with_stem(f"{subject.db.stem}-old"),
        "query": "SELECT count(*) FROM Links",
    }
    name, *words = (word.format(**values) for word in template.removesuffix(" (first)").split())
    command: Command = script(name, subject.db, *words)
    if name == "api":
        opening = f"import sys; sys.path.insert(0, {str(ROOT)!r}); import linkgraph"
        code = f"{opening}; crawl = linkgraph.open_crawl({str(subject.db)!r}); {' '.join(words)}"
        command = [sys.executable, "-c", code]
    statuses = (0, _FAULTS_FOUND) if name == "spaudit" else (0,)
    runs = [run(command, statuses)]
    if runs[0].seconds < _QUICK_SECONDS and not template.endswith("(first)"):
        runs += [run(command, statuses) for _ in range(2)]
    memory = f", {runs[0].megabytes:,.0f} MB" if runs[0].megabytes > 300 else ""
    return f"{median(each.seconds for each in runs):.2f} s{memory}"
