"""Writing ranks, and the record of how they were made."""

import sqlite3
from typing import NamedTuple

from linkgraph.store.database import read_setting, write_setting, writing

DEFAULT_DAMPING = 0.85


class RankSettings(NamedTuple):
    """Which PageRank is meant."""

    damping: float = DEFAULT_DAMPING
    content: bool = False  # only links in a page's running text count
    from_ids: tuple[int, ...] = ()  # the surfer jumps to these pages only


def stored_rank_settings(db: sqlite3.Connection) -> RankSettings | None:
    """The settings behind the stored ranks, or None if nothing is ranked."""
    stored = read_setting(db, "rank")
    if stored is None:
        return None
    return RankSettings(stored["damping"], stored["content"], tuple(stored["from_ids"]))


def write_ranks(db: sqlite3.Connection, rank_by_id: memoryview, how: RankSettings) -> None:
    """Store new ranks and keep the ones before. Redirects have none; newer pages keep theirs."""
    # One statement that calls back for each row takes half the time of a statement a row.
    db.create_function("rank_of", 1, rank_by_id.__getitem__)
    with writing(db):
        db.execute(
            """UPDATE Pages SET old_rank = new_rank, new_rank = rank_of(id)
               WHERE id < ? AND state != 'redirect'""",
            (len(rank_by_id),),
        )
        write_setting(db, "rank", how._asdict())


def reset_ranks(db: sqlite3.Connection) -> None:
    with writing(db):
        db.execute("UPDATE Pages SET old_rank = NULL, new_rank = 1.0")
        write_setting(db, "rank", None)
