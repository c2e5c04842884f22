import pytest
from map_page import MapPage
from playwright.sync_api import sync_playwright

from in_process import example as example
from in_process import scripts as scripts


@pytest.fixture(scope="package")
def browser(chromium):
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        yield browser


def new_tab(browser, **options):
    options = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"} | options
    return MapPage(browser.new_context(**options).new_page())


@pytest.fixture(scope="package")
def usual_tab(browser):
    """A new tab is a new process, so the tests that need no other screen share this one."""
    return new_tab(browser)


@pytest.fixture
def show(browser, usual_tab):
    """Open a page from its file. A script error or a request to the network fails the test."""
    opened = []

    def open_file(path, **options):
        opened.append(shown := new_tab(browser, **options) if options else usual_tab)
        shown.troubles.clear()
        shown.tab.mouse.move(0, 0)
        shown.tab.goto(path.as_uri())
        return shown

    yield open_file
    for shown in opened:
        for tab in shown.tab.context.pages:
            if tab is not usual_tab.tab:
                tab.close()
    assert [trouble for shown in opened for trouble in shown.troubles] == []


@pytest.fixture
def sky(show, example):
    """The map of the example site."""
    return show(example.folder / "force.html")
