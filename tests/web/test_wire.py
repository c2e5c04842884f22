"""What `wire.py` assumes of urllib3 and http.client. If this fails, one of them has changed."""

import gzip
import http.client
import re
import subprocess
import sys
import zlib

import pytest
import urllib3
from visiting import SETTINGS, raw, visit_with

from harness import ROOT, Reply, page
from linkgraph.web.messages import Outcome, Purpose, Request
from linkgraph.web.transport import Response, wire
from linkgraph.web.visit import Visitor, visit_of

OVERRIDDEN = {
    wire._Connection: ["_new_conn", "putrequest", "getresponse", "response_class"],
    wire._Reply: ["begin"],
    wire._Pool: ["ConnectionCls"],
}


def test_every_override_still_overrides():
    for ours, names in OVERRIDDEN.items():
        assert all(name in vars(ours) and hasattr(ours.__base__, name) for name in names), ours
    assert urllib3.connection.HTTPConnection("x.test.")._dns_host == "x.test."
    assert urllib3.PoolManager().pool_classes_by_scheme.keys() == wire.POOL_CLASSES.keys()


def test_our_head_reader_sets_all_that_the_librarys_own_does(site):
    site.routes["/"] = page()
    wire.current.begin(Request(site.url(), Purpose.PAGE, {}, False, None), 1e9, lambda: None)
    wire.current.allow_at_most(10)
    replies = []
    for pool_class in (urllib3.HTTPConnectionPool, wire._Pool):
        with pool_class("127.0.0.1", site.port) as pool:
            response = pool.urlopen("GET", "/", preload_content=False)
            replies.append(dict(vars(response._original_response)))
            assert response.read() == page().encode()
    theirs, ours = replies
    assert isinstance(response._original_response, http.client.HTTPResponse)
    assert ours.keys() - {"fields", "codings"} == theirs.keys()
    for name in theirs.keys() - {"fp", "headers", "msg", "reason", "chunk_left"}:
        assert ours[name] == theirs[name], name


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_the_decoders_stop_at_a_limit_and_tell_a_cut_stream(coding, pack):
    data = bytes(range(256)) * 4000
    packed = pack(data, 0)
    assert wire.decompress(packed, coding, len(data) + 1) == (data, True)
    assert wire.decompress(pack(data), coding, 10) == (data[:10], False)
    for junk in (b"\n", b"junk" * 9999):
        assert wire.decompress(packed + junk, coding, len(data) + 1) == (data, True)
    small = pack(data[:300])
    assert not any(wire.decompress(small[:end], coding, 999)[1] for end in range(1, len(small)))


def test_no_other_file_touches_a_private_part():
    for path in (ROOT / "linkgraph/web").rglob("*.py"):
        found = re.findall(r"\b(?!self\b)\w+\._[a-z]\w+", path.read_text("utf-8"))
        private = [name for name in found if not name.endswith("._replace")]
        assert path.name == "wire.py" or not private, path


def test_one_connection_serves_wanted_and_unwanted_bodies(serve):
    ports, signals = set(), []

    def route(handler):
        ports.add(handler.client_address[1])
        kind = "text/html" if handler.path == "/page" else "image/png"
        if handler.path == "/chunked":
            head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
            return raw(head + b"3\r\n<p>\r\n0\r\n\r\n", close=False)
        if handler.path == "/empty":
            return Reply(status=204)
        return Reply(page(), 404 if handler.path == "/gone" else 200, {"Content-Type": kind})

    site, visitor = serve({"*": route}), Visitor(SETTINGS)
    outcomes = {"/file": Outcome.FILE, "/gone": Outcome.FAILED, "/page": Outcome.PAGE}
    outcomes |= {"/chunked": Outcome.PAGE, "/empty": Outcome.PAGE}
    for path, outcome in [*outcomes.items()] * 2:
        request = Request(site.url(path), Purpose.PAGE, {}, False, None)
        assert visit_with(visitor, request, lambda: signals.append(1)).outcome is outcome
    assert (len(ports), len(signals)) == (1, 10)


def test_a_connection_with_an_unread_rest_is_not_used_again(serve):
    head = b"HTTP/1.1 404 Gone\r\nContent-Length: 99\r\n\r\n"
    site = serve({"/slow": raw(head, b"x" * 99, pause=0.7, close=False), "/": page()})
    visitor = Visitor(SETTINGS)
    for path, status in (("/slow", 404), ("/", 200)):
        request = Request(site.url(path), Purpose.PAGE, {}, False, None)
        assert visit_with(visitor, request).status == status


def test_a_visit_needs_only_a_response():
    request = Request("http://x.test/a/", Purpose.PAGE, {}, False, None)
    seen = visit_of(request, Response(200, {}, page("b").encode()), keep_html=False)
    assert seen.content.reading.links == ["http://x.test/a/b"]


def test_a_folder_is_visited_without_the_http_libraries(tmp_path):
    (tmp_path / "index.html").write_text(page(title="Here"))
    program = f"""if True:
        import sys
        from linkgraph.web.messages import *
        from linkgraph.web.visit import Visitor
        folder = Folder("http://x.test/", {str(tmp_path.resolve())!r})
        request = Request(folder.base_url, Purpose.PAGE, {{}}, False, folder)
        visitor = Visitor({SETTINGS._replace(only_folders=True)!r})
        print(visitor.read(request, visitor.fetch(request, print)).content.reading.title)
        print(sorted(sys.modules.keys() & {{"requests", "urllib3", "ssl"}}))"""
    shown = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert shown.split() == ["Here", "[]"]
