"""Survival posteriors beside Kaplan-Meier fits, chains, flows, and comparisons."""

from fractions import Fraction
from importlib.util import find_spec

import numpy as np
from scipy import stats

from benchmarks.harness import Job, Peer
from credal.nonparametric import (
    BetaStacy,
    Chain,
    DirichletProcess,
    Empirical,
    Envelope,
    Flow,
    GammaProcess,
    ImpreciseDirichletProcess,
    Sticks,
    Uniform,
    below,
    check_chapman_kolmogorov,
)

BASE = stats.expon(scale=10)
GRID = np.linspace(0.1, 30, 100)


def lifetimes(rng, count):
    lives, ends = rng.weibull(1.3, count) * 10, rng.exponential(25, count)
    return np.minimum(lives, ends), ends < lives


def kaplan_meier(times, censored, t):
    """The peers, by name."""

    def scipy():
        return stats.ecdf(stats.CensoredData.right_censored(times, censored)).sf.evaluate(t)

    def lifelines():
        from lifelines import KaplanMeierFitter

        return KaplanMeierFitter().fit(times, ~censored).predict(t)

    return {"scipy.stats.ecdf": Peer(scipy)} | ({"lifelines": Peer(lifelines)} if find_spec("lifelines") else {})


def survival_jobs(rng, size):
    count = size(10**6, 800_000, 1_200_000)
    times, censored = lifetimes(rng, count)
    peers = kaplan_meier(times, censored, GRID)
    scipy = {"scipy.stats.ecdf": peers["scipy.stats.ecdf"]}

    def survival(prior, t=GRID, times=times):
        return lambda: prior.observe(times, censored=censored).survival(t)

    stacy, data = BetaStacy(BASE), f"{count:,} censored lifetimes"
    for name, peer in peers.items():
        target = "2x" if name == "lifelines" else "0.8x"
        yield Job(f"Beta-Stacy survival, {data}, 100 times", survival(stacy), {name: peer}, target, 1e-3)
    at_all = {"scipy.stats.ecdf": kaplan_meier(times, censored, times)["scipy.stats.ecdf"]}
    yield Job("The same, at every observed time", survival(stacy, times), at_all, "0.8x", 1e-3)
    days = np.ceil(times * 30) / 30
    tied = {"scipy.stats.ecdf": kaplan_meier(days, censored, GRID)["scipy.stats.ecdf"]}
    yield Job("The same, with heavy ties", survival(stacy, times=days), tied, "0.8x", 1e-3)
    yield Job(f"Imprecise survival, {data}", survival(ImpreciseDirichletProcess()), scipy, "0.8x", 1e-3)
    yield Job(f"Gamma-process survival, {data}", survival(GammaProcess(BASE)), scipy, "0.8x", 1e-3)
    varying = BetaStacy(BASE, precision=lambda t: 1 + t)
    yield Job(f"Survival under a varying precision, {data}", survival(varying), scipy, "0.8x", 1e-3)
    costly = BetaStacy(stats.gamma(2, scale=5), precision=lambda t: 1 + t)
    yield Job("The same, over a gamma base", survival(costly), scipy, "0.8x", 1e-3)
    fine = np.ceil(times * 1000) / 1000
    tied = {"scipy.stats.ecdf": kaplan_meier(fine, censored, GRID)["scipy.stats.ecdf"]}
    yield Job("Gamma-process survival, many tied times", survival(GammaProcess(BASE), times=fine), tied, "0.8x", 1e-3)


def band_jobs(rng, size):
    for count in (size(100, 50, 200), size(10**6, 800_000, 1_200_000)):
        times, censored = lifetimes(rng, count)
        for prior in (BetaStacy(BASE), GammaProcess(BASE), ImpreciseDirichletProcess()):
            posterior = prior.observe(times, censored=censored)
            yield Job(f"{type(prior).__name__} band, {count:,} lifetimes", lambda p=posterior: p.band(GRID))
    times, censored = lifetimes(rng, size(100, 50, 200))
    posterior = BetaStacy(BASE).observe(times, censored=censored)
    yield Job("10,000 survival curves at 100 times", lambda: posterior.sample(GRID, 10_000, rng=0))
    yield Job("Variance at 100 times", lambda: posterior.variance(GRID))
    priors = Envelope([BetaStacy(stats.expon(scale=scale)) for scale in range(1, 21)])
    yield Job("Envelope of 20 survival priors", lambda: priors.observe(times, censored=censored).survival(GRID))


def cell_jobs(rng, size):
    states, sets = size(100, 80, 120), size(20, 15, 25)
    kernels = np.triu(rng.random((sets, states, states)))
    chain = Chain(np.linspace(0, 1, states), kernels / kernels.sum(axis=2, keepdims=True))
    for each in (10, 10**9):
        name = f"Chain update, {states} states, {sets + 1} cells of {each:,} counts"
        yield Job(name, lambda n=each: chain.observe_counts([n] * (sets + 1)).masses, target="the same for both")
    betas, counts = rng.random((10_000, 2)), rng.integers(0, 100, 10_001)
    yield Job("Sticks update, 10,001 cells", lambda: Sticks(betas).observe_counts(counts).masses)
    rectangles, points = [below(corner) for corner in rng.random((size(50, 40, 60), 2))], rng.random((10_000, 2))
    plane = DirichletProcess(Uniform(2))
    name = f"Dirichlet masses of {len(rectangles)} rectangles, 10,000 points, 1,000 draws"
    yield Job(name, lambda: plane.observe(points).sample(rectangles, 1000, rng=0))
    flow, seen = Flow([below(Fraction(j, 10)) for j in range(1, 10)]), rng.choice(rng.random(100), 2000)
    population = Empirical(DirichletProcess(Uniform(), strength=20), size=size(500, 400, 600))
    yield Job("Empirical measure along 9 sets, 2,000 tied points", lambda: population.observe(seen).along(flow).masses)
    large = Empirical(DirichletProcess(Uniform(), strength=20), size=10**6).observe(rng.random(1000))
    yield Job("1,000 draws of 1,000,000 units on 9 sets", lambda: large.sample(flow.sets, 1000, rng=0))
    kernel = Empirical(Uniform(), size=30, exact=True).kernel
    yield Job(
        "Exact Chapman-Kolmogorov check, 30 units", lambda: check_chapman_kolmogorov(kernel, *flow.sets[:3], tol=0)
    )


def comparison_jobs(rng, size):
    prior, count = ImpreciseDirichletProcess(), size(100, 50, 200)
    first, second = (prior.observe(t, censored=c) for t, c in (lifetimes(rng, count), lifetimes(rng, count)))
    yield Job(f"Rank sum, {count} lifetimes each, 20,000 draws", lambda: first.rank_sum(second, rng=0).probability)
    flow, gambles = Flow(list(map(below, GRID))), rng.normal(size=(1000, len(GRID) + 1))
    yield Job("1,000 gambles on 101 cells of censored lifetimes", lambda: first.along(flow).lower(gambles))
    differences = prior.observe(rng.normal(0.1, size=count))
    yield Job(f"Signed rank, {count} pairs, 20,000 draws", lambda: differences.signed_rank(rng=0).probability)
    many = rng.normal(size=10**6)
    yield Job("Sign comparison, 1,000,000 pairs", lambda: prior.observe(many).sign().probability)


def jobs(rng, size):
    for group in (survival_jobs, band_jobs, cell_jobs, comparison_jobs):
        yield from group(rng, size)
