"""The result that users hold: some terms, and a remainder."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import sympy as sp

from asymptote.algebra.coefficients import as_fraction, d_interest, m
from asymptote.algebra.orders import Order
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.regimes import Regime
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.exact.identities import centring, likelihood_algebra
from asymptote.calculus.exact.normal_form import is_polynomial
from asymptote.calculus.language.remainders import Remainder
from asymptote.calculus.language.scalars import scalar_value, substituted, substitution
from asymptote.calculus.language.statistic import (
    Evaluator,
    Form,
    FormMaker,
    Statistic,
    as_statistic,
    checked_case,
    checked_family,
    enclosed,
    is_operand,
    shared_population,
)
from asymptote.calculus.language.term_lists import ExpansionTerms
from asymptote.calculus.series.logarithms import orders_with_logs
from asymptote.calculus.series.requests import Request
from asymptote.errors import ExpansionError, ModelError, NotationError, PoleError
from asymptote.printing.boxes import Box, sum_of
from asymptote.printing.display import LabelledFormula, PageLimits
from asymptote.printing.formulas import definition_of
from asymptote.printing.names import Abbreviation, in_names, name_box
from asymptote.printing.presentation import Presentation
from asymptote.printing.schools import Style, notation_named
from asymptote.printing.short_form import MOST_TERMS_TO_SHORTEN
from asymptote.results.conditions import (
    derived_for_options,
    interest_count,
    symbols_in,
    with_values,
)
from asymptote.results.derivation import Derivation
from asymptote.results.naming import NameDefinitions, ResultName, require_unused
from asymptote.results.partial_sums import terms_with_series
from asymptote.results.proofs.plan import proof_of
from asymptote.results.substitution import common_root, with_interest
from asymptote.results.truncated import TruncatedResult


@dataclass(frozen=True, eq=False, repr=False)
class Expansion(TruncatedResult):
    """The leading terms of `source`, and the `remainder`. `expand`, `E` and `cumulant` make one.

    A verb that is applied to an expansion works on its source. `==` compares the terms, after
    expanding a statistic to the same order.

    >>> optimism = derive("optimism")
    >>> optimism.terms[0].coefficient, optimism.remainder
    (1, O(1/n))
    """

    polynomial: Polynomial
    remainder: Remainder
    source: Statistic
    request: Request
    _names: tuple[ResultName, ...] = ()

    @property
    def assumptions(self) -> Assumptions:
        """Those of the sample under which it was derived."""
        return self.source.assumptions

    @property
    def order(self) -> Fraction | None:
        """Terms are kept down to n^-order; None if nothing was cut."""
        return self.request.order

    @property
    def regime(self) -> Regime | None:
        """The regime that was asked for; None if the remainder holds in all."""
        return self.request.regime

    @cached_property
    def terms(self) -> ExpansionTerms:
        """The distinct monomials of the normal form."""
        return ExpansionTerms(self.polynomial, self.source)

    @cached_property
    def formula(self) -> Statistic:
        """The terms without the remainder, as a statistic in its own right."""
        return enclosed(self.source, definition_of(self.polynomial, self.assumptions))

    def evaluate(self, case: Evaluator, **options: Any) -> Any:
        """The value of the terms for a concrete case. Give the subset's size as `m=`.

        Free indices become array axes in alphabetical order. For a size outside the regime, such
        as `m=n / 2` where m was fixed, the expansion is derived again.

        m, n: the sizes of the subset and the sample; `m=m` keeps the symbol.
        c=2, or values={c: 2}: a value for any other symbol of the expansion or the case.
        backend: "numpy" gives floats. "mpmath" gives SymPy `Float`s with `digits` right digits, 30
            by default and 200 at most. "sympy" gives an exact value; it reads a float as the
            fraction or decimal that it shows, so `1 / 3` is a third.
        functions: expressions or numbers for a `Smooth` function, a loss "L", or the components
            of an estimating function "psi".
        interest: the parameters of interest, by symbol or position.
        max_bytes: the size of the largest array that may be built; 1e9 by default.

        With no backend, floats in the input or more than 100 distinct rows give floats. Otherwise
        the result is exact if a fixed amount of work reaches it, and else a `Float` or an array of
        floats. The work is counted, so every machine chooses alike. It has no limit for a rational
        log-density under a finite truth, for "sympy", or for a case with symbols.

        A float has six right digits or is refused, by an estimate of its rounding error. 0.0 means
        under about 1e-240 of the terms in a small job, and 1e-12 of them in a large one. A number
        too extreme for quadrature, such as a gamma shape of 1e18, goes through the closed form.
        mpmath's global precision has no effect and is left as it was. Threads take turns.

        A closed form may be 0/0 at a special value, as the Kumaraswamy's bias is at a second shape
        of 2. Give that value here, and not to SymPy's `subs`.
        """
        valid, options = self._derived_for(checked_case(case), options)
        return case._value_of(valid.polynomial.quickest_form(), valid.source, **options)

    @cached_property
    def _symbols(self) -> dict[str, sp.Symbol]:
        return symbols_in(self.source.node)

    def _derived_for(self, case: object, options: Any) -> tuple[Expansion, dict[str, Any]]:
        return derived_for_options(self, self._symbols, self._covers_m, case, options)

    def to_numpy(self, source: Any, **options: Any) -> Callable[..., Any]:
        """A plain function for repeated use, with the `options` of `evaluate` fixed.

        For a case it takes the symbols left open, in alphabetical order, and broadcasts over
        arrays of them. For a model it takes data, which it fits. A call is refused if `evaluate`
        would refuse any of its points, as for a size out of range or a moment that does not exist.
        """
        if not hasattr(source, "_as_function"):
            raise ModelError("to_numpy takes a Model, or a case from model.at or model.under.")
        valid, options = self._derived_for(source, options)
        function: Callable[..., Any] = source._as_function(
            valid.polynomial.quickest_form(), valid.source, options
        )
        return function

    def steps(self) -> Derivation:
        """Its proof, in which each remainder follows from those before it."""
        return proof_of(self)

    @staticmethod
    def _of_terms(
        polynomial: Polynomial, dropped: Iterable[Order], source: Statistic, request: Request
    ) -> Expansion:
        """For the steps of a proof, which are expansions too."""
        return from_terms(polynomial, dropped, source, request)

    def _in_full(self, style: Style, limit: int | None) -> Box:
        return expansion_box(self, style, limit)

    def using(self, /, **names: object) -> Expansion:
        """An equal result, which is printed in these names as far as they shorten it.

        A name stands for a statistic, a scalar, or the terms of an expansion. Its indices are the
        free ones, in alphabetical order.
        """
        given = {x.name: x.given for x in self._names} | names
        found = (self._name(*pair, serial) for serial, pair in enumerate(given.items()))
        return replace(self, _names=tuple(found))

    def _name(self, name: str, given: object, serial: int) -> ResultName:
        if not self._accepts(given):
            raise NotationError(
                f"{name} must be a statistic, an expansion or a scalar, not a "
                f"{type(given).__name__}."
            )
        value = self._as_factor(given)
        shared_population([self.source, value.source])
        require_unused(name, bool(value.source.free), self._symbols)
        is_whole = not value.remainder and not isinstance(given, Expansion)
        meaning = value.source if is_whole else replace(value, remainder=Remainder(), _names=())
        size = max((order.degree for order in value._term_orders()), default=0)
        letters = tuple(sorted(value.source.free))
        short = Abbreviation(name_box(name), value.polynomial, letters, size, serial)
        return ResultName(name, given, short, meaning)

    @cached_property
    def _in_names(self) -> Polynomial:
        if not (names := [name.abbreviation for name in self._names]):
            return self.polynomial.form_to_print(MOST_TERMS_TO_SHORTEN)
        named = in_names(self.polynomial, names, likelihood_algebra(self.assumptions))
        if len(self.polynomial) > MOST_TERMS_TO_SHORTEN:
            return named
        # A name may break up a sum that the short form would have kept together.
        return min(named, self.polynomial, key=self._presentation(Style()).length)

    @property
    def definitions(self) -> NameDefinitions:
        """An equation for each name that `using` has put in, with `text` and `latex`."""
        return NameDefinitions(self._names, [self._in_names])

    def subs(self, values: Mapping[sp.Symbol | str, object]) -> Expansion:
        """The same derivation, with values for m, `d_interest` or the user's own symbols."""
        source = with_values(self.source, values)
        request = substituted(self.request, substitution(values))
        # A regime speaks of m alone.
        has_m = m.name in symbols_in(source.node)
        result = expanded(source, request if has_m else replace(request, regime=None))
        return result.using(**{x.name: _with_values(x.given, values) for x in self._names})

    def solve(self, unknown: sp.Symbol | str) -> sp.Expr:
        """The value of a symbol in the definition for which every term vanishes."""
        return common_root(self.polynomial, unknown)

    def specialize(
        self, family: FormMaker[Form], functions: Mapping[str, sp.Expr] | None = None
    ) -> Form:
        """The closed form for a regression family, with d symbolic.

        `functions` gives each loss, by name, as an expression in y and mu; and any `Smooth` that is
        free of β, as one in the shared parameters. Another `Smooth` stays a symbol, and is given to
        the closed form's `evaluate`.
        """
        return checked_family(family)._closed_form_of(self, functions)

    def _term_orders(self) -> set[Order]:
        return orders_with_logs(self.polynomial)

    def _accepts(self, other: object) -> bool:
        return isinstance(other, Expansion) or is_operand(other)

    def _as_operand(self, other: object, deeper: Fraction = Fraction()) -> Expansion:
        """Its symbols are matched with this expansion's by name."""
        if isinstance(other, Expansion):
            namesakes = self._namesakes(other._symbols)
            return other.subs(namesakes) if namesakes else other
        statistic = as_statistic(other)
        if namesakes := self._namesakes(symbols_in(statistic.node)):
            statistic = statistic.subs(namesakes)
        statistic = replace(statistic, population=statistic.population or self.source.population)
        return expanded(statistic, self.request.deeper(deeper))

    def _namesakes(self, symbols: Mapping[str, sp.Symbol]) -> dict[sp.Symbol | str, object]:
        """Its own symbols that differ from the others of their names, as in being real."""
        return {x: own for x, y in symbols.items() if (own := self._symbols.get(x, y)) != y}

    def _as_factor(self, other: object) -> Expansion:
        factor = self._as_operand(other, max(self._accuracy.exponent(), Fraction()))
        is_finite = not isinstance(other, Expansion) and is_polynomial(factor.source.node)
        if is_finite and not self.request.about:
            return expanded(factor.source, self.request.with_order([]))
        return factor

    def _sum(self, other: Expansion, request: Request, lacking: set[Order]) -> Expansion:
        source = self.source + other.source
        kept, small = request.truncated(self.polynomial + other.polynomial)
        return from_terms(kept, lacking | small, source, request)

    def _product(self, other: Expansion, request: Request, lacking: set[Order]) -> Expansion:
        if request.standing and all(nodes.schemes_in(x.source.node) for x in (self, other)):
            raise ExpansionError("Average over the subsets before multiplying these expansions.")
        source = self.source**1 * other.source**1
        algebra = likelihood_algebra(source.assumptions, centring(request.held))
        kept, small = request.truncated(algebra.multiply(self.polynomial, other.polynomial))
        return from_terms(kept, lacking | small, source, request)

    def __neg__(self) -> Expansion:
        return replace(self, polynomial=-self.polynomial, source=-self.source)

    def __truediv__(self, other: object) -> Expansion:
        if not self._accepts(other):
            return NotImplemented
        try:
            return self * (other if isinstance(other, Expansion) else as_statistic(other)) ** -1
        except PoleError:
            return self._exact_quotient(self._as_operand(other))

    def _exact_quotient(self, divisor: Expansion) -> Expansion:
        """By a divisor that has no reciprocal. It is as precise, for its size, as both are."""
        above, below = self._accuracy.exponent(), divisor._accuracy.exponent()
        limits = self.request.deeper(below).order, divisor.request.deeper(2 * below - above).order
        request = (self.request & divisor.request).with_order(limits)
        return expanded(self.source**1 / divisor.source, request)

    def __rtruediv__(self, other: object) -> Expansion:
        if not self._accepts(other):
            return NotImplemented
        try:
            return self**-1 * other
        except PoleError:
            return self._as_operand(other)._exact_quotient(self)

    def __pow__(self, exponent: object) -> Expansion:
        """The power of the source, as precise relative to its size as this expansion is."""
        source = self.source**exponent
        shift = (1 - as_fraction(scalar_value(exponent))) * self._accuracy.exponent()
        return expanded(source, self.request.deeper(shift))

    def __eq__(self, other: object) -> bool:
        """Whether the terms agree. A statistic or scalar is first expanded to the same order."""
        if not self._accepts(other):
            return NotImplemented
        try:
            alike = self._as_operand(other)
            counts = {count for x in (self, alike) if (count := interest_count(x.source))}
            first, second = (
                with_interest(x.polynomial, min(counts, default=None), x.assumptions)
                for x in (self, alike)
            )
            return len(counts) < 2 and first == second
        except NotationError:
            return False

    def _formulas(self, style: Style, limits: PageLimits) -> list[LabelledFormula]:
        terms, where = self._presentation(style).with_epsilon(self._in_names, limits.terms)
        return [LabelledFormula(sum_of(terms + self.remainder._summands()), where=where)]

    def _presentation(self, style: Style) -> Presentation:
        by_order = self.order is not None
        return Presentation(self.source.node, self.assumptions, style, by_order, self.regime)

    def legend(self, notation: str = "vidoni") -> str:
        """What the symbols of a notation stand for, one to a line."""
        lines = self.definitions.text(notation).splitlines() + notation_named(notation).legend()
        if count := interest_count(self.source):
            lines.append(f"the number of interest parameters: {count}")
        return "\n".join(lines)


def expanded(statistic: Statistic, request: Request) -> Expansion:
    return from_terms(*terms_with_series(statistic, request), request)


def from_terms(
    polynomial: Polynomial, dropped: Iterable[Order], source: Statistic, request: Request
) -> Expansion:
    stochastic = bool(nodes.randomness(source.node) - {request.held})
    polynomial = with_interest(polynomial, interest_count(source), source.assumptions)
    return Expansion(polynomial, request.remainder(dropped, stochastic), source, request)


def _with_values(given: object, values: Mapping[sp.Symbol | str, object]) -> Statistic | Expansion:
    """A name's value, which need not have all of the result's symbols."""
    if not isinstance(given, Expansion):
        return as_statistic(given).subs(values)
    known = {*given._symbols, d_interest.name}
    return given.subs({symbol: x for symbol, x in values.items() if str(symbol) in known})


def function_of(expansion: Expansion, name: str) -> Expansion:
    """The logarithm or the exponential, as precise as the expansion allows."""
    source = enclosed(expansion.source, nodes.Function(name, expansion.source.node))
    relative = expansion._accuracy.exponent() if name == "log" else Fraction()
    return expanded(source, expansion.request.deeper(relative))


def expansion_box(expansion: Expansion, style: Style, limit: int | None = None) -> Box:
    """The terms, or the first so many, and then the remainder."""
    terms = expansion._presentation(style).summands(expansion._in_names, limit)
    return sum_of(terms + expansion.remainder._summands())
