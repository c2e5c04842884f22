"""The Python API: the examples of docs/api.md, and what they do not show."""

import doctest
import shutil
import subprocess
import sys

import networkx
import pytest

import linkgraph
from example.serve import serving
from harness import ROOT, Site, page, path_of, redirect


def test_the_examples_in_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving() as url:
        text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
        text = text.replace("http://127.0.0.1:8000/", url).replace("\n```", "\n\n```")
        examples = doctest.DocTestParser().get_doctest(text, {}, "api.md", None, 0)
        failed, attempted = doctest.DocTestRunner().run(examples)
    assert (failed, attempted) == (0, text.count(">>> "))


def test_the_package_loads_with_nothing_installed():
    code = "import linkgraph, sys; print(sum(name.startswith('linkgraph') for name in sys.modules))"
    assert subprocess.check_output([sys.executable, "-S", "-c", code], cwd=ROOT).strip() == b"1"


def test_every_exported_name_is_there_and_typed():
    source = (ROOT / "linkgraph" / "__init__.py").read_text()
    for name in linkgraph.__all__:
        assert callable(getattr(linkgraph, name))
        assert f" {name} as {name}" in source or f"    {name} = " in source
    assert not hasattr(linkgraph, "no_such_name")


ROUTES = {"/": page("/old", "/b"), "/old": redirect("/a"), "/a": page("/"), "/b": page()}


@pytest.fixture
def site(serve):
    return serve(ROUTES)


@pytest.fixture(scope="module")
def crawled_file(tmp_path_factory):
    site, path = Site(ROUTES), tmp_path_factory.mktemp("api") / "spider.sqlite"
    linkgraph.spider(site.url(), path)
    site.stop()
    return path


@pytest.fixture
def crawl(crawled_file, scripts):
    with linkgraph.open_crawl(shutil.copy(crawled_file, scripts.db)) as crawl:
        yield crawl


def test_pages_and_links_come_from_the_one_graph(crawl):
    links = {tuple(map(path_of, link)) for link in crawl.links()}
    assert links == {("/", "/a"), ("/", "/b"), ("/a", "/")}
    found = crawl.page("/old")
    assert (path_of(found.url), found.depth, found.incoming, found.outgoing) == ("/a", 1, 1, 1)
    assert found == crawl.page(found.id) == crawl.page(found)
    assert crawl.links_from(found) == crawl.links_to(found) == [crawl.page("/")]


def test_ranks_are_those_of_the_script(crawl, scripts):
    crawl.rank(3, damping=0.5, from_pages="/a")
    ranks = scripts.pages("new_rank")
    crawl.reset_ranks()
    assert {each.rank for each in crawl.pages()} == {1.0}
    scripts.run("sprank", "--iterations", 3, "--damping", 0.5, "--from", "/a")
    assert {path_of(each.url): each.rank for each in crawl.top()} == {
        path: rank for path, rank in ranks.items() if path != "/old"
    }


def test_an_open_crawl_follows_later_crawling_even_in_mid_walk(site, scripts):
    linkgraph.spider(site.url(), scripts.db)
    site.routes |= {"/b": page("/c"), "/c": page()}
    with linkgraph.open_crawl(scripts.db) as crawl:
        walk = crawl.pages()
        next(walk)
        linkgraph.spider(db=scripts.db, refresh=True)
        crawl.rank()
        assert len(list(walk)) == 2
        assert crawl.page("/c").depth == 2


def test_networkx_can_write_the_graph_that_it_is_given(crawl):
    again = networkx.parse_graphml("".join(networkx.generate_graphml(crawl.to_networkx())))
    assert set(again.edges) == set(crawl.links())


@pytest.mark.parametrize(
    "call",
    [
        lambda crawl: crawl.rank(0),
        lambda crawl: crawl.rank(damping=float("nan")),
        lambda crawl: crawl.pages(state="redirect"),
        lambda crawl: crawl.top(-1),
        lambda crawl: crawl.audit(only="typo"),
        lambda crawl: crawl.export("graph.png"),
        lambda crawl: crawl.hits(0),
        lambda crawl: crawl.dump(sort="url"),
        lambda crawl: crawl.search("a", limit=-1),
        lambda crawl: crawl.select("a["),
        lambda crawl: crawl.sql(" "),
        lambda crawl: crawl.whatif(),
        lambda crawl: crawl.whatif(add=("/a", "/b")),
        lambda crawl: crawl.suggest(words="tea"),
        lambda crawl: crawl.write_map("map.txt"),
        lambda crawl: crawl.write_map(nodes=0),
    ],
)
def test_bad_arguments_are_refused(crawl, call):
    with pytest.raises(linkgraph.UsageError):
        call(crawl)


def test_what_is_missing_is_named(site, scripts, monkeypatch):
    with pytest.raises(linkgraph.LinkgraphError, match="There is no"):
        linkgraph.open_crawl(scripts.db)
    linkgraph.spider(site.url(), scripts.db, keep_html=False)
    monkeypatch.setitem(sys.modules, "networkx", None)
    with linkgraph.open_crawl(scripts.db) as crawl:
        with pytest.raises(linkgraph.LinkgraphError, match="--no-html"):
            crawl.soup("/")
        with pytest.raises(linkgraph.LinkgraphError, match="pip install networkx"):
            crawl.to_networkx()


def test_a_program_with_no_main_guard_that_closes_nothing_ends_quietly(site, tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); import linkgraph\n"
        f"linkgraph.spider({site.url()!r}, processes=2)\n"
        "crawl = linkgraph.open_crawl()\n"
        "print(len(crawl.top()))\n"
    )
    done = subprocess.run([sys.executable, program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("3\n", "")
