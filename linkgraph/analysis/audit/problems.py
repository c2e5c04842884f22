"""What the checks return: findings in their compact form, before they are listed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from linkgraph.analysis.audit.kinds import Kind
from linkgraph.store.arrays import Ints

# So many pages with the same problem are taken to have it from one template.
SITE_WIDE = 3


@dataclass(frozen=True, slots=True, eq=False)
class Problem:
    kind: Kind
    url: str
    detail: str
    sources: Ints  # the nodes that link there
    # The nodes whose ranks add up to its importance: the pages that need the edit.
    weighed: Ints
    also: tuple[str, ...] = ()  # the other URLs that it is about
    # What it has in common with its repeats on other pages, worded as the detail for them all.
    repeat: str | None = None

    @property
    def urls(self) -> tuple[str, ...]:
        return self.url, *self.also


def fold_repeats(problems: Iterable[Problem]) -> list[Problem]:
    """Make one problem of each site-wide repeat. It keeps the URL that came first."""
    folded = []
    repeats = defaultdict(list)
    for problem in problems:
        if problem.repeat:
            repeats[problem.kind, problem.repeat].append(problem)
        else:
            folded.append(problem)
    for group in repeats.values():
        folded += [_as_one(group)] if len(group) >= SITE_WIDE else group
    return folded


def union(groups: Iterable[Ints]) -> Ints:
    return np.unique(np.concatenate([np.empty(0, dtype=np.int32), *groups]))


def _as_one(group: list[Problem]) -> Problem:
    first, *others = group
    return replace(
        first,
        detail=f"{len(group):,} pages {first.repeat}",
        sources=union(problem.sources for problem in group),
        weighed=union(problem.weighed for problem in group),
        also=tuple(problem.url for problem in others),
    )
