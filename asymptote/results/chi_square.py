"""The series of a statistic with a chi-square limit: its quantiles, its correction, its power."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import comb, factorial, prod
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.polys.ring_series import rs_exp, rs_integrate, rs_log, rs_subs

from asymptote.algebra.coefficients import ONE, from_sympy, to_sympy
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.language.remainders import Remainder
from asymptote.calculus.language.statistic import Evaluator, Statistic, as_statistic, enclosed
from asymptote.calculus.series.chi_square import QuadraticLimit
from asymptote.calculus.series.requests import Request
from asymptote.errors import ExpansionError
from asymptote.printing.boxes import (
    UNITY,
    Box,
    BracketBox,
    FractionBox,
    NameBox,
    NumberBox,
    call,
    plus,
    raised,
    row,
    scripted,
    sum_of,
    term_of,
)
from asymptote.printing.display import LabelledFormula, PageLimits
from asymptote.printing.formulas import definition_of
from asymptote.printing.scalars import SCALARS
from asymptote.printing.schools import Style
from asymptote.results.derivation import Derivation, Step
from asymptote.results.expansion import Expansion, expansion_box, from_terms
from asymptote.results.limit_series import (
    LimitSeries,
    PartProducts,
    SeriesFinder,
    numbers_for,
    real_polynomial,
)
from asymptote.results.partial_sums import PartialSum
from asymptote.results.proofs.chi_square import chi_square_steps
from asymptote.results.verbs import expand

if TYPE_CHECKING:
    from asymptote.results.chi_square_values import ChiSquareApproximation

Delta = sp.Symbol("Delta")
DIFFERENCE, NONCENTRALITY = NameBox("Δ", r"\Delta"), NameBox("λ", r"\lambda")
# Harris's coefficients are this multiple of those of the powers of Δ.
_HARRIS = 24


def chi_square_series(
    statistic: Statistic, limit: QuadraticLimit, steps: int, series_of: SeriesFinder
) -> ChiSquareSeries:
    if any(isinstance(node, PartialSum) for node in nodes.walk(statistic.node)):
        raise ExpansionError(
            "This statistic holds an Edgeworth series, which has no end. Put in its .formula."
        )
    terms = limit.terms(steps)

    def formula(polynomial: Polynomial) -> Statistic:
        return enclosed(statistic, definition_of(polynomial, statistic.assumptions))

    standard = statistic - formula(terms.centre) if terms.centre else statistic
    if terms.scale.as_constant() != ONE:
        standard /= formula(terms.scale)

    def exact(polynomial: Polynomial) -> Expansion:
        return from_terms(polynomial, (), formula(polynomial), Request())

    freedom = exact(Polynomial.constant(terms.degrees_of_freedom)).polynomial.as_constant()
    assert freedom is not None
    parts = {key: exact(part) for key, part in terms.parts.items()}
    return ChiSquareSeries(
        standard,
        statistic,
        {key: part for key, part in parts.items() if part.terms},
        steps,
        frozenset(terms.dropped),
        series_of,
        to_sympy(freedom),
        exact(terms.noncentrality),
    )


@cache
def _central_formulas(
    keys: tuple[tuple[int, int], ...], steps: int, k: sp.Expr
) -> dict[str, PartProducts]:
    """In the part of step s of the multiple of Δ^j, for each key (j, s).

    With g the density, Δ G_k = -2 g_{k+2} and g_{k+2} = g_k x / k. So the distribution function is
    G + g x b(x) for a polynomial b. Let ρ(v) = g(x + x v) / g(x), and I its integral from 0. Then

        the corrected value x (1 + v) has  I(v) = b(x),
        the quantile x (1 + v) has         I(v) + ρ(v) (1 + v) b(x + x v) = 0.
    """
    domain = sp.QQ.frac_field(*k.free_symbols) if k.free_symbols else sp.QQ
    field, step, point, v, *parts = sp.ring(f"step point v part:{len(keys)}", domain)
    b = field(0)
    for (j, s), part in zip(keys, parts, strict=True):
        for i in range(j):
            multiple = 2 * (-1) ** (j - i) * comb(j - 1, i) / prod(k + 2 * x for x in range(i + 1))
            b += step**s * part * point**i * field(multiple)
    ratio = rs_exp(field(k / 2 - 1) * rs_log(1 + v, v, steps + 1) - point * v / 2, v, steps + 1)
    integral = rs_integrate(ratio, v)

    def root(equation: Any) -> Any:
        found = field(0)
        for _ in range(steps):
            found -= rs_subs(equation, {v: found}, step, steps + 1)
        return point * (1 + found)

    polynomials = {
        "correction": point * b,
        "corrected": root(integral - b),
        "quantile": root(integral + ratio * (1 + v) * b.compose(point, point * (1 + v))),
    }
    return {
        name: [(domain.to_sympy(value), x, powers) for (_, x, _, *powers), value in each.terms()]
        for name, each in polynomials.items()
    }


@dataclass(frozen=True, eq=False, repr=False)
class ChiSquareSeries(LimitSeries["ChiSquareApproximation"]):
    """P(standardised <= x) = G_k(x) + (A_1 Δ + A_2 Δ² + ...) G_k(x) / 24.

    G_k is the chi-square distribution function with the `noncentrality`, k the
    `degrees_of_freedom`, and Δ G_k = G_{k+2} - G_k.
    """

    degrees_of_freedom: sp.Expr
    noncentrality: Expansion

    @cached_property
    def coefficients(self) -> tuple[Expansion, ...]:
        """A_1, A_2, A_3 and any further ones, in the scaling of Harris (1985)."""
        count = max([3, *(power for power, _ in self._parts)])
        return tuple(self._at_point(f"A{j}", sp.S.One) for j in range(1, count + 1))

    @cached_property
    def operator(self) -> Expansion:
        """(A_1 Δ + A_2 Δ² + ...) / 24, as a polynomial in the symbol Delta."""
        return self._polynomial_in(Delta, "operator")

    @cached_property
    def corrected(self) -> Statistic:
        """The statistic of Cordeiro and Ferrari, which is chi-square to this order.

        It is a polynomial in `standardised`, with coefficients at the target.
        """
        summands = (x * self.standardised**k for k, x in self._by_power("corrected").items())
        return sum(summands, start=next(summands))

    def _products(self, formula: str) -> PartProducts:
        powers = [power for power, _ in self._parts]
        units = [[int(x == y) for x in range(len(powers))] for y in range(len(powers))]
        pairs = list(zip(powers, units, strict=True))
        if formula == "operator":
            return [(sp.S.One, power, unit) for power, unit in pairs]
        if formula[1:].isdigit():
            return [(sp.S(_HARRIS), 0, unit) for power, unit in pairs if formula == f"A{power}"]
        if self.noncentrality.terms:
            raise ExpansionError(
                f"A noncentral series has no polynomial for .{formula}. It has .coefficients and "
                ".operator, and evaluate(case) gives its cdf, ppf and power."
            )
        return _central_formulas(tuple(self._parts), self._steps, self.degrees_of_freedom)[formula]

    def _proof(self, formula: str, point: sp.Expr) -> list[Step]:
        stochastic = expand(self.standardised, order=sp.Rational(self._steps, 2))
        return chi_square_steps(self, stochastic, formula, point)

    def steps(self) -> Derivation:
        """Its proof, from the statistic's own series."""
        return self.operator.steps()

    def _moment(self) -> tuple[int, Statistic]:
        power, shift = len(self.coefficients), sp.Dummy()

        def mean(freedom: sp.Expr) -> sp.Expr:
            """Of (1 + χ²)^power."""
            ranks = range(1, power + 1)
            cumulants = [chi_square_cumulant(j) * (freedom + j * shift) for j in ranks]
            cumulants[0] += 1
            return sum(sp.bell(power, j, cumulants) for j in ranks)

        means = [mean(self.degrees_of_freedom + 2 * j) for j in range(power + 1)]
        total = as_statistic(0)
        for j, multiple in ({0: as_statistic(1)} | self._by_power("operator")).items():
            difference = sum((-1) ** (j - i) * comb(j, i) * means[i] for i in range(j + 1))
            for (degree,), value in sp.Poly(difference, shift).terms():
                total += value * multiple * self.noncentrality.formula**degree
        return power, total

    def legend(self, notation: str = "vidoni") -> str:
        """What the symbols of a notation stand for, one to a line."""
        shift = " and noncentrality λ" * bool(self.noncentrality.terms)
        limit = f"G_k: the chi-square distribution function with k degrees of freedom{shift}"
        lines = [limit, "Δ G_k: G_{k+2} - G_k", "x: a value of the standardised statistic"]
        return "\n".join([*lines, self.coefficients[0].legend(notation)])

    def _approximation(self, case: Evaluator, options: Mapping[str, Any]) -> ChiSquareApproximation:
        from asymptote.results.chi_square_values import ChiSquareApproximation

        freedom = Polynomial.constant(from_sympy(self.degrees_of_freedom))
        parts = [replace(self.noncentrality, polynomial=freedom), self.noncentrality]
        # The options are checked against the whole series, which has every vector and symbol.
        whole = self.operator.source
        parts = [replace(part, source=whole) for part in (*parts, *self._parts.values())]
        k, noncentrality, *values = numbers_for(parts, case, options)
        operator = real_polynomial(self._products("operator"), values).coef
        coefficients = [*(_HARRIS * operator[1:]), *[0.0] * (4 - len(operator))]
        central = None
        if not self.noncentrality.terms:
            formulas = _central_formulas(tuple(self._parts), self._steps, sp.Integer(round(k)))
            quantile, corrected = (formulas[name] for name in ("quantile", "corrected"))
            central = real_polynomial(quantile, values), real_polynomial(corrected, values)
        return ChiSquareApproximation(
            round(k), noncentrality, tuple(map(float, coefficients)), central
        )

    def _distribution_box(self) -> Box:
        arguments = row("x", *[NONCENTRALITY] * bool(self.noncentrality.terms), between="; ")
        limit = call(scripted("G", SCALARS.scalar(from_sympy(self.degrees_of_freedom))), arguments)
        powers = sorted({power for power, _ in self._parts})
        steps = (term_of([scripted("A", str(j)), raised(DIFFERENCE, j)]) for j in powers)
        operator = BracketBox(sum_of(map(plus, steps)))
        correction = term_of([operator, limit], FractionBox(UNITY, NumberBox(_HARRIS)))
        terms = [plus(limit), *[plus(correction)] * bool(powers)]
        return sum_of([*terms, *self.remainder._summands()])

    def _formulas(self, style: Style, limits: PageLimits) -> list[LabelledFormula]:
        """The distribution function, and then what its symbols stand for."""
        named: list[tuple[Box, Expansion]] = [(NONCENTRALITY, self.noncentrality)]
        named += [(scripted("A", str(j)), x) for j, x in enumerate(self.coefficients, 1)]
        equations = (
            LabelledFormula(
                expansion_box(replace(value, remainder=Remainder()), style, limits.terms),
                left=row(name, " = "),
            )
            for name, value in named
            if value.terms
        )
        return [LabelledFormula(self._distribution_box()), *equations]


def chi_square_cumulant(rank: int) -> int:
    """That of one degree of freedom."""
    return int(2 ** (rank - 1) * factorial(rank - 1))
