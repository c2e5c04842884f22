"""Whether a web looks like itself. While it does not, its answers change nothing.

In maintenance, or when a login runs out, pages that used to differ all give one answer. So:

- An answer that is as before is recorded at once.
- A page or a move that no other URL gives is the URL's *own*. If it would replace something, it
  waits a little, in case another URL does give it. Both these kinds are *good*.
- Any other answer is *doubtful*, and must pass two tests.

1. Does the web still give good answers? A later one shows that. If none comes, a witness is asked:
   a page that was good before.
2. Would most of the stored pages be lost? Then a few good ones prove nothing. If only some would,
   they are asked a second time, so that a short outage costs nothing either.

It makes no request and writes nothing: it is told the answers and the time, and returns a ruling.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from linkgraph.crawl.frontier import Aim, Job
from linkgraph.crawl.gists import Form, Gist, Gists, in_words
from linkgraph.crawl.scope import Scope
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.schema import State
from linkgraph.web.messages import Outcome, Visit
from linkgraph.web.urls import without_index_file

_STREAK = 5  # this many doubtful answers in a row call for a witness
_LONGEST_STREAK = 160  # for new URLs the number doubles, up to this, whenever a witness is good
_WITNESSES = 5
_WINDOW = 20  # an own answer waits for this many more
_SHARED_KEPT = 10_000
# The share of the stored pages past which a loss is not believed. Sites do delete many pages.
_MOST = dict.fromkeys(Form, 0.5) | {Form.GONE: 0.8, Form.MOVED: 0.8}
_MOST_AT_A_LOGIN_WALL = 0.1
_WALLS = (Form.PAGE, Form.DIVERTED, Form.REFUSED)


class Answer(NamedTuple):
    page: Known
    visit: Visit
    gist: Gist
    arrived: float

    @property
    def is_for_stored_page(self) -> bool:
        return self.page.state == State.FETCHED

    @property
    def is_new_page(self) -> bool:
        """Such a page is recorded at once, since taking it back loses nothing."""
        return self.page.state == State.QUEUED and self.visit.content is not None


@dataclass
class Ruling:
    record: list[tuple[Known, Visit]] = field(default_factory=list)
    witnesses: list[Job] = field(default_factory=list)
    ask_again: list[int] = field(default_factory=list)
    trouble: str | None = None  # what was seen, if the web is not itself
    take_back: list[int] = field(default_factory=list)  # then: the new pages stored by mistake


class Likeness:
    """The answers for the URLs that start with `prefix`."""

    def __init__(
        self,
        prefix: str,
        ledger: Ledger,
        scope: Scope,
        *,
        is_established: bool,
        has_login: bool,
        refreshing: bool,
    ) -> None:
        self._prefix, self._ledger, self._scope = prefix, ledger, scope
        self._is_established, self._has_login = is_established, has_login
        self._gists = Gists(ledger, scope, has_login)
        self._has_given_up = False

        self._own: dict[Gist, Answer] = {}  # the last few
        self._shared: set[Gist] = set()
        self._good = 0
        self._last_as_before: Known | None = None
        self._last_change: Answer | None = None  # an own answer with no good one after it yet

        self._streak: list[Answer] = []  # awaiting the first test
        self._patience = _STREAK
        self._doubted_at: float | None = None  # when the witnesses were called
        self._witnesses: list[Known] = []  # the first has been asked

        self._stored, stale = ledger.count_fetched(prefix) if refreshing else (0, 0)
        self._unharmed = self._stored - stale
        self._losses: list[int] = []  # awaiting the second test
        self._lost: Counter[Form] = Counter()
        self._lost_gists: set[Gist] = set()  # of the stored pages that another would replace
        self._example: Answer | None = None
        self._asked_again: set[int] = set()

    @property
    def is_holding(self) -> bool:
        return not self._has_given_up and bool(self._streak or self._losses or self._changes())

    def weigh(self, answers: list[tuple[Job, Visit]], now: float) -> Ruling:
        """What follows from the final answers of some pages and witnesses."""
        ruling = Ruling()
        for job, visit in answers:
            if self._has_given_up:
                break
            if job.page:
                self._sort(job, job.page, visit, now, ruling)
            else:
                self._hear_witness(visit, ruling)
        if self._doubted_at is None and not self._has_given_up and self._is_long():
            self._call_witness(now, ruling)
        self._review_losses(ruling, is_final=False)
        return ruling

    def settle(self, now: float, *, is_final: bool) -> Ruling:
        """No more answers are coming for now, or at all: rule on those that are held."""
        ruling = Ruling()
        if self._has_given_up or self._doubted_at is not None:
            return ruling
        if self._last_change or self._is_no_chance() or any(map(self._matters, self._streak)):
            self._call_witness(now, ruling)
        else:
            self._clear(now, ruling)
        if self._doubted_at is None:
            self._review_losses(ruling, is_final=is_final)
            if is_final and not (ruling.ask_again or self._has_given_up):
                self._record_changes(self._changes(), ruling)
        return ruling

    def cut_short(self) -> Ruling:
        """The run ends early. Changes that look real count, or a slow refresh would never end."""
        ruling, changes = Ruling(), self._changes()
        vouched = [each for each in changes if len(changes) > 2 and each is not changes[-1]]
        rest = [each for each in changes[len(vouched) :] if self._keeps_its_title(each)]
        self._record_changes(vouched + rest, ruling)
        return ruling

    # Sorting the answers

    def _sort(self, job: Job, page: Known, visit: Visit, now: float, ruling: Ruling) -> None:
        gist = self._gists.of(job.url, visit)
        if gist is None:
            self._unharmed += page.state == State.FETCHED
            ruling.record.append((page, visit))
            return
        answer = Answer(page, visit, gist, now)
        if answer.is_new_page:
            ruling.record.append((page, visit))
        if self._gists.is_as_before(page, visit):
            is_good = self._record_as_before(answer, ruling)
        elif self._is_own(answer, ruling):
            is_good = True
            self._keep_own(answer, ruling)
        else:
            is_good = self._doubt(answer, ruling)
        if is_good:
            self._good += 1
            self._clear(job.sent_at, ruling, walls_too=False)

    def _record_as_before(self, answer: Answer, ruling: Ruling) -> bool:
        """True if it is good: an error that is as before says nothing for the site."""
        ruling.record.append(answer[:2])
        if answer.is_for_stored_page:
            self._unharmed += 1
            self._last_as_before = answer.page
        return answer.is_for_stored_page

    def _is_own(self, answer: Answer, ruling: Ruling) -> bool:
        """If another URL gave the same, it is doubted too, and so are the variants of both."""
        gist = answer.gist
        if gist in self._own:
            if len(self._shared) > _SHARED_KEPT:
                self._shared.clear()
            self._shared.add(gist)
        if gist in self._shared:
            for earlier in [each for each in self._own.values() if each.gist.family == gist.family]:
                del self._own[earlier.gist]
                self._unharmed -= earlier.is_for_stored_page
                self._good -= not self._doubt(earlier, ruling)
            return False
        if gist.form is Form.PAGE:
            return not (self._streak and self._streak[-1].gist.family == gist.family)
        may_divert = gist.form is Form.DIVERTED and self._stored > 1 and not self._has_login
        return answer.is_for_stored_page and (gist.form is Form.MOVED or may_divert)

    def _keep_own(self, answer: Answer, ruling: Ruling) -> None:
        self._own[answer.gist] = answer
        self._unharmed += answer.is_for_stored_page
        if not answer.is_new_page:
            self._last_change = answer
        if len(self._own) > _WINDOW:
            self._record_changes([next(iter(self._own.values()))], ruling)

    def _doubt(self, answer: Answer, ruling: Ruling) -> bool:
        """True if it is good after all: the page always was like others."""
        if answer.is_for_stored_page and self._gists.resembles(answer.page.id, answer.visit):
            return self._record_as_before(answer, ruling)
        # On a first crawl it must be seen first that pages differ, unless a login can run out.
        if self._is_established or self._good >= (1 if self._has_login else _STREAK):
            self._streak.append(answer)
        elif not answer.is_new_page:
            ruling.record.append(answer[:2])
        return False

    def _changes(self) -> list[Answer]:
        return [answer for answer in self._own.values() if not answer.is_new_page]

    def _record_changes(self, answers: list[Answer], ruling: Ruling) -> None:
        for answer in answers:
            del self._own[answer.gist]
            if not answer.is_new_page:
                ruling.record.append(answer[:2])

    # The first test

    def _is_login_wall(self, form: Form) -> bool:
        """Public pages go on working when a login has run out, so they do not clear these."""
        return self._has_login and form in _WALLS

    def _repeats(self) -> int:
        return max(Counter(each.gist for each in self._streak).values(), default=0)

    def _is_long(self) -> bool:
        """New URLs often give a run of redirects, errors and files, so for them it takes more."""
        if sum(each.page.state != State.QUEUED for each in self._streak) >= _STREAK:
            return True
        return self._repeats() >= self._patience or len(self._streak) >= _LONGEST_STREAK

    def _is_no_chance(self) -> bool:
        """Whether the streak repeats an answer often enough to deserve a witness as it ends."""
        is_cut_short = self._ledger.counts[State.QUEUED] > len(self._streak)  # by a small budget
        return self._repeats() >= (_STREAK if self._good else 2 if is_cut_short else 3)

    def _matters(self, answer: Answer) -> bool:
        """Whether it deserves a witness even alone."""
        is_turned_away = self._is_login_wall(answer.gist.form) and not answer.is_new_page
        return answer.page.state != State.QUEUED or is_turned_away

    def _call_witness(self, now: float, ruling: Ruling) -> None:
        streak, counts = self._streak, self._ledger.counts
        walls = [each for each in streak if self._is_login_wall(each.gist.form)]
        opened_nothing = not self._good and sum(not each.is_new_page for each in walls) > 1
        if opened_nothing and counts[State.QUEUED] >= counts[State.FETCHED]:
            self._give_up(walls[-1], len(walls), ruling)  # the few stored pages may all be public
        elif witnesses := self._choose_witnesses(at_a_wall=bool(walls)):
            self._doubted_at, self._witnesses = now, witnesses
            ruling.witnesses.append(Job(Aim.WITNESS, witnesses[0].url))
        else:
            self._clear(now, ruling)

    def _choose_witnesses(self, *, at_a_wall: bool) -> list[Known]:
        """A page that was good a moment ago, and then some that were good in the past."""
        doubted = [*self._streak, *filter(None, [self._last_change])]
        gists, ids = {each.gist for each in doubted}, {each.page.id for each in doubted}
        # Some sites have always had pages like these. Copies of the home page are another matter.
        usual = [
            g for page, g in self._sample.items() if without_index_file(page.url) != self._prefix
        ]
        if all(each.is_new_page and each.gist in usual for each in doubted):
            return []
        recent = [self._last_as_before, *(each.page for each in self._own.values())]
        fresh = [page for page in recent if page and page.id not in ids][: 1 if at_a_wall else 2]
        older = [page for page, gist in self._sample.items() if gist not in gists]
        return list({page.id: page for page in fresh + older if page.id not in ids}.values())

    @cached_property
    def _sample(self) -> dict[Known, Gist]:
        """Some stored pages that are not in doubt and may be requested, each with its gist."""
        new = {each.page.id for each in self._streak if each.is_new_page}
        pages = self._ledger.fetched_under(self._prefix, sample=2 * _WITNESSES + len(new))
        ids = [id_ for id_, url in pages if id_ not in new and not self._scope.judge_anywhere(url)]
        return {page: self._gists.stored(page.id) for page in self._ledger.known(ids[:_WITNESSES])}

    def _hear_witness(self, visit: Visit, ruling: Ruling) -> None:
        """One good witness clears the streak. At a login wall, none may meet the wall."""
        assert self._doubted_at is not None
        page, *others = self._witnesses
        gist = self._gists.of(page.url, visit)
        repeats = bool(gist and any(each.gist.family == gist.family for each in self._streak))
        is_itself = visit.outcome is Outcome.BLOCKED or self._gists.resembles(page.id, visit)
        if any(self._is_login_wall(each.gist.form) for each in self._streak):
            passes = is_itself or not (repeats or visit.outcome.is_trouble)
            goes_on = passes
        else:
            if gist in self._own:
                is_own = self._own[gist].page.id == page.id
            else:
                is_own = bool(gist and gist.form in (Form.PAGE, Form.MOVED))
            passes = is_itself or (is_own and not repeats and gist not in self._shared)
            goes_on = not passes
        if others and goes_on:
            self._witnesses = others
            ruling.witnesses.append(Job(Aim.WITNESS, others[0].url))
        elif passes or not (doubted := self._streak or list(filter(None, [self._last_change]))):
            if self._repeats() >= self._patience:
                self._patience = min(2 * self._patience, _LONGEST_STREAK)
            self._clear(self._doubted_at, ruling)
            self._doubted_at = None
        else:
            self._give_up(doubted[-1], len(doubted) + 1, ruling)

    def _clear(self, until: float, ruling: Ruling, *, walls_too: bool = True) -> None:
        """The answers that had arrived by then have passed the first test."""
        if self._last_change and self._last_change.arrived <= until:
            self._last_change = None
        if not (self._streak and self._streak[0].arrived <= until):
            return
        answers, self._streak = self._streak, []
        for answer in answers:
            if answer.arrived > until or (self._is_login_wall(answer.gist.form) and not walls_too):
                self._streak.append(answer)
            elif answer.is_for_stored_page and answer.page.id not in self._asked_again:
                self._add_loss(answer)
            elif not answer.is_new_page:
                ruling.record.append(answer[:2])

    # The second test

    def _add_loss(self, answer: Answer) -> None:
        self._losses.append(answer.page.id)
        self._lost[answer.gist.form] += 1
        if self._lost.most_common(1)[0][0] is answer.gist.form:
            self._example = answer
        if answer.gist.form is Form.PAGE and len(self._lost_gists) < 2:
            self._lost_gists.add(self._gists.stored(answer.page.id))

    def _review_losses(self, ruling: Ruling, *, is_final: bool) -> None:
        if self._has_given_up or not (self._losses and self._example):
            return
        most = {
            form: _MOST_AT_A_LOGIN_WALL if self._is_login_wall(form) else _MOST[form]
            for form in self._lost
        }
        # Pages that always were alike may all change alike.
        counted = [form for form in most if form is not Form.PAGE or len(self._lost_gists) > 1]
        share = sum(self._lost[form] / most[form] for form in counted)
        is_most = self._stored and self._lost.total() > 1 and share > self._stored
        is_sound = not self._stored or self._has_a_sound_page()
        if is_most or (is_final and not is_sound):
            self._give_up(self._example, self._lost.total(), ruling)
        elif is_final or (is_sound and self._unharmed >= (1 - min(most.values())) * self._stored):
            self._asked_again.update(self._losses)
            ruling.ask_again += self._losses
            self._losses = []

    def _has_a_sound_page(self) -> bool:
        """A lone page with a new title is none: an empty server has a welcome page."""
        changes = self._changes()
        revived = sum(not each.is_for_stored_page for each in changes)
        is_lone_stranger = len(changes) == 1 and not (revived or self._keeps_its_title(changes[0]))
        return self._unharmed + revived > is_lone_stranger

    def _keeps_its_title(self, answer: Answer) -> bool:
        content = answer.visit.content
        return content is not None and content.reading.title == answer.page.title

    def _give_up(self, example: Answer, count: int, ruling: Ruling) -> None:
        self._has_given_up = True
        pages = f"{count:,} pages" if count > 1 else example.page.url
        seen = in_words(example.visit, example.gist)
        ruling.trouble = f"it does not look like itself: {pages} answered with {seen}"
        ruling.take_back += [each.page.id for each in self._streak if each.is_new_page]
