import pytest
from shop import build_shop

from in_process import QuickScripts
from in_process import example as example
from in_process import scripts as scripts


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The report on a built folder, against an earlier build. Do not change it."""
    folder = tmp_path_factory.mktemp("private-folder")
    new, old = build_shop(folder / "new"), build_shop(folder / "old", is_old=True)
    scripts = QuickScripts(folder / "work")
    options = "--base-url", "https://shop.test/", "--baseline", old, "--html", "report.html"
    scripts.run("spaudit", new, *options, status=1)
    return scripts.folder / "report.html"


@pytest.fixture(scope="module")
def desktop(browser):
    return browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")


@pytest.fixture
def show(browser, desktop):
    """Open a report at a view. A script error, an alert or a request fails the test."""
    tabs, troubles = [], []

    def open_file(path, view="", **options):
        tabs.append(tab := (browser.new_context(**options) if options else desktop).new_page())
        tab.on("pageerror", troubles.append)
        tab.on("dialog", troubles.append)
        tab.on("request", lambda each: each.url.startswith("http") and troubles.append(each))
        tab.goto(f"{path.as_uri()}#{view}")
        return tab

    yield open_file
    for tab in tabs:
        tab.close()
    assert troubles == []
