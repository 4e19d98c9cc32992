"""The Beta distribution, with its two degenerate ends."""

from typing import Any, NamedTuple

import numpy as np

from credal.core.numbers import Numbers, show
from credal.errors import CredalError
from credal.nonparametric.inputs import like
from credal.solvers.arrays import Array

_STIRLING = (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_LARGE = 10


class Beta(NamedTuple):
    """A Beta distribution. ``Beta(0, b)`` is the point 0, and ``Beta(a, 0)`` the point 1 (Ferguson, 1973).

    Examples
    --------
    >>> law = Beta(1, 3)
    >>> law.mean(), law.var(), law.cdf(0.5)
    (0.25, 0.0375, 0.875)
    """

    a: Any
    b: Any

    def _floats(self) -> Array:
        return as_betas([self]).floats[0]  # type: ignore[no-any-return]

    def mean(self) -> Any:
        """The expectation: a fraction if the parameters are."""
        return self.a / (self.a + self.b) if self._floats()[1] else self.a * 0 + 1

    def var(self) -> Any:
        """The variance."""
        total = self.a + self.b
        return self.mean() * (self.b / total) / (total + 1) if self._floats()[1] else self.a * 0

    def cdf(self, x: Any) -> Any:
        """The probability of at most `x`, for a number or an array."""
        from scipy.special import betainc

        (a, b), values = self._floats(), Numbers.of(x, "x").floats
        return like(betainc(a, b, values.clip(0, 1)) if a and b else (values >= (b == 0)) * 1.0, values)

    def ppf(self, q: Any) -> Any:
        """The quantile at probability `q`, for a number or an array."""
        levels = Numbers.of(q, "q").floats
        if ((levels < 0) | (levels > 1)).any():
            raise CredalError("q is a probability, between 0 and 1.")
        return like(quantile(*self._floats(), levels), levels)  # type: ignore[call-arg]


def as_betas(betas: Any) -> Numbers:
    """Checked parameters, of shape (k, 2)."""
    numbers = Numbers.of(betas if len(betas) else np.zeros((0, 2)), "the Beta parameters")
    if numbers.shape[1:] != (2,):
        raise CredalError(f"each Beta has two parameters, as in Beta(1, 2), but these have shape {numbers.shape}.")
    if numbers.floats.min(initial=0) < 0:
        raise CredalError(f"a Beta cannot have the negative parameter {show(numbers.floats.min())}.")
    return numbers


def _degenerate(a: Array, b: Array, proper: Any) -> Array:
    """Apply a function of positive parameters, and put the points 0 and 1 in where one is zero."""
    return np.where(b == 0, 1.0, np.where(a == 0, 0.0, proper(np.where(a == 0, 1, a), np.where(b == 0, 1, b))))


def quantile(a: Array, b: Array, q: Any) -> Array:
    """Quantiles of Betas."""
    from scipy.special import betaincinv

    return _degenerate(a, b, lambda a, b: betaincinv(a, b, q))


def draw(a: Array, b: Array, draws: int, rng: np.random.Generator) -> Array:
    """Independent Betas, one column for each."""
    return _degenerate(a, b, lambda a, b: rng.beta(a, b, (draws, a.shape[-1])))


def log_moment(a: Array, b: Array, z: Array) -> Array:
    """The logarithm of ``E Beta(a, b)**z``, for ``a > 0`` and real or complex `z` in the right half-plane."""
    from scipy.special import log1p

    # The leading terms of the four log-gammas are cancelled by hand: they would leave no digits at large counts.
    total, shifted = a + b, a + z
    end = total + z
    leading = (a - 0.5) * log1p(z / end * (b / a)) - z * log1p(b / shifted) - b * log1p(z / total)
    return np.asarray(leading + (_remainder(shifted) - _remainder(end)) + (_remainder(total) - _remainder(a)))


def _remainder(x: Array) -> Array:
    """What Stirling's formula leaves of the log-gamma function."""
    from scipy.special import loggamma

    small = np.abs(x) < _LARGE
    inverse = 1 / np.where(small, _LARGE, x)
    terms = _STIRLING[-2:] if x.real.min(initial=np.inf) > 500 else _STIRLING
    values = inverse * np.polyval(terms, inverse * inverse)
    few = x[small]
    values[small] = loggamma(few) - (few - 0.5) * np.log(few) + few - np.log(2 * np.pi) / 2
    return np.asarray(values)


def log_moment_slope(a: Array, z: Array) -> Array:
    """The derivative of `log_moment` in `b` at zero: ``digamma(a) - digamma(a + z)``."""
    from scipy.special import digamma, log1p

    def remainder(x: Array) -> Array:
        inverse = 1 / np.where(np.abs(x) < _LARGE, _LARGE, x)
        series = np.polyval(np.multiply(_STIRLING, range(13, 0, -2)), inverse * inverse)
        return np.where(np.abs(x) < _LARGE, np.log(x) - digamma(x), inverse * (0.5 + inverse * series))

    return np.asarray(remainder(a + z) - remainder(a) - log1p(z / a))
