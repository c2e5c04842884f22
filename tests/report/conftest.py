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
