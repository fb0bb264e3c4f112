"""What the series of a normal limit and of a chi-square limit have in common.

Each is a formula in a few `parts`, such as the term of order 1/n in the third cumulant. The parts
are derived, and the formula is then filled with their terms, or with their values for a case.
"""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from math import prod
from typing import Any, Generic, Self, TypeAlias, TypeVar

import numpy as np
import sympy as sp
from numpy.polynomial import Polynomial as RealPolynomial

from asymptote.algebra.coefficients import m, n
from asymptote.algebra.orders import Order
from asymptote.calculus import nodes
from asymptote.calculus.language.remainders import Remainder
from asymptote.calculus.language.statistic import (
    Evaluator,
    Population,
    Statistic,
    as_statistic,
    checked_case,
    enclosed,
)
from asymptote.calculus.series.requests import Request
from asymptote.errors import ModelError, NotationError, RegimeError
from asymptote.results.conditions import covers_m, derived_for_options, symbols_in, with_values
from asymptote.results.derivation import Derivation, Step
from asymptote.results.expansion import Expansion, from_terms
from asymptote.results.partial_sums import PartialSum
from asymptote.results.proofs.worksheet import ZERO, part_symbol, times
from asymptote.results.truncated import Result
from asymptote.results.verbs import E, expand

x, z = sp.symbols("x z", real=True)
# Monomials: a multiple, a power of the point, and a power of each part.
PartProducts: TypeAlias = list[tuple[sp.Expr, int, list[int]]]
Numeric = TypeVar("Numeric")
# From a definition to its series, of either kind: values for its symbols may change the limit.
SeriesFinder: TypeAlias = Callable[[nodes.Node, Population | None, int], Any]


@dataclass(frozen=True)
class _SeriesSum(PartialSum):
    """One `formula` of a series, such as its quantile, at a `point`."""

    point: sp.Expr
    formula: str
    series_of: SeriesFinder = field(repr=False)

    def derived(self, population: Population | None, steps: int) -> PartialSum:
        if self.point.has(n, m):
            raise RegimeError(
                f"An Edgeworth series holds at a point that stays fixed as n grows, not at "
                f"{self.point}."
            )
        series: LimitSeries[Any] = self.series_of(self.statistic, population, steps)
        return series._partial_sum(self.formula, self.point)[1]

    def proof(self, population: Population | None) -> list[Step]:
        series: LimitSeries[Any] = self.series_of(self.statistic, population, self.steps)
        return series._proof(self.formula, self.point)


@dataclass(frozen=True, eq=False, repr=False)
class LimitSeries(Result, Generic[Numeric]):
    """The distribution of `standardised`, as its limit and corrections down to n^(-steps/2)."""

    standardised: Statistic
    _statistic: Statistic
    _parts: Mapping[tuple[int, int], Expansion]
    _steps: int
    _dropped: frozenset[Order]
    _series_of: SeriesFinder

    @abstractmethod
    def _products(self, formula: str) -> PartProducts:
        """The formula of that name."""

    @abstractmethod
    def _proof(self, formula: str, point: sp.Expr) -> list[Step]: ...

    @abstractmethod
    def _moment(self) -> tuple[int, Statistic]:
        """A power k that every part enters, and the mean of (1 + standardised)^k by the series."""

    @abstractmethod
    def steps(self) -> Derivation: ...

    @abstractmethod
    def _approximation(self, case: Evaluator, options: Mapping[str, Any]) -> Numeric: ...

    @property
    def _request(self) -> Request:
        return Request(Fraction(self._steps, 2))

    @property
    def remainder(self) -> Remainder:
        """The order of the error in the distribution function."""
        return self._request.remainder(self._dropped, stochastic=False)

    @cached_property
    def correction(self) -> Expansion:
        """c in P(standardised <= x) = F(x) + f(x) c, for the limit F: a polynomial in x."""
        return self._polynomial_in(x, "correction")

    @cached_property
    def quantile(self) -> Expansion:
        """The Cornish-Fisher expansion: a polynomial in z, the quantile of the limit."""
        return self._polynomial_in(z, "quantile")

    def _telling_moment(self) -> Expansion:
        """What `verify` compares, since the distribution function of counts has no series."""
        power, value = self._moment()
        terms, true = expand(value), E((1 + self.standardised) ** power)
        return from_terms(terms.polynomial, self._dropped, true, self._request)

    def _polynomial_in(self, variable: sp.Symbol, formula: str) -> Expansion:
        if variable.name in symbols_in(self._statistic.node):
            raise NotationError(
                f"The series is a polynomial in {variable}, and the statistic has a symbol of "
                "that name too. Rename that symbol."
            )
        return self._at_point(formula, variable)

    def _at_point(self, formula: str, point: sp.Expr) -> Expansion:
        terms, partial_sum = self._partial_sum(formula, point)
        # Sums are merged, so the series stands inside a plain one.
        source = enclosed(terms.source, nodes.Sum((partial_sum,)))
        request = replace(terms.request, order=self._request.order)
        return from_terms(terms.polynomial, self._dropped, source, request)

    def _multiples(self, formula: str, point: sp.Expr) -> dict[tuple[int, ...], sp.Expr]:
        """The multiple of each product of powers of the parts."""
        multiples: dict[tuple[int, ...], sp.Expr] = defaultdict(int)
        for value, degree, powers in self._products(formula):
            multiples[tuple(powers)] += value * point**degree
        return multiples

    def _by_power(self, formula: str) -> dict[int, Statistic]:
        """The multiple of each power of the point, from the lowest."""
        multiples: dict[int, dict[tuple[int, ...], sp.Expr]] = defaultdict(dict)
        for value, degree, powers in self._products(formula):
            multiples[degree][tuple(powers)] = value
        return {degree: self._filled(multiples[degree]).formula for degree in sorted(multiples)}

    def _in_symbols(self, formula: str, point: sp.Expr, letter: str) -> nodes.Node:
        """The formula with a symbol for each part, as a proof shows it."""
        symbols = [part_symbol(letter, *key).value for key in self._parts]
        terms = tuple(
            times(by=multiple * sp.Mul(*map(pow, symbols, powers)))
            for powers, multiple in self._multiples(formula, point).items()
        )
        return nodes.Sum(terms) if terms else ZERO

    def _filled(self, multiples: Mapping[tuple[int, ...], sp.Expr]) -> Expansion:
        """The sum of those multiples, as an exact expansion."""
        total = expand(enclosed(self.standardised, as_statistic(0).node))
        for counts, multiple in multiples.items():
            pairs = zip(self._parts.values(), counts, strict=True)
            total += prod(
                (part for part, count in pairs for _ in range(count)), start=expand(multiple)
            )
        return total

    def _partial_sum(self, formula: str, point: sp.Expr) -> tuple[Expansion, _SeriesSum]:
        """The terms as an exact expansion, and as a node of a definition."""
        total = self._filled(self._multiples(formula, point))
        left_out = total.request.remainder(self._dropped, stochastic=False).orders
        terms, whole = (total.formula.node,), self._statistic.node
        return total, _SeriesSum(
            terms, self._steps, left_out, whole, point, formula, self._series_of
        )

    def subs(self, values: Mapping[sp.Symbol | str, object]) -> Self:
        """The series of the statistic with values for m, `d_interest` or the user's own symbols."""
        statistic = with_values(self._statistic, values)
        series: Self = self._series_of(statistic.node, statistic.population, self._steps)
        return series

    def evaluate(self, case: Evaluator, **options: Any) -> Numeric:
        """The approximate distribution for a concrete case, with the options of `evaluate`."""
        symbols = symbols_in(self._statistic.node)
        covers = partial(covers_m, request=self._request, remainder=Remainder(tuple(self._dropped)))
        valid, options = derived_for_options(self, symbols, covers, checked_case(case), options)
        return valid._approximation(case, options)


def numbers_for(parts: list[Expansion], case: Evaluator, options: Mapping[str, Any]) -> list[float]:
    found = [case._value_of(x.polynomial, x.source, **options) for x in parts]
    if unset := sorted(map(str, sp.Tuple(*found).free_symbols)):
        raise ModelError(f"A distribution needs numbers. Give a value for {', '.join(unset)}.")
    return list(map(float, found))


def real_polynomial(products: PartProducts, values: list[float]) -> RealPolynomial:
    """The formula as a polynomial in the point, with these values for the parts."""
    coefficients = np.zeros(1 + max((degree for _, degree, _ in products), default=0))
    for value, degree, powers in products:
        coefficients[degree] += float(value) * prod(map(pow, values, powers))
    return RealPolynomial(coefficients).trim()
