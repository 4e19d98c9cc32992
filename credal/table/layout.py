"""Which columns of a grid are outcomes, and which of its rows are gambles."""

import re
import unicodedata
from typing import Any

from credal.core.gambles import as_event
from credal.core.report import label_text
from credal.errors import CredalError
from credal.solvers.arrays import Array
from credal.solvers.caching import cached_property
from credal.table.grid import RESERVED, WORD, Cells, Grid
from credal.table.labels import as_structured_space, read_label

SIDES = ("lower", "upper")
_UNSPLIT_ROW = re.compile(r"[,;\t|]\s*[-+]?[\d.]+%?\s*[,;\t|]|(?:\s[-+]?[\d.]+%?){3}")
_NEARLY = {"lower": "l+o+w+e*r+|lwoer|lowre|loewr|lwer|loer", "upper": "u+p+e*r+|uppre|upepr|uppe"}
_OUTCOME = "Every column but name, lower, upper and given is an outcome, so remove a column of notes."
_SUFFIX = "(bounds?|bnd|limits?|previsions?|prob|probability|probabilities|prices?|values?)?"


def _loosely(text: str) -> str:
    """Text without its capitals and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


class Layout:
    """The `reserved` columns by title, the `outcomes` by label, and the numbered `rows` that state a gamble."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.reserved: dict[str, int] = {}
        self.outcomes: dict[Any, int] = {}
        self._read_header()
        self.columns = list(self.outcomes.values())
        self.bounds = [self.reserved[side] for side in SIDES if side in self.reserved]
        self._refuse_mistitled_bound()
        try:
            self.space = as_structured_space(list(self.outcomes))
        except CredalError as error:
            raise CredalError(f"{grid.source}, row {grid.header_number}: {error}") from None
        self.rows = {n: row for n, row in grid.rows.items() if not (self._repeats_header(row) or self._is_title(row))}
        self._refuse_untitled()

    def unreadable(self, number: int, column: int, reason: str) -> CredalError:
        if column in self.columns:
            is_note = WORD.search(self.rows[number][column])
            reason = f"{reason} {self._misspelt(column) or (_OUTCOME if is_note else '')}".strip()
        return self.grid.error(number, column, reason)

    def blank_payoff(self, number: int, column: int) -> CredalError:
        advice = self._misspelt(column) or "Nothing is filled in: write 0 if you mean it."
        return self.grid.error(number, column, f"the payoff is blank, which is only allowed outside 'given'. {advice}")

    def _misspelt(self, column: int) -> str:
        """Advice, if the title of an outcome resembles a reserved one that is missing."""
        from difflib import get_close_matches

        close = get_close_matches(_loosely(self.grid.header[column])[:40], RESERVED - set(self.reserved), 1, 0.6)
        return f"This column is read as an outcome. Should it be called {close[0]!r}?" if close else ""

    def event(self, cell: str) -> Array:
        """The mask of the outcomes that a `given` cell lists."""
        parts = [cell] if cell in self.outcomes else [part for part in cell.split("|") if part.strip()]
        try:
            return as_event(self.space, set(map(self._outcome, parts or [cell])))
        except CredalError as error:
            advice = " Separate outcomes with |." if re.search(r"[,; ]", cell) and len(parts) == 1 else ""
            raise CredalError(f"{error}{advice}") from None

    def _outcome(self, part: str) -> Any:
        label = read_label(part)
        alike = self._alike.get(_loosely(part), []) if label not in self.space else []
        return alike[0] if len(alike) == 1 else self.space[self.space.index(label)]

    @cached_property
    def _alike(self) -> dict[str, list[Any]]:
        alike: dict[str, list[Any]] = {}
        for label in self.space:
            alike.setdefault(_loosely(label_text(label)), []).append(label)
        return alike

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
        below = [cells[corner] for cells in grid.rows.values() if corner >= 0 and cells[corner].strip()]
        if "name" not in self.reserved and below and all(any(map(str.isalpha, cell)) for cell in below):
            self.reserved["name"] = corner

    def _refuse_mistitled_bound(self) -> None:
        """A full column of bounds would pass for the payoffs of one more outcome."""
        for side in set(SIDES) - set(self.reserved):
            nearly = re.compile(f"({_NEARLY[side]}){_SUFFIX}")
            for column in self.columns:
                if nearly.fullmatch(re.sub(r"[\W_]", "", self.grid.header[column].casefold())):
                    advice = f"should it be called {side!r}? If it is an outcome, add a blank column {side!r}."
                    raise self.grid.error(self.grid.header_number, column, advice)

    def _refuse_untitled(self) -> None:
        width = len(self.grid.header)
        untitled = sorted(set(range(width)) - {*self.columns, *self.reserved.values()})
        for number, cells in self.rows.items():
            for column in (*untitled, *range(width, len(cells))):
                if cells[column].strip():
                    raise self.grid.error(number, column, "this column has no title. Give it one, or clear it.")

    def _repeats_header(self, cells: Cells) -> bool:
        if cells[self.bounds[0]].strip().casefold() not in SIDES:
            return False
        return all(_loosely(cells[j]) == _loosely(self.grid.header[j]) for j in self.bounds + self.columns)

    def _is_title(self, cells: Cells) -> bool:
        """Whether a row is a heading or a note: words in its first cell, and nothing that could be a gamble."""
        filled = (column for column, cell in enumerate(cells) if cell.strip())
        first = next(filled)
        if cells[first].lstrip().startswith("#") and first == 0:
            return not any(re.search(r"\d", cell) and not WORD.search(cell) for cell in cells)
        if next(filled, None) is not None or (first > self.columns[0] and first != self.reserved.get("name")):
            return False
        text = cells[first].strip()[:1000]
        is_rule = len(text) > 2 and not any(map(str.isalnum, text))
        return is_rule or bool(WORD.search(text) and not _UNSPLIT_ROW.search(text))
