"""The project as a whole: its docs, its layers, its demo, and an install from a wheel."""

import ast
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.parse import urldefrag, urljoin

import pytest
from bs4 import BeautifulSoup

from example.serve import SITE, serving
from harness import ROOT, path_of
from linkgraph.web import limits

SCRIPTS = sorted(path.stem for path in ROOT.glob("sp*.py"))
DOCS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
LAYERS = ["web", "workers", "store", "crawl", "analysis", "export", "api", "commands"]


@pytest.mark.parametrize("script", SCRIPTS)
def test_every_option_is_documented(scripts, script):
    manual = "".join(path.read_text("utf-8") for path in DOCS)
    options = set(
        re.findall(r"(?<![\w-])--[a-z][a-z-]*[a-z]", scripts.run(script, "--help").stdout)
    )
    assert "--help" in options
    assert {option for option in options if not re.search(rf"{option}(?![\w-])", manual)} == set()


def test_links_between_the_docs_lead_somewhere():
    for path in DOCS:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")
        ):
            linked = path.parent / target if target else path
            assert linked.exists(), (path.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8").lower())
                slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in slugs, (path.name, target, anchor)


def test_the_limits_table_gives_the_real_limits():
    table = (ROOT / "docs/limits.md").read_text("utf-8")
    for name in filter(str.isupper, dir(limits)):
        value = getattr(limits, name)
        assert any(
            f" {each} " in table.replace(", ", " ")
            for each in (f"{value:,}", f"{value >> 10} KiB", f"{value >> 20} MB")
        ), name


def test_imports_run_one_way():
    for position, layer in enumerate(LAYERS):
        forbidden = {
            *LAYERS[position + 1 :],
            *(["crawl"] if layer in ("analysis", "export") else []),
            *(["store", "analysis"] if layer == "commands" else []),
        }
        for path in (ROOT / "linkgraph" / layer).rglob("*.py"):
            imported = set(re.findall(r"(?:from|import) linkgraph\.(\w+)", path.read_text("utf-8")))
            assert not imported & forbidden, path


def test_the_example_sites_links_are_those_that_beautiful_soup_reads(scripts):
    with serving() as url:
        scripts.crawl(url, "--sitemap")
    expected = set()
    for file in SITE.rglob("*.html"):
        own = url + file.relative_to(SITE).as_posix().removesuffix("index.html")
        for anchor in BeautifulSoup(file.read_bytes(), "html.parser").select("a[href]"):
            target = urldefrag(urljoin(own, anchor["href"])).url
            if target.startswith(url) and target != own:
                expected.add((path_of(own), path_of(target)))
    assert len(expected) > 100
    assert scripts.links() == expected


def test_the_sql_recipes_agree_with_the_scripts(scripts):
    with serving() as url:
        scripts.crawl(url)
    recipes = re.findall(r"(?s)```sql\n(.*?)```", (ROOT / "docs/database.md").read_text("utf-8"))
    outgoing, incoming, broken = recipes
    with closing(sqlite3.connect(scripts.db)) as db:
        for line in scripts.run("spdump").stdout.splitlines():
            links_in, *_, page_url = ast.literal_eval(line)
            links_out = scripts.pages("outgoing_links")[path_of(page_url)]
            assert len(db.execute(incoming, {"url": page_url}).fetchall()) == links_in
            assert len(db.execute(outgoing, {"url": page_url}).fetchall()) == links_out
        assert {error for _, error, _ in db.execute(broken)} == {"HTTP 404 Not Found"}


@pytest.fixture
def clone(tmp_path):
    """A copy of the project's own files."""
    left_out = shutil.ignore_patterns(".*", "__pycache__", "node_modules", "demo", "*.sqlite*")
    return shutil.copytree(ROOT, tmp_path / "clone", ignore=left_out)


def test_the_demo_keeps_to_its_own_folder(clone):
    for _ in range(2):
        result = subprocess.run(
            [sys.executable, "-m", "example.demo"],
            cwd=clone,
            capture_output=True,
            text=True,
            check=True,
        )
        assert "1 http://127.0.0.1:" in result.stdout
    assert result.stdout.splitlines()[-2:] == [
        f"The map:    {(clone / 'demo/force.html').as_uri()}",
        f"The report: {(clone / 'demo/report.html').as_uri()}",
    ]
    assert '"kind":"broken-link"' in (clone / "demo/report.html").read_text("utf-8")
    assert "20 rows." in result.stderr
    assert (clone / "demo/spider.js").exists()
    assert not (clone / "spider.sqlite").exists()


def test_the_commands_work_when_installed_from_a_wheel(clone, tmp_path):
    target, folder = tmp_path / "installed", tmp_path / "work"
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline, "--target", target, clone]
    subprocess.run(pip, check=True)
    shutil.rmtree(clone)
    folder.mkdir()

    def run(command, *arguments):
        env = os.environ | {"PYTHONPATH": str(target)}
        command = [target / "bin" / command, *arguments]
        return subprocess.run(
            command, cwd=folder, env=env, input="", capture_output=True, text=True
        )

    with serving() as url:
        assert run("spider", url).returncode == 0
    assert [run(command).returncode for command in ("sprank", "spdump", "spjson", "spreset")] == [
        0
    ] * 4
    assert [run(command, "--help").returncode for command in SCRIPTS] == [0] * 8
    assert "broken-link" in run("spaudit", "--html", "report.html").stdout
    report = (folder / "report.html").read_text("utf-8")
    for part in ROOT.glob("linkgraph/viewer/report/*.*s"):  # the scripts and the styles
        assert part.read_text("utf-8") in report, part.name
    assert (folder / "force.html").read_bytes().startswith((ROOT / "force.html").read_bytes())
    assert list(folder.rglob("d3.js"))
