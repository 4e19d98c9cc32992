"""Linear programs by HiGHS, for the first few of a process and for large sparse ones.

It is called through highspy, which unlike `scipy.optimize.linprog` reports the basis and leaves the GIL free.
"""

import math
from functools import cache
from typing import Any

import highspy
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from credal.solvers import compiler
from credal.solvers.arrays import Array, sum_error
from credal.solvers.certificate import NEAR, Evidence, certify
from credal.solvers.cone import Cone
from credal.solvers.threads import abandonment

_OPTIONS = {
    "output_flag": False,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}


def solve(cone: Cone, weights: Array, scarcity: Array, gambles: Array, results: Array, details: Array) -> None:
    """Fill `results` and `details` as the compiled simplex does."""
    width, height, solver = cone.width, cone.height, _pose(cone, weights)
    check = _compiled_certifier() if width > 500 and compiler.pays(2e-6 * width * len(gambles)) else certify
    for n, gamble in enumerate(gambles):
        objective = gamble * weights
        scale = 2.0 ** max(math.frexp(np.abs(objective).max())[1], -960)
        solver.changeColsCost(width, np.arange(width, dtype=np.int32), objective / scale)
        solver.clearSolver()  # The optimum of another gamble is a worse start than none.
        solver.run()
        results[n] = 0.0
        if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            continue
        solution, basic = solver.getSolution(), solver.getBasicVariables()[1]
        masses, stakes = np.maximum(solution.col_value[:width], 0), np.maximum(solution.row_dual[:height], 0) * scale
        support = np.sort(basic[(basic >= 0) & (basic < width)]).astype(np.intp)
        tight = np.setdiff1d(np.arange(height), -1 - basic)
        with np.errstate(all="ignore"):
            results[n] = check(gamble, weights, scarcity, *_evidence(cone, masses, stakes, support, tight))
        if len(details):
            names = np.concatenate([np.setdiff1d(np.arange(width), support), width + tight, np.full(width, -1)])
            details[n] = np.concatenate([masses, stakes, names[:width]])


@cache
def _compiled_certifier() -> Any:
    return compiler.kernel(certify)


def _pose(cone: Cone, weights: Array) -> Any:
    blocks, lower, totals = [[cone.entries], [weights[None]]], cone.offsets, [1.0]
    if (weights != 1).any():
        # The total mass becomes a variable of its own, which keeps the rows sparse.
        blocks = [[cone.entries, -lower[:, None]], [weights[None], [[0.0]]], [cone.ones[None], [[-1.0]]]]
        lower, totals = np.zeros(cone.height), [1.0, 0.0]
    matrix = sparse.block_array([list(map(sparse.csr_array, line)) for line in blocks], format="csr")
    height, width = matrix.shape
    solver = highspy.Highs()
    for option, value in _OPTIONS.items():
        solver.setOptionValue(option, value)
    solver.setOptionValue("simplex_iteration_limit", 100 * (height + width))
    # Presolve usually costs more than it saves, but it turns rows on single outcomes into bounds.
    solver.setOptionValue("presolve", "on" if cone.is_sparse and (np.diff(matrix.indptr) == 1).mean() > 0.25 else "off")
    if cone.is_sparse:
        abandoned = abandonment()
        solver.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(bool(abandoned[0])))
    solver.addVars(width, np.zeros(width), np.full(width, np.inf))
    lower, upper = np.append(lower, totals), np.append(np.full(cone.height, np.inf), totals)
    solver.addRows(height, lower, upper, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    return solver


def _evidence(
    cone: Cone, masses: Array, stakes: Array, support: Array, tight: Array
) -> tuple[Evidence, int, int, float]:
    stakes[np.setdiff1d(np.arange(cone.height), tight)] = 0.0
    masses[np.setdiff1d(np.arange(cone.width), support)] = 0.0
    slacks, terms = cone.slacks(masses)
    duals = np.full(cone.height, -1.0)
    duals[cone.partners[tight]] = 0.0
    duals[tight] = stakes[tight]
    near = np.flatnonzero((slacks < NEAR * masses.sum()) | (duals >= 0))
    charges = stakes @ cone.entries - (stakes * cone.offsets).sum()
    charge_terms = stakes @ cone.sizes + stakes @ cone.offset_sizes
    longest = cone.longest_sum
    evidence = Evidence(
        support, masses[support], slacks[near], terms[near], duals[near], charges, charge_terms, longest
    )
    residuals = np.abs(slacks[tight]) + sum_error(min(len(support), longest)) * terms[tight]
    return evidence, len(support), len(near), _drift(cone, masses, support, tight, residuals)


def _drift(cone: Cone, masses: Array, support: Array, tight: Array, residuals: Array) -> float:
    """Estimate how far the residuals move the masses, from a few random signs and with a wide safety factor."""
    if len(support) != len(tight) + 1 or not masses[support].all():
        return math.inf
    # With the total mass held fixed, the offsets drop out.
    basis = sparse.vstack([sparse.csr_array(cone.entries[tight][:, support]), np.ones((1, len(support)))])
    errors = np.append(residuals, 0)[:, None] * np.random.default_rng(0).standard_normal((len(support), 4))
    try:
        moves = splu(sparse.csc_array(basis)).solve(errors)
    except RuntimeError:
        return math.inf
    return float(10 * np.max(np.abs(moves) / masses[support, None]))
