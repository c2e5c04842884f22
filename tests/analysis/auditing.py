"""Running spaudit.py, and reading what it prints."""

import json

from harness import page, path_of


def audit(scripts, *arguments, status=None):
    """The findings, with paths for URLs, and the finished process."""
    done = scripts.run("spaudit", "--format", "json", *arguments, status=status)
    findings = json.loads(done.stdout)
    for finding in findings:
        finding["url"] = _path(finding["url"])
        for column in ("sources", "also"):
            finding[column] = sorted(map(path_of, finding[column]))
    return findings, done


def urls(findings, kind):
    return [finding["url"] for finding in findings if finding["kind"] == kind]


def titled(routes):
    """Give each page of links a title of its own."""
    return {
        path: page(*route, title=path) if isinstance(route, list) else route
        for path, route in routes.items()
    }


def _path(url):
    """A malformed link has none."""
    return path_of(url) if url.startswith("http") and " " not in url else url


def built(folder, files):
    """Write a site's files. A list is a page with those links."""
    for name, content in titled(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
