"""The files of start URLs that --urls takes: a list, a table, a sitemap or an earlier crawl."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from linkgraph.crawl.actions import acts
from linkgraph.crawl.entries import Entry, UrlEntry, read_url
from linkgraph.crawl.options import Options
from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.progress import SILENT, Progress
from linkgraph.store.database import open_database
from linkgraph.store.reading import stored_folders
from linkgraph.typed import entries_in, read_bytes, text_of
from linkgraph.url_tables import is_address, path_and_column, some_lines, url_column
from linkgraph.web import limits
from linkgraph.web.transport import VisitError, Wanted, decoded
from linkgraph.web.urls import UrlPatterns, hostname_of, origin_of, target_of
lazy from linkgraph.web.sitemap import read_sitemap

_SQLITE, _GZIP = b"SQLite format 3\0", b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Not `<example.com>`, as a list may have it.
_is_markup = re.compile(
    rb"(?i)[^!-~]*<(?:[?!]|(?:\w+:)?(?:urlset|sitemapindex|rss|feed|html)[\s>])"
).match
_NO_HOST = "http://no-host.invalid"  # what a sitemap's paths are read against
_WHAT_IT_TAKES = "--urls takes a list with one on each line, a CSV file, a sitemap or a crawl."
# The URLs that led to a page or a file. One that left the webs would make a web of another site.
_WORKING_URLS = """
    WITH RECURSIVE Working(id) AS (
        SELECT id FROM Pages WHERE state IN ('fetched', 'file')
        UNION SELECT Pages.id FROM Working JOIN Pages ON redirect_to = Working.id
    )
    SELECT url FROM Working JOIN Pages USING (id) ORDER BY id"""

_Line = tuple[int | None, str]


def read_url_list(
    name: str,
    named: Sequence[Entry] = (),
    options: Options | None = None,
    progress: Progress = SILENT,
) -> list[UrlEntry]:
    """`FILE#COLUMN` names a table's column. The run's `named` entries say where paths are."""
    return _Reader(named, options or Options(), progress).read(name)


class _Reader:
    def __init__(self, named: Sequence[Entry], options: Options, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self._named = [entry for entry in named if isinstance(entry, UrlEntry)]

    def read(self, name: str) -> list[UrlEntry]:
        path, column = path_and_column(name)
        if re.match("(?i)https?://", path):
            raise UsageError("--urls takes a file. Download that one, or crawl with --sitemap.")
        if _is_crawl(path):
            return self._exported(path, [(None, url) for url in self._of_crawl(path)])
        data = _unpacked(path)
        if _is_markup(data[:1000].replace(b"\0", b"")):
            return self._exported(path, [(None, url) for url in _of_sitemap([Path(path)], data)])
        text = text_of(data, path)
        if (table := url_column(path, text, column, "--urls")) is None:
            lines = entries_in(text)
            is_only_a_heading = len(lines) == 1 and not re.search("[/.:]", lines[0][1])
            return self._entries(path, [] if is_only_a_heading else lines)
        if table.has_rivals:
            self._progress.note(
                f'{path}: taking the column {table.name!r}. --urls "{path}#NAME" takes another.'
            )
        if others := [line for line, cell in table.cells if not is_address(cell)]:
            self._progress.note(f"{path}: no URL on line {some_lines(others)}.")
        return self._exported(path, [each for each in table.cells if is_address(each[1])])

    def _entries(self, path: str, lines: Sequence[_Line]) -> list[UrlEntry]:
        entries = []
        for number, text in lines:
            try:
                is_path = text.startswith("/") and not re.match(r"//[^/]*[.:]|//localhost", text)
                entries.append(read_url(origin_of(self._site()) + text if is_path else text))
            except UsageError as error:
                raise UsageError(f"{path}{f', line {number}' * bool(number)}: {error}") from error
        if not entries:
            raise UsageError(f"{path} lists no URLs. {_WHAT_IT_TAKES}")
        return entries

    def _exported(self, path: str, lines: Sequence[_Line]) -> list[UrlEntry]:
        """Nobody chose these one by one: they may log out or delete, or hold a visitor's token."""
        options, allowed = self._options, UrlPatterns(self._options.allow)
        has_login = any(
            [options.auth, options.headers, *(e.auth or e.secrets for e in self._named)]
        )
        entries = dict.fromkeys(UrlEntry(e.url, route=e.route) for e in self._entries(path, lines))
        safe = [each for each in entries if not acts(each.url, has_login) or each.url in allowed]
        if acting := len(entries) - len(safe):
            message = (
                f"{path}: URLs that would log out, delete or the like are left out: {acting:,}. "
                "--allow TEXT takes those that contain TEXT."
            )
            if not safe:
                raise UsageError(message)
            self._progress.note(message)
        return safe

    def _site(self) -> str:
        """The URL on whose host a path lies."""
        if self._options.base_url:
            return read_url(self._options.base_url).url.partition("?")[0]
        if len({origin_of(entry.url) for entry in self._named}) != 1:
            raise UsageError(
                "it has paths with no host. Name the one site that they are on, as in spider.py "
                "https://example.com/ --urls FILE, or give a folder its --base-url."
            )
        return self._named[0].url

    def _of_crawl(self, path: str) -> list[str]:
        """A folder that was given no address has only paths to tell."""
        try:
            with open_database(path, self._progress, read_only=True) as db:
                urls = [url for (url,) in db.execute(_WORKING_URLS)]
                folders = [folder.base_url for folder in stored_folders(db)]
        except LinkgraphError as error:
            raise UsageError(str(error).replace("--db", "--urls")) from error
        made_up = tuple(web for web in folders if hostname_of(web).endswith(".localhost"))
        return [target_of(url) if url.startswith(made_up) else url for url in urls]


def _is_crawl(path: str) -> bool:
    """Only a plain file is looked into, since a pipe can be read just once."""
    return os.path.isfile(path) and read_bytes(path, len(_SQLITE)) == _SQLITE  # noqa: PTH113


def _unpacked(path: str | Path) -> bytes:
    data = read_bytes(path)
    if data.startswith(_WORKBOOKS):
        raise UsageError(f"{path} is a workbook or a zip file. Save it as CSV, or unpack it.")
    try:
        codings = ["gzip"] if data.startswith(_GZIP) else None
        return decoded(data, codings, Wanted(None, limits.SITEMAP_BYTES)) if codings else data
    except VisitError as error:
        raise UsageError(f"Cannot unpack {path}: {error}.") from error


def _of_sitemap(way: list[Path], data: bytes) -> Iterator[str]:
    """`way` has the indexes that led to this file, and then the file."""
    try:
        pages, inner = read_sitemap(data, f"{_NO_HOST}/")
    except VisitError as error:
        raise UsageError(f"Cannot read {way[-1]}: {error}. {_WHAT_IT_TAKES}") from error
    yield from (url.removeprefix(_NO_HOST) for url in pages)
    for url in dict.fromkeys(inner):
        file = _file_of(url, way)
        yield from _of_sitemap([*way, file], _unpacked(file))


def _file_of(url: str, way: list[Path]) -> Path:
    """The sitemap that an index names: the file beside it with most of that URL's path."""
    if len(way) > limits.SITEMAP_NESTING:
        raise UsageError(f"{way[0]} is past the limit of {limits.SITEMAP_NESTING} levels.")
    address = url.partition("?")[0]
    steps = [step for step in re.split(r"[/\\]", unquote(target_of(address))) if step.strip(".")]
    for first in range(len(steps)):
        for folder in (way[-1].parent, way[0].parent):
            file = folder.joinpath(*steps[first:])
            if os.path.isfile(file) and file not in way:  # noqa: PTH113
                return file
    raise UsageError(
        f"{way[-1]} is an index that names {address.removeprefix(_NO_HOST)}. "
        "Save that sitemap beside it, under the same name."
    )
