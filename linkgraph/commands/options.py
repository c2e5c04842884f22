"""What the scripts' command lines have in common."""

import argparse
import math
from collections.abc import Callable

from linkgraph import __version__
from linkgraph.api import DEFAULT_PATH
from linkgraph.errors import UsageError
from linkgraph.typed import unquoted, whole_number


def new_parser(description: str) -> argparse.ArgumentParser:
    """A parser with the options that every script takes."""
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"linkgraph {__version__}")
    parser.add_argument(
        "--db", default=DEFAULT_PATH, metavar="FILE", help=f"the database (default {DEFAULT_PATH})"
    )
    return parser


def checked[T](read: Callable[[str], T]) -> Callable[[str], T]:
    """Let a function that reads an answer read an option too, with the same message."""

    def read_option(text: str) -> T:
        try:
            return read(text)
        except UsageError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return read_option


def count(least: int = 0) -> Callable[[str], int]:
    """An option that is a whole number."""
    return checked(lambda text: whole_number(text, least))


def number(least: float, most: float = 1e9) -> Callable[[str], float]:
    """An option that is a number in a range."""

    def read(text: str) -> float:
        try:
            value = float(unquoted(text))
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise UsageError(f"{text!r} is not a number from {least:g} to {most:,.0f}.")
        return value

    return checked(read)
