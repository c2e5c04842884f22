"""Kills, interrupts, dying workers, full disks and company."""

import itertools
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from random import Random

import psutil
import pytest

import linkgraph
from harness import Scripts, page, wait_until
from linkgraph.store.ledger import Ledger
from random_sites import assert_consistent, random_site, reference_crawl, routes_of

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
SITE = random_site(3, 600)


@pytest.fixture
def server(serve):
    """A site that is slow enough to be caught in mid-crawl."""

    def slowly(route):
        return lambda handler: time.sleep(0.01) or route

    return serve({path: slowly(route) for path, route in routes_of(SITE).items()})


def assert_finishes(scripts, server):
    scripts.run("spider", server.url(), "--per-host", 16, "--quiet")
    assert (scripts.pages(), scripts.links()) == reference_crawl(SITE)
    assert_consistent(scripts)


def stored_lines(scripts):
    return {
        line
        for (line,) in scripts.sql("SELECT id || ' ' || url FROM Pages WHERE state = 'fetched'")
    }


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_kill_9_at_any_moment_loses_nothing_and_leaves_no_worker(scripts, server):
    random = Random(1)
    for round_ in range(8):
        with scripts.start("spider", server.url()) as spider:
            output = spider.stdout.readline() if round_ % 2 else ""
            time.sleep(random.random() * 0.3)
            workers = psutil.Process(spider.pid).children()
            spider.kill()
            output += spider.stdout.read()
        wait_until(lambda: all(map(is_gone, workers)))  # noqa: B023
        if output:
            assert workers
            assert set(output.splitlines()) <= stored_lines(scripts)
    assert_finishes(scripts, server)


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_ctrl_c_does_not_wait_for_a_hung_request(scripts, serve, name):
    release = threading.Event()
    site = serve(
        {
            "/": page("/quick", "/hung"),
            "/quick": page(),
            "/hung": lambda _: release.wait(60) and page(),
        }
    )
    with scripts.start("spider", site.url(), "--timeout", 100, start_new_session=True) as spider:
        printed = {spider.stdout.readline().strip() for _ in range(2)}
        wait_until(lambda: "/hung" in site.paths)
        os.killpg(spider.pid, getattr(signal, name))
        notes = spider.communicate(timeout=20)[1]
    release.set()
    assert spider.returncode == 130
    assert "Interrupted, with 1 page still queued" in notes
    assert "Traceback" not in notes
    assert [path.name for path in scripts.folder.iterdir()] == ["spider.sqlite"]
    assert printed == stored_lines(scripts)


@posix_only
@pytest.mark.parametrize("replaced", [False, True])
def test_a_database_that_goes_away_in_mid_crawl_is_an_error(scripts, serve, server, replaced):
    scripts.run("spider", serve({"/other": page()}).url("/other"), "--db", "other.sqlite")
    with scripts.start("spider", server.url()) as spider:
        spider.stdout.readline()
        if replaced:
            (scripts.folder / "other.sqlite").replace(scripts.db)
        else:
            scripts.db.unlink()
        notes = spider.communicate(timeout=60)[1]
    assert spider.returncode == 1
    assert "deleted, moved or replaced" in notes
    assert not replaced or scripts.pages() == {"/other": "fetched"}


@posix_only
def test_the_api_leaves_signal_handlers_alone(tmp_path, serve):
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before, during = list(map(signal.getsignal, numbers)), []
    site = serve({"/": lambda _: during.extend(map(signal.getsignal, numbers)) or page()})
    linkgraph.spider(site.url(), tmp_path / "crawl.sqlite")
    assert before == during == list(map(signal.getsignal, numbers))


def test_ctrl_c_between_a_page_and_its_links_stores_neither(scripts, server, monkeypatch):
    store_page, calls = Ledger.store_page, itertools.count()

    def interrupted(ledger, page, status, content, followed, nofollow):
        if next(calls) < 30:
            return store_page(ledger, page, status, content, followed, nofollow)
        ledger.db.execute("UPDATE Pages SET state = 'fetched' WHERE id = ?", (page.id,))
        raise KeyboardInterrupt

    monkeypatch.setattr(Ledger, "store_page", interrupted)
    with pytest.raises(KeyboardInterrupt):
        linkgraph.spider(server.url(), scripts.db)
    assert_consistent(scripts)
    assert_finishes(scripts, server)


def test_a_worker_that_dies_is_replaced(scripts, server):
    with scripts.start("spider", server.url(), "--per-host", 4) as spider:
        for _ in range(2):
            for _ in range(20):
                spider.stdout.readline()
            psutil.Process(spider.pid).children()[0].kill()
        spider.communicate(timeout=120)
    assert spider.returncode == 0
    assert (scripts.pages(), scripts.links()) == reference_crawl(SITE)


def test_a_page_that_kills_every_worker_becomes_an_error(scripts, serve):
    def poison(handler):
        for worker in psutil.Process(spider.pid).children():
            worker.kill()

    site = serve({"/": page("/poison", "/fine"), "/poison": poison, "/fine": page()})
    with scripts.start("spider", site.url(), "--per-host", 1) as spider:
        spider.communicate(timeout=120)
    assert scripts.pages("error") == {
        "/": None,
        "/fine": None,
        "/poison": "a worker died during the visit",
    }


@posix_only
def test_a_full_disk_is_named_and_the_crawl_goes_on_later(scripts, server):
    def limit_file_size():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    result = scripts.run("spider", server.url(), preexec_fn=limit_file_size, status=1)
    assert "disk is full" in result.stderr
    assert set() < set(result.stdout.splitlines()) <= stored_lines(scripts)
    assert_finishes(scripts, server)


def obey_file_permissions():
    """Root may write anywhere, unless it gives that up."""
    if os.geteuid() == 0:
        import ctypes

        drop_from_bounding_set, override_permissions = 24, 1
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="drops a Linux capability")
def test_a_read_only_folder_can_be_read_but_not_crawled_into(scripts, serve):
    site = serve({"*": page("/a")})
    scripts.run("spider", site.url())
    before = scripts.db.read_bytes()
    scripts.folder.chmod(0o555)
    try:
        as_user = {"preexec_fn": obey_file_permissions}
        assert site.url("/a") in scripts.run("spdump", **as_user).stdout
        for script, *arguments in (
            ["spider", site.url()],
            ["spider", site.url(), "--db", "new"],
            ["sprank"],
            ["spreset"],
        ):
            assert "read-only" in scripts.run(script, *arguments, status=1, **as_user).stderr
    finally:
        scripts.folder.chmod(0o755)
    assert scripts.db.read_bytes() == before


def test_readers_work_during_a_crawl_and_a_second_spider_is_kept_out(scripts, serve):
    def endless(handler):
        number = int(handler.path[1:] or 0)
        return page("/", f"/{2 * number + 1}", f"/{2 * number + 2}")

    site = serve({"*": endless})
    with scripts.start("spider", site.url(), "--quiet", stderr=subprocess.DEVNULL) as spider:
        try:
            wait_until(lambda: len(site.requests) > 500)
            assert (
                "Another spider is already running"
                in scripts.run("spider", site.url(), status=1).stderr
            )
            assert "not yet fetched" in scripts.run("sprank").stderr
            assert site.url() in scripts.run("spdump", "--limit", 1).stdout
            assert scripts.pages("new_rank")["/"] > 1
            scripts.run("spreset")
            so_far = len(site.requests)
            wait_until(lambda: len(site.requests) > so_far + 100)
        finally:
            spider.kill()
    assert_consistent(scripts)


def test_a_closed_pipe_ends_the_crawl_quietly(scripts, server):
    with scripts.start("spider", server.url()) as spider:
        spider.stdout.readline()
        spider.stdout.close()
        assert spider.stderr.read() == ""
    assert_finishes(scripts, server)


def damaged(path):
    data = bytearray(path.read_bytes())
    data[100:] = b"\xff" * (len(data) - 100)
    path.write_bytes(data)


def with_sql(statement):
    def change(path):
        with sqlite3.connect(path) as db:
            db.executescript(statement)
        db.close()

    return change


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("notes, not a database" * 100), "not a SQLite database"),
        (lambda path: path.unlink() or with_sql("CREATE TABLE Pages (x)")(path), "not a linkgraph"),
        (with_sql("PRAGMA user_version = 99"), "newer linkgraph"),
        (damaged, "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_untouched(scripts, serve, spoil, message):
    site = serve({"/": page()})
    scripts.run("spider", site.url())
    spoil(scripts.db)
    before = scripts.db.read_bytes()
    for script, *arguments in (
        ["spider", site.url()],
        ["sprank"],
        ["spdump"],
        ["spreset"],
        ["spjson"],
    ):
        assert message in scripts.run(script, *arguments, status=1).stderr
    assert [path.read_bytes() for path in scripts.folder.iterdir()] == [before]


def test_only_the_spider_makes_a_database(tmp_path):
    scripts = Scripts(tmp_path / "a folder #1?" if os.name == "posix" else tmp_path / "a #1")
    for script in ("sprank", "spdump", "spreset", "spjson"):
        assert "Run spider.py first" in scripts.run(script, status=1).stderr
    assert (
        "missing"
        in scripts.run("spider", "127.0.0.1:9", "--db", "no/folder.sqlite", status=1).stderr
    )
    assert list(scripts.folder.iterdir()) == []
