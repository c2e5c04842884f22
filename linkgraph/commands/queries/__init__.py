"""The subcommands of spquery.py. Each module has a `COMMAND`, and spquery.py lists them."""

import argparse
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass

from linkgraph.commands.bars import TerminalProgress


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    # `--db` and `--format` are added for every command.
    add_options: Callable[[argparse.ArgumentParser], None]
    run: Callable[[sqlite3.Connection, argparse.Namespace, TerminalProgress], None]
    # What to ask when spquery.py has no arguments: a question for each positional argument.
    questions: tuple[str, ...] = ()
