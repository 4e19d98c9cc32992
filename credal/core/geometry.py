"""Vertices and facets of a model's credal set."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from credal.core.constrained import Constrained
from credal.core.membership import Separator
from credal.core.model import BeliefModel
from credal.core.numbers import Numbers
from credal.core.pmfs import Pmfs
from credal.core.rows import Rows
from credal.core.signs import accepts
from credal.errors import TooLargeError
from credal.solvers import hull
from credal.solvers.arrays import ACCURACY, Array, as_integers, common_denominator, indicator, sum_error, zeros
from credal.solvers.enumeration import Halfspace, extreme_rays, require_enumerable
from credal.solvers.progress import track

FEW_OUTCOMES = 6
MOST_PROJECTED = 1000
PROBES = 32
MOST_PROBED = 50_000_000


def extreme_pmfs(model: BeliefModel) -> Pmfs:
    """The vertices of a model's credal set."""
    if (pmfs := model._stated_pmfs()) is not None:
        return _extreme(pmfs)
    model._raise_loss()
    if (rows := model._stated_rows()) is not None:
        return Pmfs.of_integers(_rays(rows, model.exact), rows.tolerance)
    polytope = model._polytope()
    if model.space.size <= FEW_OUTCOMES and polytope.variables > 2 * model.space.size and polytope.constraints:
        return _by_previsions(model)
    points = _rays(polytope.rows, model.exact) @ as_integers(polytope.projection.exact)[0].T
    return _extreme(Pmfs.of_integers(points[(points != 0).any(axis=1)], polytope.tolerance))


def _by_previsions(model: BeliefModel) -> Pmfs:
    """Grow a hull until the model accepts all its facets (Lassez and Lassez, 1992). No larger polytope is listed."""
    gambles, points = indicator(np.eye(model.space.size, dtype=bool), exact=True), zeros((0, model.space.size), True)
    while len(gambles):
        points = np.vstack([points, model._minimise(gambles, attain=True).attaining])
        pmfs = _extreme(Pmfs(Numbers.derived(points, model._tolerance)))
        if len(pmfs) > MOST_PROJECTED or len(rows := _facets_of(pmfs, model.exact)) > 2 * MOST_PROJECTED:
            raise TooLargeError(
                f"listing a derived model stops at {MOST_PROJECTED:,} vertices or {2 * MOST_PROJECTED:,} facets. "
                "Ask it for lower, upper or explain instead: they list nothing."
            )
        gambles, points = rows[~accepts(model, rows)].exact_gains()[:MOST_PROJECTED], pmfs.exact
    return pmfs


def _rays(rows: Rows, exact: bool) -> Array:
    """The extreme rays of rows without loss. Those that rounding split apart are one."""
    require_enumerable(rows.width)
    model, rough = Constrained(rows.width, rows), bool(rows.tolerance) and rows.widening is None and not exact
    try:
        rays, _, forgave = extreme_rays(rows.halfspaces(), rows.width, in_orthant=True, rough=rough)
        if len(rays) and (not forgave or _span(rays, model)):
            return rays
    except TooLargeError:
        if rows.payoffs.carried is None:
            raise
    # Real detail as fine as rounding spoils that enumeration, but not one that merges rays only at the end.
    cone = model._sound_rows.cone
    rays = extreme_rays([Halfspace(cone.exact_row(i)[0]) for i in range(len(rows))], rows.width, in_orthant=True).rays
    fractions, exponents = np.frexp(Pmfs.of_integers(rays, 0.0).floats)
    return rays[np.sort(np.unique(np.ldexp(fractions.round(10), exponents), axis=0, return_index=True)[1])]


def _span(rays: Array, model: BeliefModel) -> bool:
    """Whether the rays give some random gambles the previsions that the model gives them."""
    probes = np.random.default_rng(0).standard_normal((PROBES, model.space.size))
    found = hull.least_products(Pmfs.of_integers(rays, 0.0).floats, probes)[0]
    return bool(np.abs(found - model._minimise(probes).values).max() < ACCURACY)


def _extreme(pmfs: Pmfs) -> Pmfs:
    """Drop repeats and points inside the hull, testing each against extreme points only (Clarkson, 1994)."""
    keys = map(bytes, pmfs.raw.floats) if pmfs.raw.originals is None else map(tuple, pmfs.exact.tolist())
    pmfs = pmfs[np.array(sorted({key: i for i, key in reversed(list(enumerate(keys)))}.values()))]
    points, (count, width) = pmfs.floats, pmfs.shape
    probes = 1 + MOST_PROBED // count
    random = np.random.default_rng(0).standard_normal((min(8 * count, 2000, probes), width))
    extreme = _clear_minimisers(pmfs, np.vstack([points.mean(axis=0) - points[:probes], random]))
    pending, suspect = ~extreme, np.zeros(count, bool)
    if not extreme.any():
        extreme[0], suspect[0] = True, count > 1
    while (pending := pending & ~extreme).any():
        separator = Separator(pmfs[extreme])
        pending[pending] = ~separator.contains(pmfs[pending])
        if not pending.any():
            break
        # What is no longer pending lies in the hull of the points found, so only these can be the next.
        found = np.zeros(count, bool)
        found[pending | extreme] = _clear_minimisers(pmfs[pending | extreme], separator.rough_gambles(pmfs[pending]))
        found &= ~extreme
        outside = np.flatnonzero(pending)
        for i in track([] if found.any() else outside[:16], None, "Finding extreme points"):
            near, products = pmfs[outside].near_least(separator.gamble(pmfs[[i]]))
            best = min(outside[near[products == products.min()]], key=lambda j: tuple(pmfs[j].exact))
            found[best], suspect[best] = True, bool(pmfs.tolerance)
        extreme |= found
    # Rounding can lift a point off a face, which makes it extreme only by less than the tolerance.
    for i in np.flatnonzero(suspect):
        extreme[i] = False
        extreme[i] = not extreme.any() or not Separator(pmfs[extreme]).contains(pmfs[[i]])[0]
    return pmfs[extreme]


def _clear_minimisers(pmfs: Pmfs, gambles: Array) -> Array:
    """The pmfs that minimise one of the gambles alone, by more than rounding explains."""
    found, margin = np.zeros(len(pmfs), bool), 8 * max(pmfs.tolerance, sum_error(2 * pmfs.shape[1]))
    for block in np.array_split(gambles, 1 + len(gambles) * len(pmfs) // (16 * hull.BLOCK_ENTRIES)):
        products = block @ pmfs.floats.T
        close = products <= (products.min(axis=1) + margin * np.abs(block).max(axis=1))[:, None]
        found[products.argmin(axis=1)[close.sum(axis=1) == 1]] = True
    return found


def facets(model: BeliefModel) -> Rows:
    """Rows that define a model's unconditional credal set, with payoffs from 0 to 1. None follows from the others."""
    return _facets_of(extreme_pmfs(model), model.exact)


def _facets_of(pmfs: Pmfs, exact: bool) -> Rows:
    width = pmfs.shape[1]
    margins = pmfs.tolerance * pmfs.floats / pmfs.floats.max(axis=1, keepdims=True)
    halfspaces = [
        Halfspace(common_denominator(pmf)[0], margin if pmfs.tolerance else None)
        for pmf, margin in zip(pmfs.exact, margins, strict=True)
    ]
    rays, lines, _ = extreme_rays(halfspaces, width, in_orthant=False, rough=bool(pmfs.tolerance) and not exact)
    gains = [gain for gain in (*(sign * line for line in lines for sign in (1, -1)), *rays) if gain.min() < 0]
    gambles, bounds = zeros((len(gains), width), exact=True), zeros(len(gains), exact=True)
    flipped = np.zeros(len(gains), bool)
    for i, gain in enumerate(gains):
        # State the bound from the side on which the gamble pays at fewer outcomes, as a person would.
        flipped[i] = (gain == gain.max()).sum() > (gain == gain.min()).sum()
        base, unit = gain.max() if flipped[i] else gain.min(), Fraction(1, gain.max() - gain.min())
        gambles[i], bounds[i] = (gain - base) * unit, -base * unit
    rows = Rows.of(Numbers.derived(gambles, pmfs.tolerance), Numbers.derived(bounds, pmfs.tolerance))
    return replace(rows, flipped=flipped)
