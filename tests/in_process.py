"""Fixtures for the tests of what reads a crawl. A conftest.py imports those that it wants."""

import gc
import io
import json
import signal
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

import pytest

from example.serve import serving
from harness import Scripts
from linkgraph import commands


class QuickScripts(Scripts):
    """Runs a script's own entry point in this process, which has numpy and scipy loaded already.

    Loading those costs far more than any question about a small site. `start` and `in_terminal`
    still make a process.
    """

    def run(self, script, *arguments, input="", status=0):
        stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(2))
        argv = [f"{script}.py", *map(str, arguments)]
        stdin = io.TextIOWrapper(io.BytesIO(input.encode()), "utf-8")
        with (
            chdir(self.folder),
            redirect_stdout(stdout),
            redirect_stderr(stderr),
            patch.multiple(sys, argv=argv, stdin=stdin),
            # What a script sets for the rest of its life must not outlast it here.
            patch.multiple(gc, freeze=lambda: None, set_threshold=lambda *limits: None),
            patch.object(signal, "signal", lambda number, handler: signal.getsignal(number)),
        ):
            try:
                code = commands.run(script)
            except SystemExit as stop:  # from argparse
                code = stop.code
        printed, notes = (stream.detach().getvalue().decode() for stream in (stdout, stderr))
        assert status in (None, code), (code, notes)
        return subprocess.CompletedProcess(argv, code, printed, notes)


@pytest.fixture
def scripts(tmp_path):
    return QuickScripts(tmp_path)


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The example site, still being served, crawled, ranked and mapped. Do not change it."""
    scripts = QuickScripts(tmp_path_factory.mktemp("example"))
    with serving() as scripts.url:
        scripts.crawl(scripts.url, "--sitemap")
        scripts.run("sprank")
        scripts.run("spjson")
        yield scripts


def read_spider_js(folder):
    text = (folder / "spider.js").read_text("utf-8").strip()
    assert text.startswith("spiderJson = {") and text.endswith("};")
    return json.loads(text.removeprefix("spiderJson = ")[:-1], parse_constant=_not_json)


def _not_json(name):
    raise AssertionError(f"{name} is not JSON")
