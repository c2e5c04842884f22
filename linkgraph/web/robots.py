"""A host's robots.txt, read as RFC 9309 says."""

import re

from linkgraph.web import PRODUCT_TOKEN

_TOKEN = r"[A-Za-z0-9_-]+"
_AGENT_LINE = re.compile(rf"(?im)^[ \t]*user[- ]?agent[ \t:]+({_TOKEN}).*")


class Robots:
    """The rules for this crawler, and for the name at the start of a custom User-Agent."""

    def __init__(self, text: str, user_agent: str) -> None:
        self._parsed = None
        if text.strip():
            from protego import Protego

            names = {PRODUCT_TOKEN, *re.findall(_TOKEN, user_agent.lower())[:1]}

            # protego matches by prefix, and would take a group for `link` as ours.
            def rename(line: re.Match[str]) -> str:
                return f"User-agent: {PRODUCT_TOKEN if line[1].lower() in names else 'other'}"

            self._parsed = Protego.parse(_AGENT_LINE.sub(rename, text.replace("\r", "\n")))

    def allows(self, url: str) -> bool:
        return self._parsed is None or self._parsed.can_fetch(url, PRODUCT_TOKEN)

    @property
    def crawl_delay(self) -> float:
        return (self._parsed.crawl_delay(PRODUCT_TOKEN) if self._parsed else None) or 0

    @property
    def sitemaps(self) -> list[str]:
        return list(self._parsed.sitemaps) if self._parsed else []
