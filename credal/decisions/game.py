"""The game in which nature picks a pmf from a polytope, and the decision maker a mixture of options."""

import numpy as np

from credal.core.numbers import Numbers
from credal.core.polytope import ONE
from credal.core.rows import Rows
from credal.solvers import programs
from credal.solvers.arrays import ZERO, Array, common_denominator, indicator, is_exact, to_floats, zeros
from credal.solvers.caching import cached_property
from credal.solvers.cone import Cone
from credal.solvers.proposals import propose, use_compiled

GAP = 3e-11


class Game:
    """Minimise ``max(options @ p) - gamble @ p`` over the pmfs proportional to ``projection @ x``, with `rows` on x.

    The program has two more variables, which share the total mass and of which the second is at least every option's
    expectation. All gambles then have one cone, and the stakes on the options' rows are the best mixture. Answers are
    in the arithmetic of the options.
    """

    def __init__(self, rows: Rows, projection: Numbers, options: Array) -> None:
        self._rows, self._options, self._exact = rows, options, is_exact(options)
        self._projection = projection.like(options)
        self._totals = self._projection.sum(axis=0)
        self._pmfs = self._projection / (self._totals + indicator(self._totals == 0, self._exact))
        # The best expectation is scaled to lie from 1/4 to 1/2, which keeps both shares positive.
        floor = options.min(axis=1).max()
        spread = options.max() - floor or options.max() - options.min() or 1
        self._base, self._unit = floor - spread, 4 * spread * (ONE if self._exact else 1)

    def _scaled(self, gambles: Array) -> Array:
        return np.asarray((gambles - self._base) / self._unit)

    @cached_property
    def _cone(self) -> Cone:
        rows, scaled = self._rows, self._scaled(self._options)
        gains, terms = rows.gains()
        entries = np.zeros((len(rows) + 1 + len(scaled), rows.width + 2))
        entries[: len(rows), :-2] = gains
        entries[len(rows)] = [*to_floats(self._totals), -1, -1]
        entries[len(rows) + 1 :, :-2] = -to_floats(scaled) @ to_floats(self._projection)
        entries[len(rows) + 1 :, -1] = 1
        sizes = np.abs(entries)
        sizes[: len(rows), :-2] = terms
        sizes[len(rows) + 1 :, :-2] = np.abs(to_floats(scaled)) @ to_floats(self._projection)
        exact, totals, projection = self._exact, self._totals, self._projection

        def sparse_row(i: int) -> tuple[dict[int, int], int, int]:
            if i < len(rows):
                odd, rest, denominator = rows.sparse_row(i)
                return {**odd, rows.width: 0, rows.width + 1: 0}, rest, denominator
            if not exact:
                row = entries[i].tolist()
            elif i == len(rows):
                row = [*totals, -ONE, -ONE]
            else:
                row = [*-product(projection.T, scaled[i - len(rows) - 1, :, None]).ravel(), ZERO, ONE]
            numerators, denominator = common_denominator(row)
            return dict(enumerate(numerators)), 0, denominator

        partners = np.append(rows.partners, np.arange(len(rows), len(entries)))
        return Cone(entries, sizes, np.zeros(len(entries)), sparse_row, partners)

    def solve(self, gambles: Array | None) -> tuple[Array, Array]:
        """For each gamble, or for none, the pmf at which it falls least short, and the mixture that beats it most."""
        objectives = zeros((1 if gambles is None else len(gambles), self._rows.width + 2), self._exact)
        objectives[:, -1] += 1
        if gambles is not None:
            objectives[:, :-2] = -product(self._pmfs.T, self._scaled(gambles).T).T
        weights = np.append(self._totals, indicator(np.ones(2, bool), self._exact))
        weights = weights / weights.max()
        exactly = programs.Weights(to_floats(weights), lambda: weights)
        if self._exact or len(self._rows):
            return self._certified(objectives, exactly)
        # Without rows all strategies are feasible, so a small gap proves them good. The solver's own certificate
        # often fails here, because the pmfs far outnumber the outcomes.
        cone = self._cone
        details = propose(cone, objectives, exactly.floats, True, use_compiled(cone, len(objectives))).details
        with np.errstate(all="ignore"):
            details = np.maximum(details, 0)
            pmfs, mixtures = self._strategies(
                details[:, : cone.width] * exactly.floats, details[:, cone.width : -cone.width] * cone.scales
            )
            scaled = self._scaled(self._options)
            own = np.zeros(pmfs.shape) if gambles is None else self._scaled(gambles)
            gaps = (pmfs @ scaled.T).max(axis=1) - (pmfs * own).sum(axis=1)
            gaps -= ((mixtures @ scaled - own) @ self._pmfs).min(axis=1)
        if (doubted := ~((gaps <= GAP) & pmfs.any(axis=1) & mixtures.any(axis=1))).any():
            pmfs[doubted], mixtures[doubted] = self._certified(objectives[doubted], exactly)
        return pmfs, mixtures

    def _certified(self, objectives: Array, weights: programs.Weights) -> tuple[Array, Array]:
        _, points, stakes = programs.minimise(self._cone, objectives, weights, attain=True)
        assert points is not None and stakes is not None
        return self._strategies(points, stakes)

    def _strategies(self, points: Array, stakes: Array) -> tuple[Array, Array]:
        return product(_normalised(points[:, :-2]), self._pmfs.T), _normalised(stakes[:, len(self._rows) + 1 :])


def _normalised(rows: Array) -> Array:
    at, totals = np.nonzero(rows), zeros(len(rows), is_exact(rows))
    np.add.at(totals, at[0], rows[at])
    shares = rows.copy()
    shares[at] /= totals[at[0]]
    return shares


def product(thin: Array, full: Array) -> Array:
    """A matrix product whose first factor is mostly zeros. Fractions are too slow to be multiplied by those."""
    if not is_exact(thin):
        return np.asarray(thin @ full)
    (rows, columns), result = np.nonzero(thin), zeros((len(thin), full.shape[1]), exact=True)
    np.add.at(result, rows, thin[rows, columns, None] * full[columns])
    return result
