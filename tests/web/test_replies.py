"""Odd, slow and failing replies. Each is on a site of its own, and one crawl takes many sites."""

import gzip
import time
import zlib
from email.utils import formatdate

import pytest
from visiting import pages_of, raw, side_by_side, visit

from harness import Reply, in_turn, page, reset
from linkgraph.web.messages import Outcome, Purpose

GZIP = {"Content-Encoding": "gzip"}
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
LINKING = page("/next").encode()
ZIPPED = gzip.compress(LINKING)


def bytewise(data):
    return [data[at : at + 1] for at in range(len(data))]


def coded(body, codings):
    return Reply(body, headers={"Content-Encoding": codings})


def chunked(body, codings=b"chunked", more=b""):
    head = HEAD + more + b"Transfer-Encoding: %s\r\n\r\n" % codings
    return raw(head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body), close=False)


def deflated(body):
    """With no zlib wrapper, as some servers send `deflate`."""
    return zlib.compress(body, wbits=-zlib.MAX_WBITS)


def crawl_each(scripts, serve, routes, *options):
    """For each route, the site where it is /x, and that page's state and error."""
    sites = [serve({"/": page("/x"), "/x": route, "/next": page(title="Next")}) for route in routes]
    scripts.crawl(*(site.url() for site in sites), *options)
    return [
        (site, pages_of(scripts, site)["/x"], pages_of(scripts, site, "error")["/x"])
        for site in sites
    ]


def test_an_endless_body_is_not_downloaded(scripts, serve):
    cases = [
        (200, "video/mp4", "file"),
        (200, "application/json", "file"),
        (200, None, "file"),
        (200, "text/html", "error"),
        (302, "text/html", "redirect"),
    ]
    megabytes = {case: [] for case in cases}

    def endless(status, content_type, state):
        def write(handler):
            kind = f"Content-Type: {content_type}\r\n" if content_type else ""
            handler.wfile.write(f"HTTP/1.1 {status} X\r\nLocation: /next\r\n{kind}\r\n".encode())
            while len(sent := megabytes[status, content_type, state]) < 2000:
                sent.append(handler.wfile.write(bytes(1 << 20)))

        return write

    results = crawl_each(scripts, serve, [endless(*case) for case in cases])
    for case, (_, state, error) in zip(cases, results, strict=True):
        assert state == case[2], case
        assert len(megabytes[case]) < (64 if state == "error" else 24), case
        assert state != "error" or "32 MB" in error


def test_a_passing_fault_is_retried_and_then_named(scripts, serve):
    cases = [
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
        (raw(b"\r\n\r\n"), "closed with no reply"),
        (raw(b"\r\n" * 200_000), "over 256 KiB"),
        (coded(ZIPPED[:-1], "gzip"), "gzip stream was cut"),
        (coded(ZIPPED[:1], "gzip"), "gzip stream was cut"),
        (coded(ZIPPED + ZIPPED[:20], "gzip"), "gzip stream was cut"),
        (coded(gzip.compress(ZIPPED[:-9]), "gzip, gzip"), "gzip stream was cut"),
        (coded(zlib.compress(LINKING)[:-2], "deflate"), "deflate stream was cut"),
        (coded(deflated(LINKING)[:-5], "deflate"), "deflate stream was cut"),
        (chunked(ZIPPED[:-9], b"gzip, chunked"), "gzip stream was cut"),
    ]
    routes, causes = zip(*cases, strict=True)
    results = crawl_each(scripts, serve, routes, "--retries", 1, "--timeout", 1)
    for cause, (site, state, error) in zip(causes, results, strict=True):
        assert state == "error", cause
        assert cause in error
        assert site.paths == ["/", "/x", "/x"], cause
    stored = scripts.sql("SELECT url FROM Html JOIN Pages ON id = page_id")
    assert sorted(stored) == sorted((site.url(),) for site, _, _ in results)


def test_a_lasting_fault_is_not_retried(scripts, serve):
    bomb = gzip.compress(bytes(20 << 20)) * 10
    cases = [
        (Reply(status=403), "HTTP 403 Forbidden"),
        (Reply(status=304), "HTTP 304"),
        (Reply(b"x", headers={"Content-Length": 1 << 40}), "32 MB"),
        (coded(bomb, "gzip"), "32 MB"),
        (coded(gzip.compress(bomb), "gzip, gzip"), "32 MB"),
        (coded(bomb, "deflate, gzip"), "32 MB"),
        (coded(deflated(bytes(33 << 20)), "deflate"), "32 MB"),
        (chunked(bomb, b"gzip, chunked"), "32 MB"),
        (coded(b"not gzip", "gzip"), "damaged"),
        (coded(ZIPPED[:-8] + bytes(8), "gzip"), "damaged"),
        (coded(ZIPPED, "gzip, gzip"), "damaged"),
        (coded(b"\xff" * 9, "deflate"), "damaged"),
        (coded(b"?", "br"), "br"),
        (coded(ZIPPED, "zstd, gzip"), "with zstd"),
        (coded(b"?", "novel"), "with novel"),
        (chunked(b"?", b"compress, chunked"), "with compress"),
        (coded(b"?", ["gzip"] * 6), "over 5 times"),
    ]
    routes, causes = zip(*cases, strict=True)
    for cause, (site, state, error) in zip(causes, crawl_each(scripts, serve, routes), strict=True):
        assert state == "error", cause
        assert cause in error
        assert site.paths == ["/", "/x"], cause


def test_a_sound_page_is_stored_however_it_comes(scripts, serve):
    routes = [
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
        raw(b"\r\n\n\r\n" + HEAD + b"\r\n" + LINKING),
        raw(*bytewise(b"\r\n\r\n" + HEAD + b"\r\n"), LINKING, pause=0.002),
        raw(b"HTTP/1.1 100 Continue\r\n\r\n\r\n\r\n" + HEAD + b"\r\n" + LINKING),
        coded(ZIPPED + b"<!-- served in 3 ms -->", "X-Gzip"),
        coded(gzip.compress(ZIPPED), "gzip, gzip"),
        coded(gzip.compress(ZIPPED), ["gzip", "gzip"]),
        coded(ZIPPED, "gzip, identity"),
        coded(ZIPPED, ["identity,", "gzip"]),
        coded(deflated(LINKING), "deflate"),
        coded(gzip.compress(deflated(LINKING)), "deflate, gzip"),
        coded(LINKING, "identity"),
        coded(LINKING, "UTF-8"),
        Reply(ZIPPED, headers=GZIP | {"Content-Type": None}),
        chunked(ZIPPED, b"gzip, chunked"),
        chunked(LINKING, b"chunked, chunked"),
        chunked(LINKING, more=b"Content-Length: 3\r\n"),
        chunked(deflated(ZIPPED), b"deflate, chunked", b"Content-Encoding: gzip\r\n"),
        raw(HEAD + b"Transfer-Encoding: gzip\r\nContent-Length: 3\r\n\r\n" + ZIPPED),
        Reply(LINKING, headers={"Content-Type": "text/html, text/html"}),
    ]
    for number, (site, _, _) in enumerate(crawl_each(scripts, serve, routes, "--per-host", 1)):
        titles = pages_of(scripts, site, "title")
        assert titles == {"/": "A page", "/x": "A page", "/next": "Next"}, number


@pytest.mark.parametrize(
    ("lines", "stored"),
    [
        (['TEXT/HTML;Charset="KOI8-R"'], 'TEXT/HTML;Charset="KOI8-R"'),
        (["text/plain;charset=gbk, text/html"], "text/html"),
        (["text/html;charset=gbk;a=b, text/html;x=y"], "text/html; charset=gbk"),
        (["text/html;charset=gbk", "text/html"], "text/html; charset=gbk"),
        (["text/html;charset=gbk", "x/x", "text/html;x=y"], "text/html"),
        (["text/html;charset=gbk", "text/html;charset=big5"], "text/html;charset=big5"),
        (['text/html;x="a, text/plain; charset=gbk"'], "text/html"),
        (["text/html", "cannot-parse"], "text/html"),
        (["text/html", "*/*"], "text/html"),
        (["text/html", ""], "text/html"),
        (["html"], "text/html"),
        (["text/html, text/plain"], None),
        (["text/html", "application/json"], None),
        (['text/plain;x=", text/html'], None),
    ],
)
def test_the_content_type_is_extracted_as_in_the_fetch_standard(site, lines, stored):
    site.routes["/"] = Reply(LINKING, headers={"Content-Type": lines})
    seen = visit(site.url())
    assert seen.outcome is (Outcome.PAGE if stored else Outcome.FILE)
    assert (seen.content and seen.content.content_type) == stored


def test_a_header_that_will_be_sent_back_holds_no_line_break(site):
    site.routes["/"] = raw(HEAD + b'ETag: "a\rb\0c"\r\n\r\n')
    assert visit(site.url()).content.etag == '"a b c"'


def test_a_check_reads_no_body(site):
    site.routes["/"] = coded(b"not gzip", "gzip")
    assert visit(site.url(), Purpose.STATUS)[:3] == (Outcome.FILE, 200, None)


@pytest.mark.parametrize("fault", [ValueError, OSError, RecursionError])
def test_a_fault_of_the_parser_is_that_pages_lasting_error(site, monkeypatch, fault):
    def trip(*arguments, **options):
        raise fault("odd markup")

    monkeypatch.setattr("linkgraph.web.visit.read_page", trip)
    site.routes["/"] = page()
    cause = f"cannot parse it: {fault.__name__}: odd markup"
    assert visit(site.url())[:3] == (Outcome.FAILED, 200, cause)


def test_retry_after_makes_the_whole_host_wait(scripts, serve):
    def busy_until_a_date(handler):
        return Reply(status=503, headers={"Retry-After": formatdate(time.time() + 2, usegmt=True)})

    sites = [
        serve({"/": page("/a", "/b", "/c"), "*": in_turn(busy, page())})
        for busy in (Reply(status=429, headers={"Retry-After": "1"}), busy_until_a_date)
    ]
    scripts.crawl(*(site.url() for site in sites), "--per-host", 1)
    for site in sites:
        refused, following = site.requests[2:4]
        assert following.time - refused.time >= 1
        assert set(pages_of(scripts, site).values()) == {"fetched"}


def test_a_wait_past_the_time_limit_is_reported(scripts, serve):
    site = serve({"/": page("/a"), "/a": Reply(status=429, headers={"Retry-After": 86400})})
    assert "86,400 s (Retry-After)" in scripts.crawl(site.url()).stderr
    assert scripts.pages()["/a"] == "queued"


def an_outage_does_not_burn_the_queue(scripts, serve, outage):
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


def a_short_outage_is_waited_out(scripts, serve):
    def flaky(handler):
        began = site.requests[2].time if len(site.requests) > 2 else None
        if began and time.monotonic() < began + 2:
            return reset
        return page(*(f"/{n}" for n in range(20)))

    site = serve({"*": flaky, "/robots.txt": flaky})
    scripts.crawl(site.url(), "--retries", 1)
    assert list(scripts.pages().values()) == ["fetched"] * 21


def a_broken_section_is_not_taken_for_an_outage(scripts, serve):
    site = serve({"/": page(*(f"/{n}" for n in range(20))), "*": Reply(status=500)})
    scripts.crawl(site.url(), "--retries", 1)
    assert sorted(scripts.pages().values()) == ["error"] * 20 + ["fetched"]


def an_outage_behind_robots_txt_spares_even_one_queued_page(scripts, serve):
    site = serve({"/": in_turn(page("/next"), Reply(status=503)), "/next": Reply(status=503)})
    assert "it is down" in scripts.crawl(site.url(), "--retries", 0).stderr
    assert scripts.pages()["/next"] == "queued"


def test_outages(scripts, serve):
    kinds = ["stopped", "reset", "502", "502 behind robots.txt"]
    cases = [(an_outage_does_not_burn_the_queue, kind) for kind in kinds]
    cases += [
        (a_short_outage_is_waited_out,),
        (a_broken_section_is_not_taken_for_an_outage,),
        (an_outage_behind_robots_txt_spares_even_one_queued_page,),
    ]
    side_by_side(scripts, lambda own, check, *kind: check(own, serve, *kind), cases)


@pytest.mark.parametrize("options", [(), ("--ignore-robots",)])
def test_a_start_that_cannot_be_reached_exits_1_with_the_cause(scripts, serve, options):
    site = serve()
    site.stop()
    assert "refused" in scripts.crawl(site.url(), "--retries", 0, *options, status=1).stderr


def test_a_host_name_that_dns_cannot_hold(scripts):
    assert "not a valid host name" in scripts.crawl("http://a..test/", status=1).stderr
