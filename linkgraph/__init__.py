"""Crawl a site, rank its pages and see how it links together."""

__version__ = "0.1.0"
