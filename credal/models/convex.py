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
from credal.models.convex_cones import USUAL_ERROR, ConicSet, inaccurate
from credal.solvers.arrays import Array, to_floats
from credal.solvers.cone import Minimum
from credal.solvers.threads import run_blocks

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
        self._conflict = _conflict(pmf, stated) if _is_empty(self._set) else None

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

    def _feasible_set(self) -> tuple[Any, list[Any]]:
        """A fresh cvxpy variable for the pmf, and constraints that keep it in the credal set."""
        import cvxpy as cp

        self._raise_loss()
        pmf, point = cp.Variable(self.space.size), cp.Variable(self._set.matrix.shape[1])
        return pmf, [pmf == point[self._masses], *self._set.constraints(point)]

    def _minimise(self, gambles: Array, attain: bool = False) -> Minimum:
        return self._over(self._set, to_floats(gambles), np.ones(self.space.size), attain)

    def _minimise_given(self, gambles: Array, likelihood: Numbers, attain: bool = False) -> Minimum:
        # Charnes and Cooper's substitution. With the likelihood in units of its upper prevision, the multiplier is one
        # at the pmf that expects the observation most, however rare that is.
        unit = -self._minimise(-likelihood.floats[None]).values[0]
        if not unit > USUAL_ERROR:
            raise inaccurate()
        weights = np.zeros(self._set.matrix.shape[1])
        weights[self._masses] = likelihood.floats / unit
        return self._over(self._set.normalised(weights), to_floats(gambles), weights[self._masses], attain)

    def _over(self, region: ConicSet, gambles: Array, weights: Array, attain: bool) -> Minimum:
        self._raise_loss()
        least, most = gambles[:, weights > 0].min(axis=1), gambles[:, weights > 0].max(axis=1)
        values, pmfs = least.copy(), np.zeros(gambles.shape)
        noise = min(1e-9, USUAL_ERROR / len(weights))

        def work(block: slice) -> None:
            for n in range(len(gambles))[block]:
                if not attain and least[n] == most[n]:
                    continue
                gains = np.where(weights > 0, gambles[n] - least[n], 0)
                costs = np.zeros(region.matrix.shape[1])
                costs[self._masses] = gains / (most[n] - least[n] or 1) * weights
                if (solution := region.minimise(costs)) is None:
                    raise inaccurate()
                # An interior-point method never reaches zero, and root-finding would divide by what it leaves.
                masses = np.array(solution.x)[self._masses] * weights
                masses[masses < noise] = 0
                pmfs[n] = masses / masses.sum()
                values[n] = min(least[n] + pmfs[n] @ gains, most[n])

        run_blocks(work, len(gambles), 2e-4 + 1e-5 * region.matrix.nnz)
        return Minimum(values, pmfs if attain else None)


def solve(problem: Any) -> float:
    """Solve a feasible cvxpy problem to within 1e-6, setting its variables, or raise `CredalError`."""
    region, costs, reader = ConicSet.of(problem)
    if (solution := region.minimise(costs)) is None:
        raise inaccurate()
    problem.unpack_results(solution, *reader)
    return float(problem.solution.opt_val)


def _stated(constraints: Callable[[Any], Any], pmf: Any) -> list[Any]:
    import cvxpy as cp

    if not callable(constraints):
        raise CredalError("constraints is a function of the pmf, such as lambda p: [cvxpy.sum_squares(p) <= 0.5].")
    try:
        given = constraints(pmf)
    except ValueError as error:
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
        region, costs, _ = ConicSet.of(problem)
    except (ValueError, cp.error.ParameterError, cp.error.SolverError) as error:
        raise CredalError(f"cvxpy cannot compile the constraints: {error}") from error
    region = region.reduced()
    if not (np.isfinite(region.matrix.data).all() and np.isfinite(region.constants).all()):
        raise CredalError("the constraints hold NaN or infinity, as after dividing by a mass of zero.")
    return region, np.argsort(costs)[-pmf.size :]


def _is_empty(region: ConicSet) -> bool:
    return region.minimise(np.zeros(region.matrix.shape[1])) is None


def _conflict(pmf: Any, stated: list[Any]) -> tuple[int, ...]:
    needed = tuple(range(len(stated)))
    for dropped in needed if len(needed) <= MOST_SIFTED else ():
        rest = tuple(i for i in needed if i != dropped)
        if _is_empty(_compiled(pmf, [stated[i] for i in rest])[0]):
            needed = rest
    return needed
