"""The coordinator: what to visit, when, and what each answer means. Start with `loop.py`."""
