"""The criteria for all instances of a stack at once, in floats. Instances too close to call are redone singly.

Each test takes the options twice: as `ours`, raised by what a tie forgives, and as `theirs`, lowered by it.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from credal.core.numbers import TOLERANCE, Numbers, is_short, is_single
from credal.core.reading import read_float
from credal.core.stack import ModelStack, PmfStack
from credal.decisions import pointwise
from credal.decisions.contest import Contest
from credal.decisions.criteria import Weights
from credal.decisions.judging import LOWER, UPPER, Rule, judge
from credal.decisions.stacks_admissibility import admissible, expectations, prize_of
from credal.models.intervals import IntervalStack
from credal.models.parameters import is_single_precision
from credal.solvers.arrays import ACCURACY, Array, require_room
from credal.solvers.progress import track
from credal.solvers.threads import run_blocks

BLOCK_ENTRIES = 2**19
ERROR = 2 * ACCURACY
MOST_DISTINCT = 5000

Test = Callable[[ModelStack, Array, Array], Array]


def optimal(stack: ModelStack, payoffs: Numbers, rule: Rule) -> Array:
    """A mask of each instance's optimal options."""
    require_room(len(stack) * len(payoffs), "the stack's decisions")
    places, everyone = pointwise.ranks(payoffs), np.arange(len(payoffs))
    useful = np.flatnonzero(pointwise.dominators(places, everyone) == everyone)
    _, first, copies = np.unique(places[useful], axis=0, return_index=True, return_inverse=True)
    distinct = payoffs[useful[np.sort(first)]]
    kept, unsure = _by_rounding(stack, distinct, rule)
    for instance in track(np.flatnonzero(unsure).tolist(), int(unsure.sum()), "Settling close calls"):
        chosen = judge(Contest(stack[instance], distinct, rule.tolerance), rule).optimal
        kept[instance] = np.isin(np.arange(len(distinct)), chosen)
    if len(distinct) == len(places):
        return kept
    mask = np.zeros((len(stack), len(places)), bool)
    mask[:, useful] = kept[:, np.argsort(np.argsort(first))[copies.ravel()]]
    return mask


def _by_rounding(stack: ModelStack, payoffs: Numbers, rule: Rule) -> tuple[Array, Array]:
    """The mask for distinct options, none of which dominates another, and which instances must be redone singly.

    Each instance forgives its own rounding alone, so those that carry different amounts are decided apart.
    """
    tolerance = max(payoffs.tolerance, rule.tolerance)
    decide = partial(_in_floats, payoffs=payoffs, rule=rule)
    if (most := stack._tolerance) <= tolerance or not len(stack):
        return decide(stack, tolerance)
    stated = _stated(stack)
    if any(numbers.originals is not None for numbers in stated):
        return decide(stack, most, varies=True)
    rows = [numbers.floats.reshape(len(stack), -1) for numbers in stated]
    if most > TOLERANCE and (alike := _single(np.hstack([r[:, : stack.space.size] for r in rows]))).any():
        kept, unsure = decide(stack, most)
        rest = np.flatnonzero(~alike)
    else:
        # Reading every float is slow, so read only those of the instances that it may affect.
        kept, unsure = decide(stack, most, varies=True)
        if most > TOLERANCE or not len(close := np.flatnonzero(unsure)):
            return kept, unsure
        distinct, where = np.unique(np.hstack([r[close] for r in rows]), return_inverse=True)
        rounded = np.array([read_float(x)[1] for x in distinct.tolist()])[where].reshape(len(close), -1).any(axis=1)
        kept[close[rounded]], unsure[close[rounded]] = decide(stack._select(close[rounded]), most)
        rest = close[~rounded]
    if len(rest):
        kept[rest], unsure[rest] = _by_rounding(stack._select(rest), payoffs, rule)
    return kept, unsure


def _in_floats(
    stack: ModelStack, tolerance: float, payoffs: Numbers, rule: Rule, varies: bool = False
) -> tuple[Array, Array]:
    """The same, with one tolerance for all. If it `varies`, it is the largest, and no tie can be called."""
    options = payoffs.floats
    kept, unsure = np.ones((len(stack), len(options)), bool), np.zeros(len(stack), bool)
    if len(options) == 1 or not len(stack):
        return kept, unsure
    margins = (tolerance + ERROR if varies else tolerance or ERROR) * np.abs(options)
    generous, strict = (options + margins, options - margins), (options - margins, options + margins)
    # Floats can call every tie if rounding is forgiven, or if values that differ at all differ widely.
    step = 0.0 if tolerance else _step(stack, payoffs, rule.weights)
    step *= step > 8 * margins.max()
    decisive = not varies and (tolerance > 0 or step > 0)
    classes = isinstance(stack, IntervalStack) and _guesses(payoffs)
    mixing = rule.name == "e_admissibility"
    test: Test = _maximal
    if rule.weights is not None:
        test = partial(_by_score, weights=rule.weights)
    elif classes:  # Under intervals, one class beats another exactly if its lower probability exceeds their upper.
        test = _likeliest if mixing else _by_score

    def work(at: slice) -> None:
        for block in np.array_split(np.arange(at.start, at.stop), 1 + (at.stop - at.start - 1) // length):
            part = stack._select(block)
            kept[block] = found = test(part, *generous)
            if not decisive:
                unsure[block] = (found != test(part, *strict)).any(axis=1)
            if mixing and not classes:
                kept[block], doubted = admissible(part, found, generous, generous if decisive else strict, step)
                unsure[block] |= doubted

    points = stack._points()
    entries = max(options.shape) * (4 if points is None else points.shape[1])
    length = 1 + BLOCK_ENTRIES // entries
    run_blocks(work, len(stack), (2e-7 if mixing else 1e-8) * entries)
    return kept, unsure


def _stated(stack: ModelStack) -> list[Numbers]:
    if isinstance(stack, PmfStack):
        return [stack._pmfs.raw]
    assert isinstance(stack, IntervalStack)
    return [stack._lower, stack._upper]


def _single(rows: Array) -> Array:
    """As `is_single_precision`. The first entry settles most rows."""
    found = np.asarray(is_single_precision(rows[:, :1]) & is_single(rows).all(axis=1))
    found[~found] = is_single_precision(rows[~found])
    return found


def _step(stack: ModelStack, payoffs: Numbers, weights: Weights | None) -> float:
    """A number of which every score and every expectation at a vertex is a multiple, or zero."""
    masses = math.lcm(*map(_denominator, _stated(stack)))
    denominator = masses * _denominator(payoffs) * (weights[0].denominator if weights else 1)
    return denominator and 1 / denominator


def _denominator(numbers: Numbers) -> int:
    """A common denominator, or zero if there is no small one."""
    if numbers.originals is None:
        numbers = Numbers(np.unique(numbers.floats))
        if len(numbers) > MOST_DISTINCT:
            return 10**6 * bool(is_short(numbers.floats).all())
    denominators = {number.denominator for number in numbers.exact.flat}
    return math.lcm(*denominators) if len(denominators) <= MOST_DISTINCT else 0


def _guesses(payoffs: Numbers) -> bool:
    """Whether the options are the indicators of all outcomes, in order."""
    return prize_of(payoffs.floats) == 1 and (payoffs.originals is None or (payoffs.exact == payoffs.floats).all())


def _score(stack: ModelStack, options: Array, optimism: Fraction) -> Array:
    sides = [(float(weight), side) for side, weight in enumerate((1 - optimism, optimism)) if weight]

    def asked(part: ModelStack) -> Any:
        return sum(weight * (-1) ** side * part._minimise((-1) ** side * options).values for weight, side in sides)

    if (points := stack._points()) is not None:
        table = expectations(points, options)
        return np.asarray(sum(weight * (table.max(axis=0) if side else table.min(axis=0)) for weight, side in sides))
    if (box := stack._box()) is None or not (prize := prize_of(options)):
        return np.asarray(asked(stack))
    scores = np.asarray(prize * sum(weight * box[side] for weight, side in sides))
    # The box is accurate beside one, which will do unless every lower probability is small.
    if len(faint := np.flatnonzero(box[0].max(axis=1) < 1e-3)):
        scores[faint] = asked(stack._select(faint))
    return scores


def _by_score(stack: ModelStack, ours: Array, theirs: Array, weights: Weights = (UPPER, LOWER)) -> Array:
    scores, rivals = _score(stack, ours, weights[0]), _score(stack, theirs, weights[1])
    best = np.arange(len(stack)), rivals.argmax(axis=1)
    kept = scores >= rivals[best][:, None]
    rivals[best] = -np.inf
    kept[best] = scores[best] >= rivals.max(axis=1)
    return np.asarray(kept)


def _likeliest(stack: ModelStack, ours: Array, theirs: Array) -> Array:
    """A class can be the likeliest if, with its upper probability as a cap on all, the masses can still reach one."""
    kept, uppers = _by_score(stack, ours, theirs), _score(stack, ours, UPPER)
    instances, classes = np.nonzero(kept)
    for at in np.array_split(np.arange(len(classes)), 1 + len(classes) * len(ours) // BLOCK_ENTRIES):
        pairs = instances[at], classes[at]
        kept[pairs] = np.minimum(uppers[pairs[0]], uppers[pairs][:, None]).sum(axis=1) >= theirs[0, 0]
    return kept


def _maximal(stack: ModelStack, ours: Array, theirs: Array) -> Array:
    """In each round, the most promising unbeaten option of each instance challenges the others that are left.

    A pair of an instance and an option goes by its place in the flattened mask.
    """
    width = len(ours)
    if (points := stack._points()) is not None:
        own, rival = (expectations(points, options).reshape(points.shape[1], -1) for options in (ours, theirs))
        promise = rival.sum(axis=0)

        def beats(leaders: Array, counts: Array, pairs: Array) -> Array:
            challenged = own if len(pairs) == own.shape[1] else own.take(pairs, axis=1)
            return np.asarray((rival.take(leaders, axis=1).repeat(counts, axis=1) > challenged).all(axis=0))
    else:
        promise = _score(stack, theirs, LOWER).ravel()

        def beats(leaders: Array, counts: Array, pairs: Array) -> Array:
            (instances, options), values = np.divmod(leaders, width), np.empty((len(stack), width))
            for option in np.unique(options):
                led = instances[options == option]
                values[led] = stack._select(led)._minimise(theirs[option] - ours).values
            return np.asarray(values.take(pairs) > 0)

    kept, pairs, counts = np.zeros(len(promise), bool), np.arange(len(promise)), np.full(len(stack), width)
    while len(pairs):
        starts = counts.cumsum() - counts
        tops = np.flatnonzero(promise == np.maximum.reduceat(promise, starts).repeat(counts))
        leading = tops[np.searchsorted(tops, starts)]
        left = ~beats(pairs[leading], counts, pairs)
        left[leading], promise[leading] = True, -np.inf
        finished = ~np.logical_or.reduceat(left & (promise > -np.inf), starts).repeat(counts)
        kept[pairs[left & finished]] = True
        left &= ~finished
        counts = np.add.reduceat(left, starts, dtype=np.intp)
        pairs, promise, counts = pairs[left], promise[left], counts[counts > 0]
    return kept.reshape(-1, width)
