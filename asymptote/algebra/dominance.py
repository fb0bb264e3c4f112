"""Which of several orders is the largest, throughout a regime."""

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, pairwise

import sympy as sp

from asymptote.algebra.coefficients import as_fraction
from asymptote.algebra.orders import GrowthRates, Order, Rate
from asymptote.algebra.regimes import Regime

_ONE = Fraction(1)
PROPORTIONAL = GrowthRates(_ONE, _ONE)
# An open end of a range is stood in for by a point this far inside it.
_JUST_INSIDE = Fraction(1, 10**12)
# SymPy is slow to look into a set, and few distinct ones occur.
_remembered = lru_cache(maxsize=4096)


def admits(regime: Regime, point: GrowthRates) -> bool:
    return _contains(regime.delta, point.delta) and _contains(regime.gamma, point.gamma)


@_remembered
def _contains(span: sp.Set, exponent: Fraction) -> bool:
    low, high = _ends(span)
    return low <= exponent <= high and exponent in span


@_remembered
def _ends(span: sp.Set) -> tuple[Fraction, Fraction]:
    return as_fraction(span.inf), as_fraction(span.sup)


@_remembered
def _corners(regime: Regime) -> list[GrowthRates]:
    """The points at which every order takes its extremes."""

    def inner_ends(span: sp.Set) -> tuple[Fraction, Fraction]:
        low, high = _ends(span)
        is_open = (span.left_open, span.right_open) if isinstance(span, sp.Interval) else (0, 0)
        return low + _JUST_INSIDE * bool(is_open[0]), high - _JUST_INSIDE * bool(is_open[1])

    deltas, gammas = inner_ends(regime.delta), inner_ends(regime.gamma)
    corners = [GrowthRates(delta, _ONE) for delta in deltas if gammas[1] == 1]
    return corners + [GrowthRates(_ONE, gamma) for gamma in gammas if deltas[1] == 1]


@_remembered
def largest_power(order: Order, regime: Regime) -> Fraction:
    """The largest power of n that the order reaches."""
    return max(map(order.rate.at, _corners(regime)))


def telling_points(rates: Iterable[Rate], regime: Regime) -> list[GrowthRates]:
    """Points from m fixed to n - m fixed, such that no comparison changes between neighbours.

    They are the ends of the regime, the points where two rates cross, and one between each pair.
    """
    return list(_telling_points(frozenset(rates), regime))


@_remembered
def _telling_points(rates: frozenset[Rate], regime: Regime) -> list[GrowthRates]:
    deltas, gammas = ({Fraction(), _ONE, *_ends(span)} for span in (regime.delta, regime.gamma))
    for first, second in combinations(rates, 2):
        of_n, of_m, of_rest = first.times(second, -1)
        deltas |= {-(of_n + of_rest) / of_m} if of_m else set()
        gammas |= {-(of_n + of_m) / of_rest} if of_rest else set()

    def with_middles(values: set[Fraction]) -> list[Fraction]:
        ends = sorted(value for value in values if 0 <= value <= 1)
        return sorted([*ends, *((a + b) / 2 for a, b in pairwise(ends))])

    small_m = [GrowthRates(delta, _ONE) for delta in with_middles(deltas)]
    return small_m + [GrowthRates(_ONE, gamma) for gamma in with_middles(gammas)[-2:0:-1]]


def points_within(rates: Iterable[Rate], regime: Regime) -> list[GrowthRates]:
    """The `telling_points` that the regime admits."""
    return [point for point in telling_points(rates, regime) if admits(regime, point)]


def is_within(order: Order, bounds: Iterable[Order], regime: Regime) -> bool:
    """Whether the order is O(the sum of the bounds) throughout the regime."""
    rate, others = order.rate, [bound.rate for bound in bounds]
    points = points_within([rate, *others], regime)
    return all(any(rate.at(point) <= other.at(point) for other in others) for point in points)


def dominant(orders: Iterable[Order], regime: Regime) -> tuple[Order, ...]:
    """The fewest of the orders whose sum bounds them all, the simplest first."""

    def complexity(order: Order) -> tuple[Fraction, Order]:
        return abs(order.rate.of_m) + abs(order.rate.of_rest), order

    kept = sorted({_simplest(order, regime) for order in orders}, key=complexity)
    for order in reversed(kept[:]):
        if any(x != order and largest_power(order * x**-1, regime) <= 0 for x in kept):
            kept.remove(order)
    for order in reversed(kept[:]):
        if len(kept) > 2 and is_within(order, [other for other in kept if other != order], regime):
            kept.remove(order)
    return tuple(kept)


def _simplest(order: Order, regime: Regime) -> Order:
    """The same order, with m or n - m left out where the regime makes it n or a constant."""
    (least_delta, most_delta), (least_gamma, _) = _ends(regime.delta), _ends(regime.gamma)
    degree = order.degree_if_m_fixed if most_delta == 0 else order.degree
    return Order(
        degree,
        degree if least_delta == 1 else order.degree_if_m_fixed,
        degree if least_gamma == 1 else order.degree_if_rest_fixed,
    )
