"""`make demo`: crawl, rank, draw and audit the example site, or 100 pages of the URL given."""

import shlex
import subprocess
import sys
from pathlib import Path

from example.serve import serving

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "demo"


def main(urls: list[str]) -> None:
    FOLDER.mkdir(exist_ok=True)
    for left_over in FOLDER.glob("spider.sqlite*"):
        left_over.unlink()
    if urls:
        run("spider.py", *urls, "--pages", "100", "--no-assets")
    else:
        with serving() as url:
            run("spider.py", url, "--sitemap")
    run("sprank.py")
    run("spdump.py", "--limit", "20")
    run("spjson.py", "--nodes", "100")
    run("spaudit.py", "--html", "report.html", "--fail-on", "none", "--limit", "3")
    print("\nOpen these in a browser.")
    print(f"The map:    {(FOLDER / 'force.html').as_uri()}")
    print(f"The report: {(FOLDER / 'report.html').as_uri()}")


def run(script: str, *arguments: str) -> None:
    shown = ["URL" if "@" in each else each for each in arguments]  # it may hold a password
    print(f"\n$ {shlex.join(['python', script, *shown])}", flush=True)
    command = [sys.executable, str(ROOT / script), *arguments]
    if status := subprocess.run(command, cwd=FOLDER, stdin=subprocess.DEVNULL).returncode:
        sys.exit(status)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
