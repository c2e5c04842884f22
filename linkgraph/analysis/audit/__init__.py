"""What is wrong with a crawled site, and what changed between two crawls.

checks.py lists the checks, which find problems, and report.py turns those into findings. For two
crawls, pairing.py matches the pages, compare.py says which problems are new, and diff.py lists all
that changed. docs/design.md says how to add a kind of finding.
"""
