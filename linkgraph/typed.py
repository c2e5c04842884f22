"""Answers and lists as people really type and save them."""

import re
from pathlib import Path

lazy import webencodings

from linkgraph.errors import UsageError

_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "<": ">"}
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))
_WHOLE_NUMBER = re.compile(r"[0-9]{1,15}|[0-9]{1,3}([,_ \xa0][0-9]{3}){1,4}")


def unquoted(text: str) -> str:
    """Text without the spaces, quotes and byte-order mark around it."""
    text = text.translate(_INVISIBLE).strip()
    while len(text) > 1 and _QUOTES.get(text[0]) == text[-1]:
        text = text[1:-1].strip()
    return text


def phrases_in(text: str) -> list[str]:
    """Those between commas or semicolons, of any script."""
    return list(filter(None, map(unquoted, re.split("[,;，、；،]", text))))


def clean_answer(line: str) -> str | None:
    """A line without its `# comment` and wrapping, or None if it is only a comment."""
    line = line.translate(_INVISIBLE).strip()
    return None if line.startswith("#") else unquoted(re.split(r"\s#", line, maxsplit=1)[0])


def whole_number(text: str, least: int = 0) -> int:
    """Read `25` or `10,000`."""
    digits = unquoted(text)
    if _WHOLE_NUMBER.fullmatch(digits) and (number := int(re.sub(r"\D", "", digits))) >= least:
        return number
    raise UsageError(f"{text!r} is not a whole number of {least} or more. Type one such as 25.")


def read_bytes(path: str | Path, size: int = -1) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the name.") from error


def text_of(data: bytes, path: str | Path) -> str:
    """A text file as editors and spreadsheets save it: UTF-8, or UTF-16 with a byte-order mark."""
    try:
        text: str = webencodings.decode(data, "utf-8", errors="strict")[0]
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def entries_in(text: str) -> list[tuple[int, str]]:
    """The entries of a text that has one a line, each with its line number."""
    lines = enumerate(map(clean_answer, text.splitlines()), start=1)
    return [(number, entry) for number, entry in lines if entry]


def read_text(path: str | Path) -> str:
    return text_of(read_bytes(path), path)


def read_list(path: str | Path) -> list[tuple[int, str]]:
    return entries_in(read_text(path))
