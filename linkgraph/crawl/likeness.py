"""Whether a site looks like itself. While it does not, its answers change nothing.

In maintenance, or when a login runs out, pages that used to differ all give one answer. So an
answer that would change something passes two tests before it is recorded.

1. Is the site still giving other answers? A later, different answer shows that. If none comes,
   a witness is asked: a page that was good, and should not give the same answer.
2. Do most of the stored pages give this one answer? Then a few healthy ones prove nothing. When
   only some do, they are asked a second time, so that a short outage costs nothing either.

It makes no request and writes nothing: it is told each answer and the time, and returns a ruling.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from linkgraph.crawl.frontier import Aim, Job
from linkgraph.crawl.scope import Scope
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.reading import page_rows, stored_html
from linkgraph.store.schema import State
from linkgraph.web.messages import GONE, PERMANENT, Outcome, Reading, Visit
from linkgraph.web.urls import target_of

_STREAK = 5  # this many of one answer in a row call for a witness
_LONGEST_STREAK = 160  # the number doubles, up to this, each time that the witness clears them
_WITNESSES = 5
_FINGERPRINTS_KEPT = 2000
_WINDOW = 20  # an answer that none of this many later pages repeats is that page's own


class Form(IntEnum):
    PAGE = auto()
    MOVED = auto()  # for good
    DIVERTED = auto()  # for now
    GONE = auto()
    REFUSED = auto()
    FAILED = auto()
    FILE = auto()


# The share of the stored pages past which one answer is not believed. Sites do delete many pages.
_MOST = dict.fromkeys(Form, 0.5) | {Form.GONE: 0.8, Form.MOVED: 0.8}
_MOST_DIVERTED_WITH_A_LOGIN = 0.1


class Gist(NamedTuple):
    """An answer, less what varies from one request to the next."""

    form: Form
    detail: object = None


class Answer(NamedTuple):
    page: Known
    visit: Visit
    gist: Gist
    arrived: float
    is_recorded: bool  # a new page is stored at once, since taking it back loses nothing


@dataclass
class Ruling:
    record: list[tuple[Known, Visit]] = field(default_factory=list)
    witnesses: list[Job] = field(default_factory=list)
    ask_again: list[int] = field(default_factory=list)
    trouble: str | None = None  # what was seen, if the site is not itself
    take_back: list[int] = field(default_factory=list)  # then: the new pages stored by mistake


@dataclass
class _Loss:
    """Stored pages that gave one answer, and would lose their HTML to it."""

    first: Answer
    since: int
    pages: dict[int, object] | None = None  # from the second on: each one's old fingerprint


class Likeness:
    """The answers of one server."""

    def __init__(
        self,
        origin: str,
        ledger: Ledger,
        scope: Scope,
        *,
        is_established: bool,
        has_login: bool,
        refreshing: bool,
    ) -> None:
        self._prefix, self._ledger, self._scope = f"{origin}/", ledger, scope
        self._has_login, self._refreshing = has_login, refreshing
        self._is_established = is_established
        self._has_given_up = False
        self._kin: dict[int, int] = {}

        self._streak: list[Answer] = []  # awaiting the first test
        self._counts: Counter[Gist] = Counter()
        self._patience: dict[Gist, int] = {}
        self._recent: dict[Gist, str] = {}  # the last few different answers, each with its URL
        self._doubted: Answer | None = None  # the last answer before the witnesses were sent
        self._witnesses: list[str] = []  # the URLs that are still to ask

        self._losses: dict[Gist, _Loss] = {}  # awaiting the second test
        self._asked_again: set[int] = set()
        self._stored, stale = ledger.count_fetched(self._prefix) if refreshing else (0, 0)
        self._revisited = self._stored - stale

    @property
    def is_holding(self) -> bool:
        return bool(self._streak or self._losses) and not self._has_given_up

    def weigh(self, answers: list[tuple[Job, Visit]], now: float) -> Ruling:
        """What follows from the final answers of some pages and witnesses."""
        ruling = Ruling()
        for job, visit in answers:
            if not self._has_given_up:
                self._weigh_one(job, visit, now, ruling)
        return ruling

    def _weigh_one(self, job: Job, visit: Visit, now: float, ruling: Ruling) -> None:
        gist = self._gist_of(job.url, visit)
        if job.page is None:
            self._hear_witness(visit, gist, ruling)
            return
        page = job.page
        is_as_before = _is_as_before(page, visit)
        if gist and (page.state == State.FETCHED or visit.content):
            self._vouch(job, gist, ruling)
        is_doubtful = bool(gist) and not is_as_before and self._is_known_to_vary
        is_new_page = page.state == State.QUEUED and visit.content is not None
        if is_new_page or not is_doubtful:
            self._revisited += page.state == State.FETCHED
            ruling.record.append((page, visit))
        if gist and is_doubtful:
            self._streak.append(Answer(page, visit, gist, now, is_new_page))
            self._counts[gist] += 1
            is_long = self._counts[gist] >= self._patience.get(gist, _STREAK)
            is_crowded = self._is_login_wall(gist) and len(self._streak) >= _LONGEST_STREAK
            if (is_long or is_crowded) and not self._doubted:
                self._doubt(self._streak[-1], ruling)
        self._review_losses(ruling, is_final=False)

    def settle(self, *, is_final: bool) -> Ruling:
        """No more answers are coming for now, or at all: rule on those that are held."""
        ruling = Ruling()
        while self._streak and not (self._doubted or self._has_given_up):
            last = self._streak[-1]
            if (
                self._refreshing
                or self._is_only_answer(last.gist)
                or self._is_login_wall(last.gist)
            ):
                self._doubt(last, ruling)
            else:
                self._release(last, ruling)
        if not self._streak:
            self._review_losses(ruling, is_final=is_final)
        return ruling

    def cut_short(self) -> Ruling:
        """The time is up. Answers that no other page shares count, or a slow refresh never ends."""
        singles = [gist for gist, loss in self._losses.items() if loss.pages is None]
        return Ruling([self._losses.pop(gist).first[:2] for gist in singles])

    def _gist_of(self, url: str, visit: Visit) -> Gist | None:
        if visit.content:
            return Gist(Form.PAGE, self._fingerprint(visit.content.reading))
        return _gist_of_no_page(url, visit)

    def _fingerprint(self, reading: Reading) -> int:
        """One number for all the recent pages that share either of their fingerprints.

        A holding page's link to the URL asked for may be an echo, or a fixed link that happens to.
        """
        if len(self._kin) > _FINGERPRINTS_KEPT:
            self._kin.clear()
        whole, without_self = reading.fingerprints
        shared = self._kin.get(whole) or self._kin.get(without_self) or whole
        self._kin[whole] = self._kin[without_self] = shared
        return shared

    # The first test

    @property
    def _is_known_to_vary(self) -> bool:
        """Whether the site is known to give different answers, or has a login that can run out."""
        return self._is_established or len(self._recent) >= (1 if self._has_login else _STREAK)

    def _is_login_wall(self, gist: Gist) -> bool:
        """A site's public pages go on working after the login has run out, so they prove little."""
        return self._has_login and gist.form in (Form.DIVERTED, Form.REFUSED)

    def _is_only_answer(self, gist: Gist) -> bool:
        """Whether this run has had no other answer, and this one more than by chance."""
        least = 2 if self._is_login_wall(gist) else 3
        return self._counts[gist] >= least and self._recent.keys() <= {gist}

    def _vouch(self, job: Job, gist: Gist, ruling: Ruling) -> None:
        """An answer clears the different ones that had arrived before it was asked for."""
        self._recent.pop(gist, None)
        self._recent[gist] = job.url
        if len(self._recent) > _STREAK:
            del self._recent[next(iter(self._recent))]
        if self._streak and self._streak[0].arrived <= job.sent_at:
            self._clear(
                job.sent_at, lambda held: held != gist and not self._is_login_wall(held), ruling
            )

    def _doubt(self, last: Answer, ruling: Ruling) -> None:
        if self._is_login_wall(last.gist) and self._is_only_answer(last.gist):
            self._give_up(last, self._counts[last.gist], ruling)  # the login has opened no page
        elif witnesses := self._witnesses_for(last):
            self._doubted, self._witnesses = last, witnesses
            ruling.witnesses.append(Job(Aim.WITNESS, witnesses.pop(0)))
        else:
            self._release(last, ruling)

    def _witnesses_for(self, last: Answer) -> list[str]:
        """A page that was good a moment ago or, failing that, some that were good in the past."""
        if last.is_recorded and last.gist.detail in self._sample.values():
            return []  # the site has always had pages like this
        others = [gist for gist in reversed(self._recent) if gist != last.gist]
        urls = [self._recent[min(others, key=self._counts.__contains__)]] if others else []
        if self._is_login_wall(last.gist) or not urls:
            held = {each.page.url for each in self._streak if each.gist == last.gist}.union(urls)
            sample = self._sample.items()
            urls += [
                url
                for url, fingerprint in sample
                if url not in held and fingerprint != last.gist.detail
            ]
        return urls

    def _hear_witness(self, visit: Visit, gist: Gist | None, ruling: Ruling) -> None:
        """One different answer clears the streak. At a login wall, one equal one confirms it."""
        last = self._doubted
        assert last
        agrees = gist == last.gist or visit.outcome.is_trouble
        if self._witnesses and agrees != self._is_login_wall(last.gist):
            ruling.witnesses.append(Job(Aim.WITNESS, self._witnesses.pop(0)))
            return
        self._doubted = None
        if agrees:
            self._give_up(last, self._counts[last.gist] + 1, ruling)
        else:
            self._clear(last.arrived, lambda held: held not in (gist, last.gist), ruling)
            self._release(last, ruling)

    def _release(self, last: Answer, ruling: Ruling) -> None:
        """Clear this answer, and the same ones before it."""
        if self._counts[last.gist] >= (patience := self._patience.get(last.gist, _STREAK)):
            self._patience[last.gist] = min(2 * patience, _LONGEST_STREAK)
        self._clear(last.arrived, lambda gist: gist == last.gist, ruling)

    def _clear(self, until: float, is_cleared: Callable[[Gist], bool], ruling: Ruling) -> None:
        answers, self._streak = self._streak, []
        for answer in answers:
            if answer.arrived > until or not is_cleared(answer.gist):
                self._streak.append(answer)
            elif answer.page.state == State.FETCHED and answer.page.id not in self._asked_again:
                self._add_loss(answer, ruling)
            elif not answer.is_recorded:
                ruling.record.append((answer.page, answer.visit))
        self._counts = Counter(each.gist for each in self._streak)

    @cached_property
    def _sample(self) -> dict[str, object]:
        """Some stored pages that are not in doubt and may be requested, each with its look."""
        new = {each.page.id for each in self._streak if each.is_recorded}
        pages = self._ledger.fetched_under(self._prefix, sample=2 * _WITNESSES + len(new))
        judge = self._scope.judge_anywhere
        allowed = [(id_, url) for id_, url in pages if id_ not in new and not judge(url)]
        return {url: self._stored_fingerprint(page_id) for page_id, url in allowed[:_WITNESSES]}

    # The second test

    def _add_loss(self, answer: Answer, ruling: Ruling) -> None:
        self._revisited += 1
        loss = self._losses.setdefault(answer.gist, _Loss(answer, self._revisited))
        if loss.first is answer:
            return
        joining = [loss.first, answer] if loss.pages is None else [answer]
        loss.pages = loss.pages or {}
        for page, visit, gist, *_ in joining:
            fingerprint = self._stored_fingerprint(page.id, visit)
            if fingerprint == gist.detail:  # it always was like the others
                ruling.record.append((page, visit))
            else:
                loss.pages[page.id] = fingerprint

    def _review_losses(self, ruling: Ruling, *, is_final: bool) -> None:
        for gist, loss in list(self._losses.items()):
            if self._has_given_up or not (is_final or self._revisited >= loss.since + _WINDOW):
                return
            most = _MOST[gist.form]
            if self._has_login and gist.form is Form.DIVERTED:
                most = _MOST_DIVERTED_WITH_A_LOGIN
            count = 1 if loss.pages is None else len(loss.pages)
            if gist.form is Form.PAGE:
                have_collapsed = len(set((loss.pages or {}).values())) > 1
            else:  # a site of one page may move, but not vanish
                have_collapsed = count > 1 or (self._stored == 1 and gist.form is not Form.MOVED)
            if have_collapsed and count > most * self._stored:
                self._give_up(loss.first, count, ruling)
            elif loss.pages is None:
                ruling.record.append(self._losses.pop(gist).first[:2])
            elif is_final or self._revisited - count >= (1 - most) * self._stored:
                del self._losses[gist]
                self._asked_again.update(loss.pages)
                ruling.ask_again += loss.pages

    def _stored_fingerprint(self, page_id: int, now: Visit | None = None) -> object:
        """How a stored page looks. Without its HTML, the title has to do."""
        from linkgraph.web.page import read_page  # the coordinator seldom needs the parser

        for html in stored_html(self._ledger.db, [page_id]):
            reading = read_page(html.url, html.body, html.content_type)
            return reading if isinstance(reading, str) else self._fingerprint(reading)
        (row,) = page_rows(self._ledger.db, [page_id])
        if now and now.content and now.content.reading.title == row.title:
            return self._fingerprint(now.content.reading)
        return row.title, row.outgoing_links

    def _give_up(self, answer: Answer, count: int, ruling: Ruling) -> None:
        self._has_given_up = True
        ruling.trouble = _in_words(answer, count)
        ruling.take_back += [
            each.page.id for each in self._streak if each.is_recorded and each.gist == answer.gist
        ]


def _gist_of_no_page(url: str, visit: Visit) -> Gist | None:
    """None for an answer that is not the site's own word on the URL."""
    if visit.location == url:
        return Gist(Form.DIVERTED, "themselves")
    if visit.location:
        address, _, query = visit.location.partition("?")
        if visit.status not in PERMANENT:
            return Gist(Form.DIVERTED, address)
        # `/view?id=7` may be a page's own new URL, but `/login?next=/its/path` is not.
        is_quoted = unquote(target_of(url)) in unquote(query)
        return Gist(Form.MOVED, address if is_quoted else visit.location)
    match visit.outcome:
        case Outcome.UNCHANGED:
            return Gist(Form.PAGE, url)
        case Outcome.FILE:
            return Gist(Form.FILE)
        case Outcome.FAILED if visit.status in GONE:
            return Gist(Form.GONE)
        case Outcome.FAILED if visit.status:
            return Gist(Form.REFUSED if visit.status in (401, 403) else Form.FAILED, visit.error)
    return None


def _is_as_before(page: Known, visit: Visit) -> bool:
    if visit.content:
        return visit.content.digest == page.digest
    same = {State.FILE: Outcome.FILE, State.ERROR: Outcome.FAILED}.get(State(page.state))
    return visit.outcome in (Outcome.UNCHANGED, same)


def _in_words(answer: Answer, count: int) -> str:
    visit = answer.visit
    if visit.content:
        title = visit.content.reading.title
        seen = f'the same page, titled "{title:.80}"' if title else "the same page"
    elif visit.location:
        seen = f"a redirect to {answer.gist.detail}"
    else:
        seen = visit.error or "something that is not HTML"
    pages = f"{count:,} pages answered" if count > 1 else f"{answer.page.url} answered"
    return f"it does not look like itself: {pages} with {seen}"
