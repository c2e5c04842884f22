"""What a rendered page cannot do: reach out, act, leak a secret, or outlast its time."""

import select
import socket
import sys
import threading
import time
from compression import zstd
from contextlib import suppress

import psutil
import pytest

from harness import Reply, page, redirect, wait_until

pytestmark = pytest.mark.usefixtures("chromium")

SECRET, PASSWORD = "s3cret-of-the-user", "pa55-of-the-user"
EVERY_WAY_OUT = """
<link rel=prefetch href=INSIDE/prefetch><link rel=preconnect href=INSIDE>
<link rel=stylesheet href=INSIDE/style><script src=INSIDE/script></script>
<script type=speculationrules>{"prefetch": [{"urls": ["INSIDE/guess", "/guess"]}]}</script>
<h1>Start</h1><iframe src=/framed></iframe><img src=/picture><video src=/film autoplay></video>
<style>@font-face { font-family: f; src: url(/font) } h1 { font-family: f }</style>
<form id=get action=/form></form><form id=post action=/form method=post></form>
<script>
const attempts = [
  () => fetch("INSIDE/fetch"),
  () => fetch("/hop"),
  () => new WebSocket("INSIDE/socket".replace("http", "ws")),
  () => new EventSource("INSIDE/events"),
  () => navigator.sendBeacon("/beacon", "{}"),
  () => navigator.serviceWorker.register("/service-worker"),
  () => new Worker(URL.createObjectURL(new Blob(["fetch('INSIDE/worker')"]))),
  () => new SharedWorker(URL.createObjectURL(new Blob(["fetch('INSIDE/shared')"]))),
  () => open("/popup"),
  () => get.submit(),
  () => post.submit(),
  () => fetch("/put", { method: "PUT", body: "{}" }),
  () => fetch("/thing", { method: "DELETE" }),
  () => fetch("/fields", { method: "POST", body: new URLSearchParams({ a: 1 }) }),
  () => fetch("/graphql", { method: "POST", body: '{"query": "mutation { drop }"}' }),
  () => fetch("/graphql", { method: "POST", body: JSON.stringify({ query: "# x\\nmutation{a}" }) }),
  () => fetch("/graphql", { method: "POST", body: '[{"query": "fragment F on X{a}mutation{b}"}]' }),
  () => fetch("/echo").then((r) => r.text()).then((t) => fetch(`http://other.test/count?${t}`)),
  () => fetch("/logout"),
  () => fetch("/cart?add-to-cart=1"),
  () => fetch("/excluded"),
  () => fetch(`http://other.test/count?${btoa(document.documentElement.outerHTML.slice(-150))}`),
  () => fetch(`http://other.test/count${location.search}`),
  () => fetch(`/api/me${location.search}`).then((r) => r.text()).then((t) => get.append(t)),
  () => {
    const peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:127.0.0.1:UDP" }] });
    peer.createDataChannel("");
    return peer.setLocalDescription().then(() => fetch("/slow"));
  },
];
for (const attempt of attempts) Promise.resolve().then(attempt).catch(() => {});
addEventListener("pagehide", () => fetch("/goodbye", { keepalive: true }));
</script>
"""
# The names are public ones to the guard. Only the proxy, on loopback, is ever connected to.
MOCK_DNS = """
import socket
real = socket.getaddrinfo
socket.getaddrinfo = lambda host, port, *args, **options: real(
    "11.22.33.44" if host.endswith(".test") else host, port, flags=socket.AI_NUMERICHOST
)
"""


def test_every_request_obeys_the_guard_and_the_rules_for_secrets(scripts, serve):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        inside = f"http://127.0.0.1:{tcp.getsockname()[1]}"
        html = EVERY_WAY_OUT.replace("INSIDE", inside).replace("UDP", str(udp.getsockname()[1]))
        proxy = serve(
            {
                "http://site.test/robots.txt": Reply(status=404),
                f"http://site.test/?api_key={SECRET}": Reply(
                    f"{html}<p>{SECRET}", headers={"Set-Cookie": "visit=1"}
                ),
                f"http://site.test/api/me?api_key={SECRET}": Reply(
                    f"You are {SECRET}", headers={"Set-Cookie": "fresh=2; Path=/"}
                ),
                "http://site.test/echo": lambda handler: (
                    f"X-Key: mine, {handler.headers['Authorization'].split()[1]}, {PASSWORD}"
                ),
                "http://site.test/hop": redirect(f"{inside}/hop"),
                "http://site.test/framed": page(),
                "http://site.test/slow": lambda handler: time.sleep(0.5) or "",  # for all to try
            }
        )
        (scripts.folder / "sitecustomize.py").write_text(MOCK_DNS)
        env = {"PYTHONPATH": str(scripts.folder), "HTTP_PROXY": proxy.origin, "NO_PROXY": ""}
        options = ("--render", "--header", "X-Key: mine", "--exclude", "excluded", "--delay", 0)
        options += ("--auth", f"me:{PASSWORD}", "--no-assets")
        scripts.crawl(f"http://site.test/?api_key={SECRET}", *options, env=env)
        assert select.select([tcp, udp], [], [], 0)[0] == []

    assert scripts.pages() == {"/": "fetched", "/framed": "fetched"}
    own = {each.path.partition("?")[0]: each for each in proxy.requests if "//site." in each.path}
    assert {url.removeprefix("http://site.test") for url in own} == {
        *("/robots.txt", "/", "/linkgraph-probe", "/hop", "/api/me", "/echo", "/slow", "/framed")
    }
    assert own["http://site.test/linkgraph-probe"].path.endswith(f"?api_key={SECRET}")
    assert proxy.paths.count("http://site.test/framed") == 1
    assert {each.headers["X-Key"] for each in own.values()} == {"mine"}
    assert own["http://site.test/api/me"].headers["Cookie"] == "visit=1"
    assert own["http://site.test/framed"].headers["Cookie"] == "visit=1; fresh=2"
    others = [each for each in proxy.requests if "//site." not in each.path]
    assert "http://other.test/count?api_key=REDACTED" in [each.path for each in others]
    assert [each.path.count("REDACTED") for each in others if "X-Key" in each.path] == [3]
    for each in others:
        assert each.path.startswith("http://other.test/count?")
        assert not any(word in f"{each.path}{each.headers}" for word in (SECRET, "mine", "visit"))
    stored = b"".join(zstd.decompress(row[0]) for row in scripts.sql("SELECT zstd FROM Html"))
    assert b"You are REDACTED" in stored
    assert SECRET.encode() not in stored


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.skipif(sys.platform == "win32", reason="it tells processes apart by their arguments")
def test_a_hang_or_a_crash_is_one_error_and_no_browser_outlives_a_kill(scripts, serve):
    started, is_last, is_over = [], threading.Event(), threading.Event()

    def crash(handler):
        for process in psutil.Process(spider.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if "--type=renderer" in " ".join(process.cmdline()):
                    process.kill()
        return ""

    def note_processes(handler):
        started.extend(psutil.Process(spider.pid).children(recursive=True))
        is_last.set()
        return ""

    site = serve(
        {
            "/": page("/hangs", "/crashes", "/polls"),
            "/hangs": "<script>for (;;);</script>",
            "/crashes": "<script src=/crash></script>",
            "/crash": crash,
            "/polls": page("/last", body="<script>fetch('/poll')</script>"),
            "/poll": lambda handler: is_over.wait(60) and None,
            "/last": "<script src=/note></script><script>for (;;);</script>",
            "/note": note_processes,
        }
    )
    options = ("--render", "--timeout", 2, "--per-host", 1, "--order", "breadth")
    with scripts.start("spider", site.url(), *options) as spider:
        try:
            assert is_last.wait(80)
            wait_until(lambda: scripts.pages().get("/polls") == "fetched")
        finally:
            spider.kill()
            is_over.set()
        wait_until(lambda: not any(map(is_running, started)), 60)
        assert spider.communicate()[1].count("\n") <= 2
    assert len(started) > 3
    errors = scripts.pages("error")
    assert errors["/hangs"] == "the page hung for 2 s (--timeout)"
    assert errors["/crashes"] == "the page crashed the browser"
    assert site.paths.count("/hangs") == site.paths.count("/crashes") == 1


@pytest.mark.parametrize(
    ("missing", "command"),
    [
        ("import sys; sys.modules['playwright'] = None", 'pip install ".[render]"'),
        ("import shutil; shutil.which = lambda name: None", "-m playwright install chromium"),
    ],
)
def test_what_is_missing_is_named_before_a_database_is_made(scripts, missing, command):
    (scripts.folder / "sitecustomize.py").write_text(missing)
    env = {"PYTHONPATH": str(scripts.folder), "LINKGRAPH_CHROMIUM": ""}
    message = scripts.crawl("http://127.0.0.1:1/", "--render", env=env, status=1).stderr
    assert command in message
    assert message.count("\n") == 1
    assert not scripts.db.exists()
