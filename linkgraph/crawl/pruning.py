"""Taking traps out of the graph: for good once cut off, and between runs while they are suspects.

Either way, a page stays if it is the only way to a good one.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache, partial
from itertools import compress, count, takewhile
from zlib import crc32

from linkgraph.crawl.evidence import Worth
from linkgraph.crawl.traps import Traps
from linkgraph.store import sweeps
from linkgraph.store.database import write_setting
from linkgraph.store.ledger import Ledger
from linkgraph.store.schema import TRAPS, State
from linkgraph.web.patterns import pattern_of

_MONTHS = 12  # so many pages of a calendar seem new, each by its name alone
_OFTEN = 0.25
_ends_in_number = re.compile(r"\d(?:/|\.\w+)?$").search


def cut_off_traps(ledger: Ledger, traps: Traps, spared: Collection[int], *, is_last: bool) -> None:
    """`is_last` says that the crawl is finished, and so its evidence will not be kept."""
    if is_last:
        traps.cut_off = traps.widened(traps.cut_off)
        traps.evidence.answers.clear()
    if (is_last or traps.cut_off) and (barren := traps.barren_pages()):
        needed = _only_ways(ledger, traps, barren, "cut off", traps.cut_off)
        sweeps.keep_barren(ledger.db, (each for each in barren.items() if each[0] not in needed))
        for page_id in needed.intersection(barren):
            sweeps.forget_barren(ledger.db, page_id)
    if traps.cut_off:
        write_setting(ledger.db, TRAPS, sorted(traps.cut_off))
        sweeps.cut_off(ledger.db, traps.reason_for, spared)
        ledger.recount()


def set_aside_suspects(ledger: Ledger, traps: Traps, spared: Collection[int]) -> list[str]:
    """The crawl stops early. Keep rank from what may be a trap, and return those patterns."""
    rows_of = cache(partial(_rows_of, ledger, traps))
    growing = traps.suspects(lambda pattern: rows_of(pattern)[1])
    if not (patterns := traps.widened([*growing, *traps.cut_off]) - traps.cut_off):
        return []
    evidence, suspects = traps.evidence, {}
    for pattern in patterns:
        stored, queued = rows_of(pattern)
        good = [each for each in stored if not evidence.is_barren(each)]
        # Of a pattern with no page but these, nothing is to be hoped for.
        is_hopeless = len(good) <= _MONTHS and all(_ends_in_number(stored[each]) for each in good)
        for page_id in (*stored, *queued) if is_hopeless else stored.keys() - good:
            is_worthless = is_hopeless or evidence.worth[page_id] == Worth.WORTHLESS
            suspects[page_id] = sweeps.Suspect(page_id, pattern, is_worthless)
    ways = _only_ways(ledger, traps, suspects, "suspects", patterns)
    # A pattern that is often the only way is a list of items. Thinning it would inflate the rest.
    uses = Counter(suspects[each].pattern for each in ways if each in suspects)
    lists = {each for each in uses if uses[each] >= _OFTEN * len(rows_of(each)[0])}
    for page_id in (*spared, *ways):
        suspects.pop(page_id, None)
    return sweeps.set_aside(ledger.db, (e for e in suspects.values() if e.pattern not in lists))


def _rows_of(ledger: Ledger, traps: Traps, pattern: str) -> tuple[dict[int, str], list[int]]:
    """A pattern's fetched pages, each with its URL, and its queued ones."""
    stored, queued = {}, []
    for page_id, url, state in ledger.nodes_under(pattern.partition("*")[0]):
        if pattern_of(url) == pattern and url not in traps.allowed:
            if state == State.FETCHED:
                stored[page_id] = url
            else:
                queued.append(page_id)
    return stored, queued


def _only_ways(
    ledger: Ledger, traps: Traps, doomed: Collection[int], purpose: str, patterns: Iterable[str]
) -> set[int]:
    """The pages that led to the good ones which only these lead to."""
    evidence = traps.evidence
    good = compress(count(), evidence.is_of_use)
    finds = [each for each in good if evidence.found_on[each] in doomed and each not in doomed]
    # This searches the whole graph, which a short run on a large crawl should seldom do.
    question = crc32(repr((finds, sorted(patterns))).encode())
    if purpose not in evidence.answers or evidence.answers[purpose][0] != question:
        evidence.answers[purpose] = question, sweeps.unreached(ledger.db, finds, without=doomed)
    ways: set[int] = set()
    for page_id in evidence.answers[purpose][1]:
        ways.update(takewhile(lambda each: each not in ways, evidence.way_back(page_id)))
    return ways
