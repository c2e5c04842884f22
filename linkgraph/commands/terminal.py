"""Speaking to the user: results on standard output, all else on standard error."""

import io
import os
import re
import signal
import sys
from collections.abc import Callable

from linkgraph.errors import UsageError
from linkgraph.typed import clean_answer

# Control characters, and those that reverse the direction of the text around them.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def prepare_streams() -> None:
    """No text from a site may crash a script, whatever encoding the console has."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8", errors="replace", newline=None)


def stop_on_signals() -> None:
    """A polite kill or a closed terminal stops a crawl as Ctrl-C does, except under nohup."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def discard_output() -> None:
    """Python flushes standard output again as it exits, which must not fail a second time."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def printable(text: str) -> str:
    """Text from a site or a user, on one line and unable to steer the terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def counted(number: int, noun: str) -> str:
    """`1 page`, `1,024 pages`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ask[T](
    question: str, read: Callable[[str], T], clean: Callable[[str], str | None] = clean_answer
) -> T:
    """Ask until `read` accepts the answer; it raises UsageError to have the question asked again.

    The end of input is an empty answer, and a line that is only a comment is none.
    """
    while True:
        print(question, end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline() if sys.stdin else ""
        if not (line and sys.stdin.isatty()):
            print(file=sys.stderr)
        answer = clean(line)
        if answer is None:
            continue
        try:
            return read(answer)
        except UsageError as error:
            if not line:
                raise
            note(str(error))


def traps_in_words(traps: dict[str, int]) -> list[str]:
    """A line for each pattern that a crawl has cut off."""
    lines = [
        printable(f"Cut off as a trap: {pattern} ({counted(urls, 'URL')}).")
        for pattern, urls in traps.items()
    ]
    return lines + ["spider.py --allow 'PATTERN' crawls a trap all the same."] * bool(lines)
