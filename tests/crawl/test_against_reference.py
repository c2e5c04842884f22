"""On random sites, however a crawl is ordered and cut up, the result is the reference's."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkgraph.crawl.frontier import Frontier
from linkgraph.crawl.pools import Column
from random_sites import assert_consistent, random_site, reference_crawl, routes_of

ORDERS = ["random", "breadth", "best"]


@pytest.mark.parametrize("seed", range(16))
def test_any_order_budget_and_restart_gives_the_reference(scripts, serve, seed):
    random = Random(seed)
    site = random_site(seed, random.choice([10, 40, 150]))
    server = serve(routes_of(site))
    limit = random.choice([None, 1, 2, 3, 5])
    states, links = reference_crawl(site, limit)
    total, budget = list(states.values()).count("fetched"), 0
    for last in (False, False, True):
        budget += random.randint(1, total // 2 + 1)
        options = ["--order", random.choice(ORDERS), "--per-host", random.choice([1, 3, 16])]
        options += [] if limit is None else ["--depth", limit]
        scripts.run("spider", server.url(), *options, *([] if last else ["--pages", budget]))
        fetched = list(scripts.pages().values()).count("fetched")
        assert fetched == (total if last else min(budget, total))
    assert (scripts.pages(), scripts.links()) == (states, links)
    assert len(server.paths) == len(set(server.paths))
    assert_consistent(scripts)


@pytest.mark.parametrize("seed", range(8))
def test_a_refresh_brings_any_site_up_to_date(scripts, serve, seed):
    server = serve(routes_of(random_site(seed, 40)))
    scripts.run("spider", server.url())
    changed = random_site(seed + 100, 45)
    server.routes = routes_of(changed)
    scripts.run("spider", "--refresh", "--order", ORDERS[seed % 3])
    states, links = reference_crawl(changed)
    assert states.items() <= scripts.pages().items()
    assert {link for link in scripts.links() if link[0] in states} == links
    assert_consistent(scripts)


@given(st.integers(), st.sampled_from(ORDERS), st.integers(1, 4), st.integers(1, 9))
def test_the_frontier_gives_each_page_once_and_keeps_every_hosts_pace(seed, order, per_host, hosts):
    random = Random(seed)
    frontier = Frontier(order, per_host, random)
    for number in range(hosts):
        host = frontier.host(str(number), random.choice([0, 1, 3]))
        frontier.add(host, list(range(10 * number, 10 * number + 10)))
    now, flying, taken, starts = 0.0, [], [], {}
    while frontier.pages:
        while host := frontier.next_host(now, only_first=False):
            assert host.next_start >= starts.get(host, -9) + host.delay
            assert now >= host.next_start - 0.051
            assert flying.count(host) < per_host
            taken += frontier.take(host, 1)
            frontier.begin(host)
            now = starts[host] = max(now, host.next_start) + random.random() / 4
            frontier.sent(host, now)
            flying.append(host)
        if flying and random.random() < 0.7:
            frontier.end(flying.pop(random.randrange(len(flying))), now)
        else:
            now = frontier.wakes_at(now) or now
    assert sorted(taken) == list(range(10 * hosts))


def test_the_random_order_is_uniform_over_pages_not_over_hosts():
    random, firsts = Random(1), Counter()
    for _ in range(5000):
        frontier = Frontier("random", 1, random)
        for name, page_ids in (("a", [0]), ("b", [1, 2, 3, 4, 5, 6]), ("c", [7, 8, 9])):
            frontier.add(frontier.host(name, 0), page_ids)
        firsts.update(frontier.take(frontier.next_host(0, only_first=False), 1))
    assert all(420 < firsts[page_id] < 580 for page_id in range(10))


@given(st.lists(st.lists(st.integers(0, 29), unique=True), min_size=30, max_size=30))
def test_best_first_always_takes_a_most_linked_page(rounds):
    frontier, waiting, incoming = Frontier("best", 1, Random(0)), set(range(30)), Counter()
    frontier.restart(Column())
    for number in range(3):
        frontier.add(frontier.host(str(number), 0), list(range(number, 30, 3)))
    for links in rounds:
        frontier.count_links(links)
        incoming.update(links)
        (page_id,) = frontier.take(frontier.next_host(0, only_first=False), 1)
        assert incoming[page_id] == max(incoming[each] for each in waiting)
        waiting.remove(page_id)
