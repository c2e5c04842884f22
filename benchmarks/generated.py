"""A made-up site of any size, as a server and as a finished crawl.

Each page links to the next two of a binary tree, so that all can be reached, and to others: most
of them near it, as in a section, and some anywhere, with a few pages drawing most of those.
"""

import asyncio
import sys
from contextlib import closing
from pathlib import Path
from random import Random

from benchmarks.setup import PROBE
from linkgraph.store.database import connect, writing
from linkgraph.store.schema import create_tables
from linkgraph.web.page import compressor, digest_of

LINKS_A_PAGE = 10
_PROSE = "<p>Nothing on this page matters but its links, which lead to other pages.</p>" * 20


def path_of(number: int) -> str:
    return f"/section-{number // 1000}/page-{number}.html" if number else "/"


def links_of(number: int, pages: int) -> list[int]:
    random = Random(number).random
    links = {child for child in (2 * number + 1, 2 * number + 2) if child < pages}
    while len(links) < min(LINKS_A_PAGE, pages - 1):
        is_near = random() < 0.6
        links.add(int(number + 200 * random() - 100 if is_near else pages * random() ** 3) % pages)
        links.discard(number)
    return sorted(links)


def html_of(number: int, links: list[int], fragment: str = "") -> bytes:
    anchors = "".join(f'<li><a href="{path_of(each)}{fragment}">Page {each}</a>' for each in links)
    return f"<!doctype html><title>Page {number}</title>{_PROSE}<ul>{anchors}</ul>".encode()


def write_crawl(path: Path, pages: int, *, faulty: bool = False) -> None:
    """What a crawl of the site would store. If `faulty`, each link is to a missing anchor."""
    origin, compress = "http://generated.test", compressor.compress
    with closing(connect(path, create=True)) as db:
        with writing(db):
            create_tables(db)
            db.execute("INSERT INTO Webs VALUES (?)", (f"{origin}/",))
            db.execute("INSERT INTO Starts VALUES (1, ?, 'public', NULL)", (f"{origin}/",))
            for number in range(pages):
                links = links_of(number, pages)
                html = html_of(number, links, f"#gone-{number}" if faulty else "")
                db.execute(
                    """INSERT INTO Pages (id, url, state, status, title, outgoing_links)
                       VALUES (?, ?, 'fetched', 200, ?, ?)""",
                    (number + 1, origin + path_of(number), f"Page {number}", len(links)),
                )
                db.execute(
                    "INSERT INTO Html (page_id, digest, content_type, zstd) VALUES (?, ?, ?, ?)",
                    (number + 1, digest_of(html), "text/html", compress(html)),
                )
                db.execute(
                    "INSERT INTO Links SELECT ?, value + 1, 0 FROM json_each(?)",
                    (number + 1, str(links)),
                )
        db.execute("PRAGMA journal_mode = WAL")


def reply_to(request: bytes, pages: int) -> bytes:
    path = request.split(b" ", 2)[1]
    status, body = b"404 Not Found", b""
    if path != b"/robots.txt" and PROBE.encode() not in path:
        number = int(path.rpartition(b"-")[2][:-5] or 0)
        status, body = b"200 OK", html_of(number, links_of(number, pages))
    head = b"HTTP/1.1 %s\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n"
    return head % (status, len(body)) + body


async def serve(port: int, pages: int) -> None:
    class Server(asyncio.Protocol):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            assert isinstance(transport, asyncio.Transport)
            self.write = transport.write

        def data_received(self, data: bytes) -> None:
            self.write(reply_to(data, pages))  # on loopback a request arrives in one piece

    server = await asyncio.get_running_loop().create_server(Server, "127.0.0.1", port)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), int(sys.argv[2])))
