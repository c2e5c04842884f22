"""What is wrong with a crawled site, and what changed between two crawls.

checks.py finds problems, report.py lists them, compare.py says which are new since an earlier
crawl, and diff.py lists all that changed. docs/design.md says how to add a kind of finding.
"""
