"""The transport for a folder of built pages, which answers as a static web server would."""

import mimetypes
import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize
from urllib.parse import quote, unquote_to_bytes

from linkgraph.web.messages import Folder, Outcome, Request
from linkgraph.web.transport import CHUNK_BYTES, Response, VisitError, Wanted, read_response
from linkgraph.web.urls import INDEX_FILES, normalise, origin_of, target_of

_HTML_TYPES = {".html": "text/html", ".htm": "text/html", ".xhtml": "application/xhtml+xml"}


def html_urls(folder: Folder) -> Iterator[str]:
    """The URL of every HTML file in the folder, hidden folders aside."""
    for parent, folders, files in os.walk(folder.path):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(files)):
            if path.suffix.lower() in _HTML_TYPES and _is_inside(folder, path):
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
            found = _find(self._folder, request.url)
            if not isinstance(found, Path):
                return Response(301, {"location": found}) if found else Response(404, {})
            # An empty type has the content decide, as for a file with no extension.
            kind = _HTML_TYPES.get(found.suffix.lower()) or mimetypes.types_map.get(found.suffix)
            with found.open("rb") as file:
                chunks = iter(lambda: file.read(CHUNK_BYTES), b"")
                return read_response(200, {"content-type": kind or ""}, chunks, wanted)
        except OSError as error:
            raise VisitError(Outcome.FAILED, f"cannot read the file: {error.strerror}") from error


def _find(folder: Folder, url: str) -> Path | str | None:
    """The file that a URL names, or the URL to redirect to, or None."""
    own_url = origin_of(folder.base_url) + target_of(url)
    if url != own_url:
        return own_url
    address, question_mark, query = url.partition("?")
    relative = unquote_to_bytes(address[len(folder.base_url) :])
    if b"\0" in relative:
        return None
    path = Path(folder.path, os.fsdecode(relative).lstrip("/"))
    if not (_is_inside(folder, path) and _has_its_case(folder, path)):
        return None
    # For a name that is too long, os.path says False where Path would raise.
    if not os.path.isdir(path):  # noqa: PTH112
        return path if os.path.isfile(path) and not address.endswith("/") else None  # noqa: PTH113
    if not address.endswith("/"):
        return f"{address}/{question_mark}{query}"
    indexes = (path / name for name in INDEX_FILES)
    return next((index for index in indexes if index.is_file() and _is_inside(folder, index)), None)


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
