"""What a table holds, and the answers to its rows."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from credal.core.coherence import loose_rows
from credal.core.lower_prevision import LowerPrevision
from credal.core.model import BeliefModel, Extension
from credal.core.numbers import present
from credal.core.results import Bounds
from credal.errors import ZeroProbabilityError
from credal.solvers.arrays import Array, zeros
from credal.solvers.caching import cached_property
from credal.solvers.progress import track
from credal.table.lines import Lines
from credal.table.thinning import Part, is_long, tight_part


class Question(NamedTuple):
    """A row without a bound: its `name`, its `gamble` by position, and its `given` set of labels or None."""

    name: str
    gamble: Array
    given: set[Any] | None


@dataclass(frozen=True, eq=False)
class Table:
    """The contents of a table, as `read_table` gives them.

    Attributes
    ----------
    model : LowerPrevision
        The rows that have a bound.
    """

    model: LowerPrevision
    _lines: Lines = field(repr=False)

    @property
    def names(self) -> list[str]:
        """The name of every row, assessment or question. A row without one is called after its number."""
        return [name or f"row {number}" for name, number in zip(self._lines.names, self._lines.numbers, strict=True)]

    @cached_property
    def questions(self) -> list[Question]:
        """The rows without a bound."""
        lines, asked = self._lines, self._lines.is_question
        gambles, names = present(self._payoffs(asked), self.model.exact), compress(self.names, asked)
        events = (set(compress(self.model.space, lines.events[n])) if n else None for n in lines.given[asked])
        return list(map(Question, names, gambles, events))

    def answers(self, extension: Extension = "natural") -> Bounds:
        """The lower and the upper prevision of every row, given its event, as two arrays in the order of `names`."""
        self.model._raise_loss()
        groups: dict[int, list[int]] = {}
        for n in np.unique(self._first).tolist():
            groups.setdefault(self._lines.given[n], []).append(n)
        lower, upper = zeros((2, len(self._first)), self.model.exact)
        for given, members in track(groups.items(), len(groups), "Answering"):
            model = self._updated(given, members, extension) if given else self._thinned
            lower[members], upper[members] = model.bounds(self._payoffs(members))
        return Bounds(lower[self._first], upper[self._first])

    def _updated(self, given: int, members: list[int], extension: Extension) -> BeliefModel:
        lines = self._lines
        try:
            return self._thinned.given(lines.events[given], extension)
        except ZeroProbabilityError:
            for n in compress(members, lines.is_question[members]):
                raise ZeroProbabilityError(
                    f"{lines.heading.place(lines.numbers[n], lines.reserved['given'])}: this event has upper "
                    "probability zero, so regular extension leaves nothing. Use the natural extension, or remove the "
                    "question."
                ) from None
            return self._thinned.given(lines.events[given])  # An assessment keeps its meaning on such an event.

    def _payoffs(self, which: Any) -> Array:
        values = self._lines.values
        return np.asarray((values.exact if self.model.exact else values.floats)[self._lines.codes[which]])

    @cached_property
    def _first(self) -> Array:
        """For each line, the first that states the same. Only those are worked out."""
        lines, seen = self._lines, dict[bytes, int]()
        codes = np.column_stack([lines.codes, lines.bound_codes, lines.given.astype(lines.codes.dtype)])
        return np.array([seen.setdefault(line.tobytes(), n) for n, line in enumerate(codes)], np.intp)

    @cached_property
    def _first_rows(self) -> Array:
        """The same for the rows of the model."""
        stated = self._lines.bound_codes > 0
        return np.asarray(stated.cumsum().reshape(-1, 2)[self._first][stated] - 1)

    @cached_property
    def _thinned(self) -> BeliefModel:
        return tight_part(self.model, np.unique(self._first_rows)) if is_long(self.model) else self.model

    @cached_property
    def _loose(self) -> Array:
        """For each row of the model, whether the others tighten its bound."""
        if isinstance(self._thinned, Part):
            return ~np.isin(self._first_rows, self._thinned.kept)
        return np.isin(self._first_rows, [i for i, _ in loose_rows(self.model, self.model._rows)])
