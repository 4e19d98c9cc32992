"""From a file to a model and its questions."""

import os
import re
from fractions import Fraction
from typing import IO, Any

import numpy as np

from credal.core.assessments import Assessment, E
from credal.core.losses import partial_loss
from credal.core.lower_prevision import LowerPrevision
from credal.core.numbers import Numbers
from credal.core.report import label_text
from credal.errors import CredalError
from credal.solvers.arrays import Array, to_floats
from credal.solvers.caching import cached_property
from credal.solvers.progress import track
from credal.table.contents import Line, Table
from credal.table.grid import MOST_BYTES, TOTAL, WORD, require_size
from credal.table.labels import read_label
from credal.table.layout import SIDES, Layout, loosely
from credal.table.numerals import Numerals
from credal.table.text import decode, read_text
from credal.table.workbook import SIGNATURES, read_workbook

_OUTCOME = "Every column but name, lower, upper and given is an outcome, so remove a column of notes."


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
        Whether the model answers in fractions. Long decimals then count as written, and never as rounded floats.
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
        grid = read_workbook(data, source, sheet)
    elif sheet is None:
        grid = read_text(
            data.removeprefix("\ufeff") if isinstance(data, str) else decode(data, source, encoding), source
        )
    else:
        raise CredalError(f"{source}: this is a text file, which has no sheets.")
    layout = Layout(grid)
    table = _Reader(layout, strict=exact).table(exact)
    return _Reader(layout, strict=True).table(exact) if not exact and _plain_rows_clash(table) else table


def _plain_rows_clash(table: Table) -> bool:
    """Whether a loss among typed numbers could be forgiven for the sake of a long decimal in some other row."""
    rows = table.model._rows
    plain = [i for i in range(len(rows)) if not rows.tolerance_of(i)] if rows.tolerance else []
    return bool(plain and partial_loss(rows[plain]))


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


class _Reader:
    """Gives the cells of a table their meaning."""

    def __init__(self, layout: Layout, strict: bool) -> None:
        self.layout, self.grid, self.space = layout, layout.grid, layout.space
        self.rows, self.columns, self.reserved = layout.rows, layout.columns, layout.reserved
        numeric = [*self.columns, *layout.bounds]
        self.numerals = Numerals((cells[j] for _, cells in self.rows for j in numeric), self.grid.delimiter, strict)
        # Each distinct cell is read once, since most tables hold few. Position 0 is for a blank.
        self.codes = {"": 0}
        self.values: list[float | Fraction] = [0.0]
        self.tolerances = [0.0]
        self.events: dict[str, tuple[int, ...] | None] = {"": None}

    def table(self, exact: bool) -> Table:
        codes = np.empty((len(self.rows), len(self.columns)), np.int32)
        lines: list[Line] = []
        names: list[str | None] = []
        for n, (number, cells) in enumerate(track(self.rows, len(self.rows), "Reading")):
            given = self._given(number, cells)
            codes[n] = payoffs = self._payoffs(number, cells, given)
            tolerance = max(map(self.tolerances.__getitem__, payoffs))
            lower, upper = (self._bound(number, cells, side, tolerance) for side in SIDES)
            name = self.layout.cell(cells, "name")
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
        return Table(LowerPrevision(self.space, assessments, exact=exact), lines, gambles)

    def _refuse_total(self, lines: list[Line], gambles: Array) -> None:
        """A spreadsheet's row of sums would pass for an assessment that nobody made."""
        if len(lines) < 3 or lines[-1].is_question:
            return
        number, cells = self.rows[-1]
        if not TOTAL.fullmatch(self.layout.cell(cells, "name")):
            return
        bounds = [[np.nan if b is None else b.floats[0] for b in (line.lower, line.upper)] for line in lines]
        *parts, total = np.hstack([gambles, bounds])
        if (np.isnan(total) | np.isclose(np.nansum(parts, axis=0), total, atol=0)).all():
            message = "this row adds up the columns. Remove it, or rename it if you mean it as an assessment."
            raise self.grid.error(number, self.reserved["name"], message)

    def _mask(self, given: tuple[int, ...] | None) -> Any:
        return None if given is None else {self.space[j] for j in given}

    def _payoffs(self, number: int, cells: list[str], given: tuple[int, ...] | None) -> list[int]:
        """The position in `values` of each payoff. Those outside the event do not count."""
        try:
            payoffs = [self.codes[cells[column]] for column in self.columns]
        except KeyError:
            payoffs = [self._code(number, cells[column], column) for column in self.columns]
        blanks = (j for j in (range(len(payoffs)) if given is None else given) if not payoffs[j])
        if 0 in payoffs and (blank := next(blanks, None)) is not None:
            raise self._blank_payoff(number, self.columns[blank])
        if given is None:
            return payoffs
        inside = [0] * len(payoffs)
        for j in given:
            inside[j] = payoffs[j]
        return inside

    def _code(self, number: int, cell: str, column: int) -> int:
        cell = cell.strip()
        if cell not in self.codes:
            try:
                value, tolerance = self.numerals.payoff(cell)
            except CredalError as error:
                advice = self.layout.misspelt(column) or (_OUTCOME if WORD.search(cell) else "")
                raise self.grid.error(number, column, f"{error} {advice}".strip()) from None
            self.codes[cell] = len(self.values)
            self.values.append(value)
            self.tolerances.append(tolerance)
        return self.codes[cell]

    def _blank_payoff(self, number: int, column: int) -> CredalError:
        advice = self.layout.misspelt(column) or "Nothing is filled in: write 0 if you mean it."
        return self.grid.error(number, column, f"the payoff is blank, which is only allowed outside 'given'. {advice}")

    def _bound(self, number: int, cells: list[str], side: str, least_tolerance: float) -> Numbers | None:
        """A bound, which also carries the rounding of its row's payoffs."""
        if not (cell := self.layout.cell(cells, side)):
            return None
        try:
            value, tolerance = self.numerals.number(cell)
        except CredalError as error:
            raise self.grid.error(number, self.reserved[side], str(error)) from None
        return Numbers.derived([value], max(tolerance, least_tolerance))

    def _given(self, number: int, cells: list[str]) -> tuple[int, ...] | None:
        cell = self.layout.cell(cells, "given")
        if cell not in self.events:
            parts = (
                [cell] if cell in self.layout.outcomes and "|" in cell else [p for p in cell.split("|") if p.strip()]
            )
            try:
                self.events[cell] = tuple(sorted(set(map(self._position, parts or [cell]))))
            except CredalError as error:
                advice = " Separate outcomes with |." if re.search(r"[,; ]", cell) and len(parts) == 1 else ""
                raise self.grid.error(number, self.reserved["given"], f"{error}{advice}") from None
        return self.events[cell]

    def _position(self, part: str) -> int:
        label = read_label(part)
        alike = self._alike.get(loosely(part), []) if label not in self.space else []
        return alike[0] if len(alike) == 1 else self.space.index(label)

    @cached_property
    def _alike(self) -> dict[str, list[int]]:
        alike: dict[str, list[int]] = {}
        for position, label in enumerate(self.space):
            alike.setdefault(loosely(label_text(label)), []).append(position)
        return alike
