"""Checks for the exercises of the tutorials. The modules here give the answers away, so try the exercises first."""

from checks import coherence, conditioning, decisions, exchangeability, survival, symmetry, views  # noqa: F401
from checks.marking import check

__all__ = ["check"]
