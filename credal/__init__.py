"""Imprecise probability on finite spaces: state beliefs as bounds, check them, and compute what follows."""

from importlib import import_module
from types import ModuleType

from credal import decisions, exchangeability, models, symmetry, table
from credal.core.assessments import Assessment, E, Pr
from credal.core.bayes import BayesRoot, generalised_bayes
from credal.core.credal_set import CredalSet
from credal.core.desirable import DesirableGambles
from credal.core.lower_prevision import LowerPrevision
from credal.core.model import BeliefModel
from credal.core.results import Bounds, Counterexample, Explanation, LooseBound, Loss, Verdict
from credal.core.space import Space
from credal.decisions import *  # noqa: F403
from credal.errors import (
    CredalError,
    NotPolyhedralError,
    PartialLossError,
    SureLossError,
    TooLargeError,
    ZeroProbabilityError,
)
from credal.exchangeability import *  # noqa: F403
from credal.models import *  # noqa: F403
from credal.symmetry import *  # noqa: F403
from credal.table import *  # noqa: F403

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
__all__ += decisions.__all__
__all__ += exchangeability.__all__
__all__ += models.__all__
__all__ += symmetry.__all__
__all__ += table.__all__


def __getattr__(name: str) -> ModuleType:
    """Load the two subpackages that keep their own namespace on first use."""
    if name in ("nonparametric", "plot"):
        return import_module(f"credal.{name}")
    raise AttributeError(f"module 'credal' has no attribute {name!r}")
