"""Traps go last and end, and large sites that only look like traps lose nothing."""

import calendar
from random import Random
from urllib.parse import parse_qsl, urlencode

import pytest

import linkgraph
from harness import page
from linkgraph.web import limits
from linkgraph.web.patterns import pattern_of
from random_sites import assert_consistent

REAL = ["/", *(f"/guide/{n}" for n in range(200))]
FACETS = {
    "colour": ["red", "green", "blue", "black"],
    "size": ["small", "medium", "large", "huge"],
    "brand": ["acme", "apex", "best", "zest"],
    "cloth": ["wool", "silk", "linen", "cotton"],
    "fit": ["slim", "loose", "tall", "short"],
    "sort": ["price", "name", "date", "stars"],
}
DAYS = [f"/{2000 + n // 300}-{n // 25 % 12 + 1:02}-{n % 25 + 1:02}" for n in range(500)]
NOINDEX = '<meta name=robots content="noindex">'


def words(seed, count=8):
    random = Random(seed)
    return " ".join("".join(random.choices("ghijklmnopqrstuvwxyz", k=6)) for _ in range(count))


def site_with(door, trap, real=REAL):
    """Real pages, each of which links to the way into a trap."""
    routes = {
        path: page("/", door, *real[3 * n + 1 : 3 * n + 4], title=words(n, 2), body=words(n))
        for n, path in enumerate(real)
    }
    return routes | {"*": trap}


def shop(handler, head=""):
    if handler.path.startswith("/login"):
        return page("/", title="Log in")
    if handler.path.startswith("/product"):
        return page("/shop", title=handler.path[9:], body=words(handler.path))
    chosen = dict(parse_qsl(handler.path.partition("?")[2]))
    filters = [
        "/shop?" + urlencode(chosen | {name: value})
        for name, values in FACETS.items()
        for value in values
    ]
    products = [words(n, 1) for n in Random(handler.path).sample(range(40), 6)]
    listed = "".join(f'<li><a href="/product/{name}">{name}</a>' for name in products)
    title = f"Shop: {' '.join(chosen.values())}"
    return head + page("/", *filters, f"/login?next={handler.path}", title=title, body=listed)


def month_view(url_of):
    months = {url_of(number): number for number in range(18_000, 30_000)}

    def answer(handler):
        year, month = divmod(number := months[handler.path], 12)
        days = calendar.HTMLCalendar().formatmonth(year, month + 1)
        title = f"{calendar.month_name[month + 1]} {year}"
        return page("/", url_of(number - 1), url_of(number + 1), title=title, body=days)

    return url_of(2027 * 12), answer


def fetched(scripts):
    return {path for path, state in scripts.pages().items() if state == "fetched"}


def top_paths(scripts, site, count):
    with linkgraph.open_crawl(scripts.db) as crawl:
        crawl.rank()
        return [each.url.removeprefix(site.origin) for each in crawl.top(count)]


@pytest.mark.parametrize("head", ["", NOINDEX])
def test_a_shops_filters_go_last_and_end(scripts, serve, head):
    site = serve(site_with("/shop", lambda handler: shop(handler, head)))
    scripts.crawl(site.url(), "--pages", 450, "--exclude", "/login", "--quiet")
    assert fetched(scripts) >= set(REAL)
    notes = scripts.crawl("--quiet", "--forget", "exclude").stderr
    pattern = site.url("/shop?*&*")
    assert f"Cut off as a trap: {pattern} (" in notes
    assert " 0 queued" in notes
    assert len(site.paths) < 5000, "of over three million URLs"
    assert sum(path.startswith("/product/") for path in fetched(scripts)) == 40
    assert_consistent(scripts)
    assert f"rejected: trap: {pattern}" in scripts.run("spquery", "stats").stdout
    audit = scripts.run("spaudit", "--only", "orphan,cut-off")
    assert f"Cut off as a trap: {pattern} (" in audit.stderr
    assert "/shop?" not in audit.stdout
    assert not any("&" in path for path in top_paths(scripts, site, 20))


@pytest.mark.parametrize(
    ("url_of", "pattern", "most"),
    [
        (
            lambda n: f"/calendar/{n // 12}/{n % 12 + 1:02}",
            "/calendar/*",
            limits.BARREN_RUN,
        ),
        (lambda n: f"/events?month={n}", "/events?month=*", 2 * limits.BARREN_CHAIN),
    ],
)
def test_an_endless_calendar_is_cut_off_and_allow_lifts_that(scripts, serve, url_of, pattern, most):
    door, trap = month_view(url_of)
    site = serve(site_with(door, trap))
    assert site.url(pattern) in scripts.crawl(site.url(), "--quiet").stderr
    assert len(stored := fetched(scripts)) < len(REAL) + most + 100
    assert set(top_paths(scripts, site, 50)) <= set(REAL)

    scripts.crawl("--refresh", "--quiet")
    assert fetched(scripts) == stored
    assert ("/", door) not in scripts.links()

    site.requests.clear()
    notes = scripts.crawl("--allow", site.url(pattern), "--pages", "+50", "--quiet").stderr
    assert "trap" not in notes
    assert len(set(site.paths) - stored) == 50
    assert len(site.paths) < 55, "nothing but a witness is fetched again"
    assert ("/", door) in scripts.links()
    assert_consistent(scripts)


TRAPS = {
    "/calendar/*": month_view(lambda n: f"/calendar/{n // 12}/{n % 12 + 1:02}"),
    "/events?month=*": month_view(lambda n: f"/events?month={n}"),
    "/shop?*&*": ("/shop", lambda handler: shop(handler, NOINDEX * ("&" in handler.path))),
}


def all_links(scripts):
    """Whether they are in the graph or set aside."""
    query = """SELECT from_id, url, nofollow FROM Links JOIN Pages ON id = to_id
               UNION ALL SELECT from_id, url, nofollow FROM Rejected"""
    return set(scripts.sql(query))


@pytest.mark.parametrize("pattern", TRAPS)
def test_a_suspect_gets_no_rank_until_the_crawl_goes_on(scripts, serve, pattern):
    site = serve(site_with(*TRAPS[pattern], real=REAL[:40]))
    notes = scripts.crawl(site.url(), "--pages", 150, "--quiet").stderr
    assert f"{site.url(pattern)} may be a trap" in notes
    assert "Cut off" not in notes
    assert site.url(pattern) not in [pattern_of(site.url(p)) for p in top_paths(scripts, site, 30)]
    assert scripts.run("spaudit", "--only", "orphan,cut-off").stdout.count("&") == 0
    assert_consistent(scripts)

    pages, links = scripts.pages(), all_links(scripts)
    assert "trap" not in scripts.crawl("--pages", "+0", "--allow", site.origin).stderr
    assert (scripts.pages(), all_links(scripts)) == (pages, links)
    assert scripts.sql("SELECT * FROM Rejected") == []
    assert_consistent(scripts)


@pytest.mark.parametrize(
    ("pattern", "pages"), [("/calendar/*", 70), ("/events?month=*", 700), ("/shop?*&*", 130)]
)
def test_short_runs_add_up_to_a_cut_off(scripts, serve, pattern, pages):
    site = serve(site_with(*TRAPS[pattern], real=REAL[:40]))
    for _ in range(8):
        notes = scripts.crawl(site.url(), "--pages", f"+{pages}", "--quiet").stderr
        if f"Cut off as a trap: {site.url(pattern)}" in notes:
            break
    else:
        pytest.fail(notes)
    assert fetched(scripts) >= set(REAL[:40])
    assert_consistent(scripts)


def test_the_way_to_an_event_stays_when_its_calendar_is_cut_off(scripts, serve):
    door, trap = month_view(lambda n: f"/calendar/{n // 12}/{n % 12 + 1:02}")
    site = serve({"/": page(door), "/fair": page(title="Fair"), "*": trap})
    site.routes["/calendar/2031/05"] = lambda handler: trap(handler) + '<a href="/fair">Fair</a>'
    assert "Cut off" in scripts.crawl(site.url(), "--quiet").stderr
    assert "/calendar/2031/05" in scripts.run("spquery", "path", site.url(), "/fair").stdout


def test_a_refresh_brings_back_a_trapped_page_that_has_filled_up(scripts, serve):
    door, trap = month_view(lambda n: f"/calendar/{n // 12}/{n % 12 + 1:02}")
    site = serve({"/": page(door), "/fair": page(title="Fair"), "*": trap})
    scripts.crawl(site.url(), "--quiet")
    assert scripts.links() == set()
    site.routes[door] = lambda handler: trap(handler) + '<a href="/fair">Fair</a>'
    scripts.crawl("--refresh", "--quiet")
    assert scripts.links() == {("/", door), (door, "/"), (door, "/fair")}


def test_a_chain_of_copies_is_cut_off(scripts, serve):
    site = serve({"*": lambda h: page(f"?page={int(h.path.partition('=')[2] or 1) + 1}")})
    assert site.url("/?page=*") in scripts.crawl(site.url()).stderr
    assert fetched(scripts) == {"/"}
    assert len(site.paths) < limits.BARREN_RUN + 20


def test_noindex_pages_go_last_but_are_all_fetched(scripts, serve):
    def tool(handler):
        return NOINDEX + page("/", title=words(handler.path, 2))

    tools = [f"/wiki/Special:{words(n, 1)}" for n in range(250)]
    articles = [f"/wiki/{words(n, 1)}" for n in range(30)]
    routes = {
        path: page(*articles[n + 1 : n + 2], title=path[6:]) for n, path in enumerate(articles)
    }
    site = serve(routes | {"/": page(articles[0], *tools), "*": tool})
    assert "trap" not in scripts.crawl(site.url(), "--quiet").stderr
    assert set(articles) <= set(site.paths[:45])
    assert fetched(scripts) == {"/", *articles, *tools}


def number_in(handler):
    return int("0" + "".join(filter(str.isdigit, handler.path)))


def pager(handler):
    if handler.path.startswith("/item"):
        return page(title=f"Item {number_in(handler)}")
    number = number_in(handler)
    return page(f"/item?id={number}", *[f"/?page={number + 1}"] * (number < 1249))


def noindex_pager(handler):
    return NOINDEX * handler.path.startswith("/?page") + pager(handler)


def book(handler):
    number = number_in(handler)
    following = [f"/chapter/{number + 1}"] * (number < 1249)
    return NOINDEX + page(*following, title=f"Chapter {number}", body=words(number))


def thin_tree(handler):
    number = number_in(handler)
    children = [
        f"/index.php?view=page&id={n}" for n in (2 * number + 1, 2 * number + 2) if n < 1500
    ]
    return page(*children, title=f"Page {number}")


def thin_shelves(handler):
    if handler.path == "/":
        return page(*(f"/list?shelf={n}&id=all" for n in range(30)))
    books = [handler.path.replace("all", str(n)) for n in range(30) if "all" in handler.path]
    return page("/", *books, title=handler.path[1:])


def tables_by_day(handler):
    at = DAYS.index(handler.path) if handler.path != "/" else -1
    random = Random(at)
    readings = " ".join(f"{random.uniform(0, 9999):.2f}" for _ in range(24))
    return page(*DAYS[at + 1 : at + 4], title="Readings", body=readings)


@pytest.mark.parametrize(
    ("route", "pages"),
    [
        (pager, 2500),
        (noindex_pager, 2500),
        (book, 1250),
        (thin_tree, 1500),
        (thin_shelves, 931),
        (tables_by_day, 501),
    ],
)
def test_a_long_or_thin_site_is_no_trap(scripts, serve, route, pages):
    notes = scripts.crawl(serve({"*": route}).url(), "--pages", 150, "--quiet").stderr
    assert scripts.sql("SELECT * FROM Rejected") == []
    notes += scripts.crawl("--quiet").stderr
    assert "trap" not in notes
    assert len(fetched(scripts)) == pages


def blog(head):
    """The archive has named each post before the pager lists it."""

    def answer(handler):
        def listing(numbers):
            return "".join(f'<li><a href="/post/{n}">{words(n, 3)}</a>' for n in numbers)

        number = number_in(handler)
        if handler.path.startswith("/post"):
            return page("/", body=words(handler.path))
        if handler.path == "/":
            return page("/?view=all")
        if handler.path == "/?view=all":
            return page("/?paged=1", body=listing(range(90)))
        return head + page(f"/?paged={number + 1}", body=listing([number]))

    return answer


def numbered(head="", body=lambda number: ""):
    def answer(handler):
        number = number_in(handler)
        return head * bool(number) + page(f"/part/{number + 1}", body=body(number))

    return answer


LISTS = {
    "pager": blog(""),
    "noindex pager": blog(NOINDEX),
    "noindex book": numbered(NOINDEX, words),
    "documents": numbered(body='<a href="/{0}.pdf">Report {0}</a>'.format),
    "pictures by id": numbered(body='<img src="/photo.php?id={}">'.format),
    "pictures by name": numbered(body='<img src="/resize?url=%2F{}.jpg&w=640">'.format),
}


@pytest.mark.parametrize("kind", LISTS)
def test_a_chain_of_real_pages_is_no_suspect(scripts, serve, kind):
    site = serve({"*": LISTS[kind]})
    notes = scripts.crawl(site.url(), "--pages", 130, "--exclude", ".pdf", "--no-assets").stderr
    assert "trap" not in notes


def test_a_folder_has_no_traps(scripts):
    (folder := scripts.folder / "site").mkdir()
    months = [f"{2000 + n // 12}-{n % 12 + 1:02}.html" for n in range(300)]
    for name, following in zip(["index.html", *months], [*months, "index.html"], strict=True):
        (folder / name).write_text(page(following))
    assert "trap" not in scripts.crawl("./site", "--quiet").stderr
    assert len(scripts.links()) == 301
