"""Worker processes, under the crawl and under `map_in_processes`."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from itertools import count

import psutil
import pytest

from harness import ROOT, page, wait_until
from linkgraph.errors import LinkgraphError
from linkgraph.workers import parallel
from linkgraph.workers.parallel import map_in_processes

NOISE = """
import ctypes, os, sys, threading, time
print("a line", flush=True)
print("no newline", end="")
os.write(1, b"\\x80\\x05\\x95 like a pickle")
if os.name == "posix":
    ctypes.CDLL(None).printf(b"from C")
def chatter(descriptor=os.dup(1)):
    while os.write(descriptor, b"."):
        time.sleep(0.01)
threading.Thread(target=chatter, daemon=True).start()
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "useful_cores", lambda: 2)


@pytest.fixture
def in_workers(tmp_path_factory):
    """The environment in which each worker, and no other process, runs some code as it starts."""

    def environment(code):
        folder = tmp_path_factory.mktemp("site")
        (folder / "sitecustomize.py").write_text(
            f"import sys\nif sys.argv[0] == '-c':\n    exec({code!r})"
        )
        return {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])}

    return environment


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_results_come_in_order_from_several_processes_and_few_batches_are_read_ahead():
    read, before = count(), set(psutil.Process().children())
    # The first is slow, and each is larger than a pipe holds.
    job = "__import__('time').sleep({0} == 0 and 0.2) or ({0}, __import__('os').getpid(), '{1}')"
    batches = (job.format(number, "x" * 100_000) for number in read)
    with closing(map_in_processes(eval, batches)) as results:
        numbers, pids, _ = zip(*(next(results) for _ in range(50)), strict=True)
    assert numbers == tuple(range(50))
    assert len(set(pids) - {os.getpid()}) == 2
    assert next(read) <= 50 + 16
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("size", [0, 1, 2, 17])
def test_every_batch_has_its_result(size):
    assert list(map_in_processes(str, range(size))) == list(map(str, range(size)))


@pytest.mark.parametrize(
    ("job", "kind", "message"),
    [
        ("int('x')", ValueError, "invalid literal"),
        ("__import__('sys').exit('enough')", SystemExit, "enough"),
        ("__import__('threading').Lock()", TypeError, "cannot pickle"),
        ("exec('class Odd(Exception): pass\\nraise Odd(7)')", RuntimeError, "Odd: 7"),
    ],
)
def test_an_exception_is_raised_in_its_turn_with_its_traceback(job, kind, message):
    results = map_in_processes(eval, ["1", "2", job, "4"])
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(kind, match=message) as raised:
        next(results)
    assert "Traceback" in raised.value.__notes__[-1]


def test_a_death_is_an_error():
    with pytest.raises(LinkgraphError, match="worker process died"):
        list(map_in_processes(os._exit, [1, 1]))


@pytest.mark.parametrize("ending", ["kill", "Ctrl-C"] if os.name == "posix" else ["kill"])
def test_busy_workers_end_with_a_program_that_has_no_main_guard(tmp_path, in_workers, ending):
    (tmp_path / "program.py").write_text(
        """from linkgraph.workers import parallel
parallel.useful_cores = lambda: 2
open("runs", "a").write("once")
for result in parallel.map_in_processes(exec, ["", "", "while True: pass", "while True: pass"]):
    print(result, flush=True)"""
    )
    with subprocess.Popen(
        [sys.executable, "program.py"],
        cwd=tmp_path,
        env=os.environ | in_workers(NOISE),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as program:
        assert [program.stdout.readline() for _ in range(2)] == ["None\n"] * 2
        workers = psutil.Process(program.pid).children(recursive=True)
        program.kill() if ending == "kill" else os.killpg(program.pid, signal.SIGINT)
        notes = program.communicate(timeout=30)[1]
    assert len(workers) >= 2
    wait_until(lambda: all(map(is_gone, workers)))
    assert notes.count("Traceback") == (ending == "Ctrl-C")
    assert (tmp_path / "runs").read_text() == "once"


def test_a_crawl_goes_on_whatever_its_workers_print(scripts, serve, in_workers):
    site = serve({"/": page("/a"), "/a": page()})
    result = scripts.run("spider", site.url(), env=in_workers(NOISE), timeout=30)
    assert result.stdout.split() == ["1", site.url(), "2", site.url("/a")]


def test_a_bug_that_a_page_brings_out_is_that_pages_error(scripts, serve, in_workers):
    code = """
from linkgraph.web.visit import Visitor
def fetch(self, request, on_sent, fetch=Visitor.fetch):
    return int(request.url[-3:]) if request.url.endswith("odd") else fetch(self, request, on_sent)
Visitor.fetch = fetch"""
    site = serve({"/": page("/odd", "/fine"), "/fine": page()})
    scripts.run("spider", site.url(), env=in_workers(code))
    assert scripts.pages("error") == {
        "/": None,
        "/fine": None,
        "/odd": "internal error: ValueError: invalid literal for int() with base 10: 'odd' "
        "(<string>, line 4)",
    }


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("sys.modules['turbohtml'] = None", "The package turbohtml is not installed"),
        ("import os; os._exit(7)", "end as they start, with exit status 7"),
    ],
)
def test_workers_that_cannot_start_say_why_and_fail_no_page(
    scripts, serve, in_workers, code, message
):
    site = serve({"/": page()})
    result = scripts.run("spider", site.url(), "--retries", 0, env=in_workers(code), status=1)
    assert message in result.stderr
    assert scripts.pages() == {"/": "queued"}
