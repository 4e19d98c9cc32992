"""Options under a model, and the rule for ties: floats decide where their margin allows, and fractions elsewhere."""

from typing import NamedTuple

import numpy as np

from credal.core.model import BeliefModel
from credal.core.numbers import TOLERANCE, Numbers
from credal.core.signs import expected_terms, staked_terms
from credal.solvers.arrays import ACCURACY, ZERO, Array, as_integers, common_denominator, is_exact, to_floats
from credal.solvers.caching import cached_property
from credal.solvers.progress import slices

BLOCK_ENTRIES = 2**20


class Valued(NamedTuple):
    """Lower previsions, how far the rounding in the user's numbers may have moved each, and pmfs that attain them."""

    values: Array
    slacks: Array
    pmfs: Array


class Contest:
    """The options of one decision.

    Attributes
    ----------
    payoffs : Numbers
        Excluded outcomes repeat a possible one, so that they bear on no comparison and no scale.
    margins : ndarray
        How much of each payoff is forgiven in a tie. All zero for plain numbers under a rational model.
    errors : ndarray
        For each option, a bound on its share in the error of a float prevision that fractions would remove.
    """

    def __init__(self, model: BeliefModel, payoffs: Numbers, tolerance: float = 0.0) -> None:
        model._raise_loss()
        possible = model._possible
        if not possible.all():
            payoffs = payoffs[:, np.where(possible, np.arange(len(possible)), possible.argmax())]
        self.model, self.payoffs, self.floats = model, payoffs, np.ascontiguousarray(payoffs.floats)
        self.tolerance = max(model._tolerance, payoffs.tolerance, tolerance)
        sizes = np.abs(self.floats)
        if model._rational:
            self.margins, self.errors = self.tolerance * sizes, 2 * ACCURACY * sizes.max(axis=1) + 1e-300
        else:
            self.tolerance = max(self.tolerance, ACCURACY)
            self.margins = self.tolerance * np.ptp(self.floats, axis=1)[:, None] + TOLERANCE * sizes
            self.errors = np.zeros(len(sizes))
        self._standings: dict[tuple[int, ...], Array] = {}

    def __len__(self) -> int:
        return len(self.floats)

    def rows(self, which: Array, exactly: bool) -> Array:
        """The payoffs of some options. If they are few, only those are read exactly."""
        if not exactly or 4 * len(which) > len(self) or "exact" in vars(self.payoffs):
            return np.asarray((self.payoffs.exact if exactly else self.floats)[which])
        distinct, where = np.unique(which, return_inverse=True)
        return np.asarray(self.payoffs[distinct].exact[where])

    def lower(self, gambles: Array, margins: Array) -> Valued:
        """Lower previsions of gambles made from the options, with the margins that they inherit."""
        model, parts = self.model, []
        for at in slices(len(gambles), 1 + BLOCK_ENTRIES // (gambles.shape[1] + 1000)):
            # A model that is not rational may be accurate only relative to the size of the payoffs. Near zero it
            # takes slow pains over rare events, which no tie needs.
            floors = 0 if model._rational else gambles[at].min(axis=1) - np.ptp(gambles[at], axis=1) / 64
            minimum = model._minimise(gambles[at] if model._rational else gambles[at] - np.c_[floors], True)
            slacks = np.zeros(len(minimum.values))
            if self.tolerance:
                slacks = expected_terms(minimum, margins[at]) + self.tolerance * staked_terms(model, minimum)
            parts.append((minimum.values + floors, slacks, minimum.pmfs))
        return Valued(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def lowers(self) -> Valued:
        return self.lower(self.floats, self.margins)

    @cached_property
    def uppers(self) -> Valued:
        values, slacks, pmfs = self.lower(-self.floats, self.margins)
        return Valued(-values, slacks, pmfs)

    @cached_property
    def _guarded(self) -> tuple[Array, Array]:
        """Payoffs as a rival's and as one's own, such that floats can show that the rival is no better."""
        allowance = self.margins if self.tolerance else -self.errors[:, None]
        return self.floats - allowance, self.floats + allowance

    def leads(self, pmfs: Array, own: Array, rivals: Array) -> Array:
        """How far each rival may lead each own option under that option's pmf. Positive unless it surely does not."""
        rough, (theirs, ours) = to_floats(pmfs), self._guarded
        leads = rough @ theirs[rivals].T
        leads -= np.einsum("ij,ij->i", rough, ours[own])[:, None]
        leads[own[:, None] == rivals] = 0
        if is_exact(pmfs) and not self.tolerance:
            close = (leads > 0) & (leads <= 2 * (self.errors[rivals] + self.errors[own, None]))
            for i in np.flatnonzero(close.any(axis=1)):
                standing = self._standing(pmfs[i])
                leads[i, standing[rivals] <= standing[own[i]]] = 0
        return np.asarray(leads)

    def best_somewhere(self, pmfs: Array, own: Array, rivals: Array) -> Array:
        """Whether each own option, itself among the rivals, is surely best or tied under one of the pmfs."""
        if self.tolerance:
            rough, (theirs, ours) = to_floats(pmfs).T, self._guarded
            return np.asarray((ours[own] @ rough >= (theirs[rivals] @ rough).max(axis=0)).any(axis=1))
        best = np.zeros(len(own), bool)
        for standing in map(self._standing, pmfs if is_exact(pmfs) else ()):
            best |= standing[own] == standing[rivals].max()
        return best

    @cached_property
    def _integers(self) -> Array:
        return as_integers(self.payoffs.exact)[0]

    def _standing(self, pmf: Array) -> Array:
        """The exact rank of each option's expectation."""
        support = np.flatnonzero(pmf != ZERO)
        masses = common_denominator(pmf[support])[0]
        if (key := (*support.tolist(), *masses)) not in self._standings:
            expectations = self._integers[:, support] @ np.array(masses, dtype=object)
            self._standings[key] = np.unique(expectations, return_inverse=True)[1].astype(np.int32)
        return self._standings[key]
