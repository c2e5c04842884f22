"""How long jobs speak to whoever started them. The scripts show it on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager


class Task:
    """One stretch of work under way. This one shows nothing."""

    def update(self, done: int, total: int | None = None, detail: str = "") -> None:
        """Say how far the work has come."""


class Progress:
    """Receives notes and progress. This one drops them; subclass it to show them."""

    def note(self, message: str) -> None:
        """Tell the user something that is not a result."""

    def aside(self, message: str) -> None:
        """A note on one URL that is no warning. There may be hundreds, so --quiet drops them."""
        self.note(message)

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Task]:
        """Bracket work that can take more than a moment."""
        yield Task()


SILENT = Progress()
