"""Groups and matching, by RFC 9309."""

import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkgraph.web.robots import Robots
from linkgraph.web.urls import normalise


def robots(lines, user_agent="linkgraph/1"):
    return Robots(lines.replace(" | ", "\n"), user_agent)


def allows(lines, path):
    return robots(lines).allows(normalise(f"http://x.test{path}"))


@pytest.mark.parametrize(
    ("lines", "is_allowed"),
    [
        ("User-agent: * | Crawl-delay: 1 | User-agent: x | Disallow: /", False),
        (
            "User-agent: * | Sitemap: http://x.test/s |  | Novel: 1 | User-agent: x | Disallow: /",
            False,
        ),
        ("User-agent: * | Crawl-delay: 1 | Disallow: | User-agent: x | Disallow: /", True),
        ("User-agent: x | User-agent: LINKGRAPH | Disallow: /", False),
        ("User-agent: linkgraph | Allow: /x | User-agent: linkgraph | Disallow: /a", False),
        ("User-agent: * | Disallow: /a | User-agent: * | Disallow: /x", False),
        ("User-agent: * | Disallow: / | User-agent: linkgraph", True),
        ("User-agent: linkgraph-news | User-agent: link | User-agent: *bot | Disallow: /", True),
        ("Disallow: / | User-agent: *", True),
        ("\tuser agent * # all | \tDISSALLOW :/a # why", False),
        ("User-agent: * | # Disallow: / | Disallowed: /", True),
        ("", True),
    ],
)
def test_groups(lines, is_allowed):
    assert allows(lines, "/a") is is_allowed


@pytest.mark.parametrize(
    ("rules", "blocked", "allowed"),
    [
        ("Allow: /*? | Disallow: /tmp", ["/tmp?x", "/tmp"], ["/x?tmp", "/Tmp"]),
        ("Disallow: /*?", ["/Why?x"], ["/Why%3F", "/Why"]),
        ("Disallow: /*%3f", ["/Why%3F"], ["/Why?x"]),
        ("Disallow: /a/b", ["/a/b", "/a/bc"], ["/a%2Fb", "/x/a/b"]),
        ("Disallow: /", ["/", "/robots.txt.old"], ["/robots.txt"]),
        ("Disallow: /a | Allow: /a | Disallow: /ab", ["/abc"], ["/a", "/ac"]),
        ("Disallow: / | Allow: /$", ["/a", "/?a"], ["/"]),
        ("Disallow: *.gif$", ["/a.gif", "/a.gif/b.gif"], ["/a.gif?x", "/a.gifs"]),
        ("Disallow: /a*a$", ["/aa"], ["/a"]),
        ("Disallow: /ツ | Disallow: /%62%61%7A", ["/%E3%83%84", "/baz"], ["/%E3%83%85"]),
        ("Disallow: /%e3%83%84 | Disallow: /a[1]", ["/ツ", "/a[1]", "/a%5B1%5D"], ["/a1"]),
        (
            "Disallow: /a-%2A | Disallow: /b-%24 | Disallow: /c$d",
            ["/a-*", "/b-$", "/c$d"],
            ["/a-x"],
        ),
        ("Disallow: /a?u=https://b", ["/a?u=https%3A%2F%2Fb", "/a?u=https://b"], ["/a?u=b"]),
        ("Disallow: /a?u=%2Fb", ["/a?u=%2Fb", "/a?u=/b"], ["/a?u=b"]),
        ("Disallow: /100% | Disallow: /*A9", ["/100%", "/100%25"], ["/é"]),
    ],
)
def test_matching(rules, blocked, allowed):
    lines = f"User-agent: * | {rules}"
    assert [path for path in blocked + allowed if allows(lines, path)] == allowed


PATTERNS = st.tuples(st.text("ab/*", max_size=6), st.sampled_from(["", "$"])).map("".join)


@given(st.lists(st.tuples(PATTERNS, st.booleans()), max_size=4), st.text("ab/", max_size=6))
def test_matching_agrees_with_regular_expressions(rules, path):
    lines = [f"{'Allow' if is_allow else 'Disallow'}: /{pattern}" for pattern, is_allow in rules]
    matches = [
        (len(pattern), is_allow)
        for pattern, is_allow in rules
        if re.match(pattern.replace("*", ".*"), path)
    ]
    expected = max(matches, default=(0, True))[1]
    assert allows(" | ".join(["User-agent: *", *lines]), f"/{path}") is expected


def test_many_wildcards_and_agents_take_no_time():
    started = time.process_time()
    lines = "User-agent: * | " * 5000 + f"Disallow: /{'*a' * 1000}*b$ | " * 20
    assert allows(lines, "/" + "a" * 4000)
    assert not allows(lines, "/" + "a" * 4000 + "b")
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("lines", "seconds"),
    [
        ("User-agent: * | Crawl-delay: 1.5 | User-agent: x | Crawl-delay: 99 | Disallow: /", 1.5),
        ("User-agent: x | Crawl-delay: 99 | User-agent: * | Disallow: /", 0),
        ("User-agent: * | User-agent: x | Disallow: /a | Crawl-delay: .5", 0.5),
        ("User-agent: * | Crawl-delay: 99 | User-agent: mine | Crawl-delay: 2", 2),
        ("User-agent: * | Crawl-delay: nan | Crawl-delay: inf | Crawl-delay: -1", 0),
    ],
)
def test_a_crawl_delay_is_for_the_agents_just_above_it(lines, seconds):
    assert robots(lines, "Mine/2 (+me)").crawl_delay == seconds


def test_sitemaps_belong_to_no_group():
    lines = "Sitemap: http://x.test/1 | User-agent: x | sitemap:http://x.test/2 # new | Sitemap:"
    assert robots(lines).sitemaps == ["http://x.test/1", "http://x.test/2"]
