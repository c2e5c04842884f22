import os
import ssl

import pytest
import trustme
from hypothesis import HealthCheck, settings

from harness import Scripts, Site, do_without
from linkgraph.errors import LinkgraphError
from linkgraph.web.render.finding import find_browser

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No test may leave this machine through a proxy that the developer happens to use.
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]

# The tests start thousands of interpreters, which should not each compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The scripts show every warning, and `Scripts.run` fails on those from our own code.
os.environ["PYTHONWARNINGS"] = "default"


def pytest_xdist_auto_num_workers():
    """Many tests wait for a delay or a retry, so one more worker than cores is quickest."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(scope="session")
def chromium():
    """The browser's program."""
    try:
        return find_browser()
    except LinkgraphError as error:
        do_without(str(error))


@pytest.fixture(scope="module")
def browser(chromium):
    """For a module only: while Playwright runs, its thread can start no other event loop."""
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        yield browser


@pytest.fixture
def scripts(tmp_path):
    """The scripts, run in an empty folder."""
    return Scripts(tmp_path)


@pytest.fixture
def serve():
    """Start real sites on loopback: `serve({"/": page("/a"), "/a": page()})`."""
    sites = []

    def start(routes=None, **options):
        sites.append(Site(routes, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.stop()


@pytest.fixture
def serve_tls(serve, tmp_path):
    """Start https sites, whose authority is in ca.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def start(routes, name="127.0.0.1", **dates):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name, **dates).configure_cert(context)
        return serve(routes, tls=context)

    return start
