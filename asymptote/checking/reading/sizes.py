"""How a value grows with n."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import sympy as sp

from asymptote.algebra.coefficients import d, d_interest, n, to_sympy
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.polynomials import Monomial, Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.exact.sizes import polynomial_orders
from asymptote.calculus.kinds import NamedVector
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Vector
from asymptote.calculus.series.logarithms import highest_power_of_log, logarithmic_slopes
from asymptote.checking.rates import StatedRemainder, rates_of
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.checking.reading.shapes import Value
from asymptote.errors import AsymptoteError, NotationError
from asymptote.results.verbs import E, expand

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
    if nodes.at_root(node, None) != node:  # an unknown point is any in the range of the MLE
        sample = Sample(**vars(value.assumptions))
        near = sample.point(sample.target["r"] + Vector("near")["r"] / sp.sqrt(n))
        return sizes(replace(value, node=nodes.at_root(node, near.fit)))
    if nodes.posteriors_in(node):  # it has no series, but its mean square has
        return [x.raised(Fraction(1, 2)) for x in sizes(E(value**1 * value**1))]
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
    node = as_statistic(value).node
    if nodes.posteriors_in(node) or nodes.at_root(node, None) != node:
        return sp.S.Zero
    with suppress(AsymptoteError):
        match sizes(value):
            case [StatedRemainder(rate, _, 0)] if not (rate.of_m or rate.of_rest):
                return sp.Rational(rate.at(PROPORTIONAL))
    return sp.S.Zero


def leading_part(value: Value) -> Statistic:
    """Its largest terms, divided by their power of n."""
    return expand(as_statistic(value) ** 1 / n ** power_of_n(value), order=0).formula


def growing_part(value: Statistic, steps: Collection[str] = ()) -> Statistic | None:
    """Its largest terms, or what multiplies their log n; unless it stays bounded.

    The `steps` lead to free points. Those are held fixed, so that each step is √n times as long,
    and near the target, so that the lowest power of the steps leads.
    """
    whole = expand(value**1, order=Fraction(bool(steps), 2))
    by_size: dict[tuple[Fraction, int], list[Monomial]] = defaultdict(list)
    for count, part in by_power_of_steps(whole.polynomial, steps).items():
        for monomial in part:
            size = max(polynomial_orders(Polynomial.collect([monomial]))).rate.at(PROPORTIONAL)
            by_size[size + Fraction(count, 2), -count].append(monomial)
    if not by_size or (largest := max(by_size))[0] < 0:
        return None
    leading, given = Polynomial.collect(by_size[largest]), value.assumptions
    if (logs := highest_power_of_log(leading)) not in (0, 1):
        raise NotationError(r"Expected what grows to hold \log n only as a factor.")
    if logs or not largest[0]:
        dimensions = sp.S(given.dim or d), (given.dim or d) - sp.S(given.dim_interest or d_interest)
        leading = logarithmic_slopes(leading, PROPORTIONAL, dimensions)
    return replace(whole, polynomial=leading).formula ** 1 if leading else None


def by_power_of_steps(polynomial: Polynomial, steps: Collection[str]) -> dict[int, Polynomial]:
    found: dict[int, list[Monomial]] = defaultdict(list)
    for term, value in polynomial:
        count = sum(isinstance(x, NamedVector) and x.name in steps for x in term.kinds)
        found[count].append((term, value))
    return {count: Polynomial.collect(part) for count, part in found.items()}


def size_of_exponential(exponent: Statistic) -> list[StatedRemainder]:
    """That of exp(k log n + O(1)) is n^k."""
    if (slope := growing_part(exponent)) is None:
        return sizes(sp.S.One)
    (term, multiple), *others = slope.normal_form
    if others or term.kinds or term.scalars or not to_sympy(multiple).is_Rational:
        raise NotationError("Expected a remainder that is a power of n times the other terms.")
    return sizes(n ** to_sympy(multiple))


def _is_root(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Sum) and len(node.parts) == 1:
        return _is_root(node.parts[0])
    return isinstance(node, nodes.Power) and node.exponent.denominator > 1
