"""Why a monoid has no invariant pmf."""

import numpy as np

from credal.solvers.arrays import Array


def losing_exchanges(generators: Array) -> Array:
    """Gambles ``f``, one per generator ``T``, whose ``f - f[T]`` sum to a sure loss. There must be no class."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, eye_array, hstack

    count, size = generators.shape
    moves = (csr_array((np.ones(size), (np.arange(size), images)), (size, size)) for images in generators)
    exchanges = hstack([eye_array(size) - move for move in moves])
    return np.asarray(linprog(np.ones(count * size), exchanges, -np.ones(size)).x.reshape(count, size))
