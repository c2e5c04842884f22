"""Random sites, and a slow, obvious crawl to hold the real one against."""

from collections import deque
from random import Random

from harness import Reply, page, redirect


def random_site(seed, size):
    """A map from path to a list of links, or to the path that it redirects to."""
    random = Random(seed)
    paths = ["/", *(f"/{n}" for n in range(1, size))]
    targets = [*paths, "/missing", "/file"]
    site = {path: random.choices(targets, k=random.choice([0, 1, 2, 3, 5])) for path in paths}
    site |= {path: random.choice(targets) for path in paths[1:] if random.random() < 0.2}
    site["/"] = random.choices(paths, k=4)
    return site


def routes_of(site):
    routes = {
        path: redirect(to) if isinstance(to, str) else page(*to, title=path[1:])
        for path, to in site.items()
    }
    return routes | {"/file": Reply("{}", headers={"Content-Type": "application/json"})}


def reference_crawl(site, limit=None):
    """The state of each page, and the links, by plain breadth-first search."""
    states, links, queue = {}, set(), deque([("/", 0)])
    while queue:
        path, depth = queue.popleft()
        if path in states:
            continue
        found = site.get(path)
        if limit is not None and depth > limit:
            states[path] = "queued"
        elif found is None:
            states[path] = "file" if path == "/file" else "error"
        elif isinstance(found, str):
            states[path] = "error" if _is_in_loop(site, path) else "redirect"
            queue.appendleft((found, depth))
        else:
            states[path] = "fetched"
            links |= {(path, target) for target in found if target != path}
            queue.extend((target, depth + 1) for target in found)
    return states, links


def _is_in_loop(site, path):
    hop = path
    for _ in site:
        hop = site.get(hop)
        if not isinstance(hop, str) or hop == path:
            break
    return hop == path


def assert_consistent(scripts):
    assert scripts.sql("PRAGMA integrity_check") == [("ok",)]
    assert scripts.sql("PRAGMA foreign_key_check") == []
    assert not scripts.sql(
        """SELECT url FROM Pages
           WHERE outgoing_links != (SELECT count(*) FROM Links WHERE from_id = id)
              OR (state = 'fetched') != (id IN (SELECT page_id FROM Html))"""
    )
