"""Odd, slow and failing replies."""

import gzip
import time
import zlib
from datetime import UTC, datetime
from email.utils import formatdate

import pytest

from harness import Reply, in_turn, page, reset

GZIP = {"Content-Encoding": "gzip"}
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def raw(*pieces, pause=0, close=True):
    def write(handler):
        for piece in pieces:
            handler.wfile.write(piece)
            time.sleep(pause)
        handler.close_connection = close

    return write


def bytewise(data):
    return [data[at : at + 1] for at in range(len(data))]


def crawl_one(scripts, serve, route, *options):
    site = serve({"/": page("/x"), "/x": route, "/next": page(title="Next")})
    scripts.crawl(site.url(), *options)
    return site, *scripts.sql("SELECT state, error FROM Pages WHERE id = 2")[0]


@pytest.mark.parametrize(
    ("status", "content_type", "state"),
    [
        (200, "video/mp4", "file"),
        (200, "application/json", "file"),
        (200, None, "file"),
        (200, "text/html", "error"),
        (302, "text/html", "redirect"),
    ],
)
def test_an_endless_body_is_not_downloaded(scripts, serve, status, content_type, state):
    megabytes = []

    def endless(handler):
        kind = f"Content-Type: {content_type}\r\n" if content_type else ""
        handler.wfile.write(f"HTTP/1.1 {status} X\r\nLocation: /next\r\n{kind}\r\n".encode())
        while len(megabytes) < 2000:
            megabytes.append(handler.wfile.write(bytes(1 << 20)))

    _, stored, error = crawl_one(scripts, serve, endless)
    assert stored == state
    assert len(megabytes) < (64 if state == "error" else 24)
    assert state != "error" or "32 MB" in error


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (Reply(status=500), "HTTP 500"),
        (reset, "reset"),
        (raw(), "closed with no reply"),
        (raw(HEAD), "cut short"),
        (raw(HEAD + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n<p"), "two different"),
        (raw(HEAD, b"X: y\r\n" * 100_000), "over 256 KiB"),
        (raw(b"nonsense\r\n\r\n"), "not valid HTTP"),
        (raw(HEAD + b"Content-Length: 500\r\n\r\n<p>short"), "cut short"),
        (raw(HEAD + b"Transfer-Encoding: chunked\r\n\r\n9\r\n<p>short."), "cut short"),
        (Reply(gzip.compress(page("/next").encode())[:-9], headers=GZIP), "gzip stream was cut"),
        (raw(*bytewise(HEAD + b"\r\n<p>"), pause=0.2), "timed out after 1 s"),
        (raw(HEAD + b"\r\n", *bytewise(b"<p>" * 100), pause=0.2), "timed out after 1 s"),
    ],
)
def test_a_passing_fault_is_retried_and_then_named(scripts, serve, route, cause):
    site, state, error = crawl_one(scripts, serve, route, "--retries", 1, "--timeout", 1)
    assert state == "error"
    assert cause in error
    assert site.paths == ["/", "/x", "/x"]
    assert scripts.sql("SELECT page_id FROM Html") == [(1,)]


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (Reply(status=403), "HTTP 403 Forbidden"),
        (Reply(status=304), "HTTP 304"),
        (Reply(gzip.compress(bytes(200 << 20), 1), headers=GZIP), "32 MB"),
        (Reply(b"x", headers={"Content-Length": 1 << 40}), "32 MB"),
        (Reply(b"not gzip", headers=GZIP), "damaged"),
        (Reply(b"?", headers={"Content-Encoding": "br"}), "br"),
    ],
)
def test_a_lasting_fault_is_not_retried(scripts, serve, route, cause):
    site, state, error = crawl_one(scripts, serve, route)
    assert state == "error"
    assert cause in error
    assert site.paths == ["/", "/x"]


LINKING = page("/next").encode()


@pytest.mark.parametrize(
    "route",
    [
        in_turn(Reply(status=500), reset, LINKING),
        Reply(gzip.compress(LINKING), headers=GZIP),
        Reply(gzip.compress(LINKING[:9]) + gzip.compress(LINKING[9:]) + b"\n", headers=GZIP),
        Reply(zlib.compress(LINKING), headers={"Content-Encoding": "deflate"}),
        raw(HEAD + b"\r\n", LINKING),
        raw(*bytewise(HEAD + b"\r\n"), LINKING, pause=0.002),
        raw(
            b"HTTP/1.0 200\nBad line\n" + b"A: b\n" * 200 + b"Content-Type:\n text/html\n\n.",
            LINKING,
        ),
        raw(
            HEAD
            + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(LINKING), LINKING),
            close=False,
        ),
        raw(HEAD + b"Content-Length: %d\r\n\r\n" % len(LINKING), LINKING),
        raw(
            b"HTTP/1.1 103 Early Hints\r\nLink: </s.css>\r\n\r\n" * 2,
            HEAD + b"Content-Length: %d\r\n\r\n" % len(LINKING) + LINKING,
            pause=0.1,
            close=False,
        ),
    ],
)
def test_a_sound_page_is_stored_however_it_comes(scripts, serve, route):
    crawl_one(scripts, serve, route, "--per-host", 1)
    assert scripts.pages("title") == {"/": "A page", "/x": "A page", "/next": "Next"}


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True)])
def test_retry_after_makes_the_whole_host_wait(scripts, serve, status, as_date):
    def busy(handler):
        when = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
        return Reply(status=status, headers={"Retry-After": when})

    site = serve({"/": page("/a", "/b", "/c"), "*": in_turn(busy, page())})
    scripts.crawl(site.url(), "--per-host", 1)
    refused, following = site.requests[2:4]
    assert following.time - refused.time >= 1
    assert set(scripts.pages().values()) == {"fetched"}


def test_a_wait_past_the_time_limit_is_reported(scripts, serve):
    site = serve({"/": page("/a"), "/a": Reply(status=429, headers={"Retry-After": 86400})})
    assert "86,400 s (Retry-After)" in scripts.crawl(site.url()).stderr
    assert scripts.pages()["/a"] == "queued"


@pytest.mark.parametrize("outage", ["stopped", "reset", "502", "502 behind robots.txt"])
def test_an_outage_does_not_burn_the_queue(scripts, serve, outage):
    def until_down(handler):
        if len(site.paths) < 8:
            return page()
        if outage == "stopped":
            return site.stop()
        fault = reset if outage == "reset" else Reply(status=502)
        site.routes = {"*": fault} | ({} if "behind" in outage else {"/robots.txt": fault})
        return fault

    site = serve({"/": page(*(f"/{n}" for n in range(50))), "*": until_down})
    result = scripts.crawl(site.url(), "--retries", 1, "--per-host", 1)
    assert "it is down" in result.stderr
    assert sorted(scripts.pages().values()) == ["fetched"] * 7 + ["queued"] * 44


def test_a_short_outage_is_waited_out(scripts, serve):
    def flaky(handler):
        began = site.requests[2].time if len(site.requests) > 2 else None
        if began and time.monotonic() < began + 2:
            return reset
        return page(*(f"/{n}" for n in range(20)))

    site = serve({"*": flaky, "/robots.txt": flaky})
    scripts.crawl(site.url(), "--retries", 1)
    assert list(scripts.pages().values()) == ["fetched"] * 21


def test_a_broken_section_is_not_taken_for_an_outage(scripts, serve):
    site = serve({"/": page(*(f"/{n}" for n in range(20))), "*": Reply(status=500)})
    scripts.crawl(site.url(), "--retries", 1)
    assert sorted(scripts.pages().values()) == ["error"] * 20 + ["fetched"]


@pytest.mark.parametrize("options", [(), ("--ignore-robots",)])
def test_a_start_that_cannot_be_reached_exits_1_with_the_cause(scripts, serve, options):
    site = serve()
    site.stop()
    assert "refused" in scripts.crawl(site.url(), "--retries", 0, *options, status=1).stderr


def test_a_host_name_that_dns_cannot_hold(scripts):
    assert "not a valid host name" in scripts.crawl("http://a..test/", status=1).stderr


@pytest.mark.parametrize(
    ("certificate", "options", "cause"),
    [
        ({}, (), "issuer"),
        ({"name": "other.test"}, ("--ca-file", "ca.pem"), "mismatch"),
        ({"not_after": datetime(2020, 1, 1, tzinfo=UTC)}, ("--ca-file", "ca.pem"), "expired"),
    ],
)
def test_a_bad_certificate_names_both_ways_out(scripts, serve_tls, certificate, options, cause):
    site = serve_tls({"/": page()}, **certificate)
    scripts.crawl(site.url(), *options, status=1)
    error = scripts.pages("error")["/"]
    assert all(words in error for words in (cause, "--ca-file", "--insecure"))
    assert site.requests == []
    assert "Warning" not in scripts.crawl(site.url(), "--insecure").stderr
    assert scripts.pages() == {"/": "fetched"}


def test_forgetting_the_ca_file_spares_the_queue(scripts, serve_tls):
    site = serve_tls({"*": page("/a", "/b")})
    scripts.crawl(site.url(), "--ca-file", "ca.pem", "--pages", 1)
    assert "--ca-file" in scripts.crawl("--quiet", status=1).stderr
    assert scripts.pages() == {"/": "fetched", "/a": "queued", "/b": "queued"}


def test_an_outage_behind_robots_txt_spares_even_one_queued_page(scripts, serve):
    site = serve({"/": in_turn(page("/next"), Reply(status=503)), "/next": Reply(status=503)})
    assert "it is down" in scripts.crawl(site.url(), "--retries", 0).stderr
    assert scripts.pages()["/next"] == "queued"
