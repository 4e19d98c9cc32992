"""Beliefs as a convex set of probability mass functions."""

from typing import TYPE_CHECKING, Any

import numpy as np

from credal.core.gambles import as_pmf, as_rows
from credal.core.geometry import extreme_pmfs
from credal.core.membership import Separator
from credal.core.model import BeliefModel
from credal.core.numbers import Numbers, present
from credal.core.pmfs import Pmfs
from credal.core.report import Report
from credal.core.results import outcome_table
from credal.core.space import SpaceLike
from credal.errors import CredalError
from credal.solvers import hull
from credal.solvers.arrays import Array, is_exact
from credal.solvers.caching import cached_property
from credal.solvers.cone import Minimum

if TYPE_CHECKING:
    from credal.core.stack import ModelStack


class CredalSet(BeliefModel):
    """The convex hull of some probability mass functions (Levi, 1980).

    Parameters
    ----------
    space : Space, list of labels, or int
    pmfs : list of mass functions, or array of shape (n, k)
        Each sums to one, exactly or within the rounding of floats.
    exact : bool
        Answer in fractions.

    Examples
    --------
    >>> coin = CredalSet(["heads", "tails"], [[0.4, 0.6], [0.5, 0.5], [0.7, 0.3]])
    >>> coin.vertices
    array([[0.4, 0.6],
           [0.7, 0.3]])
    >>> [0.6, 0.4] in coin
    True
    """

    def __init__(self, space: SpaceLike, pmfs: Any, *, exact: bool = False) -> None:
        super().__init__(space, exact)
        if not isinstance(pmfs, Pmfs):
            pmfs = Pmfs.checked(as_rows(self.space, pmfs, "pmf"), "pmf {}".format)
        if not len(pmfs):
            raise CredalError("a credal set needs at least one pmf.")
        self._pmfs: Pmfs = pmfs

    @staticmethod
    def stack(space: SpaceLike, pmfs: Any, *, exact: bool = False) -> "ModelStack":
        """One credal set for each instance, from an ensemble's pmfs of shape ``(instances, members, k)``.

        Examples
        --------
        >>> CredalSet.stack(2, [[[0.9, 0.1], [0.8, 0.2]], [[0.3, 0.7], [0.6, 0.4]]]).lower({0})
        array([0.8, 0.3])
        """
        from credal.core.stack import PmfStack

        return PmfStack.of(space, pmfs, exact)

    @cached_property
    def _vertices(self) -> Pmfs:
        return extreme_pmfs(self)

    @cached_property
    def _separator(self) -> Separator:
        return Separator(self)

    @property
    def vertices(self) -> Array:
        """The extreme points, one per row."""
        return present(self._vertices.exact if self.exact else self._vertices.floats, self.exact)

    def __contains__(self, pmf: Any) -> bool:
        """Whether a mass function belongs to the credal set."""
        pmfs = as_pmf(self.space, pmf)[None]
        return bool(self.avoids_sure_loss()) and bool(self._separator.contains(pmfs)[0])

    @property
    def _tolerance(self) -> float:
        return self._pmfs.tolerance

    def _stated_pmfs(self) -> Pmfs | None:
        return self._pmfs

    def _minimise(self, gambles: Array, attain: bool = False) -> Minimum:
        if is_exact(gambles):
            return _least_exactly(self._pmfs, gambles)
        return _least(self._pmfs.floats, gambles, attain)

    def _minimise_given(self, gambles: Array, likelihood: Numbers, attain: bool = False) -> Minimum:
        # Products that underflow are negligible, unless they are all that a pmf gives the observation.
        chances, possible = self._pmfs.floats @ likelihood.floats, self._pmfs.floats @ (likelihood.floats > 0) > 0
        if not is_exact(gambles) and chances[possible].min() > 1e-200:
            return _least(hull.conditioned(self._pmfs.floats, likelihood.floats), gambles, attain)
        posteriors = Pmfs(Numbers.derived(hull.conditioned(self._pmfs.exact, likelihood.exact)))
        return _least_exactly(posteriors, gambles) if is_exact(gambles) else _least(posteriors.floats, gambles, attain)

    def to_credal_set(self) -> "CredalSet":
        return self

    def _report(self) -> Report:
        pmfs = self._pmfs.exact if self.exact else self._pmfs.floats
        return [repr(self), outcome_table(self.space, [(f"pmf {i}", pmf) for i, pmf in enumerate(pmfs)])]


def _least(points: Array, gambles: Array, attain: bool) -> Minimum:
    values, chosen = hull.least_products(points, gambles, attain)
    return Minimum(values, points[chosen] if attain else None)


def _least_exactly(pmfs: Pmfs, gambles: Array) -> Minimum:
    chosen = np.array([near[products.argmin()] for near, products in map(pmfs.near_least, gambles)], np.intp)
    attaining = pmfs[chosen].exact
    return Minimum((attaining * gambles).sum(axis=1), attaining)
