import os

import pytest
from map_page import MapPage
from playwright.sync_api import sync_playwright

from benchmarks.chromium import HOW_TO_GET_ONE, find_chromium
from example.serve import serving
from harness import Scripts


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The example site, still being served, crawled, ranked and mapped. Do not change it."""
    scripts = Scripts(tmp_path_factory.mktemp("example"))
    with serving() as scripts.url:
        scripts.crawl(scripts.url, "--sitemap")
        scripts.run("sprank")
        scripts.run("spjson")
        yield scripts


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = find_chromium(playwright)
        if chromium is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(HOW_TO_GET_ONE)
        with playwright.chromium.launch(executable_path=chromium) as browser:
            yield browser


@pytest.fixture
def show(browser):
    """Open a page from its file. A script error or a request to the network fails the test."""
    opened = []

    def open_file(path, **options):
        options = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"} | options
        opened.append(MapPage(browser.new_context(**options).new_page(), path))
        return opened[-1]

    yield open_file
    for page in opened:
        page.tab.context.close()
    assert [trouble for page in opened for trouble in page.troubles] == []


@pytest.fixture
def sky(show, example):
    """The map of the example site."""
    return show(example.folder / "force.html")
