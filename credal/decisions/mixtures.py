"""What needs mixtures of options: E-admissibility, and the best randomised option."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from credal.core.numbers import Numbers, present
from credal.core.polytope import Polytope
from credal.core.rows import Rows
from credal.decisions.contest import BLOCK_ENTRIES, Contest
from credal.decisions.game import Game
from credal.errors import CredalError, NotPolyhedralError, TooLargeError
from credal.solvers.arrays import ACCURACY, Array, Number, is_exact, to_float, to_floats
from credal.solvers.cone import is_faint
from credal.solvers.progress import track

MOST_ROUNDS = 5000
FEW_OPTIONS = 8
MOST_OUTCOMES = 300
MOST_VARIABLES = 3000
"""With few options, or past these sizes, finding the pmfs that matter is cheaper than stating the whole polytope."""

_STEPS = np.array([[1], [0.5], [0.2], [0.05]])

Mixture = tuple[Array, Array]
"""Some options, and their weights."""


class Nature:
    """Plays against the mixtures of some options, with the model's polytope or else with the pmfs found so far.

    The second way is column generation (Dantzig and Wolfe, 1960). It needs previsions only, so it serves every model.
    """

    def __init__(self, contest: Contest, rivals: Array) -> None:
        self._contest, self.rivals, model = contest, rivals, contest.model
        self._polytope: Polytope | None = None
        if model._rational and len(rivals) > FEW_OPTIONS and model.space.size <= MOST_OUTCOMES:
            with suppress(NotPolyhedralError, TooLargeError):
                polytope = model._polytope()
                if polytope.variables <= MOST_VARIABLES and not is_faint(polytope.projection.floats):
                    self._polytope = polytope

    def rounds(self, exactly: bool, seeds: Array) -> Iterator[int]:
        """Start afresh in one arithmetic, from the pmfs most favourable to some options, and count the rounds."""
        self.options, self._game = self._contest.rows(self.rivals, exactly), None
        self._found: dict[tuple[object, ...], Array] = {}
        if self._polytope is not None:
            self._game = Game(self._polytope.rows, self._polytope.projection, self.options)
        elif exactly:
            self.learn(self._contest.lower(-self._contest.rows(seeds, True), self._contest.margins[seeds]).pmfs)
        else:
            self.learn(self._contest.uppers.pmfs[seeds])
        yield from track(range(MOST_ROUNDS), None, "Searching the credal set")
        raise TooLargeError(
            f"the search of the credal set did not settle within {MOST_ROUNDS:,} rounds. Use fewer options, or "
            "the criterion 'maximality'."
        )

    def learn(self, pmfs: Array) -> bool:
        """Add pmfs of the credal set, and say whether any was new."""
        if self._polytope is not None:
            return False
        before = len(self._found)
        self._found.update((tuple(pmf.tolist()), pmf) for pmf in pmfs)
        if len(self._found) == before:
            return False
        columns = np.array(list(self._found.values())).T
        projection = Numbers.derived(columns) if is_exact(columns) else Numbers(columns)
        self._game = Game(Rows.concatenate(len(self._found), []), projection, self.options)
        return True

    def play(self, gambles: Array | None) -> tuple[Array, Array]:
        """As `Game.solve`."""
        assert self._game is not None
        return self._game.solve(gambles)

    def mixed(self, weights: Array) -> Array:
        """The payoffs of mixtures. Fractions are slow, so only the options in use are multiplied."""
        if not is_exact(weights):
            return np.asarray(weights @ self.options)
        return np.array([row[row != 0] @ self.options[row != 0] for row in weights])


def inadmissible(contest: Contest, maximal: Array) -> dict[int, Mixture]:
    """Those of the maximal options that are best under no pmf (Levi, 1974), each with a mixture that beats it."""
    beaten: dict[int, Mixture] = {}
    if len(maximal) < 3:  # Of two options, each is as good as the other somewhere.
        return beaten
    length = 1 + BLOCK_ENTRIES // len(maximal)
    blocks = np.array_split(maximal, 1 + len(maximal) // length)
    pending = np.concatenate([own[~_is_best(contest, contest.uppers.pmfs[own], own, maximal)] for own in blocks])
    nature = Nature(contest, maximal) if len(pending) else None
    for exactly in (False, True) if contest.model._rational else (False,):
        if nature is None or not len(pending):
            break
        blocks = np.array_split(pending, 1 + len(pending) // length)
        tested = (_test(contest, nature, own, exactly, beaten) for own in blocks if len(own))
        pending = np.concatenate(list(track(tested, len(blocks), "Testing options")))
    return beaten


def _is_best(contest: Contest, pmfs: Array, own: Array, rivals: Array) -> Array:
    return np.asarray(contest.leads(pmfs, own, rivals).max(axis=1) <= 0)


def _test(contest: Contest, nature: Nature, own: Array, exactly: bool, beaten: dict[int, Mixture]) -> Array:
    """Record the options that a mixture beats, and return those that this arithmetic leaves too close to call."""
    rivals, close = nature.rivals, [own[:0]]
    for _ in nature.rounds(exactly, own):
        gambles = contest.rows(own, exactly)
        pmfs, weights = nature.play(gambles)
        doubted = ~_is_best(contest, pmfs, own, rivals)
        if not exactly and not contest.tolerance:
            doubted &= ~_is_best(contest, _inside(contest, pmfs, own, rivals), own, rivals)
        own, gambles, pmfs, weights = own[doubted], gambles[doubted], pmfs[doubted], weights[doubted]
        if not len(own):
            break
        rough, gains = to_floats(weights), nature.mixed(weights) - gambles
        values, slacks, found = contest.lower(gains, rough @ contest.margins[rivals] + contest.margins[own])
        errors = 0 if exactly else rough @ contest.errors[rivals] + contest.errors[own]
        lost = to_floats(values) - slacks > errors
        beaten.update((int(own[i]), (rivals[rough[i] > 0], weights[i, rough[i] > 0])) for i in np.flatnonzero(lost))
        # The game's own pmf bounds what any mixture can gain. Once the model agrees, more pmfs cannot help.
        moving = ~lost & (to_floats((gains * pmfs).sum(axis=1) - values) > errors + slacks / 2)
        moving &= nature.learn(found[moving])
        close.append(own[~lost & ~moving])
        if not len(own := own[moving]):
            break
    return np.concatenate(close)


def _inside(contest: Contest, corners: Array, own: Array, rivals: Array) -> Array:
    """The game ends at a tie, in a corner of the region where an option is best. A mean of corners may be inside."""
    best = (corners @ contest.floats[rivals].T).max(axis=1)
    touching = contest.floats[own] @ corners.T >= best - contest.errors[own, None]
    means = (touching | np.eye(len(own), dtype=bool)) @ corners
    return np.asarray(means / means.sum(axis=1, keepdims=True))


def maximin(contest: Contest) -> tuple[Array, Array, Number]:
    """The options and weights of a mixture with the greatest lower prevision, and that prevision."""
    model, everyone = contest.model, np.arange(len(contest))
    # An option whose upper prevision is below another's lower prevision gets no weight.
    bar = (contest.lowers.values - contest.errors - contest.lowers.slacks).max()
    nature = Nature(contest, everyone[contest.uppers.values + contest.errors + contest.uppers.slacks >= bar])
    weights, value, accurate = _climb(contest, nature, model.exact)
    if not accurate and model._rational:
        weights, value, _ = _climb(contest, nature, exactly=True)
    elif not accurate:
        raise CredalError("the best mixture could not be found to the model's accuracy. Rescale the payoffs.")
    used = np.flatnonzero(weights)
    return nature.rivals[used], present(weights[used], model.exact), value if model.exact else to_float(value)


def _climb(contest: Contest, nature: Nature, exactly: bool) -> tuple[Array, Any, bool]:
    """The best mixture found, its value, and whether a pmf shows that none is better by more than the accuracy."""
    rivals, best, value = nature.rivals, np.zeros(0), -np.inf
    for _ in nature.rounds(exactly, rivals[[contest.lowers.values[rivals].argmax()]]):
        pmfs, weights = nature.play(None)
        if len(best) and not exactly:  # Steps part of the way from the best so far damp the zigzag.
            weights = _STEPS * weights + (1 - _STEPS) * best
        rough = to_floats(weights)
        values, slacks, found = contest.lower(nature.mixed(weights), rough @ contest.margins[rivals])
        if values[i := values.argmax()] > value:
            best, value, allowed = weights[i], values[i], slacks[i]
            if contest.model._rational:
                allowed = 0 if exactly else ACCURACY / 2 * (rough[i] @ np.abs(nature.options) @ found[i])
        accurate = (nature.options @ pmfs[0]).max() - value <= allowed
        if accurate or not nature.learn(found):
            break
    return best, value, bool(accurate)
