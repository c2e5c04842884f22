"""Which requests get a cookie, by RFC 6265."""

import time

import pytest

from harness import Reply, page
from linkgraph.web.cookies import Cookies
from linkgraph.web.urls import normalise

PAST, FUTURE = "Thu, 01-Jan-1970 00:00:00 GMT", "Fri, 31 Dec 9999 23:59:59 GMT"


def url(text):
    return normalise(text if "://" in text else f"http://{text}")


@pytest.mark.parametrize(
    ("source", "attributes", "sent", "withheld"),
    [
        ("www.abc.de", "Domain=abc.de", ["abc.de", "shop.abc.de"], ["xabc.de", "xyz.de"]),
        ("abc.de", "Domain=x.de; domain = .ABC.de; Domain=", ["abc.de", "a.b.abc.de"], ["x.de"]),
        ("abc.de", "", ["abc.de", "abc.de:8080", "https://abc.de"], ["www.abc.de"]),
        ("www.abc.de", "Domain=shop.abc.de", [], ["www.abc.de", "shop.abc.de"]),
        ("me.github.io", "Domain=github.io", [], ["me.github.io", "you.github.io", "github.io"]),
        ("me.github.io", "Domain=me.github.io", ["a.me.github.io"], ["you.github.io"]),
        ("github.io", "Domain=github.io", ["github.io"], ["me.github.io"]),
        ("a.b.co.uk", "Domain=co.uk", [], ["a.b.co.uk", "c.co.uk"]),
        ("a.b.co.uk", "Domain=b.co.uk", ["c.b.co.uk"], ["c.co.uk"]),
        ("a.公司.cn", "Domain=xn--55qx5d.cn", [], ["a.公司.cn", "b.公司.cn"]),
        ("localhost", "Domain=localhost", ["localhost"], ["a.localhost"]),
        ("127.0.0.1", "Domain=0.1", [], ["127.0.0.1", "127.1.0.1"]),
        ("[::1]:81", "", ["[::1]"], ["[::2]"]),
        ("x.test/a/b?c/d", "", ["x.test/a", "x.test/a/c"], ["x.test/", "x.test/ab"]),
        ("x.test/a/b", "Path=/; Path=a", ["x.test/a?q"], ["x.test/"]),
        ("x.test", "Path=/a/", ["x.test/a/", "x.test/a/b"], ["x.test/a"]),
        ("x.test", "Path=/%7eme", ["x.test/~me/a"], ["x.test/~mel"]),
        ("https://x.test", "SECURE; HttpOnly", ["https://x.test"], ["x.test"]),
        ("x.test", f"Expires={PAST}", [], ["x.test"]),
        ("x.test", f"Max-Age=0; Expires={FUTURE}", [], ["x.test"]),
        ("x.test", f"Max-Age={'9' * 400}; Expires={PAST}", ["x.test"], []),
        ("x.test", "Max-Age=soon; Expires=never", ["x.test"], []),
    ],
)
def test_where_a_cookie_goes(source, attributes, sent, withheld):
    cookies = Cookies()
    cookies.keep(url(source), (f"a=1; {attributes}",))
    headers = {target: cookies.header_for(url(target)) for target in sent + withheld}
    assert headers == dict.fromkeys(sent, "a=1") | dict.fromkeys(withheld)


def test_cookies_are_ordered_replaced_and_expired(monkeypatch):
    cookies, here = Cookies(), url("x.test/a")
    cookies.keep(here, ("old=1", "gone=1", "brief=1; Max-Age=60", "deep=1; Path=/a"))
    cookies.keep(here, (' old = "x, y=z" ', "gone=; Max-Age=-1", "bare", "=1", "c=\1", "empty="))
    assert cookies.header_for(here) == 'deep=1; old="x, y=z"; brief=1; empty='
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert cookies.header_for(here) == 'deep=1; old="x, y=z"; empty='


def test_the_limits_hold_for_a_whole_site():
    cookies = Cookies()
    for n in range(200):
        cookies.keep(url(f"h{n}.x.test"), (f"c{n}=1; Domain=x.test", f"long={'x' * 4096}"))
    assert cookies.header_for(url("h1.x.test")) == "; ".join(f"c{n}=1" for n in range(20, 200))


def test_a_value_goes_back_byte_for_byte(scripts, serve):
    line = "price=5 € à".encode().decode("latin-1")
    site = serve({"/": Reply(page("/a"), headers={"Set-Cookie": line}), "/a": page()})
    scripts.crawl(site.url())
    assert site.requests[-1].headers["Cookie"] == line
