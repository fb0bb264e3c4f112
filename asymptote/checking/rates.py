"""Stated remainders, and the regimes in which one power of n is below another."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from fractions import Fraction

import sympy as sp

from asymptote.algebra.coefficients import as_fraction, from_sympy, m, n
from asymptote.algebra.growth import orders
from asymptote.algebra.orders import GrowthRates, Rate
from asymptote.errors import NotationError
from asymptote.printing.remainders import rates_in_brackets
from asymptote.printing.scalars import SCALARS, ScalarPrinter
from asymptote.printing.writers import as_latex

DELTA, GAMMA = sp.symbols("delta gamma", real=True)


def _fraction(number: sp.Expr) -> Fraction:
    if not number.is_Rational:
        raise NotationError("Expected powers of n, m and n - m, such as n^{1-2\\gamma}.")
    return as_fraction(number)


def rates_of(size: sp.Expr) -> list[Rate]:
    """Rates whose sum is of the same order as the expression. n^delta is m."""
    if not size.has(n, m):
        return [Rate()] if size else []
    if size.is_rational_function(n, m) and not size.has(DELTA, GAMMA):
        value = from_sympy(size)
        return [order.rate for order in orders(value)] if value else []
    if size.is_Add:
        return [rate for part in size.args for rate in rates_of(part)]
    if size.is_Mul:
        first, others = size.as_two_terms()
        return [a.times(b) for a in rates_of(first) for b in rates_of(others)]
    base, exponent = size.as_base_exp()
    if base == n:
        slopes = [_fraction(exponent.diff(symbol)) for symbol in (DELTA, GAMMA)]
        return [Rate(_fraction(exponent.subs({DELTA: 0, GAMMA: 0})), *slopes)]
    power = _fraction(exponent if size.is_Pow else size)
    return [Rate().times(rate, power) for rate in rates_of(base)[: None if power > 0 else 1]]


@dataclass(frozen=True)
class StatedRemainder:
    """O of a rate times a power of log n, or o of that if `strict`."""

    rate: Rate
    strict: bool = False
    logs: Fraction = Fraction()

    def covers(self, other: "StatedRemainder", point: GrowthRates) -> bool:
        own, others = ((x.rate.at(point), x.logs) for x in (self, other))
        return own > others or (own == others and (other.strict or not self.strict))

    def times(self, other: "StatedRemainder") -> "StatedRemainder":
        is_strict = self.strict or other.strict
        return StatedRemainder(self.rate.times(other.rate), is_strict, self.logs + other.logs)

    def raised(self, power: Fraction) -> "StatedRemainder":
        return StatedRemainder(Rate().times(self.rate, power), self.strict, self.logs * power)


def is_covered(
    rates: Iterable[Rate], bounds: Collection[StatedRemainder], point: GrowthRates
) -> bool:
    return all(
        any(bound.covers(StatedRemainder(rate), point) for bound in bounds) for rate in rates
    )


def remainder_latex(
    bounds: Iterable[StatedRemainder], stochastic: bool, scalars: ScalarPrinter = SCALARS
) -> str:
    inside: dict[tuple[str, Fraction], list[Rate]] = {}
    for bound in dict.fromkeys(bounds):
        inside.setdefault(("o" if bound.strict else "O", bound.logs), []).append(bound.rate)
    return " + ".join(
        letter + "_p" * stochastic + as_latex(rates_in_brackets(rates, scalars, logs))
        for (letter, logs), rates in inside.items()
    )


def range_in_words(points: list[GrowthRates], wanted: Callable[[GrowthRates], bool]) -> str:
    """Where a test passes on the `telling_points`, in the words that follow `check`."""
    deltas = [point for point in points if point.gamma == 1]
    gammas = [GrowthRates(Fraction(1), Fraction()), *points[len(deltas) - 1 :][::-1]]
    spans = _spans("delta", [(x.delta, wanted(x)) for x in deltas])
    further = _spans("gamma", [(x.gamma, x.gamma > 0 and wanted(x)) for x in gammas])
    if further not in ([], ["gamma = 1"]):
        spans = [span for span in spans if span != "delta = 1"] + further
    return " or ".join(spans).replace("delta = 0", "m fixed")


def _spans(name: str, values: list[tuple[Fraction, bool]]) -> list[str]:
    """The values alternate between ends and the middles of open intervals."""
    spans, start = [], None
    for position, (_, inside) in enumerate([*values, (Fraction(1), False)]):
        if inside and start is None:
            start = position
        elif not inside and start is not None:
            last = position - 1
            low, high = values[start - start % 2][0], values[last + last % 2][0]
            left, right = ("<" if end % 2 else "<=" for end in (start, last))
            spans.append(
                f"{name} = {low}" if low == high else f"{low} {left} {name} {right} {high}"
            )
            start = None
    return spans
