import json
import shutil

import pytest
from map_page import MapPage

from harness import ROOT
from in_process import example as example
from in_process import scripts as scripts


def new_tab(browser, **options):
    options = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"} | options
    return MapPage(browser.new_context(**options).new_page())


@pytest.fixture(scope="module")
def usual_tab(browser):
    """A new tab is a new process, so the tests that need no other screen share this one."""
    return new_tab(browser)


@pytest.fixture
def show(browser, usual_tab):
    """Open a page from its file. A script error or a request to the network fails the test."""
    opened = []

    def open_file(path, fragment="", **options):
        opened.append(shown := new_tab(browser, **options) if options else usual_tab)
        shown.troubles.clear()
        shown.tab.mouse.move(0, 0)
        shown.tab.goto(path.as_uri() + fragment)
        return shown

    yield open_file
    for shown in opened:
        for tab in shown.tab.context.pages:
            if tab is not usual_tab.tab:
                tab.close()
    assert [trouble for shown in opened for trouble in shown.troubles] == []


@pytest.fixture
def show_data(show, example, tmp_path):
    """Open force.html beside a spider.js with this text or data, or beside none."""

    def open_with(data, **options):
        shutil.copytree(
            example.folder / "linkgraph-viewer", tmp_path / "linkgraph-viewer", dirs_exist_ok=True
        )
        shutil.copy(ROOT / "force.html", tmp_path)
        if data is not None:
            text = data if isinstance(data, str) else f"spiderJson = {json.dumps(data)};"
            (tmp_path / "spider.js").write_text(text, "utf-8")
        return show(tmp_path / "force.html", **options)

    return open_with


@pytest.fixture
def phone(show, example):
    """The map of the example site on a touch screen."""
    size = {"width": 390, "height": 720}
    return show(example.folder / "force.html", viewport=size, has_touch=True, is_mobile=True)


@pytest.fixture
def sky(show, example):
    """The map of the example site."""
    return show(example.folder / "force.html")
