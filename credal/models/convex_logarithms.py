"""The barrier of each kind of cone, as minus the sum of the logarithms of some concave functions, its rooms."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from credal.solvers.arrays import Array

Lines = tuple[Any, Array]
"""Rows of a sparse matrix: their entries and their columns, which run along the last axis."""


class Terms(NamedTuple):
    """The rooms, the gradients of their logarithms, and lines whose squares add up to the rest of the Hessian."""

    rooms: list[Array]
    gradients: list[Lines]
    curvature: list[Lines]


def _orthant(slacks: Array, rows: Array) -> Terms:
    return Terms([slacks[rows]], [(1 / slacks[rows], rows)], [])


def _exponential(slacks: Array, rows: Array) -> Terms:
    """``y * log(z / y) >= x``."""
    x, y, z = np.hsplit(slacks[rows], 3)
    room = y * (logarithm := np.log(z / y)) - x
    gradient = np.hstack([-np.ones_like(x), logarithm - 1, y / z]) / room
    return Terms([room], [(gradient, rows)], [(np.sqrt(y / room) * np.hstack([1 / y, -1 / z]), rows[:, 1:])])


def _rotated(slacks: Array, rows: Array) -> Terms:
    """``u * v >= sum(w**2)``."""
    u, v, w = np.hsplit(slacks[rows], [1, 2])
    room = u - (ratio := (w**2).sum(axis=1, keepdims=True) / v)
    gradient = np.hstack([np.ones_like(u), ratio / v, -2 * w / v]) / room
    bends = np.sqrt(2 / v / room)[..., None] * np.stack([np.ones_like(w), -w / v], axis=2)
    pairs = np.stack(np.broadcast_arrays(rows[:, 2:], rows[:, 1:2]), axis=2)
    return Terms([room], [(gradient, rows)], [(bends, pairs)])


def _power(powers: Array, slacks: Array, rows: Array) -> Terms:
    """``prod(x**powers) >= abs(z)``."""
    x, z = np.hsplit(slacks[rows], [len(powers)])
    mean = np.prod(x**powers, axis=1, keepdims=True)
    gradients = [(np.hstack([mean * powers / x, np.full_like(z, s)]) / (mean + s * z), rows) for s in (1, -1)]
    weights = np.sqrt(mean * powers * (1 / (mean + z) + 1 / (mean - z)))
    bends = weights[..., None] * (np.eye(len(powers)) - powers) / x[:, None]
    return Terms([mean + z, mean - z], gradients, [(bends, rows[:, None, :-1])])


def _semidefinite(basis: Array, slacks: Array, rows: Array) -> Terms:
    values, vectors = np.linalg.eigh(np.tensordot(slacks[rows], basis, 1))
    scaled, (i, j) = vectors / np.sqrt(values)[:, None], np.triu_indices(basis.shape[1], 1)
    turned = np.einsum("nai,dab,nbj->nijd", scaled, basis, scaled, optimize=True)
    return Terms(
        [values], [(np.einsum("niid->nid", turned), rows[:, None])], [(2**0.5 * turned[:, i, j], rows[:, None])]
    )


def logarithms(kind: str, size: int, arguments: tuple[Any, ...]) -> tuple[Callable[[Array, Array], Terms], Any, slice]:
    """For a kind of cone: its terms, a point inside it, and which of its rows must also be positive."""
    if kind == "NonnegativeConeT":
        return _orthant, [1], slice(0)
    if kind == "ExponentialConeT":
        return _exponential, [-1, 1, 1], slice(1, 3)
    if kind == "SecondOrderConeT":
        return _rotated, np.arange(size) < 2, slice(1, 2)
    if kind == "PSDTriangleConeT":
        j, i = np.tril_indices(arguments[0])
        basis = np.zeros((size, *arguments * 2))
        basis[range(size), i, j] = basis[range(size), j, i] = np.where(i == j, 1, 0.5**0.5)
        return partial(_semidefinite, basis), i == j, slice(0)
    powers = [arguments[0], 1 - arguments[0]] if kind == "PowerConeT" else arguments[0]
    return partial(_power, np.array(powers)), np.arange(size) < size - 1, slice(size - 1)
