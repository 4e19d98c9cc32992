"""Credal sets given by convex constraints, such as balls of a divergence."""

from collections.abc import Callable
from typing import Any

import numpy as np

from credal.core.model import BeliefModel
from credal.core.numbers import Numbers
from credal.core.report import listing
from credal.core.results import Verdict
from credal.core.space import SpaceLike
from credal.errors import CredalError
from credal.models.convex_barrier import NOISE, Interior, interior_of
from credal.models.convex_cones import ISOLATED_FROM, LARGEST_ERROR, USUAL_ERROR, ConicSet, inaccurate
from credal.solvers.arrays import Array, to_floats
from credal.solvers.caching import cached_property
from credal.solvers.cone import Minimum
from credal.solvers.progress import track
from credal.solvers.threads import run_blocks

RARE, UNCOMMON = 1e-4, 0.02
"""Below these probabilities Clarabel is too coarse to condition on: in one program, and by root-finding."""
MOST_SIFTED = 30
"""Up to this many constraints, a conflict is narrowed down to those that it needs."""


class ConvexCredalSet(BeliefModel):
    """All mass functions that satisfy some convex constraints (Ben-Tal et al., 2013).

    Previsions are accurate to 1e-6 of the gamble's range. One that the solver cannot make so is an error.

    Parameters
    ----------
    space : Space, list of labels, or int
    constraints : callable
        Takes a cvxpy variable ``p``, with one mass for each outcome, and returns a list of cvxpy constraints. It is
        called once. That ``p`` is non-negative and sums to one goes without saying.

    Examples
    --------
    >>> import cvxpy as cp
    >>> ball = ConvexCredalSet(3, lambda p: [cp.sum(cp.rel_entr(p, [0.5, 0.3, 0.2])) <= 0.05])
    >>> round(ball.lower([10, 0, -20]), 4)
    -2.7571
    """

    _rational = False

    def __init__(self, space: SpaceLike, constraints: Callable[[Any], Any], *, exact: bool = False) -> None:
        import cvxpy as cp

        super().__init__(space)
        if exact:
            raise CredalError("a convex credal set has irrational bounds in general, so it cannot be exact.")
        pmf = cp.Variable(self.space.require_listable(), nonneg=True, name="p")
        stated = _stated(constraints, pmf)
        self._set, self._masses = _compiled(pmf, stated)
        self._conflict = _conflict(pmf, stated) if _is_empty(self._set, self._masses) else None

    @property
    def _tolerance(self) -> float:
        return USUAL_ERROR

    def avoids_sure_loss(self) -> Verdict:
        """Whether some pmf satisfies the constraints. If not, the witness lists the positions of those in conflict."""
        if self._conflict is None:
            return Verdict(True, "some pmf satisfies the constraints.")
        reason = f"no pmf satisfies the constraints at positions {listing(map(str, self._conflict))}. Relax one."
        return Verdict(False, reason, list(self._conflict))

    def avoids_partial_loss(self) -> Verdict:
        return self.avoids_sure_loss()

    @cached_property
    def _interior(self) -> Interior:
        return interior_of(self._set)

    def _minimise(self, gambles: Array, attain: bool = False) -> Minimum:
        """With `attain`, as in conditioning, a gamble that is zero but on a rare event is resolved on that scale."""
        self._raise_loss()
        gambles = to_floats(gambles)
        pmfs = np.empty(gambles.shape)

        def solve(n: int) -> None:
            pmf = self._roughly(self._set, gambles[n], np.ones(self.space.size))
            if attain and self._is_faint(gambles[n], pmf):
                pmf = self._closely(gambles[n], relative=True)
            pmfs[n] = self._closely(gambles[n] - gambles[n].min(), relative=False) if pmf is None else pmf

        self._solve_all(solve, len(gambles))
        return _minimum(gambles, pmfs, attain)

    def _minimise_given(self, gambles: Array, likelihood: Numbers, attain: bool = False) -> Minimum:
        gambles, weights = to_floats(gambles), likelihood.floats
        pmfs, left = np.empty(gambles.shape), np.ones(len(gambles), bool)
        # Charnes and Cooper's substitution. With the likelihood in units of its upper prevision, the multiplier is one
        # at the pmf that expects the observation most.
        if (unit := -self._minimise(-weights[None]).values[0]) > RARE:
            region = self._set.normalised(self._set.costs(self._masses, weights / unit))
            rare = self._may_be_below(weights, RARE)

            def solve(n: int) -> None:
                if (pmf := self._roughly(region, gambles[n], weights / unit)) is None:
                    return
                # A better pmf may hide where the observation is rare, unless no payoff is lower.
                payoffs, pmfs[n] = gambles[n, weights > 0], pmf
                left[n] = rare and pmf @ gambles[n] - payoffs.min() > USUAL_ERROR * np.ptp(payoffs) > 0
                if attain and not left[n]:
                    left[n] = pmf @ np.abs(gambles[n]) < RARE * np.abs(payoffs).max()

            self._solve_all(solve, len(gambles))
        if left.any():
            pmfs[left] = super()._minimise_given(gambles[left], likelihood, True).pmfs
        return _minimum(np.where(weights > 0, gambles, gambles[:, [weights.argmax()]]), pmfs, attain)

    def _solve_all(self, solve: Callable[[int], None], count: int) -> None:
        if (size := self._set.matrix.nnz) < ISOLATED_FROM:
            run_blocks(lambda block: list(map(solve, range(count)[block])), count, 2e-4 + 1e-5 * size)
        else:  # Only in the calling thread does Ctrl-C stop a child process.
            list(map(solve, track(range(count), count, "Solving")))

    def _is_faint(self, gamble: Array, pmf: Array | None) -> bool:
        """Whether the value is near zero because the gamble may be so almost surely."""
        sizes = np.abs(gamble)
        if pmf is not None and abs(pmf @ gamble) >= RARE * sizes.max():
            return False
        return self._may_be_below(sizes, UNCOMMON if gamble.min() < 0 < gamble.max() else RARE)

    def _may_be_below(self, sizes: Array, share: float) -> bool:
        bar = share * sizes.max()
        return bool(sizes.min() < bar and self._minimise(sizes[None]).values[0] < bar)

    def _roughly(self, region: ConicSet, gamble: Array, weights: Array) -> Array | None:
        """A pmf that minimises the gamble to within a share of its range, if Clarabel finds one."""
        payoffs = gamble[weights > 0]
        gains = np.where(weights > 0, gamble - payoffs.min(), 0) / (np.ptp(payoffs) or 1)
        if (found := region.minimise(region.costs(self._masses, gains * weights))) is None:
            return None
        # An interior-point method never reaches zero.
        masses = found.point[self._masses] * weights
        masses[masses < min(1e-9, USUAL_ERROR / len(masses))] = 0
        return np.asarray(masses / masses.sum())

    def _closely(self, gamble: Array, relative: bool) -> Array:
        """A minimising pmf by the barrier method: to a share of the value if `relative`, or else of the range."""
        gamble = gamble / (np.abs(gamble).max() or 1)
        point, _, error = self._interior.minimise(self._set.costs(self._masses, gamble), relative)
        masses = np.maximum(point[self._masses], 0)
        if relative and masses @ np.abs(gamble) <= error:
            if error > NOISE:
                raise inaccurate()
            masses[(masses <= error) & (gamble != 0) & ~self._set.under_logarithms()[self._masses]] = 0
        elif relative and gamble.min() < 0 < gamble.max() and error > LARGEST_ERROR * masses[gamble != 0].sum():
            raise inaccurate()  # Conditioning asks about such gambles, and divides the error by that mass.
        return np.asarray(masses / masses.sum())


def _minimum(gambles: Array, pmfs: Array, attain: bool) -> Minimum:
    """Expectations, taken from the likeliest outcome's payoff so that neither a large shift nor a rare mass is lost."""
    bases = np.take_along_axis(gambles, pmfs.argmax(axis=1)[:, None], axis=1)
    return Minimum(bases[:, 0] + np.einsum("ij,ij->i", pmfs, gambles - bases), pmfs if attain else None)


def _stated(constraints: Callable[[Any], Any], pmf: Any) -> list[Any]:
    import cvxpy as cp

    if not callable(constraints):
        raise CredalError("constraints is a function of the pmf, such as lambda p: [cvxpy.sum_squares(p) <= 0.5].")
    try:
        given = constraints(pmf)
    except Exception as error:  # cvxpy raises a bare one for a chained comparison.
        raise CredalError(f"the constraints cannot be stated on a pmf of {pmf.size} masses: {error}") from error
    stated = list(given) if isinstance(given, list | tuple) or hasattr(given, "__next__") else [given]
    for i, constraint in enumerate(stated):
        if not isinstance(constraint, cp.Constraint):
            raise CredalError(f"constraint {i} is {constraint!r}. Return cvxpy constraints, such as [p[0] >= p[1]].")
        if not constraint.is_dcp():
            raise CredalError(
                f"constraint {i}, {constraint}, is not convex by cvxpy's rules (DCP). Bound convex expressions from "
                "above and concave ones from below, and equate only affine ones."
            )
        if any(x.attributes["boolean"] or x.attributes["integer"] for x in constraint.variables()):
            raise CredalError(f"constraint {i} has an integer variable, so it is not convex. Join the cases with |.")
    return stated


def _compiled(pmf: Any, stated: list[Any]) -> tuple[ConicSet, Array]:
    """The feasible set, and the position of each mass among its variables, which distinct costs reveal."""
    import cvxpy as cp

    problem = cp.Problem(cp.Minimize(np.arange(1, pmf.size + 1) @ pmf), [cp.sum(pmf) == 1, *stated])
    try:
        region, costs = ConicSet.of(problem)
    except (ValueError, cp.error.ParameterError, cp.error.SolverError) as error:
        raise CredalError(f"cvxpy cannot compile the constraints: {error}") from error
    region = region.reduced()
    if not (np.isfinite(region.matrix.data).all() and np.isfinite(region.constants).all()):
        raise CredalError("the constraints hold NaN or infinity, as after dividing by a mass of zero.")
    return region, np.argsort(costs)[-pmf.size :]


def _is_empty(region: ConicSet, masses: Array) -> bool:
    # Without costs, Clarabel would accept a set that is only just empty.
    return region.minimise(region.costs(masses, np.linspace(0, 1, len(masses)))) is None and Interior.of(region) is None


def _conflict(pmf: Any, stated: list[Any]) -> tuple[int, ...]:
    needed = tuple(range(len(stated)))
    for dropped in needed if len(needed) <= MOST_SIFTED else ():
        rest = tuple(i for i in needed if i != dropped)
        if _is_empty(*_compiled(pmf, [stated[i] for i in rest])):
            needed = rest
    return needed
