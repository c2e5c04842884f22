"""One visit to a real server, as a worker makes it."""

import time

from linkgraph.web.messages import ClientSettings, Purpose, Request
from linkgraph.web.visit import Visitor

SETTINGS = ClientSettings("linkgraph/test", 10, 1, None, False, True)


def visit(url, purpose=Purpose.PAGE, settings=SETTINGS, **fields):
    return Visitor(settings).visit(Request(url, purpose, {}, False, None, **fields), lambda: None)


def raw(*pieces, pause=0, close=True):
    """A route that writes these very bytes."""

    def write(handler):
        for piece in pieces:
            handler.wfile.write(piece)
            time.sleep(pause)
        handler.close_connection = close

    return write
