"""The criteria for all instances of a stack at once, in floats. Instances too close to call are flagged.

Each rule takes the options twice: as `ours`, raised by what a tie forgives, and as `theirs`, lowered by it.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from credal.core.numbers import Numbers, is_short
from credal.core.stack import ModelStack, PmfStack
from credal.decisions.criteria import Weights
from credal.decisions.stacks_games import admissible
from credal.models.intervals import IntervalStack
from credal.solvers.arrays import ACCURACY, Array
from credal.solvers.threads import run_blocks

BLOCK_ENTRIES = 2**19
ERROR = 2 * ACCURACY
MOST_DISTINCT = 5000

Rule = Callable[[ModelStack, Array, Array], Array]


def optimal(
    stack: ModelStack, payoffs: Numbers, criterion: str, weights: Weights | None, tolerance: float
) -> tuple[Array, Array]:
    """A mask of the optimal options, none of which dominates another, and which instances must be redone singly."""
    options, tolerance = payoffs.floats, max(stack._tolerance, payoffs.tolerance, tolerance)
    kept, unsure = np.ones((len(stack), len(options)), bool), np.zeros(len(stack), bool)
    if len(options) == 1 or not len(stack):
        return kept, unsure
    margins = (tolerance or ERROR) * np.abs(options)
    generous, strict = (options + margins, options - margins), (options - margins, options + margins)
    # Floats can call every tie if rounding is forgiven, or if values that differ at all differ widely.
    decisive = tolerance > 0 or _step(stack, payoffs, weights) > 4 * float(margins.max())
    classes = isinstance(stack, IntervalStack) and _guesses(payoffs)
    rule: Rule = _maximal
    if weights is not None:
        rule = _scoring(*weights)
    elif classes:  # Under intervals, one class beats another exactly if its lower probability exceeds their upper.
        rule = _likeliest if criterion == "e_admissibility" else _scoring(Fraction(1), Fraction(0))

    def work(at: slice) -> None:
        for start in range(len(stack))[at][::length]:
            block = np.arange(start, min(start + length, at.stop, len(stack)))
            part = stack._select(block)
            kept[block] = found = rule(part, *generous)
            if not decisive:
                unsure[block] = (found != rule(part, *strict)).any(axis=1)
            if criterion == "e_admissibility" and not classes:
                witnessed = generous if decisive else strict
                kept[block], doubted = admissible(part, found, generous, witnessed, generous if tolerance else strict)
                unsure[block] |= doubted

    points = stack._points()
    entries = max(options.shape) * (4 if points is None else points.shape[1])
    length = 1 + BLOCK_ENTRIES // entries
    run_blocks(work, len(stack), (2e-7 if criterion == "e_admissibility" else 1e-8) * entries)
    return kept, unsure


def _step(stack: ModelStack, payoffs: Numbers, weights: Weights | None) -> Fraction:
    """A number of which every score and every expectation at a vertex is a multiple, or zero."""
    if isinstance(stack, PmfStack):
        masses = [stack._pmfs.raw]
    elif isinstance(stack, IntervalStack):
        masses = [stack._lower, stack._upper]
    else:
        return Fraction(0)
    denominator = (
        math.lcm(*map(_denominator, masses)) * _denominator(payoffs) * (weights[0].denominator if weights else 1)
    )
    return Fraction(1, denominator) if denominator else Fraction(0)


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
    count, width = payoffs.shape
    return (
        count == width
        and np.array_equal(payoffs.floats, np.eye(width))
        and (payoffs.originals is None or np.array_equal(payoffs.exact, payoffs.floats))
    )


def _score(stack: ModelStack, options: Array, optimism: Fraction) -> Array:
    sides = ((1 - optimism, 1), (optimism, -1))
    return np.asarray(
        sum(float(sign * weight) * stack._minimise(sign * options).values for weight, sign in sides if weight)
    )


def _scoring(own: Fraction, rival: Fraction) -> Rule:
    def rule(stack: ModelStack, ours: Array, theirs: Array) -> Array:
        scores, rivals = _score(stack, ours, own), _score(stack, theirs, rival)
        best = np.arange(len(stack)), rivals.argmax(axis=1)
        kept = scores >= rivals[best][:, None]
        rivals[best] = -np.inf
        kept[best] = scores[best] >= rivals.max(axis=1)
        return np.asarray(kept)

    return rule


def _likeliest(stack: ModelStack, ours: Array, theirs: Array) -> Array:
    """A class can be the likeliest if, with its upper probability as a cap on all, the masses can still reach one."""
    kept = _scoring(Fraction(1), Fraction(0))(stack, ours, theirs)
    uppers = _score(stack, ours, Fraction(1))
    instances, classes = np.nonzero(kept)
    for at in np.array_split(np.arange(len(classes)), 1 + len(classes) * len(ours) // BLOCK_ENTRIES):
        pairs = instances[at], classes[at]
        kept[pairs] = np.minimum(uppers[pairs[0]], uppers[pairs][:, None]).sum(axis=1) >= theirs[0, 0]
    return kept


def _maximal(stack: ModelStack, ours: Array, theirs: Array) -> Array:
    """In each round, the most promising unbeaten option of each instance challenges all the others."""
    if (points := stack._points()) is not None:
        own, rival = (points.transpose(1, 0, 2) @ options.T for options in (ours, theirs))
        promise = rival.sum(axis=0)

        def advantages(instances: Array, leaders: Array) -> Array:
            gains = np.take(own, instances, axis=1)
            return np.asarray(np.subtract(rival[:, instances, leaders, None], gains, out=gains).min(axis=0))
    else:
        promise = _score(stack, theirs, Fraction(0))

        def advantages(instances: Array, leaders: Array) -> Array:
            values = np.empty((len(instances), len(ours)))
            for leader in np.unique(leaders):
                led = leaders == leader
                values[led] = stack._select(instances[led])._minimise(theirs[leader] - ours).values
            return values

    beaten, instances = np.zeros(promise.shape, bool), np.arange(len(stack))
    while len(instances):
        leaders = promise.argmax(axis=1)
        waiting = promise[np.arange(len(instances)), leaders] > -np.inf
        instances, leaders, promise = instances[waiting], leaders[waiting], promise[waiting]
        lost, own_place = advantages(instances, leaders) > 0, (np.arange(len(instances)), leaders)
        lost[own_place], promise[own_place] = False, -np.inf
        beaten[instances] |= lost
        np.putmask(promise, lost, -np.inf)
    return ~beaten
