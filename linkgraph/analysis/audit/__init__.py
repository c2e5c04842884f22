"""What is wrong with a crawled site, and what changed between two crawls.

A new kind of finding takes three steps:

1. Name it in `Kind`, in findings.py, and add it to `FAULTS` if it is to fail an audit.
2. Write a check that yields its `Problem`s in checks.py, and list that in `find_problems`.
3. Describe it in docs/audit.md.

Options, order, baselines and output then need nothing more. report.py makes the list, compare.py
says what is new since an earlier crawl, and diff.py lists all that changed.
"""
