"""Models with closed forms, convex credal sets, combinations, stacks and entropy."""

from credal.core.stack import ModelStack
from credal.models.combining import marginal_extension, mixture
from credal.models.convex import ConvexCredalSet
from credal.models.cumulative import PBox, Possibility
from credal.models.entropy import lower_entropy, upper_entropy
from credal.models.intervals import ProbabilityIntervals
from credal.models.lower_probability import LowerProbability
from credal.models.neighbourhoods import LinearVacuous, PariMutuel, Precise, TotalVariation, Vacuous
from credal.models.products import strong_product
from credal.models.random_sets import BeliefFunction

__all__ = [
    "BeliefFunction",
    "ConvexCredalSet",
    "LinearVacuous",
    "LowerProbability",
    "ModelStack",
    "PBox",
    "PariMutuel",
    "Possibility",
    "Precise",
    "ProbabilityIntervals",
    "TotalVariation",
    "Vacuous",
    "lower_entropy",
    "marginal_extension",
    "mixture",
    "strong_product",
    "upper_entropy",
]
