"""igraph's PageRank, fed from and written to a crawl with no redirects: igraph_rank.py FILE."""

import sqlite3
import sys

import igraph

db = sqlite3.connect(sys.argv[1])
(pages,) = db.execute("SELECT max(id) FROM Pages").fetchone()
graph = igraph.Graph(pages, db.execute("SELECT from_id - 1, to_id - 1 FROM Links"), directed=True)
ranks = graph.pagerank(damping=0.85)
with db:
    db.executemany(
        "UPDATE Pages SET old_rank = new_rank, new_rank = ? WHERE id = ?",
        ((rank * pages, page_id) for page_id, rank in enumerate(ranks, start=1)),
    )
db.close()
