"""A long table bounds every row by all others, so the rows that add nothing are dropped first."""

import numpy as np

from credal.core.coherence import loose_rows
from credal.core.constrained import Constrained
from credal.core.rows import Rows
from credal.errors import TooLargeError
from credal.solvers.arrays import ACCURACY, Array
from credal.solvers.progress import slices, track

LONG = 1000
"""Rows from which a table is thinned, if it also has twenty times as many as outcomes and events."""
MOST_WORK = 3 * 10**10


class _Part(Constrained):
    """Some rows of a model without loss, with the forgiveness of them all."""

    def __init__(self, whole: Constrained, kept: Array) -> None:
        super().__init__(whole.space, whole._sound_rows[kept], whole.exact)
        self._whole = whole

    @property
    def _tolerance(self) -> float:
        return self._whole._tolerance

    def implies(self, rows: Rows) -> Array:
        """For each row, whether natural extension gives its bound. Rounding is not forgiven: no answer may move."""
        implied = np.zeros(len(rows), bool)
        for given in np.unique(rows.given):
            model, group = self.given(rows.events[given]) if given else self, np.flatnonzero(rows.given == given)
            for at in slices(len(group), 1 + 2**18 // rows.width):
                gains, terms = (part := rows[group[at]]).gains()
                least = model._minimise(gains).values
                signs, tied = least > 0, np.abs(least) <= 2 * ACCURACY * terms.max(axis=1) + 1e-290
                if tied.any():
                    signs[tied] = model._minimise(part[tied].exact_gains()).values >= 0
                implied[group[at]] = signs
        return implied


def thinned(model: Constrained, rows: Array, gambles: int) -> Constrained:
    """A model with the same previsions, conditional ones too. The given rows imply all; `gambles` will be bounded."""
    if len(model._rows) < max(LONG, 20 * (model.space.size + len(model._rows.events))):
        return model
    # In a random order, few rows of each batch cut the credal set of those before.
    order = np.random.default_rng(0).permutation(rows)
    kept, *batches = np.split(order, [2**n for n in range(7, len(order).bit_length())])
    for batch in track(batches, len(batches), "Thinning"):
        kept = np.union1d(kept, batch[~_Part(model, kept).implies(model._sound_rows[batch])])
        part = _Part(model, kept)
        kept = np.delete(kept, [i for i, _ in loose_rows(part, part._rows)])
        if gambles * len(kept) * model.space.size > MOST_WORK:
            raise TooLargeError(
                f"bounding {gambles:,} rows by {len(kept):,} or more assessments on {model.space.size:,} outcomes goes "
                f"past the limit of {MOST_WORK:,} steps. In Python, ask read_table(...).model just what you need."
            )
    return _Part(model, kept)
