"""A smoke test of the map and the report in Firefox and WebKit."""

import pytest
from other_browsers import firefox, webkit

from harness import wait_until

_PAINTED = """[...document.querySelectorAll("#stage canvas")].filter((canvas) => canvas.width
  && canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)
).length"""


@pytest.mark.parametrize("start", [firefox, webkit])
def test_the_map_and_the_report(start, tmp_path, example, shop):
    with start(tmp_path) as browser:
        browser.open(example.folder / "force.html")
        browser.wait_for_text("#summary", "47 of 47 pages")
        wait_until(lambda: browser.read(_PAINTED) >= 2)  # the pages, and the links
        browser.type("#search", "saturn")
        browser.click("#results li")
        browser.wait_for_text("#panel h2", "Saturn")

        browser.open(shop)
        browser.wait_for_text(".verdict", "11 faults to mend")
        browser.click("#charts-tab")
        browser.wait_for_text(".shown #status", "Working pages")
        assert browser.read("document.querySelector('#status .meter i').offsetWidth") > 50
        browser.click("#findings-tab")
        browser.wait_for_text(".shown h2", "Findings")
        browser.type(".shown input", "stonse")
        browser.wait_for_text(".shown .status", "1 of 7 rows")
        browser.click(".shown .to-map")
        wait_until(lambda: browser.read("document.querySelector('#map-view .status').hidden"))
        browser.enter_frame()
        browser.wait_for_text("#panel h2", "Sharpening Guide")
        wait_until(lambda: browser.read(_PAINTED) >= 2)
