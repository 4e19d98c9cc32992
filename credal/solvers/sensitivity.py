"""How far from the cone a point can be that violates its rows only slightly: a Hoffman (1952) constant.

A point deep inside the cone mends a small violation at small cost. A flat cone has no such point, so its equalities are
found first, exactly, and the bound takes their conditioning in.
"""

import math
from fractions import Fraction

import numpy as np

from credal.solvers.arrays import Array, sum_error, to_float
from credal.solvers.cone import Cone, dense
from credal.solvers.proposals import propose, use_compiled

SHALLOW = 1e-8


def sensitivity(cone: Cone) -> float:
    """Bound the 1-norm distance to the cone per unit of violation. Infinite if the cone is too thin to help."""
    if "sensitivity" not in cone.memo:
        cone.memo["sensitivity"] = _work_out(cone)
    return float(cone.memo["sensitivity"])


def _work_out(cone: Cone) -> float:
    from credal.solvers import exact

    flat, absent, leverage = cone.partners != np.arange(cone.height), np.zeros(cone.width, bool), 1.0
    while True:
        # Moving onto the equalities may make a mass negative, so then the masses need some depth too.
        lift = ~absent if flat.any() or absent.any() else np.zeros(cone.width, bool)
        deepened = _deepen(cone, flat, lift)
        gamble, weights = np.append(np.zeros(cone.width), -1.0), np.append(cone.ones, max(lift.sum(), 1))
        proposal = propose(deepened, gamble[None], weights, True, use_compiled(deepened, 1))
        masses = np.maximum(proposal.details[0, : cone.width + 1], 0)
        point = masses[:-1] + masses[-1] * lift
        if masses[-1] > SHALLOW and point.any():
            return _bound(cone, point / point.sum(), flat, absent, lift, leverage)
        objective, hint = [0] * cone.width + [-1], proposal.basis(0, deepened.width)
        optimum = exact.minimise(deepened, objective, [int(weight) for weight in weights], hint)
        rows, columns = [i for i in optimum.stakes if not flat[i]], [j for j in optimum.costly if j < cone.width]
        if optimum.value < 0 or not (rows or not absent[columns].all()):
            return math.inf
        # These rows sum to zero, so each exceeds zero by no more than the others' violations, in this proportion.
        stakes = [to_float(stake / Fraction(cone.scales[i])) for i, stake in optimum.stakes.items()]
        charges = -(
            np.array(stakes) @ (dense(cone.entries[list(optimum.stakes)]) - cone.offsets[list(optimum.stakes), None])
        )
        leverage = max(leverage, sum(stakes) / max(min([*stakes, *charges[columns]]), 1e-300))
        flat[rows], absent[columns] = True, True


def _deepen(cone: Cone, flat: Array, lift: Array) -> Cone:
    """Add a variable for the depth: each row that is not flat, and each lifted mass, is at least that."""
    slacks, terms = cone.slacks(lift.astype(float))
    column, size = (slacks - ~flat + cone.offsets)[:, None], (terms + ~flat + cone.offset_sizes)[:, None]
    lifted = np.flatnonzero(lift).tolist()

    def exact_row(i: int) -> tuple[list[int], int]:
        row, denominator = cone.exact_row(i)
        top, bottom = float(cone.scales[i]).as_integer_ratio()
        last = top * sum(row[j] for j in lifted) - (0 if flat[i] else bottom * denominator)
        return [top * entry for entry in row] + [last], top * denominator

    join = np.hstack
    if cone.is_sparse:
        from scipy.sparse import hstack as join  # type: ignore[no-redef]
    unscale = 1 / cone.scales[:, None]
    entries, sizes = join([cone.entries, column]) * unscale, join([cone.sizes, size]) * unscale
    return Cone(entries, sizes, cone.offsets / cone.scales, exact_row, cone.partners)


def _bound(cone: Cone, point: Array, flat: Array, absent: Array, lift: Array, leverage: float) -> float:
    slacks, terms = cone.slacks(point)
    errors = sum_error(cone.width) * terms
    depth = min((slacks - errors)[~flat].min(initial=1), point[lift].min(initial=1))
    equalities = np.flatnonzero(flat & (cone.partners >= np.arange(cone.height)))
    # The distance to the equalities, per unit of violation.
    reach = math.sqrt(len(equalities) * cone.width) / _least_singular_value(cone, equalities, ~absent) + absent.any()
    depth -= 2 * reach * max((np.abs(slacks) + errors)[flat].max(initial=0), point[absent].sum())
    return (1 + 3 * reach * leverage) / float(depth) if depth > 0 else math.inf


def _least_singular_value(cone: Cone, rows: Array, columns: Array) -> float:
    """The least singular value of a block that is not exactly zero."""
    from flint import fmpz_mat

    if not len(rows):
        return 1.0
    values = np.linalg.svd((dense(cone.entries[rows]) - cone.offsets[rows, None])[:, columns], compute_uv=False)
    rank = len(values)
    if values[-1] < SHALLOW:
        kept = np.flatnonzero(columns).tolist()
        rank = fmpz_mat([[cone.exact_row(i)[0][j] for j in kept] for i in rows.tolist()]).rank()
    return max(float(values[rank - 1]) - 1e-13 * cone.width, 1e-100) if rank else 1.0
