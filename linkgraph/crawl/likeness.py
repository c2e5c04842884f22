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

from collections import Counter, deque
from dataclasses import dataclass, field
from functools import cached_property

from linkgraph.crawl.frontier import Aim, Job
from linkgraph.crawl.gists import Answer, Form, Gist, Gists, OwnAnswers, in_words
from linkgraph.crawl.scope import Scope
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.schema import State
from linkgraph.web.messages import Outcome, Visit
from linkgraph.web.urls import without_index_file

_STREAK = 5  # this many doubtful answers in a row call for a witness
_LONGEST_STREAK = 160  # for new URLs the number doubles, up to this, whenever a witness is good
_WITNESSES = 5
# The share of the stored pages past which a loss is not believed. Sites do delete many pages.
_MOST = dict.fromkeys(Form, 0.5) | {Form.GONE: 0.8, Form.MOVED: 0.8}
_MOST_AT_A_LOGIN_WALL = 0.1
_WALLS = (Form.PAGE, Form.DIVERTED, Form.REFUSED)


@dataclass
class Ruling:
    record: list[tuple[Known, Visit]] = field(default_factory=list)
    witnesses: list[Job] = field(default_factory=list)
    ask_again: list[int] = field(default_factory=list)
    trouble: str | None = None  # what was seen, if the web is not itself
    take_back: list[int] = field(default_factory=list)  # then: the new pages stored by mistake

    def believe(self, answer: Answer) -> None:
        if not answer.is_new_page:  # those are recorded as they arrive
            self.record.append((answer.page, answer.visit))


@dataclass
class _Hearing:
    """Witnesses being asked, one at a time."""

    began: float
    witnesses: list[Known]  # the first is being asked
    strangers: set[Gist] = field(default_factory=set)  # their answers that are pages, but new ones
    has_failed_once: bool = False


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
        self._stored, stale = ledger.count_fetched(prefix) if refreshing else (0, 0)
        self._gists = Gists(ledger, scope)
        self._own = OwnAnswers(self._gists, has_login)
        self._has_given_up = self._has_had_a_page = False

        self._good = 0  # how many good answers have been recorded
        self._unharmed = self._stored - stale  # how many stored pages are revisited and still there
        self._last_as_before: Known | None = None
        self._last_change: Answer | None = None  # an own answer with no good one after it yet

        # The new URLs answered since two own answers came in a row, and when each arrived
        self._last_answers: deque[tuple[int, int, float]] = deque(maxlen=_LONGEST_STREAK)
        self._last_was_own = False

        self._streak: list[Answer] = []  # awaiting the first test
        self._patience = _STREAK
        self._hearing: _Hearing | None = None

        self._to_ask_again: list[int] = []  # awaiting the second test
        self._asked_again: set[int] = set()
        self._lost: Counter[Form] = Counter()
        self._examples: dict[Form, Answer] = {}

    @property
    def is_holding(self) -> bool:
        held = self._streak or self._to_ask_again or self._own.changes()
        return bool(held) and not self._has_given_up

    @property
    def last_answers(self) -> dict[int, int]:
        """The pages that no later answer vouches for, each with the highest id known before it."""
        return {page_id: last_id for page_id, last_id, _ in self._last_answers}

    def weigh(self, answers: list[tuple[Job, Visit]], now: float) -> Ruling:
        """What follows from the final answers of some pages and witnesses."""
        ruling = Ruling()
        for job, visit in answers:
            if self._has_given_up:
                return ruling
            if job.page:
                self._sort(job, job.page, visit, now, ruling)
            else:
                self._hear_witness(visit, ruling)
        if not (self._hearing or self._has_given_up) and self._streak_is_long():
            self._call_witness(now, ruling)
        self._review_losses(ruling, is_final=False)
        return ruling

    def settle(self, now: float, *, is_final: bool) -> Ruling:
        """No more answers are coming for now, or at all: rule on those that are held."""
        ruling = Ruling()
        if self._hearing or self._has_given_up:
            return ruling
        if self._last_change or self._streak_needs_a_witness():
            self._call_witness(now, ruling)
        else:
            self._pass_first_test(now, ruling)
        if not self._hearing:
            self._review_losses(ruling, is_final=is_final)
            if is_final and not (ruling.ask_again or self._has_given_up):
                self._believe_own(self._own.changes(), ruling)
        return ruling

    def cut_short(self) -> Ruling:
        """The run ends early. Changes that look real count, or a slow refresh would never end."""
        ruling, changes = Ruling(), self._own.changes()
        real = self._own.recognisable()
        if len({each.gist for each in changes}) > 2:  # only the last may be an outage's first
            real += [each for each in changes if each.gist != changes[-1].gist and each not in real]
        self._believe_own(real, ruling)
        return ruling

    def _note_new_url(self, answer: Answer, sent_at: float, *, is_own: bool) -> None:
        if answer.page.state == State.QUEUED:
            earlier = self._last_answers
            # A request that left before an outage began may be answered after its first sign.
            while is_own and self._last_was_own and earlier and earlier[0][2] <= sent_at:
                earlier.popleft()
            earlier.append((answer.page.id, self._ledger.last_id, answer.arrived))
            self._last_was_own = is_own

    def _sort(self, job: Job, page: Known, visit: Visit, now: float, ruling: Ruling) -> None:
        gist = self._gists.of(job.url, visit)
        self._has_had_a_page |= gist is not None and gist.form is Form.PAGE
        if gist is None or self._gists.is_as_before(page, visit):
            ruling.record.append((page, visit))
            self._unharmed += page.state == State.FETCHED
            if gist and page.state == State.FETCHED:  # an old error says nothing for the site
                self._good, self._last_as_before = self._good + 1, page
                self._pass_first_test(job.sent_at, ruling, walls_too=False)
            return
        answer = Answer(page, visit, gist, now)
        if answer.is_new_page:
            ruling.record.append((page, visit))
        elif page.is_copy and visit.content:  # its original's answer is the one to weigh
            self._ask_twice(answer, ruling)
            return
        doubted = self._own.shared_with(answer)
        is_own = not doubted and self._may_be_own(answer)
        self._note_new_url(answer, job.sent_at, is_own=is_own)
        if not is_own:
            doubted = doubted or [answer]
            # On a first crawl it must be seen first that pages differ, unless a login can run out.
            if self._is_established or self._good_so_far >= (1 if self._has_login else _STREAK):
                self._streak += doubted
            else:
                for each in doubted:
                    ruling.believe(each)
            return
        is_awaited = self._streak or self._last_change
        if is_awaited and not self._own.has(gist):  # a copy of a page vouches for nothing more
            self._pass_first_test(job.sent_at, ruling, walls_too=False)
        if self._stored or not answer.is_new_page:  # a refresh does not end on trust
            self._last_change = answer
        self._believe_own(self._own.add(answer), ruling)

    def _may_be_own(self, answer: Answer) -> bool:
        form, last = answer.gist.form, self._streak[-1].gist if self._streak else None
        if answer.is_for_stored_page:
            may_divert = form is Form.DIVERTED and self._stored > 1 and not self._has_login
            return form in (Form.PAGE, Form.MOVED) or may_divert
        return form is Form.PAGE and not (last and last.family == answer.gist.family)

    @property
    def _good_so_far(self) -> int:
        return self._good + len(self._own.answers)

    def _believe_own(self, answers: list[Answer], ruling: Ruling) -> None:
        self._own.remove(answers)
        for answer in answers:
            self._good += 1
            self._unharmed += answer.is_for_stored_page
            ruling.believe(answer)

    # The first test

    def _is_login_wall(self, form: Form) -> bool:
        """Public pages go on working when a login has run out, so they do not vouch for these."""
        return self._has_login and form in _WALLS

    def _repeats(self) -> int:
        """How often the streak has its commonest answer."""
        return max(Counter(each.gist for each in self._streak).values(), default=0)

    def _streak_is_long(self) -> bool:
        """New URLs often give a run of redirects, errors and files, so for them it takes more."""
        if sum(each.page.state != State.QUEUED for each in self._streak) >= _STREAK:
            return True
        return self._repeats() >= self._patience or len(self._streak) >= _LONGEST_STREAK

    def _streak_needs_a_witness(self) -> bool:
        """As it ends. If the run has had no good answer, fewer repeats will do."""
        if (self._stored and self._streak) or self._turned_away():
            return True
        if self._good_so_far:
            return self._repeats() >= _STREAK
        # Two errors may well be all that was left. Two pages that are the same seldom are.
        are_two_pages = [each.is_new_page for each in self._streak] == [True, True]
        return self._repeats() >= (2 if are_two_pages else 3)

    def _turned_away(self) -> list[Answer]:
        return [a for a in self._streak if self._is_login_wall(a.gist.form) and not a.is_new_page]

    def _call_witness(self, now: float, ruling: Ruling) -> None:
        walls, counts = self._turned_away(), self._ledger.counts
        doors = {(each.visit.location or "").partition("?")[0] for each in walls}
        opened_nothing = not self._has_had_a_page and len(walls) > 1 and len(doors) == 1
        if opened_nothing and counts[State.QUEUED] >= counts[State.FETCHED]:
            self._give_up(walls, ruling)  # the few stored pages may all be public
        elif witnesses := self._choose_witnesses():
            self._hearing = _Hearing(now, witnesses)
            ruling.witnesses.append(Job(Aim.WITNESS, witnesses[0].url))
        else:
            self._pass_first_test(now, ruling)

    def _doubted(self) -> list[Answer]:
        return self._streak or list(filter(None, [self._last_change]))

    def _choose_witnesses(self) -> list[Known]:
        """Pages that were good a moment ago, and then some that were good in the past."""
        doubted = self._doubted()
        gists, ids = {each.gist for each in doubted}, {each.page.id for each in doubted}
        # Some sites have always had pages like these. The home page shows nothing, since servers
        # fall back on it, and a single page may have been stored on a bad day.
        sample = self._sample.items()
        usual = Counter(g for page, g in sample if without_index_file(page.url) != self._prefix)
        least = 1 if len(doubted) < _STREAK else 2
        if all(each.is_new_page and usual[each.gist] >= least for each in doubted):
            return []
        own = {each.gist: each.page.id for each in self._own.answers if each.gist not in gists}
        last = self._last_as_before
        fresh = [last.id] if last and self._gists.stored(last) not in gists else []
        fresh = [*fresh, *own.values()][:2]
        # Pages that were like the changed one may well have changed like it.
        if not self._streak and doubted[0].is_for_stored_page:
            gists.add(self._gists.stored(doubted[0].page))
        older = [page.id for page, gist in sample if gist not in gists]
        return self._ledger.known([id_ for id_ in dict.fromkeys(fresh + older) if id_ not in ids])

    @cached_property
    def _sample(self) -> dict[Known, Gist]:
        """Some stored pages that are not in doubt and may be requested, each with its gist."""
        new = {each.page.id for each in self._streak if each.is_new_page}
        pages = self._ledger.fetched_under(self._prefix, sample=2 * _WITNESSES + len(new))
        ids = [id_ for id_, url in pages if id_ not in new and not self._scope.judge_anywhere(url)]
        return {page: self._gists.stored(page) for page in self._ledger.known(ids[:_WITNESSES])}

    def _hear_witness(self, visit: Visit, ruling: Ruling) -> None:
        hearing = self._hearing
        assert hearing
        passes = self._verdict(hearing, hearing.witnesses.pop(0), visit)
        if passes is None:
            ruling.witnesses.append(Job(Aim.WITNESS, hearing.witnesses[0].url))
            return
        self._hearing = None
        if not passes and (doubted := self._doubted()):
            self._give_up(doubted, ruling)
            return
        if self._repeats() >= self._patience:
            self._patience = min(2 * self._patience, _LONGEST_STREAK)
        self._pass_first_test(hearing.began, ruling)

    def _verdict(self, hearing: _Hearing, page: Known, visit: Visit) -> bool | None:
        """Whether the streak passes, or None if the next witness must be heard."""
        gist, doubted = self._gists.of(page.url, visit), {each.gist for each in self._doubted()}
        resembles = gist not in doubted and self._gists.resembles(page, visit)
        is_itself = resembles or visit.outcome is Outcome.BLOCKED
        repeats = gist is not None and (gist in doubted or self._own.is_shared(gist))
        if any(self._is_login_wall(each.form) for each in doubted):  # no witness may meet the wall
            before = self._gists.stored(page)
            is_new = gist and gist != before and (gist in doubted or gist.family != before.family)
            if visit.outcome.is_trouble or (repeats and is_new and not is_itself):
                return False
            return None if hearing.witnesses else True
        if is_itself or (gist and not repeats and gist.form is Form.MOVED):
            return True
        if gist and not repeats and (gist.form is Form.PAGE or self._own.has(gist)):
            hearing.strangers.add(gist)  # one could be an empty server's welcome page
            if len(hearing.strangers) > 1 or self._gists.is_recognisable(page, visit):
                return True
            hearing.has_failed_once |= page == self._last_as_before
        else:
            hearing.has_failed_once = True
        return None if hearing.witnesses else not hearing.has_failed_once

    def _pass_first_test(self, until: float, ruling: Ruling, *, walls_too: bool = True) -> None:
        """For the answers that had arrived by then."""
        if self._last_change and self._last_change.arrived <= until:
            self._last_change = None
        if not (self._streak and self._streak[0].arrived <= until):
            return
        answers, self._streak = self._streak, []
        for answer in answers:
            if answer.arrived > until or (self._is_login_wall(answer.gist.form) and not walls_too):
                self._streak.append(answer)
            elif answer.page.state == State.QUEUED:
                ruling.believe(answer)
            else:
                self._ask_twice(answer, ruling)

    # The second test

    def _ask_twice(self, answer: Answer, ruling: Ruling) -> None:
        if answer.page.id in self._asked_again:
            ruling.believe(answer)
            return
        self._to_ask_again.append(answer.page.id)
        # A page that always was like this answer counts neither way.
        if answer.is_for_stored_page and not self._gists.resembles(answer.page, answer.visit):
            self._lost[answer.gist.form] += 1
            self._examples[answer.gist.form] = answer

    def _review_losses(self, ruling: Ruling, *, is_final: bool) -> None:
        if self._has_given_up or not (self._to_ask_again or is_final):
            return
        changes = [each for each in self._own.answers if each.is_for_stored_page]
        unharmed, lost = self._unharmed + len(changes), self._lost.total()
        most = {
            form: _MOST_AT_A_LOGIN_WALL if self._is_login_wall(form) else _MOST[form]
            for form in self._lost
        }
        # At the end it is known how many pages were asked for; the rules may have left some out.
        pages = unharmed + lost if is_final else self._stored
        is_most = lost > 1 and sum(self._lost[form] / most[form] for form in most) > pages
        is_sound = self._has_a_sound_page()
        is_safe = (
            is_sound and unharmed >= (1 - min(most.values(), default=max(_MOST.values()))) * pages
        )
        if self._stored and lost and (is_most or (is_final and not is_sound)):
            form, count = self._lost.most_common(1)[0]
            self._give_up([self._examples[form]] * count, ruling)
        elif self._stored and is_final and not is_sound and self._are_a_loss(changes):
            self._give_up(changes, ruling)
        elif is_final or is_safe:
            self._asked_again.update(self._to_ask_again)
            ruling.ask_again, self._to_ask_again = self._to_ask_again, []

    def _are_a_loss(self, changes: list[Answer]) -> bool:
        """A site of one page may get a new title, but does not lose its links with it."""
        kept = [self._gists.keeps_its_links(each.page, each.visit) for each in changes]
        return len(kept) > 1 or kept == [False]

    def _has_a_sound_page(self) -> bool:
        """One new page at every URL, or at the only one left, may be a holding or welcome page."""
        changes = self._own.changes()
        kinds = Counter(gist.form for gist in {each.gist for each in changes})
        return bool(
            self._unharmed
            or kinds[Form.MOVED]
            or max(kinds.values(), default=0) > 1
            or (len(changes) == 1 and not changes[0].is_for_stored_page)
            or self._own.recognisable()
        )

    def _give_up(self, answers: list[Answer], ruling: Ruling) -> None:
        self._has_given_up = True
        family, count = Counter(each.gist.family for each in answers).most_common(1)[0]
        example = next(each for each in answers if each.gist.family == family)
        pages = f"{count:,} pages" if count > 1 else example.page.url
        ruling.trouble = f"it does not look like itself: {pages} answered with {in_words(example)}"
        alike = [each for each in self._own.answers if each.gist.family == family]
        ruling.take_back += [each.page.id for each in self._streak + alike if each.is_new_page]
