"""The least entropy, in nats, over credal sets of each shape. Entropy is concave, so a local search will not do."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from credal.core.stack import blocks
from credal.errors import TooLargeError
from credal.models.convex import ConvexCredalSet, solve
from credal.models.entropy_maximum import GAP, entropy, terms
from credal.models.filling import Filling
from credal.solvers.arrays import Array
from credal.solvers.progress import track

MOST_ENTRIES_SEARCHED = 10**8
"""The boxes tried for one model, times its outcomes."""
MOST_CONVEX_PROGRAMS = 5000
PENALTY = 100.0


class _Boxes(NamedTuple):
    """Parts of the credal sets still to be searched, each with an entropy that it cannot go below."""

    owners: Array
    lower: Array
    upper: Array
    floors: Array

    def __call__(self, which: Array | slice) -> "_Boxes":
        return _Boxes(*(array[which] for array in self))


Relaxation = Callable[[Array, _Boxes], tuple[Array, Array | float]]
"""Gives the pmfs that minimise linear forms on boxes, and the penalties of those that lie outside."""
Splitter = Callable[[_Boxes, Array, Array], _Boxes]
"""Cuts each box in two, at a mass for one outcome."""


def _branch_and_bound(lower: Array, upper: Array, relax: Relaxation, split: Splitter, most: int, entries: int) -> Array:
    """Chords bound the entropy from below, and a box is cut where they fit worst (Falk and Soland, 1969)."""
    count, width = lower.shape
    best, tried = np.full(count, np.inf), np.zeros(count, int)
    length = 1 + entries // width

    def waiting() -> Iterator[_Boxes]:
        while pending:
            yield pending.pop()

    pending = [_Boxes(np.arange(count), lower, upper, np.zeros(count))]
    for boxes in track(waiting(), None, "Minimising entropy"):
        if len(boxes.owners) > length:
            boxes = boxes(np.argsort(-boxes.floors))
            pending += [boxes(slice(start, start + length)) for start in range(0, len(boxes.owners), length)]
            continue
        if not len((boxes := boxes(boxes.floors < best[boxes.owners] - GAP)).owners):
            continue
        np.add.at(tried, boxes.owners, 1)
        if tried[boxes.owners].max() > most:
            raise TooLargeError(
                f"the search for the least entropy goes past the limit of {most:,} steps on {width:,} outcomes. "
                "Map the model to a coarser space first."
            )
        starts, widths = terms(boxes.lower), boxes.upper - boxes.lower
        slopes = (terms(boxes.upper) - starts) / np.where(widths > 0, widths, 1)
        pmfs, penalties = relax(slopes, boxes)
        chords = starts + slopes * (pmfs - boxes.lower)
        np.minimum.at(best, boxes.owners, entropy(pmfs))
        boxes = boxes._replace(floors=chords.sum(axis=1) + penalties)
        if (promising := boxes.floors < best[boxes.owners] - GAP).any():
            outcomes = (terms(pmfs[promising]) - chords[promising]).argmax(axis=1)
            pending.append(split(boxes(promising), outcomes, pmfs[promising][np.arange(len(outcomes)), outcomes]))
    return best


def _halves(boxes: _Boxes, capped: Array, raised: Array, masses: Array) -> _Boxes:
    """The boxes with some masses at most these, and then with some at least these."""
    upper = np.where(capped, np.minimum(boxes.upper, masses[:, None]), boxes.upper)
    lower = np.where(raised, np.maximum(boxes.lower, masses[:, None]), boxes.lower)
    sides = np.vstack([boxes.lower, lower]), np.vstack([upper, boxes.upper])
    return _Boxes(np.tile(boxes.owners, 2), *sides, np.tile(boxes.floors, 2))


def _filling(boxes: _Boxes) -> Filling:
    return Filling.of(boxes.lower, boxes.upper - boxes.lower, np.maximum(1 - boxes.lower.sum(axis=1), 0), 0, 1, 0)


def in_boxes(lower: Array, upper: Array) -> Array:
    """For bounds of shape (n, k) on the masses."""
    parts = list(blocks(slice(None), len(lower), lower.shape[1]))
    found = (_in_boxes(lower[at], upper[at]) for at in track(parts, len(parts), "Minimising entropy"))
    return np.concatenate([np.zeros(0), *found])


def _in_boxes(lower: Array, upper: Array) -> Array:
    width = lower.shape[1]

    def relax(slopes: Array, boxes: _Boxes) -> tuple[Array, float]:
        pmfs = _filling(boxes).minimise(slopes[:, None], attain=True).pmfs
        assert pmfs is not None
        return pmfs[:, 0], 0.0

    def split(boxes: _Boxes, outcomes: Array, masses: Array) -> _Boxes:
        # If both bounds of one outcome are at least another's, swapping shows that its mass may be taken as larger.
        lows, highs = (side[boxes.owners] - side[boxes.owners, outcomes][:, None] for side in (lower, upper))
        ties = ((lows == 0) & (highs == 0)) * (np.arange(width) - outcomes[:, None])
        smaller, larger = (lows <= 0) & (highs <= 0) & (ties <= 0), (lows >= 0) & (highs >= 0) & (ties >= 0)
        boxes = _halves(boxes, smaller, larger, masses)
        room = np.minimum(1 - boxes.lower.sum(axis=1), boxes.upper.sum(axis=1) - 1)
        boxes = boxes((room > -1e-12) & (boxes.lower <= boxes.upper).all(axis=1))
        return _Boxes(boxes.owners, *_filling(boxes).box(), boxes.floors)

    return _branch_and_bound(lower, upper, relax, split, MOST_ENTRIES_SEARCHED // width, 2**16)


def in_convex_set(model: ConvexCredalSet) -> float:
    """For convex constraints. Leaving a box costs a penalty and is not forbidden, so every program has an interior."""
    import cvxpy as cp

    width, (pmf, constraints) = model.space.size, model._feasible_set()
    slope, low, high = (cp.Parameter(width) for _ in range(3))
    penalty = PENALTY * cp.sum(cp.pos(low - pmf) + cp.pos(pmf - high))
    problem = cp.Problem(cp.Minimize(slope @ pmf + penalty), constraints)

    def relax(slopes: Array, boxes: _Boxes) -> tuple[Array, float]:
        slope.value, low.value, high.value = slopes[0], boxes.lower[0], boxes.upper[0]
        solve(problem)
        return np.maximum(pmf.value, 0)[None], float(penalty.value)

    def split(boxes: _Boxes, outcomes: Array, masses: Array) -> _Boxes:
        chosen = np.arange(width) == outcomes[:, None]
        middles = (boxes.lower[chosen] + boxes.upper[chosen]) / 2
        return _halves(boxes, chosen, chosen, 0.8 * masses + 0.2 * middles)

    lower, upper = model.bounds(np.eye(width))
    return float(_branch_and_bound(lower[None], upper[None], relax, split, MOST_CONVEX_PROGRAMS, 0)[0])


def over_chains(capacity: Array) -> float:
    """For a 2-monotone table, whose vertices add the outcomes one by one: the shortest path to the whole space."""
    width = len(capacity).bit_length() - 1
    sizes, best = np.bitwise_count(np.arange(len(capacity))), np.full(len(capacity), np.inf)
    best[0] = 0
    for size in track(range(width), width, "Minimising entropy"):
        layer = np.flatnonzero(sizes == size)
        for outcome in range(width):
            events = layer[layer >> outcome & 1 == 0]
            larger = events | 1 << outcome
            gained = terms(np.maximum(capacity[larger] - capacity[events], 0))
            best[larger] = np.minimum(best[larger], best[events] + gained)
    return float(best[-1]) + 0.0


def over_windows(starts: Array, stops: Array, masses: Array) -> float:
    """For focal intervals in order: the best cut into runs, each of which shares an outcome that takes its mass."""
    if starts[-1] < stops[0]:
        return 0.0
    totals, best = np.cumsum(np.append(0, masses)), np.zeros(len(masses) + 1)
    firsts = np.searchsorted(stops, starts, side="right")
    for end, first in track(enumerate(firsts.tolist(), 1), len(firsts), "Minimising entropy"):
        best[end] = (best[first:end] + terms(totals[end] - totals[first:end])).min()
    return max(float(best[-1]), 0.0)
