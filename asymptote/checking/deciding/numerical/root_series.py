"""A number as a truncated series in t = n^{-1/2}, whose coefficients are polynomials."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import fmpq

from asymptote.checking.deciding.numerical import arrays
from asymptote.checking.deciding.numerical.arrays import NoValueError


class TooShortError(NoValueError):
    """All the terms that are known have cancelled."""


def is_nothing(coefficient: Any) -> bool:
    if isinstance(coefficient, fmpq | int):
        return arrays.is_negligible(fmpq(coefficient))
    values = (coefficient.coefficient(k) for k in range(len(coefficient)))
    return all(map(arrays.is_negligible, values))


@dataclass(frozen=True)
class RootSeries:
    """Its `terms` multiply the powers of t from the `first` on. A plain number is exact."""

    first: int
    terms: tuple[Any, ...]

    @classmethod
    def of(cls, first: int, terms: list[Any]) -> RootSeries:
        start = next((k for k, x in enumerate(terms) if not is_nothing(x)), len(terms))
        return cls(first + start, tuple(terms[start:]))

    @property
    def end(self) -> int:
        return self.first + len(self.terms)

    def __add__(self, other: Any) -> RootSeries:
        if not isinstance(other, RootSeries):
            if other == 0 or self.end <= 0:
                return self
            other = RootSeries(0, (other, *[fmpq(0)] * (self.end - 1)))
        end = min(self.end, other.end)
        first = min(self.first, other.first, end)
        return RootSeries.of(
            first, [term_at(self, k) + term_at(other, k) for k in range(first, end)]
        )

    def __mul__(self, other: Any) -> Any:
        if not isinstance(other, RootSeries):
            return RootSeries(self.first, tuple(x * other for x in self.terms)) if other else other
        count = min(len(self.terms), len(other.terms))
        pairs = (zip(self.terms[: k + 1], other.terms[k::-1], strict=True) for k in range(count))
        return RootSeries(self.first + other.first, tuple(sum(a * b for a, b in x) for x in pairs))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> Any:
        return self + other * -1

    def raised(self, exponent: Fraction) -> Any:
        """By the binomial series, unless the exponent is a positive whole number."""
        found: Any = fmpq(1)
        if exponent.denominator == 1 and exponent >= 0:
            for _ in range(int(exponent)):
                found = self * found
            return found
        if (first := self.first * exponent).denominator > 1:
            raise NoValueError("Expected a whole power of the root of n.")
        leading, rest = self._binomial_series(exponent)
        found = rest * fmpq(*exponent.as_integer_ratio()) + found
        return shifted(found * arrays.power(leading, exponent), int(first), len(self.terms))

    def logarithm(self) -> Any:
        if self.first:
            raise NoValueError("Expected the logarithm of what tends to a positive number.")
        leading, rest = self._binomial_series(Fraction(0))
        return rest + arrays.elementary("log", leading)

    def _binomial_series(self, exponent: Fraction) -> tuple[fmpq, Any]:
        """The leading coefficient, and (x^a - 1)/a for the ratio x to the leading term."""
        leading = arrays.as_number(term_at(self, self.first))
        found = term = step = RootSeries(0, self.terms) * (1 / leading) - fmpq(1)
        for k in range(1, len(self.terms)):
            term = step * term * fmpq(*((exponent - k) / (k + 1)).as_integer_ratio())
            found = found + term
        return leading, found


def term_at(value: Any, power: int) -> Any:
    if not isinstance(value, RootSeries):
        return value if power == 0 else fmpq(0)
    if power >= value.end:
        raise TooShortError("More terms of a limit are needed.")
    return value.terms[power - value.first] if power >= value.first else fmpq(0)


def first_power(value: Any) -> int | None:
    """None if it is exactly zero."""
    return value.first if isinstance(value, RootSeries) else None if is_nothing(value) else 0


def shifted(value: Any, power: int, length: int) -> Any:
    """Times a power of t. An exact value then has `length` terms."""
    if isinstance(value, RootSeries):
        return RootSeries(value.first + power, value.terms)
    return fmpq(0) if is_nothing(value) else RootSeries(power, (value, *[fmpq(0)] * (length - 1)))
