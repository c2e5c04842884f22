"""A sitemap is read in any of its forms, or the cause is named."""

import gzip

import pytest
from visiting import visit

from linkgraph.web.messages import Outcome, Purpose

NAMESPACE = '"http://www.sitemaps.org/schemas/sitemap/0.9"'
WRITTEN, URL = "http://x.test/é?a=1&amp;b=2", "http://x.test/%C3%A9?a=1&b=2"
ENTRY = f"<url><loc>{WRITTEN}</loc></url>"
PLAIN = f"<urlset xmlns={NAMESPACE}>{ENTRY}</urlset>"
PREFIXED = f"<s:urlset xmlns:s={NAMESPACE}><s:url><s:loc>{WRITTEN}</s:loc></s:url></s:urlset>"


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{PLAIN}'


def read(site, body):
    site.routes["/sitemap.xml"] = body
    return visit(site.url("/sitemap.xml"), Purpose.SITEMAP)


FORMS = {
    "prefix": PREFIXED,
    "no namespace": f"<urlset>{ENTRY}</urlset>",
    "entries outside the namespace": PLAIN.replace("<url>", '<url xmlns="">'),
    "UTF-16": declared("UTF-16").encode("utf-16"),
    "UTF-16, big-endian and zipped": gzip.compress(f"\ufeff{PLAIN}".encode("utf-16-be")),
    "UTF-16 in name only": declared("UTF-16"),
    "Latin-1": declared("ISO-8859-1").encode("latin-1"),
    "stray lines": f"\n<b>Warning</b>: a < b\n{declared('UTF-8')}\nServed in 3 ms",
    "comments": f"<!-- <rss> -->{PLAIN}".replace("<url>", "<!-- <loc>/old</loc> --><url>"),
    "bare ampersand": PLAIN.replace("&amp;", "&"),
    "CDATA": PLAIN.replace(WRITTEN, f"<![CDATA[{URL}]]>"),
    "control character": PLAIN.replace("<url>", "<url><title>\v</title>"),
    "picture": PLAIN.replace("<url>", '<url><i:image xmlns:i="urn:i"><i:loc>/p</i:loc></i:image>'),
    "RSS": f"""<rss version="2.0"><channel><link>/home</link>
        <item><link>{WRITTEN}</link><enclosure url="/talk.mp3"/></item></channel></rss>""",
    "Atom": f"""<feed xmlns="http://www.w3.org/2005/Atom"><link href="/home"/>
        <entry><link rel="enclosure" href="/talk.mp3"/><link href="{WRITTEN}"/></entry></feed>""",
    "list in UTF-16": f"Our pages\r\n{URL}\r\n".encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_read(site, form):
    assert read(site, FORMS[form]).sitemap == ([URL], [])


def test_an_index_and_an_empty_sitemap(site):
    index = PREFIXED.replace("urlset", "sitemapindex").replace("s:url", "s:sitemap")
    assert read(site, index).sitemap == ([], [URL])
    for empty in ("<urlset/>", f"<urlset xmlns={NAMESPACE}>\n</urlset>"):
        assert read(site, empty).sitemap == ([], [])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "not a sitemap"),
        ("Not found", "not a sitemap"),
        (f"<html><pre>\n{URL}\n</pre>", "not a sitemap"),
        (PLAIN[:-25], "bad XML on line 1"),
        (f"stray\n<urlset>\n<url><b></url>{ENTRY}</urlset>", "bad XML on line 3"),
        (PLAIN.replace("loc>", "link>"), "no <loc>"),
        (gzip.compress(PLAIN.encode())[:-9], "cut short"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_has_its_cause_named(site, body, cause):
    seen = read(site, body)
    assert seen.sitemap is None
    assert cause in seen.error


def test_entities_are_not_expanded(site, tmp_path):
    (tmp_path / "private").write_text("hush")
    entities = f'<!ENTITY file SYSTEM "{(tmp_path / "private").as_uri()}"><!ENTITY e0 "ha">'
    entities += "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    body = PLAIN.replace(WRITTEN, "http://x.test/&file;&e9;")
    seen = read(site, f"<!DOCTYPE urlset [{entities}]>{body}")
    assert (seen.outcome, seen.sitemap.pages) == (Outcome.FILE, ["http://x.test/&file;&e9;"])
