"""Serve the example site on loopback. Run this file to browse it, or to crawl it yourself."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SITE = Path(__file__).resolve().parent / "site"
MOVED = {"/telescopes.html": "/gear/choosing-a-telescope.html"}


@contextmanager
def serving(port: int = 0) -> Iterator[str]:
    """Yield the site's base URL, such as `http://127.0.0.1:8000/`. Port 0 is any free one."""
    with ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield _base_url(server.server_port)
        finally:
            server.shutdown()


class _Handler(SimpleHTTPRequestHandler):
    """Files, and the three answers that a static folder cannot give."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        base = _base_url(self.connection.getsockname()[1])
        if self.path in MOVED:
            self._reply(HTTPStatus.MOVED_PERMANENTLY, {"Location": MOVED[self.path]})
        elif self.path == "/robots.txt":
            robots = f"User-agent: *\nAllow: /\nSitemap: {base}sitemap.xml\n"
            self._reply(HTTPStatus.OK, {"Content-Type": "text/plain"}, robots)
        elif self.path == "/sitemap.xml":
            self._reply(HTTPStatus.OK, {"Content-Type": "application/xml"}, _sitemap(base))
        else:
            super().do_GET()

    def _reply(self, status: HTTPStatus, headers: dict[str, str], text: str = "") -> None:
        body = text.encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet."""


def _base_url(port: int) -> str:
    return f"http://127.0.0.1:{port}/"


def _sitemap(base: str) -> str:
    paths = sorted(file.relative_to(SITE).as_posix() for file in SITE.rglob("*.html"))
    urls = "".join(
        f"<url><loc>{base}{path.removesuffix('index.html')}</loc></url>\n" for path in paths
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{urls}</urlset>\n'
    )


if __name__ == "__main__":
    with serving(8000) as url, suppress(KeyboardInterrupt):
        print(f"Serving {url} until Ctrl-C.", flush=True)
        threading.Event().wait()
