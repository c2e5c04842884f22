"""Taking a request's secrets out of a reply that quotes them."""

import re
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from linkgraph.web.headers import Headers

Secrets = tuple[tuple[str, str], ...]  # each with its stand-in

# What stands in for the value of a start URL's secret parameter, wherever the site repeats it.
REDACTED = "REDACTED"
_OTHER_SPELLINGS = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", " ": "+", "/": r"\/"}


def redact(data: bytes, secrets: Secrets) -> bytes:
    if not secrets:
        return data
    pattern, stand_ins = _compile(secrets)
    return pattern.sub(lambda found: stand_ins[found.lastindex or 0], data)


def redact_headers(headers: Headers, secrets: Secrets) -> Headers:
    if not secrets:
        return headers
    return {
        name: redact(value.encode("latin-1"), secrets).decode("latin-1")
        for name, value in headers.items()
    }


@lru_cache(maxsize=64)
def _compile(secrets: Secrets) -> tuple[re.Pattern[bytes], dict[int, bytes]]:
    """One pattern, so that a stand-in is never replaced in its turn, and each group's stand-in."""
    forms: list[tuple[bytes, bytes]] = []
    for secret, stand_in in sorted(secrets, key=lambda pair: -len(pair[0])):
        if secret:
            forms.append((b"".join(map(_spellings, unquote_to_bytes(secret))), stand_in.encode()))
            for codec in ("utf-8", "utf-16-le", "utf-16-be"):
                forms.append((re.escape(secret.encode(codec)), stand_in.encode(codec)))
    # The empty group tells which form matched. Coming last, it lets the search skip ahead.
    pattern = b"|".join(b"%s()" % form for form, _ in forms) or b"(?!)"
    return re.compile(pattern), {group: form[1] for group, form in enumerate(forms, 1)}


def _spellings(byte: int) -> bytes:
    """A pattern for a byte as it is, or as a URL, a URL within a URL, HTML or JSON escapes it."""
    if (plain := bytes([byte])).isalnum():
        return plain
    forms = [b"(?i:%%(?:25)*%02x|&#0*%d;|&#x0*%x;)" % (byte, byte, byte)]
    if other := _OTHER_SPELLINGS.get(chr(byte)):
        forms.append(re.escape(other.encode()))
    return b"(?:%s)" % b"|".join([*forms, re.escape(plain)])
