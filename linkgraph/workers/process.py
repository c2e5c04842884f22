"""A worker process, seen from both ends. The crawl and `map_in_processes` both run on these.

It is a fresh interpreter on every system: nothing is forked, and the caller's `__main__` is not run
again. Pickled messages go in on standard input. The worker ends when that closes, so it never
outlives its parent. Replies have a pipe of their own, since any library may print.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

Send = Callable[[Any], None]
# Runs once in the worker. It is given the way to reply, and returns what takes each message.
Setup = Callable[[Send], Send]
# Replies, each with its sender. None says that the process has ended.
Inbox = SimpleQueue[tuple["Process", Any]]

# Otherwise glibc gives each page's tree back to the system, and faults it in again for the next.
_KEEP_FREED_MEMORY = {
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_ARENA_MAX": "1",
}
_BOOT = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as m; m.serve(int(sys.argv[1]))"
_PIPE_CLOSED = (EOFError, pickle.UnpicklingError)  # the last, in mid-message


class Process:
    """The parent's end. If the worker cannot go on, its last reply is the exception."""

    def __init__(self, setup: Setup, inbox: Inbox) -> None:
        replies, their_end = os.pipe()
        try:
            self._child = _start_interpreter(their_end)
        finally:
            os.close(their_end)
        threading.Thread(target=self._listen, args=(replies, inbox), daemon=True).start()
        self.send(setup)

    def send(self, message: object) -> None:
        assert self._child.stdin
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with suppress(OSError):  # `_listen` reports a death
            self._child.stdin.write(data)
            self._child.stdin.flush()

    def kill(self) -> None:
        self._child.kill()

    def stop(self) -> int:
        """End the process at once, and return its exit status."""
        assert self._child.stdin
        self.kill()
        with suppress(OSError):
            self._child.stdin.close()
        return self._child.wait()

    def _listen(self, replies: int, inbox: Inbox) -> None:
        try:
            with os.fdopen(replies, "rb") as pipe:
                while True:
                    inbox.put((self, pickle.load(pipe)))
        except Exception as error:
            inbox.put((self, None if isinstance(error, _PIPE_CLOSED) else error))


def _start_interpreter(replies: int) -> subprocess.Popen[bytes]:
    """Let it inherit the pipe, and put it in a group of its own: Ctrl-C is for the parent alone."""
    options: dict[str, Any] = {"pass_fds": [replies], "start_new_session": True}
    if sys.platform == "win32":
        import msvcrt

        replies = msvcrt.get_osfhandle(replies)
        os.set_handle_inheritable(replies, True)
        options = {
            "startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [replies]}),
            "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP,
        }
    return subprocess.Popen(
        [sys.executable, "-c", _BOOT, str(replies), *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env=_KEEP_FREED_MEMORY | os.environ,
        **options,
    )


def serve(replies: int) -> None:
    """The worker's end: take messages until standard input closes."""
    if sys.platform == "win32":
        import msvcrt

        replies = msvcrt.open_osfhandle(replies, os.O_WRONLY)
    os.set_inheritable(replies, False)
    pipe, sending = os.fdopen(replies, "wb"), threading.Lock()

    def reply(message: object) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with sending, suppress(OSError):
            pipe.write(data)
            pipe.flush()

    def receive() -> Any:
        try:
            return pickle.load(sys.stdin.buffer)
        except _PIPE_CLOSED:
            os._exit(0)

    try:
        take = receive()(reply)
        gc.freeze()  # the libraries just loaded need never be scanned again
        gc.set_threshold(10_000)  # a page makes many objects and few cycles
        while True:
            take(receive())
    except Exception as error:
        reply(portable(error))
        os._exit(1)


def portable(error: BaseException) -> BaseException:
    """An exception that another process can raise, with its traceback as a note."""
    trace = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(f"In a worker process:\n{trace}")
    return error


def drain[T](inbox: SimpleQueue[T], timeout: float) -> list[T]:
    """All that is in a queue, after waiting a while for the first."""
    try:
        first = inbox.get(timeout=timeout)
    except Empty:
        return []
    return [first, *(inbox.get_nowait() for _ in range(inbox.qsize()))]
