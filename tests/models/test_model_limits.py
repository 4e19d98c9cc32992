"""Each limit, lowered until a small job goes past it."""

import numpy as np
import pytest

import credal as cr

PMF = np.random.default_rng(0).dirichlet(np.ones(12))
INTERVALS = cr.ProbabilityIntervals(12, PMF / 2, 2 * PMF)
DERIVED = INTERVALS.given(likelihood=np.linspace(0.5, 1, 12))
BOX = cr.PBox(4, [0, 0.25, 0.5, 1], [0.375, 0.625, 0.875, 1])
BELIEF = cr.BeliefFunction(30, {frozenset(range(j, 2 * j + 2)): mass for j, mass in enumerate(PMF)})
PRODUCT = cr.strong_product(a=BOX, b=BOX)


def table(exact=False):
    return cr.LowerProbability.from_model(cr.LinearVacuous(2, [0.5, 0.5], 0.5, exact=exact))


@pytest.mark.parametrize(
    ("limit", "job", "message"),
    [
        ("capacities.MOST_OUTCOMES", table, r"2\^2 events"),
        ("capacities.MOST_ROWS", lambda: table().assessments, "bounds on events"),
        ("capacities.MOST_MASSES", lambda: table().mobius(), "have a mass"),
        ("capacities.MOST_MASSES", lambda: table(exact=True).mobius(), "have a mass"),
        ("random_sets.MOST_SHARES", lambda: (BELIEF & BELIEF).lower({0}), "members in all"),
        ("products.MOST_COMBINATIONS", lambda: PRODUCT.lower(np.arange(16)), "combinations"),
        ("products.MOST_LISTED", lambda: PRODUCT.to_credal_set().vertices, "entries"),
        ("entropy.MOST_OUTCOMES_SEARCHED", lambda: cr.lower_entropy(DERIVED), "outcomes for this kind"),
        ("entropy_boxes.MOST_ENTRIES_SEARCHED", lambda: cr.lower_entropy(INTERVALS), "steps"),
        ("entropy_boxes.MOST_PROGRAM_ENTRIES", lambda: cr.lower_entropy(DERIVED), "limit of 0"),
        ("entropy_cuts.MOST_CUTS", lambda: cr.lower_entropy(BOX.map(str)), "cuts"),
        ("entropy_cuts.MOST_ENTRIES", lambda: cr.lower_entropy(BOX.map(str)), "vertices around"),
        ("entropy_minimum.MOST_RUNS", lambda: cr.lower_entropy(BOX), "runs"),
        ("entropy_minimum.MOST_MEMBERS_SEARCHED", lambda: cr.lower_entropy(BELIEF), "members"),
        ("entropy_maximum.MOST_MEMBERS_VISITED", lambda: cr.upper_entropy(BELIEF), "did not settle"),
        ("entropy_programs.MOST_NEWTON_STEPS", lambda: cr.upper_entropy(DERIVED), "did not settle"),
        ("entropy_programs.MOST_ROUNDS", lambda: cr.upper_entropy(DERIVED), "did not settle"),
    ],
)
def test_a_job_past_a_limit_is_refused(limit, job, message, monkeypatch):
    monkeypatch.setattr(f"credal.models.{limit}", 0)
    with pytest.raises(cr.TooLargeError, match=message):
        job()
