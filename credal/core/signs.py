"""Yes-or-no questions about lower previsions: in floats where the margin allows, and otherwise exactly."""

from dataclasses import replace

import numpy as np

from credal.core.model import BeliefModel
from credal.core.rows import Rows
from credal.solvers.arrays import ACCURACY, Array, to_floats
from credal.solvers.cone import Minimum
from credal.solvers.progress import slices

BLOCK_ENTRIES = 2**18


def accepts(model: BeliefModel, rows: Rows) -> Array:
    """For each row, whether its lower prevision is non-negative, within tolerance if any number is rounded."""
    blocks = (_accepts(model, rows[at]) for at in slices(len(rows), 1 + BLOCK_ENTRIES // rows.width, "Checking"))
    return np.concatenate([np.zeros(0, bool), *blocks])


def _accepts(model: BeliefModel, rows: Rows) -> Array:
    tolerance = max(model._tolerance, rows.tolerance)
    gains, terms = rows.gains()
    minimum = model._minimise(gains + tolerance * terms, attain=True)
    sizes = expected_terms(minimum, terms)
    if not model._rational:
        return np.asarray(minimum.values >= -tolerance * np.ptp(gains, axis=1))
    accepted = minimum.values >= -tolerance * staked_terms(model, minimum)
    # A sign is sure beyond the certified error. Floats also settle that a rounded question holds within tolerance.
    unsure = (np.abs(minimum.values) <= 2 * ACCURACY * sizes) & ~(accepted & (tolerance > 0))
    if unsure.any():
        doubted = replace(rows[unsure], widening=np.full(unsure.sum(), tolerance))
        minimum = model._minimise(doubted.exact_gains(), attain=tolerance > 0)
        accepted[unsure] = to_floats(minimum.values) >= -tolerance * staked_terms(model, minimum)
    return np.asarray(accepted)


def expected_terms(minimum: Minimum, terms: Array) -> Array:
    """The size of each gamble's terms under the pmf that minimises it."""
    return np.asarray(np.einsum("ij,ij->i", terms, to_floats(minimum.attaining)))


def staked_terms(model: BeliefModel, minimum: Minimum, mass: float = 1.0) -> Array | float:
    """The size of the terms of the rows that prove each minimum, through which their rounding reaches it.

    After conditioning, `mass` is that of the whole space in units of the event's.
    """
    if minimum.stakes is None or minimum.pmfs is None or not model._tolerance:
        return 0.0
    rows, _ = model._staked()
    if rows is None:
        return 0.0
    cone, pmfs = rows.cone, to_floats(minimum.pmfs)
    stakes = to_floats(minimum.stakes) / cone.scales
    return np.asarray(np.einsum("ij,ij->i", stakes @ cone.sizes, pmfs) + mass * stakes @ cone.offset_sizes)
