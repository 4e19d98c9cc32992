"""From a file to a model and its questions."""

import os
import re
import unicodedata
from fractions import Fraction
from functools import cached_property
from operator import itemgetter
from typing import IO, Any

import numpy as np

from credal.core.assessments import Assessment, E
from credal.core.lower_prevision import LowerPrevision
from credal.core.numbers import Numbers
from credal.core.report import label_text
from credal.errors import CredalError
from credal.solvers.arrays import Array, to_floats
from credal.solvers.progress import track
from credal.table.contents import Line, Table
from credal.table.grid import MOST_BYTES, RESERVED, Grid, require_size
from credal.table.labels import as_structured_space, read_label
from credal.table.numerals import Numerals
from credal.table.text import decode, read_text
from credal.table.workbook import SIGNATURES, read_workbook

_OUTCOME = "Every column but name, lower, upper and given is an outcome."
_WORD = re.compile(r"[^\W\d_]{2}")
_UNSPLIT_ROW = re.compile(r"[,;\t|]\s*[-+]?[\d.]+%?\s*[,;\t|]|(?:\s[-+]?[\d.]+%?){3}")


def read_table(
    path: "str | os.PathLike[str] | IO[Any]", exact: bool = False, *, encoding: str = "utf-8", sheet: str | None = None
) -> Table:
    """Read a table with one gamble per row: an assessment if it has a bound, and otherwise a question.

    The columns ``name``, ``lower``, ``upper`` and ``given`` are reserved, and every other column is an outcome. The
    bounds are lower and upper previsions (Walley, 1991, sections 2.3 and 6.2).

    Parameters
    ----------
    path : path or open file
        Text separated by commas, semicolons or tabs, or an .xlsx workbook.
    exact : bool
        Whether the model answers in fractions.
    encoding : str
        That of a text file without a byte-order mark.
    sheet : str, optional
        The sheet to read, if several hold a table.

    Returns
    -------
    Table
        With the `model` and the `questions`.

    Examples
    --------
    >>> import io
    >>> table = read_table(io.StringIO("name,sun,rain,lower\\nP(sun),1,0,75%\\npicnic,10,-20,"))
    >>> table.model.bounds(table.questions[0].gamble)
    Bounds(lower=2.5, upper=10.0)
    """
    source, data = _contents(path)
    require_size(source, len(data), MOST_BYTES, "bytes")
    if isinstance(data, bytes) and data.startswith(SIGNATURES):
        return _Reader(read_workbook(data, source, sheet), exact).table()
    if sheet is not None:
        raise CredalError(f"{source}: this is a text file, which has no sheets.")
    text = data.removeprefix("\ufeff") if isinstance(data, str) else decode(data, source, encoding)
    return _Reader(read_text(text, source), exact).table()


def _contents(path: Any) -> tuple[str, bytes | str]:
    is_path = isinstance(path, str | os.PathLike)
    if not is_path and not hasattr(path, "read"):
        raise CredalError(f"read_table takes a path or an open file, not {type(path).__name__}.")
    source = label_text(os.fspath(path) if is_path else getattr(path, "name", "the table"))
    try:
        if not is_path:
            return source, path.read(MOST_BYTES + 1)
        with open(path, "rb") as file:
            return source, file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise CredalError(f"{source}: cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _loosely(text: str) -> str:
    """Text without its capitals and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


class _Reader:
    """Gives the cells of a grid their meaning."""

    def __init__(self, grid: Grid, exact: bool) -> None:
        self.grid, self.exact = grid, exact
        self.reserved: dict[str, int] = {}
        self.outcomes: dict[Any, int] = {}
        self._read_header()
        self.columns = list(self.outcomes.values())
        try:
            self.space = as_structured_space(list(self.outcomes))
        except CredalError as error:
            raise CredalError(f"{grid.source}, row {grid.header_number}: {error}") from None
        self.rows = self._data_rows()
        numeric = [*self.columns, *(self.reserved[side] for side in ("lower", "upper") if side in self.reserved)]
        self.numerals = Numerals((cells[j] for _, cells in self.rows for j in numeric), grid.delimiter)
        # Each distinct cell is read once, since most tables hold few. Position 0 is for a blank.
        self.codes = {"": 0}
        self.values: list[float | Fraction] = [0.0]
        self.tolerances = [0.0]
        self.events: dict[str, tuple[int, ...] | None] = {"": None}

    def _read_header(self) -> None:
        grid = self.grid
        for column, cell in enumerate(grid.header):
            if word := cell.strip().casefold():
                group, key = (self.reserved, word) if word in RESERVED else (self.outcomes, read_label(cell))
                if group.setdefault(key, column) != column:
                    raise grid.error(grid.header_number, column, "the title is repeated. Each column needs its own.")
        if not self.outcomes:
            raise grid.error(grid.header_number, len(grid.header), "no column is an outcome. Add one for each.")
        corner = min(*self.outcomes.values(), *self.reserved.values()) - 1
        below = [cells[corner] for cells in grid.rows if 0 <= corner < len(cells) and cells[corner].strip()]
        if "name" not in self.reserved and below and all(any(map(str.isalpha, cell)) for cell in below):
            self.reserved["name"] = corner

    def _data_rows(self) -> list[tuple[int, list[str]]]:
        grid, titled, rows = self.grid, {*self.columns, *self.reserved.values()}, []
        width = max(titled) + 1
        untitled = sorted(set(range(width)) - titled)
        for number, cells in zip(grid.numbers, grid.rows, strict=True):
            if cells != grid.header and not self._is_title(cells):
                cells += [""] * (width - len(cells))
                for column in (*untitled, *range(width, len(cells))):
                    if cells[column].strip():
                        raise grid.error(number, column, "this column has no title. Give it one, or clear it.")
                rows.append((number, cells))
        return rows

    def _is_title(self, cells: list[str]) -> bool:
        """Whether a row is a heading or a note: words in its first cell, and nothing that could be a gamble."""
        filled = (column for column, cell in enumerate(cells) if cell.strip())
        first = next(filled)
        if cells[first].lstrip().startswith("#") and first == 0:
            return not any(re.search(r"\d", cell) and not _WORD.search(cell) for cell in cells)
        if next(filled, None) is not None or (first > self.columns[0] and first != self.reserved.get("name")):
            return False
        text = cells[first].strip()[:1000]
        is_rule = len(text) > 2 and not any(map(str.isalnum, text))
        return is_rule or bool(_WORD.search(text) and not _UNSPLIT_ROW.search(text))

    def table(self) -> Table:
        codes = np.empty((len(self.rows), len(self.columns)), np.int32)
        lines: list[Line] = []
        names: list[str | None] = []
        for n, (number, cells) in enumerate(track(self.rows, len(self.rows), "Reading")):
            given = self._given(number, cells)
            codes[n] = payoffs = self._payoffs(number, cells, given)
            tolerance = max(map(self.tolerances.__getitem__, payoffs))
            lower, upper = (self._bound(number, cells, side, tolerance) for side in ("lower", "upper"))
            name = self._cell(cells, "name")
            names.append(label if name and isinstance(label := read_label(name), str) else name or None)
            place = "" if given is None else self.grid.place(number, self.reserved["given"])
            lines.append(Line(names[-1] or f"row {number}", lower, upper, given, place))
        values = np.array(self.values, dtype=object)
        has_fractions = Fraction in set(map(type, self.values))
        distinct = Numbers(to_floats(values), values) if has_fractions else Numbers(values.astype(float) + 0.0)
        gambles = distinct[codes]
        self._refuse_total(lines, gambles.floats)
        assessments = [
            Assessment(E(gambles[n], given=self._mask(line.given)), line.lower, line.upper, names[n])
            for n, line in enumerate(lines)
            if not line.is_question
        ]
        return Table(LowerPrevision(self.space, assessments, exact=self.exact), lines, gambles)

    def _refuse_total(self, lines: list[Line], gambles: Array) -> None:
        """A spreadsheet's row of sums would pass for an assessment that nobody made."""
        if len(lines) < 3 or lines[-1].is_question:
            return
        number, cells = self.rows[-1]
        if self._cell(cells, "name").casefold().rstrip(":") not in ("total", "totals", "sum"):
            return
        bounds = [[np.nan if b is None else b.floats[0] for b in (line.lower, line.upper)] for line in lines]
        *parts, total = np.hstack([gambles, bounds])
        if (np.isnan(total) | np.isclose(np.nansum(parts, axis=0), total, atol=0)).all():
            message = "this row adds up the columns. Remove it, or rename it if you mean it as an assessment."
            raise self.grid.error(number, self.reserved["name"], message)

    def _cell(self, cells: list[str], title: str) -> str:
        return cells[self.reserved[title]].strip() if title in self.reserved else ""

    def _mask(self, given: tuple[int, ...] | None) -> Any:
        return None if given is None else {self.space[j] for j in given}

    def _payoffs(self, number: int, cells: list[str], given: tuple[int, ...] | None) -> list[int]:
        """The position in `values` of each payoff. Those outside the event do not count."""
        payoffs = list(map(self.codes.get, itemgetter(*self.columns, 0)(cells)[:-1]))
        if None in payoffs:
            payoffs = [self._code(number, cells[column], column) for column in self.columns]
        blanks = (j for j in (range(len(payoffs)) if given is None else given) if not payoffs[j])
        if 0 in payoffs and (blank := next(blanks, None)) is not None:
            raise self._blank_payoff(number, self.columns[blank])
        if given is None:
            return payoffs  # type: ignore[return-value]
        inside = [0] * len(payoffs)
        for j in given:
            inside[j] = payoffs[j] or 0
        return inside

    def _code(self, number: int, cell: str, column: int) -> int:
        cell = cell.strip()
        if cell not in self.codes:
            try:
                value, tolerance = self.numerals.payoff(cell, self.exact)
            except CredalError as error:
                raise self.grid.error(
                    number, column, f"{error} {self._misspelt(column) or _OUTCOME * bool(_WORD.search(cell))}".strip()
                ) from None
            self.codes[cell] = len(self.values)
            self.values.append(value)
            self.tolerances.append(tolerance)
        return self.codes[cell]

    def _blank_payoff(self, number: int, column: int) -> CredalError:
        advice = self._misspelt(column) or "Nothing is filled in: write 0 if you mean it."
        return self.grid.error(number, column, f"the payoff is blank, which is only allowed outside 'given'. {advice}")

    def _misspelt(self, column: int) -> str:
        from difflib import get_close_matches

        close = get_close_matches(_loosely(self.grid.header[column])[:40], RESERVED - set(self.reserved), 1, 0.6)
        return f"This column is read as an outcome. Should it be called {close[0]!r}?" if close else ""

    def _bound(self, number: int, cells: list[str], side: str, least_tolerance: float) -> Numbers | None:
        """A bound, which also carries the rounding of its row's payoffs."""
        if not (cell := self._cell(cells, side)):
            return None
        try:
            value, tolerance = self.numerals.number(cell)
        except CredalError as error:
            raise self.grid.error(number, self.reserved[side], str(error)) from None
        return Numbers.derived([value], max(tolerance, least_tolerance))

    def _given(self, number: int, cells: list[str]) -> tuple[int, ...] | None:
        cell = self._cell(cells, "given")
        if cell not in self.events:
            parts = [cell] if cell in self.outcomes and "|" in cell else [p for p in cell.split("|") if p.strip()]
            try:
                self.events[cell] = tuple(sorted(set(map(self._position, parts or [cell]))))
            except CredalError as error:
                advice = " Separate outcomes with |." if re.search(r"[,; ]", cell) and len(parts) == 1 else ""
                raise self.grid.error(number, self.reserved["given"], f"{error}{advice}") from None
        return self.events[cell]

    def _position(self, part: str) -> int:
        label = read_label(part)
        alike = self._alike.get(_loosely(part), []) if label not in self.space else []
        return alike[0] if len(alike) == 1 else self.space.index(label)

    @cached_property
    def _alike(self) -> dict[str, list[int]]:
        alike: dict[str, list[int]] = {}
        for position, label in enumerate(self.space):
            alike.setdefault(_loosely(label_text(label)), []).append(position)
        return alike
