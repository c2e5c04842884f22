"""What the coordinator and its workers say to each other.

These cross a pipe thousands of times a second, and named tuples pickle fastest.
"""

from collections.abc import Callable, Iterable
from enum import IntEnum, auto
from typing import Any, NamedTuple, TypedDict

lazy from linkgraph.web.cookies import Cookies

GONE = (404, 410)
PERMANENT = (301, 308)
# How often a redirect loop is gone round, in case it sets a cookie or insists on a spelling.
LOOP_ROUNDS = 2
NO_SUCH_HOST = "no such host"  # in an error: DNS has answered, and does not know the name


class ClientSettings(NamedTuple):
    """What stays the same for every request of a crawl."""

    user_agent: str
    timeout: float
    connections_per_host: int
    extra_certificates: str | None  # PEM text
    insecure: bool
    keep_html: bool
    only_folders: bool = False  # so far: a link may yet lead to a server


class Purpose(IntEnum):
    PAGE = auto()
    ROBOTS = auto()
    SITEMAP = auto()
    STATUS = auto()  # only whether it answers
    ASSET = auto()  # the same and, for a style sheet, what that loads
    IDS = auto()  # the same and, for a page, what a fragment can point at
    LOOK = auto()  # the same and, for a page, what it shows


class Folder(NamedTuple):
    """A built site on disk that stands in for a server."""

    base_url: str
    path: str
    exact_files: bool = False  # as a plain server would serve it, and not a static host


class Rendering(NamedTuple):
    """What a worker must know to show a page in a browser, and to make its requests for it."""

    home: str  # the page's web
    probe: str | None  # a made-up route beside the page, unless that may not be requested
    delay: float  # the host's
    headers: dict[str, str]  # the user's, for the page's own origin
    # Those of the page's site. Without the quotes, making this class would load their module.
    cookies: "Cookies"  # noqa: UP037
    guards_others: bool  # `guarded`, for any host but the page's
    forbids: Callable[[str], bool]  # the URLs that act, or that the user has excluded


class Request(NamedTuple):
    url: str
    purpose: Purpose
    headers: dict[str, str]
    guarded: bool  # only a public address may be contacted
    folder: Folder | None
    spelling: str | None = None  # what to send in place of `url`, exactly as it stands
    secrets: tuple[tuple[str, str], ...] = ()  # each with the text that replaces it in the reply
    rendering: Rendering | None = None
    method: str = "GET"  # any other is a rendered page's own request
    body: bytes | None = None

    @property
    def may_hold_secrets(self) -> bool:
        """If so, no error may quote what was sent, nor a reply that could echo it."""
        return bool(self.spelling or self.secrets)


class Outcome(IntEnum):
    PAGE = auto()
    UNCHANGED = auto()
    REDIRECT = auto()
    FILE = auto()
    BLOCKED = auto()  # by robots.txt, so never requested
    FAILED = auto()  # and would fail again
    TEMPORARY = auto()  # a fault that a later try may not meet
    UNREACHABLE = auto()  # no connection could be made
    UNTRUSTED = auto()  # the host has a bad certificate or a forbidden address

    @property
    def is_temporary(self) -> bool:
        return self is Outcome.TEMPORARY or self is Outcome.UNREACHABLE

    @property
    def is_trouble(self) -> bool:
        """Whether the server gave no answer of its own about the URL."""
        return self.is_temporary or self is Outcome.UNTRUSTED


# Raise it when `Reading.outline` is to be read or packed differently.
FACTS_VERSION = 2


class Fingerprint(NamedTuple):
    """Checksums that are equal for pages that differ only in a time or a request id."""

    words: int  # of the title and the first headings
    links: int  # of those and the links
    other_links: int  # the same, less any link to the page itself


class Substance(NamedTuple):
    """Read only for a page that may be made up: it is noindex, or its URL has a query or number."""

    exactly: int  # a checksum that is equal for the variants of a path that show the same
    roughly: int  # the same, less the numbers and the links
    offers: frozenset[int]  # checksums of its passages and its pictures
    canonical: str | None


class Reading(NamedTuple):
    """What a visit reads in a page's HTML."""

    title: str | None
    links: list[str]  # distinct, in normal form, without the page itself
    nofollow: frozenset[str]  # the links that every mention marks nofollow
    acting: frozenset[str]  # the links whose markup says that they change something
    links_seen: int  # with repeats, and links within the page
    has_scripts: bool
    noindex: bool
    fingerprint: Fingerprint
    outline: bytes | None  # packed for the Facts table
    substance: Substance | None


class Content(NamedTuple):
    """What is kept of an HTML page."""

    reading: Reading
    digest: bytes
    content_type: str
    etag: str | None
    last_modified: str | None
    robots_tag: str | None
    zstd: bytes | None


class Sitemap(NamedTuple):
    pages: list[str]
    sitemaps: list[str]


class Gleaned(TypedDict, total=False):
    """What a check has read. It is stored as JSON."""

    urls: list[str]  # that a style sheet loads, or a sitemap lists
    ids: list[str]  # of a page, with its `scripts_of`
    scripts: str
    look: list[Any]  # a page's `Look`
    named_by: str  # the index or robots.txt that names a sitemap


class Visit(NamedTuple):
    """How one request ended. A failure is a record like any other."""

    outcome: Outcome
    status: int | None = None
    error: str | None = None
    location: str | None = None  # in normal form
    spelling: str | None = None  # the location as a browser would send it, if that differs
    retry_after: float | None = None
    cookies: tuple[str, ...] = ()
    content: Content | None = None
    robots: str | None = None
    sitemap: Sitemap | None = None
    fragment: str | None = None  # what a redirect puts in place of a link's, if anything
    found: Gleaned | None = None


class Batch(NamedTuple):
    """Requests to one host, made one after another."""

    key: int
    requests: list[Request]
    # If the host has a delay: the time.monotonic() to wait for. Then `Sent` is wanted too.
    not_before: float | None


class Sent(NamedTuple):
    """The batch's request has been written to its socket."""

    key: int
    at: float  # by time.monotonic()


class Done(NamedTuple):
    """A batch's visits. There are fewer than requests if the host turned slow or faulty."""

    key: int
    visits: list[Visit]
    seconds: float


class Lost(NamedTuple):
    """The worker died with this batch."""

    key: int


Event = Sent | Done | Lost


def shifted(messages: Iterable[Batch | Event], seconds: float) -> list[Any]:
    """Move the times in messages to another machine's clock.

    The sender takes its own time off, and the receiver adds its own. The journey between makes
    each time later, never earlier, so no delay is broken.
    """
    moved: list[Batch | Event] = []
    for message in messages:
        if isinstance(message, Sent):
            message = message._replace(at=message.at + seconds)
        elif isinstance(message, Batch) and message.not_before is not None:
            message = message._replace(not_before=message.not_before + seconds)
        moved.append(message)
    return moved
