"""Writing a report, and reading it in a browser."""

import csv


def texts(tab, selector):
    return [" ".join(text.split()) for text in tab.locator(f".shown {selector}").all_inner_texts()]


def saved_csv(tab):
    with tab.expect_download() as download:
        tab.click(".shown >> text=Save CSV")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def report_on(scripts, *arguments):
    scripts.run("spaudit", *arguments, "--html", "report.html", status=None)
    return scripts.folder / "report.html"
