"""The database: its format, and every write to it."""
