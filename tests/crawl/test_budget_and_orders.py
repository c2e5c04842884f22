"""How much is fetched, and in what order."""

import time

import pytest

from harness import Reply, page, path_of, redirect


def star(leaves=40):
    return {"/": page(*(f"/{n}" for n in range(leaves))), "*": page("/")}


def printed(result):
    return [path_of(line.split()[1]) for line in result.stdout.splitlines()]


def test_a_later_run_fetches_exactly_what_the_total_lacks(scripts, serve):
    site = serve(star())
    assert len(printed(scripts.crawl(site.url(), "--pages", 10, "--per-host", 8))) == 10
    assert len(printed(scripts.crawl("--pages", 20, "--per-host", 8))) == 10
    assert len(printed(scripts.crawl("--pages", "+3"))) == 3
    assert len(site.paths) == len(set(site.paths)) == 23

    met = scripts.crawl("--pages", 20)
    assert "already holds 23 pages" in met.stderr
    assert "+20" in met.stderr
    assert len(site.paths) == 23


def test_the_budget_is_exact_when_pages_go_out_in_batches(scripts, serve):
    site = serve(star(2000))
    scripts.crawl(site.url(), "--pages", 777, "--per-host", 8, "--quiet")
    assert scripts.sql("SELECT count(*) FROM Pages WHERE state = 'fetched'") == [(777,)]
    assert len(site.paths) == 777


def test_errors_redirects_and_files_spend_no_budget(scripts, serve):
    site = serve(
        {
            "/": page("/gone", "/old", "/a.pdf"),
            "/old": redirect("/new"),
            "/a.pdf": Reply(b"%PDF", headers={"Content-Type": "application/pdf"}),
            "/new": page("/last"),
            "/last": page(),
        }
    )
    result = scripts.crawl(site.url(), "--pages", 3, "--order", "breadth")
    assert printed(result) == ["/", "/new", "/last"]
    assert scripts.pages("state || ' ' || status") == {
        "/": "fetched 200",
        "/gone": "error 404",
        "/old": "redirect 302",
        "/a.pdf": "file 200",
        "/new": "fetched 200",
        "/last": "fetched 200",
    }


def test_each_line_names_a_stored_page_and_the_summary_counts_links(scripts, serve):
    home = page("/a", "/a#x", "/", "/b", "/skip", "http://elsewhere.invalid/", "mailto:a@b.c")
    site = serve({"/": home, "/a": page("/")})
    result = scripts.crawl(site.url(), "--exclude", "skip")
    stored = scripts.sql("SELECT id || ' ' || url FROM Pages WHERE state = 'fetched'")
    assert result.stdout.splitlines() == [line for (line,) in stored]
    assert "2 fetched" in result.stderr
    assert "0 queued, 1 failed" in result.stderr
    assert "7 seen, 3 distinct, 2 rejected (1 excluded, 1 off-site)" in result.stderr
    assert scripts.pages("outgoing_links") == {"/": 2, "/a": 1, "/b": 0}
    assert scripts.sql("SELECT DISTINCT old_rank, new_rank FROM Pages") == [(None, 1.0)]
    assert [path.name for path in scripts.folder.iterdir()] == ["spider.sqlite"]


def test_breadth_goes_level_by_level_though_a_page_is_slow(scripts, serve):
    def slow(handler):
        time.sleep(0.3)
        return page("/1/2")

    def tree(handler):
        return page(f"{handler.path}/1") if handler.path.count("/") < 4 else page()

    site = serve({"/": page("/1", "/2", "/3"), "/1": slow, "*": tree})
    levels = [
        path.count("/")
        for path in printed(scripts.crawl(site.url(), "--order", "breadth", "--per-host", 4))
    ]
    assert levels == sorted(levels)
    assert len(levels) == 13


@pytest.mark.parametrize("first_run", [1, 2, 3])
def test_best_takes_the_most_linked_page_next_across_runs(scripts, serve, first_run):
    site = serve(
        {"/": page("/a", "/b", "/c", "/d"), "/a": page("/d"), "/d": page("/c"), "*": page()}
    )
    options = ("--order", "best", "--per-host", 1)
    order = printed(scripts.crawl(site.url(), "--pages", first_run, *options))
    assert order + printed(scripts.crawl(*options)) == ["/", "/a", "/d", "/c", "/b"]


def test_a_seed_repeats_a_random_order(scripts, serve):
    site = serve(star())
    first, again, other = (
        printed(scripts.crawl(site.url(), "--seed", seed, "--per-host", 1, "--db", name))
        for seed, name in ((1, "a"), (1, "b"), (2, "c"))
    )
    assert first == again != other
    assert sorted(first) == sorted(other)


def test_start_urls_go_first_and_webs_share_one_pool(scripts, serve):
    def slow_robots(handler):
        time.sleep(0.3)
        return Reply(status=404)

    one, two = serve(star()), serve(star() | {"/robots.txt": slow_robots})
    scripts.crawl(one.url(), two.url(), "--pages", 2)
    assert one.paths == two.paths == ["/"]
    scripts.crawl("--pages", 60)
    assert min(len(one.paths), len(two.paths)) > 10


@pytest.mark.parametrize("order", ["random", "breadth", "best"])
def test_depth_is_the_shortest_path_and_a_redirect_is_no_click(scripts, serve, order):
    def slow(handler):
        time.sleep(0.3)
        return page("/old")

    site = serve(
        {
            "/": page("/long", "/short"),
            "/long": page("/longer"),
            "/longer": page("/x"),
            "/short": slow,
            "/old": redirect("/x"),
            "/x": page("/y"),
            "/y": page("/z"),
        }
    )
    result = scripts.crawl(site.url(), "--depth", 3, "--order", order)
    assert (scripts.pages()["/y"], scripts.pages()["/z"]) == ("fetched", "queued")
    assert "--depth holds back 1 page" in result.stderr

    assert "--depth 3" in scripts.crawl("--quiet").stderr
    assert "/z" not in site.paths
    scripts.crawl("--forget", "depth")
    assert site.paths[-1] == "/z"


def test_the_time_limit_stops_cleanly_and_says_what_is_left(scripts, serve):
    site = serve(star())
    result = scripts.crawl(site.url(), "--time-limit", 2, "--delay", 0.2)
    queued = list(scripts.pages().values()).count("queued")
    assert 0 < queued < 40
    assert f"time limit, with {queued} pages still queued" in result.stderr


def test_the_delay_holds_at_the_server_and_is_remembered(scripts, serve):
    site = serve(star())
    scripts.crawl(site.url(), "--delay", 0.3, "--pages", 1)
    site.requests.clear()
    scripts.crawl("--pages", 6, "--per-host", 4)
    times = [request.time for request in site.requests]
    # This server's own threads can be late in noting a request, but not all along the run.
    assert times[-1] - times[0] > 0.3 * 5 - 0.1


@pytest.mark.parametrize("delay", [0, 0.02])
def test_per_host_is_reached_and_never_passed(scripts, serve, delay):
    under_way, most = [], []

    def slow(handler):
        under_way.append(handler)
        most.append(len(under_way))
        time.sleep(0.3)
        under_way.remove(handler)
        return page()

    site = serve(star(9) | {"*": slow})
    scripts.crawl(site.url(), "--per-host", 3, "--delay", delay)
    assert max(most) == 3


def test_a_start_that_redirects_still_goes_first(scripts, serve):
    site = serve(star(500) | {"/docs": redirect("/docs/")})
    scripts.crawl(site.url(), "--pages", 2)
    assert printed(scripts.crawl(site.url("/docs"), "--pages", "+1")) == ["/docs/"]
