"""A site that does not look like itself changes nothing, and real change still lands."""

import itertools
import shutil
import time
import uuid
from random import Random
from urllib.parse import quote

import pytest

from harness import Reply, Scripts, page, redirect, reset, wait_until
from random_sites import assert_consistent, random_site, reference_crawl, routes_of

PATHS = [f"/docs/{n}" for n in range(50)]
TEXT = {"Content-Type": "text/plain"}


def docs(template=""):
    routes = {
        path: page("/docs/", PATHS[n - 1], title=f"Page {n}", body=template)
        for n, path in enumerate(PATHS)
    }
    return routes | {"/docs/": page(*PATHS, title="Docs", body=template)}


def holding_page(handler, status=200, links_to_itself=True):
    request = uuid.uuid4()
    title = f"Back soon ({time.time()})"
    body = f"<p>{handler.path} is down. Request {request}"
    links = "/docs/", "help", f"/status?id={request}", *[handler.path] * links_to_itself
    return Reply(page(*links, title=title, body=body), status)


def to_login(handler):
    return redirect(f"/login?next={quote(handler.path)}")


OUTAGES = {
    "redirect": (redirect("/maintenance"), "a redirect to "),
    "redirect with a query": (to_login, "/login"),
    "permanent redirect": (lambda h: redirect(f"/down?from={h.path}", 301), "/down"),
    "redirect to itself": (lambda handler: redirect(handler.path), "themselves"),
    "redirect to itself with a query": (
        lambda h: redirect(f"{h.path}?{uuid.uuid4()}"),
        "themselves",
    ),
    "redirect out of the web": (lambda handler: redirect(f"/down{handler.path}"), "/down/"),
    "parked": (lambda _: redirect(f"http://parked.localhost/?t={uuid.uuid4()}", 301), "parked"),
    "holding page": (holding_page, "Back soon"),
    "accepted": (lambda handler: holding_page(handler, 202, False), "Back soon"),
    "holding page with a menu": (page(*PATHS, title="Back soon"), "Back soon"),
    "gone": (Reply(status=404), "HTTP 404"),
    "forbidden": (Reply(status=403), "HTTP 403"),
    "plain text": (Reply("Back soon", headers=TEXT), "not HTML"),
}


def with_outage(routes, outage, first=0, last=None):
    """Routes whose requests from number `first` to `last` meet the outage."""
    numbers = itertools.count()

    def answer(handler):
        number = next(numbers)
        is_down = number >= first and (last is None or number <= last)
        return outage if is_down else routes.get(handler.path, Reply(status=404))

    return {"*": answer}


def stored(scripts):
    tables = ("Pages", "Links", "Html", "Rejected", "Webs")
    return [set(scripts.sql(f"SELECT * FROM {table}")) for table in tables]


@pytest.fixture
def site(scripts, serve):
    """51 pages under /docs/, crawled."""
    site = serve(docs())
    scripts.crawl(site.url("/docs/"), "--quiet")
    site.requests.clear()
    return site


@pytest.mark.parametrize("name", OUTAGES)
def test_a_refresh_that_meets_an_outage_changes_nothing(scripts, site, name):
    outage, words = OUTAGES[name]
    before = stored(scripts)
    for first, per_host in ((0, 1), (20, 2), (50, 2)):
        site.routes = with_outage(docs(), outage, first)
        site.requests.clear()
        notes = scripts.crawl("--refresh", "--per-host", per_host, status=1).stderr
        assert all(each in notes for each in ("not look like itself", words, "--refresh --force"))
        assert stored(scripts) == before
        assert scripts.sql("SELECT count(*) FROM Stale") == [(51,)]
        assert first or len(site.paths) < 15, "it stops asking"
    site.routes = docs("New")
    assert "51 changed" in scripts.crawl("--refresh").stderr
    assert scripts.sql("SELECT * FROM Stale") == []


@pytest.mark.parametrize("name", ["redirect with a query", "holding page", "gone", "plain text"])
def test_a_healthy_start_page_and_a_short_outage_cost_nothing(scripts, site, name):
    outage, words = OUTAGES[name]
    before = stored(scripts)
    site.routes = {"/docs/": docs()["/docs/"], "*": outage}
    assert words in scripts.crawl("--refresh", status=1).stderr
    assert stored(scripts) == before

    site.routes = with_outage(docs(), outage, 10, 12)
    assert "51 unchanged" in scripts.crawl("--refresh").stderr
    assert stored(scripts) == before


@pytest.mark.parametrize("name", ["redirect with a query", "holding page", "gone", "plain text"])
@pytest.mark.parametrize("resumed", [True, False])
def test_an_outage_does_not_burn_the_queue(scripts, serve, name, resumed):
    site = serve(docs())
    if resumed:
        scripts.crawl(site.url("/docs/"), "--pages", 20)
    site.routes = with_outage(docs(), OUTAGES[name][0], 0 if resumed else 20)
    assert "not look like itself" in scripts.crawl(site.url("/docs/"), status=1).stderr
    states = list(scripts.pages().values())
    assert (len(states), set(states)) == (51, {"fetched", "queued"})
    assert states.count("fetched") <= 20  # a good answer that comes too late is dropped
    assert_consistent(scripts)
    site.routes = docs()
    scripts.crawl("--quiet")
    assert scripts.pages() == dict.fromkeys(docs(), "fetched")


@pytest.mark.parametrize(
    ("deleted", "state"),
    [
        (Reply(status=404), "error"),
        (redirect("/docs/", 301), "redirect"),
        (redirect("/docs/"), "redirect"),
        (Reply("Gone", headers=TEXT), "file"),
        (page(title="Not found"), "fetched"),
    ],
)
def test_a_third_of_the_pages_can_really_be_deleted(scripts, site, deleted, state):
    site.routes |= dict.fromkeys(PATHS[:17], deleted)
    assert "34 unchanged" in scripts.crawl("--refresh", "--order", "breadth").stderr
    assert scripts.pages() == dict.fromkeys(docs(), "fetched") | dict.fromkeys(PATHS[:17], state)
    assert not {source for source, _ in scripts.links()} & set(PATHS[:17])


@pytest.mark.parametrize("new_url", ["/docs/new/{}", "/docs/view?id={}"])
def test_every_page_can_really_move(scripts, site, new_url):
    moves = {path: new_url.format(n) for n, path in enumerate(docs())}
    site.routes = {old: redirect(new, 301) for old, new in moves.items()}
    site.routes |= {new: page(*moves.values(), title=old) for old, new in moves.items()}
    assert "51 changed, 0 unchanged, 51 new" in scripts.crawl("--refresh").stderr


def test_pages_that_were_always_alike_can_get_a_new_template(scripts, serve):
    def gallery(*menu):
        leaves = {path: page(*menu, title=f"Photo {n + 100}") for n, path in enumerate(PATHS)}
        return leaves | {"/docs/": page(*PATHS)}

    site = serve(gallery("/docs/"))
    scripts.crawl(site.url("/docs/"))
    site.routes = gallery("/docs/", "/docs/0")
    assert "50 changed" in scripts.crawl("--refresh").stderr


def test_pages_that_differ_only_in_their_text_can_get_a_new_menu(scripts, serve):
    def with_menu(*more):
        return {path: page(*docs(), *more, body=path) for path in docs()}

    site = serve(with_menu())
    scripts.crawl(site.url("/docs/"))
    site.routes = with_menu("/shop")
    assert "51 changed" in scripts.crawl("--refresh").stderr


@pytest.mark.parametrize("login", [[], ["--header", "Cookie: sid=good"]])
def test_a_site_with_one_title_and_twin_urls_can_be_renamed(scripts, serve, login):
    def named(title):
        twins = [f"{path}?ref=nav" for path in PATHS]
        routes = {path: page(PATHS[n - 1], title=title) for n, path in enumerate(PATHS)}
        routes |= dict(zip(twins, routes.values(), strict=True))
        return routes | {"/docs/": page(*PATHS, *twins, title=title)}

    site = serve(named("Old name"))
    scripts.crawl(site.url("/docs/"), *login)
    site.routes = named("New name")
    assert "51 changed, 0 unchanged, 0 new" in scripts.crawl("--refresh", *login).stderr


def test_a_folder_of_index_files_can_be_renamed(scripts):
    def build(name):
        for n in range(12):
            (folder := scripts.folder / "site" / "abcdefghijkl"[n]).mkdir(
                parents=True, exist_ok=True
            )
            (folder / "index.html").write_text(
                page("../a/", "../b/", "../c/", title=f"{folder.name} {name}")
            )
        (scripts.folder / "site/index.html").write_text(
            page(*(f"{c}/" for c in "abcdefghijkl"), title=name)
        )

    build("Old")
    scripts.crawl("./site")
    build("New")
    scripts.crawl("--refresh")
    assert scripts.sql("SELECT count(*) FROM Pages WHERE title LIKE '%New'") == [(13,)]


@pytest.mark.parametrize("size", [3, 70])
def test_a_holding_page_may_have_the_one_title_of_a_site(scripts, serve, size):
    paths = ["/", *(f"/{n}" for n in range(size))]
    site = serve({path: page(*paths, body=path) for path in paths})
    scripts.crawl(site.url())
    before = stored(scripts)
    site.routes = {"*": page(body="Back soon")}
    scripts.crawl("--refresh", status=1)
    assert stored(scripts) == before


def test_a_holding_page_may_look_like_the_dead_ends(scripts, serve):
    leaves = {path: page("/docs/", body=path) for path in PATHS[10:]}
    site = serve(
        leaves
        | {path: page(path + "0") for path in PATHS[1:5]}
        | {"/docs/": page(*PATHS[1:5], *leaves)}
    )
    scripts.crawl(site.url("/docs/"))
    before = stored(scripts)
    site.routes = {"*": page("/docs/", body="Back soon")}
    scripts.crawl("--refresh", status=1)
    assert stored(scripts) == before


def test_excluded_pages_do_not_count_as_survivors(scripts, site):
    site.routes = {"/docs/": docs()["/docs/"]}
    scripts.crawl("--refresh", "--exclude", "/docs/1", "--exclude", "/docs/2", status=1)
    assert set(scripts.pages().values()) == {"fetched"}


def test_a_good_login_may_be_left_with_downloads(scripts, serve):
    downloads = {path: redirect(f"http://cdn.localhost{path}") for path in PATHS}
    site, login = serve(docs() | downloads), ("--header", "Cookie: sid=good")
    scripts.crawl(site.url("/docs/"), *login, "--pages", 1)
    assert "0 queued" in scripts.crawl(*login).stderr


def test_a_crawl_without_html_is_guarded_too(scripts, serve):
    site = serve(docs())
    scripts.crawl(site.url("/docs/"), "--no-html")
    before = stored(scripts)
    site.routes = {"*": holding_page}
    scripts.crawl("--refresh", "--no-html", status=1)
    assert stored(scripts) == before
    site.routes = docs("New")
    assert "51 changed" in scripts.crawl("--refresh", "--no-html").stderr


def test_a_site_of_one_page_may_change_but_not_vanish(scripts, serve):
    site = serve({"/": page()})
    scripts.crawl(site.url())
    site.routes = {}
    assert "404" in scripts.crawl("--refresh", status=1).stderr
    site.routes = {"/": page(title="New")}
    assert "1 changed" in scripts.crawl("--refresh").stderr


def test_a_crawl_that_has_stored_only_its_start_page(scripts, serve):
    site = serve(docs())
    scripts.crawl(site.url("/docs/"), "--pages", 1)
    before = stored(scripts)
    site.routes = {"*": holding_page}
    scripts.crawl("--refresh", status=1)
    assert stored(scripts) == before


@pytest.mark.parametrize("name", ["redirect", "holding page", "gone"])
def test_a_healthy_web_does_not_vouch_for_another_on_its_host(scripts, site, name):
    blog = {f"/blog/{n}": page(f"/blog/{(n + 1) % 80}", title=f"Post {n}") for n in range(80)}
    site.routes |= blog
    scripts.crawl(site.url("/blog/0"))
    before = stored(scripts)
    site.routes = blog | {"*": OUTAGES[name][0]}
    scripts.crawl("--refresh", status=1)
    assert stored(scripts) == before


@pytest.mark.parametrize("home", [Reply(status=403), page(title="Welcome to nginx!")])
@pytest.mark.parametrize("size", [2, 4, 51])
def test_an_outage_that_gives_several_answers(scripts, serve, home, size):
    paths = PATHS[: size - 1]
    site = serve({path: page(title=path[6:]) for path in paths} | {"/docs/": page(*paths)})
    scripts.crawl(site.url("/docs/"))
    before = stored(scripts)
    site.routes = {"/docs/": home} | dict.fromkeys(paths[1::3], Reply(status=403))
    scripts.crawl("--refresh", status=1)
    assert stored(scripts) == before


def test_small_budgets_do_not_store_a_holding_page(scripts, serve):
    site = serve(docs())
    scripts.crawl(site.url("/docs/"), "--pages", 20)
    site.routes = {"*": holding_page}
    scripts.crawl("--pages", "+2", status=1)
    assert list(scripts.pages().values()).count("fetched") == 20


def test_a_refresh_in_short_runs_records_many_deletions(scripts, site):
    site.routes |= dict.fromkeys(PATHS[:30], Reply(status=404))
    for _ in range(40):
        scripts.crawl("--refresh", "--delay", 0.01, "--time-limit", 0.5)
        if not scripts.sql("SELECT * FROM Stale"):
            break
    assert list(scripts.pages().values()).count("error") == 30


def test_a_login_form_among_other_links_on_each_page(scripts, site):
    login = ("--header", "Cookie: sid=old")
    before = stored(scripts)
    site.routes |= {path: page(f"/talk{path}", title="Log in") for path in PATHS[:17]}
    assert "login may have run out" in scripts.crawl("--refresh", *login, status=1).stderr
    assert stored(scripts) == before


def test_a_good_login_may_be_left_with_pages_that_it_does_not_open(scripts, serve):
    site = serve(docs() | dict.fromkeys(PATHS[-2:], Reply(status=403)))
    login = ("--header", "Cookie: sid=good", "--order", "breadth", "--per-host", 1)
    scripts.crawl(site.url("/docs/"), *login, "--pages", 49)
    assert "0 queued, 2 failed" in scripts.crawl(*login).stderr


def test_one_hosts_bad_day_does_not_hold_up_the_others(scripts, serve, site):
    other = serve({"/other/": page()})
    scripts.crawl(other.url("/other/"))
    site.routes = {}
    for title in ("Second", "Third"):
        other.routes["/other/"] = page(title=title)
        scripts.crawl("--refresh", status=1)
        assert scripts.pages("title")["/other/"] == title


def test_force_accepts_anything_and_sends_no_validators(scripts, site):
    site.routes = {"*": Reply(page(title="Closed"), headers={"Last-Modified": "later"})}
    scripts.crawl("--refresh", "--force")
    assert set(scripts.pages("title").values()) == {"Closed"}
    site.routes = {
        "*": lambda h: Reply(status=304) if h.headers["If-Modified-Since"] else docs()[h.path]
    }
    assert "51 unchanged" in scripts.crawl("--refresh").stderr
    assert "51 changed" in scripts.crawl("--refresh", "--force").stderr


def test_a_folder_that_is_empty_in_mid_rebuild(scripts):
    folder = scripts.folder / "site"
    folder.mkdir()
    for name in ("index", *range(10)):
        (folder / f"{name}.html").write_text(page("1.html", title=name))
    scripts.crawl("./site")
    before = stored(scripts)
    shutil.rmtree(folder)
    folder.mkdir()
    for named in ([], ["./site"]):
        assert "404" in scripts.crawl(*named, "--refresh", status=1).stderr
        assert stored(scripts) == before


@pytest.mark.parametrize("public", [[], ["/docs/"], ["/docs/", *PATHS[::2]]])
def test_an_expired_login_is_named_and_a_good_one_finishes(scripts, serve, public):
    def gate(handler):
        is_let_in = handler.headers["Cookie"] == "sid=good" or handler.path in public
        return docs()[handler.path] if is_let_in else to_login

    site = serve({"*": gate})
    good, expired = (("--header", f"Cookie: sid={sid}", "--seed", 1) for sid in ("good", "old"))
    scripts.crawl(site.url("/docs/"), *good, "--pages", 12, "--order", "breadth")
    for again in ((), ("--refresh",)):
        notes = scripts.crawl(*expired, *again, status=1).stderr
        assert "login may have run out" in notes
        assert site.url("/login") in notes
        assert set(scripts.pages().values()) == {"fetched", "queued"}
    scripts.crawl(*good)
    assert scripts.pages() == dict.fromkeys(docs(), "fetched")


def test_a_good_login_may_meet_pages_that_it_does_not_open(scripts, serve):
    site = serve(docs() | dict.fromkeys(PATHS[:8], to_login))
    scripts.crawl(site.url("/docs/"), "--header", "Cookie: sid=good")
    assert sorted(scripts.pages().values()) == ["fetched"] * 43 + ["redirect"] * 8
    scripts.crawl("--refresh", "--header", "Cookie: sid=good")


def test_a_resume_without_an_earlier_header_goes_on_past_a_redirect(scripts, serve):
    site = serve({"/": page("/old"), "/old": redirect("/new", 301), "/new": page(title="New")})
    scripts.crawl(site.url(), "--header", "Accept-Language: en", "--pages", 1)
    scripts.crawl("--quiet")
    assert scripts.pages() == {"/": "fetched", "/old": "redirect", "/new": "fetched"}


@pytest.mark.parametrize("elsewhere", [True, False])
def test_an_established_web_moves_only_on_a_permanent_redirect(scripts, serve, site, elsewhere):
    host = serve() if elsewhere else site
    host.routes |= {"/status?next=x": page("/private"), "/private": page()}
    before = stored(scripts)
    site.routes["/docs/"] = redirect(host.url("/status?next=x"))
    assert "only on a permanent redirect" in scripts.crawl("--refresh", status=1).stderr
    assert stored(scripts) == before
    for options in (["--refresh", "--force"], ["--quiet"], [site.url("/docs/")]):
        scripts.crawl(*options, status=1)
        assert scripts.sql("SELECT url FROM Webs") == [(site.url("/docs/"),)]
    assert "/status?next=x" not in host.paths

    site.routes["/docs/"] = redirect(host.url("/status?next=x"), 308)
    scripts.crawl("--refresh")
    assert (host.url("/"),) in scripts.sql("SELECT url FROM Webs")
    assert "/private" in host.paths


@pytest.mark.parametrize("diverts", [True, False])
def test_a_refresh_forgets_what_only_an_outage_at_the_last_url_led_to(scripts, serve, diverts):
    def down(handler):
        is_there = handler.path == "/docs/down" or not diverts
        return page("/docs/status", title="Back soon") if is_there else redirect("/docs/down")

    site = serve(with_outage(docs(), down, 50))
    scripts.crawl(site.url("/docs/"), "--per-host", 1)
    assert "/docs/status" in scripts.pages()
    site.routes = docs()
    scripts.crawl("--refresh")
    assert scripts.pages() == dict.fromkeys(docs(), "fetched")


def test_a_slow_answer_from_before_an_outage_vouches_for_nothing_in_it(scripts, serve):
    def once_asked_for(path, route):
        return lambda handler: wait_until(lambda: path in site.paths) or route

    routes = {"/": page("/slow", "/last", title="Home"), "/slow": page(title="Slow")}
    down = page("/status", title="Back soon")
    site = serve(routes | {"/last": down})
    site.routes["/slow"] = once_asked_for("/status", routes["/slow"])
    site.routes["/status"] = lambda handler: time.sleep(0.2) or down
    scripts.crawl(site.url())
    site.routes = routes | {"/last": page(title="Last")}
    scripts.crawl("--refresh")
    assert scripts.pages() == dict.fromkeys(site.routes, "fetched")


@pytest.mark.parametrize("seed", range(12))
def test_after_any_outage_one_refresh_gives_a_clean_crawls_graph(tmp_path, serve, seed):
    def under_docs(site):
        """Nothing leads to an outage's own pages, which lie outside the web."""
        return {
            f"/docs{path}": redirect(f"/docs{route.headers['Location']}")
            if isinstance(route, Reply) and route.status == 302
            else route.replace('href="/', 'href="/docs/')
            if isinstance(route, str)
            else route
            for path, route in routes_of(site).items()
        }

    random = Random(seed)
    plan = random_site(seed, random.choice([15, 40, 120]))
    states, links = reference_crawl(plan)
    routes = under_docs(plan)
    site, scripts = serve(routes), Scripts(tmp_path)
    half = ["--pages", max(list(states.values()).count("fetched") // 2, 1)]
    budget, how = random.choice([([], "--refresh"), (half, "--refresh"), (half, "--quiet")])
    scripts.crawl(site.url("/docs/"), *budget, "--quiet")
    html = set(scripts.sql("SELECT page_id, zstd FROM Html"))

    outage = random.choice([*(each for each, _ in OUTAGES.values()), Reply(status=503), reset])
    requests = len(states) - (0 if how == "--refresh" else len(site.paths))
    site.routes = with_outage(routes, outage, random.randint(0, max(requests, 0)))
    order = random.choice(["random", "breadth"])
    options = "--per-host", random.choice([1, 2, 8]), "--order", order, "--retries", 0
    scripts.crawl(how, *options, status=None)
    assert html <= set(scripts.sql("SELECT page_id, zstd FROM Html"))

    site.routes = routes
    scripts.crawl("--refresh")
    assert scripts.pages() == {f"/docs{path}": state for path, state in states.items()}
    assert scripts.links() == {(f"/docs{source}", f"/docs{target}") for source, target in links}
    assert_consistent(scripts)
