"""Checks for tutorial 1."""

import numpy as np

import credal as cr
from checks.marking import ROUNDING, close, compare_bounds, exercise, payoffs, pmf, require, shown

RESULTS = ["home", "draw", "away"]
MATCH = cr.LowerPrevision(
    RESULTS, [cr.Pr("home").between(0.3, 0.6), cr.Pr("draw") >= 0.2, cr.Pr("home") >= cr.Pr("away")]
)


@exercise("Exercise 1.1")
def price(buying, selling):
    mistakes = {
        (-2, 10): "Those are the worst and the best payoff, the prices of someone who knows nothing about the coin.",
        (17 / 6, 37 / 6): "You weighted the payoffs by both lower, or both upper, probabilities. Those are not pmfs.",
        (1, 6): "You exchanged the outcomes. It is tails that pays 10.",
        (4, 4): "That treats the coin as fair. Heads may have any probability from 1/4 to 2/3.",
    }
    compare_bounds((buying, selling), (2, 7), mistakes, "Take the expectation at each corner of the credal set.")
    return "The gamble likes tails, so its lower prevision uses the upper probability of heads."


@exercise("Exercise 1.2")
def gambles(purchase, sale):
    for deal, answer, ticket, cost, side in [
        ("purchase", purchase, np.array([4, 2, 0]), 1, 1),
        ("sale", sale, np.array([0, 1, 0]), 0.4, -1),
    ]:
        gains, right = payoffs(answer, RESULTS), side * (ticket - cost)
        require(not close(gains, -right), f"That is the other party's side of the {deal}. Who pays whom?")
        require(not close(abs(gains), ticket), f"The {deal} leaves out the price. Give her net gains.")
        for result, mine, true in zip(RESULTS, gains, right, strict=True):
            fault = f"Look at the {deal} when the result is {result!r}. The price is paid whatever happens."
            require(close(mine, true), fault)
    return "Buying f for a price is the gamble f - price, and selling it is price - f."


@exercise("Exercise 1.3")
def hedge(f, g):
    f, g = payoffs(f, RESULTS), payoffs(g, RESULTS)
    require(np.ptp(f) and np.ptp(g), "A constant only shifts a price. Both gambles must depend on the result.")
    apart, together = MATCH.lower(f) + MATCH.lower(g), MATCH.lower(f + g)
    require(
        together > apart + ROUNDING,
        f"You would pay {apart:g} either way, because the pmf {shown(MATCH.explain(f + g).pmf)} is worst for both. "
        "Make one gamble do well where the other does badly.",
    )
    return f"You would pay {apart:g} apart and {together:g} together: one gamble hedges the other."


@exercise("Exercise 1.4")
def outsider(answer):
    masses = pmf(answer, RESULTS)
    for result, mass in zip(RESULTS, masses, strict=True):
        lower, upper = MATCH.bounds({result})
        require(lower - ROUNDING <= mass <= upper + ROUNDING, f"The mass of {result!r} is outside its interval.")
    require(masses[2] > masses[0], "That pmf is in the credal set. Which assessment is not about a single result?")
    return "The intervals have forgotten that a home win is at least as likely as an away win."
