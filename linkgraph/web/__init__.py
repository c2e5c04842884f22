"""One visit to one URL: what a worker runs. Nothing here knows SQLite."""

# The name that robots.txt and robots tags know this crawler by.
PRODUCT_TOKEN = "linkgraph"
