"""Excel workbooks: from bytes to a grid, and from rows to bytes."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from credal.core.numbers import TOLERANCE
from credal.core.reading import LARGEST, read_float
from credal.core.report import label_text, listing
from credal.errors import CredalError
from credal.solvers.progress import track
from credal.table.grid import MOST_BYTES, MOST_CELLS, WORD, Grid, Row, collect, find_header, no_header, require_size
from credal.table.numerals import UNCOMPUTED, mark_rounded, spell, unmistakable

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""How the files of spreadsheet programs begin, also those that cannot be read."""
_LEAST_MARKUP = len('<c r="A1" t="n"><v></v></c>')
_SHORT_NUMBER = re.compile(r"-?(?=.{1,13}$)\d+(\.\d+)?")


def read_workbook(data: bytes, source: str, sheet: str | None) -> Grid:
    """The grid of the named sheet, or of the only visible one that has a header."""
    stated = _load(data, source, values=False)
    has_formulas = any(cell.data_type == "f" for page in stated.worksheets for cell in page._cells.values())
    computed = _load(data, source, values=True) if has_formulas else stated
    titles = [page.title for page in stated.worksheets]
    if sheet is not None and sheet not in titles:
        raise CredalError(f"{source}: no sheet is called {sheet!r}. The sheets are {listing(map(repr, titles))}.")
    grids = {}
    for page, values in zip(stated.worksheets, computed.worksheets, strict=True):
        if page.title == sheet or (sheet is None and page.sheet_state == "visible"):
            place = source if len(titles) == 1 else f"{source}, sheet {label_text(page.title)}"
            if parts := find_header(_rows(page, values, place)):
                grids[page.title] = collect(place, ",", *parts)
    if len(grids) > 1:
        raise CredalError(f"{source}: the sheets {listing(map(repr, grids))} each hold a table. Choose with --sheet.")
    if not grids:
        raise no_header(source)
    return grids.popitem()[1]


def _load(data: bytes, source: str, values: bool) -> Any:
    from openpyxl import load_workbook

    try:
        _require_unpackable(data, source)
        with warnings.catch_warnings(action="ignore"):  # They are about styles and other parts that are not read.
            return load_workbook(io.BytesIO(data), data_only=values, keep_links=False)
    except CredalError:
        raise
    except Exception as error:  # A damaged workbook raises errors of every type.
        raise CredalError(
            f"{source}: this is not an .xlsx workbook, or it is damaged or locked. Save it as .xlsx or 'CSV UTF-8'."
        ) from error


def _require_unpackable(data: bytes, source: str) -> None:
    from zipfile import ZipFile

    require_size(source, sum(part.file_size for part in ZipFile(io.BytesIO(data)).infolist()), MOST_BYTES, "bytes")


def _rows(page: Any, values: Any, source: str) -> Iterator[Row]:
    # Only the stored cells are visited: one stray cell far away would make `iter_rows` create billions.
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    for (row, column), cell in values._cells.items():
        if cell.value is not None:
            texts[row][column] = _text(cell.value)
        elif cell.data_type == "n" and page.cell(row, column).data_type == "f":
            texts[row][column] = UNCOMPUTED
    for area in values.merged_cells.ranges:
        text = texts.get(area.min_row, {}).get(area.min_col)
        # A merged cell speaks for all that it covers, unless it is a title across the table.
        if text and (area.min_col == area.max_col or not WORD.search(text)):
            for row, column in area.cells:
                texts[row][column] = text
    require_size(source, sum(map(max, texts.values())), MOST_CELLS, "cells")
    for row, cells in sorted(texts.items()):
        yield row, [cells.get(column, "") for column in range(1, max(cells) + 1)]


def _text(value: Any) -> str:
    """A cell as text. A float that nobody could have typed means what it does in Python, so ``=1/3`` is a third."""
    if not isinstance(value, float) or not abs(value) <= LARGEST:
        return str(value)
    if len(repr(value)) < 14 or (read_float(value)[1] and float(f"{value:.15g}") == value):
        return unmistakable(repr(value))
    return mark_rounded(spell(value), TOLERANCE) if read_float(value)[1] else spell(value)


def write_workbook(rows: Iterable[list[str]], source: str) -> bytes:
    """A workbook of one sheet. Numbers that a spreadsheet could not hold exactly are stored as text."""
    from openpyxl import Workbook

    checked, size = [], 0
    for number, cells in enumerate(rows, 1):
        if len(cells) > 2**14 or max(map(len, cells)) >= 2**15:
            raise CredalError(f"{source}: row {number} does not fit in a workbook. Save the table as .csv.")
        size += sum(len(cell) + _LEAST_MARKUP for cell in cells if cell)
        require_size(source, size, MOST_BYTES, "bytes")
        checked.append(cells)
    book, buffer = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for cells in track(checked, len(checked), "Writing"):
        sheet.append([float(cell) if _SHORT_NUMBER.fullmatch(cell) else cell or None for cell in cells])
    book.save(buffer)
    _require_unpackable(buffer.getvalue(), source)
    return buffer.getvalue()
