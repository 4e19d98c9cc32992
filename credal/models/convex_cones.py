"""Convex constraints compiled to plain arrays, and Clarabel's answers over them, checked before they are believed."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from credal.errors import CredalError
from credal.solvers.arrays import Array
from credal.solvers.threads import NEVER, abandonment, run_blocks

USUAL_ERROR, LARGEST_ERROR = 1e-7, 5e-7
"""The estimated errors of an objective value past which other settings are tried, and past which it is refused."""
LONG_FROM = 5000
"""With this many coefficients, a solve may be long enough to need a thread that listens for Ctrl-C."""
_CAREFUL = {"max_step_fraction": 0.8, "equilibrate_enable": False, "static_regularization_constant": 1e-12}
_ATTEMPTS = [
    {"verbose": False, "tol_feas": tolerance, "tol_gap_abs": tolerance, "tol_gap_rel": tolerance, **manner}
    for tolerance in (1e-10, 1e-12, 1e-9)
    for manner in ({}, _CAREFUL, {"max_step_fraction": 0.7})
]
"""Settings to try in turn. Too tight a tolerance stalls, and too loose a one fails our own check."""
_compiling = threading.Lock()  # cvxpy keeps global state while it compiles.


@dataclass(frozen=True, eq=False)
class ConicSet:
    """The points ``x`` at which ``constants - matrix @ x`` lies in a product of cones.

    Each cone is the name of its class in Clarabel, its number of rows, and the arguments of that class.
    """

    matrix: Any
    constants: Array
    cones: list[tuple[str, int, tuple[Any, ...]]]

    @staticmethod
    def of(problem: Any) -> tuple["ConicSet", Array, float]:
        """The feasible set of a cvxpy problem, and the costs and constant of what it minimises."""
        with _compiling:
            data, _, inverse = problem.get_problem_data("CLARABEL", solver_opts={"use_quad_obj": False})
        sizes = data["dims"]
        cones: list[tuple[str, int, tuple[Any, ...]]] = [
            ("ZeroConeT", sizes.zero, (sizes.zero,)),
            ("NonnegativeConeT", sizes.nonneg, (sizes.nonneg,)),
            *(("SecondOrderConeT", size, (size,)) for size in sizes.soc),
            *(("PSDTriangleConeT", side * (side + 1) // 2, (side,)) for side in sizes.psd),
            *[("ExponentialConeT", 3, ())] * sizes.exp,
            *(("PowerConeT", 3, (power,)) for power in sizes.p3d),
            *(("GenPowerConeT", len(powers) + 1, (list(powers), 1)) for powers in getattr(sizes, "pnd", [])),
        ]
        return ConicSet(data["A"].tocsc(), data["b"], [c for c in cones if c[1]]), data["c"], inverse[-1]["offset"]

    def blocks(self) -> Iterator[tuple[str, Array, tuple[Any, ...]]]:
        start = 0
        for kind, count, arguments in self.cones:
            yield kind, np.arange(start, start + count), arguments
            start += count

    def reduced(self) -> "ConicSet":
        """The same set without infinite bounds, and with its exponential cones in a form that the solver can take."""
        from scipy.sparse import eye_array

        fixed = abs(self.matrix) @ np.ones(self.matrix.shape[1]) == 0
        kept: list[tuple[str, Array, tuple[Any, ...]]] = []
        change = eye_array(len(fixed), format="dok")
        for kind, rows, arguments in self.blocks():
            if kind == "NonnegativeConeT":
                rows = rows[self.constants[rows] != math.inf]
                arguments = (len(rows),)
            elif kind == "ExponentialConeT":
                x, y, z = rows  # The cone is y * exp(x / y) <= z.
                if (fixed[rows] & (self.constants[rows] == 0))[1:].any():
                    # A divergence from a mass of zero leaves the cone no interior, and a residual of 1e-10 would then
                    # let a mass of a few hundredths through. What remains of it is linear.
                    change[x, x] = -1
                    kept.append(("ZeroConeT", rows[1:2], (1,)))
                    kind, rows, arguments = "NonnegativeConeT", rows[::2], (2,)
                elif fixed[z] and self.constants[z] > 1e-300:  # Likewise for a small mass, which moves into x.
                    change[x, y], change[z, z] = -math.log(self.constants[z]), 1 / self.constants[z]
            kept.append((kind, rows, arguments))
        change = change.tocsr()[np.concatenate([rows for _, rows, _ in kept])]
        return ConicSet((change @ self.matrix).tocsc(), change @ self.constants, [(c, len(r), a) for c, r, a in kept])

    def under_logarithms(self) -> Array:
        """The variables that are positive, however small, because the constraints bound their logarithms below."""
        matrix, found = self.matrix.tocsr(), np.zeros(self.matrix.shape[1], bool)
        counts = np.diff(matrix.indptr)
        for _, y, z in (rows for kind, rows, _ in self.blocks() if kind == "ExponentialConeT"):
            if not counts[y] and self.constants[y] > 0 and counts[z] == 1 and not self.constants[z]:
                found[matrix.indices[matrix.indptr[z]]] = True
        return found

    def normalised(self, weights: Array) -> "ConicSet":
        """The multiples of these points at which ``weights @ x`` is one, with the multiplier as a last variable."""
        from scipy.sparse import block_array

        blocks = [[self.matrix, -self.constants[:, None]], [weights[None], None], [None, -np.ones((1, 1))]]
        return replace(
            self,
            matrix=block_array(blocks, format="csc"),
            constants=np.append(np.zeros(len(self.constants)), [1, 0]),
            cones=[*self.cones, ("ZeroConeT", 1, (1,)), ("NonnegativeConeT", 1, (1,))],
        )

    def constraints(self, point: Any) -> list[Any]:
        """The set as cvxpy constraints on a variable."""
        import cvxpy as cp

        matrix, found, exponential = self.matrix.tocsr(), [], []

        def slacks(rows: Array) -> Any:
            return self.constants[rows] - matrix[rows] @ point

        for kind, rows, arguments in self.blocks():
            if kind == "ExponentialConeT":
                exponential.append(rows)
            elif kind == "PSDTriangleConeT":
                # Clarabel lists the upper triangle by columns, with the entries off the diagonal times root two.
                i, j = np.indices(arguments * 2).reshape(2, -1)
                square = slacks(rows[np.maximum(i, j) * (np.maximum(i, j) + 1) // 2 + np.minimum(i, j)])
                found.append(cp.multiply(np.where(i == j, 1, 0.5**0.5), square).reshape(arguments * 2, "C") >> 0)
            elif kind in ("PowerConeT", "GenPowerConeT"):
                powers = [arguments[0], 1 - arguments[0]] if kind == "PowerConeT" else arguments[0]
                found.append(cp.PowConeND(slacks(rows[:-1]), slacks(rows[-1:]), np.array(powers)))
            elif kind == "SecondOrderConeT":
                found.append(cp.SOC(slacks(rows[:1]), slacks(rows[1:])))
            else:
                found.append(slacks(rows) == 0 if kind == "ZeroConeT" else slacks(rows) >= 0)
        return found + ([cp.ExpCone(*map(slacks, np.transpose(exponential)))] if exponential else [])

    def minimise(self, costs: Array) -> Array | None:
        """Clarabel's solution, if it finds an accurate one. No state is shared, so threads may call it at once."""
        if self.matrix.nnz < LONG_FROM:
            return self._solve(costs)
        found: list[Array | None] = []
        run_blocks(lambda _: found.append(self._solve(costs)), 1, 1.0)
        return found[0]

    def _solve(self, costs: Array) -> Array | None:
        import clarabel
        from scipy.sparse import csc_array

        abandoned = abandonment()
        cones = [getattr(clarabel, kind)(*arguments) for kind, _, arguments in self.cones]
        squares, best, least = csc_array((len(costs), len(costs))), None, LARGEST_ERROR
        for attempt in _ATTEMPTS:
            settings = clarabel.DefaultSettings()
            for name, value in attempt.items():
                setattr(settings, name, value)
            solver = clarabel.DefaultSolver(squares, costs, self.matrix, self.constants, cones, settings)
            if abandoned is not NEVER:
                solver.set_termination_callback(lambda _: bool(abandoned[0]))
            solution = solver.solve()
            if abandoned[0]:
                break
            if solution.status == clarabel.SolverStatus.Solved and (error := self._error(costs, solution)) <= least:
                best, least = np.array(solution.x), error
                if error <= USUAL_ERROR:
                    break
        return best

    def _error(self, costs: Array, solution: Any) -> float:
        """The gap, and each residual at the price that the other side puts on it. The status alone ignores prices."""
        point, slacks, prices = np.array(solution.x), np.array(solution.s), np.array(solution.z)
        primal, dual = self.matrix @ point + slacks - self.constants, prices @ self.matrix + costs
        return float(abs(costs @ point + self.constants @ prices) + abs(prices) @ abs(primal) + abs(point) @ abs(dual))


def inaccurate() -> CredalError:
    return CredalError(
        "the convex solvers could not reach an accuracy of 1e-6, so there is no answer. This happens when a constraint "
        "leaves no more room than its own rounding. Widen it, or write it as linear equations."
    )
