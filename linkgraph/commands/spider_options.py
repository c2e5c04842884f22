"""spider.py's command line."""

import argparse
from typing import get_args

from linkgraph.commands.options import checked, count, new_parser, number
from linkgraph.crawl.options import DEFAULT_DELAY, Budget, Options, Order, Reach, Remembered
from linkgraph.errors import UsageError
from linkgraph.typed import unquoted, whole_number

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
    for add_group in (_start, _limits, _pace, _upkeep, _requests, _running):
        add_group(parser)
    defaults = vars(Options())
    parser.set_defaults(**{name: value for name, value in defaults.items() if value != ()})
    return parser


def _start(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where to start").add_argument
    add("url", nargs="*", metavar="URL or FOLDER", help="none goes on with the stored webs")
    add(
        "--urls",
        action="append",
        default=[],
        metavar="FILE",
        help="a file of start URLs, one a line",
    )
    add("--base-url", metavar="URL", help="the address that a folder's pages will have")
    add("--sitemap", action="store_true", help="also queue the URLs in the site's sitemaps")


def _limits(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to fetch (* is remembered by the database)").add_argument
    add(
        "--pages",
        type=checked(read_budget),
        metavar="N",
        help="stop at N pages in total; +N fetches N more",
    )
    add("--depth", type=count(), metavar="N", help="* go at most N clicks from a start URL")
    add(
        "--order",
        type=str.lower,
        choices=get_args(Order),
        help="which page is next (default random)",
    )
    add("--seed", type=int, metavar="N", help="repeat a random order (with --per-host 1)")
    add(
        "--scope",
        type=str.lower,
        choices=get_args(Reach),
        help="* how far a web reaches (default folder)",
    )
    add(
        "--exclude",
        type=checked(_url_part),
        action="append",
        default=[],
        metavar="TEXT",
        help="* reject URLs that contain TEXT, where * is a wildcard",
    )
    add(
        "--exclude-file",
        action="append",
        default=[],
        metavar="FILE",
        help="* exclusions, one a line",
    )
    add(
        "--allow",
        type=checked(_url_part),
        action="append",
        default=[],
        metavar="TEXT",
        help="* follow links that seem to act, such as ?action=delete, if they contain TEXT",
    )
    add("--obey-nofollow", action="store_true", help="* reject links marked nofollow")
    add(
        "--forget",
        type=str.lower,
        choices=get_args(Remembered),
        action="append",
        default=[],
        help="clear a remembered rule",
    )
    add("--ignore-robots", action="store_true", help="do not obey robots.txt: for your own site")


def _pace(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("pace").add_argument
    add(
        "--delay",
        type=number(0),
        metavar="S",
        help=f"* seconds between requests to a host (default {DEFAULT_DELAY}; 0 for this machine)",
    )
    add(
        "--per-host",
        type=checked(_per_host),
        metavar="N",
        help="requests in flight to a host (default %(default)s)",
    )
    add(
        "--time-limit",
        type=number(0),
        metavar="S",
        help="stop after S seconds; 0 is never (default %(default)s)",
    )
    add(
        "--timeout",
        type=number(0.001, 86400),
        metavar="S",
        help="deadline for one whole request (default %(default)s)",
    )
    add(
        "--retries",
        type=count(),
        metavar="N",
        help="further tries after a passing fault (default %(default)s)",
    )


def _upkeep(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("keeping a crawl current").add_argument
    add("--refresh", action="store_true", help="revisit what is stored, and find what changed")
    add(
        "--force",
        action="store_true",
        help="accept whatever the site answers, and send no validators",
    )
    add("--retry-errors", action="store_true", help="queue the failed pages again")
    add("--no-html", dest="keep_html", action="store_false", help="keep only the graph")


def _requests(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("requests").add_argument
    add(
        "--header",
        type=checked(_header),
        action="append",
        default=[],
        metavar="'NAME: VALUE'",
        help="send a header to the start URLs' hosts",
    )
    add("--auth", metavar="USER:PASSWORD", help="log in to the start URLs' hosts (HTTP Basic)")
    add("--user-agent", metavar="TEXT", help="the name to crawl under")
    add("--ca-file", metavar="FILE", help="also trust the certificates in this PEM file")
    add("--insecure", action="store_true", help="do not verify TLS certificates")


def _running(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--quiet", action="store_true", help="print no line for each page")
    add(
        "--processes",
        type=count(1),
        metavar="N",
        help="the most worker processes (default: one a core, up to 8)",
    )
    add("--cluster", metavar="ADDRESS", help="visit pages on the Dask cluster with this scheduler")


def _url_part(text: str) -> str:
    if not unquoted(text):
        raise UsageError("empty text would match every URL. To clear the list, use --forget.")
    return unquoted(text)


def _per_host(text: str) -> int:
    if (requests := whole_number(text, 1)) > _MOST_PER_HOST:
        raise UsageError(f"the limit is {_MOST_PER_HOST}.")
    return requests


def _header(text: str) -> tuple[str, str]:
    name, colon, value = unquoted(text).partition(":")
    if not colon:
        raise UsageError("a header needs a colon: --header 'Name: value'")
    return name, value
