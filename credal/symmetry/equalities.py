"""Invariance that can be read from wide, sparse rows, whose linear programs are degenerate when it holds."""

from fractions import Fraction

import numpy as np

from credal.core.model import BeliefModel
from credal.core.rows import Rows
from credal.solvers.arrays import ZERO, Array
from credal.symmetry.monoid import Monoid

WIDE = 32


def sparse_rows(model: BeliefModel, monoid: Monoid) -> Rows | None:
    """A model's rows, if they are worth reading one by one and some pmf is invariant."""
    rows = model._stated_rows()
    if rows is None or rows.width < WIDE or rows.is_conditional or len(rows.payoffs) > 4 * (len(rows) + rows.width):
        return None
    return rows if monoid._members.max() >= 0 else None


def _fixed_masses(rows: Rows) -> dict[int, Fraction]:
    """The masses that the bounds on single outcomes leave no choice about."""
    lower, upper = [ZERO] * rows.width, [Fraction(1)] * rows.width
    single = rows[np.diff(rows.starts) == 1]
    for j, payoff, bound in zip(single.outcomes.tolist(), single.payoffs.exact, single.bounds.exact, strict=True):
        if payoff > 0:
            lower[j] = max(lower[j], bound / payoff)
        else:
            upper[j] = min(upper[j], bound / payoff)
    for masses in lower, upper:
        if sum(masses) == 1:
            return dict(enumerate(masses))
    return {j: mass for j, mass in enumerate(lower) if mass == upper[j]}


def _compared(rows: Rows) -> Array:
    """The pairs of outcomes of which a row says that the first is at least as probable as the second."""
    pairs = rows[(np.diff(rows.starts) == 2) & (rows.bounds.floats == 0)]
    payoffs, outcomes = pairs.payoffs.exact.reshape(-1, 2), pairs.outcomes.reshape(-1, 2)
    return np.asarray(np.where(payoffs[:, :1] > 0, outcomes, outcomes[:, ::-1])[payoffs.sum(axis=1) == 0])


def states_invariance(model: BeliefModel, monoid: Monoid) -> bool:
    """Whether the rows say outright that masses are equal within classes and zero outside. A no proves nothing."""
    if (rows := sparse_rows(model, monoid)) is None:
        return False
    from scipy.sparse import csgraph, csr_array

    fixed, firsts = _fixed_masses(rows), dict[Fraction, int]()
    equal = np.array([(j, firsts.setdefault(mass, j)) for j, mass in fixed.items()], np.intp).reshape(-1, 2)
    arrows = np.vstack([_compared(rows), equal, equal[:, ::-1]])
    graph = csr_array((np.ones(len(arrows), bool), tuple(arrows.T)), (rows.width, rows.width))
    levels, members = csgraph.connected_components(graph, connection="strong")[1], monoid._members
    inside = np.flatnonzero(members >= 0)
    return bool((levels[monoid._generators[:, inside]] == levels[inside]).all()) and all(
        fixed.get(j) == 0 for j in np.flatnonzero(members < 0).tolist()
    )
