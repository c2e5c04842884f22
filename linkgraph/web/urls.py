"""One spelling for each URL: resolved as a browser does, and exactly as it will be sent."""

import re
import string
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote, unquote

import can_ada
lazy import webencodings

from linkgraph.web import limits

INDEX_FILES = ("index.html", "index.htm")

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
# Most URLs are normal as ada leaves them: no password, escape or parameter.
_is_plain = re.compile(r"https?://[^/@]+/[A-Za-z0-9._~/!$&'()*+,=:@-]*").fullmatch
_PARTS = re.compile(r"(https?://)(?:[^/]*@)?([^/]+)([^?]*)\??(.*)")
_CREDENTIALS = re.compile(r"^(https?://)[^/]*@")
# An escape, or a character that urllib3 would escape on its way out.
_RESPELLED = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9._~/!$&'()*+,;=:@?-]")
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/;]*", re.IGNORECASE)
_is_tracking = re.compile(r"(?:utm_[^=]*|gclid|fbclid|jsessionid)(?:=|$)", re.IGNORECASE).match
# Not ``, `?a`, `#a` or `http:?a`, which keep the page's own name.
_needs_only_folder = re.compile(r"(?:https?://)?[^\0- ?#:][^:]{0,300}").fullmatch
_needs_escaping_in_fragment = re.compile(r"[^!#-;=?-_a-~]").search
_MEANT_FOR_THE_WEB = re.compile(r"(?i)\s*(?://|https?:|(?=[hps]*t)[htps]{3,7}://)")
_ends_as_media = re.compile(
    r"(?i)\.(?:png|jpe?g|gif|webp|avif|svgz?|ico|bmp|woff2?|[ot]tf|eot|m?js|json|wasm|webmanifest"
    r"|mp[34]|m4[av]|webm|og[agv]|wav|mov|vtt|pdf)$"
).search
_REFERENCES_A_FOLDER = 500
_ROUTE_STARTS = ("/", "!/")


class Base:
    """The URL and character encoding that a page's links are read against."""

    def __init__(self, url: str, encoding: str = "UTF-8") -> None:
        self._url = can_ada.parse(url)
        # Browsers send UTF-8 queries from UTF-16 pages too.
        self._query_encoding = None if encoding.upper().startswith("UTF-") else encoding

    def join(self, reference: str) -> str | None:
        """The URL that a browser would go to, fragment and all, or None if it is malformed."""
        if self._query_encoding and not reference.isascii():
            reference = _encode_query(reference, self._query_encoding)
        try:
            return (self._url + reference).href
        except ValueError, TypeError:
            return None

    def resolve(self, reference: str) -> str | None:
        """The normal form of a link, or None unless it is a well-formed http(s) URL."""
        url = (self.join(reference) or "").partition("#")[0]
        if len(url) <= limits.URL_LENGTH:
            return url if _is_plain(url) else _respell_cached(url)
        # A URL past the limit is only ever recorded as too long, so its tail can go.
        respelt = _respell(url)
        return respelt and respelt[: limits.URL_LENGTH + 1]

    def spell(self, reference: str) -> str | None:
        """A link as a browser would send it: not normalised, but with no fragment or password."""
        url = self.join(reference)
        return url and _CREDENTIALS.sub(r"\1", url.partition("#")[0])

    def addresses_of(self, references: list[str]) -> list[str]:
        """References less their fragments. Where there is a space, the `#` after it must stay."""
        addresses = [each.partition("#")[0] if "#" in each else each for each in references]
        if " " in "".join(addresses):
            return [reference[: reference.find("#") + 1] or reference for reference in references]
        return addresses

    @staticmethod
    def split(reference: str) -> tuple[str, str]:
        """A reference's address and its fragment."""
        address, _, fragment = reference.partition("#")
        return address, fragment

    def resolve_all(self, references: Iterable[str]) -> list[str | None]:
        """`resolve` for many. The pages of a folder share most of their links, and so the work."""
        folder = self._url.href.partition("#")[0].partition("?")[0].rpartition("/")[0]
        known = _resolved_in(folder, self._query_encoding)
        if len(known) > _REFERENCES_A_FOLDER:
            known.clear()

        def learn(reference: str) -> str | None:
            url = self.resolve(reference)
            if url and _needs_only_folder(reference):
                known[reference] = url
            return url

        return [known.get(reference) or learn(reference) for reference in references]


class RoutedBase(Base):
    """For a rendered page, where `#/x` and `#!/x` name pages, and a second `#` starts a fragment.

    The empty route, `#/`, is the document itself.
    """

    def resolve(self, reference: str) -> str | None:
        address = self.split(reference)[0]
        is_own = not address.strip()
        written, _, route = (self._url.href if is_own else address).partition("#")
        url = super().resolve(f"{written}#")
        route = fragment_as_in_url(route)
        if not (url and route.startswith(_ROUTE_STARTS)):
            return url
        bang, _, target = route.partition("/")
        target = target_of(_respell(f"http://host/{target}") or "http://host/")
        return url if target == "/" else f"{url}#{bang}{target}"[: limits.URL_LENGTH + 1]

    def addresses_of(self, references: list[str]) -> list[str]:
        return [self.split(reference)[0] for reference in references]

    @staticmethod
    def split(reference: str) -> tuple[str, str]:
        address, fragment = Base.split(reference)
        if not fragment.startswith(_ROUTE_STARTS):
            return address, fragment
        route, fragment = Base.split(fragment)
        return f"{address}#{route}", fragment

    def resolve_all(self, references: Iterable[str]) -> list[str | None]:
        return list(map(self.resolve, references))


@lru_cache(maxsize=1024)
def _resolved_in(folder: str, query_encoding: str | None) -> dict[str, str]:
    """The same dict each time, in which `resolve_all` remembers a folder's references."""
    return {}


def normalise(url: str) -> str | None:
    """The normal form of an absolute URL, or None unless it is a well-formed http(s) URL."""
    return Base("about:blank").resolve(url)


def normalise_with_route(url: str) -> str | None:
    """As `normalise`, but a hash route is kept."""
    return RoutedBase("about:blank").resolve(url)


def is_malformed(reference: str) -> bool:
    """Whether a link is meant for the web and cannot get there: `https://a b/`, `htp://a/`."""
    start = _MEANT_FOR_THE_WEB.match(reference)
    return start is not None and Base("https://host/").resolve(reference) is None


def shown_malformed(reference: str) -> str:
    """As it is written, less any password."""
    return re.sub(r"(?<=//)[^/]*@", "", reference.strip()[: limits.URL_LENGTH], count=1)


def document_of(url: str) -> str:
    """What a server is asked for: a URL in normal form, less any hash route."""
    return url.partition("#")[0]


def page_of(url: str) -> str:
    """A URL in normal form, less a fragment that has been added to it. A hash route stays."""
    return RoutedBase.split(url)[0]


def credentials_of(url: str) -> str | None:
    """The decoded `user:password` of an absolute URL as typed, if it has either."""
    try:
        parts = can_ada.parse(url)
    except ValueError:
        return None
    user, password = parts.username, parts.password
    return unquote(f"{user}:{password}") if user or password else None


def fragment_as_in_url(fragment: str) -> str:
    """A fragment as a browser spells it: escaped, less line breaks and trailing spaces."""
    if not _needs_escaping_in_fragment(fragment):
        return fragment
    return can_ada.parse(f"http://host/#{fragment}").hash[1:]


def fragment_of(reference: str) -> str | None:
    """A reference's fragment as a browser spells it, or None if it has no `#`."""
    _, mark, fragment = reference.partition("#")
    return fragment_as_in_url(fragment) if mark else None


def origin_of(url: str) -> str:
    """`https://example.test:8443`, for a URL in normal form."""
    return url[: url.index("/", 8)]


def host_of(url: str) -> str:
    """`example.test:8443`, for an origin or a URL in normal form."""
    return url.split("/", 3)[2]


def hostname_of(url: str) -> str:
    """`example.test` or `::1`, for an origin or a URL in normal form."""
    host = host_of(url)
    return host[1 : host.index("]")] if host[0] == "[" else host.partition(":")[0]


def target_of(url: str) -> str:
    """The path and query of a URL in normal form."""
    return url[url.index("/", 8) :]


def folder_of(url: str) -> str:
    """A URL in normal form, up to the last slash of its path."""
    return url[: document_of(url).partition("?")[0].rindex("/") + 1]


def without_index_file(url: str) -> str:
    """`/docs/` for `/docs/index.html`."""
    folder, _, name = url.rpartition("/")
    return f"{folder}/" if name in INDEX_FILES else url


def without_twin(url: str) -> str:
    """`example.test/a` for a URL and for each of its http, https and `www.` twins."""
    return url.partition("://")[2].removeprefix("www.")


def site_of(url: str) -> str:
    """`example.test` for every URL of that host and of its twins."""
    return host_of(url).removeprefix("www.")


def names_media(url: str) -> bool:
    """Whether its extension is that of a file which is neither a page nor a style sheet."""
    return _ends_as_media(url.partition("?")[0]) is not None


def enclosing_folders(url: str) -> Iterator[str]:
    """`x/`, `x/docs/` for `https://www.x/docs`: servers send `/docs` on to `/docs/`."""
    address = without_twin(url).partition("#")[0].partition("?")[0] + "/"
    end = 0
    while end := address.find("/", end) + 1:
        yield address[:end]


def _respell(url: str) -> str | None:
    parts = _PARTS.match(url)
    if parts is None:
        return None
    scheme, host, path, query = parts.groups()
    path, sessions = _SESSION_IN_PATH.subn("", _RESPELLED.sub(_respell_one, path))
    parameters = _RESPELLED.sub(_respell_one, query).split("&")
    query = "&".join(parameter for parameter in parameters if not _is_tracking(parameter))
    url = f"{scheme}{host}{path}?{query}" if query else f"{scheme}{host}{path}"
    # Taking a session id out of `..;jsessionid=1` leaves a dot segment to resolve.
    return can_ada.parse(url).href if sessions else url


_respell_cached = lru_cache(maxsize=10_000)(_respell)


def _respell_one(match: re.Match[str]) -> str:
    text = match[0]
    if len(text) == 1:
        return f"%{ord(text):02X}"
    character = chr(int(text[1:], 16))
    return character if character in _UNRESERVED else text.upper()


def _encode_query(reference: str, encoding: str) -> str:
    """Escape a query in the page's own encoding, as a browser does; ada knows only UTF-8."""
    codec = webencodings.lookup(encoding).codec_info

    def escape(run: re.Match[str]) -> str:
        return quote(codec.encode(run[0], "xmlcharrefreplace")[0], safe="")

    address, hash_mark, fragment = reference.partition("#")
    path, question_mark, query = address.partition("?")
    return path + question_mark + re.sub(r"[^\0-\x7f]+", escape, query) + hash_mark + fragment


class UrlPatterns:
    """`url in patterns` holds if the URL contains one of the texts, escaped or not."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._patterns = list(map(_pieces, texts))

    def __contains__(self, url: str) -> bool:
        if not self._patterns:
            return False
        spellings = {url, unquote(url)}
        return any(
            contains_in_order(text, pieces) for pieces in self._patterns for text in spellings
        )


def _pieces(pattern: str) -> list[str]:
    """The text between the wildcards. A URL's scheme and host are stored in lower case."""
    return re.sub(r"(?i)^https?://[^/*]*", lambda start: start[0].lower(), pattern).split("*")


def contains_in_order(text: str, pieces: list[str]) -> bool:
    """Whether the text holds each piece, one after another: a match for `*a*b*`."""
    position = 0
    for piece in pieces:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return True
