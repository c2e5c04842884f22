"""Parts of URLs as users type them to pick pages out, with `*` as a wildcard."""

import re
from collections.abc import Iterable
from urllib.parse import unquote


class UrlPatterns:
    """`url in patterns` holds if the URL contains one of the texts, escaped or not."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._patterns = list(map(_pieces, texts))

    def __contains__(self, url: str) -> bool:
        if not self._patterns:
            return False
        spellings = {url, unquote(url)}
        return any(_contains(text, pieces) for pieces in self._patterns for text in spellings)


def _pieces(pattern: str) -> list[str]:
    """The text between the wildcards. A URL's scheme and host are stored in lower case."""
    return re.sub(r"(?i)^https?://[^/*]*", lambda start: start[0].lower(), pattern).split("*")


def _contains(text: str, pieces: list[str]) -> bool:
    position = 0
    for piece in pieces:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return True
