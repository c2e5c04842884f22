import shutil

import pytest
from asking import COFFEE
from auditing import titled

from harness import Site
from in_process import QuickScripts
from in_process import scripts as scripts


@pytest.fixture
def crawled(scripts, serve):
    def crawl(routes, *arguments):
        site = serve(titled(routes))
        scripts.crawl(site.url(), "--retries", 0, *arguments)
        return site

    return crawl


@pytest.fixture(scope="session")
def coffee_file(tmp_path_factory):
    site, scripts = Site(COFFEE), QuickScripts(tmp_path_factory.mktemp("coffee"))
    try:
        scripts.crawl(site.url(), "--order", "breadth", "--per-host", 1)
    finally:
        site.stop()
    scripts.run("sprank")
    return scripts.db


@pytest.fixture
def coffee(scripts, coffee_file):
    """The scripts, with the coffee site crawled and ranked. Its server is gone."""
    shutil.copy(coffee_file, scripts.db)
    return scripts
