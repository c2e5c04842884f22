"""The headers and password that a user gives."""

import base64
import re
from collections.abc import Mapping

from linkgraph.errors import UsageError

_is_header_name = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+").fullmatch
_has_control_character = re.compile(r"[\0-\x08\x0a-\x1f\x7f]").search


def secret_headers(headers: Mapping[str, str], auth: str | None) -> dict[str, str]:
    """The user's headers, checked. No message shows a value."""
    checked = {}
    for name, value in headers.items():
        if not _is_header_name(name.strip()):
            raise UsageError("A header's name is malformed. Write --header 'Name: value'.")
        checked[name.strip().title()] = header_value(name, value)
    if auth is not None:
        if ":" not in auth:
            raise UsageError("--auth needs a name and a password: --auth USER:PASSWORD")
        checked["Authorization"] = "Basic " + base64.b64encode(auth.encode()).decode()
    return checked


def header_value(name: str, value: str) -> str:
    """A value as http.client wants it, which sends each character as one byte."""
    if _has_control_character(value.strip()):
        raise UsageError(f"The {name} header holds a line break or control character. Remove it.")
    return value.strip().encode(errors="surrogateescape").decode("latin-1")
