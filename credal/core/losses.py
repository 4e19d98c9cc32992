"""Sure and partial loss, and the layers of events of probability zero (Walley, Pelessoni and Vicig, 2004)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from credal.core.rows import Rows
from credal.solvers import programs
from credal.solvers.arrays import Array, common_denominator, zeros
from credal.solvers.cone import Infeasible, generic_gamble
from credal.solvers.progress import track

Stakes = dict[int, Fraction]


def peel(rows: Rows, kept: Array, event: Array) -> tuple[Array, Stakes]:
    """Drop the rows that can be satisfied by pmfs which rule the event out. Return the rest, which bear on it.

    The stakes are on rows left, which lose together wherever one of their bets is on and the event does not occur.
    """
    events, left = rows.events & ~event, list[int]()
    stakes: Stakes = {}
    while len(kept):
        region = _overlapping(events[np.unique(rows.given[kept])])
        bearing = _meeting(events, region)[rows.given[kept]]
        if not bearing.any():
            break
        group = kept[bearing]
        part = rows if len(group) == len(rows) else rows[group]
        try:
            support = programs.support((part if region.all() else part.restricted(region)).cone)
        except Infeasible as proof:
            stakes = {int(group[i]): stake for i, stake in proof.stakes.items()}
            left, kept = [*left, *group], kept[~bearing]
        else:
            kept = kept[~_meeting(events, np.flatnonzero(region)[support])[rows.given[kept]]]
    return np.sort([*left, *kept]).astype(np.intp), stakes


def _meeting(events: Array, outcomes: Array) -> Array:
    return np.asarray(events[:, outcomes].any(axis=1))


def _overlapping(events: Array) -> Array:
    """The union of the largest event and all that a chain of overlaps links to it. Other rows do not bear on it."""
    region = events[events.sum(axis=1).argmax()]
    while ((grown := events[_meeting(events, region)].any(axis=0)) != region).any():
        region = grown
    return np.asarray(region)


def sure_loss(rows: Rows) -> Stakes:
    """Stakes that lose at every outcome, or none."""
    try:
        programs.minimise(rows.cone, generic_gamble(rows.width))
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
        own = rows.tolerances
        yield replace(rows, widening=own)
        if not own.all():
            yield replace(rows, widening=np.where(own > 0, own, own.max()))


def _surely_needed(rows: Rows, stakes: Stakes) -> set[int]:
    """Staked rows without which a pmf satisfies the rest. One inverse gives a candidate for each, on the outcomes where
    the bets lose least."""
    from flint import fmpz_mat

    staked = [rows.cone.exact_row(i) for i in stakes]
    factors, _ = common_denominator(stake / row[1] for stake, row in zip(stakes.values(), staked, strict=True))
    matrix = np.array([row for row, _ in staked], dtype=object)
    gains = np.array(factors, dtype=object) @ matrix
    square = matrix[:, gains == gains.max()]
    if square.shape[1] != len(square) or len(square) ** 3 * np.abs(square).max().bit_length() > 10**10:
        return set()
    try:
        inverse = fmpz_mat(square.tolist()).inv().numer_denom()[0]
    except ZeroDivisionError:
        return set()
    return {i for i, column in zip(stakes, inverse.transpose().tolist(), strict=True) if max(column) <= 0}


def irreducible(rows: Rows, stakes: Stakes, loss: Callable[[Rows], Stakes]) -> Array:
    """Stakes for a loss from which no row can be dropped: small whole numbers if possible, and otherwise at most 1."""
    needed = _surely_needed(rows, stakes) if loss is sure_loss else set()
    for i in track([i for i in stakes if i not in needed], len(stakes), "Shortening the argument"):
        others = [j for j in stakes if j != i]
        if i in stakes and others and (fewer := loss(rows[others])):
            stakes = {others[j]: stake for j, stake in fewer.items()}
    largest = max(stakes.values())
    scaled = [stake / largest for stake in stakes.values()]
    _, denominator = common_denominator(scaled)
    result = zeros(len(rows), exact=True)
    result[list(stakes)] = [stake * denominator if denominator <= 10**6 else stake for stake in scaled]
    return result
