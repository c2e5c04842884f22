"""Text that stays text in a spreadsheet."""

import re

_is_formula = re.compile(r"\s*[-=+@]").match


def inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets a leading quote."""
    return f"'{text}" if _is_formula(text) else text
