"""URLs that change something when they are requested. `web/page` knows the markup that does."""

import re
from functools import lru_cache
from urllib.parse import unquote

from linkgraph.web.redaction import REDACTED
from linkgraph.web.urls import target_of

# The patterns are for words in lower case, joined by hyphens.
_LOG_OUT = (
    "(?:user)?(?:log|sign)-?(?:out|off)|end-?session"
    "|abmelden|ausloggen|uitloggen|d[eé]connexion|cerrar-?sesi[oó]n"
)
_CHANGE = (
    "delete|remove|destroy|trash|purge|rollback|revoke|deactivate|unwatch|unsubscribe"
    "|unpublish|(?:up|down)vote|add-?to-?(?:cart|basket|wishlist|compare)|(?:cart|basket)-add"
)
# These name an action only as the value of a parameter such as `action`.
_COMMAND = "del|watch|subscribe|vote|(?:un)?like|(?:un)?follow|revert|approve|ban|markpatrolled"
_ONE_TIME = "(?:.*-)?(?:csrf|xsrf|(?:wp)?nonce).*|(?:authenticity-)?token|sesskey|sectok|form-key"


def _containing(words: str) -> re.Pattern[str]:
    return re.compile(f"(?:^|-)(?:{words})(?:-|$)")


_names_an_action = re.compile(f"(?:{_LOG_OUT}|{_CHANGE})(?:-id|-item|-token)?|{_ONE_TIME}")
_takes_a_command = re.compile("(?:.*-)?action|act|do|op|cmd|task|mode|method")
_is_a_command = _containing(f"{_LOG_OUT}|{_CHANGE}|{_COMMAND}")
_logs_out = _containing(_LOG_OUT)
_changes = _containing(f"(?:{_CHANGE})(?:user|account|post|comment|item|file|page)?")
_EXTENSION = re.compile(r"\.\w{2,4}$")


def acts(url: str, with_login: bool) -> bool:
    """Whether a URL's query says that it acts or, with a login to lose, its path does."""
    if "?" not in url and not with_login:
        return False
    path, _, query = target_of(url).partition("?")
    parameters = [each.partition("=")[::2] for each in query.replace(";", "&").split("&")]
    if any(_parameter_acts(_words(name), value) for name, value in parameters):
        return True
    if not with_login:
        return False
    # Some sites put the path in a parameter, as in `index.php?route=account/logout`.
    routes = "/".join([path, *(unquote(value) for _, value in parameters)]).split("/")
    steps = path.replace("/add/", "-add/").split("/")  # as in `/cart/add/3`
    return any(_says(_logs_out, part) for part in routes) or any(
        _says(_changes, part) for part in steps if not part.endswith((".html", ".htm"))
    )


def _parameter_acts(name: str, value: str) -> bool:
    if _names_an_action.fullmatch(name):
        return value != REDACTED
    return bool(_takes_a_command.fullmatch(name) and _is_a_command.search(_words(value)))


def _says(action: re.Pattern[str], segment: str) -> bool:
    """A name of over three words, such as `how-to-log-out-safely`, is an article's."""
    words = _words(_EXTENSION.sub("", segment))
    return words.count("-") < 3 and bool(action.search(words))


@lru_cache(maxsize=1024)  # a site repeats the names of its parameters
def _words(text: str) -> str:
    """`special-user-logout` for `Special:UserLogout`."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", unquote(text))
    return "-".join(re.findall(r"[^\W_]+", spaced.lower()))
