"""Models with closed forms, convex credal sets, combinations, stacks and entropy."""

from credal.core.stack import ModelStack
from credal.models.intervals import ProbabilityIntervals

__all__ = ["ModelStack", "ProbabilityIntervals"]
