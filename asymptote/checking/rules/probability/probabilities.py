"""The rule for a probability: P(T ≤ x) is read as its Edgeworth or chi-square series."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import takewhile

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import Rate
from asymptote.calculus import nodes
from asymptote.calculus.language.posteriors import PosteriorDraw
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.latex.syntax import BARS, Expression, Item, in_brackets
from asymptote.checking.rates import StatedRemainder
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, logarithm, rates, total
from asymptote.checking.reading.sizes import growing_part, leading_part, power_of_n
from asymptote.checking.rules.inputs.conditioning import require_correct_model, subscript_of
from asymptote.checking.rules.probability.distributions import (
    MOST_STEPS,
    ChiSquareFunction,
    degrees_of_freedom,
    normal,
    stated_steps,
)
from asymptote.checking.rules.probability.events import event_of
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError
from asymptote.results.chi_square import ChiSquareSeries
from asymptote.results.edgeworth import edgeworth
from asymptote.results.verbs import E, expand, sqrt

_LAWS = {Role.NORMAL, Role.NORMAL_FUNCTION, Role.CHI_SQUARE, Role.CHI_SQUARE_FUNCTION}
_VANISHING = StatedRemainder(Rate(), strict=True)
_SIDE = "a side of an event"


def probability(
    reader: Reader, symbol: Symbol, brackets: Item, given: Callable[[], Reader | None]
) -> Reading | None:
    """That of a ≤ b, |T| ≤ x or a ≤ T ≤ b, in either direction. None if there is no such event.

    If the data are `given`, that is the reader of a posterior draw.
    """
    if not event_of(reader, brackets.parts[0]):
        return None
    if reader.context.settings.model:
        raise NotationError("A probability is read only for a general likelihood, with no model.")
    below = subscript_of(reader, symbol)
    if brackets.separators and not symbol.sub and (drawing := given()):
        reader = drawing
    elif brackets.separators or below.names or (below.at and nodes.sources_of_point(below.at.fit)):
        raise NotationError(
            "Expected a probability under the true law or at a nearby point, or else one of the "
            "parameter given the whole sample."
        )
    if (at := below.at) and at.fit:  # a local alternative
        require_correct_model(reader.sample)
        drawn = reader.context.once(("drawn at", at), lambda: reader.sample.independent_copy(at))
        reader = replace(reader, data=drawn, fitted=drawn)
    event = event_of(reader, brackets.parts[0])
    assert event
    chance = _of_order(event.reader, event.sides)
    return _complement(chance) if event.is_negated else chance


def _of_order(reader: Reader, sides: list[Expression]) -> Reading:
    for place, side in enumerate(sides if len(sides) == 2 else ()):
        if inside := _within_bars(reader, side):
            end = reader.sum(sides[1 - place]).scalar(_SIDE)
            # At a fixed point, T may grow with a sign that is not known.
            is_fixed = reader.context.steps and not inside.law and power_of_n(end.value) <= 0
            sure = _at_a_fixed_point(reader, inside * inside, end * end) if is_fixed else None
            within = sure or _between(reader, -end, inside, end)
            return _complement(within) if place else within
    values = [reader.sum(side).scalar(_SIDE) for side in sides]
    return _between(reader, *values) if values[2:] else _ordered(reader, *values)


def _within_bars(reader: Reader, side: Expression) -> Reading | None:
    """The T of a side |T|, if T is random. A positive factor may stand outside, as in |x| / s."""
    found: list[Item] = []

    def without_bars(formula: Expression) -> Expression:
        items = list(formula[0].items) if len(formula) == 1 else []
        for place, item in enumerate(takewhile(lambda x: x.name != "/", items)):
            if item.name == BARS and item.is_bare and not found:
                found.append(item)
                items[place] = in_brackets([Item("1", item.tokens)])
            elif item.name == r"\frac" and item.is_bare:
                items[place] = replace(item, parts=(without_bars(item.parts[0]), item.parts[1]))
        return (formula[0]._replace(items=tuple(items)),) if items else formula

    outside = without_bars(side)
    if not found:
        return None
    inside = reader.sum(found[0].parts[0])
    factor = reader.sum(outside).scalar(_SIDE).whole()
    is_drawn = inside.law or nodes.posteriors_in(inside.statistic.node)
    if inside.shape.rank or not (is_drawn or nodes.sources(leading_part(inside.value).node)):
        return None
    is_positive = reader.context.vocabulary.stays_positive(factor.statistic)
    return factor * inside.whole() if is_positive else None


def _complement(chance: Reading) -> Reading:
    return total([Reading(sp.S.One), -chance]).whole()


def _between(reader: Reader, low: Reading, middle: Reading, high: Reading) -> Reading:
    return total([_ordered(reader, middle, high), -_ordered(reader, middle, low)]).whole()


def _ordered(reader: Reader, low: Reading, high: Reading) -> Reading:
    """The chance that the one is below the other. A fixed side is the point of a function."""
    if high.law and not low.law:
        return _complement(_ordered(reader, high, low))
    if any(x.log_factor is not None for x in (low, high)):  # as of a likelihood ratio
        low, high = logarithm(low), logarithm(high)
    if settled := _at_a_fixed_point(reader, low, high):
        return settled
    bound = as_statistic(high.plain(_SIDE)) ** 1
    if low.law:
        return _of_law(reader, low, bound)
    variable = as_statistic(low.plain(_SIDE)) ** 1
    if isinstance(reader.point, PosteriorDraw):
        return _of_draw(reader, reader.point, (bound - variable) ** 1)
    if not nodes.randomness(bound.node):
        return _of_statistic(reader, variable, bound)
    if not nodes.randomness(variable.node):
        return _complement(_of_statistic(reader, bound, variable))
    return _of_statistic(reader, variable - bound, as_statistic(0))


def _at_a_fixed_point(reader: Reader, low: Reading, high: Reading) -> Reading | None:
    """Away from the target, a gap between the sides may grow, as when a test is consistent."""
    context = reader.context
    is_sure = [x.name for term in context.conclusion for x in term.items] in (["0"], ["1"])
    if not context.steps or (context.roles & _LAWS and not is_sure) or low.law:
        return None
    gap = as_statistic(total([high, -low]).plain(_SIDE))
    leading = None if nodes.posteriors_in(gap.node) else growing_part(gap, context.steps)
    if reader.fitted and (leading is None or not nodes.sources(leading.node)):
        leading = growing_part(E(gap), context.steps)  # the law moves too, as only a mean shows
    if leading is None or nodes.sources(leading.node):
        return None
    context.assumed.append("a fixed point other than the target")
    context.has_free_point, context.has_probability = False, True
    return _sure(reader, leading)


def _sure(reader: Reader, leading: Statistic, side: bool = True) -> Reading:
    """The chance 1 if the growing terms are positive just when the `side` is, and else 0."""
    is_positive = reader.context.vocabulary.is_positive(leading)
    reader.context.positive.append(leading if is_positive else -leading)
    return Reading(sp.Integer(int(is_positive == side)), bounds=(_VANISHING,))


def _of_law(reader: Reader, variable: Reading, bound: Statistic) -> Reading:
    assert variable.law
    if not (variable.law.higher or variable.law.freedoms):
        spread = variable.law.variance.scalar(_SIDE).raised(-sp.S.Half).statistic
        return Reading(normal(reader, ((bound - variable.statistic) * spread) ** 1, 0))
    if not variable.law.chi_square:
        raise NotationError(r"Expected a law in an event to be normal, or a chi-square alone.")
    freedom, shift = variable.law.chi_square
    if variable.statistic != total([freedom, shift]).statistic:
        raise NotationError(r"Expected a chi-square with nothing added to it.")
    return ChiSquareFunction(reader, degrees_of_freedom(freedom), bound, shift.statistic).reading()


def _of_draw(reader: Reader, draw: PosteriorDraw, gap: Statistic) -> Reading:
    """The posterior chance that the gap is positive, by Edgeworth's series in its moments."""
    reader.context.has_probability = True
    if Role.REMAINDER in reader.context.roles and stated_steps(reader) > 1:
        raise NotationError("A posterior probability is expanded only up to O_p(1/n).")
    mean = draw.average(gap)
    variance, third, fourth = (draw.average((gap - mean) ** k) for k in (2, 3, 4))
    point, skewness = mean / sqrt(variance), third / sqrt(variance) ** 3
    if any(expand(x, order=0).polynomial for x in (skewness, fourth / variance**2 - 3)):
        raise NotationError(r"Expected a nearly normal posterior, or else W \mid Y \to \chi^2_d.")
    correction = normal(reader, point, 1) * skewness * (point**2 - 1) / 6
    bounds = tuple(map(StatedRemainder, rates(1 / n)))
    return Reading((normal(reader, point, 0) + correction) ** 1, bounds=bounds)


def _of_statistic(reader: Reader, statistic: Statistic, bound: Statistic) -> Reading:
    context = reader.context
    context.has_probability = True
    if context.has_free_point and not context.roles & _LAWS:
        raise NotationError(
            "A probability at a fixed point away from the target is not judged: `any point` is "
            "one within O(n^{-1/2}) of the target."
        )
    steps = stated_steps(reader)
    whole = nodes.Power(statistic.node, Fraction(1))  # one node, to find
    series = edgeworth(replace(statistic, node=whole), Fraction(min(steps, MOST_STEPS), 2))
    bounds = tuple(StatedRemainder(x.rate) for x in series.remainder.orders)
    if any(-2 * x.rate.at(PROPORTIONAL) <= steps for x in bounds) and steps > MOST_STEPS:
        raise NotationError("A probability is expanded only to order 1/n.")
    point = _with(series.standardised, whole, bound)
    slope = _with(series.standardised, whole, bound + 1) - point
    if (leading := growing_part(point)) is not None:  # as a power of n does, or BIC's log n
        return _sure(reader, leading, context.vocabulary.is_positive(slope))
    if not isinstance(series, ChiSquareSeries):
        value, density = (normal(reader, point, rank) for rank in (0, 1))
        for power, multiple in series._by_power("correction").items():
            value += density * multiple * point**power
        return Reading(value**1, bounds=bounds)
    shift = series.noncentrality.formula
    limit = ChiSquareFunction(reader, series.degrees_of_freedom, point, shift)
    value = limit.differenced()
    for power, multiple in series._by_power("operator").items():
        value += multiple * limit.differenced(power)
    chance = Reading(value**1, bounds=bounds)
    # Of ℓ(θ) - ℓ(θ̂), the scale is negative.
    return chance if context.vocabulary.is_positive(slope) else _complement(chance)


def _with(statistic: Statistic, old: nodes.Node, new: Statistic) -> Statistic:
    def changed(node: nodes.Node) -> nodes.Node:
        return nodes.Sum((new.node,)) if node == old else node.with_children(changed)

    return replace(statistic, node=changed(statistic.node)) ** 1
