"""CSV to columns of text, with each record's real line number.

Arrow splits records into cells, but lets an unclosed quote swallow later rows and counts no lines. So it gets only
records that are known to be whole: lines without a quote, or those that a pattern has checked.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, compress, islice, repeat
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from milepost.errors import Invalid
from milepost.formats.arrays import TEXT, Integers, filled_values, from_pieces, in_one_piece
from milepost.formats.faults import quoted
from milepost.formats.headers import HEADER_SEARCH_ROWS, find_header
from milepost.formats.records import Broken, Column, Records, check_width, table_records
from milepost.formats.text_blocks import count_lines
from milepost.limits import Limits

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_FILLED_LINE = re.compile(rb"(?<![^\r\n])[ ,;\t]*+[^\r\n]+")
_INSIDE_QUOTES = rb'"[^"]*+(?:""[^"]*+)*+'
_END = rb"(?:\r\n?|\n|\Z)"
# A record of more cells than this beyond the header's must be on one line, or stray quotes would cost quadratic time.
_SPARE_CELLS = 32
_SPREADSHEET_COLUMNS = 16_384  # an export may end each line with this many empty cells
_UNCLOSED = 'a quoted value is not closed, or goes on after its closing quote. Inside quotes, write a quote as "".'


class CsvReader:
    def __init__(
        self,
        blocks: Iterator[bytes],
        limits: Limits,
        expected: Collection[str],
        separator: str | None = None,
        titles: bool = True,
    ) -> None:
        """The `expected` names pick out the separator, and the header from any `titles` above it."""
        head, first_line = next(blocks, b"") + next(blocks, b""), 1
        if declared := _SEPARATOR_LINE.match(head):
            separator, head, first_line = separator or declared[1].decode(), head[declared.end() :], 2
        starts = [line.start() for line in islice(_FILLED_LINE.finditer(head), HEADER_SEARCH_ROWS if titles else 1)]
        if not starts:
            raise Invalid("There is no header. The first line of a CSV names its columns.")
        self._separator, self.titles = _find_layout(head, starts, separator or _SEPARATORS, expected, limits)
        self.header_line = first_line + count_lines(head[: starts[self.titles]])
        self.names, end = _cells_at(head, starts[self.titles], self._separator)
        self._padding = _padding(self.names, self._separator)
        if self._padding:
            self.names = _cells_at(self._padding.sub(rb"\1", head[starts[self.titles] : end]), 0, self._separator)[0]
        if not self.names:
            raise Invalid(f"line {self.header_line}: {_UNCLOSED}")
        check_width(sum(map(bool, self.names)), limits)
        self._limits, self._blocks = limits, chain([head[end:]], blocks)
        self._line = first_line + count_lines(head[:end])
        self._patterns = [_record_pattern(self._separator, len(self.names), more) for more in (False, True)]

    def __iter__(self) -> Iterator[Records]:
        """At least one batch, so that a file with only a header still gives its columns."""
        pending = b""
        for block in self._blocks:
            # A quote that stays open for longer than any record may be is taken as unclosed.
            records, pending = self._read(pending + block, more=len(pending) <= self._limits.max_body_bytes)
            yield records
        if pending:
            yield self._read(pending, more=False)[0]

    def _read(self, block: bytes, more: bool) -> tuple[Records, bytes]:
        """The block's records, and what is left of it for the next one to complete."""
        block = self._padding.sub(rb"\1", block) if self._padding else block
        if b'"' not in block:
            with suppress(pa.ArrowInvalid):
                columns, lines = self._split(block), block.splitlines()
                if len(columns[0]) == len(lines):
                    self._line += len(lines)
                    return self._records(columns, lines, np.arange(self._line - len(lines), self._line), []), b""
        matches = self._patterns[more].findall(block)
        pending = matches.pop()[2] if matches and matches[-1][2] else b""
        texts, others = list(map(itemgetter(0), matches)), list(map(itemgetter(1), matches))
        whole = np.fromiter(map(bool, texts), bool, len(texts))
        numbers = np.arange(self._line, self._line + len(matches) + 1)
        if count_lines(block) - count_lines(pending) + (not block.endswith((b"\n", b"\r"))) != len(matches):
            numbers[1:] = self._line + np.cumsum(_line_counts(texts) + _line_counts(others))
        self._line = int(numbers[-1])
        blank = repeat(f" \t\r\n{self._separator}".encode())
        bad = np.flatnonzero(np.fromiter(map(bool, map(bytes.strip, others, blank)), bool, len(others)))
        broken = [self._broken(others[row], int(numbers[row])) for row in bad.tolist()]
        texts = list(compress(texts, whole.tolist()))
        columns = self._split(b"".join(texts), keep_empty=True)
        return self._records(columns, texts, numbers[:-1][whole], broken), pending

    def _split(self, text: bytes, keep_empty: bool = False) -> list[pa.Array]:
        if not text:
            return [pa.nulls(0, TEXT)] * len(self.names)
        names = list(map(str, range(len(self.names))))
        # The empty first line keeps Arrow from taking the start of a record for a byte order mark.
        table = pyarrow.csv.read_csv(
            pa.BufferReader(b"\n" + text),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 2, column_names=names, skip_rows=1),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator, newlines_in_values=True, ignore_empty_lines=not keep_empty
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, TEXT), null_values=[""], strings_can_be_null=True
            ),
        )
        return list(map(in_one_piece, table.columns))

    def _records(self, columns: list[pa.Array], lines: list[bytes], numbers: Integers, broken: list[Broken]) -> Records:
        return table_records(list(map(Column, self.names, columns)), "line", numbers, from_pieces(lines), broken)

    def _broken(self, text: bytes, number: int) -> Broken:
        written = text.decode().rstrip("\r\n")
        count = len(_cells_at(text, 0, self._separator)[0])
        if not count:
            return Broken(number, written, _UNCLOSED)
        fix = "Add the missing ones."
        if count > len(self.names):
            fix = f"Put double quotes around a value that holds {quoted(self._separator)}."
        return Broken(number, written, f"the header has {len(self.names)} columns, but this line has {count}. {fix}")


def _find_layout(
    head: bytes, starts: list[int], marks: str, expected: Collection[str], limits: Limits
) -> tuple[str, int]:
    """The separator, and which of the lines that begin at `starts` is the header."""
    found, lines = {}, [match[0] for start in starts if (match := _FILLED_LINE.match(head, start))]
    for mark in marks:
        widest = max(line.count(mark.encode()) for line in lines) + 1
        if lines[0].count(mark.encode()) > max(_SPREADSHEET_COLUMNS, limits.max_fields):
            check_width(widest, limits)
        if widest > 1 or mark == marks[0]:
            found[mark] = find_header([_cells_at(head, start, mark)[0] for start in starts], expected)
    separator = max(found, key=lambda mark: found[mark][1])
    return separator, found[separator][0]


def _padding(names: list[str], separator: str) -> re.Pattern[bytes] | None:
    """If the header has a space after each separator, a pattern for such spaces. Its group is what must stay."""
    if len(names) < 2 or names[0].startswith(" ") or not all(name[:1] == " " != name[-1:] for name in names[1:]):
        return None
    return re.compile(rb'(?<![^%b\r\n])(?=[ "]) *+(%b"?)?' % (_cell(separator)[1], _INSIDE_QUOTES))


def _cell(separator: str) -> tuple[bytes, bytes]:
    mark = re.escape(separator.encode())
    return rb'(?:%b"|(?!")[^%b\r\n]*+)' % (_INSIDE_QUOTES, mark), mark


def _record_pattern(separator: str, width: int, more: bool) -> re.Pattern[bytes]:
    """Three groups: a good record, a bad one, and one whose quote is still open when `more` text is to come."""
    cell, mark = _cell(separator)
    leading = rb"(?:%b%b){0,%d}+" % (cell, mark, width + _SPARE_CELLS)
    good = rb"(?:%b%b){%d}+%b%b" % (cell, mark, width - 1, cell, _END)
    unfinished = leading + _INSIDE_QUOTES + rb"\Z" if more else rb"(?!)"
    bad = rb"%b%b%b|(?!%b)[^\r\n]*+%b" % (leading, cell, _END, unfinished, _END)
    return re.compile(rb"(?!\Z)(?:(%b)|(%b)|(%b))" % (good, bad, unfinished))


def _cells_at(text: bytes, start: int, separator: str) -> tuple[list[str], int]:
    """The cells of the record that starts there, or none if its quotes are wrong, and where it ends."""
    cell, mark = _cell(separator)
    found = re.compile(rb"(?:%b%b)*+%b%b" % (cell, mark, cell, _END)).match(text, start)
    if not found:
        return [], start
    cells = re.findall(rb"(%b)%b" % (cell, mark), found[0].rstrip(b"\r\n") + separator.encode())
    return [(one[1:-1].replace(b'""', b'"') if one[:1] == b'"' else one).decode() for one in cells], found.end()


def _line_counts(texts: list[bytes]) -> Integers:
    return filled_values(pc.count_substring_regex(from_pieces(texts), r"\r\n?|\n"), np.int32).astype(np.int64)
