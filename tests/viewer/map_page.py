"""force.html in a real browser."""

from base64 import b64encode
from itertools import combinations

_AT_REST = "!stage.frame && linkLayer.view && !linkLayer.painting && !stage.jobs"


def basic(urls, links=(), titles=()):
    """Only the fields that every spider.js has, and titles if given."""
    nodes = [
        {"id": at + 1, "url": url, "weight": 1, "rank": 19 / (at + 1), "pagerank": 2 / (at + 1)}
        for at, url in enumerate(urls)
    ]
    for node, title in zip(nodes, titles, strict=False):
        node["title"] = title
    return {"nodes": nodes, "links": [{"source": a, "target": b, "value": 1} for a, b in links]}


class MapPage:
    """The map is a canvas, so this asks its scripts where they drew things."""

    def __init__(self, tab):
        self.tab, self.troubles = tab, []
        tab.set_default_timeout(20_000)
        tab.on("pageerror", lambda error: self.troubles.append(str(error)))
        tab.on("request", self._check_offline)

    def _check_offline(self, request):
        if request.url.startswith("http"):
            self.troubles.append(request.url)

    def read(self, script, argument=None):
        """Evaluate a script once all has been drawn."""
        self.tab.evaluate(
            "new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame))"
        )
        self.tab.wait_for_function(_AT_REST)
        return self.tab.evaluate(script, argument)

    def discs(self):
        """The marks in view, by name, in the window's coordinates."""
        return self.read(
            """() => { const { left, top } = byId("stage").getBoundingClientRect();
              return Object.fromEntries(stage.discs.map(({ x, y, radius, mark }) =>
                [mark.name, { x: x + left, y: y + top, radius }])); }"""
        )

    def point(self, name):
        disc = self.discs()[name]
        return disc["x"], disc["y"]

    def boxes(self):
        """The labels drawn, each with its mark's name, in the window's coordinates."""
        return self.read(
            """() => { const { left, top } = byId("stage").getBoundingClientRect();
              return stage.labels.map(({ mark, x, y, ...box }) =>
                ({ ...box, x: x + left, y: y + top, name: mark?.name })); }"""
        )

    def selected(self):
        """The panel's heading, or None."""
        return self.read("byId('panel').querySelector('h2')?.textContent")

    def focused(self):
        return self.read("document.activeElement.id || document.activeElement.textContent")

    def labels(self):
        """The text of each label drawn, having checked that none overlap."""
        boxes = [box for box in self.boxes() if not box.get("isNumber")]
        for a, b in combinations(boxes, 2):
            apart_x = abs(a["x"] - b["x"]) >= (a["width"] + b["width"]) / 2
            assert apart_x or abs(a["y"] - b["y"]) >= (a["height"] + b["height"]) / 2, (a, b)
        return [" ".join(box["lines"]) for box in boxes]

    def pixel(self, name):
        """The colour and opacity painted a little above a mark's centre."""
        return self.read(
            """(name) => {
              const { x, y, radius } = stage.discs.find((disc) => disc.mark.name === name);
              const pen = byId("map").getContext("2d");
              return [...pen.getImageData(x, y - radius * 0.4, 1, 1).data]; }""",
            name,
        )

    def link_ink(self):
        return self.read(
            """() => { const pen = document.querySelector("canvas.links").getContext("2d");
              const { data } = pen.getImageData(0, 0, camera.width, camera.height);
              return data.reduce((ink, value, at) => ink + (at % 4 === 3) * value, 0); }"""
        )

    def saved_pixels(self, points):
        """Save a PNG, and read it at the points that the body of a function returns."""
        self.read("0")
        with self.tab.expect_download() as download:
            self.tab.click("#save")
        picture = download.value.path().read_bytes()
        assert picture.startswith(b"\x89PNG") and download.value.suggested_filename.endswith(".png")
        return self.read(
            """async ([url, points]) => {
              const image = await createImageBitmap(await (await fetch(url)).blob());
              const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
              pen.drawImage(image, 0, 0);
              return points.map(([x, y]) => [...pen.getImageData(2 * x, 2 * y, 1, 1).data]); }""",
            [
                f"data:image/png;base64,{b64encode(picture).decode()}",
                self.read(f"() => {{ {points} }}"),
            ],
        )

    def texts(self, selector):
        return self.tab.locator(selector).all_text_contents()

    def drag(self, start, right, down):
        self.tab.mouse.move(*start)
        self.tab.mouse.down()
        self.tab.mouse.move(start[0] + right, start[1] + down, steps=3)
        self.tab.mouse.up()
