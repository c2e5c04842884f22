"""The rules that a database remembers, so that a resumed crawl never fetches what was ruled out."""

import sqlite3
from dataclasses import asdict, dataclass, field

from linkgraph.crawl.options import Options, Reach
from linkgraph.store.database import read_setting, write_setting


@dataclass(frozen=True)
class Rules:
    scope: Reach = "folder"
    depth: int | None = None
    exclude: list[str] = field(default_factory=list)
    delay: float | None = None
    nofollow: bool = False  # whether nofollow links are rejected

    def changed_by(self, options: Options) -> "Rules":
        """These rules with the options on top. Exclusions add up."""
        kept = Rules(**{k: v for k, v in asdict(self).items() if k not in options.forget})
        return Rules(
            options.scope or kept.scope,
            kept.depth if options.depth is None else options.depth,
            list(dict.fromkeys(filter(None, [*kept.exclude, *options.exclude]))),
            kept.delay if options.delay is None else options.delay,
            kept.nofollow or options.obey_nofollow,
        )

    def as_options(self) -> list[str]:
        """Those that differ from the defaults, as they would be typed."""
        typed = [
            self.scope != "folder" and f"--scope {self.scope}",
            self.depth is not None and f"--depth {self.depth}",
            self.delay is not None and f"--delay {self.delay:g}",
            self.nofollow and "--obey-nofollow",
            *(f"--exclude {text}" for text in self.exclude[:5]),
            len(self.exclude) > 5 and f"and {len(self.exclude) - 5} more exclusions",
        ]
        return [option for option in typed if option]


def stored_rules(db: sqlite3.Connection) -> Rules:
    return Rules(**read_setting(db, "rules", {}))


def save_rules(db: sqlite3.Connection, rules: Rules) -> None:
    write_setting(db, "rules", asdict(rules))
