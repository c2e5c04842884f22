"""A small crawled site to ask questions of, and networkx's opinion of it."""

import json

import networkx as nx

from harness import Reply, path_of, redirect


def article(title, body):
    return f"""<!doctype html><title>{title} | Bean There</title>
        <nav><a href="/">Home</a> <a href="/privacy">Privacy</a></nav>
        <main><h1>{title}</h1>{body}</main>
        <footer>Roasted in Leith. <a href="/privacy">Privacy policy</a></footer>"""


COFFEE = {
    "/": article(
        "Coffee at home",
        """<p>Start with <a href="/guides/beans.html">choosing beans</a>, then a
           <a href="/old-grinders">burr grinder</a>. In summer we drink cold brew all day.
           <p>Try <a href="/guides/espresso.html" rel="nofollow">espresso</a> or
           <a href="https://elsewhere.test/shop">a shop</a>.""",
    ),
    "/guides/beans.html": article(
        "Beans",
        """<p>Dark beans suit <a href="espresso.html#dose">a short shot</a>. Coarse ones make
           good Cold Brew, too. <a href="/menu.pdf"><img src="m.png" alt="Our menu"></a>""",
    ),
    "/old-grinders": redirect("/guides/grinders.html", 301),
    "/guides/grinders.html": article(
        "Grinders",
        """<h2>For cold brew and more</h2><pre>grind for cold brew today</pre>
           <p>Weigh the <a href="beans.html">beans</a>;
           see <a href="/gone">our cold brew tips</a>.""",
    ),
    "/guides/espresso.html": article(
        "Espresso",
        """<p id="dose">Espresso is not <a href="cold-brew.html">cold brew</a>, said the café's
           barista. Espresso needs pressure: 咖啡机很贵.""",
    ),
    "/guides/cold-brew.html": article("Cold brew", "<p>Steep overnight in C++ &amp; water."),
    "/privacy": article("Privacy", "<p>We keep no secrets."),
    "/menu.pdf": Reply(b"%PDF", headers={"Content-Type": "application/pdf"}),
}


def ask(scripts, *arguments, **options):
    """The rows of a query, with paths for URLs."""
    rows = json.loads(scripts.run("spquery", *arguments, "--format", "json", **options).stdout)
    return [
        {
            name: path_of(cell) if str(cell).startswith("http://127.0.0.1") else cell
            for name, cell in row.items()
        }
        for row in rows
    ]


def column(rows, name):
    return [row[name] for row in rows]


def coffee_graph(content=False):
    """The site's graph, written out from its HTML."""
    beans, grinders = "/guides/beans.html", "/guides/grinders.html"
    espresso, cold_brew = "/guides/espresso.html", "/guides/cold-brew.html"
    graph = nx.DiGraph(
        {
            "/": [beans, grinders],
            beans: [espresso, "/menu.pdf"],
            grinders: [beans, "/gone"],
            espresso: [cold_brew],
            "/privacy": [],
        }
    )
    if not content:
        graph.add_edge("/", espresso)
        pages = ("/", beans, grinders, espresso, cold_brew, "/privacy")
        graph.add_edges_from((a, b) for a in pages for b in ("/", "/privacy") if a != b)
    return graph


def pagerank(graph, damping=0.85, start_from=()):
    personalization = dict.fromkeys(start_from, 1) or None
    ranks = nx.pagerank(graph, damping, personalization, max_iter=100_000, tol=1e-14)
    return {node: rank * len(graph) for node, rank in ranks.items()}
