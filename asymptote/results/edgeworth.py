"""Edgeworth and Cornish-Fisher expansions of a scalar statistic, from its derived cumulants."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, lru_cache
from math import factorial
from typing import Any

import sympy as sp
from sympy.polys.ring_series import rs_exp, rs_subs

from asymptote.algebra.growth import homogeneous_part
from asymptote.algebra.orders import Order
from asymptote.calculus import nodes
from asymptote.calculus.exact.sizes import polynomial_orders, term_order
from asymptote.calculus.language.remainders import Remainder
from asymptote.calculus.language.statistic import (
    Evaluator,
    Population,
    Statistic,
    as_statistic,
    require_scalar,
)
from asymptote.calculus.series.chi_square import QuadraticLimit
from asymptote.errors import ExpansionError, RegimeError
from asymptote.limits import MAX_TERMS, limited_to
from asymptote.printing.boxes import BracketBox, NameBox, call, plus, row, sum_of
from asymptote.printing.display import LabelledFormula, PageLimits
from asymptote.printing.schools import Style
from asymptote.results.chi_square import ChiSquareSeries, chi_square_series
from asymptote.results.derivation import Derivation, Step
from asymptote.results.edgeworth_values import Approximation
from asymptote.results.expansion import Expansion, expansion_box
from asymptote.results.limit_series import LimitSeries, PartProducts, numbers_for, real_polynomial
from asymptote.results.proofs.edgeworth import edgeworth_steps
from asymptote.results.verbs import E, Number, cumulant, expand, sqrt

_SEARCH_DEPTH = 6
_NORMAL_CDF, _NORMAL_DENSITY = NameBox("Φ", r"\Phi"), NameBox("φ", r"\phi")


def edgeworth(statistic: Statistic | Expansion, order: Number | None = None) -> Any:
    """The distribution of a statistic with a normal or a chi-square limit, down to n^-order.

    A normal one is first standardised by its limiting standard deviation, and by the part of its
    mean that is at least as large as that. Any other is centred and scaled to be a chi-square.
    The default order is that of the first correction: 1/2, or 1 for a central chi-square.
    Of an expansion, the source is taken.

    >>> edgeworth(Sample(iid=True).loss(name="X")).correction
    -(x+1)(x-1)/(6n^(1/2)) (κ̄_{X,X})^(-3/2) κ̄_{X,X,X} + O(1/n)
    """
    statistic = statistic.source if isinstance(statistic, Expansion) else as_statistic(statistic)
    require_scalar(statistic, "given an Edgeworth expansion")
    if order is None:
        first = series_of(statistic.node, statistic.population, 1)
        is_central = isinstance(first, ChiSquareSeries) and not first.noncentrality.terms
        return edgeworth(statistic, 1) if is_central and not first._parts else first
    steps = int(2 * (expand(0, order=order).order or 0))
    if steps < 1:
        raise RegimeError(f"The first Edgeworth term has order=1/2, so order={order} is too low.")
    return series_of(statistic.node, statistic.population, steps)


# Putting a value for the point derives the series again, and users do so for many points.
@lru_cache(maxsize=4)
def series_of(
    definition: nodes.Node, population: Population | None, steps: int
) -> "Edgeworth | ChiSquareSeries":
    statistic = Statistic(definition, population)
    with limited_to(MAX_TERMS):
        drawn_at = population.drawn_at if population else {}
        limit = QuadraticLimit(definition, statistic.assumptions, drawn_at)
        if limit.is_quadratic:
            return chi_square_series(statistic, limit, steps, series_of)
    return _normal_series(statistic, steps, limit.degree)


def _normal_series(statistic: Statistic, steps: int, degree: int) -> "Edgeworth":
    variance = _leading_variance(statistic, degree)
    spread = Fraction(max(polynomial_orders(variance.polynomial)).degree, 4)
    centre = E(statistic, order=Fraction(int(-2 * spread), 2))
    standard = statistic - centre.formula if centre.terms else statistic
    if variance.formula != 1:
        standard /= sqrt(variance.formula)
    parts: dict[tuple[int, int], Expansion] = {}
    dropped, cumulants = {Order.of_n(-steps - 1)}, []
    for rank in range(1, max(steps + 2, 4) + 1):
        whole = cumulant(*[standard] * rank, order=Fraction(steps if rank < steps + 3 else 0, 2))
        if rank > 2 and any(size.degree >= 0 for size in polynomial_orders(whole.polynomial)):
            raise ExpansionError(
                f"The statistic is not asymptotically normal or chi-square: its cumulant of order "
                f"{rank} does not vanish, and its leading term is not quadratic in the data."
            )
        if rank < steps + 3:
            cumulants.append(whole)
            dropped |= set(whole.remainder.orders)
            parts |= {(rank, step): _part(whole, -step) for step in range(1, steps + 1)}
    return Edgeworth(
        standard,
        statistic,
        {key: x for key, x in parts.items() if x.terms},
        steps,
        frozenset(dropped),
        series_of,
        tuple(cumulants),
    )


def _leading_variance(statistic: Statistic, degree: int) -> Expansion:
    """Of a statistic whose random terms are of this degree at most."""
    for order in range(-degree, max(_SEARCH_DEPTH, 1 - degree)):
        if (variance := cumulant(statistic, statistic, order=order)).terms:
            return variance
    raise ExpansionError("The statistic has no variance, so it has no Edgeworth expansion.")


def _part(expansion: Expansion, degree: int) -> Expansion:
    """The terms of one degree, as an exact expansion."""
    terms = expansion.polynomial.with_coefficients(
        lambda term, value: homogeneous_part(value, degree - term_order(term).degree)
    )
    return replace(expansion, polynomial=terms, remainder=Remainder())


@cache
def _in_cumulants(keys: tuple[tuple[int, int], ...], steps: int) -> dict[str, PartProducts]:
    """The correction and the quantile, in the part of cumulant j at step k for each key (j, k).

    P(S <= x) = exp{sum_j (kappa_j - the normal's) (-D)^j / j!} Phi(x) = Phi(x) + phi(x) c(x),
    and the quantile is z + u, where Phi(z + u) + phi(z + u) c(z + u) = Phi(z).
    """
    field, step, point, u, *parts = sp.ring(f"step point u part:{len(keys)}", sp.QQ)
    hermite = [field(1), point]
    for rank in range(1, 3 * steps + 2):
        hermite.append(point * hermite[-1] - rank * hermite[-2])
    exponent = field(0)
    for (j, k), part in zip(keys, parts, strict=True):
        exponent += step**k * part * u**j / factorial(j)
    correction = field(0)
    for (k, _, j, *powers), value in rs_exp(exponent, step, steps + 1).terms() if keys else ():
        correction -= field({(k, 0, 0, *powers): value}) * hermite[j - 1] if j else 0
    ratio = [(-u) ** k * hermite[k] / factorial(k) for k in range(steps + 1)]
    equation = sum(term * u / (k + 1) for k, term in enumerate(ratio))
    equation += sum(ratio) * correction.compose(point, point + u)
    shift = field(0)
    for _ in range(steps):
        shift -= rs_subs(equation, {u: shift}, step, steps + 1)

    def listed(polynomial: Any) -> PartProducts:
        return [
            (sp.QQ.to_sympy(value), x, powers) for (_, x, _, *powers), value in polynomial.terms()
        ]

    return {"correction": listed(correction), "quantile": listed(point + shift)}


@dataclass(frozen=True, eq=False, repr=False)
class Edgeworth(LimitSeries[Approximation]):
    """P(standardised <= x) = Phi(x) + phi(x) correction; and its quantile at Phi(z)."""

    _cumulants: tuple[Expansion, ...]

    def _products(self, formula: str) -> PartProducts:
        return _in_cumulants(tuple(self._parts), self._steps)[formula]

    def _proof(self, formula: str, point: sp.Expr) -> list[Step]:
        return edgeworth_steps(self, formula, point)

    def steps(self) -> Derivation:
        """Its proof, from the statistic's cumulants."""
        return self.correction.steps()

    def _moment(self) -> tuple[int, Statistic]:
        """By parts, the mean of f is that of f - f' c under the normal law."""
        power, point = self._steps + 2, sp.Dummy()

        def mean(polynomial: sp.Expr) -> sp.Expr:
            terms = sp.Poly(polynomial, point).terms()
            return sum(value * sp.factorial2(k - 1) for (k,), value in terms if k % 2 == 0)

        function = (1 + point) ** power
        total = as_statistic(mean(function))
        for degree, multiple in self._by_power("correction").items():
            total -= mean(function.diff(point) * point**degree) * multiple
        return power, total

    def legend(self, notation: str = "vidoni") -> str:
        """What the symbols of a notation stand for, one to a line."""
        normal = "Φ, φ: the standard normal distribution function and density"
        point = "x: a value of the standardised statistic"
        return "\n".join([normal, point, self.correction.legend(notation)])

    def _approximation(self, case: Evaluator, options: Mapping[str, Any]) -> Approximation:
        values = numbers_for(list(self._parts.values()), case, options)
        correction, quantile = (
            real_polynomial(self._products(name), values) for name in ("correction", "quantile")
        )
        pairs = list(zip(self._parts, values, strict=True))
        sums = [sum(value for (j, _), value in pairs if j == rank) for rank in (3, 4)]
        return Approximation(correction, quantile, *sums)

    def _formulas(self, style: Style, limits: PageLimits) -> list[LabelledFormula]:
        """The distribution function."""
        if not self.correction.terms:
            limit = plus(call(_NORMAL_CDF, "x"))
            return [LabelledFormula(sum_of([limit, *self.remainder._summands()]))]
        normal = sum_of(plus(call(name, "x")) for name in (_NORMAL_CDF, _NORMAL_DENSITY))
        correction = BracketBox(expansion_box(self.correction, style, limits.terms), "block")
        return [LabelledFormula(row(normal, " ", correction))]
