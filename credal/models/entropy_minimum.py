"""The least entropy, in nats, over credal sets of each shape. Entropy is concave, so a local search will not do."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from credal.core.model import BeliefModel
from credal.core.stack import blocks
from credal.errors import TooLargeError
from credal.models.entropy_maximum import GAP, entropy, terms
from credal.solvers.arrays import Array
from credal.solvers.filling import Filling
from credal.solvers.progress import track

MOST_ENTRIES_SEARCHED = 10**8
"""The boxes tried for one model, times its outcomes."""
MOST_OUTCOMES_BY_PREVISIONS = 100
MOST_PROGRAM_ENTRIES = 180_000
"""The linear programs solved for one model, times the square of its outcomes."""
LOCAL_STEPS = 12
MOST_PMFS_PER_BOX = 8
PENALTY = 100.0
_TIGHT = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}


class _Boxes(NamedTuple):
    """Parts of the credal sets still to be searched, each with an entropy that it cannot go below."""

    owners: Array
    lower: Array
    upper: Array
    floors: Array

    def __call__(self, which: Array | slice) -> "_Boxes":
        return _Boxes(*(array[which] for array in self))


Relaxation = Callable[[Array, _Boxes], tuple[Array, Array | float]]
"""Gives the pmfs that minimise linear forms on boxes, and how far above their values the true minima surely lie."""
Splitter = Callable[[_Boxes, Array, Array], _Boxes]
"""Cuts each box in two, at a mass for one outcome."""


def _branch_and_bound(
    lower: Array, upper: Array, best: Array, relax: Relaxation, split: Splitter, most: int, entries: int
) -> Array:
    """Chords bound the entropy from below, and a box is cut where they fit worst (Falk and Soland, 1969)."""
    count, width = lower.shape
    tried, length = np.zeros(count, int), 1 + entries // width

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
            raise _too_long(f"{most:,} steps on {width:,} outcomes")
        starts, widths = terms(boxes.lower), boxes.upper - boxes.lower
        slopes = (terms(boxes.upper) - starts) / np.where(widths > 0, widths, 1)
        pmfs, penalties = relax(slopes, boxes)
        chords = starts + slopes * (pmfs - boxes.lower)
        np.minimum.at(best, boxes.owners, entropy(pmfs))
        boxes = boxes._replace(floors=np.maximum(chords.sum(axis=1) + penalties, boxes.floors))
        if (promising := boxes.floors < best[boxes.owners] - GAP).any():
            # Among chords that fit alike, the longest is cut.
            outcomes = (terms(pmfs) - chords + 1e-9 * widths)[promising].argmax(axis=1)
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


def _reachable(boxes: _Boxes) -> _Boxes:
    """The boxes that hold a pmf, shrunk to fit their pmfs."""
    room = np.minimum(1 - boxes.lower.sum(axis=1), boxes.upper.sum(axis=1) - 1)
    boxes = boxes((room > -1e-12) & (boxes.lower <= boxes.upper).all(axis=1))
    return _Boxes(boxes.owners, *_filling(boxes).box(), boxes.floors)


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
        return _reachable(_halves(boxes, smaller, larger, masses))

    return _branch_and_bound(
        lower, upper, np.full(len(lower), np.inf), relax, split, MOST_ENTRIES_SEARCHED // width, 2**16
    )


def by_previsions(model: BeliefModel) -> float:
    """For any model. A linear program mixes the pmfs found so far, and its prices give a gamble that finds another."""
    from scipy.optimize import linprog

    width = model.space.size
    most = max(MOST_PROGRAM_ENTRIES // width**2, 1000)
    if width > MOST_OUTCOMES_BY_PREVISIONS:
        raise _too_long(f"{MOST_OUTCOMES_BY_PREVISIONS} outcomes, for a model whose vertices cannot be listed")
    ends, found, _ = model._minimise(np.vstack([np.eye(width), -np.eye(width)]), attain=True)
    points, local = list(np.asarray(found)), np.asarray(found)
    for _ in range(LOCAL_STEPS):  # A good pmf at the start lets most boxes be dropped early.
        local = np.asarray(model._minimise(-np.log(np.maximum(local, 1e-12)), attain=True).pmfs)
    best = entropy(local).min(keepdims=True)

    def relax(slopes: Array, boxes: _Boxes) -> tuple[Array, float]:
        limits = np.append(-boxes.lower[0], boxes.upper[0])
        offset = (terms(boxes.lower) - slopes * boxes.lower).sum()
        for _ in range(MOST_PMFS_PER_BOX):
            # Leaving the box costs a penalty and is not forbidden, so the program is feasible from the start.
            known = np.array(points[: 2 * width] + points[-100 * width :])
            outside = np.maximum(boxes.lower - known, known - boxes.upper).max(axis=1)
            known = np.vstack([known[: 2 * width], known[np.argsort(outside)[: 10 * width]], known[-2 * width :]])
            costs, sides = np.append(known @ slopes[0], PENALTY), np.vstack([-known.T, known.T])
            rows, total = np.hstack([sides, -np.ones((2 * width, 1))]), [[1] * len(known) + [0]]
            mixed = linprog(costs, rows, limits, total, [1], options=_TIGHT)
            if not mixed.success or len(points) > most:
                raise _too_long(f"{most:,} linear programs")
            weights, prices = np.maximum(mixed.x[:-1], 0), np.maximum(-mixed.ineqlin.marginals, 0)
            values, pmfs, _ = model._minimise(slopes + prices[width:] - prices[:width], attain=True)
            floor = values[0] - prices @ limits
            points.extend(np.asarray(pmfs))
            if offset + floor >= best[0] - GAP or offset + mixed.fun < best[0] - GAP - 4 * (mixed.fun - floor):
                break
        pmf = weights @ known / weights.sum()
        return pmf[None], floor - slopes[0] @ pmf

    def split(boxes: _Boxes, outcomes: Array, masses: Array) -> _Boxes:
        chosen = np.arange(width) == outcomes[:, None]
        middles = (boxes.lower[chosen] + boxes.upper[chosen]) / 2
        inside = np.clip(masses, boxes.lower[chosen], boxes.upper[chosen])
        return _reachable(_halves(boxes, chosen, chosen, (inside + middles) / 2))

    lower, upper = ends[None, :width], np.maximum(ends[None, :width], -ends[None, width:])
    return float(_branch_and_bound(lower, upper, best, relax, split, most, 0)[0])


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


def _too_long(limit: str) -> TooLargeError:
    return TooLargeError(
        f"the search for the least entropy goes past the limit of {limit}. Map the model to a coarser space first."
    )
