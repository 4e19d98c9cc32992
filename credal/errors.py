"""The errors that the library raises."""

from typing import Any


class CredalError(ValueError):
    """Bad input, or a question that the model cannot answer. Every error of the library derives from it.

    ``witness`` is that of the verdict behind the error, if there is one.
    """

    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class PartialLossError(CredalError):
    """A prevision was asked of assessments that contradict each other. ``witness`` holds the losing bets."""


class SureLossError(PartialLossError):
    """No probability mass function satisfies the assessments."""


class ZeroProbabilityError(CredalError):
    """The model rules out what was observed."""


class NotPolyhedralError(CredalError):
    """Vertices or linear constraints were asked of a credal set that is not a polytope."""


class TooLargeError(CredalError):
    """The job is past a stated limit. The message names the limit and a cheaper route."""
