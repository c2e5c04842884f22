"""Auditing the manuals as folders, beside lychee."""

import json
import re
from pathlib import Path
from statistics import geometric_mean, median
from urllib.parse import unquote

from benchmarks.measure import Command, heading, row, run, script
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
    """lychee runs once, since it takes long over fragments."""
    ours = script("spaudit", None, folder, "--format", "json", "--all")
    run(ours, _OUR_STATUSES, _REPORT)  # so that both find the files in the page cache
    our_faults = _our_faults(_REPORT.read_bytes())
    lychee = run(_lychee(folder), _LYCHEES_STATUSES, _REPORT)
    lychees_faults = _lychees_faults(_REPORT.read_bytes())
    runs = [run(ours, _OUR_STATUSES, _REPORT) for _ in range(_ROUNDS)]
    seconds = median(each.seconds for each in runs)
    row(
        manual,
        f"{seconds:.2f} s",
        f"{lychee.seconds:.2f} s",
        f"{lychee.seconds / seconds:.2f}",
        f"{max(each.megabytes for each in runs):,.0f} MB",
        f"{lychee.megabytes:,.0f} MB",
        f"{len(our_faults):,}",
        f"{len(lychees_faults):,}",
    )
    return lychee.seconds / seconds


def _lychee(folder: Path) -> Command:
    """It reads the folder as linkgraph does. Links in `pre` and `script` count as verbatim."""
    return [
        LYCHEE,
        *("--offline", "--include-fragments", "--include-verbatim", "--no-ignore"),
        *("--root-dir", folder, "--extensions", "html,htm,css"),
        *("--index-files", "index.html,index.htm", "--fallback-extensions", "html"),
        *("--no-progress", "--format", "json", folder),
    ]


def _our_faults(report: bytes) -> set[str]:
    """A fault that a template repeats is one finding, but counts here for each URL."""
    faults = [finding for finding in json.loads(report) if finding["kind"] in FAULTS]
    return {url for fault in faults for url in (fault["url"], *fault["also"])}


def _lychees_faults(report: bytes) -> set[str]:
    """It lists every mention. A missing file is one fault, whatever fragments its links have."""
    return {
        unquote(error["url"])
        if "fragment" in error["status"]["text"]
        else unquote(re.split("[?#]", error["url"])[0])
        for errors in json.loads(report)["error_map"].values()
        for error in errors
    }
