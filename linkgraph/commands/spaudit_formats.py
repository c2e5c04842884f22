"""An audit for a CI service: GitHub's annotations, Markdown, and JUnit's XML.

Every text passes through `printable`, and then through the format's own quoting.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
lazy from xml.etree import ElementTree

from linkgraph import Finding, Kind
from linkgraph.commands.terminal import printable

_SOURCES_SHOWN = 10


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    kinds: list[Kind]  # those looked for
    failing: set[str]  # the kinds that fail the audit
    gap: str | None  # why it fails whatever it has found
    summary: list[str]


def _sources(finding: Finding) -> list[str]:
    """Where to edit, as exactly as that is known."""
    items = [*map(str, finding.places)] or [*finding.sources]
    more = [f"{len(finding.sources):,} sources in all"] * (len(finding.sources) > _SOURCES_SHOWN)
    return items[:_SOURCES_SHOWN] + more


def _github(verdict: Verdict) -> Iterator[str]:
    """Workflow commands: one for each place, or else one for the finding."""

    def command(level: str, message: str, **properties: object) -> str:
        def escaped(text: object, marks: str) -> str:
            return re.sub(f"[{marks}]", lambda mark: f"%{ord(mark[0]):02X}", printable(str(text)))

        listed = ",".join(f"{name}={escaped(v, '%:,')}" for name, v in properties.items() if v)
        return f"::{level} {listed}::{escaped(message, '%')}"

    if verdict.gap:
        yield command("error", verdict.gap, title="incomplete audit")
    for finding in verdict.findings:
        level = "warning" if finding.is_fault else "notice"
        level = "error" if finding.kind in verdict.failing else level
        message = f"{finding.url}: {finding.detail}"
        for file, line in finding.places:
            yield command(level, message, file=file, line=line, title=finding.kind)
        if not finding.places:
            linked = f" (from {', '.join(_sources(finding))})" if finding.sources else ""
            yield command(level, message + linked, title=finding.kind)


def _markdown(verdict: Verdict) -> Iterator[str]:
    """A site's text goes in code spans, where no markup, link or @mention has an effect."""

    def code(text: str) -> str:
        fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
        space = " " if "`" in text else ""
        return f"{fence}{space}{printable(text)}{space}{fence}"

    yield from ("## Link audit", "")
    yield from (f"    {printable(line)}" for line in verdict.summary)
    by_kind = sorted(verdict.findings, key=lambda finding: list(Kind).index(finding.kind))
    for kind, findings in groupby(by_kind, lambda finding: finding.kind):
        yield from ("", f"### {kind} ({'fault' if kind.is_fault else 'note'})", "")
        for finding in findings:
            yield f"- {code(finding.url)}: {code(finding.detail)}"
            yield from (f"  - {code(source)}" for source in _sources(finding))


def _junit(verdict: Verdict) -> Iterator[str]:
    """Each finding is a test that fails or is skipped. A kind with none is one that passes."""

    def text(written: str) -> str:
        return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", printable(written))

    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="linkgraph")

    def add(group: str, name: str, outcome: str = "", message: str = "", *lines: str) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=text(name))
        if outcome:
            result = ElementTree.SubElement(case, outcome, message=text(message))
            result.text = "\n".join(map(text, [message, *lines]))

    add("coverage", "the site was seen", "failure" if verdict.gap else "", verdict.gap or "")
    for finding in verdict.findings:
        outcome = "failure" if finding.kind in verdict.failing else "skipped"
        add(finding.kind, finding.url, outcome, finding.detail, *_sources(finding))
    found = {finding.kind for finding in verdict.findings}
    for kind in verdict.kinds:
        if kind not in found:
            add(kind, "none found")
    counted = {"tests": "testcase", "failures": "*/failure", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counted.items()}
    suite.set("errors", "0")
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(text, verdict.summary))
    ElementTree.indent(root)
    yield ElementTree.tostring(root, "us-ascii", xml_declaration=True).decode()


FORMATS: dict[str, Callable[[Verdict], Iterator[str]]] = {
    "github": _github,
    "markdown": _markdown,
    "junit": _junit,
}
