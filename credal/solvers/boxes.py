"""Recognise a cone whose rows each bound the mass of one outcome, so that a `Filling` can stand in for it."""

from fractions import Fraction

import numpy as np

from credal.solvers.arrays import ZERO, common_denominator
from credal.solvers.cone import FAINT, Cone
from credal.solvers.filling import LEAST_ERROR, Filling, float_error
from credal.solvers.progress import track

LEAST_SECONDS = 5e-5
"""A batch that the simplex solves in less has nothing to gain."""


def filling_for(cone: Cone, count: int) -> Filling | None:
    """The cone as a filling in floats, once the programs asked of it have paid for reading its rows."""
    size = cone.height * cone.width
    seconds = count * (1e-3 + 1e-4 * cone.height if cone.is_sparse else 3e-7 + 4e-9 * size)
    if seconds < LEAST_SECONDS:
        return None
    if "filling" not in cone.memo:
        cone.memo["seconds"] = cone.memo.get("seconds", 0.0) + seconds
        if cone.memo["seconds"] < 2e-5 * cone.height + 6e-9 * size:
            return None
        cone.memo["filling"] = _as_filling(cone)
    filling: Filling | None = cone.memo["filling"]
    return filling


def _as_filling(cone: Cone) -> Filling | None:
    """None unless the cone is a box that holds a pmf, and that floats can describe."""
    if (bounds := _bounds(cone)) is None:
        return None
    numerators, unit = common_denominator(bounds)
    lower, upper = np.array(numerators, dtype=object).reshape(2, 1, -1)
    if (lower > upper).any() or not lower.sum() <= unit <= upper.sum():
        return None
    integers = Filling.between(lower, upper, np.array([unit], dtype=object), 0)
    if (errorless := integers.errorless()) is not None:
        return errorless
    floats = Filling(*((part / unit).astype(float) for part in integers))
    if any(np.count_nonzero(a >= FAINT) < np.count_nonzero(b) for a, b in zip(floats, integers, strict=True)):
        return None
    return floats._replace(error=np.array([max(float_error(cone.width), LEAST_ERROR)]))


def _bounds(cone: Cone) -> list[Fraction] | None:
    """The lower bounds and then the upper ones, if each row is constant but for one outcome."""
    lower, upper = [ZERO] * cone.width, [Fraction(1)] * cone.width
    if cone.width < 3:
        return None
    odd = _odd_outcomes(cone)
    for i in track(range(cone.height), cone.height, "Reading"):
        # Past the cache, which would keep a sparse cone's rows dense.
        row, j = cone.exact_row.__wrapped__(i)[0], odd[i]
        rest, slope = row[j - 1], row[j] - row[j - 1]
        if row.count(rest) < cone.width - bool(slope) or (not slope and rest < 0):
            return None
        if slope > 0:
            lower[j] = max(lower[j], Fraction(-rest, slope))
        elif slope < 0:
            upper[j] = min(upper[j], Fraction(-rest, slope))
    return lower + upper


def _odd_outcomes(cone: Cone) -> list[int]:
    """For each row, a guess at the outcome that it bounds."""
    entries = cone.entries if cone.is_sparse else cone.entries - np.median(cone.entries[:, :3], axis=1, keepdims=True)
    return list(abs(entries).argmax(axis=1).tolist())
