"""What each final answer means for the database: its page, its links, and its redirects.

Each redirect hop is a page of its own, so a loop shows only in the stored chain.
"""

from collections import Counter
from copy import deepcopy

from linkgraph.crawl.copies import fold_variants, shortest_spelling, twins_of
from linkgraph.crawl.evidence import save_evidence
from linkgraph.crawl.links import Links
from linkgraph.crawl.pools import Column
from linkgraph.crawl.prepare import Plan
from linkgraph.crawl.pruning import cut_off_traps, set_aside_suspects
from linkgraph.crawl.report import Report, StoredPage
from linkgraph.progress import Progress
from linkgraph.store import rescope, sweeps
from linkgraph.store.database import read_setting, write_setting
from linkgraph.store.ledger import Known, Ledger, Rejection
from linkgraph.store.schema import (
    NOINDEX_START,
    REDIRECT_LOOP,
    TOO_MANY_REDIRECTS,
    UNVOUCHED,
    State,
)
from linkgraph.web import limits
from linkgraph.web.messages import GONE, LOOP_ROUNDS, Content, Outcome, Reading, Visit
from linkgraph.web.patterns import are_one_path
from linkgraph.web.urls import without_index_file

_ENDLESS = f"{TOO_MANY_REDIRECTS}: more than {limits.REDIRECT_HOPS} in a row"


class Recorder:
    """Call its methods inside a transaction."""

    def __init__(
        self, ledger: Ledger, links: Links, plan: Plan, force: bool, progress: Progress
    ) -> None:
        self._ledger, self._force, self._progress = ledger, force, progress
        self._scope, self._webs, self._access = plan.scope, plan.webs, plan.access
        self._links, self._traps, self._parameters = links, plan.traps, plan.parameters
        self.begin_report()
        self._stored: list[StoredPage] = []
        self._untold: list[StoredPage] = []  # committed, but their URLs may yet change
        self._loop_rounds: Counter[int] = Counter()
        self._has_recorded = self._has_swept = False  # the last: since something was recorded

    def begin_report(self) -> None:
        self.report, self._committed_report = Report(), Report()
        self._is_new = Column()  # whether a page is among those that the report counts as stored

    def commit(self, *, is_last: bool = False) -> list[StoredPage]:
        """Return the pages that are stored and have not been returned before."""
        self._ledger.commit()
        stored, self._stored = self._untold + self._stored, []
        self._untold = [] if is_last else list(filter(self._may_be_respelt, stored))
        self._committed_report = deepcopy(self.report)
        return [each for each in stored if each not in self._untold]

    def _may_be_respelt(self, page: StoredPage) -> bool:
        """A folder's crawl starts at `/index.html`, which most sites then link to as `/`."""
        is_guess = page.id in self._webs.starts and without_index_file(page.url) != page.url
        return is_guess and not page.error and bool(self._links.plain_folder_of(page.url))

    def roll_back(self) -> None:
        self._ledger.db.rollback()
        self._ledger.recount()
        self.report, self._stored = self._committed_report, []

    # Pages

    def record(self, asked: Known, visit: Visit, has_room: bool) -> None:
        # Recording other pages may have changed a visited page's row, and a sweep any page's.
        self._has_recorded = True
        is_current = asked.state == State.QUEUED and not self._has_swept
        page = asked if is_current else next(iter(self._ledger.known([asked.id])), None)
        if page is None:
            return
        is_file = self._links.plain_folder_of(page.url) is not None
        is_lost = page.state == State.FETCHED and (visit.status in GONE or visit.location)
        if is_lost or (is_file and page.state == State.QUEUED and not visit.content):
            self._queue_copies_of(page)
        if visit.content and page.is_copy and not has_room:
            self._keep(page)  # most are copies still, and no new pages
        elif visit.content and page.state != State.FETCHED and not has_room:
            self._ledger.store_other(page, State.QUEUED)  # a revisit found a new page
        elif visit.content:
            self._record_page(page, visit.status, visit.content)
        elif to := visit.location:
            if to != asked.url and self._ledger.find_or_rename(to) == page.id:
                # A course file's `/docs` is now `/docs/`.
                self._links.found.again.append((page.id, to))
            elif to != page.url == self._parameters.stripped(to) and not self._loop_rounds[page.id]:
                # It may have come before its parameter was dropped. Now the job will follow it.
                self._loop_rounds[page.id] += 1
                self._links.found.again.append((page.id, page.url))
            else:
                self._record_redirect(page, visit.status, to)
                self._ledger.store_fragment(page.id, visit.fragment)
        elif visit.outcome is Outcome.UNCHANGED:
            self._leave_unchanged(page)
        elif is_worth_keeping(page, visit):
            self._keep(page)
        else:
            state = state_of(visit)
            self.report.gone += page.state == State.FETCHED
            self._ledger.store_other(page, state, visit.status, visit.error)
            if page.state == State.QUEUED:
                self._traps.learn_no_page(page.id, page.url)
            if state is State.ERROR:
                self._stored.append(StoredPage(page.id, page.url, visit.error))
        self._webs.visited(page.id)
        if is_file and self._ledger.redirects_to([page.id]):
            self._links.respelt.add(page.id)
        self._respell()

    def _respell(self) -> None:
        """Move each file that has been read to the shortest spelling that links have for it."""
        ledger = self._ledger
        while self._links.respelt:
            for page in ledger.known([self._links.respelt.pop()]):
                folder = self._links.plain_folder_of(page.url)
                # One that is still to be read may be under way. Its turn comes when it is recorded.
                if folder and page.state == State.FETCHED and not ledger.is_stale(page.id):
                    self._hand_over(page, shortest_spelling(ledger, folder, page))

    def _hand_over(self, page: Known, heir: Known) -> None:
        if heir.id == page.id:
            return
        self._ledger.hand_over(page, heir)
        self._is_new[heir.id] = self._is_new[page.id]
        self._links.found.redirects.append((page.id, heir.id))
        self._webs.visited(page.id)
        for lines in (self._stored, self._untold):
            lines[:] = [StoredPage(heir.id, heir.url) if e.id == page.id else e for e in lines]

    def _queue_copies_of(self, page: Known) -> None:
        """It has proved to be no page, so they must answer for themselves."""
        for copy in self._ledger.known(self._ledger.redirects_to([page.id])):
            if copy.is_copy and are_one_path(copy.url, page.url):
                self._ledger.store_other(copy, State.QUEUED)
                self._links.found.new.append((copy.id, copy.url))

    def take_back(self, origin: str, seen: str, page_ids: list[int]) -> None:
        """A site is not itself: queue these new pages again, and forget what only they led to."""
        self.report.held_back[origin] = seen
        pages = [each for each in self._ledger.known(page_ids) if each.digest or each.is_copy]
        targets = {to_id for page in pages for to_id in self._ledger.links_from(page.id)}
        for page in pages:
            self._ledger.store_other(page, State.QUEUED)
        self.report.stored -= sum(bool(page.digest) and self._is_new[page.id] for page in pages)
        self._stored = [page for page in self._stored if page.id not in page_ids]
        if targets := targets.difference(self._webs.starts_by_page):
            rescope.forget_unlinked(self._ledger.db, sorted(targets), f"{origin}/")
            self._ledger.recount()

    def _record_page(self, page: Known, status: int | None, content: Content) -> None:
        if page.id in self._webs.starts_by_page:
            self._webs.arrived(page.id)
            self._traps.heeds_noindex = not content.reading.noindex
            write_setting(self._ledger.db, NOINDEX_START, content.reading.noindex or None)
            if content.reading.has_scripts and not (content.reading.links or self._access.renders):
                self._progress.aside(
                    f"{page.url} has scripts but no links. It may need JavaScript: try --render."
                )
        # A URL with a query may have been met before its folder had this file.
        if original_id := self._links.place_without_query(page.url):
            self._store_hop(page, 200, original_id)
            return
        is_same = page.digest == content.digest
        if is_same and page.has_html and content.zstd is None:  # keep it, despite --no-html
            self._leave_unchanged(page)
            return
        twins = twins_of(self._ledger, page.url, content.digest)
        if shorter := [twin for twin in twins if len(twin.url) < len(page.url)]:
            self._store_redirect(page, 200, shorter[0].id)
            return
        for twin in twins:
            self._store_redirect(twin, 200, page.id)
        is_copy, copies = self._store_and_compare(page, status, content)
        if is_copy:
            self.report.changed += page.state == State.FETCHED
        elif page.state != State.FETCHED and (twins or copies):  # a known page's better URL
            self._is_new[page.id] = self._is_new[(twins or copies).pop().id]
        elif is_same:
            self.report.unchanged += 1
        else:
            self._is_new[page.id] = page.state != State.FETCHED
            self.report.stored += page.state != State.FETCHED
            self.report.changed += page.state == State.FETCHED
            self._stored.append(StoredPage(page.id, page.url))
        self.report.stored -= sum(self._is_new[each.id] for each in twins + copies)

    def _store_and_compare(
        self, page: Known, status: int | None, content: Content
    ) -> tuple[bool, list[Known]]:
        """Return whether the page has proved a copy, and which other pages have."""
        ledger, reading = self._ledger, self._parameters.strip_links(page.url, content.reading)
        found_before = len(self._links.found.new)
        self._store(page, status, content._replace(reading=reading))
        if page.state == State.FETCHED and self._traps.evidence.is_barren(page.id):
            new_urls = [url for _, url in self._links.found.new[found_before:]]
            if not all(map(self._traps.is_trap, new_urls)):  # as when a pager's page has filled up
                self._traps.evidence.clear(page.id)
                sweeps.forget_barren(ledger.db, page.id)
        self._parameters.learn(page, content.reading)
        canonical = self._canonical_of(page, reading)
        original_id, copies = fold_variants(ledger, page, reading, canonical)
        for copy in copies:
            self._links.found.redirects.append((copy.id, original_id))
            self._webs.visited(copy.id)
        if page.state == State.QUEUED and not self._access.folder_of(page.url):
            self._traps.learn(page.id, page.url, reading, ledger.cached_ids, is_copy=bool(copies))
        return original_id != page.id, [each for each in copies if each.id != page.id]

    def _store(self, page: Known, status: int | None, content: Content) -> None:
        followed, nofollow, rejected = self._links.sort(page, content.reading, content.digest)
        self._ledger.store_page(page, status, content, followed, nofollow)
        self.report.links_seen += content.reading.links_seen
        self.report.links_distinct += len(followed) + len(nofollow)
        if rejected:
            self._ledger.reject(page.id, rejected)
            self.report.links_rejected.update([each.reason for each in rejected])

    def _canonical_of(self, page: Known, reading: Reading) -> str | None:
        """What a page with a query names as canonical on its own path. That is queued too."""
        named = reading.substance and reading.substance.canonical
        if (
            not named
            or "?" not in page.url
            or named.partition("?")[0] != page.url.partition("?")[0]
        ):
            return None
        if (named := self._parameters.stripped(named)) == page.url:
            return None
        if isinstance(page_id := self._links.place(named), int):
            self._links.found.redirects.append((page.id, page_id))  # it is no click further
        return named

    def _leave_unchanged(self, page: Known) -> None:
        self.report.unchanged += 1
        self._ledger.mark_current(page)

    def _keep(self, page: Known) -> None:
        self.report.kept += page.state == State.FETCHED
        self._ledger.mark_current(page)

    def note_unvouched(self, last_answers: dict[int, int]) -> None:
        """Remember the URLs that a run's last answers led to, until each proves an ordinary page.

        `last_answers` has the highest page id that was known before each of them.
        """
        suspects = set(read_setting(self._ledger.db, UNVOUCHED, ()))
        for page in self._ledger.known(list(last_answers)):
            targets = (page.redirect_to or 0, *self._ledger.links_from(page.id))
            suspects.update(each for each in targets if each > last_answers[page.id])
        suspects = {each for each in suspects if each in last_answers or not self._is_new[each]}
        write_setting(self._ledger.db, UNVOUCHED, sorted(suspects) or None)

    def sweep(self, *, is_last: bool = False) -> None:
        """Bring what is stored in line with the parameters to drop and the traps."""
        ledger, webs = self._ledger, self._webs
        self._has_swept = self._has_recorded
        self._respell()
        if self._parameters.drops_any:
            merged = sweeps.merge(ledger, self._parameters.stripped, webs.starts.keys())
            ledger.recount()
            for start_id in webs.starts:
                webs.visited(start_id)
            self.report.stored -= sum(self._is_new[page_id] for page_id in merged)
            if earlier := sum(not self._is_new[page_id] for page_id in merged):
                self._progress.note(f"Stored pages merged for a dropped parameter: {earlier:,}.")
        cut_off_traps(ledger, self._traps, webs.starts_by_page.keys(), is_last=is_last)

    def end_run(self) -> None:
        """Sweep. If pages are still queued, also make the guesses that the next run takes back."""
        ledger, spared = self._ledger, self._webs.starts_by_page.keys()
        sweeps.take_back_guesses(ledger)  # if this run was stopped before it began
        self.sweep(is_last=not ledger.counts[State.QUEUED])
        sweeps.assume_twins(ledger, spared)
        if ledger.counts[State.QUEUED]:
            for pattern in set_aside_suspects(ledger, self._traps, spared):
                self._progress.note(
                    f"{pattern} may be a trap, so it gets no rank until the crawl goes on."
                )
        save_evidence(ledger, self._traps.evidence)

    # Redirects

    def _record_redirect(self, page: Known, status: int | None, location: str) -> None:
        """A start URL is followed wherever its web goes; any other hop only within the scope."""
        location = self._parameters.stripped(location)
        refuses_move = self._webs.refuses_move(page, status, location)
        if refuses_move and not self._force:
            self._keep(page)
            self.report.held_back[page.url] = cause = (
                f"it redirects to {location} for now ({status}), and a web moves only on a "
                "permanent redirect. If the site has moved, crawl its new URL"
            )
            self._progress.note(f"Keeping {page.url} as it was: {cause}.")
            return
        is_new = not self._ledger.find_or_rename(location)
        target: int | str
        if is_new and (heads := self._heads_past_limit(page)):
            target = TOO_MANY_REDIRECTS
            for head in heads:
                self._ledger.store_other(head, State.ERROR, head.status, _ENDLESS)
        elif is_new and self._webs.moves_a_web(page) and not refuses_move:
            target = self._scope.judge_anywhere(location) or self._links.queue(location)
        else:
            target = self._links.place(location)
        if isinstance(target, str):
            self.report.changed += page.state == State.FETCHED
            self._ledger.store_other(page, State.REDIRECT, status)
            self._ledger.reject(page.id, [Rejection(location, target)])
        else:
            if is_new:
                self._traps.redirected(page.id, target)
            self._store_hop(page, status, target)
            rival = self._parameters.rival_of(location)
            if rival and not (
                self._ledger.find_or_rename(rival) or self._scope.judge_anywhere(rival)
            ):
                self._links.found.redirects.append((page.id, self._links.queue(rival)))

    def _store_hop(self, page: Known, status: int | None, target: int) -> None:
        ahead = self._ledger.chain_from(target)
        ids = [each.id for each in ahead]
        if page.id in ids:
            self._store_loop([page._replace(status=status), *ahead[: ids.index(page.id)]])
            return
        self.report.changed += page.state == State.FETCHED
        if sum(each.state == State.REDIRECT for each in ahead) >= limits.REDIRECT_HOPS:
            self._ledger.store_other(page, State.ERROR, status, _ENDLESS)
        else:
            self._store_redirect(page, status, target)

    def _store_redirect(self, page: Known, status: int | None, target: int) -> None:
        self._ledger.store_other(page, State.REDIRECT, status, redirect_to=target)
        self._links.found.redirects.append((page.id, target))

    def _store_loop(self, loop: list[Known]) -> None:
        """The first page has just closed it. The others' hops may be left from before a refresh."""
        page, *others = loop
        self._loop_rounds[page.id] += 1
        may_break = self._loop_rounds[page.id] <= LOOP_ROUNDS and bool(others)
        if any(self._ledger.is_stale(each.id) for each in others) or (
            may_break and self._access.may_break_loop([each.url for each in loop])
        ):
            for each in others:
                self._ledger.store_other(each, State.QUEUED)
                self._links.found.new.append((each.id, each.url))
            self._links.found.again.append((page.id, page.url))
            return
        self.report.changed += page.state == State.FETCHED
        for position, each in enumerate(loop):
            hops = " -> ".join(hop.url for hop in (*loop[position:], *loop[: position + 1]))
            self._ledger.store_other(each, State.ERROR, each.status, f"{REDIRECT_LOOP}: {hops}")

    def _heads_past_limit(self, page: Known) -> list[Known]:
        """The pages for which one more hop from this one would be one too many."""
        behind = [page.id]
        for _ in range(limits.REDIRECT_HOPS):
            if not (behind := self._ledger.redirects_to(behind)):
                return []
        return self._ledger.known(behind)


def state_of(visit: Visit) -> State:
    """For an answer that is neither a page nor a redirect that can be followed."""
    return {Outcome.FILE: State.FILE, Outcome.BLOCKED: State.BLOCKED}.get(
        visit.outcome, State.ERROR
    )


def is_worth_keeping(page: Known, visit: Visit) -> bool:
    """A revisit that fails says nothing of what is stored, unless the server calls it gone."""
    was_good = page.state in (State.FETCHED, State.REDIRECT, State.FILE)
    return was_good and visit.outcome is not Outcome.FILE and visit.status not in GONE
