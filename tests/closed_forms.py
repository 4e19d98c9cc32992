"""Random closed-form models, each beside the assessments that define it."""

import itertools
from fractions import Fraction

import numpy as np

import credal as cr
from credal import Pr

KINDS = [
    "Vacuous",
    "Precise",
    "LinearVacuous",
    "PariMutuel",
    "TotalVariation",
    "ProbabilityIntervals",
    "PBox",
    "BeliefFunction",
    "Possibility",
    "LowerProbability",
]
STYLES = ["tenths", "sevenths", "tiny", "long"]


def events(k):
    return [frozenset(c) for size in range(1, k + 1) for c in itertools.combinations(range(k), size)]


def pmf(rng, k, style):
    """Fractions that floats read back as. "tiny" has masses of 1e-12, and "long" decimals of twelve digits."""
    unit = {"tenths": 10, "sevenths": 21, "tiny": 10**12, "long": 10**12}[style]
    marks = rng.choice([0, 1, 2, unit // 2, unit - 1, unit], k - 1) if style == "tiny" else rng.integers(0, unit, k - 1)
    return rng.permutation([Fraction(int(gap), unit) for gap in np.diff([0, *sorted(marks), unit])])


def definition(kind, rng, k, style):
    """The exact arguments of a model after the space, and lower bounds on events that define it."""
    p, others, share = pmf(rng, k, style), np.array([pmf(rng, k, style) for _ in range(3)]), pmf(rng, 2, style)[0]
    every = events(k)

    def mass(masses, event):
        return sum((masses[j] for j in event), Fraction(0))

    def rest(event):
        return frozenset(range(k)) - event

    if kind == "Vacuous":
        event = every[rng.integers(len(every))]
        return [event], {event: 1}
    if kind == "Precise":
        return [p], {a: mass(p, a) for a in every}
    if kind == "LinearVacuous":
        return [p, share], {a: (1 - share) * mass(p, a) for a in every}
    if kind == "PariMutuel":
        return [p, share], {a: (1 + share) * mass(p, a) - share for a in every}
    if kind == "TotalVariation":
        return [p, share], {a: mass(p, a) - share for a in every}
    if kind == "ProbabilityIntervals":
        lower, upper = others.min(axis=0) * rng.integers(0, 2, k), others.max(axis=0)
        return [lower, upper], {a: max(mass(lower, a), 1 - mass(upper, rest(a))) for a in every}
    if kind == "PBox":
        lower, upper = others.cumsum(axis=1).min(axis=0), others.cumsum(axis=1).max(axis=0)
        heads = {frozenset(range(j + 1)): lower[j] for j in range(k)}
        return [lower, upper], heads | {frozenset(range(j + 1, k)): 1 - upper[j] for j in range(k - 1)}
    if kind == "Possibility":
        p[rng.integers(k)] = Fraction(1)
        return [p], {a: 1 - max((p[j] for j in rest(a)), default=0) for a in every}
    focal = [every[i] for i in rng.permutation(len(every))[:5]]
    masses = dict(zip(focal, pmf(rng, len(focal), style), strict=True))
    beliefs = {a: sum((m for b, m in masses.items() if b <= a), Fraction(0)) for a in every}
    return [masses if kind == "BeliefFunction" else beliefs], beliefs


def in_floats(argument):
    if isinstance(argument, dict):
        return {key: float(value) for key, value in argument.items()}
    return argument if isinstance(argument, frozenset) else np.array(argument, dtype=float)


def case(kind, seed, k, style):
    """A model in floats, the same exactly, and the exact linear program of its definition."""
    arguments, bounds = definition(kind, np.random.default_rng(seed), k, style)
    program = cr.LowerPrevision(k, [Pr(set(a)) >= v for a, v in bounds.items()], exact=True)
    make = getattr(cr, kind)
    return make(k, *map(in_floats, arguments)), make(k, *arguments, exact=True), program


def gambles(rng, k):
    """Events, their negatives, and gambles with ties and with payoffs of all sizes."""
    some = rng.integers(0, 2, (8, k))
    return np.vstack(
        [some, -some, rng.integers(-3, 4, (4, k)), rng.integers(-3, 4, (4, k)) * 10 ** rng.integers(0, 10, (4, k))]
    )


def assert_accurate(model, reference, payoffs):
    """Each value is within 1e-9 of the size of its terms, so zeros are exact."""
    for gamble, value in zip(payoffs, model.lower(payoffs), strict=True):
        why = reference.explain(gamble)
        assert abs(Fraction(value) - why.value) <= np.abs(gamble).astype(object) @ why.pmf / 10**9, (gamble, value)
