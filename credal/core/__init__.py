"""Spaces, gambles, assessments, the three representations, coherence and conditioning."""

from credal.core.assessments import Assessment, E, Pr
from credal.core.bayes import BayesRoot, generalised_bayes
from credal.core.credal_set import CredalSet
from credal.core.desirable import DesirableGambles
from credal.core.lower_prevision import LowerPrevision
from credal.core.model import BeliefModel
from credal.core.results import Bounds, Counterexample, Explanation, LooseBound, Loss, Verdict
from credal.core.space import Space
from credal.errors import (
    CredalError,
    NotPolyhedralError,
    PartialLossError,
    SureLossError,
    TooLargeError,
    ZeroProbabilityError,
)

__all__ = [
    "Assessment",
    "BayesRoot",
    "BeliefModel",
    "Bounds",
    "Counterexample",
    "CredalError",
    "CredalSet",
    "DesirableGambles",
    "E",
    "Explanation",
    "LooseBound",
    "Loss",
    "LowerPrevision",
    "NotPolyhedralError",
    "PartialLossError",
    "Pr",
    "Space",
    "SureLossError",
    "TooLargeError",
    "Verdict",
    "ZeroProbabilityError",
    "generalised_bayes",
]
