"""One visit to one URL: what a worker runs. Nothing here knows SQLite."""
