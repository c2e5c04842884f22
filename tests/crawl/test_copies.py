"""The URLs that are one page are one node, and pages that only look alike are not."""

import itertools
import json
import re
import uuid
from collections import Counter
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkgraph
from harness import Reply, page, path_of, redirect
from linkgraph.web.patterns import are_one_path, spellings_of
from random_sites import assert_consistent

NAMES = ["".join(letters) for letters in itertools.product("abcde", repeat=2)]
PATHS = ["/", *(f"/{name}" for name in NAMES)]


def graph(scripts):
    """The nodes and the links that every reader sees."""
    with linkgraph.open_crawl(scripts.db) as crawl:
        crawl.export(scripts.folder / "graph.jsonl")
    rows = list(map(json.loads, (scripts.folder / "graph.jsonl").read_text().splitlines()))
    paths = {row["id"]: path_of(row["url"]) for row in rows if row["type"] == "page"}
    links = {(paths[row["source"]], paths[row["target"]]) for row in rows if row["type"] == "link"}
    return set(paths.values()), links


def fetched(scripts):
    return {path for path, state in scripts.pages().items() if state == "fetched"}


def links_of(path):
    at = PATHS.index(path)
    return ["/", *(PATHS[(3 * at + step) % len(PATHS)] for step in (1, 2, 3))]


PLAIN_GRAPH = set(PATHS), {(path, to) for path in PATHS for to in links_of(path) if to != path}


def with_sessions(query_for, footer=lambda: ""):
    def answer(handler):
        path, query = re.split("[?;]", handler.path)[0], query_for(handler)
        html = page(*(to + query for to in links_of(path)), title=path[1:], body=footer())
        return Reply(html, headers={"Set-Cookie": "seen=1"})

    return {"*": answer}


@pytest.mark.parametrize("order", ["random", "breadth"])
@pytest.mark.parametrize("kind", ["token", "counter", "clock"])
def test_a_new_session_id_in_every_reply(scripts, serve, kind, order):
    numbers = itertools.count()
    site = serve(
        with_sessions(
            lambda _: f"?ticket={next(numbers) if kind == 'counter' else uuid.uuid4().hex}",
            lambda: f"Made in 0.{next(numbers)} s" if kind == "clock" else "",
        )
    )
    notes = scripts.crawl(site.url(), "--order", order).stderr
    assert "parameter ticket changes no page" in notes
    assert f"{len(PATHS)} fetched ({len(PATHS)} now" in notes
    assert set(scripts.pages()) == set(PATHS)
    assert len(site.paths) < 3 * len(PATHS)
    assert_consistent(scripts)
    assert "0 new, 0 gone" in scripts.crawl("--refresh").stderr
    assert graph(scripts) == PLAIN_GRAPH
    with linkgraph.open_crawl(scripts.db) as crawl:
        assert [each.anchor_text for each in crawl.neighbours("/aa").links_out] == [["link"]] * 4


@pytest.mark.parametrize("mark", ["?", ";"])
def test_a_session_id_on_pages_whose_text_keeps_changing(scripts, serve, mark):
    quotes = itertools.cycle(["Know thyself", "Nothing in excess", "Surety brings ruin"])
    scripts.crawl(
        serve(with_sessions(lambda _: f"{mark}s={uuid.uuid4().hex}", quotes.__next__)).url()
    )
    assert graph(scripts) == PLAIN_GRAPH


def test_a_parameter_is_no_session_id_for_being_handed_out(scripts, serve):
    def answer(handler):
        path, _, name = handler.path.partition("?product=")
        if not name:
            return page(f"/reviews?product={path[1:]}", f"/photos?product={path[1:]}", title=path)
        shown = f'<img src="{name}.jpg">' if path == "/photos" else name * (name > "c")
        return page(title=path, body=shown)

    scripts.crawl(serve({"/": page(*PATHS), "*": answer}).url(), "--order", "breadth")
    counts = Counter(path.partition("?")[0] for path in fetched(scripts))
    assert (counts["/photos"], counts["/reviews"]) == (25, 15 + 1)


def test_a_session_id_until_the_cookie_is_back(scripts, serve):
    session = "?PHPSESSID=4f9c2a7be01d"
    site = serve(with_sessions(lambda handler: "" if handler.headers["Cookie"] else session))
    scripts.crawl(site.url())
    assert graph(scripts) == PLAIN_GRAPH


def test_a_parameter_that_matters_on_one_path_or_for_one_value_is_kept(scripts, serve):
    def answer(handler):
        path, _, query = handler.path.partition("?")
        language = dict(parse_qsl(query)).get("lang", "en")
        is_translated = path == "/ee" and language == "de"
        links = [f"{to}?lang={language}" for to in links_of(path)]
        return page(*links, "?lang=de", title="Deutsch" if is_translated else path[1:])

    scripts.crawl(serve({"*": answer}).url(), "--order", "breadth")
    titles = Counter(filter(None, scripts.pages("title").values()))
    assert titles == dict.fromkeys([*NAMES, "Deutsch"], 1)


@pytest.mark.parametrize("linked", [True, False])
@pytest.mark.parametrize("in_header", [True, False])
def test_variants_that_name_one_canonical_url(scripts, serve, in_header, linked):
    def item(handler):
        source = handler.path.partition("=")[2]
        tag = "" if in_header else '<link rel="Canonical" href="/item">'
        html = tag + page("/", *[f"/back-{source}"] * bool(source), title="Item", body=source)
        header = '</a,b.css>; rel=preload, </item>; title="x, y"; rel="canonical"'
        return Reply(html, headers={"Link": header if in_header else None})

    home = page("/item?from=x", "/item?from=y", *["/item"] * linked)
    site = serve({"/": home, "/back-x": page(title="X"), "/back-y": page(title="Y"), "*": item})
    assert "4 fetched (4 now" in scripts.crawl(site.url()).stderr
    expected = {("/", "/item"), ("/item", "/"), ("/item", "/back-x"), ("/item", "/back-y")}
    assert graph(scripts) == ({"/", "/item", "/back-x", "/back-y"}, expected)
    for budget in ([], ["--pages", 4]):
        assert "0 changed, 4 unchanged, 0 new" in scripts.crawl("--refresh", *budget).stderr
    assert graph(scripts)[1] == expected
    assert "link-to-redirect" not in scripts.run("spaudit").stdout
    assert_consistent(scripts)


def test_a_wrong_canonical_url_loses_no_page(scripts, serve):
    def listing(handler):
        number = int(handler.path.partition("=")[2] or 1)
        items = [f"/index.php?id={5 * number + n}" for n in range(5)]
        more = [f"/list?page={number + 1}"] * (number < 60)
        return '<link rel=canonical href="/list">' + page(*items, *more, title="List")

    def answer(handler):
        if handler.path.startswith("/list"):
            return listing
        return '<link rel=canonical href="/index.php">' + page(title=handler.path[11:])

    scripts.crawl(serve({"*": answer}).url("/list"), "--quiet")
    assert Counter(path[:6] for path in fetched(scripts)) == {
        "/list": 1,
        "/list?": 59,
        "/index": 301,
    }


@pytest.mark.parametrize("options", [[], ["--no-html"]])
def test_one_title_and_one_canonical_url_do_not_make_one_page(scripts, serve, options):
    tag = '<link rel=canonical href="/">'
    posts = {f"/?id={a}": tag + page("/", body=" ".join(a + b for b in NAMES)) for a in NAMES}
    scripts.crawl(serve(posts | {"/": page(*posts)}).url(), *options)
    assert fetched(scripts) == {"/", *posts}


def test_a_copy_outlives_its_original(scripts, serve):
    others = {path: page(title=path[1:]) for path in PATHS[1:]}
    site = serve(others | {"/": page("/a", "/a.html", *others), "/a": page(), "/a.html": page()})
    scripts.crawl(site.url())
    del site.routes["/a"]
    scripts.crawl("--refresh")
    assert (scripts.pages()["/a"], scripts.pages()["/a.html"]) == ("error", "fetched")


def test_strip_keeps_the_links_of_every_page_that_it_merges(scripts, serve):
    variants = {f"/a?ref={n}": page(f"/from{n}") for n in (1, 2)}
    scripts.crawl(serve(variants | {"/": page(*variants), "*": page()}).url())
    assert "dropped parameter: 1." in scripts.crawl("--strip", "ref").stderr
    assert scripts.links() == {("/", "/a"), ("/a", "/from1"), ("/a", "/from2")}
    assert_consistent(scripts)


@pytest.mark.parametrize("options", [[], ["--no-html"]])
def test_variants_that_show_the_same(scripts, serve, options):
    photos = {f"/photo?n={n}": page(body=f'<img src="{n}.jpg">') for n in range(3)}
    same = dict.fromkeys(["/a", "/a?ref=nav", "/a?ref=top", "/b?x=1", "/b?x=22"], page("/"))
    scripts.crawl(serve({"/": page(*photos, *same), **photos, **same}).url(), *options)
    assert fetched(scripts) == {"/", "/a", "/b?x=1", *photos}


def test_strip_is_remembered_and_applies_to_what_is_stored(scripts, serve):
    site = serve(with_sessions(lambda handler: f"?s_a=1&keep=1&s_b={len(handler.path)}"))
    scripts.crawl(site.url(), "--pages", 3)
    scripts.crawl("--strip", "?s_*=", "--pages", "+3")
    site.requests.clear()
    assert "--strip s_*" in scripts.crawl("--quiet").stderr
    assert not any("s_" in path for path in [*site.paths, *scripts.pages()])
    assert {path.removesuffix("?keep=1") for path in fetched(scripts)} == set(PATHS)
    assert_consistent(scripts)
    assert "one parameter" in scripts.crawl("--strip", "a,b", status=2).stderr


def test_a_site_may_insist_on_a_stripped_parameter(scripts, serve):
    site = serve({"/": page("/a?sid=1"), "/a": redirect("/a?sid=2"), "/a?sid=2": page(title="A")})
    scripts.crawl(site.url(), "--strip", "sid")
    assert scripts.pages() == {"/": "fetched", "/a": "fetched"}


def with_redirects(new_id, *, in_links=False, footer=lambda: ""):
    """Every URL without a live session id is sent on to itself with a new one."""
    live = set()

    def answer(handler):
        path, mark, session = handler.path.partition("?s=")
        if session not in live:
            live.add(session := new_id())
            return redirect(f"{path}?s={session}")
        links = [to + (mark + session) * in_links for to in links_of(path)]
        return page(*links, title=path[1:], body=footer())

    return {"*": answer}, live


@pytest.mark.parametrize("kind", ["token", "in links", "counter", "changing text"])
def test_a_session_id_that_arrives_by_redirect(scripts, serve, kind):
    numbers = itertools.count()
    routes, live = with_redirects(
        lambda: str(next(numbers)) if kind == "counter" else uuid.uuid4().hex,
        in_links=kind == "in links",
        footer=lambda: "ha" * next(numbers) if kind == "changing text" else "",
    )
    notes = scripts.crawl(serve(routes).url()).stderr
    assert "parameter s changes no page" in notes
    assert f"{len(PATHS)} fetched ({len(PATHS)} now" in notes
    for _ in range(2):
        assert scripts.pages() == dict.fromkeys(PATHS, "fetched")
        assert graph(scripts) == PLAIN_GRAPH
        assert_consistent(scripts)
        live.clear()
        assert "0 new, 0 gone" in scripts.crawl("--refresh").stderr


def test_a_session_id_that_lasts_for_a_run_is_dropped_by_a_refresh(scripts, serve):
    sessions = [uuid.uuid4().hex]
    routes, _ = with_redirects(lambda: sessions[-1])
    scripts.crawl(serve(routes).url())
    for _ in range(2):
        sessions.append(uuid.uuid4().hex)
        scripts.crawl("--refresh")
        assert scripts.pages() == dict.fromkeys(PATHS, "fetched")
    assert graph(scripts) == PLAIN_GRAPH


def test_a_redirect_may_add_a_parameter_that_matters(scripts, serve):
    photos = {f"/photo?id=4f9c2a7b{n}": page(body=f'<img src="{n}.jpg">') for n in range(5)}
    revisions = {f"/{name}?rev={name}9c2a7be": page(title=name) for name in NAMES[:5]}
    latest = {url[:3]: redirect(url) for url in revisions}
    at_random = itertools.cycle(map(redirect, photos))
    routes = {"/": page("/photo", *photos, *latest), "/photo": lambda _: next(at_random)}
    site = serve(routes | photos | revisions | latest)
    assert "dropped" not in scripts.crawl(site.url()).stderr
    assert "dropped" not in scripts.crawl("--refresh").stderr
    assert fetched(scripts) == {"/", *photos, *revisions}


def test_a_redirect_to_a_random_known_page_hands_out_nothing(scripts, serve):
    scores = {f"/result?id=4f9c2a7b{n}": page(body=f"Score: {n}") for n in range(5)}
    at_random = itertools.cycle(map(redirect, scores))
    site = serve({"/": page("/result", *scores), "/result": lambda _: next(at_random)} | scores)
    in_order = ("--order", "breadth", "--per-host", 1)
    assert "dropped" not in scripts.crawl(site.url(), *in_order).stderr
    assert fetched(scripts) == {"/", *scores}


def test_a_site_that_never_accepts_its_session_id_is_a_loop(scripts, serve):
    numbers = itertools.count()
    site = serve({"/": page("/a"), "*": lambda _: redirect(f"/a?s={next(numbers)}")})
    scripts.crawl(site.url(), "--strip", "s")
    assert scripts.pages() == {"/": "fetched", "/a": "error"}


@pytest.mark.parametrize("start", ["/", "/index.html"])
@pytest.mark.parametrize("is_same", [True, False])
def test_a_queued_twin_is_no_node_until_the_crawl_goes_on(scripts, serve, start, is_same):
    home = page("/", "/index.html", "/a")
    twin = "/index.html" if start == "/" else "/"
    site = serve({start: home, twin: home if is_same else page(title="Other"), "/a": page("/")})
    scripts.crawl(site.url(start), "--pages", 1)
    assert graph(scripts)[0] == {start, "/a"}
    scripts.crawl("--quiet")
    assert graph(scripts)[0] == {"/", "/a", *["/index.html"] * (not is_same)}


@given(st.lists(st.sampled_from(["a", "/", "index", ".html", ".htm", "b.c"]), max_size=5))
def test_a_files_spellings_are_the_same_from_each_of_them(parts):
    url = "http://x.test/" + "".join(parts)
    if not url.endswith(".html.html") and not url.endswith(("/.html", "index.htm.html")):
        assert all(spellings_of(each) == spellings_of(url) for each in spellings_of(url))
    assert are_one_path(url + "?a=1", url)
