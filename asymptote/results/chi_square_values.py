"""A chi-square series in numbers."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # which loads its slow parts only when they are used
from numpy.polynomial import Polynomial as RealPolynomial
from numpy.typing import ArrayLike

from asymptote.errors import ModelError
from asymptote.results.edgeworth_values import floats, probabilities, rising_range

# A noncentral series is searched for its quantiles at so many points, between these of its limit.
_GRID, _TAIL = 2000, 1e-14
# The weights add up to 1, so their sizes say how many digits a mixture loses.
_MOST_CANCELLED = 1e8


@dataclass(frozen=True, repr=False)
class ChiSquareApproximation:
    """A truncated series of chi-squares. It need not be a distribution, and warns where it is not.

    `coefficients` are A_1, A_2, A_3 and any further ones.
    """

    degrees_of_freedom: int
    noncentrality: float
    coefficients: tuple[float, ...]
    # The quantile and the corrected statistic, if the series is central.
    _polynomials: tuple[RealPolynomial, RealPolynomial] | None

    @cached_property
    def _weights(self) -> Any:
        """Of G_k, G_{k+2} and so on."""
        in_differences = RealPolynomial([24, *self.coefficients]) / 24
        weights = in_differences(RealPolynomial([-1, 1])).coef
        if np.abs(weights).sum() > _MOST_CANCELLED:
            raise ModelError(
                f"The terms of the series, with {self._named_coefficients()}, cancel to fewer than "
                "six digits. It needs a larger n, or a nearer null."
            )
        return weights

    def _mixture(self, method: str, at: Any) -> Any:
        freedom = self.degrees_of_freedom + 2 * np.arange(len(self._weights))
        law, shapes = (
            (scipy.stats.ncx2, [self.noncentrality])
            if self.noncentrality
            else (scipy.stats.chi2, [])
        )
        points = np.minimum(at, 1e15)[..., None]
        return getattr(law, method)(points, freedom, *shapes) @ self._weights

    def _checked(self, method: str, points: ArrayLike) -> Any:
        at = floats(points)
        value = self._mixture(method, at)
        is_outside = method != "pdf" and np.any((value < -1e-12) | (value > 1 + 1e-12))
        if is_outside or np.any(self._mixture("pdf", at) < 0):
            warnings.warn(
                f"The chi-square series is no distribution here: its correction, with "
                f"{self._named_coefficients()}, outweighs the limit. It needs a larger n.",
                RuntimeWarning,
                stacklevel=3,
            )
        return value

    def pdf(self, points: ArrayLike) -> Any:
        """The density."""
        return self._checked("pdf", points)

    def cdf(self, points: ArrayLike) -> Any:
        """The distribution function."""
        return self._checked("cdf", points)

    def sf(self, points: ArrayLike) -> Any:
        """The upper tail: under the null hypothesis, the p-value."""
        return self._checked("sf", points)

    def power(self, size: ArrayLike = 0.05) -> Any:
        """The chance to exceed the central chi-square's critical value for a test of this size."""
        return self._checked(
            "sf", scipy.stats.chi2.isf(probabilities(size), self.degrees_of_freedom)
        )

    def ppf(self, probability: ArrayLike) -> Any:
        """The quantile. It is refused where the quantiles would not increase."""
        level = probabilities(probability)
        if self._polynomials:
            limit = scipy.stats.chi2.ppf(level, self.degrees_of_freedom)
            return self._while_rising(self._polynomials[0], limit, "Cornish-Fisher polynomial")
        return np.vectorize(self._root, otypes=[float])(level)[()]

    def corrected(self, values: ArrayLike) -> Any:
        """Cordeiro and Ferrari's statistic for these values. It is refused once it has turned."""
        if not self._polynomials:
            raise ModelError("A statistic is corrected by its series under the null, not this one.")
        return self._while_rising(self._polynomials[1], floats(values), "corrected statistic")

    def _while_rising(self, polynomial: RealPolynomial, at: Any, name: str) -> Any:
        _, end = rising_range(polynomial)
        if not np.all((at >= 0) & (at < end)):
            raise ModelError(
                f"The {name}, with {self._named_coefficients()}, increases only for chi-square "
                f"values from 0 to {end:.4g}. Beyond that it needs a larger n."
            )
        return polynomial(at)

    def _root(self, level: float) -> float:
        ends = scipy.stats.ncx2.ppf([_TAIL, 1 - _TAIL], self.degrees_of_freedom, self.noncentrality)
        grid = np.linspace(0, np.sqrt(ends[1]), _GRID) ** 2
        crossings = np.flatnonzero(np.diff(self._mixture("cdf", grid) > level))
        if len(crossings) != 1:
            raise ModelError(
                f"The series, with {self._named_coefficients()}, does not pass {level:g} just "
                "once, so it has no quantile there. That needs a larger n."
            )
        low, high = grid[crossings[0] : crossings[0] + 2]
        return float(
            scipy.optimize.brentq(lambda x: self._mixture("cdf", x) - level, low, high, xtol=1e-300)
        )

    def _named_coefficients(self) -> str:
        return ", ".join(f"A_{j} = {x:z.4g}" for j, x in enumerate(self.coefficients, 1))

    def __repr__(self) -> str:
        shift = f", λ = {self.noncentrality:.6g}" * bool(self.noncentrality)
        return (
            f"chi-square series: k = {self.degrees_of_freedom}{shift}, {self._named_coefficients()}"
        )
