"""The files that --urls takes, as people and programs write them."""

import gzip
import zipfile

import pytest

from harness import ROOT, Reply, page, path_of, redirect
from in_process import scripts as scripts
from linkgraph import UsageError
from linkgraph.crawl.entries import UrlEntry
from linkgraph.crawl.url_lists import read_url_list

SITE = "https://x.test"
A, B = f"{SITE}/a", f"{SITE}/b,c"
INDEX = "<sitemapindex><sitemap><loc>{}</loc></sitemap></sitemapindex>"


def sitemap(*urls):
    return f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>"


@pytest.fixture
def read(tmp_path):
    def urls_in(content, column="", named=(SITE + "/docs/",)):
        file = tmp_path / "list"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return [each.url for each in read_url_list(f"{file}{column}", list(map(UrlEntry, named)))]

    return urls_in


@pytest.mark.parametrize(
    "content",
    [
        f"#\n{A}\n{B}\n",
        "x.test/a  # one, two\nx.test/b,c\t# three, four\n",
        "/a\n/b,c",
        f"URL\n{A}\n{B}\n",
        f'Top pages,Clicks,CTR\r\n{A},"1,200",3%\r\n"{B}",2,1%\r\n'.encode("utf-8-sig"),
        '# x.test, GA4\n#\nTitle,Page path,Views\n,,9\nA,/a,4\n"B, C","/b,c",3\nD,(not set),2',
        "Hostname\tSeite\nx.test\t/a\nx.test\t/b,c\n".encode("utf-16"),
        f"sep=;\nBericht;\n\nAdresse;Position\n{A};1,5\n{B};2,5\nSumme;4\n",
        f'Site,{SITE}/\n,\nClicks,Page\n1,{A}\nClicks,Page\n2,"{B}"\n',
        f'"Canonical","Title","Address"\n"{SITE}/z","two\nlines","{A}"\n"{SITE}/z","","{B}"\n',
        f"#;New URL;Old URL\n1;{SITE}/y;{A}\n2;{SITE}/z;{B}\n3;{SITE}/z;{B}\n",
        f"Pages\nAdresse;Klicks\n{A};1\n{B};2\n",
        f"7\t{A}\n8\t{B}\n",
        f"URL\n{A}?token=visitors-own\n{SITE}/?add-to-cart=1\n{B}\n",
        sitemap(A, "/b,c"),
        sitemap(A, B).encode("utf-16"),
        gzip.compress(sitemap(A, B).encode(), mtime=0),
    ],
)
def test_the_urls_are_found(read, content):
    assert read(content) == [A, B]


@pytest.mark.parametrize("first", ["wiki:8080/a", "[::1]:80", "x.test?a=1", "<x.test>"])
def test_no_url_of_a_plain_list_is_taken_for_a_heading(read, first):
    assert len(read(f"{first}\n{A}\n")) == 2


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"Source,Destination\n{A},{SITE}/z\n", "several columns.*'Source', 'Destination'"),
        (f"{A},1\n{A}2,2\n", "line 1: is the ',' part of the URL"),
        (f'URL,Title\n{A},"open\n{A}2,x\n', "line 2: a quotation mark is not closed"),
        (f"htp://me:hunter2@x.test/\n{A}", "line 1: 'htp://…@x.test/' is not"),
        (f"https//x.test/\n{A}", "line 1: 'https//x.test/' is not"),
        ("Top pages,Clicks\n", "lists no URLs"),
        (f"URL,Title\n{A},é\n".encode("cp1252"), "Save it as UTF-8"),
        (b"PK\x03\x04", "Save it as CSV"),
        (gzip.compress(sitemap(A).encode(), mtime=0)[:30], "cut short"),
        ("<html><p>Not found", "not a sitemap"),
        (INDEX.format(f"{SITE}/list?key=hunter2"), f"names {SITE}/list. Save that"),
        (b"SQLite format 3\0" + b"x" * 99, "not a SQLite database. Name another file with --urls"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(read, content, words):
    with pytest.raises(UsageError, match=words):
        read(content)


def test_a_column_can_be_named_and_paths_need_a_site(read):
    table = f"Source;Destination\n{A};{B}\n"
    assert read(table, "#destination") == read(table, "#2") == [B]
    with pytest.raises(UsageError, match="no URLs in a column 'Page'"):
        read(table, "#Page")
    with pytest.raises(UsageError, match="line 2: it has paths with no host"):
        read("Page\n/a", named=())


def test_an_index_is_read_from_the_files_beside_it(read, tmp_path):
    (tmp_path / "en").mkdir()
    (tmp_path / "en/list").write_text(INDEX.format(f"{SITE}/maps/posts.xml.gz"))
    (tmp_path / "posts.xml.gz").write_bytes(gzip.compress(sitemap(A, B).encode()))
    assert read(INDEX.format(f"{SITE}/en/list")) == [A, B]


def test_an_old_crawl_gives_what_worked_and_is_not_changed(scripts, serve):
    site = serve({"/": page("/a", "/moved", "/gone", "/to-gone", "/out", "/f.pdf"), "/a": page()})
    site.routes |= {"/moved": redirect("/a"), "/to-gone": redirect("/gone")}
    site.routes["/out"] = redirect("http://x.invalid/")
    site.routes["/f.pdf"] = Reply(headers={"Content-Type": "application/pdf"})
    scripts.crawl(site.url(), "--db", "old.sqlite")
    urls = [each.url for each in read_url_list(str(scripts.folder / "old.sqlite"))]
    assert sorted(map(path_of, urls)) == ["/", "/a", "/f.pdf", "/moved"]

    with zipfile.ZipFile(ROOT / "tests/store/format1.zip") as archive:
        stored = archive.read("finished/spider.sqlite")
    (first := scripts.folder / "first.sqlite").write_bytes(stored)
    paths = [path_of(each.url) for each in read_url_list(str(first))]
    assert "/star/0" in paths and "/star/0?action=delete" not in paths
    assert first.read_bytes() == stored
    assert sorted(file.name for file in scripts.folder.iterdir()) == ["first.sqlite", "old.sqlite"]


def test_an_old_crawl_of_a_folder_is_tried_on_the_site_that_is_named(scripts, serve):
    (scripts.folder / "site").mkdir()
    for name in ("index", "lone"):
        (scripts.folder / f"site/{name}.html").write_text(page(title=name))
    scripts.crawl("./site", "--db", "old.sqlite")
    assert "paths with no host" in scripts.crawl("--urls", "old.sqlite", status=2).stderr
    site = serve({"/": page()})
    scripts.crawl(site.url(), "--urls", "old.sqlite")
    assert "/lone.html" in site.paths


def test_quiet_says_nothing_of_each_start_that_moves_its_web(scripts, serve):
    site = serve({"/old/a": redirect("/new/a", 301), "/new/a": page()})
    assert "so the web is" in scripts.crawl(site.url("/old/a"), "--db", "loud.sqlite").stderr
    assert scripts.crawl(site.url("/old/a"), "--quiet").stderr.count("\n") == 2


def test_quiet_counts_the_failed_starts_unless_all_failed(scripts, serve):
    site = serve({"/": page()})
    (scripts.folder / "old.csv").write_text("Page,Views\n/a,1\n/b,2\n(other),3\n")
    done = scripts.crawl(site.url(), "--urls", "old.csv", "--quiet")
    assert (done.stdout, done.stderr.count("\n")) == ("", 4)
    assert "no URL on line 4" in done.stderr
    assert "2 start URLs led to no HTML page" in done.stderr
    done = scripts.crawl(site.url("/a"), "--quiet", "--db", "other.sqlite", status=1)
    assert "404" in done.stderr
