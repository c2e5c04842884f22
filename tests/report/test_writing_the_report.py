"""What --html writes, where it will not, and what the file never holds."""

import base64
import gzip
import json
import re

import pytest
from shop import write_site

import linkgraph
from harness import page


def contents(path):
    """The report's data, and all its text with the map unpacked."""
    text = path.read_text("utf-8")
    data, packed = re.findall(r'id="(?:report-data|packed-map)">([^<]*)', text)
    return json.loads(data), text + gzip.decompress(base64.b64decode(packed)).decode()


def test_it_holds_no_path_of_this_machine(shop):
    _, text = contents(shop)
    assert "tools/file/index.html" in text
    assert "private-folder" not in text


def test_it_holds_no_secret_and_a_url_leaves_only_the_report(scripts, serve):
    links = "/gone?api_key=key-secret", "http://ann:link-secret@elsewhere.test:x/"
    site = serve({"/?api_key=key-secret": page(*links)})
    start = site.url("/?api_key=key-secret").replace("//", "//ann:password-secret@")
    options = "--header", "X-Token: header-secret", "--html", "report.html"
    scripts.run("spaudit", start, *options, status=1)
    assert [each.name for each in scripts.folder.iterdir()] == ["report.html"]
    data, text = contents(scripts.folder / "report.html")
    assert data["work"][0]["findings"] == 2
    assert "-secret" not in text


def test_the_audit_prints_and_ends_as_it_does_without(scripts, example):
    options = "--db", example.db, "--limit", 1, "--max-depth", 1, "--format", "json"
    plain = scripts.run("spaudit", *options, status=1)
    done = scripts.run("spaudit", *options, "--html", "report.html", status=1)
    assert done.stdout == plain.stdout
    assert done.stderr.endswith(
        f"{plain.stderr}Wrote the report to report.html. Open it in a browser.\n"
    )
    data, _ = contents(scripts.folder / "report.html")
    assert all(len(kind["rows"]) == kind["findings"] for kind in data["work"])
    assert sum(kind["findings"] for kind in data["work"]) > len(json.loads(done.stdout)) == 4


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["spider.sqlite"], 2, "does not end in .html"),
        (["index.html"], 2, "exists and is no report"),
        (["crawl.html", "--db", "crawl.html"], 2, "would replace the crawl"),
        (["nowhere/report.html"], 1, "Cannot write nowhere/report.html"),
        (["folder.html"], 1, "Cannot write folder.html"),
    ],
)
def test_a_bad_place_is_refused_before_the_crawl(scripts, serve, arguments, status, message):
    site = serve({"/": page()})
    write_site(scripts.folder, {"index.html": "Mine", "folder.html/a": ""})
    assert message in scripts.run("spaudit", site.url(), "--html", *arguments, status=status).stderr
    assert site.requests == []
    assert (scripts.folder / "index.html").read_text() == "Mine"


def test_the_api_writes_and_replaces_a_report_and_stores_no_ranks(scripts):
    site = write_site(scripts.folder / "site", {"index.html": page("/a.html"), "b.html": page("/")})
    report = scripts.folder / "report.html"
    assert linkgraph.audit(site, scripts.db, html=report).counts["broken-link"] == 1
    assert contents(report)[0]["work"][0]["kind"] == "broken-link"
    with linkgraph.open_crawl(scripts.db) as crawl:
        assert list(crawl.write_report(report, only="orphan").counts) == ["orphan"]
        assert not crawl.is_ranked
        with pytest.raises(linkgraph.UsageError, match="is no report"):
            crawl.write_report(site / "index.html")
    assert [kind["kind"] for kind in contents(report)[0]["work"]] == ["orphan"]


def test_what_was_ignored_or_not_seen_is_not_called_mended(scripts):
    body = '<img src="/no.png">'
    old = write_site(scripts.folder / "old", {"index.html": page("/a", "/b", "#x", body=body)})
    new = write_site(scripts.folder / "new", {"index.html": page("/b", "#x", body=body)})
    scripts.crawl(new, "--no-html")
    scripts.run("spaudit", "--baseline", old, "--ignore", "/b", "--html", "report.html")
    mended = contents(scripts.folder / "report.html")[0]["changes"]["mended"]
    assert [row["url"] for kind in mended for row in kind["rows"]] == ["http://new.localhost/a"]
