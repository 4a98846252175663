"""A text file, gzipped or not, in blocks of whole lines."""

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from app.formats.entries import Source, bad, too_large, unclear
from app.limits import MAX_LINE_CHARACTERS

BLOCK = 8 << 20
# How far a block goes on for the end of a quoted field. Beyond that the quote is a stray one.
QUOTED_LINES = 1000


class Block(NamedTuple):
    first_line: int
    # Each line ends in "\n", whatever the file has.
    text: str


def blocks(source: Source, size: int = BLOCK) -> Iterator[Block]:
    line, total, length = 1, 0, source.path.stat().st_size
    encoding = (source.options.encoding or "utf-8").replace("utf-8-sig", "utf-8")
    source.note(encoding=encoding)
    with source.path.open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        file = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
        try:
            while text := _block(file, size):
                if (total := total + len(text)) > source.max_bytes:
                    raise too_large(f"Unpacked, it is over {source.max_bytes >> 20} MiB.")
                _check_decoded(text, line, encoding)
                source.progress(raw.tell() / length)
                # Files that were joined have a byte-order mark each.
                text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
                yield Block(line, text if text.endswith("\n") else text + "\n")
                line += text.count("\n")
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise bad(f"after line {line}", f"the gzip data is damaged ({error}).") from None
        except UnicodeError:
            raise _not_in(encoding, line) from None


def lines(source: Source) -> Iterator[tuple[int, str]]:
    """Those that are not blank, with their numbers."""
    for first, text in blocks(source):
        for number, line in enumerate(text.split("\n"), first):
            if line := line.strip():
                yield number, line


def _block(file: io.TextIOBase, size: int) -> str:
    parts = [file.read(size), file.readline(MAX_LINE_CHARACTERS)]
    if len(parts[1]) == MAX_LINE_CHARACTERS:
        raise too_large(f"A line has more than {MAX_LINE_CHARACTERS} characters.")
    quotes = sum(part.count('"') for part in parts if '"' in part)
    for _ in range(QUOTED_LINES):
        if quotes % 2 == 0 or sum(map(len, parts[2:])) > BLOCK:
            break
        parts.append(file.readline(MAX_LINE_CHARACTERS))
        quotes += parts[-1].count('"')
    return "".join(parts)


def _check_decoded(text: str, first_line: int, encoding: str) -> None:
    """UTF-16 without a mark is valid UTF-8, with a zero in every other byte."""
    position = text.find("\0")
    try:
        text.isascii() or text.encode()
    except UnicodeEncodeError as error:
        position = error.start
    if position >= 0:
        raise _not_in(encoding, first_line + text.count("\n", 0, position))


def _not_in(encoding: str, line: int) -> Exception:
    cause = (
        f"Line {line} is not text in {encoding.upper()}. Set `encoding`: Excel writes cp1252 in "
        "western Europe and America, and utf-16 as 'Unicode Text'."
    )
    return unclear(cause, "encoding")
