"""Delimited text: from bytes to a grid, and from rows to bytes."""

import csv
import io
import re
from collections.abc import Iterable

from credal.errors import CredalError
from credal.table.grid import Cells, Grid, collect, find_header, header_score, no_header

DELIMITERS = ",;\t"
_BREAK = re.compile(r"[\r\n]")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")


def decode(data: bytes, source: str, encoding: str) -> str:
    """Text in the encoding of its byte-order mark, or else in the one stated. Nothing is guessed."""
    import webencodings

    try:
        return str(webencodings.decode(data, encoding, errors="strict")[0])
    except LookupError:
        raise CredalError(f"{encoding!r} is no known encoding. Try utf-8, windows-1252 or shift_jis.") from None
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise CredalError(
            f"{source}, row {row}: the byte {error.object[error.start]:#x} is not {error.encoding} text. Save the "
            "table as 'CSV UTF-8' or .xlsx, or state its encoding, as in --encoding windows-1252."
        ) from None


def read_text(text: str, source: str) -> Grid:
    """The grid under the delimiter that gives the best header."""
    # A `given` cell may list any number of outcomes.
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))
    found = []
    for delimiter in DELIMITERS:
        lines = (line[0] for line in _LINE.finditer(text))
        rows = enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1)
        if parts := find_header(rows):
            found.append((delimiter, *parts))
    if not found:
        raise no_header(source)
    grid = collect(source, *max(found, key=lambda candidate: header_score(candidate[1][1])))
    _check_shape(grid)
    return grid


def _check_shape(grid: Grid) -> None:
    """Refuse the two slips that would move numbers to other cells, or hide them."""
    width, rows = len(grid.header), grid.rows.values()
    # Blank cells at the end of every row are harmless, unless a comma inside a number could have put them there.
    all_padded = len(set(map(len, rows))) == 1 and (grid.delimiter != "," or any(map(_is_unsplit, rows)))
    for number, cells in grid.rows.items():
        if len(cells) > width and not all_padded and not cells[0].startswith("#"):
            raise grid.error(
                number,
                width,
                f"the row has {len(cells)} cells, and the header {width}. Remove the extra ones. A name or a number "
                f"that holds {grid.delimiter!r} needs double quotes around it.",
            )
        for column, cell in enumerate(cells if _BREAK.search("".join(cells)) else ()):
            if _BREAK.search(cell.strip()) and cell.count(grid.delimiter) >= max(width - 3, 1):
                raise grid.error(number, column, "a double quote opens here, and is not closed in this row.")


def _is_unsplit(cells: Cells) -> bool:
    """Whether a row shows a decimal point, and no cell that could be the last digits of a thousand."""
    return any(re.search(r"\d\.\d", cell) for cell in cells) and not any(re.match(r"\d{3}\b", cell) for cell in cells)


def write_text(rows: Iterable[list[str]], delimiter: str) -> bytes:
    """UTF-8, with the byte-order mark that Excel needs for anything beyond ASCII."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows(rows)
    text = buffer.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
