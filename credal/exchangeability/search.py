"""The least value of a polynomial on the simplex, or of a ratio of two, by Bernstein branch and bound.

On any sub-simplex, or cell, the least coefficient bounds the values from below, and the coefficients at the corners
are values. A `form` holds the coefficients in one row, or those of a numerator and a denominator in two. Where the
denominator has a zero coefficient, so has the numerator. Values are at most one in size.
"""

import heapq
import itertools
import math
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from credal.errors import CredalError, TooLargeError
from credal.exchangeability.bernstein import basis, subdivision
from credal.exchangeability.lattice import Lattice, lattice
from credal.solvers.arrays import Array, indicator, is_exact, to_floats, zeros
from credal.solvers.progress import track

GAP = 5e-10
MOST_SPLITS = 500_000
MOST_SPLIT_COEFFICIENTS = 10**9
MOST_STORED = 2**27
MOST_EXACT_COEFFICIENTS = 200_000
_BATCH_ENTRIES = 2**18


class Unsettled(TooLargeError):
    """The search stopped with the minimum between `low` and `high`."""

    low: float
    high: float


class Unproved(CredalError):
    """The minimum may be irrational."""


class _Cell(NamedTuple):
    bound: Any
    number: int
    form: Array
    corners: Array
    edge: tuple[int, int]


def _ratios(forms: Array) -> Array:
    """The coefficients, or their quotients, with infinity where there is none."""
    if forms.shape[-2] == 1:
        return forms[..., 0, :]
    top, bottom = forms[..., 0, :], forms[..., 1, :]
    return np.asarray(np.divide(top, bottom, out=np.full(top.shape, math.inf, top.dtype), where=bottom > 0))


def least(form: Array, grid: Lattice) -> tuple[Any, Array]:
    """The minimum, and a point at or towards which it is reached."""
    exact = is_exact(form)
    form, grid = _without_common_factor(form, grid)
    slack = 0 if exact else GAP / (4 * grid.width * (grid.total + 1))
    kept = undominated(form, grid, slack)
    face, on_face = grid.face(kept)
    form, corners = _chamber(form[:, on_face], face, slack)
    value, weights = (_search_exactly if exact else _search)(form, face)
    point = zeros(grid.width, exact)
    point[kept] = weights @ corners
    return value, point


def _chamber(form: Array, grid: Lattice, slack: float) -> tuple[Array, Array]:
    """The cell in which interchangeable coordinates descend. By symmetry it holds a minimum."""
    exact, groups = is_exact(form), list[list[int]]()
    ends, corners = form[:, grid.corners, None], indicator(np.eye(grid.width, dtype=bool), exact)

    def interchangeable(i: int, j: int) -> bool:
        if not _no_higher(ends[:, [i, j]], ends[:, [j, i]], slack).all():
            return False
        swap = np.arange(grid.width)
        swap[[i, j]] = j, i
        return bool(_no_higher(form[:, grid.positions(grid.vectors[:, swap])], form, slack))

    for j in range(grid.width):
        if not (group := next((group for group in groups if interchangeable(group[0], j)), [])):
            groups.append(group)
        group.append(j)
    for group in groups:
        for count, (i, j) in enumerate(itertools.pairwise(group), 2):
            share = Fraction(1, count) if exact else 1 / count
            form = grid.along(form, i, j, subdivision(share, grid.total))
            corners[j] = corners[i] * (1 - share) + corners[j] * share
    return form, corners


def _without_common_factor(form: Array, grid: Lattice) -> tuple[Array, Lattice]:
    """Cancel the power of each variable that makes a ratio 0/0 on a whole face."""
    if len(form) == 1 or not (common := grid.vectors[form[1] > 0].min(axis=0)).any():
        return form, grid
    smaller = lattice(grid.width, grid.total - int(common.sum()))
    at = grid.positions(smaller.vectors + common)
    if is_exact(form):
        return form[:, at] * [*grid.orderings(True)][-1][at] / [*smaller.orderings(True)][-1], smaller
    logs = grid.log_orderings[at] - smaller.log_orderings
    return form[:, at] * np.exp(logs - logs.min()), smaller


def undominated(form: Array, grid: Lattice, slack: float) -> Array:
    """The corners that a minimum needs. One can go if moving counts from it to another never raises a coefficient."""
    kept = np.ones(grid.width, bool)
    if not grid.total:
        return np.asarray(np.arange(grid.width) == 0)
    lines = form[:, grid.above(grid.total - 1)]
    # A few lines rule out most pairs.
    glimpse = lines[..., :: 1 + lines.shape[-1] // 16]
    for j in reversed(range(grid.width)):
        kept[j] = False
        rivals = np.flatnonzero(kept & _no_higher(glimpse, glimpse[:, [j]], slack))
        kept[j] = not any(_no_higher(lines[:, [i]], lines[:, [j]], slack)[0] for i in rivals)
    return kept


def _no_higher(first: Array, second: Array, slack: float) -> Array:
    if len(first) == 1:
        return np.asarray((first[0] <= second[0] + slack).all(axis=-1))
    margin = slack / 2 * second[1] if slack else 0
    return np.asarray(((first[0] <= second[0] + margin) & (np.abs(first[1] - second[1]) <= margin)).all(axis=-1))


def _edges(forms: Array, ratios: Array, corners: Array, grid: Lattice) -> list[tuple[int, int]]:
    """For each cell, the edge whose curvature does most to push the least coefficient below the polynomial."""
    cells, lowest = np.arange(len(forms)), ratios.argmin(axis=1)
    vectors = grid.vectors[lowest]
    used = np.argsort(-vectors, axis=1)[:, : grid.total]
    counts = np.take_along_axis(vectors, used, axis=1)
    below = grid.positions(np.maximum(vectors[:, None] - np.eye(grid.width, dtype=np.intp)[used], 0)) * (counts > 0)
    around = to_floats(forms[cells[:, None, None], :, grid.above(grid.total - 1)[used[:, None], below[:, :, None]]])
    rises = around[..., 0] - to_floats(ratios[cells, lowest])[:, None, None] * (
        around[..., 1] if forms.shape[1] > 1 else 1
    )
    ends = to_floats(corners[cells[:, None], used])
    # Exact corners can be closer than floats tell apart.
    lengths = ((ends[:, None] - ends[:, :, None]) ** 2).sum(axis=-1) + 1e-280 * (1 - np.eye(used.shape[1]))
    curvatures = np.maximum(rises + rises.transpose(0, 2, 1), 0) * (lengths > 0)
    # Length decides where the coefficients are flat.
    largest = curvatures.max(axis=(1, 2), keepdims=True) + 1e-280
    scores = (
        (curvatures / largest + 1e-3 * lengths / lengths.max(axis=(1, 2), keepdims=True))
        * counts[:, None]
        * counts[:, :, None]
    )
    first, second = np.divmod(scores.reshape(len(forms), -1).argmax(axis=1), used.shape[1])
    return list(map(tuple, np.sort([used[cells, first], used[cells, second]], axis=0).T.tolist()))


@lru_cache(maxsize=4)
def _halving(degree: int, exact: bool) -> Array:
    return subdivision(Fraction(1, 2) if exact else 0.5, degree)


def _halves(cells: list[_Cell], grid: Lattice) -> tuple[Array, Array]:
    """The forms and corners of both halves of each cell."""
    forms, corners = [], []
    for edge, group in itertools.groupby(sorted(cells, key=lambda cell: cell.edge), lambda cell: cell.edge):
        whole, ends = map(np.array, zip(*((cell.form, cell.corners) for cell in group), strict=True))
        for i, j in (edge, edge[::-1]):
            forms.append(grid.along(whole, i, j, _halving(grid.total, is_exact(whole))))
            corners.append(ends.copy())
            corners[-1][:, j] = (ends[:, i] + ends[:, j]) / 2
    return np.concatenate(forms), np.concatenate(corners)


class _Frontier:
    """The best value found, and the cells that may hold one better by more than the gap."""

    def __init__(self, grid: Lattice, gap: float) -> None:
        self.grid, self.gap, self.point = grid, gap, np.zeros(0)
        self.value: Any = math.inf
        self.cells: list[_Cell] = []
        self._numbers = itertools.count()

    def add(self, forms: Array, corners: Array) -> None:
        ratios = _ratios(forms)
        values, bounds = ratios[:, self.grid.corners], ratios.min(axis=1)
        cell, corner = divmod(int(values.argmin()), self.grid.width)
        self.offer(values[cell, corner], corners[cell, corner])
        if len(live := np.flatnonzero(bounds < self.value - self.gap)):
            edges = _edges(forms[live], ratios[live], corners[live], self.grid)
            for n, edge in zip(live.tolist(), edges, strict=True):
                heapq.heappush(self.cells, _Cell(bounds[n], next(self._numbers), forms[n].copy(), corners[n], edge))

    def offer(self, value: Any, point: Array) -> None:
        if value < self.value:
            self.value, self.point = value, point

    def take(self, most: int) -> list[_Cell]:
        taken: list[_Cell] = []
        while self.cells and len(taken) < most and self.cells[0].bound < self.value - self.gap:
            taken.append(heapq.heappop(self.cells))
        return taken


def _search(form: Array, grid: Lattice) -> tuple[float, Array]:
    frontier, splits, polished = _Frontier(grid, GAP), 0, math.inf
    frontier.add(form[None], np.eye(grid.width)[None])
    if frontier.cells:
        frontier.offer(*_polish(form, grid, grid.vectors[_ratios(form).argmin()] / grid.total))
    curvature = None
    most = min(MOST_SPLITS, MOST_SPLIT_COEFFICIENTS // form.size)
    for cells in track(
        iter(lambda: frontier.take(1 + _BATCH_ENTRIES // form.size), []), None, "Bounding the prevision"
    ):
        splits += len(cells)
        if splits > most or len(frontier.cells) * form.size > MOST_STORED:
            error = Unsettled(f"the search reached its limit after {splits:,} splits")
            error.low, error.high = cells[0].bound, frontier.value
            raise error
        frontier.add(*_halves(cells, grid))
        if frontier.value < polished:
            frontier.offer(*_polish(form, grid, frontier.point))
            polished = frontier.value
        # Cells would take very long to cover a ridge of minima, but convexity settles it at once.
        if curvature is None and (splits > 64 or frontier.point.all()):
            curvature = _concavity(form, grid)
        if curvature is not None and curvature < GAP / 2 and _descent(form[0], grid, frontier.point) < GAP / 2:
            break
    return frontier.value, frontier.point


def _concavity(form: Array, grid: Lattice) -> float:
    """How far a polynomial can fall below its tangent planes: its Hessian is an average of second differences."""
    if len(form) > 1 or grid.total < 2 or grid.size * grid.width**2 > MOST_STORED // 8:
        return math.inf
    hessians = form[0, grid.above(grid.total - 1)[:, grid.above(grid.total - 2)]].T
    centring = np.eye(grid.width) - 1 / grid.width
    return -grid.total * (grid.total - 1) * float(np.linalg.eigvalsh(centring @ hessians @ centring).min())


def _descent(coefficients: Array, grid: Lattice, point: Array) -> float:
    """How far the tangent plane at a point falls on the simplex."""
    weights = basis(lattice(grid.width, grid.total - 1), point)
    slopes = grid.total * coefficients[grid.above(grid.total - 1)] @ weights / weights.sum()
    return float(slopes @ point - slopes.min())


def _evaluate(form: Array, grid: Lattice, point: Array) -> tuple[float, Array]:
    """The value at a point, and the terms of numerator less value times denominator, which sum to zero."""
    top, bottom = form[0], form[1] if len(form) > 1 else 1
    weights = basis(grid, point)
    total = (weights * bottom).sum()
    if total < 1e-280:
        return math.inf, weights
    value = weights @ top / total
    return value, weights * (top - value * bottom) / total


def _polish(form: Array, grid: Lattice, point: Array) -> tuple[float, Array]:
    """Newton's method within the point's face. A good value early prunes cells, and is right to the last digits."""
    value, terms = _evaluate(form, grid, point)
    for _ in range(20):
        used = np.flatnonzero(point)
        if len(used) < 2 or value == math.inf:
            break
        vectors = grid.vectors[:, used].astype(float)
        slopes = terms @ vectors
        system = np.zeros((len(used) + 1,) * 2)
        system[:-1, :-1] = (vectors.T * terms) @ vectors - np.diag(slopes)
        system[-1, :-1] = system[:-1, -1] = point[used] * (np.abs(system).max() or 1)
        step = np.linalg.lstsq(system, np.append(-slopes, 0))[0][:-1]
        moved = point.copy()
        moved[used] *= 1 + step / max(1, -step.min())
        moved /= moved.sum()
        trial, trial_terms = _evaluate(form, grid, moved)
        if not trial <= value + 1e-15:
            break
        value, terms, point = trial, trial_terms, moved
        if np.abs(step).max() < 1e-12:
            break
    return value, point


def _search_exactly(form: Array, grid: Lattice) -> tuple[Fraction, Array]:
    """The bracket closes only at corners, so rational minimisers that floats suggest are made corners."""
    frontier, work = _Frontier(grid, 0), 0
    frontier.add(form[None], indicator(np.eye(grid.width, dtype=bool), exact=True)[None])
    for (cell,) in track(iter(lambda: frontier.take(1), []), None, "Bounding the prevision"):
        rough = to_floats(cell.form / np.abs(cell.form).max())
        value, point = _search(rough, grid)
        value *= 1 if len(form) > 1 else float(np.abs(cell.form).max())
        inside = point.max() < 1 - 1e-7 and value <= frontier.value + 1e-12
        centre = _stationary_near(cell.form, grid, _polish(rough, grid, point)[1]) if inside else None
        hopeless = inside and centre is None and not work and value < frontier.value - 1e-9
        if hopeless or (work := work + form.size + 300) > MOST_EXACT_COEFFICIENTS:
            raise Unproved("no fraction could be proved")
        frontier.add(*(_halves([cell], grid) if centre is None else _star(cell, grid, centre)))
    return frontier.value, frontier.point


def _stationary_near(form: Array, grid: Lattice, point: Array) -> Array | None:
    """A simple rational point close by, if the slope within its face is exactly zero there."""
    centre = np.array([Fraction(x).limit_denominator(10**7) for x in point.tolist()])
    centre /= centre.sum()
    vectors = grid.vectors.astype(object)
    weights = [*grid.orderings(True)][-1] * (centre**vectors).prod(axis=1)
    top, bottom = weights * form[0], weights * (form[1] if len(form) > 1 else 1)
    return None if not bottom.sum() or ((top * bottom.sum() - bottom * top.sum()) @ vectors).any() else centre


def _star(cell: _Cell, grid: Lattice, centre: Array) -> tuple[Array, Array]:
    """The cells in which a point replaces each corner of its face in turn."""
    used, forms, corners = np.flatnonzero(centre).tolist(), [], []
    for j in used:
        form, weight = cell.form, centre[j]
        for i in set(used) - {j}:
            form = grid.along(form, i, j, subdivision(weight / (weight + centre[i]), grid.total))
            weight += centre[i]
        forms.append(form)
        corners.append(cell.corners.copy())
        corners[-1][j] = centre @ cell.corners
    return np.array(forms), np.array(corners)
