"""Progress bars on a terminal, for work that lasts long enough to need one."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

lazy import rich.progress
lazy from rich.console import Console
lazy from rich.progress import BarColumn, TextColumn, TimeElapsedColumn

from linkgraph.commands import terminal
from linkgraph.progress import Progress, Task

_QUIET_SECONDS = 0.4


class TerminalProgress(Progress):
    """Notes go to standard error; tasks get a bar there if it is a terminal."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._quiet = quiet
        self._bar: _Bar | None = None

    def note(self, message: str) -> None:
        with self._bar_lifted():
            terminal.note(message)

    def aside(self, message: str) -> None:
        if not self._quiet:
            self.note(message)

    def result(self, text: str) -> None:
        """Print whole lines on standard output, clear of the bar."""
        with self._bar_lifted():
            print(text, flush=True)

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Task]:
        if not sys.stderr.isatty():
            yield Task()
        elif self._bar is not None:
            with self._bar.borrowed(description, total):
                yield self._bar
        else:
            self._bar = _Bar(description, total)
            try:
                yield self._bar
            finally:
                self._bar.close()
                self._bar = None

    @contextmanager
    def _bar_lifted(self) -> Iterator[None]:
        if self._bar is None:
            yield
        else:
            with self._bar.lifted():
                yield


class _Bar(Task):
    """Drawn by a thread of its own, so that it moves while the work is inside SQLite or numpy."""

    def __init__(self, description: str, total: int | None) -> None:
        self._description = description
        self._state = (0, total, "")
        self._display: rich.progress.Progress | None = None
        self._drawing = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_drawing, daemon=True)
        self._thread.start()

    def update(self, done: int, total: int | None = None, detail: str = "") -> None:
        self._state = (done, self._state[1] if total is None else total, detail)

    @contextmanager
    def borrowed(self, description: str, total: int | None) -> Iterator[None]:
        """Show a task within a task."""
        outer = self._description, self._state
        self._description, self._state = description, (0, total, "")
        try:
            yield
        finally:
            self._description, self._state = outer

    @contextmanager
    def lifted(self) -> Iterator[None]:
        with self._drawing:
            if self._display:
                self._display.stop()
            yield
            if self._display:
                self._display.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _keep_drawing(self) -> None:
        if self._closed.wait(_QUIET_SECONDS):
            return
        display = _new_display()
        task = display.add_task("", total=None, detail="")
        while not self._closed.is_set():
            done, total, detail = self._state
            detail = detail or (f"{done:,} of {total:,}" if total else "")
            with self._drawing:
                self._display = display
                display.tasks[0].total = total
                display.update(task, description=self._description, completed=done, detail=detail)
                display.start()
                display.refresh()
            self._closed.wait(0.1)
        display.stop()


def _new_display() -> rich.progress.Progress:
    return rich.progress.Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TextColumn("{task.fields[detail]}", markup=False),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
