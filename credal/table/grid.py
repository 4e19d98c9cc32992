"""A sheet as rows of text, and how errors point into it."""

from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_uppercase

from credal.core.report import label_text
from credal.errors import CredalError, TooLargeError

RESERVED = frozenset({"name", "lower", "upper", "given"})
MOST_BYTES = 2**27
MOST_CELLS = 2 * 10**7
MOST_ROWS = 2**20


@dataclass(frozen=True)
class Grid:
    """The header of a sheet, and the rows below it that are not blank, with their numbers in a spreadsheet."""

    source: str
    delimiter: str
    header_number: int
    header: list[str]
    numbers: list[int]
    rows: list[list[str]]

    def place(self, number: int, column: int) -> str:
        """A cell, as errors name it."""
        title = self.header[column].strip() if column < len(self.header) else ""
        titled = f"{label_text(title[:40])!r}" if title else _letters(column)
        return f"{self.source}, row {number}, column {titled} (cell {_letters(column)}{number})"

    def error(self, number: int, column: int, message: str) -> CredalError:
        return CredalError(f"{self.place(number, column)}: {message}")


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + ascii_uppercase[column % 26]


def header_score(cells: list[str]) -> int:
    """How many reserved words a row holds, or zero if it lacks a bound column."""
    words = RESERVED.intersection(cell.strip().casefold() for cell in cells)
    return len(words) if words & {"lower", "upper"} else 0


def find_header(rows: Iterable[tuple[int, list[str]]]) -> tuple[int, list[str]] | None:
    """Consume numbered rows up to the first that has a bound column beside another column."""
    return next(((n, cells) for n, cells in rows if len(cells) > 1 and header_score(cells)), None)


def collect(source: str, delimiter: str, header: tuple[int, list[str]], body: Iterable[tuple[int, list[str]]]) -> Grid:
    """A grid of the rows that are not blank."""
    grid = Grid(source, delimiter, *header, [], [])
    for number, cells in body:
        require_size(source, number, MOST_ROWS, "rows")
        if any(map(str.strip, cells)):
            grid.numbers.append(number)
            grid.rows.append(cells)
            require_size(source, len(grid.rows) * len(grid.header), MOST_CELLS, "cells")
    return grid


def no_header(source: str) -> CredalError:
    return CredalError(
        f"{source}: no row is a header. A table needs a row such as name,sun,rain,lower,upper: a column for each "
        "outcome, and one called 'lower' or 'upper', separated by commas, semicolons or tabs."
    )


def require_size(source: str, size: int, most: int, unit: str) -> None:
    if size > most:
        raise TooLargeError(
            f"{source}: the table goes past the limit of {most:,} {unit}. Keep so large a model in Python, "
            "where E(matrix) >= bounds takes dense and sparse matrices."
        )
