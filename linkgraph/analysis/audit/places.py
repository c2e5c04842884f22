"""Where to edit: the file and line of each link, for a site that was crawled as a folder.

They are read from the files as they are now, since those are what the user will open.
"""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import webencodings

from linkgraph.analysis.audit.findings import Place
from linkgraph.analysis.site import Site
from linkgraph.store.reading import stored_folders
from linkgraph.web import limits, page
from linkgraph.web.messages import Folder
from linkgraph.web.page.assets import COMMENT_OR_STRING, assets_of, assets_of_style
from linkgraph.web.transport.folder import file_of, file_urls_in
from linkgraph.web.urls import Base, fragment_of, shown_malformed

# Is given a link's URL and fragment, and returns the URLs of the findings that it is one for.
Naming = Callable[[str, str | None], list[str]]

_CSS_TOKEN = re.compile(rf"""(?s){COMMENT_OR_STRING}|\([^()"']*\)""")
_URL_IN_TEXT = re.compile(r"https?://[^\s<\]]+")
_OTHER_LINKS = 'link[href][hreflang], link[href][rel~="canonical" i], meta[http-equiv*=refresh i]'


class Files:
    def __init__(self, site: Site) -> None:
        self._folders = sorted(stored_folders(site.db), key=lambda folder: -len(folder.base_url))

    def __bool__(self) -> bool:
        return bool(self._folders)

    def path_of(self, url: str) -> Path | None:
        return file_of(folder, url) if (folder := self._folder_of(url)) else None

    def _folder_of(self, url: str) -> Folder | None:
        return next((each for each in self._folders if url.startswith(each.base_url)), None)

    def place_of(self, url: str) -> list[Place]:
        return [Place(_shown(path), None)] if (path := self.path_of(url)) else []

    def name_of(self, url: str) -> str | None:
        """The file's path within its folder, which says nothing of this machine."""
        folder, path = self._folder_of(url), self.path_of(url)
        return path.relative_to(folder.path).as_posix() if folder and path else None

    def urls_in(self, url: str) -> list[str]:
        """Those of the files in the folder with this URL."""
        folder = self._folder_of(url)
        return list(file_urls_in(folder, url)) if folder else []

    def links_in(
        self, url: str, is_wanted: Callable[[str], object], names_of: Naming
    ) -> dict[str, list[Place]]:
        """The places in one page, style sheet or sitemap, by the URL of their finding."""
        found = defaultdict(list)
        if path := self.path_of(url):
            with suppress(OSError), path.open("rb") as file:
                shown, body = _shown(path), file.read(limits.SITEMAP_BYTES)
                read = _READERS.get(path.suffix.lower(), _links_of_page)
                base, links = read(url, body)
                # A page has hundreds of links to a few dozen addresses, and hardly any is wanted.
                addresses = base.addresses_of([written for written, _ in links])
                distinct = dict.fromkeys(addresses)
                resolved = zip(distinct, base.resolve_all(distinct), strict=True)
                targets = {address: to for address, to in resolved if not to or is_wanted(to)}
                for (written, line), address in zip(links, addresses, strict=True):
                    if address in targets:
                        target = targets[address] or shown_malformed(written)
                        for name in names_of(target, fragment_of(written)):
                            found[name].append(Place(shown, line))
        return found


def _shown(path: Path) -> str:
    with suppress(ValueError, OSError):
        path = path.relative_to(Path.cwd().resolve())
    return path.as_posix()


def _links_of_page(url: str, body: bytes) -> tuple[Base, list[tuple[str, int]]]:
    document = page.parse_html(body, "text/html", with_lines=True)
    links = [
        (link.attr(name) or "", link.source_line or 1)
        for tag, name in page.LINK_ATTRIBUTES.items()
        for link in document.select(f"{tag}[{name}]")
    ]
    for element in document.select(_OTHER_LINKS):
        links += [(link.url, element.source_line or 1) for link in element.links()]
    for element, written in assets_of(document):
        if element.tag != "style":
            links.append((written, element.source_line or 1))
    for element in document.select("style"):
        links += _in_style(element.text, element.source_line or 1)
    return page.base_of(document, url), links


def _text_of(body: bytes) -> str:
    return re.sub(r"\r\n?", "\n", webencodings.decode(body, "utf-8")[0])


def _links_of_style(url: str, body: bytes) -> tuple[Base, list[tuple[str, int]]]:
    return Base(url), list(_in_style(_text_of(body)))


def _links_of_list(url: str, body: bytes) -> tuple[Base, list[tuple[str, int]]]:
    lines = enumerate(_text_of(body).split("\n"), start=1)
    found = ((each, number) for number, line in lines for each in _URL_IN_TEXT.findall(line))
    return Base(url), [(html.unescape(each), number) for each, number in found]


_READERS = {".css": _links_of_style, **dict.fromkeys((".xml", ".txt", ".gz"), _links_of_list)}


def _in_style(css: str, first_line: int = 1) -> Iterator[tuple[str, int]]:
    """Each mention of what it loads, and its line."""
    loaded, line, counted = set(assets_of_style(css)), first_line, 0
    for token in _CSS_TOKEN.finditer(css):
        if (written := token[0].strip("()\"' \t\r\n")) in loaded:
            line, counted = line + css.count("\n", counted, token.start()), token.start()
            yield written, line
