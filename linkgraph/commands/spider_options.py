"""spider.py's command line."""

import argparse
from collections.abc import Callable
from dataclasses import fields, replace
from itertools import chain
from typing import Any, get_args

from linkgraph.commands.options import checked, count, new_parser, number
from linkgraph.crawl.entries import Entry, read_entry
from linkgraph.crawl.options import DEFAULT_DELAY, Budget, Options, Order, Reach, Remembered
from linkgraph.crawl.url_lists import read_url_list
from linkgraph.errors import UsageError
from linkgraph.progress import Progress
from linkgraph.typed import read_list, unquoted, whole_number

_MOST_PER_HOST = 1000


def read_budget(text: str) -> Budget:
    text = unquoted(text)
    try:
        return Budget(whole_number(text.removeprefix("+")), text.startswith("+"))
    except UsageError:
        message = f"{text!r} is not a number of pages. Type 20 for 20 in total, or +20 for 20 more."
        raise UsageError(message) from None


def parser() -> argparse.ArgumentParser:
    parser = new_parser("Crawl sites into a database. With no arguments, ask what to crawl.")
    parser.usage = "%(prog)s [URL or FOLDER ...] [options]"
    add_crawl_options(parser, "none goes on with the stored webs")
    return parser


def add_crawl_options(parser: argparse.ArgumentParser, without_url: str) -> None:
    _what_to_crawl(parser, without_url)
    _how_to_crawl(parser)
    defaults = vars(Options())
    parser.set_defaults(**{name: value for name, value in defaults.items() if value != ()})


def entries_of(given: argparse.Namespace, options: Options, progress: Progress) -> list[Entry]:
    named = list(map(read_entry, given.url))
    lists = (read_url_list(name, named, options, progress) for name in given.urls)
    return [*named, *chain.from_iterable(lists)]


def options_of(given: argparse.Namespace) -> Options:
    listed = [text for path in given.exclude_file for _, text in read_list(path)]
    options = Options(**{field.name: getattr(given, field.name) for field in fields(Options)})
    return replace(options, exclude=given.exclude + listed, headers=dict(given.header))


class _Group:
    """Options under one heading of --help, each written as it shows there: `--depth N`."""

    def __init__(self, parser: argparse.ArgumentParser, heading: str) -> None:
        self.add = parser.add_argument_group(heading).add_argument

    def flag(self, name: str, help: str) -> None:
        self.add(name, action="store_true", help=help)

    def one(self, usage: str, read: Callable[[str], object], help: str, **more: Any) -> None:
        name, _, metavar = usage.partition(" ")
        self.add(name, metavar=metavar or None, type=read, help=help, **more)

    def many(self, usage: str, read: Callable[[str], object], help: str, **more: Any) -> None:
        self.one(usage, read, help, action="append", default=[], **more)


def _what_to_crawl(parser: argparse.ArgumentParser, without_url: str) -> None:
    group = _Group(parser, "where to start")
    group.add("url", nargs="*", metavar="URL or FOLDER", help=without_url)
    group.many("--urls FILE", str, "start URLs: a list, a CSV file, a sitemap or an earlier crawl")
    group.one("--base-url URL", str, "the address that a folder's pages will have")
    group.flag("--sitemap", "also queue the URLs in the site's sitemaps")

    group = _Group(parser, "what to fetch (* is remembered by the database)")
    text = checked(_url_part)
    group.one("--pages N", checked(read_budget), "stop at N pages in total; +N fetches N more")
    group.one("--depth N", count(), "* go at most N clicks from a start URL")
    group.one("--order", str.lower, "which page is next (default random)", choices=get_args(Order))
    group.one("--seed N", int, "repeat a random order (with --per-host 1)")
    group.one(
        "--scope", str.lower, "* how far a web reaches (default folder)", choices=get_args(Reach)
    )
    group.many("--exclude TEXT", text, "* reject URLs that contain TEXT, where * is a wildcard")
    group.many("--exclude-file FILE", str, "* exclusions, one a line")
    group.many(
        "--allow TEXT",
        text,
        "* follow links that seem to act or to be a trap, if they contain TEXT",
    )
    group.many("--strip PARAM", checked(_parameter), "* drop this parameter from every URL")
    group.flag("--render", "* read pages as a browser shows them, once their scripts have run")
    group.flag("--exact-files", "* in a folder, /setup is not setup.html, and _redirects is unread")
    group.flag("--obey-nofollow", "* reject links marked nofollow")
    group.many("--forget", str.lower, "clear a remembered rule", choices=get_args(Remembered))
    group.add("--no-assets", dest="assets", action="store_false", help="check no images or scripts")
    group.flag("--ignore-robots", "do not obey robots.txt: for your own site")


def _how_to_crawl(parser: argparse.ArgumentParser) -> None:
    group, default = _Group(parser, "pace"), "(default %(default)s)"
    delays = f"(default {DEFAULT_DELAY}; 0 for this machine)"
    group.one("--delay S", number(0), f"* seconds between requests to a host {delays}")
    group.one("--per-host N", checked(_per_host), f"requests in flight to a host {default}")
    group.one("--time-limit S", number(0), f"stop after S seconds; 0 is never {default}")
    group.one("--timeout S", number(0.001, 86400), f"deadline for one whole request {default}")
    group.one("--retries N", count(), f"further tries after a passing fault {default}")

    group = _Group(parser, "keeping a crawl current")
    group.flag("--refresh", "revisit what is stored, and find what changed")
    group.flag("--force", "accept whatever the site answers, and send no validators")
    group.flag("--retry-errors", "queue the failed pages again")
    group.add("--no-html", dest="keep_html", action="store_false", help="keep only the graph")

    group = _Group(parser, "requests")
    group.many("--header 'NAME: VALUE'", checked(_header), "send a header to the start URLs' hosts")
    group.one("--auth USER:PASSWORD", str, "log in to the start URLs' hosts (HTTP Basic)")
    group.one("--user-agent TEXT", str, "the name to crawl under")
    group.one("--ca-file FILE", str, "also trust the certificates in this PEM file")
    group.flag("--insecure", "do not verify TLS certificates")

    group = _Group(parser, "running")
    group.flag("--quiet", "print only warnings and the summary")
    group.one("--processes N", count(1), "the most worker processes (default: one a core, up to 8)")
    group.one("--cluster ADDRESS", str, "visit pages on the Dask cluster with this scheduler")


def _url_part(text: str) -> str:
    if not unquoted(text):
        raise UsageError("empty text would match every URL. To clear the list, use --forget.")
    return unquoted(text)


def _parameter(text: str) -> str:
    name = unquoted(text).lstrip("?&").removesuffix("=")
    if not name.strip("*") or any(mark in name for mark in "=&,/ "):
        raise UsageError("name one parameter, as in --strip sid. Repeat the option for more.")
    return name


def _per_host(text: str) -> int:
    if (requests := whole_number(text, 1)) > _MOST_PER_HOST:
        raise UsageError(f"the limit is {_MOST_PER_HOST}.")
    return requests


def _header(text: str) -> tuple[str, str]:
    name, colon, value = unquoted(text).partition(":")
    if not colon:
        raise UsageError("a header needs a colon: --header 'Name: value'")
    return name, value
