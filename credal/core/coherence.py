"""Which bounds are loose. A row is tight if some pmf of the model attains it, and one pmf usually attains many."""

from collections.abc import Iterator

import numpy as np

from credal.core.model import BeliefModel
from credal.core.numbers import Numbers
from credal.core.rows import Rows
from credal.core.signs import BLOCK_ENTRIES, expected_terms, staked_terms
from credal.solvers import programs
from credal.solvers.arrays import ACCURACY, Array, common_denominator, to_floats
from credal.solvers.cone import evaluate
from credal.solvers.progress import track


def loose_rows(model: BeliefModel, rows: Rows) -> Iterator[tuple[int, BeliefModel]]:
    """Yield each loose row of a model without loss, with the model conditioned on that row's event."""
    for given in np.unique(rows.given):
        group = np.flatnonzero(rows.given == given)
        updated = model._given(Numbers(rows.events[given].astype(float)), "natural") if given else model
        chance = -model._minimise(-1.0 * rows.events[[given]]).values[0] if given and model._tolerance else 1
        mass = 1 / chance if chance > 1e-6 else 1.0
        for block in track(
            _loose_blocks(updated, rows[group] if rows.is_conditional else rows, mass), None, "Checking"
        ):
            yield from ((int(group[i]), updated) for i in block)


def _loose_blocks(model: BeliefModel, rows: Rows, mass: float) -> Iterator[Array]:
    tolerance, cone = model._tolerance, rows.cone
    pending = rows.partners == np.arange(len(rows))  # Both rows of an equality are tight at every pmf.
    if model._staked() == (rows, None) and not tolerance:
        pending &= ~programs.attained(cone)
    length = 16
    while pending.any():
        block = np.flatnonzero(pending)[:length]
        pending[block] = False
        length = min(2 * length, 1 + BLOCK_ENTRIES // (rows.width + len(rows)))
        gains, terms = rows[block].gains()
        minimum = model._minimise(gains, attain=True)
        sizes = expected_terms(minimum, terms)
        excess = minimum.values - tolerance * (sizes + staked_terms(model, minimum, mass))
        sure = excess > 2 * ACCURACY * sizes
        unsure = np.zeros(len(rows), bool)
        unsure[block] = ~sure & ((excess > 0) | (tolerance == 0))
        if tolerance:
            slacks = cone.entries @ minimum.attaining.T - cone.offsets[:, None]
            margins = tolerance * (cone.sizes @ minimum.attaining.T + cone.offset_sizes[:, None])
            pending &= ~(slacks <= margins).any(axis=1)
        yield np.sort([*block[sure], *_exactly_loose(model, rows, unsure, pending, mass)]).astype(int)


def _exactly_loose(model: BeliefModel, rows: Rows, unsure: Array, pending: Array, mass: float) -> Iterator[int]:
    """Decide the unsure rows exactly. Rows that the pmfs found attain are struck from both masks."""
    cone, tolerance = rows.cone, model._tolerance
    for i in np.flatnonzero(unsure).tolist():
        if not unsure[i]:
            continue
        minimum = model._minimise(rows[[i]].exact_gains(), attain=True)
        pmf = minimum.attaining[0]
        slacks, terms = cone.slacks(to_floats(pmf))
        if minimum.values[0] > float(
            tolerance * np.sum(terms[i] / cone.scales[i] + staked_terms(model, minimum, mass))
        ):
            yield i
        masses, total = common_denominator(pmf)
        point = dict(enumerate(masses))
        for j in np.flatnonzero((unsure | pending) & (slacks <= ACCURACY * terms)).tolist():
            if evaluate(cone.sparse_row(j), point, total) <= 0:
                unsure[j] = pending[j] = False
