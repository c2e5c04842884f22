"""On random crawls, predictions equal networkx's ranks of the edited graph."""

import sqlite3
from collections import Counter
from compression import zstd
from contextlib import closing, contextmanager
from itertools import combinations
from statistics import mean

import networkx as nx
import numpy as np
import pytest
from asking import pagerank
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from linkgraph import Progress
from linkgraph.analysis.advice.explain import explain, ranks_for_advice
from linkgraph.analysis.advice.gains import JointGains, exact_gains
from linkgraph.analysis.advice.plan import plan
from linkgraph.analysis.advice.suggest import suggest
from linkgraph.analysis.advice.targets import Targets
from linkgraph.analysis.advice.whatif import plan_of, what_if
from linkgraph.analysis.graph import load_graph
from linkgraph.analysis.ranking import rank
from linkgraph.analysis.site import Site
from linkgraph.store.ranks import RankSettings, write_ranks
from linkgraph.store.schema import create_tables

ANIMALS = ["otters", "badgers"]


def mention(id_):
    return zstd.compress(f"<p>We saw {id_} otters and {id_} badgers.".encode())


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
        db.executemany(
            "INSERT INTO Html (page_id, digest, content_type, zstd) VALUES (?, ?, 'text/html', ?)",
            [(id_, id_, mention(id_)) for id_ in range(1, pages + 1)],
        )
        db.executemany("INSERT INTO Links (from_id, to_id) VALUES (?, ?)", links)
        db.execute("INSERT INTO Starts (page_id, web) VALUES (1, 'http://a.test/')")
        graph = load_graph(db)
        ranks = rank(Site(db, graph, Progress()), how, 1, 1, lambda step: None).ranks
        write_ranks(db, graph.by_page_id(ranks, 1.0).data, how)
        yield Site(db, graph, Progress()), expected


def reference(graph, how):
    return pagerank(graph, how.damping, [id_ - 1 for id_ in how.from_ids if id_ - 1 in graph])


def node_of(url):
    return int(url.rpartition("/")[2]) - 1


def with_link(graph, link):
    return nx.compose(graph, nx.DiGraph([link]))


@settings(max_examples=60)
@given(crawls(), st.data())
def test_whatif(crawl, data):
    pages, *_, how = crawl
    nodes = st.integers(0, pages - 1)
    pairs = st.lists(st.tuples(nodes, nodes).filter(lambda pair: pair[0] != pair[1]), max_size=3)
    with stored(*crawl) as (site, expected):
        removed = data.draw(st.lists(st.sampled_from([*expected.edges, (0, 1)]), max_size=3))
        added = [link for link in data.draw(pairs) if link not in removed]
        dropped = data.draw(st.lists(nodes, max_size=2))
        assume(added or removed or dropped)
        assume({id_ - 1 for id_ in how.from_ids or range(1, pages + 1)} - set(dropped))
        edits = {"add": added, "remove": removed, "drop": [[node] for node in dropped]}
        by_id = {key: [[node + 1 for node in row] for row in rows] for key, rows in edits.items()}
        listed = what_if(site, plan_of(None, **by_id), None).pages
        explained = [explain(site, node, None).rank for node in range(pages)]
    before = reference(expected, how)
    assert explained == pytest.approx([before[node] for node in range(pages)], abs=1e-8)
    old_depths = nx.shortest_path_length(expected, 0)
    expected.remove_edges_from(removed)
    expected.add_edges_from(added)
    expected.remove_nodes_from(dropped)
    after = reference(expected, how)
    depths = nx.shortest_path_length(expected, 0) if 0 in expected else {}
    # A page that is not listed keeps its rank, and lies no deeper.
    ranks = before | {node_of(page.url): page.after for page in listed}
    assert ranks == pytest.approx({node: after.get(node, 0) for node in range(pages)}, abs=1e-8)
    new_depths = {node_of(page.url): page.depth_after for page in listed}
    assert new_depths == {node: depths.get(node) for node in new_depths}
    assert all(depths[node] <= old_depths[node] for node in old_depths.keys() - new_depths.keys())


@settings(max_examples=40)
@given(crawls(), st.integers(0, 1), st.integers(1, 4))
def test_suggest_finds_the_truly_best_sources(crawl, target, limit):
    how = crawl[-1]
    with stored(*crawl) as (site, expected):
        found = suggest(site, target, ["otters"], limit)
    before = reference(expected, how)[target]
    sources = set(expected) - {target}
    after = {s: reference(with_link(expected, (s, target)), how)[target] for s in sources}
    exact = [after[node_of(s.source)] for s in found]
    assert [s.after for s in found] == pytest.approx(exact, abs=1e-8)
    assert [s.after for s in found] == pytest.approx(sorted(after.values())[::-1][:limit], abs=1e-8)
    assert [s.before for s in found] == pytest.approx([before] * len(found), abs=1e-8)


def worth(graph, how, weights, links):
    """The weighted sum of ranks with these links, by solving PageRank's equations outright."""
    size, damping = len(graph), how.damping
    jump = np.isin(range(size), [id_ - 1 for id_ in how.from_ids or range(1, size + 1)]) * 1.0
    spread = nx.to_numpy_array(nx.compose(graph, nx.DiGraph(links)), range(size))
    spread[spread.sum(axis=1) == 0] = jump
    spread /= spread.sum(axis=1, keepdims=True)
    base = (1 - damping) * size * jump / jump.sum()
    return weights @ np.linalg.solve(np.eye(size) - damping * spread.T, base)


def every_set(links, most, per_source):
    for size in range(most + 1):
        for some in combinations(links, size):
            if max(Counter(source for source, _ in some).values(), default=0) <= per_source:
                yield list(some)


@settings(max_examples=60)
@given(crawls(), st.data())
def test_joint_gains_are_exact(crawl, data):
    pages, *_, how = crawl
    weights = np.array(data.draw(st.lists(st.integers(0, 5), min_size=pages, max_size=pages)))
    with stored(*crawl) as (site, graph):
        current = ranks_for_advice(site)
    assume(missing := list(nx.non_edges(graph)))
    links = data.draw(st.lists(st.sampled_from(missing), min_size=1, max_size=6, unique=True))
    count = data.draw(st.integers(0, len(links) - 1))
    gains = JointGains(current, links, weights * 1.0).beside(list(range(count)))
    before = worth(graph, how, weights, links[:count])
    exact = [worth(graph, how, weights, [*links[:count], link]) - before for link in links[count:]]
    assert gains[count:] == pytest.approx(exact, abs=1e-7)


@settings(max_examples=60)
@given(crawls(), st.data(), st.integers(1, 3), st.integers(1, 2))
def test_a_plan_is_as_good_as_the_best_of_every_set(crawl, data, links, per_source):
    pages, *_, how = crawl
    given = data.draw(st.dictionaries(st.integers(0, 1), st.integers(1, 5), min_size=1))
    targets = Targets(given, {node: [ANIMALS[node]] for node in given})
    with stored(*crawl) as (site, graph):
        found = plan(site, targets, links, per_source)
    weights = np.array([given.get(node, 0) for node in range(pages)]) / mean(given.values())
    chosen = [(node_of(link.source), node_of(link.target)) for link in found.links]
    missing = [link for link in nx.non_edges(graph) if link[1] in given]
    sets = list(every_set(missing, links, per_source))
    assert set(chosen) in map(set, sets)
    assert found.before == pytest.approx(worth(graph, how, weights, []), abs=1e-8)
    assert found.after == pytest.approx(worth(graph, how, weights, chosen), abs=1e-8)
    best = max(worth(graph, how, weights, some) for some in sets)
    assert found.after == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("damping", [0.99, 0.999, 1])
def test_gains_with_little_or_no_damping(damping):
    how = RankSettings(damping)
    links = {(1, 2), (2, 3), (3, 1), (2, 1), (3, 4), (1, 5), (5, 2)}
    with stored(5, {}, links, how) as (site, graph):
        current = ranks_for_advice(site)
    links = [(3, 4), (1, 4), (0, 2)]
    before = reference(graph, how)
    gains = [reference(with_link(graph, link), how)[link[1]] - before[link[1]] for link in links]
    assert exact_gains(current, links) == pytest.approx(gains, abs=1e-8)
