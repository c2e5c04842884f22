"""How to crawl, and which choices a database remembers. docs/crawling.md explains each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal, NamedTuple, get_args

from linkgraph import __version__
from linkgraph.errors import UsageError
from linkgraph.web import PRODUCT_TOKEN

Order = Literal["random", "breadth", "best"]
Reach = Literal["folder", "host", "domain", "any"]
Remembered = Literal[
    "scope",
    "depth",
    "exclude",
    "allow",
    "strip",
    "delay",
    "nofollow",
    "render",
    "exact-files",
    "login",
]

DEFAULT_DELAY = 0.25
USER_AGENT = f"{PRODUCT_TOKEN}/{__version__} (link graph crawler)"


class Budget(NamedTuple):
    pages: int
    more: bool = False  # on top of those stored, rather than in total


@dataclass(frozen=True, kw_only=True)
class Options:
    # The database remembers these; None or nothing leaves them as they were.
    scope: Reach | None = None
    depth: int | None = None
    exclude: Sequence[str] = ()
    allow: Sequence[str] = ()
    strip: Sequence[str] = ()
    delay: float | None = None
    obey_nofollow: bool = False
    render: bool = False
    exact_files: bool = False
    forget: Sequence[Remembered] = ()

    order: Order = "random"
    seed: int | None = None
    per_host: int = 2
    time_limit: float = 3600
    timeout: float = 30
    retries: int = 2
    ignore_robots: bool = False

    sitemap: bool = False
    base_url: str | None = None
    refresh: bool = False
    force: bool = False
    retry_errors: bool = False
    keep_html: bool = True
    assets: bool = True

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    auth: str | None = field(default=None, repr=False)
    user_agent: str = USER_AGENT
    ca_file: str | None = None
    insecure: bool = False

    processes: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        for name in ("exclude", "allow", "strip", "forget"):
            if isinstance(text := getattr(self, name), str):
                object.__setattr__(self, name, (text,))
        _choose("order", self.order, Order)
        _choose("scope", self.scope or "folder", Reach)
        for name in self.forget:
            _choose("forget", name, Remembered)
        least = {"per_host": 1, "processes": 1, "timeout": 0.001}
        for name in ("depth", "delay", "time_limit", "retries", *least):
            value = getattr(self, name)
            if value is not None and not least.get(name, 0) <= value < math.inf:
                raise UsageError(f"{name} must be {least.get(name, 0)} or more, not {value}.")


@dataclass(frozen=True)
class Rules:
    """The options that a database remembers, so that a resume never fetches what was ruled out."""

    scope: Reach = "folder"
    depth: int | None = None
    exclude: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    delay: float | None = None
    nofollow: bool = False  # whether nofollow links are rejected
    strip: list[str] = field(default_factory=list)
    render: bool = False
    exact_files: bool = False

    def changed_by(self, options: Options) -> Rules:
        """These rules with the options on top. Lists add up."""
        forgotten = {name.replace("-", "_") for name in options.forget}
        kept = Rules(**{k: v for k, v in asdict(self).items() if k not in forgotten})
        return Rules(
            options.scope or kept.scope,
            kept.depth if options.depth is None else options.depth,
            list(dict.fromkeys(filter(None, [*kept.exclude, *options.exclude]))),
            list(dict.fromkeys(filter(None, [*kept.allow, *options.allow]))),
            kept.delay if options.delay is None else options.delay,
            kept.nofollow or options.obey_nofollow,
            list(dict.fromkeys(filter(None, [*kept.strip, *options.strip]))),
            kept.render or options.render,
            kept.exact_files or options.exact_files,
        )

    def as_options(self) -> list[str]:
        """Those that differ from the defaults, as they would be typed."""
        typed = [
            self.scope != "folder" and f"--scope {self.scope}",
            self.depth is not None and f"--depth {self.depth}",
            self.delay is not None and f"--delay {self.delay:g}",
            self.nofollow and "--obey-nofollow",
            self.render and "--render",
            self.exact_files and "--exact-files",
            *(f"--strip {name}" for name in self.strip),
            *(f"--allow {text}" for text in self.allow),
            *(f"--exclude {text}" for text in self.exclude[:5]),
            len(self.exclude) > 5 and f"and {len(self.exclude) - 5} more exclusions",
        ]
        return [option for option in typed if option]


def _choose(name: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise UsageError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}.")
