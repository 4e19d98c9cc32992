"""What a table holds, and the answers to its rows."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from credal.core.lower_prevision import LowerPrevision
from credal.core.model import Extension
from credal.core.numbers import Numbers, present
from credal.core.results import Bounds
from credal.errors import ZeroProbabilityError
from credal.solvers.arrays import Array, zeros
from credal.solvers.caching import cached_property
from credal.solvers.progress import track


class Question(NamedTuple):
    """A row without a bound: its `name`, its `gamble` by position, and its `given` set of labels or None."""

    name: str
    gamble: Array
    given: set[Any] | None


class Line(NamedTuple):
    """What a row states besides its payoffs. `place` names its `given` cell, if that is filled in."""

    name: str
    lower: Numbers | None
    upper: Numbers | None
    given: tuple[int, ...] | None
    place: str

    @property
    def is_question(self) -> bool:
        return self.lower is None and self.upper is None


@dataclass(frozen=True, eq=False)
class Table:
    """The contents of a table, as `read_table` gives them.

    Attributes
    ----------
    model : LowerPrevision
        The rows that have a bound.
    """

    model: LowerPrevision
    _lines: list[Line] = field(repr=False)
    _gambles: Numbers = field(repr=False)

    @property
    def names(self) -> list[str]:
        """The name of every row, assessment or question. A row without one is called after its number."""
        return [line.name for line in self._lines]

    @cached_property
    def questions(self) -> list[Question]:
        """The rows without a bound."""
        space, exact = self.model.space, self.model.exact
        gambles = present(self._payoffs, exact)
        return [
            Question(line.name, gamble, None if line.given is None else {space[j] for j in line.given})
            for line, gamble in zip(self._lines, gambles, strict=True)
            if line.is_question
        ]

    @property
    def _payoffs(self) -> Array:
        return self._gambles.exact if self.model.exact else self._gambles.floats

    def answers(self, extension: Extension = "natural") -> Bounds:
        """The lower and the upper prevision of every row, given its event, as two arrays in the order of `names`."""
        self.model._raise_loss()
        groups: dict[tuple[int, ...] | None, list[int]] = {}
        for n, line in enumerate(self._lines):
            groups.setdefault(line.given, []).append(n)
        lower, upper = zeros((2, len(self._lines)), self.model.exact)
        for given, members in track(groups.items(), len(groups), "Answering"):
            model = self.model if given is None else self._updated(given, members, extension)
            lower[members], upper[members] = model.bounds(self._payoffs[members])
        return Bounds(lower, upper)

    def _updated(self, given: tuple[int, ...], members: list[int], extension: Extension) -> Any:
        event = np.isin(np.arange(self.model.space.size), given)
        try:
            return self.model.given(event, extension)
        except ZeroProbabilityError:
            for line in (self._lines[n] for n in members if self._lines[n].is_question):
                raise ZeroProbabilityError(
                    f"{line.place}: this event has upper probability zero, so regular extension leaves nothing. "
                    "Use the natural extension, or remove the question."
                ) from None
            return self.model.given(event)  # An assessment keeps its meaning on an event that is ruled out.
