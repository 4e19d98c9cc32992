"""Whether one model is at least as precise as another."""

import numpy as np

from credal.core.geometry import extreme_pmfs, facets
from credal.core.membership import Separator
from credal.core.model import BeliefModel, require_model
from credal.core.numbers import present
from credal.core.results import Counterexample, Verdict
from credal.core.signs import accepts
from credal.errors import NotPolyhedralError, TooLargeError
from credal.solvers.arrays import Array, to_floats


def dominates(first: BeliefModel, second: BeliefModel) -> Verdict:
    """See `BeliefModel.dominates`."""
    gamble = _cheaper_gamble(first, second)
    if gamble is None:
        return Verdict(True, "the first model is at least as precise as the second.")
    return Verdict(False, "the first model allows a pmf that the second excludes.", _witness(first, second, gamble))


def is_equivalent(first: BeliefModel, second: BeliefModel) -> Verdict:
    """See `BeliefModel.is_equivalent`."""
    gamble = _cheaper_gamble(first, second)
    gamble = _cheaper_gamble(second, first) if gamble is None else gamble
    if gamble is None:
        return Verdict(True, "both models have the same lower prevision.")
    return Verdict(False, "the models differ.", _witness(first, second, gamble))


def _cheaper_gamble(first: BeliefModel, second: BeliefModel) -> Array | None:
    """An exact gamble to which the first gives a smaller lower prevision than the second, if there is one."""
    first.space.require_same(require_model(second, "what a model compares with").space)
    first._raise_loss()
    second._raise_loss()
    if any(first._origin is part._origin for part in (second, *second._origin._united)):
        return None
    if len(first._origin._united) > 1:
        gambles = (_cheaper_gamble(part, second) for part in first._origin._united)
        return next((gamble for gamble in gambles if gamble is not None), None)
    holders = (part for part in second._origin._united if part._stated_rows() is not None)
    if len(second._origin._united) > 1 and any(_cheaper_gamble(first, part) is None for part in holders):
        return None
    rows = second._stated_rows()
    if rows is None:
        try:
            pmfs = first._stated_pmfs() or extreme_pmfs(first)
        except (NotPolyhedralError, TooLargeError):
            rows = facets(second)
        else:
            separator = Separator(second)
            outside = np.flatnonzero(~separator.contains(pmfs))
            return separator.gamble(pmfs[outside[:1]]) if len(outside) else None
    refused = np.flatnonzero(~accepts(first, rows))
    if not len(refused):
        return None
    row = rows[refused[:1]]
    return np.asarray((row.exact_gains() if row.is_conditional else row.gambles.exact)[0])


def _witness(first: BeliefModel, second: BeliefModel, gamble: Array) -> Counterexample:
    exact = first.exact and second.exact
    values = (m._minimise((gamble if m._rational else to_floats(gamble))[None]).values for m in (first, second))
    one, other = (present(value, exact).item() for value in values)
    return Counterexample(present(gamble, exact), one, other, first.space)
