import os

import pytest
from hypothesis import HealthCheck, settings

from harness import Scripts, Site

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
