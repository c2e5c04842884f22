"""The crawl: what to visit next, and what each visit means for the database."""
