"""Why a page ranks as it does, what a change would do, and which link to add."""
