"""Slow, exact answers by brute force, sharing no code with the library, and random models to ask about."""

from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from hypothesis import strategies as st

import credal as cr


class Row(NamedTuple):
    gamble: list
    bound: Fraction
    given: frozenset

    @property
    def gain(self):
        return [payoff - self.bound if j in self.given else Fraction(0) for j, payoff in enumerate(self.gamble)]


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def solve(matrix):
    """Gauss-Jordan elimination on an augmented square system. None if it is singular."""
    matrix = [list(map(Fraction, row)) for row in matrix]
    for column in range(len(matrix)):
        pivot = next((i for i in range(column, len(matrix)) if matrix[i][column]), None)
        if pivot is None:
            return None
        matrix[column], matrix[pivot] = matrix[pivot], matrix[column]
        lead = matrix[column] = [entry / matrix[column][column] for entry in matrix[column]]
        for i, row in enumerate(matrix):
            if i != column and row[column]:
                matrix[i] = [a - row[column] * b for a, b in zip(row, lead, strict=True)]
    return [row[-1] for row in matrix]


def vertices(size, gains):
    """Every feasible basic solution."""
    found = set()
    for count in range(min(size, len(gains) + 1)):
        for support in combinations(range(size), count + 1):
            for tight in combinations(gains, count):
                masses = solve([[1] * (count + 2), *([*(gain[j] for j in support), 0] for gain in tight)])
                if masses and min(masses) >= 0:
                    pmf = tuple(masses[support.index(j)] if j in support else Fraction(0) for j in range(size))
                    if all(dot(gain, pmf) >= 0 for gain in gains):
                        found.add(pmf)
    return found


def mass(pmf, event):
    return sum(pmf[j] for j in event)


def regular(pmfs, gamble, event):
    return min(sum(p[j] * gamble[j] for j in event) / mass(p, event) for p in pmfs if mass(p, event))


def subsets(rows):
    return (chosen for count in range(len(rows) + 1) for chosen in combinations(rows, count))


def incurs_partial_loss(size, rows):
    """Some rows have no pmf that gives one of their events positive probability."""
    return any(
        not any(mass(p, row.given) for p in vertices(size, [row.gain for row in chosen]) for row in chosen)
        for chosen in subsets(rows)
        if chosen
    )


def natural_extension(size, rows, gamble, event):
    """The best bound from any set of rows that cannot be put to the test without the event."""
    values = []
    for chosen in subsets(rows):
        pmfs = vertices(size, [row.gain for row in chosen])
        if not any(mass(p, row.given) for p in pmfs if not mass(p, event) for row in chosen):
            values.append(regular(pmfs, gamble, event))
    return max(values)


def build(size, rows, exact=False):
    number = Fraction if exact else float
    assessments = [cr.E(list(map(number, r.gamble)), given=set(r.given)) >= number(r.bound) for r in rows]
    return cr.LowerPrevision(size, assessments, exact=exact)


def gambles(size):
    return st.lists(st.integers(-2, 3).map(Fraction), min_size=size, max_size=size)


def events(size):
    return st.frozensets(st.integers(0, size - 1), min_size=1)


def pmfs(size):
    weights = st.lists(st.integers(0, 3), min_size=size, max_size=size).filter(any)
    return weights.map(lambda counts: tuple(Fraction(count, sum(counts)) for count in counts))


@st.composite
def problems(draw, conditional=False, sound=True, size=None):
    """A size and a few rows. Bounds come from a few coarse pmfs, so ties, zeros and flat sets are common."""
    size = size or draw(st.integers(2, 4))
    members, rows = draw(st.lists(pmfs(size), min_size=1, max_size=3)), []
    for _ in range(draw(st.integers(1, 4 if conditional else 6))):
        gamble = draw(gambles(size))
        given = draw(events(size)) if conditional and draw(st.booleans()) else frozenset(range(size))
        possible = any(mass(p, given) for p in members)
        bound = regular(members if possible else [[Fraction(1)] * size], gamble, given)
        shift = draw(st.sampled_from([0, 0, 0, -1] if sound else [0, 0, -1, 1, 3]))
        rows.append(Row(gamble, bound + Fraction(shift, 4), given))
    return size, rows
