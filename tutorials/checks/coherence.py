"""Checks for tutorial 2."""

import numpy as np

from checks.marking import ROUNDING, close, compare_bounds, exercise, numbers, payoffs, pmf, require, shown, word
from checks.views import RESULTS


@exercise("Exercise 2.1")
def dutch_book(wagers):
    money = payoffs(wagers, RESULTS)
    require(money.min() >= 0, "The bookmaker only takes bets on a result, so no wager can be negative.")
    profits = money * [3, 3, 4] - money.sum()
    require(
        profits.min() > ROUNDING * money.sum(),
        f"If the result is {RESULTS[profits.argmin()]!r}, you {'lose' if profits.min() < 0 else 'only break even'}: "
        f"your profits are {shown(profits)}. Aim for the same return from each result, the wager included.",
    )
    return f"You gain at least {profits.min():g}, because his upper probabilities add up to less than 1."


@exercise("Exercise 2.2")
def tightened(interval):
    mistakes = {
        (0.2, 0.7): "That is the stated interval. Try to complete a pmf that gives a home win 0.2.",
        (0.4, 0.7): "That is the interval for no home win. Take the complement.",
    }
    compare_bounds(interval, (0.3, 0.6), mistakes, "How much, and how little, can the other two results take?")
    return "A home win gets what the other two results leave."


@exercise("Exercise 2.3")
def diagnoses(*answers):
    first, second, third = (word(answer, ["sure loss", "incoherent", "coherent"]) for answer in answers)
    require(first != "sure loss", "The first forecaster's events overlap, so his bounds may add up to more than 1.")
    require(first == "coherent", "For each bound of the first forecaster, look for a pmf that reaches it.")
    require(second == "sure loss", "Turn the second forecaster's bounds into upper ones, and try to find a pmf.")
    require(third != "sure loss", "Some pmf meets all of the third forecaster's bounds. Give 'away' plenty.")
    require(third == "incoherent", "Can the third forecaster's probability of an away win be as low as he says?")
    return "No pmf suits the second, and the third has a bound that no pmf reaches."


@exercise("Exercise 2.4")
def proof(worst, tickets):
    masses, gamble = pmf(worst, RESULTS), np.array([4, 1, -2])
    for result, mass, lower, upper in zip(RESULTS, masses, [0.2, 0.1, 0.3], [0.7, 0.3, 0.4], strict=True):
        require(lower - ROUNDING <= mass <= upper + ROUNDING, f"The scout does not allow {mass:g} for {result!r}.")
    value = masses @ gamble
    require(close(value, 0.7), f"That pmf gives {value:g}, and another gives less. Move mass to the worse payoffs.")
    sold = numbers(tickets, 2)
    require(sold.min() >= 0, "Stakes cannot be negative: he offers to sell at these prices, and not to buy.")
    gains = sold @ [0.3, 0.4] - np.array([0, *sold])
    require(
        (gains <= gamble - 0.7 + ROUNDING).all(),
        f"The sales gain {shown(gains)} and the purchase {shown(gamble - 0.7)}, which is worse if the result is "
        f"{RESULTS[(gains - gamble).argmax()]!r}. Match how far each payoff lies below that of a home win.",
    )
    return "The pmf shows that the price is at most 0.7, and the stakes that it is at least 0.7."
