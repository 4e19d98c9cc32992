"""The greatest entropy, in nats, over credal sets of each shape."""

import math
from typing import Any

import numpy as np

from credal.core.model import BeliefModel
from credal.errors import TooLargeError
from credal.solvers.arrays import Array
from credal.solvers.progress import track
from credal.solvers.threads import run_in_cache

GAP = 5e-7
"""A search stops once it has proved that no entropy is better by this much."""
MOST_NEWTON_STEPS = 200
MOST_ROUNDS = 2000
MOST_MEMBERS_VISITED = 10**9
_TINY = 1e-300


def terms(masses: Array) -> Array:
    """``-p log p`` for each mass."""
    return np.asarray(-masses * np.log(np.maximum(masses, _TINY)))


def entropy(pmfs: Any) -> Array:
    """The entropy along the last axis."""
    return np.asarray(np.maximum(np.einsum("...j->...", terms(pmfs)), 0) + 0.0)


def _level(lower: Array, upper: Array, total: float) -> Array:
    """For each row, the level whose clippings to the bounds have this total."""
    ends = np.hstack([lower, upper])
    order = np.argsort(ends, axis=1)
    ends, rising = np.take_along_axis(ends, order, axis=1), np.cumsum(np.where(order < lower.shape[1], 1, -1), axis=1)
    totals = np.cumsum(np.hstack([lower.sum(axis=1, keepdims=True), rising[:, :-1] * np.diff(ends)]), axis=1)
    last = np.arange(len(ends)), np.maximum((totals < total).sum(axis=1) - 1, 0)
    return np.asarray(ends[last] + (total - totals[last]) / np.maximum(rising[last], 1))[:, None]


def in_boxes(lower: Array, upper: Array) -> Array:
    """For bounds of shape (n, k) on the masses: they are as level as the bounds allow."""
    values = np.empty(len(lower))

    def work(at: slice) -> None:
        values[at] = entropy(np.clip(_level(lower[at], upper[at], 1), lower[at], upper[at]))

    run_in_cache(work, len(lower), 1e-7 * lower.shape[1], 2 * lower.shape[1])
    return values


def near(pmf: Array, radius: float) -> float:
    """Within a total variation distance: that much mass is cut from the peaks and fills the troughs."""
    floor = _level(pmf[None], np.ones((1, len(pmf))), 1 + radius).item()
    ceiling = _level(np.zeros((1, len(pmf))), pmf[None], 1 - radius).item()
    return math.log(len(pmf)) if floor >= ceiling else float(entropy(np.clip(pmf, floor, ceiling)))


def between(lower: Array, upper: Array) -> float:
    """Between two distribution functions: a taut string, which touches them where a chord strays furthest."""
    lower, upper = np.append(0, np.minimum(lower, upper)), np.append(0, upper)
    places, string, pinned = np.arange(len(lower)), upper.copy(), np.zeros(len(lower), bool)
    pinned[[0, -1]] = True
    while True:
        string = np.interp(places, places[pinned], string[pinned])
        strays = np.maximum(lower - string, string - upper)
        if strays.max() <= 1e-13:
            return float(entropy(np.maximum(np.diff(string), 0)))
        furthest = np.maximum.reduceat(strays, places[pinned])[np.cumsum(pinned) - 1]
        pinned |= (strays >= furthest) & (strays > 1e-13)
        string = np.clip(string, lower, upper)


def over_sets(sets: Array, outcomes: Array, masses: Array) -> float:
    """For focal sets, as sorted pairs of a set and a member. Shares move to the emptier outcomes, with momentum."""
    from scipy.optimize import isotonic_regression

    starts, outcomes = np.flatnonzero(np.diff(sets, prepend=-1)), np.unique(outcomes, return_inverse=True)[1]
    scores = previous = np.zeros(outcomes.max() + 1)
    value, run, rounds = 0.0, 0, MOST_MEMBERS_VISITED // (len(sets) + 1000)
    for step in track(range(rounds), None, "Maximising entropy"):
        ahead = scores + run / (run + 3) * (scores - previous)
        shares = ahead[outcomes]
        shares = np.exp(np.maximum(shares - np.maximum.reduceat(shares, starts)[sets], -100))
        pmf = np.bincount(outcomes, shares * (masses / np.add.reduceat(shares, starts))[sets])
        previous, scores = scores, ahead - np.log(np.maximum(pmf, _TINY))
        last, value = value, float(entropy(pmf))
        run = run + 1 if value >= last else 0
        if not step % 8:
            # Levelling the vertex that fills the outcomes in any one order bounds the entropy from above.
            ranks = np.argsort(np.argsort(-scores))
            vertex = np.bincount(np.minimum.reduceat(ranks[outcomes], starts), masses, len(ranks))
            if entropy(isotonic_regression(vertex).x) <= value + GAP:
                return value
    raise _unsettled()


def in_hulls(points: Array, gap: float = GAP) -> tuple[Array, Array]:
    """For pmfs of shape (n, members, k): the maximum in each convex hull, and the weights that give it."""
    values, weights = np.empty(len(points)), np.empty(points.shape[:2])
    members, width = points.shape[1:]

    def work(at: slice) -> None:
        _interior_point(points[at], gap, values[at], weights[at])

    run_in_cache(work, len(points), 2e-5 + 1e-8 * members**2 * (members + width), members * max(members, width))
    return values, weights


def _interior_point(points: Array, gap: float, values: Array, found: Array) -> None:
    """Minimise ``sum(p log p - p)`` over the cone of the points. Its solution is a multiple of the pmf sought."""
    count, members, _ = points.shape
    rows, diagonal = np.arange(count), np.arange(members)
    weights = np.repeat(np.exp(entropy(points.mean(axis=1)))[:, None] / members, members, axis=1)
    prices, shrink = np.full(weights.shape, 0.1), np.full((count, 1), 0.1)
    for _ in range(MOST_NEWTON_STEPS):
        masses = np.maximum((weights[:, None] @ points)[:, 0], _TINY)
        slopes, totals = (points @ np.log(masses)[..., None])[..., 0], weights.sum(axis=1)
        means = np.einsum("ij,ij->i", weights, slopes) / totals
        # By concavity, the entropy can rise by no more than it starts to rise towards the best point.
        if (done := means - slopes.min(axis=1) <= gap).any():
            values[rows[done]] = np.maximum(np.log(totals[done]) - means[done], 0)
            found[rows[done]] = weights[done] / totals[done, None]
            rows, points, weights, prices, shrink, masses, slopes = (
                array[~done] for array in (rows, points, weights, prices, shrink, masses, slopes)
            )
        if not len(rows):
            return
        pushes, stiffness = shrink * (weights * prices).mean(axis=1, keepdims=True) / weights, prices / weights
        hessians = (points / masses[:, None]) @ points.transpose(0, 2, 1)
        hessians[:, diagonal, diagonal] = hessians[:, diagonal, diagonal] * (1 + 1e-13) + stiffness
        moves = np.linalg.solve(hessians, (pushes - slopes)[..., None])[..., 0]
        price_moves = pushes - prices - stiffness * moves
        reach = np.maximum(-moves / weights, -price_moves / prices).max(axis=1, keepdims=True)
        steps = 0.99 / np.maximum(reach, 0.99)
        weights, prices = weights + steps * moves, prices + steps * price_moves
        shrink = np.clip(1 - steps, 0.02, 0.5)
    raise _unsettled()


def by_previsions(model: BeliefModel, points: Array | None = None) -> float:
    """For any model: keep the best mixture of the pmfs found, and ask which pmf improves it (von Hohenbalken, 1977).

    Some of the starting `points` must give mass to each outcome that can have any.
    """
    width, rng = model.space.size, np.random.default_rng(0)
    if points is None:
        singles = (np.eye(min(64, width - start), width, start) for start in range(0, width, 64))
        points = np.array([minimisers(model, -block).mean(axis=0) for block in singles])
    for _ in track(range(MOST_ROUNDS), None, "Maximising entropy"):
        values, weights = in_hulls(points[None], GAP / 100)
        pmf = weights[0] @ points
        surprises = -np.log(np.where(pmf > 0, pmf, 1))
        excess = (best := minimisers(model, -surprises[None]))[0] @ surprises - values[0]
        if excess <= GAP:
            return float(values[0])
        # Nearby gambles find more of the face on which the maximum lies, and so save rounds.
        nearby = minimisers(model, excess * rng.standard_normal((min(width, 16), width)) - surprises)
        useful = weights[0] > 1e-7
        rest = [weights[0, ~useful] @ points[~useful] / weights[0, ~useful].sum()] if not useful.all() else []
        points = np.unique(np.vstack([points[useful], *rest, best, nearby]), axis=0)
    raise _unsettled()


def minimisers(model: BeliefModel, gambles: Array) -> Array:
    """The pmfs that attain the lower previsions."""
    return model._minimise(gambles, attain=True).attaining


def _unsettled() -> TooLargeError:
    return TooLargeError("the search for the greatest entropy did not settle. Map the model to a coarser space first.")
