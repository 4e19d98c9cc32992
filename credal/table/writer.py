"""From a model to a file."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from credal.core.model import BeliefModel
from credal.core.report import label_text
from credal.core.rows import Rows
from credal.errors import CredalError
from credal.solvers.progress import track
from credal.table.grid import MOST_BYTES, MOST_CELLS, MOST_ROWS, require_size
from credal.table.labels import label_cells, name_cell
from credal.table.numerals import mark_rounded, spell, unmistakable
from credal.table.saving import save
from credal.table.text import write_text
from credal.table.workbook import write_workbook


def write_table(model: BeliefModel, path: str | os.PathLike[str]) -> None:
    """Save a model's assessments without rounding, so that `read_table` gives the same model back.

    Parameters
    ----------
    model : BeliefModel
        Any polyhedral model. It is saved as its lower prevision (Walley, 1991, section 3.3).
    path : path
        A workbook if it ends in .xlsx, text with tabs if in .tsv, and otherwise text with commas. The file is
        replaced whole or not at all.

    Examples
    --------
    >>> import credal as cr
    >>> path = getfixture("tmp_path") / "coin.csv"
    >>> write_table(cr.LowerPrevision(["heads", "tails"], [cr.Pr("heads").between(1 / 3, 0.5)]), path)
    >>> print(path.read_text())
    name,heads,tails,lower,upper,given
    ,1,0,1/3,0.5,
    """
    if not isinstance(model, BeliefModel) or not isinstance(path, str | os.PathLike):
        raise CredalError(
            f"write_table takes a model and a path, not {type(model).__name__} and {type(path).__name__}."
        )
    source, suffix = label_text(os.fspath(path)), Path(path).suffix.lower()
    labels, rows = label_cells(model.space), model.to_lower_prevision()._rows
    cells = _cells(rows, labels, source, points_are_clear=suffix != ".tsv")
    data = write_workbook(cells, source) if suffix == ".xlsx" else write_text(cells, "\t" if suffix == ".tsv" else ",")
    require_size(source, len(data), MOST_BYTES, "bytes")
    save(data, path)


def _cells(rows: Rows, labels: list[str], source: str, points_are_clear: bool) -> Iterator[list[str]]:
    """The header and the rows. A lower bound shares its row with an upper bound on the same gamble that follows it."""
    require_size(source, len(rows) // 2 * (len(labels) + 4), MOST_CELLS, "cells")
    header = ["name", *labels, "lower", "upper", "given"]
    waiting, count = header, 0
    for cells in _single_rows(rows, labels, points_are_clear):
        if waiting[-3] and not waiting[-2] and not cells[-3] and (waiting[:-3], waiting[-1]) == (cells[:-3], cells[-1]):
            waiting[-2] = cells[-2]
        else:
            count += 1
            require_size(source, count + 1, MOST_ROWS, "rows")
            require_size(source, count * len(header), MOST_CELLS, "cells")
            yield waiting
            waiting = cells
    yield waiting


def _single_rows(rows: Rows, labels: list[str], points_are_clear: bool) -> Iterator[list[str]]:
    @lru_cache(maxsize=2**16, typed=True)  # A float does not mean the fraction that equals it.
    def text(number: float) -> str:
        return spell(number) if points_are_clear else unmistakable(spell(number))

    blanks = [np.where(event, "0", "").tolist() for event in rows.events]
    events = ["", *("|".join(labels[j] for j in np.flatnonzero(event)) for event in rows.events[1:])]
    stated, bounds = rows.payoffs.stated, rows.bounds.stated
    for i in track(range(len(rows)), len(rows), "Writing"):
        at, flipped = slice(rows.starts[i], rows.starts[i + 1]), rows.flipped[i]
        numbers = [*stated[at], bounds[i]]
        *payoffs, bound = (text(-x if flipped else x) for x in numbers)
        if tolerance := rows.tolerance and rows.tolerance_of(i):
            bound = mark_rounded(bound, tolerance)
        cells = blanks[rows.given[i]].copy()
        for j, payoff in zip(rows.outcomes[at].tolist(), payoffs, strict=True):
            cells[j] = payoff
        name = "" if rows.names[i] is None else name_cell(rows.names[i])
        yield [name, *cells, *(("", bound) if flipped else (bound, "")), events[rows.given[i]]]
