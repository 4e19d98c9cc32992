"""Dominance outcome by outcome, which needs no beliefs."""

import numpy as np

from credal.core.numbers import Numbers
from credal.solvers.arrays import Array
from credal.solvers.progress import slices

BLOCK_ENTRIES = 2**22


def ranks(payoffs: Numbers) -> Array:
    """Each payoff's place among those of its outcome. Rounded payoffs within tolerance of each other share one."""
    values = payoffs.floats if payoffs.originals is None or payoffs.tolerance else payoffs.exact
    order = np.argsort(values, axis=0)
    rising = np.take_along_axis(values, order, axis=0)
    steps = rising[1:] != rising[:-1]
    if payoffs.tolerance:
        steps = np.diff(rising, axis=0) > payoffs.tolerance * (np.abs(rising[1:]) + np.abs(rising[:-1]))
    places = np.zeros(values.shape, np.min_scalar_type(len(values)))
    np.put_along_axis(places, order[1:], steps.cumsum(axis=0), axis=0)
    return places


def dominators(places: Array, asked: Array) -> Array:
    """For each option asked about, one that dominates it and is not itself dominated, or else that option."""
    totals = places.sum(axis=1)
    order = np.argsort(totals, kind="stable")[::-1]
    columns, found = np.ascontiguousarray(places[order].T), asked.copy()
    for at in slices(len(asked), 1 + BLOCK_ENTRIES // places.size, "Comparing options"):
        block = asked[at]
        # Of those that are nowhere worse, the first has the greatest total, so nothing dominates it.
        first = order[(columns >= places[block, :, None]).all(axis=1).argmax(axis=1)]
        found[at] = np.where(totals[first] > totals[block], first, block)
    return found
