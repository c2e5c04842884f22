"""A real Dask scheduler and two worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import pairwise

import pytest

from harness import ROOT, Reply, page, wait_until
from linkgraph.web.messages import Batch, ClientSettings, Purpose, Request
from linkgraph.workers.cluster import ClusterWorkers
from random_sites import assert_consistent, random_site, reference_crawl, routes_of

IMPATIENT = "from linkgraph.workers import cluster; cluster._CONNECT_SECONDS = 1"


@contextmanager
def running_cluster(folder):
    found = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            log = stack.enter_context((folder / f"{time.monotonic_ns()}.log").open("w"))
            process = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", found],
                    cwd=folder,
                    env=os.environ | {"PYTHONPATH": str(ROOT)},
                    stderr=log,
                )
            )
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        wait_until(
            lambda: sum("Registered to" in log.read_text() for log in folder.glob("*.log")) == 2, 90
        )
        yield json.loads(found.read_text())["address"], scheduler, workers


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """A cluster that its tests leave unharmed."""
    with running_cluster(tmp_path_factory.mktemp("dask")) as (address, _, _):
        yield address


@pytest.fixture
def own_cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


def test_pages_are_rendered_on_the_workers(scripts, serve, address, chromium):
    site = serve({"/": "<body><script>document.write('<a href=/a>a</a>')</script>", "/a": page()})
    scripts.crawl(site.url(), "--render", "--cluster", address)
    assert scripts.pages() == {"/": "fetched", "/a": "fetched"}


def first_running(code, folder):
    """The environment in which a script runs some code before its own."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])}


def test_a_killed_worker_changes_nothing_and_a_lost_scheduler_is_named(scripts, serve, own_cluster):
    address, scheduler, workers = own_cluster
    site = random_site(3, 60)

    def slowly(route):
        return lambda handler: time.sleep(0.2) or route

    server = serve({path: slowly(route) for path, route in routes_of(site).items()})
    options = ("--cluster", address, "--per-host", 6, "--delay", 0.05)
    with scripts.start("spider", server.url(), *options) as spider:
        wait_until(lambda: len(server.requests) > 15, 90)
        workers[0].kill()
        output, notes = spider.communicate(timeout=120)
    assert spider.returncode == 0, notes
    assert "Traceback" not in notes
    assert (scripts.pages(), scripts.links()) == reference_crawl(site)
    assert len(output.splitlines()) == len(set(output.splitlines()))
    assert len(server.paths) > len(set(server.paths)), "the killed worker had pages under way"
    times = [request.time for request in server.requests]
    # One late thread in this server can shorten one gap, but not several together.
    assert min(later - earlier for earlier, later in pairwise(times[::6])) > 6 * 0.05 - 0.1
    assert_consistent(scripts)

    scripts.db.unlink()
    site = serve({"*": page(*(f"/{n}" for n in range(300)))})
    env = first_running(IMPATIENT, scripts.folder)
    options = ("--cluster", address, "--delay", 0.2)
    with scripts.start("spider", site.url(), *options, env=env) as spider:
        spider.stdout.readline()
        scheduler.kill()
        notes = spider.communicate(timeout=120)[1]
    assert spider.returncode == 1
    assert "Lost the Dask scheduler" in notes
    assert "Traceback" not in notes
    assert "error" not in scripts.pages().values()


def test_headers_and_cookies_reach_the_workers(scripts, serve, address):
    site = serve(
        {
            "/": Reply(page(*(f"/{n}" for n in range(300))), headers={"Set-Cookie": "a=b"}),
            "*": page(),
        }
    )
    scripts.crawl(site.url(), "--cluster", address, "--header", "X-Token: t", "--pages", 20)
    assert {(each.headers["Cookie"], each.headers["X-Token"]) for each in site.requests[2:]} == {
        ("a=b", "t")
    }


def test_a_worker_with_another_version_is_named(scripts, serve, address):
    env = first_running("import linkgraph; linkgraph.__version__ = '0.0'", scripts.folder)
    result = scripts.crawl(serve().url(), "--cluster", address, env=env, status=1)
    assert "cannot run linkgraph 0.0: it has version" in result.stderr


def test_the_address_guard_holds_on_the_workers(serve, address):
    inside = serve({"/": page()})
    request = Request(inside.url(), Purpose.STATUS, {}, guarded=True, folder=None)
    with closing(
        ClusterWorkers(address, ClientSettings("test", 5, 1, None, False, False))
    ) as workers:
        workers.submit(Batch(1, [request], None))
        events = []
        wait_until(lambda: events.extend(workers.collect(0.1)) or events)
    assert "private or loopback" in events[0].visits[0].error
    assert inside.requests == []


def test_an_unreachable_scheduler_is_named(scripts, serve):
    site = serve()
    site.stop()
    env = first_running(IMPATIENT, scripts.folder)
    result = scripts.crawl(site.url(), "--cluster", f"127.0.0.1:{site.port}", env=env, status=1)
    assert "Cannot reach a Dask scheduler" in result.stderr
    assert not scripts.db.exists()


def test_a_missing_extra_is_named(scripts, tmp_path):
    env = first_running("import sys; sys.modules['distributed'] = None", tmp_path)
    assert (
        '".[cluster]"'
        in scripts.crawl("127.0.0.1:9", "--cluster", "127.0.0.1:9", env=env, status=1).stderr
    )
