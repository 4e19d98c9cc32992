"""What needs mixtures of options: E-admissibility, and the best randomised option."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from credal.core.model import BeliefModel
from credal.core.numbers import Numbers, present
from credal.core.polytope import Polytope
from credal.core.rows import Rows
from credal.decisions.contest import BLOCK_ENTRIES, Contest
from credal.decisions.game import Game, product
from credal.errors import CredalError, NotPolyhedralError, TooLargeError
from credal.solvers.arrays import ACCURACY, Array, Number, is_exact, to_float, to_floats
from credal.solvers.cone import is_faint
from credal.solvers.progress import track

MOST_ROUNDS = 5000
MOST_CURVED_ROUNDS = 100
MOST_BITS = 100_000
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
        self._games: dict[bool, Game] = {}
        size = model.space.size
        if model._rational and len(rivals) > FEW_OPTIONS * (1 + size // 10) and size <= MOST_OUTCOMES:
            with suppress(NotPolyhedralError, TooLargeError):
                polytope = model._polytope()
                if polytope.variables <= MOST_VARIABLES and not is_faint(polytope.projection.floats):
                    self._polytope = polytope

    def rounds(self, exactly: bool, seeds: Array) -> Iterator[int]:
        """Start afresh in one arithmetic, from the pmfs most favourable to some options, and count the rounds."""
        self.options, self._exactly = self._contest.rows(self.rivals, exactly), exactly
        self._found: dict[tuple[object, ...], Array] = {}
        if self._polytope is not None:
            if exactly not in self._games:
                self._games[exactly] = Game(self._polytope.rows, self._polytope.projection, self.options)
        elif exactly:
            self.learn(self._contest.lower(-self._contest.rows(seeds, True), self._contest.margins[seeds]).pmfs)
        else:
            self.learn(self._contest.uppers.pmfs[seeds])
        for count in track(range(MOST_ROUNDS), None, "Searching the credal set"):
            if exactly and count == MOST_CURVED_ROUNDS and _is_curved(self._contest.model):
                raise TooLargeError(
                    f"the answer may be irrational: no fraction was proved within the limit of {count} rounds. Use a "
                    "model without exact=True."
                )
            yield count
        raise TooLargeError(
            f"the search of the credal set did not settle within {MOST_ROUNDS:,} rounds. Use fewer options, or "
            "the criterion 'maximality'."
        )

    def learn(self, pmfs: Array) -> bool:
        """Add pmfs of the credal set, and say whether any was new."""
        if self._polytope is not None:
            return False
        if is_exact(pmfs) and max((mass.denominator.bit_length() for mass in pmfs.flat), default=0) > MOST_BITS:
            raise TooLargeError(f"the answer needs fractions of over {MOST_BITS:,} bits, or is irrational. Use floats.")
        before = len(self._found)
        self._found.update((tuple(pmf.tolist()), pmf) for pmf in pmfs)
        if len(self._found) == before:
            return False
        columns = np.array(list(self._found.values())).T
        projection = Numbers.derived(columns) if is_exact(columns) else Numbers(columns)
        self._games[self._exactly] = Game(Rows.concatenate(len(self._found), []), projection, self.options)
        return True

    def play(self, gambles: Array | None) -> tuple[Array, Array]:
        """As `Game.solve`."""
        return self._games[self._exactly].solve(gambles)


def _is_curved(model: BeliefModel) -> bool:
    try:
        model._polytope()
    except (NotPolyhedralError, TooLargeError) as error:
        return isinstance(error, NotPolyhedralError)
    return False


def inadmissible(contest: Contest, maximal: Array) -> dict[int, Mixture]:
    """Those of the maximal options that are best under no pmf (Levi, 1974), each with a mixture that beats it."""
    beaten: dict[int, Mixture] = {}
    if len(maximal) < 3:  # Of two options, each is as good as the other somewhere.
        return beaten
    length = 1 + BLOCK_ENTRIES // len(maximal)
    blocks = np.array_split(maximal, 1 + len(maximal) // length)
    pending = np.concatenate([own[~_is_best(contest, contest.uppers.pmfs[own], own, maximal)] for own in blocks])
    if not len(pending):
        return beaten
    # The pmf that admits one option admits all that tie with it, so the first blocks are short.
    nature, count = Nature(contest, maximal), min(4, length)
    for _ in track(itertools.count(), None, "Testing options"):
        own, pending, count = pending[:count], pending[count:], min(4 * count, length, 64 + len(pending) // 2)
        for exactly in (False, True) if contest.model._rational else (False,):
            if len(own):
                own, pmfs = _test(contest, nature, own, exactly, beaten)
                own, pending = (rest[~contest.best_somewhere(pmfs, rest, maximal)] for rest in (own, pending))
        if not len(pending):
            break
    return beaten


def _is_best(contest: Contest, pmfs: Array, own: Array, rivals: Array) -> Array:
    return np.asarray(contest.leads(pmfs, own, rivals).max(axis=1) <= 0)


def _test(
    contest: Contest, nature: Nature, own: Array, exactly: bool, beaten: dict[int, Mixture]
) -> tuple[Array, Array]:
    """Record the options that a mixture beats. Return those too close to call, and the pmfs that admitted the rest."""
    rivals, close, admitting = nature.rivals, [own[:0]], []
    for _ in nature.rounds(exactly, own):
        gambles = contest.rows(own, exactly)
        pmfs, weights = nature.play(gambles)
        doubted = ~_is_best(contest, pmfs, own, rivals)
        admitting.append(pmfs[~doubted])
        if not exactly and not contest.tolerance:
            doubted[doubted] = ~_is_best_inside(contest, nature, pmfs[doubted], own[doubted])
        own, gambles, pmfs, weights = own[doubted], gambles[doubted], pmfs[doubted], weights[doubted]
        if not len(own):
            break
        rough, gains = to_floats(weights), product(weights, nature.options) - gambles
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
    return np.concatenate(close), np.concatenate(admitting)


def _is_best_inside(contest: Contest, nature: Nature, corners: Array, own: Array) -> Array:
    """The game ends at a tie, in a corner of the region where an option is best. Floats can call a mean of corners."""
    rivals, best, going, means = nature.rivals, np.zeros(len(own), bool), np.arange(len(own)), corners
    for count in range(1, 6):
        leads = contest.leads(means, own[going], rivals)
        best[going] = leads.max(axis=1, initial=0) <= 0
        tied = ~best[going] & (leads <= 2 * (contest.errors[rivals] + contest.errors[own[going], None])).all(axis=1)
        going, means, ties = going[tied], means[tied], leads[tied] > 0
        if not len(going) or count == 5:
            break
        gambles = contest.floats[own[going]]
        away = gambles - ties @ nature.options / ties.sum(axis=1, keepdims=True)
        means = (count * means + nature.play(gambles + 1e-4 * away)[0]) / (count + 1)
    return best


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
        values, slacks, found = contest.lower(product(weights, nature.options), rough @ contest.margins[rivals])
        if values[i := values.argmax()] > value:
            best, value, allowed = weights[i], values[i], slacks[i]
            if contest.model._rational:
                allowed = 0 if exactly else ACCURACY / 2 * (rough[i] @ np.abs(nature.options) @ found[i])
        accurate = (nature.options @ pmfs[0]).max() - value <= allowed
        if accurate or not nature.learn(found):
            break
    return best, value, bool(accurate)
