"""One module a script: its options, questions and printing.

This file starts them. It must load on any Python 3 and with nothing installed, so that it can
say what is missing.
"""

import errno
import gc
import os
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from linkgraph.errors import LinkgraphError, UsageError


def run(script: str) -> int:
    """Run a script's `main`, and turn however it ends into a message and an exit status."""
    if sys.version_info < (3, 15):  # noqa: UP036
        sys.exit("linkgraph needs Python 3.15 or later. Run this with a newer Python.")
    # The matrix work is sparse, so a pool of BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The scripts make many objects and few cycles; collecting often would only cost time.
    gc.set_threshold(100_000)
    from linkgraph.commands.terminal import discard_output, prepare_streams

    prepare_streams()
    try:
        status: int = import_module(f"linkgraph.commands.{script}").main(sys.argv[1:])
        sys.stdout.flush()
        gc.freeze()  # or Python would search every loaded library for cycles as it exits
    except ModuleNotFoundError as error:
        if (error.name or "linkgraph").startswith("linkgraph"):
            raise
        return _fail(f"The package {error.name} is not installed. {_how_to_install()}", 1)
    except LinkgraphError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    except OSError as error:
        discard_output()
        # Windows reports a closed pipe as an invalid argument.
        closed = os.name == "nt" and error.errno == errno.EINVAL and not error.filename
        if closed or isinstance(error, BrokenPipeError):
            return 0
        return _fail(f"Cannot use {error.filename or 'the output'}: {error.strerror or error}.", 1)
    return status


def _fail(message: str, status: int) -> int:
    from linkgraph.commands.terminal import note

    note(message)
    return status


def _how_to_install() -> str:
    clone = Path(__file__).resolve().parents[2]
    advice = f'Install what linkgraph needs with:\n  "{sys.executable}" -m pip install .'
    if not (clone / "pyproject.toml").exists():
        return advice + "\nin a clone of linkgraph."
    advice += f"\nin {clone}, or run `make setup` there and then `source .venv/bin/activate`."
    return advice


spider_main = partial(run, "spider")
sprank_main = partial(run, "sprank")
spdump_main = partial(run, "spdump")
spreset_main = partial(run, "spreset")
spjson_main = partial(run, "spjson")
spquery_main = partial(run, "spquery")
spaudit_main = partial(run, "spaudit")
spexport_main = partial(run, "spexport")
