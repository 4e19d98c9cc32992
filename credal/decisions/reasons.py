"""Reasons for rejecting options, in the user's labels and with numbers that can be checked."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from credal.core.numbers import present, show
from credal.core.report import label_text, listing
from credal.decisions.contest import Contest
from credal.decisions.criteria import Weights, scores
from credal.decisions.mixtures import Mixture
from credal.decisions.results import Rejection
from credal.errors import CredalError
from credal.solvers.arrays import Array, to_floats

_SCORES = {Fraction(0): "lower prevision", Fraction(1): "upper prevision"}


class Reasons:
    """Words the rejections of one decision."""

    def __init__(self, contest: Contest, labels: Sequence[Any]) -> None:
        self._contest, self._labels, self._exact = contest, labels, contest.model.exact

    def _rejection(self, by: Mixture, margin: Any, reason: str) -> Rejection:
        weights = present(by[1], self._exact).tolist()
        named = {self._labels[i]: weight for i, weight in zip(by[0].tolist(), weights, strict=True)}
        subject = listing(f"{show(weight, 6)} x {label_text(label)}" for label, weight in named.items())
        subject = f"the mixture [{subject}]" if len(named) > 1 else label_text(next(iter(named)))
        return Rejection(named, present(np.array(margin), self._exact).item(), f"{subject} {reason}.")

    def dominated(self, option: int, rival: int) -> Rejection:
        ours, theirs = self._contest.rows(np.array([option, rival]), exactly=True)
        gains = np.where(self._contest.model._possible, theirs - ours, 0)
        where = self._contest.model.space.describe(gains > 0)
        return self._rejection(alone(rival), gains.max(), f"never pays less, and pays more at {where}")

    def outscored(self, option: int, rival: int, weights: Weights) -> Rejection:
        def measure(exactly: bool) -> tuple[Any, ...]:
            ours, theirs = (
                scores(self._contest, weight, np.array([i]))[0][0] if exactly else scores(self._contest, weight)[0][i]
                for i, weight in zip((option, rival), weights, strict=True)
            )
            return theirs - ours, ours, theirs

        margin, ours, theirs = self._measured(measure, [option, rival])
        own, other = (_SCORES.get(weight, "Hurwicz value") for weight in weights)
        reason = f"has the {other} {show(theirs, 12)}, and this option's {own} is {show(ours, 12)}"
        return self._rejection(alone(rival), margin, reason)

    def beaten(self, option: int, by: Mixture) -> Rejection:
        contest, (rivals, weights) = self._contest, by
        shares = np.array(list(map(Fraction, weights.tolist())))
        shares /= shares.sum()

        def measure(exactly: bool) -> tuple[Any, ...]:
            gains = (shares if exactly else to_floats(shares)) @ contest.rows(rivals, exactly)
            return (
                contest.lower(gains - contest.rows(np.array([option]), exactly), contest.margins[[option]]).values[0],
            )

        (margin,) = self._measured(measure, [option, *rivals])
        return self._rejection((rivals, shares), margin, f"is better under every pmf, by at least {show(margin, 12)}")

    def _measured(self, measure: Callable[[bool], tuple[Any, ...]], options: list[int]) -> tuple[Any, ...]:
        """A margin and its parts. In floats, one that is small beside the payoffs loses its digits."""
        found, contest = measure(False), self._contest
        if contest.model._rational and (self._exact or found[0] <= 1e3 * contest.errors[options].max()):
            with suppress(CredalError):  # An exact IDMM may have an irrational margin, though the verdict is sure.
                return measure(True)
        return found


def alone(option: int) -> Mixture:
    """The mixture of one option."""
    weights: Array = np.array([Fraction(1)])
    return np.array([option]), weights
