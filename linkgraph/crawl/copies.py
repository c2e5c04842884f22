"""Finding the URLs that are one page, from the site's own answers.

A *copy* is stored as a redirect to its original, so the two are one node. It is another spelling of
a file with the same bytes, or a variant of a path that shows the same or names it as canonical.
A folder can say which URLs are one file, so there a copy is known without being read.
"""

from itertools import chain

from linkgraph.crawl.gists import reading_of
from linkgraph.store.database import read_setting, write_setting
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.reading import stored_html
from linkgraph.store.schema import UNVOUCHED
from linkgraph.web.messages import Folder, Reading, Substance
from linkgraph.web.patterns import (
    are_one_path,
    parameters_of,
    spellings_of,
    without_parameters,
)
from linkgraph.web.transport.folder import is_one_file
from linkgraph.web.urls import origin_of
lazy from linkgraph.web.page import parse_html, substance

_OWN_LINKS = 2  # with more, a variant is a list of its own, whatever it names as canonical
_OWN_WORDS = 4  # or a twentieth of its words


def twins_of(ledger: Ledger, url: str, digest: bytes) -> list[Known]:
    """The stored pages with these bytes under another spelling of the same file."""
    others = [each for each in spellings_of(url) if each != url]
    return [page for page in ledger.fetched_at(others) if page.digest == digest]


def rows_of_file(ledger: Ledger, folder: Folder, url: str) -> list[Known]:
    """The rows for the other spellings of a folder's file."""
    others = ledger.known_at([each for each in spellings_of(url) if each != url])
    return [each for each in others if is_one_file(folder, url, each.url)]


def without_idle_query(folder: Folder, url: str) -> str:
    """A query does not change an HTML file, unless a rule in `_redirects` reads it."""
    path, has_query, _ = url.partition("?")
    names = [each for each in spellings_of(path) if has_query and each.endswith((".html", ".htm"))]
    is_html = any(is_one_file(folder, path, name) for name in names)
    return path if is_html and is_one_file(folder, url, path) else url


def shortest_spelling(ledger: Ledger, folder: Folder, page: Known) -> Known:
    """Of a page and its copies. Which of them was read depends on the order of the crawl."""
    copies = [each for each in rows_of_file(ledger, folder, page.url) if each.is_copy]
    return min(page, *copies, key=lambda each: len(each.url)) if copies else page


def spare_copies(ledger: Ledger, folder: Folder) -> None:
    """A refresh need not visit the copies that are still their originals' files.

    The others were never pages, so it forgets those that fail and that nothing links to.
    """
    doubtful = set(read_setting(ledger.db, UNVOUCHED, ()))
    for copy_id, url, original in ledger.stale_copies(folder.base_url):
        if not are_one_path(url, original):
            continue
        if is_one_file(folder, url, original):
            ledger.mark_current(ledger.one(copy_id))
        else:
            doubtful.add(copy_id)
    write_setting(ledger.db, UNVOUCHED, sorted(doubtful) or None)


def fold_variants(
    ledger: Ledger, page: Known, reading: Reading, canonical: str | None
) -> tuple[int, list[Known]]:
    """Make one page of one that has just been stored and the variants that are the same.

    Return the original's id, and the copies.
    """
    if reading.substance and "?" in page.url:
        ledger.store_variant(page.id, reading.substance.exactly, canonical)
    elif not ledger.has_variants:
        return page.id, []
    original, *copies = _same_variants(ledger, ledger.one(page.id), reading, canonical)
    for copy in copies:
        ledger.fold(copy, original.id)
    return original.id, copies


def _same_variants(
    ledger: Ledger, page: Known, reading: Reading, canonical: str | None
) -> list[Known]:
    """With the page itself, and the original first."""
    claims = [(variant, page) for variant in ledger.variants_naming(page.url)]
    claims += [(page, named) for named in ledger.fetched_at([canonical] if canonical else [])]
    claims = [
        (variant, named)
        for variant, named in claims
        if variant.title == named.title
        and _own_links(ledger, variant, named)[0] <= _OWN_LINKS
        and _adds_few_words(ledger, variant, named)
    ]
    same = {page, *chain.from_iterable(claims)}
    for other in set(_showing_the_same(ledger, page, reading)) - same:
        if not any(_own_links(ledger, page, other)):
            same.add(other)
    deferring = {variant for variant, _ in claims}
    return sorted(same, key=lambda each: (each in deferring, len(each.url), each.url))


def _own_links(ledger: Ledger, page: Known, other: Known) -> tuple[int, int]:
    """How many links each variant has alone, apart from the parameters in which the two differ."""
    differing = set(parameters_of(page.url)) ^ set(parameters_of(other.url))
    names, site = {each.partition("=")[0] for each in differing}, f"{origin_of(page.url)}/"

    def links_of(variant: Known) -> set[str]:
        urls = [
            url for url in (variant.url, *ledger.linked_urls(variant.id)) if url.startswith(site)
        ]
        return {without_parameters(url, lambda p: p.partition("=")[0] in names) for url in urls}

    ours, theirs = links_of(page), links_of(other)
    return len(ours - theirs), len(theirs - ours)


def _adds_few_words(ledger: Ledger, variant: Known, named: Known) -> bool:
    """Many sites name one canonical URL on pages that have nothing else in common."""
    stored = stored_html(ledger.db, [variant.id, named.id])
    words = [substance.words_of(parse_html(html.body, html.content_type)) for html in stored]
    return len(words) == 2 and len(words[0] - words[1]) <= max(_OWN_WORDS, len(words[0]) / 20)


def _showing_the_same(ledger: Ledger, page: Known, reading: Reading) -> list[Known]:
    path = page.url.partition("?")[0]
    if page.url == path:
        variants = [each for each in ledger.variants_of(path) if each.title == page.title]
        own = variants and (reading.substance or _stored_substance(ledger, page.id))
        same = [each for each in variants if each.digest == page.digest]
        return same + (ledger.variants_showing(own.exactly) if own else [])
    assert reading.substance
    same = ledger.variants_showing(reading.substance.exactly)
    for bare in ledger.fetched_at([path]):
        stored = _stored_substance(ledger, bare.id) if bare.title == page.title else None
        if bare.digest == page.digest or (stored and stored.exactly == reading.substance.exactly):
            same.append(bare)
    return same


def _stored_substance(ledger: Ledger, page_id: int) -> Substance | None:
    reading = stored_reading(ledger, page_id)
    return reading.substance if reading else None


def stored_reading(ledger: Ledger, page_id: int) -> Reading | None:
    """With its substance, which visits do not read for a plain URL, since few have variants."""
    pages = stored_html(ledger.db, [page_id])
    return reading_of(pages[0], with_substance=True) if pages else None
