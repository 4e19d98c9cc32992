"""Whether a pmf lies in a credal set, and a gamble that shows it if not."""

from dataclasses import replace

import numpy as np

from credal.core.constrained import Constrained
from credal.core.model import BeliefModel
from credal.core.numbers import Numbers
from credal.core.pmfs import Pmfs
from credal.core.rows import Rows
from credal.core.signs import accepts
from credal.solvers.arrays import Array, sum_error
from credal.solvers.caching import cached_property


def _gains(pmfs: Pmfs) -> Rows:
    """The rows ``pmf @ f - u``, on the payoffs of f and the price u. Rounded masses need not be normalised exactly."""
    masses = Numbers(pmfs.floats, None, np.full(pmfs.shape, pmfs.tolerance)) if pmfs.tolerance else pmfs.numbers
    prices = Numbers(np.full((1, len(pmfs)), -1.0))
    return Rows.of(Numbers.concatenate([masses.rearrange(np.transpose), prices]).rearrange(np.transpose))


class Separator:
    """Tests pmfs for membership of a credal set, and finds gambles that separate the others from it."""

    def __init__(self, source: BeliefModel | Pmfs) -> None:
        self._rows = None if isinstance(source, Pmfs) else source._stated_rows()
        self._source = source

    @cached_property
    def _polar(self) -> Constrained:
        """The gambles f, each with a price u that is at most its lower prevision."""
        source = self._source if isinstance(self._source, Pmfs) else self._source._stated_pmfs() or self._source
        rows = _gains(source) if isinstance(source, Pmfs) else source._polytope().polar()
        return Constrained(rows.width, rows)

    def _tests(self, pmfs: Pmfs) -> Rows:
        """A pmf is inside if it expects to gain from all of those trades."""
        width = self._polar.space.size
        return replace(_gains(pmfs), width=width, events=np.ones((1, width), bool))

    def contains(self, pmfs: Pmfs) -> Array:
        """Whether each pmf is in the credal set."""
        if self._rows is None:
            return accepts(self._polar, self._tests(pmfs))
        return np.array([self._violated(self._rows, pmfs[[i]]) is None for i in range(len(pmfs))], bool)

    def gamble(self, pmf: Pmfs) -> Array:
        """For one pmf outside, an exact gamble whose expectation under it is below the lower prevision."""
        if self._rows is not None:
            return np.asarray(self._rows[[self._violated(self._rows, pmf)]].exact_gains()[0])
        gamble = self._polar._minimise(self._tests(pmf).exact_gains(), attain=True).attaining[0, : pmf.shape[1]]
        return np.asarray(gamble / gamble.max())

    def rough_gambles(self, pmfs: Pmfs) -> Array:
        """For pmfs outside a polytope, gambles in floats that most likely separate them from it."""
        return self._polar._minimise(self._tests(pmfs).gambles.floats, attain=True).attaining[:, : pmfs.shape[1]]

    @staticmethod
    def _violated(rows: Rows, pmf: Pmfs) -> int | None:
        tolerance = 1.01 * max(rows.tolerance, pmf.tolerance)  # The pmfs of widened rows lie right at the tolerance.
        slacks, terms = rows.cone.slacks(pmf.floats[0])
        errors = sum_error(2 * rows.width) * terms + 1e-290
        for i in np.flatnonzero(slacks + tolerance * terms < errors).tolist():
            row, denominator = rows.cone.exact_row(i)
            slack = pmf.exact[0] @ np.array(row, dtype=object) / denominator
            if slack < -float(tolerance * terms[i] / rows.cone.scales[i]):
                return int(i)
        return None
