"""Counts beside listing the sequences, and the IDMM beside a global optimiser over the prior."""

import itertools

import numpy as np
from scipy import optimize, sparse, special

import credal as cr
from benchmarks.harness import Job, Peer


def by_evolution(gambles, counts, vectors, s=2):
    """Asked for nine digits too: by default it stops at two."""
    factorials, columns = special.factorial(np.arange(vectors.max() + 1)), np.arange(len(counts))

    def prevision(mean, gamble):
        alphas = counts + s * (mean + 1e-300) / (mean + 1e-300).sum()
        table = special.poch(alphas[:, None], np.arange(len(factorials))) / factorials
        weights = table[columns, vectors].prod(axis=1)
        return weights @ gamble / weights.sum()

    return [
        optimize.differential_evolution(prevision, [(0, 1)] * len(counts), (g,), rng=0, tol=1e-9, maxiter=300).fun
        for g in gambles
    ]


def by_sequences(pmfs, draws, data):
    """The lower probability that the next draw is 0, from the mass of every sequence."""
    sequences = np.array(list(itertools.product(range(3), repeat=draws)))
    keys = (draws - (sequences == 0).sum(axis=1)) * (draws + 1) + (sequences == 2).sum(axis=1)
    _, urn, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    masses = (pmfs / sizes)[:, urn] * (sequences[:, : len(data)] == data).all(axis=1)
    return [(masses @ (sequences[:, len(data)] == 0) / masses.sum(axis=1)).min()]


def updating(rng, draws, listed):
    space, data = cr.CountSpace(3, draws), rng.integers(0, 3, draws // 2)
    pmfs = rng.dirichlet(np.ones(len(space)), 10)

    def update(build):
        return lambda: [build().observe(data).next_draw().lower({0})]

    peers = {"listing sequences": Peer(lambda: by_sequences(pmfs, draws, data))} if listed else {}
    listing = update(lambda: cr.Exchangeable(cr.CredalSet(space, pmfs)))
    yield Job(f"Update {draws} draws, 10 pmfs", listing, peers, "10x" if listed else "1 s")
    if not listed:
        floors, chances = [cr.E(sparse.eye_array(len(space))) >= pmfs[0] / 2], rng.dirichlet([3, 3, 3], 10)
        for name, build in {
            "a bound on each urn": lambda: cr.Exchangeable(cr.LowerPrevision(space, floors)),
            "linear-vacuous": lambda: cr.Exchangeable(cr.LinearVacuous(space, pmfs[0], 0.1)),
            "10 multinomials": lambda: cr.multinomial(3, draws, chances),
            "10 Dirichlet priors": lambda: cr.IDMM(3).priors(draws, 2 * chances),
        }.items():
            yield Job(f"Update {draws} draws, {name}", update(build), target="1 s")


def jobs(rng, size):
    yield from updating(rng, 12, True)
    yield from updating(rng, size(100, 90, 110), False)

    counts, vectors = rng.integers(0, 4, 6), cr.CountSpace(6, 10).vectors
    observed = dict(enumerate(counts))
    central = 10 * (counts + 1 / 3) / (counts.sum() + 2)
    for name, gambles, target in [
        ("random gamble", rng.normal(size=(1, len(vectors))), "0.1 s, 10x"),
        ("20 random gambles", rng.normal(size=(20, len(vectors))), "2 s, 10x"),
        ("optimum inside the simplex", ((vectors - central) ** 2).sum(axis=1)[None], "1 s, 10x"),
        ("the same, not convex", np.abs(vectors - central).max(axis=1)[None], "1 s, 10x"),
        ("ridge of optima", (vectors[:, :3].sum(axis=1) - central[:3].sum())[None] ** 2, "1 s, 10x"),
    ]:
        peer = Peer(lambda gambles=gambles: by_evolution(gambles[:1], counts, vectors), 1 / len(gambles))
        yield Job(
            f"IDMM, 6 categories, 10 draws: {name}",
            lambda gambles=gambles: cr.IDMM(6).observe(observed).predict(10).counts.lower(gambles),
            {"differential evolution": peer},
            target,
            None,  # The optimiser may stop short of the minimum.
        )
    data, batch = rng.integers(0, 6, 10**6), rng.normal(size=(10**4, 6))
    yield Job("IDMM, 10,000 gambles after 10^15 draws", lambda: cr.IDMM(6).observe({0: 10**15}).lower(batch))
    yield Job("IDMM, credible interval after a million labels", lambda: cr.IDMM(6).observe(data).credible_interval(0))
    exact = cr.IDMM(3, exact=True).observe([0, 1])
    yield Job("IDMM, exact bound inside the simplex", lambda: exact.predict(3).counts.upper({(1, 1, 1)}))

    sequences = cr.Space(2).power(14)
    pmf = np.prod([0.3, 0.7] * np.eye(2)[np.array(list(sequences))] @ np.ones(2), axis=1)
    yield Job(
        "Recognise and represent 16,384 sequences",
        lambda: cr.Exchangeable.from_model(cr.CredalSet(sequences, [pmf])).next_draw().lower({0}),
    )
    triple = cr.multinomial(3, 3, [[0.2, 0.3, 0.5], [0.4, 0.4, 0.2]])
    yield Job("Extendability from 3 draws to 20", lambda: bool(triple.is_extendable(20)))
    yield Job("Extension from 3 draws to 20", lambda: triple.extend_to(20).next_draw().lower({0}))
