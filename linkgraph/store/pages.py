"""Reading rows of Pages."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from linkgraph.store.schema import State

_ROWS_AT_ONCE = 5000


@dataclass(frozen=True, slots=True)
class PageRow:
    """One row of Pages."""

    id: int
    url: str
    state: str
    status: int | None
    error: str | None
    title: str | None
    outgoing_links: int
    redirect_to: int | None
    old_rank: float | None
    new_rank: float


def page_rows(db: sqlite3.Connection, page_ids: Iterable[int]) -> Iterator[PageRow]:
    """The rows of these pages, in the order given, a few thousand in memory at a time."""
    columns = ", ".join(f"Pages.{name}" for name in PageRow.__match_args__)
    query = f"SELECT {columns} FROM json_each(?) CROSS JOIN Pages ON Pages.id = value"
    remaining = map(int, page_ids)
    while chunk := list(islice(remaining, _ROWS_AT_ONCE)):
        yield from [PageRow(*row) for row in db.execute(query, (json.dumps(chunk),))]


def count_states(db: sqlite3.Connection) -> dict[str, int]:
    """How many pages are in each state that occurs."""
    # One pass over the table; GROUP BY would sort it first.
    counters = ", ".join(f"count(*) FILTER (WHERE state = '{state}')" for state in State)
    counts = db.execute(f"SELECT {counters} FROM Pages").fetchone()
    return {state.value: count for state, count in zip(State, counts, strict=True) if count}


def web_urls(db: sqlite3.Connection) -> list[str]:
    """The webs, oldest first."""
    return [url for (url,) in db.execute("SELECT url FROM Webs ORDER BY rowid")]
