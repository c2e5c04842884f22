"""On random crawls, predictions equal networkx's ranks of the edited graph."""

import sqlite3
from contextlib import closing, contextmanager

import networkx as nx
import pytest
import zstandard
from asking import pagerank
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from linkgraph.analysis.explain import explain
from linkgraph.analysis.gains import exact_gains, greatest_gains
from linkgraph.analysis.graph import load_graph
from linkgraph.analysis.ranking import current_ranks, rank_crawl
from linkgraph.analysis.search import update_index
from linkgraph.analysis.subjects import Subject
from linkgraph.analysis.suggest import Candidates, best_sources
from linkgraph.analysis.whatif import Edits, what_if
from linkgraph.store.ranks import RankSettings
from linkgraph.store.schema import create_tables

MENTION = zstandard.compress(b"<p>We like otters a lot.")


@st.composite
def crawls(draw):
    """Pages 1 to n, then redirects to any page or redirect, links, and rank settings."""
    pages = draw(st.integers(2, 9))
    ids = st.integers(1, pages + 3)
    redirects = {pages + number: draw(ids) for number in (1, 2, 3)}
    links = draw(st.sets(st.tuples(st.integers(1, pages), ids), max_size=25))
    from_ids = tuple(draw(st.sets(st.integers(1, pages), max_size=2)))
    damping = draw(st.sampled_from([0.85, 0.85, 0.5, 0.0, 0.95]))
    return pages, redirects, links, RankSettings(damping, from_ids=from_ids)


@contextmanager
def stored(pages, redirects, links, how):
    """The crawl with unsettled ranks, and its graph for networkx. Node n is page n + 1."""
    expected = nx.DiGraph()
    expected.add_nodes_from(range(pages))
    for source, target in links:
        for _ in redirects:
            target = redirects.get(target, target)
        if source != target <= pages:
            expected.add_edge(source - 1, target - 1)
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        create_tables(db)
        for id_ in [*range(1, pages + 1), *redirects]:
            db.execute(
                "INSERT INTO Pages (id, url, state, redirect_to) VALUES (?, ?, ?, ?)",
                (
                    id_,
                    f"http://a.test/{id_}",
                    "redirect" if id_ > pages else "fetched",
                    redirects.get(id_),
                ),
            )
        db.execute(
            """INSERT INTO Html (page_id, digest, content_type, zstd)
               SELECT id, id, 'text/html', ? FROM Pages WHERE state = 'fetched'""",
            (MENTION,),
        )
        db.executemany("INSERT INTO Links (from_id, to_id) VALUES (?, ?)", links)
        db.execute("INSERT INTO Starts (page_id, web) VALUES (1, 'http://a.test/')")
        rank_crawl(db, how, iterations=1)
        yield db, expected


def reference(graph, how):
    return pagerank(graph, how.damping, [id_ - 1 for id_ in how.from_ids if id_ - 1 in graph])


def with_link(graph, link):
    return nx.compose(graph, nx.DiGraph([link]))


@settings(max_examples=60)
@given(crawls(), st.data())
def test_whatif(crawl, data):
    pages, *_, how = crawl
    nodes = st.integers(0, pages - 1)
    pairs = st.lists(st.tuples(nodes, nodes).filter(lambda pair: pair[0] != pair[1]), max_size=3)
    with stored(*crawl) as (db, expected):
        removed = data.draw(st.lists(st.sampled_from([*expected.edges, (0, 1)]), max_size=3))
        edits = Edits(data.draw(pairs), removed, data.draw(st.lists(nodes, max_size=2)))
        assume({id_ - 1 for id_ in how.from_ids or range(1, pages + 1)} - set(edits.dropped))
        graph = load_graph(db)
        current = current_ranks(db, graph)
        outcome = what_if(graph, current.surfer, current.ranks, edits)
    before = reference(expected, how)
    for node in range(pages):
        assert explain(current.surfer, current.ranks, node).rank == pytest.approx(
            before[node], abs=1e-8
        )
    expected.remove_edges_from(edits.removed)
    expected.add_edges_from(edits.added)
    expected.remove_nodes_from(edits.dropped)
    after = reference(expected, how)
    depths = nx.shortest_path_length(expected, 0) if 0 in expected else {}
    assert outcome.after == pytest.approx([after.get(n, 0) for n in range(pages)], abs=1e-8)
    assert outcome.depth_after.tolist() == [depths.get(node, -1) for node in range(pages)]


@settings(max_examples=60)
@given(crawls(), st.integers(0, 1), st.integers(1, 4))
def test_suggest_finds_the_truly_best_sources(crawl, target, limit):
    how = crawl[-1]
    with stored(*crawl) as (db, expected):
        update_index(db)
        current = current_ranks(db, load_graph(db))
        candidates = Candidates(db, current, target, [Subject("otters", "user")])
        found = best_sources(current, candidates, limit)
    sources = set(expected) - {target, *expected.pred[target]}
    after = {s: reference(with_link(expected, (s, target)), how)[target] for s in sources}
    assert [s.after for s in found] == pytest.approx([after[s.source] for s in found], abs=1e-8)
    assert [s.after for s in found] == pytest.approx(sorted(after.values())[::-1][:limit], abs=1e-8)
    bounds = current.ranks[target] + greatest_gains(current.surfer, current.ranks, target)
    assert all(bounds[source] >= rank - 1e-9 for source, rank in after.items())


@pytest.mark.parametrize("damping", [0.99, 0.999, 1])
def test_gains_with_little_or_no_damping(damping):
    how = RankSettings(damping)
    with stored(5, {}, {(1, 2), (2, 3), (3, 1), (2, 1), (3, 4), (1, 5), (5, 2)}, how) as (
        db,
        graph,
    ):
        current = current_ranks(db, load_graph(db))
    links = [(3, 4), (1, 4), (0, 2)]
    before = reference(graph, how)
    gains = [reference(with_link(graph, link), how)[link[1]] - before[link[1]] for link in links]
    assert exact_gains(current.surfer, current.ranks, links) == pytest.approx(gains, abs=1e-8)
