"""What 2-monotone models share: the order of a gamble's payoffs alone decides which pmf minimises it."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from credal.core.constrained import Constrained
from credal.core.model import BeliefModel
from credal.core.numbers import Numbers
from credal.core.rows import Rows
from credal.models.capacities import Capacity
from credal.solvers import hull
from credal.solvers.arrays import Array, is_exact
from credal.solvers.caching import cached_property
from credal.solvers.cone import Minimum
from credal.solvers.filling import integrate_exactly, settle
from credal.solvers.threads import run_in_cache

MOST_OUTCOMES_AS_EVENTS = 10
"""Up to here, bounds on events define a model more cheaply than auxiliary variables do."""
MANY_UPDATES = 1000
MOST_OUTCOMES_PIVOTED = 12
"""For so many conditional previsions on so few outcomes, pivoting beats root-finding."""


class TwoMonotone(BeliefModel):
    """A model whose lower prevision is the Choquet integral of its lower probability (Walley, 1981)."""

    @abstractmethod
    def _capacity(self) -> Capacity:
        """The lower probability of every event."""

    @abstractmethod
    def _exact_masses(self, order: Array) -> tuple[Array, int]:
        """For outcomes from worst to best, the integer masses of the minimising pmf in that order, and their unit."""

    @abstractmethod
    def _minimise_floats(self, gambles: Array, attain: bool) -> Minimum:
        """`_minimise`, in floats."""

    def _minimise(self, gambles: Array, attain: bool = False) -> Minimum:
        return self._by_exact_masses(gambles, attain) if is_exact(gambles) else self._minimise_floats(gambles, attain)

    def _minimise_given(self, gambles: Array, likelihood: Numbers, attain: bool = False) -> Minimum:
        event, size = likelihood.floats == 1, self.space.size
        by_vertices = size <= hull.NARROW and len(gambles) >= MANY_UPDATES and self._program is not None
        if attain or is_exact(gambles) or by_vertices or likelihood.floats[~event].any():
            return self._by_search(gambles, likelihood, attain)
        values, given = np.empty(len(gambles)), self._given_event(event)

        def work(at: slice) -> None:
            values[at] = given(gambles[at])

        run_in_cache(work, len(gambles), 3e-8 * size, size)
        return settle(Minimum(values), lambda at: self._by_search(gambles[at], likelihood, False))

    def _given_event(self, event: Array) -> Callable[[Array], Array]:
        """A formula in floats for lower previsions given an event, which gives NaN where it cannot tell."""
        return lambda gambles: np.full(len(gambles), np.nan)

    def _by_search(self, gambles: Array, likelihood: Numbers, attain: bool) -> Minimum:
        if len(gambles) < MANY_UPDATES or is_exact(gambles) or self._program is None:
            return super()._minimise_given(gambles, likelihood, attain)
        return self._program._minimise_given(gambles, likelihood, attain)._replace(stakes=None)

    @cached_property
    def _program(self) -> Constrained | None:
        """The same model as a small linear program, unless only rounding keeps its rows from a loss."""
        if self.space.size > MOST_OUTCOMES_PIVOTED or self._rows is None or len(self._rows) > 2 * self.space.size:
            return None
        program = Constrained(self.space, self._rows)
        return program if program._reading[0] is program._rows and not program._reading[1] else None

    def _by_exact_masses(self, gambles: Array, attain: bool) -> Minimum:
        return integrate_exactly(gambles, self._exact_masses, attain)

    def _box(self) -> tuple[Array, Array] | None:
        """Floats of shape (1, k) that bound each mass from below and above, if that defines the credal set."""
        return None

    def _stated_rows(self) -> Rows | None:
        return self._rows

    @cached_property
    def _rows(self) -> Rows | None:
        return self._defining_rows()

    def _defining_rows(self) -> Rows | None:
        if self.space.size > MOST_OUTCOMES_AS_EVENTS:
            return None
        capacity = self._capacity()
        return capacity.rows(capacity.binding_events())


def singleton_rows(bounds: Numbers) -> Rows:
    """A lower bound on the probability of each outcome."""
    outcomes = np.arange(len(bounds))
    return Rows.sparse((len(bounds),) * 2, outcomes, outcomes, Numbers(np.ones(len(bounds))), bounds)
