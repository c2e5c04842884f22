"""Writing the map: spider.js with force.html and its scripts beside it, or one page with all."""

import hashlib
import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from linkgraph.errors import LinkgraphError
from linkgraph.export import PAGE, replacing
from linkgraph.export import check_single_page_name as check_single_page_name
from linkgraph.progress import Progress

DATA = "spider.js"
SCRIPTS_FOLDER = "linkgraph-viewer"

VIEWER = Path(__file__).resolve().parents[1] / "viewer"
_LOADED = re.compile(
    r'<script src="(?P<script>[^"]+)"></script>'
    r'|<link rel="stylesheet" href="(?P<style>[^"]+)"(?: /)?>'
)


class WrittenMap(NamedTuple):
    page: Path  # to open in a browser
    data: Path  # spider.js, or the page itself if that holds everything
    nodes: int  # the pages on the map
    links: int
    qualified: int  # the pages that met the conditions
    pages: int  # in the whole graph


def write_map(
    data: dict[str, Any], folder: Path, single_page: Path | None, progress: Progress
) -> WrittenMap:
    shown, qualified = len(data["nodes"]), data["qualified"]
    if not data["ranked"]:
        progress.note(
            "Nothing is ranked yet, so pages are chosen by incoming links. Run sprank.py to rank."
        )
    if shown < qualified < data["pages"]:
        progress.note(f"These are the top {shown:,} of {qualified:,} such pages. See --nodes.")
    if single_page:
        _write(single_page, as_single_page(data))
    elif not write_beside(folder, _as_script(data)):
        progress.note(
            f"The {PAGE} here was edited or is not linkgraph's, so it is left as it is. "
            "For linkgraph's own page, move it away and run this again, or use --html map.html."
        )
    files = single_page or folder / PAGE, single_page or folder / DATA
    return WrittenMap(*files, shown, len(data["links"]), qualified, data["pages"])


def as_json(data: object) -> str:
    """With no `<`, so that it cannot end the script element that holds it."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _as_script(data: dict[str, Any]) -> str:
    """`spiderJson = {…};` with a line for each node and link. It is safe inside a page too."""
    text = as_json(data)
    # Inside a JSON string a quote is always escaped, so these match no title or URL.
    for opening in ('{"id":', '{"source":'):
        text = text.replace(opening, "\n" + opening)
    return f"spiderJson = {text};\n"


def write_beside(folder: Path, data_script: str) -> bool:
    """Write spider.js and all that draws it. False if someone else's force.html is in the way."""
    template = _template()
    try:
        (folder / SCRIPTS_FOLDER).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LinkgraphError(f"Cannot use {error.filename}: {error.strerror}.") from error
    # This keeps the copies out of any repository that they land in.
    _write(folder / SCRIPTS_FOLDER / ".gitignore", "*\n")
    for tag in _LOADED.finditer(template):
        name = tag["script"] or tag["style"]
        _write(folder / name, _content(name, data_script))
    page = folder / PAGE
    if page.exists() or page.is_symlink():
        # Text mode reads every kind of line end alike, and git may have changed them.
        present = page.read_text("utf-8", errors="replace") if page.is_file() else ""
        if present == template:
            return True
        if present != _sealed(present.rpartition("<!--")[0]):
            return False
    _write(page, _sealed(template))
    return True


def as_single_page(data: dict[str, Any]) -> str:
    """force.html with its data, scripts and styles inside it."""
    return inlined(_template(), partial(_content, data_script=_as_script(data)))


def inlined(page: str, content_of: Callable[[str], str]) -> str:
    """A page that holds the scripts and styles which it named."""

    def inline(tag: re.Match[str]) -> str:
        element = "script" if tag["script"] else "style"
        return f"<{element}>\n{content_of(tag[element])}</{element}>"

    return _LOADED.sub(inline, page)


def _template() -> str:
    """A wheel has force.html in the package, and a clone has it at the top."""
    packaged = VIEWER / PAGE
    return (packaged if packaged.exists() else VIEWER.parents[1] / PAGE).read_text("utf-8")


def _content(name: str, data_script: str) -> str:
    if name == DATA:
        return data_script
    name = name.removeprefix(f"{SCRIPTS_FOLDER}/")
    if name == "d3.js":
        from xstatic.pkg import d3  # only here, since a report can do without it

        return Path(d3.BASE_DIR, name).read_text("utf-8")
    return (VIEWER / name).read_text("utf-8")


def _sealed(page: str) -> str:
    """The page and its own checksum, by which any version of linkgraph can tell it is unedited."""
    digest = hashlib.sha256(page.encode()).hexdigest()
    return f"{page}<!-- linkgraph updates this file until you edit it: {digest} -->\n"


def _write(path: Path, text: str) -> None:
    if not (path.is_file() and path.read_bytes() == text.encode()):
        with replacing(path) as file:
            file.write(text)
