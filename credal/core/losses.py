"""Sure and partial loss, and the layers of events of probability zero (Walley, Pelessoni and Vicig, 2004)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from credal.core.rows import Rows
from credal.solvers import programs
from credal.solvers.arrays import Array, common_denominator, zeros
from credal.solvers.cone import Infeasible
from credal.solvers.progress import track

Stakes = dict[int, Fraction]


def peel(rows: Rows, kept: Array, event: Array) -> tuple[Array, Stakes]:
    """Drop the rows that can be satisfied by pmfs which rule the event out. Return the rest, which bear on it.

    The stakes are on rows left, which lose together wherever one of their bets is on and the event does not occur.
    """
    outside = rows.restricted(~event) if event.any() else rows
    while True:
        events = np.asarray(outside.events[np.unique(rows.given[kept])].any(axis=0))
        if not events.any():
            return kept, {}
        try:
            support = programs.support((outside if len(kept) == len(rows) else outside[kept]).cone, events)
        except Infeasible as proof:
            return kept, {int(kept[i]): stake for i, stake in proof.stakes.items()}
        kept = kept[~np.asarray(outside.events[:, support].any(axis=1))[rows.given[kept]]]


def sure_loss(rows: Rows) -> Stakes:
    """Stakes that lose at every outcome, or none."""
    try:
        programs.minimise(rows.cone, programs.generic_gamble(rows.width))
    except Infeasible as proof:
        return proof.stakes
    return {}


def partial_loss(rows: Rows) -> Stakes:
    """Stakes that lose wherever one of their bets is on, or none."""
    return peel(rows, np.arange(len(rows)), np.zeros(rows.width, bool))[1] if rows.is_conditional else sure_loss(rows)


def readings(rows: Rows) -> Iterator[Rows]:
    """The rows as read; then with those that hold a rounded number widened; then with all widened."""
    yield rows
    if rows.tolerance:
        own = np.array([rows.tolerance_of(i) for i in range(len(rows))])
        yield replace(rows, widening=own)
        if not own.all():
            yield replace(rows, widening=np.where(own > 0, own, own.max()))


def irreducible(rows: Rows, stakes: Stakes, loss: Callable[[Rows], Stakes]) -> Array:
    """Stakes for a loss from which no row can be dropped: small whole numbers if possible, and otherwise at most 1."""
    for i in track(list(stakes), len(stakes), "Shortening the argument"):
        others = [j for j in stakes if j != i]
        if i in stakes and others and (fewer := loss(rows[others])):
            stakes = {others[j]: stake for j, stake in fewer.items()}
    largest = max(stakes.values())
    scaled = [stake / largest for stake in stakes.values()]
    _, denominator = common_denominator(scaled)
    result = zeros(len(rows), exact=True)
    result[list(stakes)] = [stake * denominator if denominator <= 10**6 else stake for stake in scaled]
    return result
