"""Credal sets in which a budget of mass is poured into the outcomes, worst first, each up to its own width."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from credal.models.capacities import NOISE, Capacity, additive, narrowed
from credal.models.choquet import TwoMonotone, integrate
from credal.models.parameters import FEW
from credal.solvers import compiler
from credal.solvers.arrays import ACCURACY, Array, sum_error
from credal.solvers.cone import Minimum
from credal.solvers.threads import run_blocks

SURE = ACCURACY / 2
LEAST_ERROR = 2.0**-43
"""A single model claims no smaller error than this, so that it redoes what loses more than four digits."""


class Filling(NamedTuple):
    """Masses in multiples of `unit`: `base`, `spare` on the worst outcome, and `budget` spread within the `widths`.

    The first axis of each array runs over models. `error` bounds the rounding of what is left of the budget.
    """

    base: Array
    widths: Array
    budget: Array
    spare: Array
    unit: Array
    error: Array

    @staticmethod
    def of(base: Array, widths: Array, budget: Any, spare: Any, unit: Any, error: Any) -> "Filling":
        """From arrays of shape (n, k) and numbers or arrays of shape (n,)."""
        scalars = (np.full(len(base), scalar, base.dtype) for scalar in (budget, spare, unit, error))
        return Filling(base, widths, *scalars)

    def __call__(self, models: Any) -> "Filling":
        """Some of the models."""
        return Filling(*(array[models] for array in self))

    def masses(self, order: Array) -> tuple[Array, Array]:
        """For orders of shape (1 or n, m, k), the masses in that order, and what the budget had left for each."""
        base, widths = (np.take_along_axis(part[:, None], order, axis=-1) for part in (self.base, self.widths))
        left = np.repeat(self.budget[:, None, None], order.shape[1], axis=1)
        left = np.concatenate([left, left - np.cumsum(widths[..., :-1], axis=-1)], axis=-1)
        masses = base + np.minimum(np.maximum(left, 0), widths)
        masses[..., 0] += self.spare[:, None]
        return masses, left

    def minimise(self, gambles: Array, attain: bool) -> Minimum:
        """For floats of shape (1 or n, m, k). The value is NaN where rounding leaves it, or the pmf, in doubt."""
        order = np.argsort(gambles, axis=-1)
        masses, left = self.masses(order)
        minimum = integrate(gambles, order, masses, attain, self.unit[:, None])
        if self.error.any():
            widths, error = np.take_along_axis(self.widths[:, None], order, axis=-1), self.error[:, None, None]
            errors = np.where((left > -error) & (left < widths + error), np.minimum(error, widths), 0)
            doubt(minimum, gambles, order, masses, errors)
        return minimum

    def box(self) -> tuple[Array, Array]:
        """The lower and upper probability of each outcome, in floats, if nothing is spare."""
        budget, unit = self.budget[:, None], self.unit[:, None]
        widths = np.minimum(self.widths, budget)
        forced = np.clip(budget - (widths.sum(axis=1, keepdims=True) - widths), 0, widths)
        return (self.base + forced) / unit, (self.base + widths) / unit


def doubt(minimum: Minimum, gambles: Array, order: Array, masses: Array, errors: Array) -> None:
    """Set to NaN the values that errors in the masses could spoil, or whose pmfs they could."""
    excess = errors - SURE * masses
    if minimum.pmfs is None:
        excess = integrate(np.abs(gambles), order, excess, False).values[..., None]
    minimum.values[(excess > 0).any(axis=-1)] = np.nan


def float_error(width: int) -> float:
    """The error of a budget from which up to `width` rounded differences are taken."""
    return sum_error(2 * width + 14)


def settle(minimum: Minimum, redo: Callable[[Array], Minimum]) -> Minimum:
    """Replace the answers that are in doubt."""
    doubtful, length = np.flatnonzero(np.isnan(minimum.values)), 2**14
    for start in range(0, len(doubtful), length):
        rows = doubtful[start : start + length]
        again = redo(rows)
        minimum.values[rows] = again.values
        if minimum.pmfs is not None:
            minimum.pmfs[rows] = again.pmfs
    return minimum


class Filled(TwoMonotone):
    """One model of this kind. Floats answer where they are sure, and integers elsewhere."""

    @abstractmethod
    def _in_integers(self) -> Filling:
        """The filling, in object arrays of integers."""

    @abstractmethod
    def _in_floats(self) -> Filling:
        """The filling, without reading every number."""

    @cached_property
    def _integers(self) -> Filling:
        return self._in_integers()

    @cached_property
    def _errorless(self) -> Filling | None:
        """The integers as floats, if floats can add them. A power of two keeps them from overflowing a product."""
        integers = self._integers
        if integers.widths.sum() + integers.unit[0] >= 2**53:
            return None
        return Filling(*(np.ldexp(part.astype(float), -integers.unit[0].bit_length()) for part in integers))

    @cached_property
    def _floats(self) -> Filling:
        if self.space.size <= FEW and not self._tolerance and self._errorless is not None:
            return self._errorless
        floats = self._in_floats()
        return floats._replace(error=np.where(floats.error > 0, np.maximum(floats.error, LEAST_ERROR), 0))

    def _exact_masses(self, order: Array) -> tuple[Array, int]:
        return self._integers.masses(order[None])[0][0], self._integers.unit[0]

    def _minimise_floats(self, gambles: Array, attain: bool) -> Minimum:
        if attain or not compiler.pays(3e-5 + 6e-8 * gambles.size):
            return self._by_sorting(self._floats, gambles, attain)
        from credal.models.kernels import fill

        values, parts, gambles = np.empty(len(gambles)), self._floats, compiler.as_compiled(gambles)
        run_blocks(lambda at: fill(*parts, gambles[at], values[at]), len(gambles), 8e-9 * gambles.shape[1])
        return settle(Minimum(values), lambda rows: self._by_sorting(parts, gambles[rows], False))

    def _by_sorting(self, parts: Filling, gambles: Array, attain: bool) -> Minimum:
        values, pmfs, _ = parts.minimise(gambles[None], attain)
        return settle(
            Minimum(values[0], None if pmfs is None else pmfs[0]), lambda at: self._surely(gambles[at], attain)
        )

    def _surely(self, gambles: Array, attain: bool) -> Minimum:
        if self._errorless is not None:
            return self._by_sorting(self._errorless, gambles, attain)
        return self._by_exact_masses(gambles, attain)

    def _box(self) -> tuple[Array, Array] | None:
        lower, upper = self._floats.box()
        return None if self._floats.spare[0] else (lower[0], upper[0])

    def _capacity(self) -> Capacity:
        parts, unit = self._integers, self._integers.unit[0]
        base, widths = (additive(narrowed(part[0], unit, self.space.size)) for part in (parts.base, parts.widths))
        table = base + np.maximum(parts.budget[0] - widths[::-1], 0)
        table[0], table[-1] = 0, unit
        return Capacity(table, unit, self._tolerance, self._tolerance and NOISE)
