"""The command bounds every row by all others. Loose rows add nothing to that, so a long table drops them first."""

import numpy as np

from credal.core.coherence import loose_rows
from credal.core.constrained import Constrained
from credal.errors import TooLargeError
from credal.solvers.arrays import ACCURACY, Array
from credal.solvers.progress import slices

LONG = 5000
SAMPLE = 24
MOST_WORK = 10**11


class Part(Constrained):
    """Some rows of a model without loss, with the forgiveness of them all."""

    def __init__(self, whole: Constrained, kept: Array) -> None:
        super().__init__(whole.space, whole._sound_rows[kept], whole.exact)
        self.whole, self.kept = whole, kept

    @property
    def _tolerance(self) -> float:
        return self.whole._tolerance

    def not_loose(self, rows: Array) -> Array:
        """Those of some rows of the whole that this part does not tighten."""
        return np.delete(rows, [i for i, _ in loose_rows(self, self.whole._rows[rows])])


def is_long(model: Constrained) -> bool:
    return len(model._rows) >= max(LONG, 20 * (model.space.size + len(model._rows.events)))


def tight_part(model: Constrained, rows: Array) -> Part:
    """The tight ones among rows that imply all. They have the same natural extension."""
    # In a random order, the rows so far leave ever fewer of the next tight.
    order, part, found = np.random.default_rng(0).permutation(rows), Part(model, rows[:0]), []
    if len(rows) ** 2 * model.space.size > 4 * MOST_WORK and not model._layered:
        # A sample shows at once if most are tight. A quarter of its share is surely no overestimate.
        gains, terms = model._rows[order[:SAMPLE]].gains()
        if (tight := int(np.sum(model._minimise(gains).values <= ACCURACY * terms.max(axis=1)))) > SAMPLE // 2:
            _require_few(len(rows), len(rows) * tight // (4 * SAMPLE), model.space.size)
    for at in slices(len(order), min(1 + len(order) // 16, 1024), "Thinning"):
        found.append(part.not_loose(order[at]))
        if sum(map(len, found)) > len(part.kept) or at.stop == len(order):
            grown = Part(model, np.sort(np.concatenate([part.kept, *found])))
            part, found = Part(model, grown.not_loose(grown.kept)), []
            _require_few(len(rows), len(part.kept), model.space.size)
    return part


def _require_few(bounds: int, tight: int, outcomes: int) -> None:
    if bounds * tight * outcomes > MOST_WORK:
        raise TooLargeError(
            f"{bounds:,} bounds x {tight:,} or more tight ones x {outcomes:,} outcomes go past the limit of "
            f"{MOST_WORK:,} steps. In Python, ask read_table(...).model just what you need."
        )
