"""What a robots meta tag or an X-Robots-Tag header asks of this crawler."""

PRODUCT_TOKEN = "linkgraph"

_OUR_NAMES = ("robots", PRODUCT_TOKEN)
# A colon after one of these starts a value; after anything else it follows a crawler's name.
_DIRECTIVES_WITH_VALUES = ("max-", "unavailable_after")


def robots_directives(lines: list[str]) -> set[str]:
    """The directives meant for us in lines such as `noindex, nofollow` or `otherbot: none`."""
    directives: set[str] = set()
    for line in lines:
        line = line.lower()
        name, colon, rest = line.partition(":")
        name = name.strip()
        if colon and "," not in name and not name.startswith(_DIRECTIVES_WITH_VALUES):
            if name not in _OUR_NAMES:
                continue
            line = rest
        for directive in line.split(","):
            if ":" not in directive:
                directives.update(directive.split())
    return directives | {"noindex", "nofollow"} if "none" in directives else directives
