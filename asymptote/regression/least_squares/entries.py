"""What a quantity holds: its general entry, as a polynomial in normal form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from math import comb

import sympy as sp

from asymptote.algebra.coefficients import ONE, as_fraction
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import power
from asymptote.algebra.terms import Kind, Label, Term
from asymptote.calculus.exact.expectation import sum_polynomial
from asymptote.errors import ExpansionError, LimitError, NotationError
from asymptote.regression.least_squares.conditions import FixedValues
from asymptote.regression.least_squares.division import reciprocal
from asymptote.regression.least_squares.linear_model import COLUMN, ROW, LinearModel

SHAPES = ("scalar", "vector", "matrix")
HIGHEST_POWER = 16
MOST_PRODUCTS = 200_000
MOST_TERMS_IN_A_POWER = 10_000
LONGEST_COEFFICIENT = 2_000


@dataclass(frozen=True)
class GeneralEntry:
    """By `rank`: a scalar, a vector's entry at ROW, or a matrix's entry at ROW and COLUMN.

    `fixed` are the values that `subs` has put into any of its parts, by name.
    """

    polynomial: Polynomial
    rank: int
    linear_model: LinearModel
    fixed: FixedValues = frozenset()

    @classmethod
    def of_identity(cls, linear_model: LinearModel) -> GeneralEntry:
        delta = Term.of([ROW]).with_vertex(COLUMN, 0)
        return cls(Polynomial.collect([(delta, ONE)]), 2, linear_model)

    def like(self, polynomial: Polynomial, *others: GeneralEntry) -> GeneralEntry:
        """What was computed from this and the `others` holds where all of them do."""
        fixed = self.fixed.union(*(other.fixed for other in others))
        return replace(self, polynomial=polynomial, fixed=fixed)

    def require(self, rank: int, use: str) -> GeneralEntry:
        if self.rank != rank:
            raise NotationError(f"{use} needs a {SHAPES[rank]}, not a {SHAPES[self.rank]}.")
        return self

    def labels(self) -> set[Label]:
        """The named observations and the axes on which it depends."""
        return {x for term, _ in self.polynomial for x in term.kinds if isinstance(x, Label)}

    def renamed(self, labels: Mapping[Kind, Kind], rank: int) -> GeneralEntry:
        """The same polynomial with other observations in the place of some."""
        monomials = (
            (term._replace(kinds=tuple(labels.get(x, x) for x in term.kinds)), value)
            for term, value in self.polynomial
        )
        return replace(self, polynomial=self.linear_model.algebra.collect(monomials), rank=rank)

    def summed(self, label: Label, rank: int) -> GeneralEntry:
        total = sum_polynomial(self.polynomial, label, (), self.linear_model.algebra)
        return replace(self, polynomial=total, rank=rank)

    def times(self, other: GeneralEntry) -> GeneralEntry:
        if len(self.polynomial) * len(other.polynomial) > MOST_PRODUCTS:
            raise LimitError(f"This product has more than {MOST_PRODUCTS:,} terms, the limit.")
        product = self.linear_model.algebra.multiply(self.polynomial, other.polynomial)
        return replace(self.like(product, other), rank=max(self.rank, other.rank))

    def raised(self, exponent: sp.Rational) -> GeneralEntry:
        self._require_small_power(exponent)
        if exponent.is_Integer and exponent >= 0:
            return reduce(
                GeneralEntry.times, [self] * int(exponent), self.like(Polynomial.constant(ONE))
            )
        if not self.polynomial:
            if exponent < 0:
                raise NotationError("There is a division by zero: the divisor is exactly 0.")
            return self
        algebra = self.linear_model.algebra
        if not self.labels():
            fraction = as_fraction(exponent)
            return self.like(algebra.collect([power(self.polynomial, fraction)]))
        if not exponent.is_Integer:
            raise ExpansionError(
                "What varies with the observation can be raised only to a whole power. "
                "Work with its square."
            )
        return self.like(reciprocal(self.polynomial, algebra)).raised(-exponent)

    def _require_small_power(self, exponent: sp.Rational) -> None:
        if abs(exponent) > HIGHEST_POWER:
            raise LimitError(f"An exponent may be at most {HIGHEST_POWER} in size, not {exponent}.")
        times = int(abs(exponent))
        digits = max((len(repr(number)) for _, number in self.polynomial), default=0)
        if times > 1 and (
            comb(len(self.polynomial) + times - 1, times) > MOST_TERMS_IN_A_POWER
            or digits * times > LONGEST_COEFFICIENT
        ):
            raise LimitError(
                f"This power passes the limit of {MOST_TERMS_IN_A_POWER:,} terms, with "
                f"coefficients of {LONGEST_COEFFICIENT:,} characters."
            )
