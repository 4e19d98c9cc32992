"""What the rows of a table state, as arrays. Each distinct cell is read once, and is known by a code: 0 if blank."""

from array import array
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from credal.core.binding import negate_upper, normalise_pmf
from credal.core.numbers import Numbers
from credal.core.rows import Rows
from credal.errors import CredalError
from credal.solvers.arrays import Array
from credal.solvers.progress import slices, track
from credal.table.grid import TOTAL
from credal.table.labels import read_name
from credal.table.layout import SIDES, Layout
from credal.table.numerals import Numerals


class Lines:
    """Line n pays ``values[codes[n]]`` on ``events[given[n]]``, and its two bounds are ``bounds[bound_codes[n]]``."""

    def __init__(self, layout: Layout, strict: bool) -> None:
        self.heading, self.reserved, self.numbers = replace(layout.grid, rows={}), layout.reserved, list(layout.rows)
        numeric, name = [*layout.columns, *layout.bounds], self.reserved.get("name")
        numerals = Numerals((row[j] for row in layout.rows.values() for j in numeric), layout.grid.delimiter, strict)
        self.names = np.array([None if name is None else read_name(row[name]) for row in layout.rows.values()], object)

        codes, events = _coded(layout, [self.reserved["given"]] if "given" in self.reserved else [], layout.event)
        self.given, self.events = codes.sum(axis=1), np.array([np.ones(layout.space.size, bool), *events])

        codes, self.values, self._tolerances = _numbers(layout, layout.columns, numerals.payoff)
        self.codes = codes * self.events[self.given]
        if (blanks := (codes == 0) & self.events[self.given]).any():
            line, position = np.unravel_index(blanks.argmax(), blanks.shape)
            raise layout.blank_payoff(self.numbers[line], layout.columns[position])

        codes, self.bounds, self._bound_tolerances = _numbers(layout, layout.bounds, numerals.number)
        self.bound_codes = np.zeros((len(codes), 2), codes.dtype)
        self.bound_codes[:, [side in self.reserved for side in SIDES]] = codes
        self.is_question: Array = np.count_nonzero(codes, axis=1) == 0
        if name is not None and len(codes) > 2 and TOTAL.fullmatch(layout.rows[self.numbers[-1]][name].strip()):
            self._refuse_total()

    def _refuse_total(self) -> None:
        """A spreadsheet's row of sums would pass for an assessment that nobody made."""
        bounds = self.bounds.floats[self.bound_codes[:, self.bound_codes[-1] > 0]]
        cells = np.hstack([self.values.floats[self.codes], bounds])
        if bounds.size and np.allclose(cells[:-1].sum(axis=0), cells[-1], atol=0):
            message = "this row adds up the columns. Remove it, or rename it if you mean it as an assessment."
            raise self.heading.error(self.numbers[-1], self.reserved["name"], message)

    def rows(self) -> Rows:
        """A row for each bound, in the order of ``nonzero(bound_codes)``."""
        (lines, sides), width = np.nonzero(self.bound_codes), self.codes.shape[1]
        parts = [self._rows(lines[at], sides[at]) for at in slices(len(lines), 1 + 2**20 // width)]
        return normalise_pmf(Rows.concatenate(width, parts))

    def _rows(self, lines: Array, sides: Array) -> Rows:
        codes, bound_codes = self.codes[lines], self.bound_codes[lines, sides]
        # A bound also carries the rounding of its row's payoffs.
        carried = np.maximum(self._bound_tolerances[bound_codes], self._tolerances[codes].max(axis=1))
        bounds = self.bounds[bound_codes]
        rows = Rows.of(self.values[codes], Numbers(bounds.floats, bounds.originals, carried if carried.any() else None))
        numbers = {self.events[0].tobytes(): 0}  # Different cells may list the same event.
        given = np.array([numbers.setdefault(mask.tobytes(), len(numbers)) for mask in self.events[self.given[lines]]])
        events = np.array([np.frombuffer(mask, bool) for mask in numbers])
        return negate_upper(replace(rows, events=events, given=given, flipped=sides > 0, names=self.names[lines]))


def _numbers(layout: Layout, columns: list[int], read: Callable[[str], Any]) -> tuple[Array, Numbers, Array]:
    """The codes in some columns, and by code the numbers and their tolerances."""
    codes, found = _coded(layout, columns, read)
    values = [0.0, *(value for value, _ in found)]
    numbers = Numbers.derived(values) if Fraction in map(type, values) else Numbers(np.array(values) + 0.0)
    return codes, numbers, np.array([0.0, *(tolerance for _, tolerance in found)])


def _coded(layout: Layout, columns: list[int], read: Callable[[str], Any]) -> tuple[Array, list[Any]]:
    """A matrix of the codes in some columns, and what those from 1 on stand for."""
    rows, codes, known, meanings = layout.rows, array("i"), {"": 0}, []
    for number, cells in track(rows.items(), len(rows), "Reading"):
        for column in columns:
            if (code := known.get(cell := cells[column].strip())) is None:
                try:
                    meanings.append(read(cell))
                except CredalError as error:
                    raise layout.unreadable(number, column, str(error)) from None
                code = known[cell] = len(meanings)
            codes.append(code)
    return np.asarray(codes).reshape(len(rows), len(columns)), meanings
