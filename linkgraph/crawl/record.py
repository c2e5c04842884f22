"""What each final answer means for the database: its page, its links, and its redirects.

A URL that is in Pages is linked to. Any other is queued if the scope takes it, and else goes to
Rejected. Each redirect hop is a page of its own, so a loop shows only in the stored chain.
"""

from collections import Counter
from collections.abc import Iterable
from copy import deepcopy

from linkgraph.crawl.backlog import Found
from linkgraph.crawl.copies import canonical_variant, same_variants, twins_of
from linkgraph.crawl.pools import Column
from linkgraph.crawl.prepare import Plan
from linkgraph.crawl.report import Report, StoredPage
from linkgraph.progress import Progress
from linkgraph.store import rescope, sweeps
from linkgraph.store.database import write_setting
from linkgraph.store.ledger import Known, Ledger, Rejection
from linkgraph.store.schema import (
    ACTION,
    NOINDEX_START,
    REDIRECT_LOOP,
    REPEATING,
    TOO_MANY_REDIRECTS,
    TRAPS,
    State,
)
from linkgraph.web import limits
from linkgraph.web.messages import GONE, LOOP_ROUNDS, Content, Folder, Outcome, Reading, Visit
from linkgraph.web.patterns import are_one_path, spellings_of
from linkgraph.web.transport.folder import html_urls, is_one_file

_CACHED_REJECTIONS = 50_000
_ENDLESS = f"{TOO_MANY_REDIRECTS}: more than {limits.REDIRECT_HOPS} in a row"


class Recorder:
    """Call its methods inside a transaction, and then `take_found`."""

    def __init__(self, ledger: Ledger, plan: Plan, force: bool, progress: Progress) -> None:
        self._ledger, self._force, self._progress = ledger, force, progress
        self._scope, self._webs, self._access = plan.scope, plan.webs, plan.access
        self._traps, self._parameters = plan.traps, plan.parameters
        self.begin_report()
        self._stored: list[StoredPage] = []
        self._found = Found()
        self._rejected: dict[str, str] = {}  # recent verdicts of the scope
        self._scope_version = plan.scope.version
        self._unlinked: set[str] = set()  # the rejected URLs that no page links to
        self._loop_rounds: Counter[int] = Counter()
        self._has_recorded = self._has_swept = False  # the last: since something was recorded

    def take_found(self) -> Found:
        found, self._found = self._found, Found()
        return found

    def begin_report(self) -> None:
        self.report, self._committed_report = Report(), Report()
        self._is_new = Column()  # whether a page is among those that the report counts as stored

    def commit(self) -> list[StoredPage]:
        """Return the pages that this transaction has stored."""
        self._ledger.commit()
        stored, self._stored, self._committed_report = self._stored, [], deepcopy(self.report)
        return stored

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
        if page.state == State.FETCHED and (visit.status in GONE or visit.location):
            self._queue_copies_of(page)
        if visit.content and page.state != State.FETCHED and not has_room:
            self._ledger.store_other(page, State.QUEUED)  # a revisit found a new page
        elif visit.content:
            self._record_page(page, visit.status, visit.content)
        elif to := visit.location:
            if to != asked.url and self._ledger.find_or_rename(to) == page.id:
                self._found.again.append((page.id, to))  # a course file's `/docs` is now `/docs/`
            else:
                self._record_redirect(page, visit.status, to)
        elif visit.outcome is Outcome.UNCHANGED:
            self._leave_unchanged(page)
        elif _is_worth_keeping(page, visit):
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

    def _queue_copies_of(self, page: Known) -> None:
        """They may outlive it."""
        for copy in self._ledger.known(self._ledger.redirects_to([page.id])):
            if copy.is_copy and are_one_path(copy.url, page.url):
                self._ledger.store_other(copy, State.QUEUED)
                self._found.new.append((copy.id, copy.url))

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
                self._progress.note(
                    f"{page.url} has scripts but no links. It may need JavaScript: try --render."
                )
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
        is_back_in_trap = page.state == State.FETCHED and self._traps.is_trap(page.url)
        old_links = ledger.linked_urls(page.id) if is_back_in_trap else set()
        found_before = len(self._found.new)
        self._store(page, status, content._replace(reading=reading))
        self._traps.found(page.id, [page_id for page_id, _ in self._found.new[found_before:]])
        if is_back_in_trap and not all(map(self._traps.is_trap, set(reading.links) - old_links)):
            sweeps.forget_barren(ledger.db, page.id)  # such as a pager's page that has filled up
        self._parameters.learn(page, content.reading)
        copies = self._fold_variants(page, reading)
        others = [each for each in copies if each.id != page.id]
        is_copy = len(others) < len(copies)
        if page.state == State.QUEUED and not self._access.folder_of(page.url):
            self._traps.learn(page.id, page.url, reading, is_copy=bool(copies))
        return is_copy, others

    def _fold_variants(self, page: Known, reading: Reading) -> list[Known]:
        """Make one page of those variants of its path that are the same. Return the copies."""
        ledger = self._ledger
        if reading.substance and "?" in page.url:
            canonical = canonical_variant(page.url, reading)
            canonical = canonical and self._parameters.stripped(canonical)
            ledger.store_variant(page.id, reading.substance.exactly, canonical)
            if canonical and isinstance(named := self._place(canonical), int):
                self._found.redirects.append((page.id, named))  # it is no click further
        elif not ledger.has_variants:
            return []
        original, *copies = same_variants(ledger, ledger.one(page.id), reading)
        for copy in copies:
            ledger.fold(copy, original.id)
            self._found.redirects.append((copy.id, original.id))
            self._webs.visited(copy.id)
        return copies

    def _leave_unchanged(self, page: Known) -> None:
        self.report.unchanged += 1
        self._ledger.mark_current(page)

    def _keep(self, page: Known) -> None:
        self.report.kept += page.state == State.FETCHED
        self._ledger.mark_current(page)

    # Links

    def queue_unlinked(self, urls: Iterable[str]) -> None:
        """Queue URLs that no link has led to: a sitemap's, or a folder's files."""
        places = {url: self._place(url) for url in map(self._parameters.stripped, urls)}
        if reasons := {url: place for url, place in places.items() if isinstance(place, str)}:
            self._unlinked = self._unlinked or self._ledger.rejected_without_link()
            new = [Rejection(url, why) for url, why in reasons.items() if url not in self._unlinked]
            self._ledger.reject(None, new)
            self._unlinked.update(reasons)

    def queue_files(self, folder: Folder) -> None:
        """Queue a folder's files that no link has led to, under any spelling."""
        ledger, unlinked = self._ledger, []
        for url in html_urls(folder):
            if ledger.find_or_rename(url) or url.endswith(("/404.html", "/404/index.html")):
                continue
            twins = ledger.known(list(filter(None, map(ledger.find_or_rename, spellings_of(url)))))
            twins = [twin for twin in twins if is_one_file(folder, url, twin.url)]
            if not twins:
                spellings = [each for each in spellings_of(url) if ledger.variants_of(each)]
                unlinked.append(spellings[0] if spellings else url)
            for twin in [twin for twin in twins if twin.state == State.FETCHED][:1]:
                self._store_redirect(ledger.one(ledger.add(url)), 200, twin.id)
        self.queue_unlinked(unlinked)

    def sweep(self) -> None:
        """Bring what is stored in line with the parameters to drop and the traps."""
        db, traps, spared = self._ledger.db, self._traps, self._webs.starts_by_page.keys()
        self._has_swept = self._has_recorded
        if barren := traps.barren_pages():
            # One that is the only way to a good page is of use after all.
            ways = traps.ways_to(sweeps.unreached(db, traps.finds_on(barren), without=barren))
            sweeps.keep_barren(db, (each for each in barren.items() if each[0] not in ways))
        if not (self._parameters.drops_any or traps.cut_off):
            return
        if self._parameters.drops_any:
            merged = sweeps.merge(db, self._parameters.stripped, spared)
            self.report.stored -= sum(self._is_new[page_id] for page_id in merged)
        if traps.cut_off:
            write_setting(db, TRAPS, sorted(traps.cut_off))
            sweeps.cut_off(db, traps.reason_for, spared)
        self._ledger.recount()

    def judge_again(self) -> None:
        """Turn the rejected links that are now in scope into links, with no refetch."""
        db = self._ledger.db
        for rowid, from_id, (url, reason, nofollow) in rescope.rejections(db):
            if reason == TOO_MANY_REDIRECTS or (
                reason == REPEATING and url not in self._traps.allowed
            ):
                continue
            place = self._scope.judge_markup(url, nofollow, reason == ACTION) or self._place(
                self._parameters.stripped(url)
            )
            if isinstance(place, str):
                if place != reason:
                    rescope.change_reason(db, rowid, place)
                continue
            rescope.drop_rejection(db, rowid)
            source = self._ledger.one(from_id) if from_id else None
            if from_id and source and source.state == State.REDIRECT and not source.redirect_to:
                rescope.point_redirect(db, from_id, place)
                self._found.redirects.append((from_id, place))
            elif from_id:
                rescope.add_link(db, from_id, place, nofollow)
                self._traps.found(from_id, [place])
                self._found.links.append((from_id, [place]))
        write_setting(db, "rejudge", None)

    def _store(self, page: Known, status: int | None, content: Content) -> None:
        reading = content.reading
        marked, rejected = reading.nofollow | reading.acting, self._recent_rejections()
        # Nearly every link is to a known page, and has no mark. Only the others need a verdict.
        ids = dict(zip(reading.links, map(self._ledger.cached_ids.get, reading.links), strict=True))
        rejections = []
        is_echo = "?" not in page.url and self._traps.is_echo(page.id, page.url, content.digest)
        for url in [url for url, page_id in ids.items() if not page_id or url in marked]:
            is_nofollow = url in reading.nofollow
            place = (
                self._scope.judge_markup(url, is_nofollow, url in reading.acting)
                or ids[url]
                or rejected.get(url)
                or self._place(url, REPEATING if is_echo else None)
            )
            if isinstance(place, str):
                rejections.append(Rejection(url, place, is_nofollow))
            ids[url] = None if isinstance(place, str) else place
        flagged = set(filter(None, map(ids.pop, reading.nofollow))) - {page.id}
        followed = set(filter(None, ids.values())) - {page.id}
        plain, nofollow = sorted(followed), sorted(flagged - followed)
        self._ledger.store_page(page, status, content, plain, nofollow)
        self._found.links.append((page.id, plain + nofollow))
        self.report.links_seen += reading.links_seen
        self.report.links_distinct += len(plain) + len(nofollow)
        if rejections:
            self._ledger.reject(page.id, rejections)
            self.report.links_rejected.update([each.reason for each in rejections])

    def _place(self, url: str, refusal: str | None = None) -> int | str:
        """The URL's page id, or the reason why it has none. With a `refusal`, it is not queued."""
        if page_id := self._ledger.find_or_rename(url):
            return page_id
        if reason := self._scope.judge(url):
            self._recent_rejections()[url] = reason
            return reason
        return refusal or self._queue(url)

    def _queue(self, url: str) -> int:
        page_id = self._ledger.add(url)
        self._found.new.append((page_id, url))
        return page_id

    def _recent_rejections(self) -> dict[str, str]:
        if self._scope_version != self._scope.version or len(self._rejected) > _CACHED_REJECTIONS:
            self._scope_version, self._rejected = self._scope.version, {}
        return self._rejected

    # Redirects

    def _record_redirect(self, page: Known, status: int | None, location: str) -> None:
        """A start URL is followed wherever its web goes; any other hop only within the scope."""
        if (stripped := self._parameters.stripped(location)) != page.url:  # or the site insists
            location = stripped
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
            target = self._scope.judge_anywhere(location) or self._queue(location)
        else:
            target = self._place(location)
        if isinstance(target, str):
            self.report.changed += page.state == State.FETCHED
            self._ledger.store_other(page, State.REDIRECT, status)
            self._ledger.reject(page.id, [Rejection(location, target)])
        else:
            if is_new:
                self._traps.redirected(page.id, target)
            self._store_hop(page, status, target)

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
        self._found.redirects.append((page.id, target))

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
                self._found.new.append((each.id, each.url))
            self._found.again.append((page.id, page.url))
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


def _is_worth_keeping(page: Known, visit: Visit) -> bool:
    """A revisit that fails says nothing of what is stored, unless the server calls it gone."""
    was_good = page.state in (State.FETCHED, State.REDIRECT, State.FILE)
    return was_good and visit.outcome is not Outcome.FILE and visit.status not in GONE
