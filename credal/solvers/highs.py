"""Linear programs by HiGHS, for the first few of a process and for large sparse ones."""

import math
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.linalg import splu

from credal.solvers import compiler
from credal.solvers.arrays import Array, sum_error
from credal.solvers.certificate import NEAR, Evidence, certify
from credal.solvers.cone import Cone

_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
_TIGHT = 1e-11


def solve(cone: Cone, weights: Array, least_weight: float, gambles: Array, results: Array, details: Array) -> None:
    """Fill `results` and `details` as the compiled simplex does."""
    width = cone.width
    program = _pose(cone, weights)
    check = _compiled_certifier() if width > 500 and compiler.pays(2e-6 * width * len(gambles)) else certify
    for n, gamble in enumerate(gambles):
        objective = np.zeros(program["A_eq"].shape[1])
        objective[:width] = gamble * weights
        scale = 2.0 ** max(math.frexp(np.abs(objective).max())[1], -960)
        answer = linprog(objective / scale, **program, options=_OPTIONS)
        results[n] = 0.0
        if answer.status != 0:
            continue
        masses, stakes = np.maximum(answer.x[:width], 0), np.maximum(-answer.ineqlin.marginals, 0) * scale
        support, tight = _guess_basis(cone, masses, stakes, answer.lower.marginals[:width])
        with np.errstate(all="ignore"):
            results[n] = check(gamble, weights, least_weight, *_evidence(cone, masses, stakes, support, tight))
        if len(details):
            names = np.concatenate([np.setdiff1d(np.arange(width), support), width + tight, np.full(width, -1)])
            details[n] = np.concatenate([masses, stakes, names[:width]])


@cache
def _compiled_certifier() -> Any:
    return compiler.kernel(certify)


def _pose(cone: Cone, weights: Array) -> dict[str, Any]:
    if (weights == 1).all():
        return {"A_ub": -cone.entries, "b_ub": -cone.offsets, "A_eq": weights[None], "b_eq": [1.0]}
    # The total mass becomes a variable of its own, which keeps the rows sparse.
    rows = sparse.hstack([sparse.csr_array(-cone.entries), sparse.csr_array(cone.offsets[:, None])])
    totals = np.array([np.append(weights, 0), np.append(cone.ones, -1)])
    return {"A_ub": rows, "b_ub": np.zeros(cone.height), "A_eq": totals, "b_eq": [1.0, 0.0]}


def _guess_basis(cone: Cone, masses: Array, stakes: Array, costs: Array) -> tuple[Array, Array]:
    """`linprog` reports no basis. It is known where the vertex is not degenerate on both sides."""
    slacks, terms = cone.slacks(masses)
    staked = stakes > 0
    first = (cone.partners >= np.arange(cone.height)) & ~staked[cone.partners]
    support, tight = np.flatnonzero(masses), np.flatnonzero(staked | (first & (np.abs(slacks) < _TIGHT * terms)))
    if len(support) != len(tight) + 1:
        return np.flatnonzero((masses > 0) | (costs == 0)), np.flatnonzero(staked)
    return support, tight


def _evidence(
    cone: Cone, masses: Array, stakes: Array, support: Array, tight: Array
) -> tuple[Evidence, int, int, float]:
    slacks, terms = cone.slacks(masses)
    duals = np.full(cone.height, -1.0)
    duals[cone.partners[tight]] = 0.0
    duals[tight] = stakes[tight]
    near = np.flatnonzero((slacks < NEAR * masses.sum()) | (duals >= 0))
    charges = stakes @ cone.entries - stakes @ cone.offsets
    charge_terms = stakes @ cone.sizes + stakes @ cone.offset_sizes
    evidence = Evidence(support, masses[support], slacks[near], terms[near], duals[near], charges, charge_terms)
    residuals = np.abs(slacks[tight]) + sum_error(len(support)) * terms[tight]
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
