"""A URL can be sent as it was written, and a secret in it never comes back."""

import gzip
import html
from compression import zstd
from urllib.parse import quote

import pytest
from visiting import raw, visit

from harness import Reply, page, redirect
from linkgraph.web.messages import Outcome, Purpose
from linkgraph.web.urls import credentials_of, fragment_as_in_url

SPELLINGS = {"/a?utm_source=x": "/a", "/a?": "/a", "/b[1]": "/b%5B1%5D", "/%7Et": "/~t"}
SPELLINGS |= {"/100%/%c3%a9?k[]=|": "/100%25/%C3%A9?k%5B%5D=%7C"}
SECRET = "s3c+r/t&x"
SECRETS = ((SECRET[:3], "short"), (quote(SECRET), "HIDDEN"), ("HIDDEN", "twice"), ("", "empty"))


def test_a_redirect_gives_its_spelling_if_that_is_not_normal(serve):
    site = serve()
    for spelling, normal in (SPELLINGS | {"/plain": "/plain"}).items():
        site.routes["/"] = redirect(site.url(f"{spelling}#part").replace("//", "//me:pw@"))
        seen = visit(site.url())
        assert seen.location == site.url(normal)
        assert seen.spelling == (None if spelling == normal else site.url(spelling))


@pytest.mark.parametrize("by_proxy", [False, True])
def test_a_spelling_is_sent_exactly(serve, monkeypatch, by_proxy):
    site = serve({"*": page("?next")})
    origin = "http://site.invalid" if by_proxy else site.origin
    if by_proxy:
        monkeypatch.setenv("HTTP_PROXY", site.origin)
    for spelling, normal in SPELLINGS.items():
        seen = visit(origin + normal, spelling=origin + spelling)
        assert site.paths[-1] == (origin if by_proxy else "") + spelling
        assert seen.content.reading.links == [f"{origin}{normal.partition('?')[0]}?next"]


@pytest.mark.parametrize("target", ["/?key=s3cret", "/?key=s3cret x", "/?key=s3creté"])
def test_no_error_quotes_a_spelling(serve, target):
    site = serve({"*": lambda handler: raw(f"What is {handler.path}?\r\n\r\n".encode())})
    error = visit(site.url(), spelling=site.url(target)).error
    assert error
    assert "s3cret" not in error


@pytest.mark.parametrize(
    "echo", [SECRET, quote(SECRET, safe=""), quote(quote(SECRET)).lower(), html.escape(SECRET)]
)
def test_a_secret_is_replaced_wherever_a_reply_quotes_it(serve, echo):
    site = serve()
    link, hidden = site.url(f"/a?key={echo}"), site.url("/a?key=HIDDEN")
    headers = {"ETag": echo, "Set-Cookie": f"key={echo}", "Content-Encoding": "gzip"}
    site.routes |= {
        "/": Reply(gzip.compress(page(link, title=echo).encode()), headers=headers),
        "/moved": redirect(link),
        "/broken": redirect(f"app:{echo}"),
        "/robots.txt": f"Sitemap: {link}",
        "/map.gz": Reply(gzip.compress(link.encode())),
    }
    seen = visit(site.url(), secrets=SECRETS)
    assert zstd.decompress(seen.content.zstd).decode() == page(hidden, title="HIDDEN")
    assert (seen.content.reading.links, seen.content.etag) == ([hidden], "HIDDEN")
    assert seen.cookies == (f"key={echo}",)
    moved = visit(site.url("/moved"), secrets=SECRETS)
    assert (moved.outcome, moved.location, moved.spelling) == (Outcome.REDIRECT, hidden, None)
    assert visit(site.url("/broken"), secrets=SECRETS).error.endswith("app:HIDDEN")
    robots = visit(site.url("/robots.txt"), Purpose.ROBOTS, secrets=SECRETS).robots
    assert robots == f"Sitemap: {hidden}"
    assert visit(site.url("/map.gz"), Purpose.SITEMAP, secrets=SECRETS).sitemap.pages == [hidden]


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_a_secret_is_replaced_in_utf_16(serve, codec):
    site = serve({"/": ("\ufeff" + page(title="é s3cret é")).encode(codec)})
    assert visit(site.url(), secrets=(("s3cret", "x"),)).content.reading.title == "é x é"


def test_credentials_and_fragments():
    assert credentials_of("https://me:p%2Fw@x.test/a@b") == "me:p/w"
    assert credentials_of("https://token@x.test") == "token:"
    assert credentials_of("https://x.test/a@b") is credentials_of("no URL") is None
    assert fragment_as_in_url("a-b") == "a-b"
    assert fragment_as_in_url("é x\n ") == "%C3%A9%20x"
