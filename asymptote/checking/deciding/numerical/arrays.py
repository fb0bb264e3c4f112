"""Arrays with named axes, whose entries are rational numbers or polynomials in the errors.

Sums, products and inverses are exact. Roots, logarithms and exponentials are rounded to 130
digits, and a number below 10^-80 counts as zero.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq, fmpq_mat

from asymptote.errors import ExpansionError
from asymptote.limits import budget

_BITS = 440
_NEGLIGIBLE = fmpq(1, 10**80)
# Negligible, but far above any error of rounding.
ALMOST_ZERO = fmpq(1, 2**300)
_LARGEST_EXPONENT = 1000
# So many entries cost about as much as one term of an expansion.
_ENTRIES_PER_TERM = 20


class NoValueError(ExpansionError):
    """The definition has no value that can be found on a design."""


class UndefinedHereError(NoValueError):
    """It has none on this design, as when a fit does not exist. Another design may do."""


@dataclass(frozen=True)
class NamedArray:
    """An axis is an index letter or an observation. Arrays broadcast by the names of their axes."""

    entries: Any
    axes: tuple[Hashable, ...] = ()

    @classmethod
    def of(cls, entries: Any, *axes: Hashable) -> NamedArray:
        """An axis that is named twice is a diagonal; if it is a letter, that is summed."""
        if not isinstance(entries, np.ndarray):  # NumPy would take a polynomial for a sequence
            entries = np.fromiter([entries], object).reshape(())
        found = cls(entries.astype(object, copy=False), axes)
        for axis in [x for x in dict.fromkeys(axes) if axes.count(x) > 1]:
            first, second = (k for k, x in enumerate(found.axes) if x == axis)
            others = tuple(x for x in found.axes if x != axis)
            found = cls(np.diagonal(found.entries, 0, first, second), (*others, axis))
            found = found.summed(axis) if isinstance(axis, str) else found
        return found

    def along(self, axes: Sequence[Hashable]) -> Any:
        """The entries with these axes, which have length 1 where this array lacks them."""
        moved = self.entries.transpose([self.axes.index(x) for x in axes if x in self.axes])
        return moved[(*(slice(None) if x in self.axes else None for x in axes), ...)]

    def _combined(self, other: NamedArray, operation: Any) -> NamedArray:
        axes = tuple(dict.fromkeys(self.axes + other.axes))
        first, second = self.along(axes), other.along(axes)
        budget().spend(prod(np.broadcast_shapes(first.shape, second.shape)) // _ENTRIES_PER_TERM)
        return NamedArray.of(operation(first, second), *axes)

    def __add__(self, other: NamedArray) -> NamedArray:
        return self._combined(other, np.add)

    def __sub__(self, other: NamedArray) -> NamedArray:
        return self._combined(other, np.subtract)

    def __mul__(self, other: NamedArray) -> NamedArray:
        """The product, summed over each letter that both have."""
        result = self._combined(other, np.multiply)
        for axis in self.axes:
            if isinstance(axis, str) and axis in other.axes:
                result = result.summed(axis)
        return result

    def summed(self, axis: Hashable) -> NamedArray:
        others = (x for x in self.axes if x != axis)
        return NamedArray.of(self.entries.sum(axis=self.axes.index(axis)), *others)

    def renamed(self, names: dict[Any, Any]) -> NamedArray:
        return NamedArray.of(self.entries, *(names.get(x, x) for x in self.axes))

    def mapped(self, function: Callable[[Any], Any]) -> NamedArray:
        return NamedArray.of(np.frompyfunc(function, 1, 1)(self.entries), *self.axes)

    def of_matrices(
        self, axes: Sequence[Hashable], kept: Sequence[int], function: Callable[[fmpq_mat], Any]
    ) -> NamedArray:
        """A function of the matrix that has the `kept` rows and columns of these two axes.

        If it gives a matrix, that is padded with zeros.
        """
        others = [x for x in self.axes if x not in axes]
        matrices, block = self.along([*others, *axes]), np.ix_(kept, kept)
        if not set(axes) <= set(self.axes):
            raise UndefinedHereError("A matrix is singular.")
        padded = np.full(matrices.shape, fmpq(0))
        scalars = np.empty(matrices.shape[:-2], dtype=object)
        for index in np.ndindex(scalars.shape):
            entries = map(as_number, matrices[index][block].flat)
            scalars[index] = found = function(fmpq_mat(len(kept), len(kept), list(entries)))
            if isinstance(found, fmpq_mat):
                padded[index][block] = found.tolist()
        if isinstance(found, fmpq_mat):
            return NamedArray.of(padded, *others, *axes)
        return NamedArray.of(scalars, *others)

    @property
    def is_zero(self) -> bool:
        return all(is_negligible(as_number(x)) for x in self.entries.flat)


def scalar(value: Any) -> NamedArray:
    return NamedArray.of(fmpq(value) if isinstance(value, int) else value)


def product(factors: Sequence[NamedArray]) -> NamedArray:
    """Each next factor is the one that leaves the fewest axes."""
    result, *rest = sorted(factors, key=lambda x: len(x.axes)) or [scalar(1)]

    def axes_left(factor: NamedArray) -> int:
        shared = (x for x in factor.axes if isinstance(x, str) and x in result.axes)
        return len({*result.axes, *factor.axes} - {*shared})

    while rest:
        result = result * rest.pop(min(range(len(rest)), key=lambda k: axes_left(rest[k])))
    return result


def is_negligible(number: fmpq) -> bool:
    return bool(abs(number) < _NEGLIGIBLE)


def as_number(entry: Any) -> fmpq:
    if isinstance(entry, fmpq | int):
        return fmpq(entry)
    terms = entry.to_dict()
    if not all(is_negligible(value) for powers, value in terms.items() if any(powers)):
        raise NoValueError("An exact expectation needs a polynomial in the responses.")
    return sum((value for powers, value in terms.items() if not any(powers)), fmpq(0))


def rounded(number: Any) -> fmpq:
    return fmpq((as_number(number) * 2**_BITS).floor(), 2**_BITS)


def shortened(entry: Any) -> Any:
    """A long fraction, rounded so that sums with it stay quick."""
    if isinstance(entry, fmpq) and entry.q.bit_length() > _BITS:
        scale = fmpq(2) ** (_BITS + entry.q.bit_length() - entry.p.bit_length())
        return (entry * scale).floor() / scale
    if isinstance(entry, fmpq | int):
        return entry
    return entry.context().from_dict({powers: shortened(x) for powers, x in entry.terms()})


def elementary(name: str, entry: Any) -> Any:
    """log, exp or lgamma."""
    if hasattr(entry, "logarithm"):  # a series
        if name != "log":
            raise NoValueError(f"The limit of {name} is not known in numbers.")
        return entry.logarithm()
    number = as_number(entry)
    if abs(number) > _LARGEST_EXPONENT if name == "exp" else number < ALMOST_ZERO / 2**40:
        raise UndefinedHereError(f"The argument of {name} is out of range.")
    return in_full_precision(getattr(arb, name), number)


@lru_cache(maxsize=4096)
def in_full_precision(function: Callable[[arb], arb | None], number: fmpq) -> fmpq:
    with ctx.workprec(_BITS):
        found = function(arb(number))
        if found is None or not found.is_finite():
            raise UndefinedHereError("The argument of a function is out of range.")
        mantissa, exponent = found.mid().man_exp()
    return fmpq(mantissa) * fmpq(2) ** int(exponent)


def power(entry: Any, exponent: Fraction) -> Any:
    if hasattr(entry, "raised"):  # a series
        return entry.raised(exponent)
    if exponent.denominator == 1 and exponent >= 0:
        return entry ** int(exponent)
    if is_negligible(number := as_number(entry)):
        if exponent < 0:
            raise UndefinedHereError("There is a division by zero.")
        return fmpq(0)
    if exponent.denominator == 1:
        return number ** int(exponent)
    return elementary("exp", elementary("log", number) * exponent.numerator / exponent.denominator)


def is_negative_definite(symmetric: fmpq_mat) -> bool:
    """By Descartes' rule of signs."""
    return all(x > 0 for x in symmetric.charpoly().coeffs())


def inverse(matrix: fmpq_mat) -> fmpq_mat:
    try:
        found = matrix.inv()
    except ZeroDivisionError:
        raise UndefinedHereError("A matrix is singular.") from None
    if any(abs(x) * _NEGLIGIBLE > 1 for x in found.entries()):
        raise UndefinedHereError("A matrix is singular.")
    return found
