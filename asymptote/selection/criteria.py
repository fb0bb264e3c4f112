"""Criteria that need one fit. Smaller is better; those of the likelihood are on the scale −2ℓ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from asymptote.models.backends.arithmetic import Array
from asymptote.selection.least_squares import HeldOut


class FitSummary(Protocol):
    """What criteria need of a fit. `rss` is None unless it is a fit by least squares."""

    n: int
    d: int
    p: int
    rss: Any

    @property
    def logliks(self) -> Array: ...
    @property
    def residuals(self) -> Array: ...
    def trace(self) -> Array: ...
    def full_cv(self) -> Array: ...
    def held_out(self, subsets: Array) -> HeldOut: ...
    def outliers(self, most: int) -> list[int]: ...
    def seconds_per_subset(self, m: int) -> float: ...


class Undefined(Exception):
    """A criterion has no value for one candidate. The message says why."""


@dataclass
class FitAmongRivals:
    """A fit among its rivals: `variance` is the known one, or the largest rival's RSS/(n − p)."""

    fit: FitSummary
    variance: Any
    alpha: float

    @cached_property
    def deviance(self) -> Any:
        return -2 * self.fit.logliks.sum(axis=-1)

    @property
    def error_variance(self) -> Any:
        if self.variance is None:
            raise Undefined("the largest candidate leaves no estimate of the variance")
        return self.variance

    def spare_rows(self, used: int) -> int:
        if self.fit.n <= used:
            raise Undefined(f"it needs more than {used} rows")
        return self.fit.n - used


def _aicc(x: FitAmongRivals) -> Any:
    return x.deviance + 2 * x.fit.d * x.fit.n / x.spare_rows(x.fit.d + 1)


OF_LIKELIHOOD: dict[str, Callable[[FitAmongRivals], Any]] = {
    "AIC": lambda x: x.deviance + 2 * x.fit.d,
    "AICc": _aicc,
    "TIC": lambda x: x.deviance + 2 * x.fit.trace(),
    "BIC": lambda x: x.deviance + x.fit.d * np.log(x.fit.n),
    "HQ": lambda x: x.deviance + 2 * x.fit.d * np.log(np.log(x.fit.n)),
}
OF_LEAST_SQUARES: dict[str, Callable[[FitAmongRivals], Any]] = {
    "FCV": lambda x: x.fit.full_cv(),
    "GCV": lambda x: x.fit.n * x.fit.rss / x.spare_rows(x.fit.p) ** 2,
    "Cp": lambda x: x.fit.rss / x.error_variance - x.fit.n + 2 * x.fit.p,
    "FPE": lambda x: x.fit.rss * (1 + x.fit.p / x.fit.n) / x.spare_rows(x.fit.p),
    "CR": lambda x: x.fit.rss + x.alpha * x.fit.p * x.error_variance,
}


def largest_variance(fits: Sequence[FitSummary]) -> Any:
    """RSS/(n − p) of the fit with most coefficients; among several, the least."""
    n, p = fits[0].n, max(fit.p for fit in fits)
    return np.min([fit.rss for fit in fits if fit.p == p], axis=0) / (n - p) if n > p else None


def zhang_alpha(n: int, m: int) -> float:
    """The α at which CR(α) imitates leave-m-out: equation 8 of Droge, with δ = m/n."""
    return (2 - m / n) / (1 - m / n)
