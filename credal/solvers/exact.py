"""The simplex method in exact arithmetic, started from a floating-point basis when there is one.

Variables 0 to k - 1 are the masses, and k + i is the slack of row i. Floats pick out the rows whose sign is in doubt,
so most rows are never read exactly.
"""

from fractions import Fraction
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from flint import fmpz_mat

from credal.solvers.arrays import ZERO, sum_error
from credal.solvers.cone import Basis, Cone, Infeasible

PATIENCE = 30
"""Steps without progress before Bland's rule takes over from the most violated row."""

Form = dict[int, int]


class Optimum(NamedTuple):
    """The minimum, its non-zero masses and stakes, and the variables that are zero at every optimum."""

    value: Fraction
    masses: dict[int, Fraction]
    stakes: dict[int, Fraction]
    costly: list[int]


class _Vertex:
    """One basis, and the linear algebra on it. Every result is in integers, over a positive denominator."""

    def __init__(self, cone: Cone, weights: list[int], basis: Basis) -> None:
        self.cone, self.weights, self.basis = cone, weights, basis
        self.rows = [weights, *(cone.exact_row(i)[0] for i in basis.tight)]
        self.matrix = fmpz_mat([[row[j] for j in basis.support] for row in self.rows])
        self.masses, self.denominator = _solve(self.matrix, [1] + [0] * len(basis.tight))

    def express(self, form: list[int]) -> tuple[Form, int]:
        """A linear form's non-zero coefficients on the non-basic variables."""
        duals, denominator = _solve(self.matrix.transpose(), [form[j] for j in self.basis.support])
        staked = [(dual, row) for dual, row in zip(duals, self.rows, strict=True) if dual]
        charges = [0] * len(form)
        if staked:
            product = fmpz_mat([[dual for dual, _ in staked]]) * fmpz_mat([row for _, row in staked])
            charges = list(map(int, product.entries()))
        result = {j: rest for j, charge in enumerate(charges) if (rest := form[j] * denominator - charge)}
        result.update((len(form) + i, dual) for i, dual in zip(self.basis.tight, duals[1:], strict=True) if dual)
        return result, denominator

    def form(self, name: int) -> list[int]:
        width = self.cone.width
        return self.cone.exact_row(name - width)[0] if name >= width else [0] * name + [1] + [0] * (width - name - 1)

    def evaluate(self, name: int, point: Form) -> int:
        if name < self.cone.width:
            return point.get(name, 0)
        return int(sum(map(mul, map(self.form(name).__getitem__, point), point.values())))

    @property
    def point(self) -> Form:
        return dict(zip(self.basis.support, self.masses, strict=True))

    def edge(self, name: int) -> Form:
        """The direction in which a non-basic variable grows while the others stay zero."""
        width = self.cone.width
        if name >= width:
            moves, _ = _solve(self.matrix, [0, *(int(width + i == name) for i in self.basis.tight)])
            return dict(zip(self.basis.support, moves, strict=True))
        moves, denominator = _solve(self.matrix, [-row[name] for row in self.rows])
        return dict(zip(self.basis.support, moves, strict=True)) | {name: denominator}

    def negatives(self, point: Form) -> dict[int, float]:
        """The variables that are negative at a point, each with a rough value."""
        width, largest = self.cone.width, max(map(abs, point.values()))
        rough = np.zeros(width)
        rough[list(point)] = [mass / largest for mass in point.values()]
        slacks, terms = self.cone.slacks(rough)
        errors = sum_error(len(point)) * terms + 1e-290
        found = {j: rough[j] for j, mass in point.items() if mass < 0}
        for i in set(np.flatnonzero(slacks < errors).tolist()).difference(self.basis.tight):
            if slacks[i] < -errors[i] or self.evaluate(width + i, point) < 0:
                found[width + i] = slacks[i]
        return found

    def exchange(self, entering: int, leaving: int) -> "_Vertex":
        width = self.cone.width
        support = [j for j in (*self.basis.support, entering) if j < width and j != leaving]
        tight = [i for i in (*self.basis.tight, leaving - width) if i >= 0 and width + i != entering]
        return _Vertex(self.cone, self.weights, Basis(support, tight))


def _solve(matrix: Any, right: list[int]) -> tuple[list[int], int]:
    numerators, denominator = matrix.solve(fmpz_mat(len(right), 1, right)).numer_denom()
    return list(map(int, numerators.entries())), int(denominator)


def minimise(cone: Cone, objective: list[int], weights: list[int], hint: Basis | None = None) -> Optimum:
    """Minimise ``objective @ x / weights @ x`` over the cone, or raise `Infeasible`."""
    vertex = _first_vertex(cone, objective, weights, hint)
    costs, denominator = vertex.express(objective)
    feasible = _dual_simplex(vertex, {name: cost for name, cost in costs.items() if cost > 0})
    if feasible is not vertex:
        vertex, (costs, denominator) = feasible, feasible.express(objective)
    while entering := [name for name, cost in costs.items() if cost < 0]:
        vertex = _primal_step(vertex, min(entering))
        costs, denominator = vertex.express(objective)
    masses = {j: Fraction(mass, vertex.denominator) for j, mass in vertex.point.items() if mass}
    value = Fraction(sum(objective[j] * mass for j, mass in vertex.point.items()), vertex.denominator)
    return Optimum(value, masses, _stakes(cone, costs, denominator), [j for j in costs if j < cone.width])


def _stakes(cone: Cone, form: Form, denominator: int) -> dict[int, Fraction]:
    rows = {name - cone.width: factor for name, factor in form.items() if name >= cone.width}
    return {i: Fraction(factor * cone.exact_row(i)[1], denominator) for i, factor in rows.items()}


def _first_vertex(cone: Cone, objective: list[int], weights: list[int], hint: Basis | None) -> _Vertex:
    if hint is not None and len(hint.support) == len(hint.tight) + 1:
        try:
            return _Vertex(cone, weights, hint)
        except ZeroDivisionError:
            pass  # The floats took a singular basis for a regular one.
    worst = min((j for j, weight in enumerate(weights) if weight), key=lambda j: Fraction(objective[j], weights[j]))
    return _Vertex(cone, weights, Basis([worst], []))


def _dual_simplex(vertex: _Vertex, positive_costs: Form) -> _Vertex:
    """Reach a feasible vertex. It is optimal unless negative costs were left out to make the start dual feasible."""
    costs, stalled = {name: Fraction(cost) for name, cost in positive_costs.items()}, 0
    while violated := vertex.negatives(vertex.point):
        leaving = min(violated) if stalled > PATIENCE else min(violated, key=violated.__getitem__)
        line, denominator = vertex.express(vertex.form(leaving))
        ratios = [(costs.get(name, ZERO) / factor, name) for name, factor in line.items() if factor > 0]
        if not ratios:
            proof = {name: -factor for name, factor in line.items()} | {leaving: denominator}
            raise Infeasible(_stakes(vertex.cone, proof, denominator))
        ratio, entering = min(ratios)
        stalled = 0 if ratio else stalled + 1
        if ratio:
            for name, factor in line.items():
                costs[name] = costs.get(name, ZERO) - ratio * factor
            costs[leaving] = ratio * denominator
        vertex = vertex.exchange(entering, leaving)
    return vertex


def _primal_step(vertex: _Vertex, entering: int) -> _Vertex:
    """One step by Bland's rule. The objective is bounded, so some variable always blocks the edge."""
    point, edge = vertex.point, vertex.edge(entering)
    ratios = [(Fraction(vertex.evaluate(n, point), -vertex.evaluate(n, edge)), n) for n in vertex.negatives(edge)]
    return vertex.exchange(entering, min(ratios)[1])
