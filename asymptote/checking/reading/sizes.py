"""How a value grows with n."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.calculus import nodes
from asymptote.calculus.exact.sizes import polynomial_orders
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.series.logarithms import highest_power_of_log
from asymptote.checking.rates import StatedRemainder, rates_of
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.checking.reading.shapes import Value
from asymptote.errors import AsymptoteError, NotationError
from asymptote.results.verbs import expand

_LEADING_ORDERS = range(-8, 17)


def scaled(
    bounds: Sequence[StatedRemainder], by: Sequence[StatedRemainder]
) -> tuple[StatedRemainder, ...]:
    return tuple(x.times(y) for x in bounds for y in by)


def sizes(value: Value) -> list[StatedRemainder]:
    """The size of a constant, or of a statistic's leading terms."""
    if not isinstance(value, Statistic):
        return list(map(StatedRemainder, rates_of(value)))
    value = replace(value, node=without_renamings(value.node))
    node = value.node
    node = nodes.without_brackets(node)
    # A norm is the root of something random. It has no series, but it has a size.
    if isinstance(node, nodes.Power):
        return [x.raised(node.exponent) for x in sizes(Statistic(node.body, value.population))]
    if isinstance(node, nodes.Product) and any(map(_is_root, node.parts)):
        found = sizes(sp.S.One)
        others = nodes.Product(tuple(x for x in node.parts if not _is_root(x)))
        for part in (others, *filter(_is_root, node.parts)):
            if part.children():
                found = list(scaled(found, sizes(replace(value, node=part))))
        return found
    if not value.normal_form:
        return []
    for halves in _LEADING_ORDERS:
        if leading := expand(value, order=sp.Rational(halves, 2)).polynomial:
            logs = highest_power_of_log(leading)
            if logs is None:
                raise NotationError(r"Expected \log n in an order only as a power.")
            orders = sorted(order.rate for order in polynomial_orders(leading))
            return [StatedRemainder(rate, logs=logs) for rate in orders]
    raise NotationError("Expected a remainder's factor whose order is known.")


def power_of_n(value: Value) -> sp.Rational:
    """The k of a size n^k; and 0 if the size is not known, or is of another form."""
    with suppress(AsymptoteError):
        match sizes(value):
            case [StatedRemainder(rate, _, 0)] if not (rate.of_m or rate.of_rest):
                return sp.Rational(rate.at(PROPORTIONAL))
    return sp.S.Zero


def leading_part(value: Value) -> Statistic:
    """Its largest terms, divided by their power of n."""
    return expand(as_statistic(value) ** 1 / n ** power_of_n(value), order=0).formula


def _is_root(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Sum) and len(node.parts) == 1:
        return _is_root(node.parts[0])
    return isinstance(node, nodes.Power) and node.exponent.denominator > 1
