import pytest

from harness import Site


@pytest.fixture(scope="module")
def site():
    """One server for a module's single visits. Each test sets the routes that it asks for."""
    site = Site()
    yield site
    site.stop()
