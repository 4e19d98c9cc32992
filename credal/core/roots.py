"""The generalised Bayes rule as the largest root of ``lower(likelihood * (gamble - price))``.

That function of the price is concave and does not increase, so both methods come from the right and never overshoot.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from credal.core.numbers import TOLERANCE, Numbers
from credal.errors import TooLargeError
from credal.solvers.arrays import Array, indicator, is_exact, to_floats
from credal.solvers.cone import Minimum, is_faint

MOST_STEPS = 1000

Minimiser = Callable[[Array, bool], Minimum]


def newton(minimise: Minimiser, gambles: Array, likelihood: Numbers, trail: list[Array] | None = None) -> Minimum:
    """Dinkelbach's (1967) iteration for a batch: the next price is the posterior mean under the minimising pmf."""
    exact, event = is_exact(gambles), likelihood.floats > 0
    if not exact and is_faint(likelihood.floats):
        values, pmfs, _ = newton(minimise, Numbers(gambles).exact, likelihood, trail)
        return Minimum(to_floats(values), None if pmfs is None else to_floats(pmfs))
    weights = likelihood.like(gambles)
    prices = gambles[:, event].max(axis=1)
    sizes = np.abs(prices)
    start = _pmfs(minimise(-indicator(event, exact)[None], True)) * weights
    posteriors = np.repeat(start / start.sum(), len(gambles), axis=0)
    moving = np.arange(len(gambles))
    for _ in range(MOST_STEPS):
        if not len(moving):
            return Minimum(prices, posteriors)
        if trail is not None:
            trail.append(prices.copy())
        # At the price itself, rounding could hide a better pmf that gives the event a tiny probability. A trial just
        # below it either finds one or closes the bracket.
        trials = prices[moving] if exact else prices[moving] - TOLERANCE * sizes[moving]
        joint = _pmfs(minimise((gambles[moving] - trials[:, None]) * weights, True)) * weights
        totals = joint.sum(axis=1)
        moving, trials, found = moving[totals > 0], trials[totals > 0], joint[totals > 0] / totals[totals > 0, None]
        terms = found * gambles[moving]
        better = terms.sum(axis=1) < trials
        moving, terms = moving[better], terms[better]
        prices[moving], sizes[moving], posteriors[moving] = terms.sum(axis=1), np.abs(terms).sum(axis=1), found[better]
    raise _unsettled()


def secant(minimise: Minimiser, gamble: Array, likelihood: Numbers) -> list[Fraction]:
    """The iterates of the secant method, which needs lower previsions only, in exact arithmetic."""

    def gain(price: Fraction) -> Fraction:
        return Fraction(minimise(((gamble - price) * likelihood.exact)[None], False).values[0])

    payoffs = gamble[likelihood.floats > 0]
    prices = [2 * payoffs.max() - payoffs.min(), payoffs.max()]
    gains = list(map(gain, prices))
    while gains[-1] < 0:
        if len(prices) > MOST_STEPS or prices[-1].denominator.bit_length() > 10**6:
            raise _unsettled()
        prices.append(prices[-1] - gains[-1] * (prices[-1] - prices[-2]) / (gains[-1] - gains[-2]))
        gains.append(gain(prices[-1]))
    return prices[1:]


def _pmfs(minimum: Minimum) -> Array:
    assert minimum.pmfs is not None
    return minimum.pmfs


def _unsettled() -> TooLargeError:
    return TooLargeError(
        f"root-finding did not settle within {MOST_STEPS:,} steps or a million bits. Use floats and method='newton'."
    )
