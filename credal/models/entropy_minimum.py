"""The least entropy, in nats, over credal sets of each shape. Entropy is concave, so a local search will not do."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from credal.core.stack import BLOCK_ENTRIES, blocks
from credal.errors import TooLargeError
from credal.models.entropy_maximum import GAP, entropy, terms
from credal.solvers.arrays import Array
from credal.solvers.filling import Filling
from credal.solvers.progress import track

MOST_ENTRIES_SEARCHED = 10**8
"""The boxes tried for one model, times its outcomes."""
MOST_RUNS = 10**9
MOST_MEMBERS_SEARCHED = 15 * 10**6


class _Boxes(NamedTuple):
    """Parts of the credal sets still to be searched, each with an entropy that it cannot go below."""

    owners: Array
    lower: Array
    upper: Array
    floors: Array

    def __call__(self, which: Array | slice) -> "_Boxes":
        return _Boxes(*(array[which] for array in self))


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
    """Chords bound the entropy from below, and a box is cut where they fit worst (Falk and Soland, 1969)."""
    count, width = lower.shape
    best, tried, length = np.full(count, np.inf), np.zeros(count, int), 1 + BLOCK_ENTRIES // width
    pending = [_Boxes(np.arange(count), lower, upper, np.zeros(count))]
    for boxes in track(iter(lambda: pending.pop() if pending else None, None), None, "Minimising entropy"):
        if len(boxes.owners) > length:
            boxes = boxes(np.argsort(-boxes.floors))
            pending.extend(boxes(slice(start, start + length)) for start in range(0, len(boxes.owners), length))
            continue
        if not len((boxes := boxes(boxes.floors < best[boxes.owners] - GAP)).owners):
            continue
        np.add.at(tried, boxes.owners, 1)
        if tried[boxes.owners].max() > MOST_ENTRIES_SEARCHED // width:
            raise too_long(f"{MOST_ENTRIES_SEARCHED // width:,} steps on {width:,} outcomes")
        starts, widths = terms(boxes.lower), boxes.upper - boxes.lower
        slopes = (terms(boxes.upper) - starts) / np.where(widths > 0, widths, 1)
        pmfs = np.asarray(_filling(boxes).minimise(slopes[:, None], attain=True).pmfs)[:, 0]
        chords = starts + slopes * (pmfs - boxes.lower)
        np.minimum.at(best, boxes.owners, entropy(pmfs))
        boxes = boxes._replace(floors=np.maximum(chords.sum(axis=1), boxes.floors))
        if (promising := boxes.floors < best[boxes.owners] - GAP).any():
            # Among chords that fit alike, the longest is cut.
            outcomes = (terms(pmfs) - chords + 1e-9 * widths)[promising].argmax(axis=1)
            pending.append(_halves(boxes(promising), outcomes, pmfs[promising, outcomes], (lower, upper)))
    return best


def _halves(boxes: _Boxes, outcomes: Array, masses: Array, stated: tuple[Array, Array]) -> _Boxes:
    """The boxes with these outcomes' masses at most these, and then with them at least these."""
    # If both bounds of one outcome are at least another's, swapping shows that its mass may be taken as larger.
    lows, highs = (side[boxes.owners] - side[boxes.owners, outcomes][:, None] for side in stated)
    ties = ((lows == 0) & (highs == 0)) * (np.arange(lows.shape[1]) - outcomes[:, None])
    smaller, larger = (lows <= 0) & (highs <= 0) & (ties <= 0), (lows >= 0) & (highs >= 0) & (ties >= 0)
    upper = np.where(smaller, np.minimum(boxes.upper, masses[:, None]), boxes.upper)
    lower = np.where(larger, np.maximum(boxes.lower, masses[:, None]), boxes.lower)
    sides = np.vstack([boxes.lower, lower]), np.vstack([upper, boxes.upper])
    return _reachable(_Boxes(np.tile(boxes.owners, 2), *sides, np.tile(boxes.floors, 2)))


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
    if (np.arange(len(firsts)) - firsts).sum() > MOST_RUNS:
        raise too_long(f"{MOST_RUNS:,} runs of levels")
    for end, first in track(enumerate(firsts.tolist(), 1), len(firsts), "Minimising entropy"):
        best[end] = (best[first:end] + terms(totals[end] - totals[first:end])).min()
    return max(float(best[-1]), 0.0)


def over_sets(sets: Array, outcomes: Array, masses: Array) -> float:
    """For focal sets, as sorted pairs of a set and a member. The likeliest outcome takes all it can, and so on."""
    # Outcomes that lie in the same sets are one.
    names = np.zeros(outcomes.max() + 1, np.uint64)
    np.add.at(names, outcomes, np.random.default_rng(0).integers(2**63, size=len(masses), dtype=np.uint64)[sets])
    kept = np.isin(outcomes, np.unique(names, return_index=True)[1])
    best, work, seen = math.inf, 0, set()

    def choices(sets: Array, outcomes: Array, spent: float, cap: float) -> Iterator[Any]:
        """The searches that follow each choice of the next outcome, which gets no more than `cap`."""
        nonlocal best, work
        if (work := work + len(sets) + 300) > MOST_MEMBERS_SEARCHED:
            raise too_long(f"{MOST_MEMBERS_SEARCHED:,} members of focal sets visited")
        if (state := (hash(sets.tobytes()), round(spent, 10), round(cap, 12))) in seen:
            return
        seen.add(state)
        starts, reach = np.flatnonzero(np.diff(sets, prepend=-1)), np.bincount(outcomes, masses[sets])
        order, left = np.argsort(-reach), masses[sets[starts]]
        likeliest = np.minimum.reduceat(np.argsort(order)[outcomes], starts)
        best = min(best, spent + terms(np.bincount(likeliest, left)).sum())
        for outcome in order[(reach[order] > 0) & (reach[order] <= cap + 1e-12)]:
            mass = reach[outcome]
            if spent - left @ np.log(np.minimum(reach[order[likeliest]], mass)) >= best - GAP:
                return
            rest = ~np.repeat(np.logical_or.reduceat(outcomes == outcome, starts), np.diff(starts, append=len(sets)))
            yield choices(sets[rest], outcomes[rest], spent - mass * math.log(mass), mass)

    pending = [choices(sets[kept], np.unique(outcomes[kept], return_inverse=True)[1], 0.0, 1.0)]
    for search in track(iter(lambda: pending[-1] if pending else None, None), None, "Minimising entropy"):
        pending[-1:] = [] if (deeper := next(search, None)) is None else [search, deeper]
    return max(best, 0.0)


def too_long(limit: str) -> TooLargeError:
    return TooLargeError(
        f"the search for the least entropy goes past the limit of {limit}. Map the model to a coarser space first."
    )
