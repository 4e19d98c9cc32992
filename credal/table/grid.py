"""A sheet as rows of text, and how errors point into it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from string import ascii_uppercase

from credal.core.report import label_text
from credal.errors import CredalError, TooLargeError
from credal.solvers.progress import track

RESERVED = frozenset({"name", "lower", "upper", "given"})
WORD = re.compile(r"[^\W\d_]{2}")
TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt):?")
"""What a spreadsheet calls its row of sums."""
MOST_TITLE_ROWS = 1000
MOST_BYTES = 2**27
MOST_CELLS = 2 * 10**7
MOST_ROWS = 2**20

Cells = Sequence[str]
Row = tuple[int, Cells]
"""The number of a row in a spreadsheet, and its cells."""


@dataclass(frozen=True)
class Grid:
    """The header of a sheet, and the rows below it that are not blank, by their numbers in a spreadsheet."""

    source: str
    delimiter: str
    header_number: int
    header: Cells
    rows: dict[int, Cells]

    def place(self, number: int, column: int) -> str:
        """A cell, as errors name it."""
        title = self.header[column].strip() if column < len(self.header) else ""
        titled = f"{label_text(title[:40])!r}" if title else _letters(column)
        return f"{self.source}, row {number}, column {titled} (cell {_letters(column)}{number})"

    def error(self, number: int, column: int, message: str) -> CredalError:
        return CredalError(f"{self.place(number, column)}: {message}")


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + ascii_uppercase[column % 26]


def header_score(cells: Cells) -> int:
    """How many reserved words a row holds, or zero if it lacks a bound column."""
    words = RESERVED.intersection(cell.strip().casefold() for cell in cells)
    return len(words) if words & {"lower", "upper"} else 0


def find_header(rows: Iterator[Row]) -> tuple[Row, Iterator[Row]] | None:
    """The first row that has a bound column beside another column, and the rows below it."""
    header = next((row for row in islice(rows, MOST_TITLE_ROWS) if len(row[1]) > 1 and header_score(row[1])), None)
    if header is None:
        return None
    # A title such as "Bounds, lower, upper" gives way to a better header just below it.
    for row in rows:
        if any(map(str.strip, row[1])):
            is_better = (header_score(row[1]), len(row[1])) > (header_score(header[1]), len(header[1]))
            if not is_better or (header_score(row[1]) == 1 and re.search(r"\d", "".join(row[1]))):
                return header, chain([row], rows)
            header = row
    return header, rows


def collect(source: str, delimiter: str, header: Row, body: Iterable[Row]) -> Grid:
    """A grid of the rows that are not blank, each at least as long as the header."""
    rows: dict[int, Cells] = {}
    width, shared = len(header[1]), lru_cache(2**16)(str)  # Equal cells share their memory.
    for number, cells in track(body, None, "Reading"):
        require_size(source, number, MOST_ROWS, "rows")
        if any(map(str.strip, cells)):
            rows[number] = tuple(map(shared, cells)) + ("",) * (width - len(cells))
            require_size(source, len(rows) * width, MOST_CELLS, "cells")
    return Grid(source, delimiter, *header, rows)


def no_header(source: str) -> CredalError:
    return CredalError(
        f"{source}: no row is a header. A table needs a row such as name,sun,rain,lower,upper: a column for each "
        "outcome, and one called just 'lower' or 'upper', separated by commas, semicolons or tabs."
    )


def require_size(source: str, size: int, most: int, unit: str) -> None:
    if size > most:
        raise TooLargeError(
            f"{source}: the table goes past the limit of {most:,} {unit}. Keep so large a model in Python, "
            "where E(matrix) >= bounds takes dense and sparse matrices."
        )
