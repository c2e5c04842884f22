"""The transport for a folder of built pages, which answers as a static host would.

`/setup` is `setup.html`, and `_redirects` applies. With `exact_files` it is a plain server.
"""

import mimetypes
import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize
from urllib.parse import quote, unquote_to_bytes

from linkgraph.web.messages import Folder, Outcome, Purpose, Request
from linkgraph.web.transport import (
    CHUNK_BYTES,
    Response,
    VisitError,
    Wanted,
    read_response,
    redirects,
)
from linkgraph.web.urls import INDEX_FILES, Base, normalise, origin_of, target_of

_HTML_TYPES = {".html": "text/html", ".htm": "text/html", ".xhtml": "application/xhtml+xml"}


def html_urls(folder: Folder) -> Iterator[str]:
    """The URL of every HTML file in the folder, hidden folders aside."""
    for parent, folders, files in os.walk(folder.path):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(files)):
            if path.suffix.lower() in _HTML_TYPES and _is_inside(folder, path):
                yield from _url_of(folder, path)


def file_urls_in(folder: Folder, url: str) -> Iterator[str]:
    """The URL of everything in the subfolder with this URL."""
    if (parent := _path_of(folder, url)) and _is_inside(folder, parent):
        for name in _names_in(parent):
            yield from _url_of(folder, parent / name)


def _url_of(folder: Folder, path: Path) -> Iterator[str]:
    relative = os.fsencode(path.relative_to(folder.path).as_posix())
    if url := normalise(folder.base_url + quote(relative, safe="/!$&'()*+,;=:@")):
        yield url


class FolderTransport:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def fetch(
        self, request: Request, wanted: Wanted, deadline: float, on_sent: Callable[[], None]
    ) -> Response:
        if not Path(self._folder.path).is_dir():
            raise VisitError(Outcome.UNREACHABLE, f"the folder {self._folder.path} is missing")
        try:
            found = _answer(self._folder, request.url)
            if isinstance(found, Response):
                if request.purpose is Purpose.ASSET and _links_out(self._folder, request.url):
                    raise VisitError(Outcome.BLOCKED, "a symbolic link leads out of the folder")
                return found
            # An empty type has the content decide, as for a file with no extension.
            suffix = found.suffix.lower()
            kind = _HTML_TYPES.get(suffix) or mimetypes.types_map.get(suffix)
            with found.open("rb") as file:
                chunks = iter(lambda: file.read(CHUNK_BYTES), b"")
                return read_response(200, {"content-type": kind or ""}, chunks, wanted)
        except OSError as error:
            raise VisitError(Outcome.FAILED, f"cannot read the file: {error.strerror}") from error


def rules_of(folder: Folder) -> redirects.Rules:
    """Read again whenever the file changes."""
    try:
        modified = Path(folder.path, redirects.FILE_NAME).stat().st_mtime_ns
    except OSError:
        modified = None
    return _rules_in(None if folder.exact_files or modified is None else folder.path, modified)


@lru_cache(maxsize=100)
def _rules_in(path: str | None, modified: int | None) -> redirects.Rules:
    return redirects.Rules(path)


def file_of(folder: Folder, url: str) -> Path | None:
    """The file that is sent for a URL."""
    return found if isinstance(found := _answer(folder, url), Path) else None


def is_one_file(folder: Folder, url: str, other: str) -> bool:
    return (found := file_of(folder, url)) is not None and found == file_of(folder, other)


def _answer(folder: Folder, url: str) -> Path | Response:
    """The file to send, or else a redirect or an error."""
    found = _find(folder, url)
    if rule := rules_of(folder).answer(url, has_file=found is not None):
        status, to = rule
        if status >= 400:
            return Response(status, {})
        target = Base(url).resolve(to)
        if status >= 300 or not (target and target.startswith(folder.base_url)):
            # What the host would fetch from another server can only be pointed to.
            return Response(status if status >= 300 else 302, {"location": to})
        found = _find(folder, target)
        found = _find(folder, found) if isinstance(found, str) else found
    if isinstance(found, Path):
        return found
    return Response(301, {"location": found}) if found else Response(404, {})


def _find(folder: Folder, url: str) -> Path | str | None:
    """The file that a URL names, or the URL to redirect to, or None."""
    own_url = origin_of(folder.base_url) + target_of(url)
    if url != own_url:
        return own_url
    address, question_mark, query = url.partition("?")
    if (path := _path_of(folder, url)) is None:
        return None
    if address.endswith("/"):
        files = [path / name for name in INDEX_FILES]
    else:
        files = [path] if folder.exact_files else [path, Path(f"{path}.html")]
    # For a name that is too long, os.path says False where Path would raise.
    for file in files:
        if os.path.isfile(file) and _may_serve(folder, file):  # noqa: PTH113
            return file
    is_folder = not address.endswith("/") and os.path.isdir(path) and _may_serve(folder, path)  # noqa: PTH112
    return f"{address}/{question_mark}{query}" if is_folder else None


def _links_out(folder: Folder, url: str) -> bool:
    """Such a file is never read. But a server may well send it, so it is not missing either."""
    path = _path_of(folder, url)
    if path is None or ".." in path.parts[len(Path(folder.path).parts) :]:
        return False
    return os.path.isfile(path) and not _is_inside(folder, path)  # noqa: PTH113


def _path_of(folder: Folder, url: str) -> Path | None:
    relative = unquote_to_bytes(url.partition("?")[0][len(folder.base_url) :])
    return None if b"\0" in relative else Path(folder.path, os.fsdecode(relative).lstrip("/"))


def _may_serve(folder: Folder, path: Path) -> bool:
    return _is_inside(folder, path) and _has_its_case(folder, path)


def _has_its_case(folder: Folder, path: Path) -> bool:
    """Windows and macOS find `About.html` for `about.html`, where the live server will not."""
    steps = (path, *path.parents)[: len(path.parts) - len(Path(folder.path).parts)]
    return all(normalize("NFC", step.name) in _names_in(step.parent) for step in steps)


def _names_in(parent: Path) -> frozenset[str]:
    try:
        return _listing(parent, parent.stat().st_mtime_ns)
    except OSError:
        return frozenset()


@lru_cache(maxsize=1000)
def _listing(parent: Path, modified: int) -> frozenset[str]:
    return frozenset(normalize("NFC", path.name) for path in parent.iterdir())


def _is_inside(folder: Folder, path: Path) -> bool:
    """Neither an escaped `..` nor a symbolic link may lead out."""
    return Path(os.path.realpath(path)).is_relative_to(folder.path)
