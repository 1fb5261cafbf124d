"""Text of any length as blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Iterator
from typing import IO

from milepost.errors import Malformed, TooLarge
from milepost.formats.faults import quoted
from milepost.limits import MIB, Limits

BLOCK_BYTES = 4 * MIB


def text_blocks(source: IO[bytes], encoding: str, fix: str, limits: Limits) -> Iterator[bytes]:
    """`fix` tells the user how to name another encoding. A byte order mark is dropped."""
    try:
        b"\0\0\0\0".decode(encoding, "ignore")
        decoder = codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise Malformed(f"There is no encoding {quoted(encoding)}. {fix}") from None
    pending, lines, chunk, start = b"", 0, b"more", True
    while chunk:
        chunk = source.read(BLOCK_BYTES)
        try:
            pending += decoder.decode(chunk, final=not chunk).encode()
        except UnicodeError as error:
            before = (
                error.object[: error.start].decode(encoding, "ignore") if isinstance(error, UnicodeDecodeError) else ""
            )
            line = lines + count_lines(pending + before.encode(errors="replace")) + 1
            raise Malformed(f"line {line}: the text is not in {encoding}. {fix}") from None
        if start:
            pending, start = pending.removeprefix(codecs.BOM_UTF8), False
        # A carriage return at the very end may be half of a line ending.
        end = max(pending.rfind(b"\n"), pending.rfind(b"\r", 0, -1)) + 1 if chunk else len(pending)
        if end:
            block, pending = pending[:end], pending[end:]
            lines += count_lines(block)
            yield block
        elif len(pending) > limits.max_body_bytes:
            raise TooLarge(f"line {lines + 1}: the line has more bytes than {limits.describe('max_body_bytes')}.")


def count_lines(text: bytes) -> int:
    """The number of line endings, of all three kinds."""
    returns = text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0
    return text.count(b"\n") + returns
