"""Ignorance, one pmf, and the neighbourhoods of a pmf (Montes, Miranda and Destercke, 2020)."""

from typing import Any

import numpy as np

from credal.core.gambles import as_event, as_pmf
from credal.core.numbers import Numbers
from credal.core.pmfs import Pmfs
from credal.core.polytope import ONE, Form, Polytope, combine, equal
from credal.core.rows import Rows
from credal.core.space import SpaceLike
from credal.errors import CredalError
from credal.models.choquet import TwoMonotone, singleton_rows
from credal.models.filled import Filled
from credal.models.parameters import as_parameter
from credal.models.random_sets import RandomSet
from credal.solvers import compiler
from credal.solvers.arrays import Array, as_integers, to_float
from credal.solvers.cone import Minimum
from credal.solvers.filling import Filling, float_error
from credal.solvers.threads import run_kernel

WIDE = 32
"""Past this many outcomes, one gamble alone fills a vectorised loop."""


class Vacuous(RandomSet):
    """Knowing only that an event occurs: the lower prevision is the least payoff on it (Walley, 1991, section 2.9).

    Parameters
    ----------
    space : Space, list of labels, or int
    event : event, optional
        The whole space by default.
    exact : bool

    Examples
    --------
    >>> Vacuous(["a", "b", "c"], {"a", "b"}).bounds([1, 2, 9])
    Bounds(lower=1.0, upper=2.0)
    """

    def __init__(self, space: SpaceLike, event: Any = None, *, exact: bool = False) -> None:
        super().__init__(space, exact)
        self._event = np.ones(self.space.require_listable(), bool) if event is None else as_event(self.space, event)
        if not self._event.any():
            raise CredalError("a vacuous model needs an event with at least one outcome.")
        self._outcomes, self._masses = np.flatnonzero(self._event), np.ones(1)
        self._starts, self._stops = np.array([0]), np.array([len(self._outcomes)])

    def _fractions(self) -> Array:
        return np.array([ONE])

    def _box(self) -> tuple[Array, Array]:
        return np.zeros((1, self.space.size)), self._event[None].astype(float)

    def _defining_rows(self) -> Rows:
        rows = Rows.of(Numbers(self._event[None].astype(float)), Numbers(np.ones(1)))
        return rows[:0] if self._event.all() else rows


class Neighbourhood(TwoMonotone):
    """The pmfs within some distance of one."""

    def __init__(self, space: SpaceLike, pmf: Any, distance: Any, name: str, most: int | None, exact: bool) -> None:
        super().__init__(space, exact)
        self._pmf = as_pmf(self.space, pmf)
        self._distance, self._distance_tolerance = as_parameter(distance, name, most)

    @property
    def _tolerance(self) -> float:
        return max(self._pmf.tolerance, self._distance_tolerance)

    def _mass_bounds(self, masses: Array) -> Rows:
        return singleton_rows(Numbers.derived(masses, self._tolerance))


class LinearVacuous(Neighbourhood, RandomSet):
    """A pmf that may be contaminated: ``lower(f) = (1 - c) * pmf @ f + c * min(f)`` (Huber, 1964; Walley, 1991).

    Parameters
    ----------
    space : Space, list of labels, or int
    pmf : one mass for each outcome
    contamination : number
        The share ``c``, from 0 to 1, that may come from any other pmf.
    exact : bool

    Examples
    --------
    >>> LinearVacuous(["heads", "tails"], [0.5, 0.5], 0.25).bounds({"heads"})
    Bounds(lower=0.375, upper=0.625)
    """

    def __init__(self, space: SpaceLike, pmf: Any, contamination: Any, *, exact: bool = False) -> None:
        super().__init__(space, pmf, contamination, "contamination", 1, exact)
        each = np.arange(size := self.space.size)
        self._outcomes, self._starts, self._stops = np.tile(each, 2), np.arange(size + 1), np.append(each + 1, 2 * size)
        self._masses = np.append(to_float(1 - self._distance) * self._pmf.floats, to_float(self._distance))

    def _fractions(self) -> Array:
        return np.append((1 - self._distance) * self._pmf.exact, np.array([self._distance]))

    def _minimise_floats(self, gambles: Array, attain: bool) -> Minimum:
        if attain or self.space.size <= WIDE or not compiler.pays(1e-8 * gambles.size):
            return super()._minimise_floats(gambles, attain)
        from credal.models.kernels import contaminated

        return Minimum(run_kernel(contaminated, [self._masses], gambles, 3e-10 * self.space.size))

    def _box(self) -> tuple[Array, Array]:
        return self._masses[None, :-1], self._masses[None, :-1] + self._masses[-1]

    def _defining_rows(self) -> Rows:
        return self._mass_bounds(self._fractions()[:-1] if self.space.size > 1 else self._pmf.exact)


class Precise(LinearVacuous):
    """One pmf, so that lower and upper previsions are both its expectation (de Finetti, 1974).

    Parameters
    ----------
    space : Space, list of labels, or int
    pmf : one mass for each outcome
    exact : bool

    Examples
    --------
    >>> Precise(["heads", "tails"], [0.25, 0.75]).bounds([4, 0])
    Bounds(lower=1.0, upper=1.0)
    """

    def __init__(self, space: SpaceLike, pmf: Any, *, exact: bool = False) -> None:
        super().__init__(space, pmf, 0, exact=exact)

    def _minimise_floats(self, gambles: Array, attain: bool) -> Minimum:
        return Minimum(gambles @ self._pmf.floats, np.tile(self._pmf.floats, (len(gambles), 1)) if attain else None)

    def _stated_pmfs(self) -> Pmfs:
        return self._pmf[None]


class PariMutuel(Neighbourhood, Filled):
    """Odds with a margin: no probability is above ``1 + loading`` times that of a pmf (Walley, 1991, section 2.9).

    The upper prevision is the conditional value at risk at level ``loading / (1 + loading)``.

    Parameters
    ----------
    space : Space, list of labels, or int
    pmf : one mass for each outcome
    loading : number
        At least 0.
    exact : bool

    Examples
    --------
    >>> PariMutuel(3, [0.5, 0.25, 0.25], 0.5).bounds({0})
    Bounds(lower=0.25, upper=0.75)
    """

    def __init__(self, space: SpaceLike, pmf: Any, loading: Any, *, exact: bool = False) -> None:
        super().__init__(space, pmf, loading, "loading", None, exact)

    def _in_integers(self) -> Filling:
        (masses, unit), (top, bottom) = as_integers(self._pmf.exact[None]), (1 + self._distance).as_integer_ratio()
        return Filling.of(0 * masses, np.minimum(masses * top, unit * bottom), unit * bottom, 0, unit * bottom, 0)

    def _in_floats(self) -> Filling:
        # A width well past the budget leaves no doubt about what the next outcome gets.
        widths = np.minimum(float(1 + self._distance) * self._pmf.floats[None], 2)
        return Filling.of(0 * widths, widths, 1, 0, 1, float_error(self.space.size))

    def _defining_rows(self) -> Rows:
        return -self._mass_bounds(np.minimum((1 + self._distance) * self._pmf.exact, np.array([ONE])))


class TotalVariation(Neighbourhood, Filled):
    """The pmfs that differ from one by at most `radius` on every event (Huber, 1981; Herron et al., 1997).

    Parameters
    ----------
    space : Space, list of labels, or int
    pmf : one mass for each outcome
    radius : number
        From 0 to 1: half the sum of the absolute differences of the masses.
    exact : bool

    Examples
    --------
    >>> TotalVariation(3, [0.5, 0.25, 0.25], 0.125).bounds({0, 1})
    Bounds(lower=0.625, upper=0.875)
    """

    def __init__(self, space: SpaceLike, pmf: Any, radius: Any, *, exact: bool = False) -> None:
        super().__init__(space, pmf, radius, "radius", 1, exact)

    def _in_integers(self) -> Filling:
        (masses, unit), (top, bottom) = as_integers(self._pmf.exact[None]), self._distance.as_integer_ratio()
        return Filling.of(0 * masses, masses * bottom, unit * (bottom - top), unit * top, unit * bottom, 0)

    def _in_floats(self) -> Filling:
        widths, kept = self._pmf.floats[None], to_float(1 - self._distance)
        return Filling.of(0 * widths, widths, kept, to_float(self._distance), 1, float_error(self.space.size))

    def _polytope(self) -> Polytope:
        """After the masses come what each has lost, and their total."""
        if self._stated_rows() is not None:
            return super()._polytope()
        size = self.space.size
        total: Form = {2 * size: ONE}
        constraints = [
            combine([(ONE, {j: ONE, size + j: ONE}), (-mass, total)]) for j, mass in enumerate(self._pmf.exact)
        ]
        constraints += equal(dict.fromkeys(range(size), ONE), total)
        constraints.append(combine([(self._distance, total), (-ONE, dict.fromkeys(range(size, 2 * size), ONE))]))
        return Polytope(2 * size + 1, constraints, [{j: ONE} for j in range(size)], self._tolerance)
