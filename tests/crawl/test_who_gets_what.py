"""Secrets, cookies, proxies and the address guard. All of it stays on loopback."""

import base64
import json

import pytest

from harness import Reply, page, redirect
from linkgraph.web.addresses import Network, network_of

LOGIN = "Basic " + base64.b64encode("me:pa ss:é".encode()).decode()


def test_secrets_go_to_the_start_host_only_and_are_never_kept(scripts, serve):
    other = serve({"*": page()}, host="127.0.0.2")
    site = serve({"/": page(other.url("/a"), "/r"), "/r": redirect(other.url("/b"))})
    result = scripts.crawl(
        site.url(), "--scope", "any", "--auth", "me:pa ss:é", "--header", "x-token: hush"
    )
    assert {(each.headers["Authorization"], each.headers["X-Token"]) for each in site.requests} == {
        (LOGIN, "hush")
    }
    assert len(other.paths) == 2
    assert {
        (each.headers["Authorization"], each.headers["X-Token"]) for each in other.requests
    } == {(None, None)}
    kept = scripts.db.read_bytes() + (result.stdout + result.stderr).encode()
    assert not any(secret in kept for secret in (b"hush", b"pa ss", LOGIN.encode()))


def test_a_password_in_a_start_url_is_used_but_not_kept_or_shown(scripts, serve):
    site = serve({"/": page()})
    result = scripts.crawl(site.url().replace("//", "//me:pa%20ss:é@"))
    assert site.requests[-1].headers["Authorization"] == LOGIN
    assert "pa%20ss" not in result.stdout + result.stderr + scripts.db.read_text("latin-1")
    assert "hush" not in scripts.crawl("ftp://me:hush@x.invalid/", status=2).stderr


def test_netrc_and_passwords_in_links_are_not_used(scripts, serve, tmp_path):
    (tmp_path / ".netrc").write_text("machine 127.0.0.1 login me password hush\n")
    site = serve({"/a": page()})
    site.routes["/"] = page(site.url("/a").replace("//", "//me:hush@"))
    scripts.crawl(site.url(), env={"HOME": str(tmp_path), "NETRC": str(tmp_path / ".netrc")})
    assert site.paths == ["/", "/a"]
    assert not any(request.headers["Authorization"] for request in site.requests)


@pytest.mark.parametrize("refusal", [Reply(status=401), Reply(status=403), redirect("/login")])
def test_forgetting_the_login_spares_the_queue_and_the_stored_pages(scripts, serve, refusal):
    site = serve({"*": lambda handler: page("/a", "/b") if handler.headers["Cookie"] else refusal})
    scripts.crawl(site.url(), "--header", "Cookie: sid=1", "--pages", 1)
    for option in ("--quiet", "--refresh"):
        assert "--auth or --header" in scripts.crawl(option, status=1).stderr
    assert scripts.pages() == {"/": "fetched", "/a": "queued", "/b": "queued"}
    scripts.crawl("--header", "Cookie: sid=1", "--pages", 2)
    scripts.crawl("--forget", "login")
    assert "queued" not in scripts.pages().values()


def test_a_header_cannot_smuggle_another(scripts):
    result = scripts.crawl("127.0.0.1:9", "--header", "A: hush\r\nB: c", status=2)
    assert "line break" in result.stderr
    assert "hush" not in result.stderr
    assert not scripts.db.exists()


def test_cookies_stay_with_their_host_and_are_capped(scripts, serve):
    other = serve({"*": page()}, host="127.0.0.2")
    cookies = {"Set-Cookie": [f"c{n}=1" for n in range(90)]}
    site = serve({"/": Reply(page("/a", other.url()), headers=cookies), "/a": page()})
    scripts.crawl(site.url(), "--scope", "any")
    assert site.requests[-1].headers["Cookie"].count("=") == 90
    assert not any(request.headers["Cookie"] for request in other.requests)


@pytest.fixture
def resolver(tmp_path_factory):
    """Settings that give the scripts a mock DNS, and keep all their connections on loopback."""
    folder = tmp_path_factory.mktemp("resolver")
    (folder / "sitecustomize.py").write_text(RESOLVER)

    def environment(names, **more):
        return {"PYTHONPATH": str(folder), "MOCK_NAMES": json.dumps(names), **more}

    return environment


RESOLVER = """
import json, os, socket, sys
names, real = json.loads(os.environ["MOCK_NAMES"]), socket.getaddrinfo
def look_up(host, port, *args, **options):
    answer = names.get(host, host)
    if isinstance(answer, list):  # one answer for the coordinator, and another for its workers
        answer = answer[sys.orig_argv[1] == "-c"]
    if answer == "localhost":
        answer = "127.0.0.1"
    return real(answer, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
socket.getaddrinfo = look_up
def keep_on_loopback(event, arguments):
    if event == "socket.connect" and not arguments[1][0].startswith("127."):
        raise OSError("this test stays on loopback")
sys.addaudithook(keep_on_loopback)
"""
PUBLIC = "11.22.33.44"  # only ever an answer from the mock; nothing connects to it


def test_a_public_crawl_never_requests_a_private_address(scripts, serve, resolver):
    inside = serve({"*": page()})
    targets = [
        inside.url("/link"),
        f"http://localhost:{inside.port}/",
        f"http://2130706433:{inside.port}/number",
        f"http://inner.test:{inside.port}/",
        f"http://[::ffff:127.0.0.1]:{inside.port}/",
    ]
    proxy = serve(
        {
            "http://site.test/robots.txt": f"Sitemap: {inside.url('/map.xml')}",
            "http://site.test/": page(*targets, "/r"),
            "http://site.test/r": redirect(inside.url("/hop")),
        }
    )
    names = {"site.test": PUBLIC, "inner.test": "127.0.0.1"}
    for number, direct in enumerate(("", "127.0.0.1,localhost,inner.test")):
        scripts.db.unlink(missing_ok=True)
        env = resolver(names, HTTP_PROXY=proxy.origin, NO_PROXY=direct)
        scripts.crawl("http://site.test/", "--scope", "any", "--sitemap", "--delay", 0, env=env)
        assert inside.requests == []
        assert len(proxy.paths) == 3 * (number + 1)
        errors = scripts.sql("SELECT error FROM Pages WHERE url NOT LIKE '%site.test%'")
        assert len(errors) == 6
        assert all("private or loopback" in error for (error,) in errors)


def test_a_public_name_that_turns_private_is_refused(scripts, serve, resolver):
    inside = serve({"*": page()})
    env = resolver({"site.test": [PUBLIC, "127.0.0.1"]})
    result = scripts.crawl(f"http://site.test:{inside.port}/", env=env, status=1)
    assert "private or loopback" in result.stderr
    assert inside.requests == []


def test_a_private_host_that_the_user_names_is_crawled(scripts, serve, resolver):
    site = serve({"/": page()})
    scripts.crawl(f"intranet.test:{site.port}", env=resolver({"intranet.test": "127.0.0.1"}))
    assert site.paths == ["/"]


def test_a_public_host_gets_the_default_delay(scripts, serve, resolver):
    proxy = serve({"*": page("/a", "/b")})
    scripts.crawl("http://site.test/", env=resolver({"site.test": PUBLIC}, http_proxy=proxy.origin))
    assert proxy.requests[-1].time - proxy.requests[0].time > 3 * 0.25 - 0.1


def test_https_goes_through_a_proxy_tunnel_and_its_secrets_never_over_http(
    scripts, serve, serve_tls, resolver
):
    secure = serve_tls({"/": page("http://site.test/plain")}, name="site.test")
    proxy = serve({"*": page(), "site.test:443": secure})
    address = proxy.origin.replace("//", "//gate:keeper@")
    env = resolver({"site.test": PUBLIC}, HTTP_PROXY=address, HTTPS_PROXY=address)
    scripts.crawl("site.test", "--ca-file", "ca.pem", "--auth", "me:pa ss:é", "--delay", 0, env=env)
    assert scripts.pages() == {"/": "fetched", "/plain": "fetched"}
    assert {
        (each.headers["Authorization"], each.headers["Proxy-Authorization"])
        for each in secure.requests
    } == {(LOGIN, None)}
    assert all(
        each.headers["Proxy-Authorization"] and not each.headers["Authorization"]
        for each in proxy.requests
    )


def test_a_start_that_moves_to_https_and_www_keeps_its_folder(scripts, serve, serve_tls, resolver):
    secure = serve_tls(
        {"/docs/": redirect("en/"), "*": page("/docs/a", "/b")}, name="www.site.test"
    )
    moved = redirect("https://www.site.test/docs/", 301)
    proxy = serve({"http://site.test/docs/": moved, "www.site.test:443": secure})
    env = resolver({}, HTTP_PROXY=proxy.origin, HTTPS_PROXY=proxy.origin)
    options = ("--ca-file", "ca.pem", "--delay", 0, "--header", "X-Token: hush")
    result = scripts.crawl("http://site.test/docs/", *options, env=env)
    assert "the web is https://www.site.test/docs/\n" in result.stderr
    assert secure.paths == ["/docs/", "/docs/en/", "/docs/a"]
    assert not any(request.headers["X-Token"] for request in secure.requests)


def test_a_dead_proxy_is_named_without_its_password(scripts, serve, resolver):
    proxy = serve()
    proxy.stop()
    env = resolver({}, HTTP_PROXY=proxy.origin.replace("//", "//me:hush@"))
    result = scripts.crawl("http://site.test/", "--retries", 0, env=env, status=1)
    assert "cannot connect to the proxy" in result.stderr
    assert "hush" not in result.stderr


@pytest.mark.parametrize(
    "address",
    [
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "::",
        "fe80::1%eth0",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_which_addresses_are_not_public(address):
    assert network_of(address) is not Network.PUBLIC


def test_a_sites_text_cannot_steer_the_terminal(scripts, serve):
    site = serve({"/": page("/r", "/\x1b[2J"), "/r": redirect("x:\x1b]0;title\x07"), "*": page()})
    result = scripts.crawl(site.url())
    assert "\\x1b]0;title" in result.stderr
    assert "\x1b" not in result.stdout + result.stderr
