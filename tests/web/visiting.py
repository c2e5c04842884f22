"""What the tests of `web` share."""

import time
from concurrent.futures import ThreadPoolExecutor

from harness import Scripts, path_of
from linkgraph.web.messages import ClientSettings, Purpose, Request, Visit
from linkgraph.web.visit import Visitor

SETTINGS = ClientSettings("linkgraph/test", 10, 1, None, False, True)


def visit(url, purpose=Purpose.PAGE, settings=SETTINGS, **fields):
    """One visit, as a worker makes it."""
    return visit_with(Visitor(settings), Request(url, purpose, {}, False, None, **fields))


def visit_with(visitor, request, on_sent=lambda: None):
    answer = visitor.fetch(request, on_sent)
    return answer if isinstance(answer, Visit) else visitor.read(request, answer)


def raw(*pieces, pause=0, close=True):
    """A route that writes these very bytes."""

    def write(handler):
        for piece in pieces:
            handler.wfile.write(piece)
            time.sleep(pause)
        handler.close_connection = close

    return write


def side_by_side(scripts, check, cases):
    """Call `check(scripts, *case)` for all cases at once, for crawls that mostly wait."""

    def run(number, case):
        try:
            check(Scripts(scripts.folder / str(number)), *case)
        except AssertionError as error:
            error.add_note(f"case {number}: {case!r:.200}")
            raise

    with ThreadPoolExecutor(len(cases)) as threads:
        list(threads.map(run, range(len(cases)), cases))


def pages_of(scripts, site, column="state"):
    """One column of Pages, by path, for one of a crawl's sites."""
    rows = scripts.sql(f"SELECT url, {column} FROM Pages WHERE url LIKE ?", site.url("/%"))
    return {path_of(url): value for url, value in rows}
