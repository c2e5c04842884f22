"""Auditing the manuals as folders, beside lychee."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from urllib.parse import unquote

from benchmarks.measure import Command, Run, heading, row, run, script
from benchmarks.setup import LYCHEE, MANUALS, WORK
from linkgraph.analysis.audit.findings import FAULTS

_ROUNDS = 3
_REPORT = WORK / "audit.json"
_OUR_STATUSES, _LYCHEES_STATUSES = (0, 1), (0, 2)  # with no faults, and with some


def main() -> None:
    pair = ("linkgraph", "lychee")
    columns = (f"{what}: {name}" for what in ("Memory", "Faults") for name in pair)
    heading("Audit", "Manual", *pair, "× lychee", *columns)
    ratios = [_compare(manual, folder) for manual, folder in MANUALS.items()]
    row("Geometric mean", "", "", f"{geometric_mean(ratios):.2f}", "", "", "", "")


def _compare(manual: str, folder: Path) -> float:
    def ours() -> Run:
        command = script("spaudit", None, folder, "--format", "json", "--all")
        return run(command, _OUR_STATUSES, output=_REPORT)

    def theirs() -> Run:
        return run(_lychee(folder), _LYCHEES_STATUSES, output=_REPORT)

    # These first runs also bring the files into the page cache.
    faults = _count(ours, _our_faults), _count(theirs, _lychees_faults)
    rounds = [(ours(), theirs()) for _ in range(_ROUNDS)]
    by_checker: list[tuple[Run, ...]] = list(zip(*rounds, strict=True))
    linkgraph, lychee = (median(each.seconds for each in runs) for runs in by_checker)
    row(
        manual,
        f"{linkgraph:.2f} s",
        f"{lychee:.2f} s",
        f"{lychee / linkgraph:.2f}",
        *(f"{max(each.megabytes for each in runs):,.0f} MB" for runs in by_checker),
        *(f"{count:,}" for count in faults),
    )
    return lychee / linkgraph


def _lychee(folder: Path) -> Command:
    """It reads the folder as linkgraph does. Links in `pre` and `script` count as verbatim."""
    return [
        LYCHEE,
        *("--offline", "--include-fragments", "--include-verbatim", "--no-ignore"),
        *("--root-dir", folder, "--extensions", "html,htm,css"),
        *("--index-files", "index.html,index.htm", "--fallback-extensions", "html"),
        *("--no-progress", "--format", "json", folder),
    ]


def _count(check: Callable[[], Run], faults_in: Callable[[str], set[str]]) -> int:
    check()
    return len(faults_in(_REPORT.read_text(encoding="utf-8")))


def _our_faults(report: str) -> set[str]:
    """A fault that a template repeats is one finding, but counts here for each URL."""
    faults = [finding for finding in json.loads(report) if finding["kind"] in FAULTS]
    return {url for fault in faults for url in (fault["url"], *fault["also"])}


def _lychees_faults(report: str) -> set[str]:
    """It lists every mention. A missing file is one fault, whatever fragments its links have."""
    return {
        unquote(error["url"])
        if "fragment" in error["status"]["text"]
        else unquote(re.split("[?#]", error["url"])[0])
        for errors in json.loads(report)["error_map"].values()
        for error in errors
    }
