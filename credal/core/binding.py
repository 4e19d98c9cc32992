"""From assessments to rows on a space, and back."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from credal.core.assessments import Assessment, E, Pr, Prevision, Term
from credal.core.gambles import as_event, as_gambles, by_position, is_pandas
from credal.core.numbers import TOLERANCE, Numbers
from credal.core.pmfs import Pmfs, sums_to_one
from credal.core.reading import as_number, read
from credal.core.rows import Rows
from credal.core.space import Space
from credal.errors import CredalError, TooLargeError
from credal.solvers.arrays import Array, zeros


class _Block(NamedTuple):
    """The non-zero payoffs of some rows."""

    lengths: Any
    outcomes: Array
    payoffs: Numbers


def bind(space: Space, assessments: Iterable[Assessment] | Assessment) -> Rows:
    """The rows of some assessments, in order, the lower bound of each before its upper bound."""
    if isinstance(assessments, Assessment | Prevision):
        assessments = [assessments]
    if not isinstance(assessments, Iterable) or isinstance(assessments, str | dict):
        raise CredalError("give the assessments as a list, such as [Pr('a') >= 0.2, E(f) <= 5].")
    builder = _Builder(space)
    for number, assessment in enumerate(assessments):
        if not isinstance(assessment, Assessment):
            advice = "It needs a bound" if isinstance(assessment, Prevision) else "Write, for example, Pr('a') >= 0.2"
            raise CredalError(f"entry {number} of the assessments, {assessment!r}, is no assessment. {advice}.")
        try:
            builder.add(assessment)
        except TooLargeError:
            raise
        except CredalError as error:
            raise CredalError(
                f"assessment {number if assessment.name is None else repr(assessment.name)}: {error}"
            ) from None
    return _normalise_pmf(builder.rows())


class _Builder:
    """Collects rows in plain lists, since there may be thousands of one-line assessments."""

    def __init__(self, space: Space) -> None:
        self.space, self.width = space, space.require_listable()
        self.blocks: list[_Block] = []
        self.bounds: list[Any] = []
        self.carried: list[float] = []
        self.labels: list[tuple[int, bool, str | None]] = []
        self.events = {np.ones(self.width, bool).tobytes(): 0}

    def add(self, assessment: Assessment) -> None:
        prevision, name = assessment.prevision, assessment.name
        event = self._event(prevision)
        given = 0 if event is None else self.events.setdefault(event.tobytes(), len(self.events))
        block = self._block(prevision, event)
        count = len(block.lengths)
        sides = [
            (flip, bound) for flip, bound in ((False, assessment.low), (True, assessment.high)) if bound is not None
        ]
        self.blocks.append(_both_sides(block) if len(sides) == 2 else _negated(block) if sides[0][0] else block)
        columns = [self._bounds(bound, prevision, count, flip) for flip, bound in sides]
        for row in range(count):
            for (flip, _), (bounds, carried) in zip(sides, columns, strict=True):
                self.bounds.append(bounds[row])
                self.carried.append(carried[row])
                self.labels.append((given, flip, name if name is None or count == 1 else f"{name}[{row}]"))

    def _event(self, prevision: Prevision) -> Array | None:
        if prevision.given is None and not prevision.other_givens:
            return None
        givens = (prevision.given, *prevision.other_givens)
        event, *others = (np.ones(self.width, bool) if g is None else as_event(self.space, g) for g in givens)
        if any((event != other).any() for other in others):
            raise CredalError("previsions combine only under the same given=, for otherwise the bound is not linear.")
        if not event.any():
            raise CredalError("given= is the empty event, on which nothing can be conditioned.")
        return event

    def _block(self, prevision: Prevision, event: Array | None) -> _Block:
        (first, *others), plain = prevision.terms, not prevision.is_rounded
        if not others and first.factor == 1 and plain:
            if first.is_event or type(first.operand) is set:
                mask = as_event(self.space, first.operand)
                outcomes = (mask if event is None else mask & event).nonzero()[0]
                return _Block([len(outcomes)], outcomes, Numbers(np.ones(len(outcomes))))
            if hasattr(first.operand, "tocsr"):
                return self._sparse_block(first.operand, event)
            gambles = self._gambles(first)
        else:
            indexes = [term.operand.index for term in prevision.terms if is_pandas(term.operand, "DataFrame")]
            if not all(index.equals(indexes[0]) for index in indexes):
                raise CredalError("DataFrames of gambles combine row by row, so they need the same index and order.")
            gambles = _combination([(term.factor, self._gambles(term)) for term in prevision.terms], plain)
        used = gambles.floats != 0 if event is None else (gambles.floats != 0) & event
        return _Block(used.sum(axis=1), used.nonzero()[1], gambles[used])

    def _gambles(self, term: Term) -> Numbers:
        gambles = as_gambles(self.space, as_event(self.space, term.operand) if term.is_event else term.operand)
        if len(gambles.shape) > 2:
            raise CredalError(f"E takes a gamble or a matrix of gambles, not an array of shape {gambles.shape}.")
        return gambles[None] if len(gambles.shape) == 1 else gambles

    def _sparse_block(self, gambles: Any, event: Array | None) -> _Block:
        by_position(self.space, np.broadcast_to(0.0, gambles.shape))
        matrix = gambles.reshape(-1, self.width).tocsr(copy=True)
        matrix.sum_duplicates()

        def name(index: tuple[int, ...]) -> str:
            if not index:
                return "the sparse matrix"
            row = np.searchsorted(matrix.indptr, index[0], side="right") - 1
            return f"the value of gamble {row} at {self.space[matrix.indices[index[0]]]!r}"

        payoffs = Numbers.of(matrix.data, name)
        used = payoffs.floats != 0 if event is None else (payoffs.floats != 0) & event[matrix.indices]
        lengths = np.diff(np.concatenate([[0], used.cumsum()])[matrix.indptr])
        return _Block(lengths, matrix.indices[used].astype(np.intp), payoffs[used])

    def _bounds(self, bound: Any, prevision: Prevision, count: int, flip: bool) -> tuple[list[Any], list[float]]:
        if is_pandas(bound, "Series"):
            bound = Numbers.of(_aligned(self.space, bound, prevision.terms[0].operand).to_numpy(), "the bounds")
        values, carried = [bound] * count, [0.0] * count
        if isinstance(bound, Numbers):
            if bound.shape not in ((), (count,)):
                raise CredalError(f"there are {count} gambles, but the bounds have shape {bound.shape}.")
            values = np.broadcast_to(bound.stated, count).tolist()
            carried = carried if bound.carried is None else np.broadcast_to(bound.carried, count).tolist()
        if prevision.constant:
            rounded = prevision.is_rounded or Numbers.of(values, "the bounds").tolerance
            values = [as_number(read(value) - prevision.constant, "the bound") for value in values]
            carried = [TOLERANCE if rounded else 0.0] * count
        return ([-value for value in values] if flip else values), carried

    def rows(self) -> Rows:
        if not self.bounds:
            return Rows.concatenate(self.width, [])
        given, flipped, names = zip(*self.labels, strict=True)
        if all(type(bound) is float for bound in self.bounds):
            bounds = Numbers(np.array(self.bounds) + 0.0)
        else:
            bounds = Numbers.derived(self.bounds)
        return Rows(
            self.width,
            np.concatenate([[0], *(block.lengths for block in self.blocks)]).cumsum(),
            np.concatenate([block.outcomes for block in self.blocks]),
            Numbers.concatenate([block.payoffs for block in self.blocks]),
            Numbers(bounds.floats, bounds.originals, np.array(self.carried) if any(self.carried) else None),
            np.array([np.frombuffer(event, bool) for event in self.events]),
            np.array(given),
            np.array(flipped),
            np.array(names, dtype=object),
        )


def _aligned(space: Space, bounds: Any, gambles: Any) -> Any:
    if not is_pandas(gambles, "DataFrame"):
        if len(bounds) == space.size and set(bounds.index) == set(space) and list(bounds.index) != list(space):
            raise CredalError(
                "the bounds are labelled by outcome, in another order than the space, but the gambles have no labels. "
                "Reorder the Series, or give the gambles as a DataFrame with the same index."
            )
        return bounds
    if bounds.index.equals(gambles.index):
        return bounds
    if not bounds.index.is_unique or set(bounds.index) != set(gambles.index):
        raise CredalError("the Series of bounds needs the same index as the DataFrame of gambles.")
    return bounds.reindex(gambles.index)


def _negated(block: _Block) -> _Block:
    return block._replace(payoffs=-block.payoffs)


def _both_sides(block: _Block) -> _Block:
    """Each row followed by its negative."""
    order = np.argsort(np.tile(np.repeat(np.arange(len(block.lengths)), block.lengths), 2), kind="stable")
    payoffs = Numbers.concatenate([block.payoffs, -block.payoffs])
    return _Block(np.repeat(block.lengths, 2), np.tile(block.outcomes, 2)[order], payoffs[order])


def _combination(terms: list[tuple[Any, Numbers]], plain: bool) -> Numbers:
    """A linear combination of matrices of gambles, formed after reading."""
    if len({len(gambles) for _, gambles in terms} - {1}) > 1:
        raise CredalError(f"matrices with {' and '.join(str(len(g)) for _, g in terms)} rows do not combine.")
    shape = np.broadcast_shapes(*(gambles.shape for _, gambles in terms))
    if plain and all(f.denominator == 1 and abs(f) < 1000 and _small_integers(g) for f, g in terms):
        return Numbers(sum((int(factor) * gambles.floats for factor, gambles in terms), np.zeros(shape)))
    total, used = zeros(shape, exact=True), np.zeros(shape, bool)
    for factor, gambles in terms:
        spread = gambles.rearrange(lambda array: np.broadcast_to(array, shape))
        total[spread.floats != 0] += factor * spread[spread.floats != 0].exact
        used |= spread.floats != 0
    floats = np.zeros(shape)
    floats[used] = Numbers.of(total[used], lambda _: "a payoff of the combination").floats
    tolerance = max(0.0 if plain else TOLERANCE, *(gambles.tolerance for _, gambles in terms))
    return Numbers(floats, total, np.full(shape, tolerance) if tolerance else None)


def _small_integers(gambles: Numbers) -> bool:
    floats = gambles.floats
    return gambles.originals is None and bool(((floats % 1 == 0) & (np.abs(floats) < 1e6)).all())


def _normalise_pmf(rows: Rows) -> Rows:
    """Precise probabilities of all outcomes that sum to one within rounding mean the pmf that they round."""
    if len(rows) < 2 * rows.width:
        return rows
    single = np.flatnonzero((np.diff(rows.starts) == 1) & (rows.given == 0))
    single = single[np.abs(rows.payoffs.floats[rows.starts[single]]) == 1]
    outcomes, signs = rows.outcomes[rows.starts[single]], rows.payoffs.floats[rows.starts[single]].astype(int)
    best = np.full((2, rows.width), -np.inf)
    np.maximum.at(best, ((signs < 0).astype(int), outcomes), rows.bounds.floats[single])
    if (best[0] != -best[1]).any() or best[0].min() < 0:
        return rows
    binding = rows.bounds.floats[single] == signs * best[0, outcomes]
    single, outcomes, signs = single[binding], outcomes[binding], signs[binding]
    lower, upper = np.empty((2, rows.width), np.intp)
    lower[outcomes[signs > 0]], upper[outcomes[signs < 0]] = single[signs > 0], single[signs < 0]
    masses = rows.bounds[lower]
    if not sums_to_one(masses) or (masses.exact != -rows.bounds[upper].exact).any() or sum(masses.exact) == 1:
        return rows
    pmf, stated = Pmfs(masses), rows.bounds.stated.copy()
    same = rows.bounds[single].exact == masses.exact[outcomes] * signs.astype(object)
    stated[single[same]] = (pmf.exact[outcomes] * signs.astype(object))[same]
    carried = np.zeros(len(rows)) if rows.bounds.carried is None else rows.bounds.carried.copy()
    carried[single[same]] = pmf.tolerance
    return replace(rows, bounds=Numbers(Numbers.derived(stated).floats, stated, carried))


def unbind(space: Space, rows: Rows) -> list[Assessment]:
    """One assessment for each row, in the user's labels."""

    def members(mask: Array) -> set[Any]:
        return {space[j] for j in np.flatnonzero(mask)}

    assessments = []
    for i in range(len(rows)):
        row = -rows[[i]] if rows.flipped[i] else rows[[i]]
        given = members(rows.events[rows.given[i]]) if rows.given[i] else None
        if (row.payoffs.stated == 1).all() and row.payoffs.carried is None:
            prevision = Pr({space[j] for j in row.outcomes}, given=given)
        else:
            prevision = E(row.gambles[0], given=given)
        bound = row.bounds.stated[0] if row.bounds.carried is None else row.bounds[0]
        low, high = (None, bound) if rows.flipped[i] else (bound, None)
        assessments.append(Assessment(prevision, low, high, rows.names[i]))
    return assessments
