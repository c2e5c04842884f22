"""Apps that scripts build, in a real browser. One takes seconds to start, so crawls are shared."""

import json
import time
from itertools import pairwise

import pytest

from harness import Reply, path_of, redirect
from linkgraph.web.urls import RoutedBase

pytestmark = pytest.mark.usefixtures("chromium")


def script(code):
    return Reply(code, headers={"Content-Type": "text/javascript"})


def data(value, status=200):
    return Reply(json.dumps(value), status, {"Content-Type": "application/json"})


# In German, so that no English word can help.
HISTORY_APP = """
const links = (...hrefs) => hrefs.map((to) => `<a href="${to}">zu ${to}</a>`).join("");
const show = (html) => (app.innerHTML = `<nav>${links("/")}</nav>${html}`);
const get = (url, options) => fetch(url, options).then((r) => (r.ok ? r.json() : Promise.reject()));
const [, first, second] = location.pathname.split("/");
const views = {
  "": () => show(`<h1 id="r${Math.random()}">Start</h1><img src=/logo.png>` + links(
    "/dinge/eins", "/dinge/weg", "/kaputt", "/fehlt", "/alt", "/fort", "/umzug", "/spaet",
    "/schatten", "/suche", "/extra", "/reiter", "/reiter/erster", "/wer/anna", "/sicht", "/a.pdf",
    "/nummer/7", "/bericht", "/notiz/kurz", "/folie/1", "/folie/feld", "/folie/post", "/name/otto",
    "/lager/weg", "/geduld")),
  dinge: () => get(`/api/${second}`).then(
    (thing) => show(`<h1>${thing.name}</h1>${links(...thing.links)}`),
    () => show("<h1>Hoppla</h1><p>Das ging schief.")),
  nummer: () => /^\\d+$/.test(second)
    ? get(`/api/${second}`).catch(() => show("<h1>Nummer</h1><p>Leider nicht.<p>Bis bald."))
    : show("<h1>Keine Nummer</h1>"),
  bericht: () => (show("<h1>Bericht</h1>Lädt"), import("/api/diagramm.js")),
  notiz: () => (get(`/api/notiz/${second}`), show(second == "kurz" ? "Kurz." : "Keine Notiz")),
  folie() {
    if (second == "post") get("/inhalt", { method: "POST", body: "seite=3" });
    show(`<p>Folie</p><a href="/folie/${second == 1 ? "feld" : 1}">weiter</a>`);
    if (second == "feld") app.append(document.createElement("input"));
  },
  lager: () => (history.replaceState(null, "", "/lager/not-found"), show("Ausverkauft")),
  async geduld() {
    const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
    (function spin() { setTimeout(spin); })();
    await new Promise((onload) => Object.assign(new Image(), { onload, src: "/logo.png" }));
    await app.animate({ opacity: [0, 1] }, 300).finished;
    for (const start = new Date(); new Date() - start < 900; ) await sleep(100);
    while (!(await get("/api/fertig"))) await sleep(100);
    show(links("/extra"));
    setInterval(() => get("/api/neues"), 50);
  },
  kaputt: () => get("/api/kaputt").catch(() => show("<p>Bitte später.")),
  alt: () => (history.replaceState(null, "", "/extra"), views.extra()),
  fort: () => (location.href = "/suche"),
  spaet() {
    const opening = indexedDB.open(`${Date.now()}`), now = () => new Event("").timeStamp;
    opening.onupgradeneeded = () => {  // as slow as on a busy machine
      const store = opening.result.createObjectStore("s"), end = now() + 1500;
      (function read() { if (now() < end) store.get(1).onsuccess = read; })();
    };
    opening.onsuccess = () =>
      setTimeout(() => import("/teil.js").then((part) => show(part.html)), 900);
  },
  schatten() {
    show(`<p id=host>${links("/wer/slot")}`);
    host.attachShadow({ mode: "open" }).innerHTML = `${links("/wer/schatten")}<slot></slot>`;
  },
  suche: () => get("/graphql", { method: "POST", body: '{"query": "{ wer }"}' }).then((to) => {
    history.replaceState(null, "", "?seite=1");
    show(`<h1>Suche</h1>${links(to)}`);
  }),
  extra: () => (show("<h1>Extra</h1>"), get("/api/kommentare"), setInterval(() => {}, 1)),
  reiter: () => show(`<h1>Reiter ${second === "zweiter" ? 2 : 1}</h1>`),
  name: () => show(`<h1>${second}</h1>`),
  wer: () => show(`<h1>Profil ${second}</h1>`),
  sicht() {
    show("<h1>Sicht</h1>");
    new IntersectionObserver(() => show(links("/wer/sicht"))).observe(app);
    setTimeout(() => (location.href = "/wer/danach"), 1500);
  },
};
const missing = () => get(`/api/hilfe?${first}`).then(
  () => show(`<h1>Nichts da</h1><p>„${first}“ gibt es nicht.
    <p>${location.pathname} ${document.cookie}`),
  () => show("Störung"));
get("/api/ich").catch(() => {}).then(views[first] ?? missing).then(() => {
  document.cookie = `besucht=${first}; path=/`;
});
"""


def test_history_routes_are_pages_and_a_refresh_sees_their_data_change(scripts, serve):
    shell = "<div id=app></div><noscript><a href=/nie>x</a></noscript><script src=/app.js></script>"

    def first_time(path, reply, later):
        return {path: lambda handler: reply if site.paths.count(path) <= 1 else later}

    site = serve(
        {
            **first_time("/api/fertig", data(False), data(True)),
            **first_time("/api/hilfe?linkgraph-probe", data(None, 503), data(None)),
            "/api/hilfe?fehlt": data(None),
            "/api/neues": lambda handler: time.sleep(0.4) or data(None),
            "*": lambda handler: (
                data(None, 404)
                if handler.path.startswith("/api/")
                else Reply(status=304)
                if "If-None-Match" in handler.headers
                else Reply(shell, headers={"ETag": '"shell"'})
            ),
            "/app.js": script(HISTORY_APP),
            "/teil.js": script("export const html = '<a href=/wer/spaet>spät</a>'"),
            "/api/eins": redirect("/api/1"),
            "/api/1": data({"name": "Eins", "links": ["/extra"]}),
            "/api/kaputt": data(None, 500),
            "/api/ich": data(None, 401),
            "/graphql": lambda handler: data("/wer/" + json.loads(handler.body)["query"][2:5]),
            "/umzug": redirect("/extra", 301),
            "/a.pdf": Reply("%PDF", headers={"Content-Type": "application/pdf"}),
        }
    )
    scripts.crawl(site.url(), "--render", "--retries", 0, "--no-assets")
    states = scripts.pages()
    assert {path: state for path, state in states.items() if state != "fetched"} == {
        **dict.fromkeys(("/dinge/weg", "/kaputt", "/fehlt"), "error"),
        **dict.fromkeys(("/nummer/7", "/bericht", "/lager/not-found"), "error"),
        **dict.fromkeys(("/alt", "/fort", "/umzug", "/lager/weg"), "redirect"),
        "/a.pdf": "file",
    }
    errors = scripts.pages("status || ' ' || error")
    assert errors["/fehlt"] == "404 the app shows its not-found view"
    assert errors["/dinge/weg"].startswith(
        f"404 its content failed to load from {site.url('/api/')}"
    )
    assert errors["/kaputt"].startswith("500 its content failed")
    assert {link for link in scripts.links() if "/" not in link} == {
        ("/dinge/eins", "/extra"),
        ("/spaet", "/wer/spaet"),
        ("/schatten", "/wer/schatten"),
        ("/schatten", "/wer/slot"),
        ("/suche", "/wer/wer"),
        ("/sicht", "/wer/sicht"),
        ("/sicht", "/wer/danach"),
        ("/folie/1", "/folie/feld"),
        ("/folie/feld", "/folie/1"),
        ("/folie/post", "/folie/1"),
        ("/geduld", "/extra"),
    }
    assert site.paths.count("/api/neues") <= 4
    assert site.paths.count("/app.js") == 1
    assert not {"/logo.png", "/favicon.ico", "/nie"} & {*site.paths, *states}

    site.routes["/api/1"] = data({"name": "Eins", "links": ["/suche"]})
    site.routes["/api/neues"] = data(None)
    changed = scripts.crawl("--refresh", "--retries", 0).stdout
    assert [line.split()[1] for line in changed.splitlines()] == [site.url("/dinge/eins")]
    assert ("/dinge/eins", "/suche") in scripts.links()
    assert ("/dinge/eins", "/extra") not in scripts.links()


HASH_APP = {
    "index.html": """<main id=app></main><script src=app.js></script>""",
    "app.js": """
        if (!location.hash) location.replace("#/");
        const route = location.hash.slice(2).split("?")[0];
        fetch(`${route || "start"}.txt`).then(async (reply) => {
          app.innerHTML = `<a href="#/">Start</a> <a href="#app">Zum Inhalt</a>
            <a href="https://quelle.invalid/${route.replace(/\\/$/, "/index")}.txt">Ändern</a>
            <h1 id=kopf><a href="#/${route}?id=kopf">${reply.ok ? route : "Weg"}</a></h1>
            ${reply.ok ? await reply.text() : ""}`;
        });""",
    "start.txt": '<a href="#/tiere/igel?id=kopf">Igel</a> <a href="#/tiere/dachs?id=nie">Dachs</a>',
    "tiere/igel.txt": '<p>Stacheln hat er. <a href="#/tiere/dodo">Dodo</a>',
    "tiere/dachs.txt": '<p>Er gräbt. <a href="/#/tiere/igel">Igel</a> <a href="#/pilze/">Pilze</a>',
}
HASH_LINKS = {
    ("/", "/#/tiere/igel"),
    ("/", "/#/tiere/dachs"),
    ("/#/tiere/igel", "/"),
    ("/#/tiere/igel", "/#/tiere/dodo"),
    ("/#/tiere/dachs", "/"),
    ("/#/tiere/dachs", "/#/pilze/"),
    ("/#/tiere/dachs", "/#/tiere/igel"),
}


def test_hash_routes_are_pages_for_every_reader(scripts, serve):
    site = serve({f"/{name}".removesuffix("index.html"): text for name, text in HASH_APP.items()})
    assert "--render" in scripts.crawl(site.url("/#/tiere/igel")).stderr
    assert scripts.pages() == {"/": "fetched"}

    # The page that was stored without --render is visited again.
    scripts.crawl("--render")
    assert scripts.links() == HASH_LINKS
    assert scripts.pages()["/#/tiere/dodo"] == "error"
    assert not any("#" in path for path in site.paths)

    audit = scripts.run("spaudit", "--format", "json", status=1).stdout
    assert site.url("/#/tiere/dachs#nie") in audit
    assert '"Dodo"' in audit
    assert "#kopf" not in audit
    assert "#app" not in audit
    about = scripts.run("spquery", "page", "#/tiere/igel").stdout
    assert about.startswith(site.url("/#/tiere/igel"))
    assert site.url("/#/tiere/dachs") in about
    assert site.url("/#/tiere/igel") in scripts.run("spquery", "search", "Stacheln").stdout


def test_folders_with_either_kind_of_route(scripts):
    # Its catch-all shows the home page, which `/heim` does too.
    history_app = {
        "index.html": """<main id=app>Lädt…</main><script>
            const pages = { "/neu": "<a href=/v1.2>1.2</a>", "/v1.2": "<h1>/v1.2</h1>" };
            app.innerHTML = pages[location.pathname]
              ?? "<a href=/neu>Neu</a><a href=/heim>Heim</a><a href=/x.html>X</a>";
            </script>"""
    }
    # Its root is no route, and so shows the not-found view.
    rootless_app = {
        "index.html": """<main id=app></main><script>app.innerHTML = location.hash == "#/da"
            ? "<a href=#/weg>Weg</a>" : "<h1>404</h1><a href=#/da>Da</a>"</script>"""
    }
    apps = {"hash": HASH_APP, "history": history_app, "rootless": rootless_app}
    for folder, files in apps.items():
        for name, text in files.items():
            (scripts.folder / folder / name).parent.mkdir(exist_ok=True)
            (scripts.folder / folder / name).write_text(text, "utf-8")
    scripts.crawl("./hash", "./history", "./rootless", "--render")
    assert scripts.links() >= HASH_LINKS
    assert dict(scripts.sql("SELECT url, state FROM Pages WHERE state != 'redirect'")) == {
        "http://hash.localhost/": "fetched",
        "http://hash.localhost/#/tiere/igel": "fetched",
        "http://hash.localhost/#/tiere/dachs": "fetched",
        "http://hash.localhost/#/tiere/dodo": "error",
        "http://hash.localhost/#/pilze/": "error",
        "http://history.localhost/": "fetched",
        "http://history.localhost/neu": "fetched",
        "http://history.localhost/heim": "fetched",
        "http://history.localhost/x.html": "error",
        "http://history.localhost/v1.2": "fetched",
        "http://rootless.localhost/": "fetched",
        "http://rootless.localhost/#/da": "fetched",
        "http://rootless.localhost/#/weg": "error",
    }


def app(code):
    """`code` is the body of a function that returns the HTML to show."""
    return f"""<nav><a href=/>Start</a></nav><main id=app></main><script>
        const links = (...hrefs) => hrefs.map((to) => `<a href="${{to}}">${{to}}</a>`).join("");
        const query = new URLSearchParams(location.search), path = location.pathname;
        const tip = () => ["Suche", "Blättere", "Frage"][location.href.length % 3] + " "
          + [...crypto.getRandomValues(new Uint8Array(6))].map((n) => "abcdefgh"[n % 8]).join("");
        (async () => {{ {code} }})().then((html) => (app.innerHTML = html));
        </script>"""


def broken_routes(scripts, sites):
    scripts.crawl(*(site.url() for site in sites), "--render")
    return {path_of(url) for (url,) in scripts.sql("SELECT url FROM Pages WHERE state = 'error'")}


def test_routes_that_lie_in_the_query(scripts, serve):
    by_query = app("""
        const p = query.get("p");
        const things = { null: "Dinge", eins: "Eins" };
        if (p == "ding") return `<h1>${things[query.get("id")] ?? "Kein Ding"}</h1>`;
        if (p == "wir") return `<h1>Wir</h1>${query.has("von") ? "<p>Willkommen!" : ""}`;
        if (p) return `<h1>Nichts da</h1><p>${location.href}`;
        if (query.has("q")) return "<h1>Keine Treffer</h1>";
        if (query.has("danke")) return "<h1>Danke</h1>";
        if (query.has("farbe")) return "<h1>Start</h1><p>Nichts in dieser Farbe.";
        return "<h1>Start</h1>" + links("?p=wir", "?p=fehlt", "?p=ding&id=eins", "?p=ding&id=weg",
          "?p=wir&von=post", "?q=nichts", "?farbe=lila", "?danke=1");""")
    by_data = app("""
        if (path == "/") return links("/ware?id=da", "/ware?id=weg");
        const reply = await fetch(`/api?id=${query.get("id")}`);
        return reply.ok ? `<h1>${await reply.json()}</h1>` : "<h1>Ware</h1><p>Das ging schief.";""")
    sites = [serve({"*": by_query}), serve({"/api?id=da": data("Da")})]
    sites[1].routes |= dict.fromkeys(("/", "/ware?id=da", "/ware?id=weg"), by_data)
    assert broken_routes(scripts, sites) == {"/?p=fehlt", "/?p=ding&id=weg", "/ware?id=weg"}


def test_a_not_found_view_may_vary_and_a_sign_in_view_is_none(scripts, serve):
    varying = app("""
        if (path == "/") return links("/fehlt", "/auch/nicht?x=1", "/rat", "/los/eins");
        if (path.startsWith("/los/")) return `<h2>Dein Los</h2><p>${tip()}`;
        const lead = path == "/rat" ? "Unser Rat" : "Nichts da";
        return `<p>${lead}. Tipp: ${tip()}</p><time>${new Date().toISOString()}</time>
          <code>${location.href}</code>${links("#" + tip())}`;""")
    guarded = """
        if (path + query == "/") return "<h1>Start</h1>" + links("/konto", "/a/b", "?p=geheim");
        return `<h1>Nur für Mitglieder</h1>`"""
    sites = [
        serve({"*": varying}),
        serve({"*": app(guarded + "+ '<input type=password>'")}),
        serve({"*": app(guarded + "+ links('https://wer.invalid/login')")}),
    ]
    assert broken_routes(scripts, sites) == {"/fehlt", "/auch/nicht?x=1"}


def test_pages_keep_to_robots_txt_the_scope_and_the_delay(scripts, serve):
    # The start URL names a route. The catch-all redirects to a real page, which is not the home.
    app = """<main id=app></main><script>
        const known = ["#!/", "#!/a", "#!/b", ""];
        if (!known.includes(location.hash)) location.replace("#!/b");
        app.innerHTML = location.hash == "#!/b" ? "B" : `<a href="#!/b">b</a><a href="#!/c">c</a>
          <a href="geheim#!/a">g</a><a href="/anders/#!/a">x</a><a href="mehr">m</a>`;
        </script>"""
    site = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /app/geheim$\nCrawl-delay: 0.2",
            "/app/": app,
            "/app/mehr": "<h1>Mehr</h1><script></script>",
        }
    )
    scripts.crawl(site.url("/app/#!/a"), "--render")
    assert scripts.pages() == {
        "/app/#!/a": "fetched",
        "/app/#!/b": "fetched",
        "/app/#!/c": "redirect",
        "/app/geheim#!/a": "blocked",
        "/app/mehr": "fetched",
    }
    assert set(site.paths) == {"/app/", "/app/mehr", "/app/linkgraph-probe"}
    times = [request.time for request in site.requests[1:]]
    assert min(later - earlier for earlier, later in pairwise(times)) > 0.15


@pytest.mark.parametrize(
    ("reference", "url"),
    [
        ("#/b", "http://x/app/#/b"),
        ("#/", "http://x/app/"),
        ("#!/café?utm_source=z&q=1#part", "http://x/app/#!/caf%C3%A9?q=1"),
        ("#part", "http://x/app/#/a"),
        ("other#part", "http://x/app/other"),
        ("/?q#/b", "http://x/?q#/b"),
        ("mailto:me#/b", None),
    ],
)
def test_each_route_has_one_spelling(reference, url):
    assert RoutedBase("http://x/app/#/a").resolve(reference) == url
