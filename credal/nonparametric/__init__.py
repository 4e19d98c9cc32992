"""Random probability measures that are Markov along increasing sets (Balan, 2004), and sets of them."""

from credal.nonparametric.bases import Uniform
from credal.nonparametric.beta import Beta
from credal.nonparametric.chain import Chain
from credal.nonparametric.comparisons import Comparison
from credal.nonparametric.dirichlet import DirichletProcess
from credal.nonparametric.empirical import Empirical
from credal.nonparametric.envelope import Envelope
from credal.nonparametric.flows import Flow
from credal.nonparametric.imprecise import ImpreciseDirichletProcess
from credal.nonparametric.neutral import BetaStacy, GammaProcess
from credal.nonparametric.regions import Region, below
from credal.nonparametric.sticks import Sticks
from credal.nonparametric.transitions import check_chapman_kolmogorov

__all__ = [
    "Beta",
    "BetaStacy",
    "Chain",
    "Comparison",
    "DirichletProcess",
    "Empirical",
    "Envelope",
    "Flow",
    "GammaProcess",
    "ImpreciseDirichletProcess",
    "Region",
    "Sticks",
    "Uniform",
    "below",
    "check_chapman_kolmogorov",
]
