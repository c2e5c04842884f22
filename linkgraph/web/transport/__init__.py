"""A reply before it is understood, from a server or from a folder."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from linkgraph.web.messages import Outcome

CHUNK_BYTES = 1024 * 1024
GZIP_MAGIC = b"\x1f\x8b"


class VisitError(Exception):
    """Ends a visit early, with its cause in words."""

    def __init__(self, outcome: Outcome, cause: str) -> None:
        super().__init__(cause)
        self.outcome = outcome


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: dict[str, list[str]]  # by lower-case name
    chunks: Iterator[bytes]  # the body as sent; nothing is read until this is

    def header(self, name: str) -> str | None:
        values = self.headers.get(name)
        return values[-1] if values else None

    def body(self) -> Iterator[bytes]:
        """The body, with its Content-Encoding undone."""
        match (self.header("content-encoding") or "").lower():
            case "gzip" | "x-gzip" | "deflate":
                return inflated(self.chunks)
            case "br" | "zstd" | "compress" as encoding:
                cause = f"the body is compressed with {encoding}, which was not asked for"
                raise VisitError(Outcome.FAILED, cause)
            case _:
                return self.chunks


def inflated(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Undo gzip or zlib a piece at a time. urllib3 would let a cut stream pass for a whole one."""
    stream = None
    try:
        for data in chunks:
            while data:
                if stream and stream.eof and not GZIP_MAGIC.startswith(data[:2]):
                    break  # browsers ignore what trails a complete stream
                if stream is None or stream.eof:
                    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
                yield stream.decompress(data, CHUNK_BYTES)
                data = stream.unused_data if stream.eof else stream.unconsumed_tail
    except zlib.error as error:
        raise VisitError(Outcome.FAILED, "the gzip stream is damaged") from error
    if stream and not stream.eof:
        raise VisitError(Outcome.PASSING, "the gzip stream was cut short")


def joined(chunks: Iterable[bytes], limit: int) -> bytes:
    """The chunks as one, read no further than just past `limit` bytes."""
    kept, size = [], 0
    for chunk in chunks:
        kept.append(chunk)
        size += len(chunk)
        if size > limit:
            break
    return b"".join(kept)


def whole(chunks: Iterable[bytes], limit: int) -> bytes:
    """The chunks as one, refused if they come to more than `limit` bytes."""
    body = joined(chunks, limit)
    if len(body) > limit:
        raise too_large(limit)
    return body


def too_large(limit: int) -> VisitError:
    return VisitError(Outcome.FAILED, f"too large: the body is over the limit of {limit >> 20} MB")
