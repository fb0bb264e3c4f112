"""The rule for a probability: P(T ≤ x) is read as its Edgeworth or chi-square series."""

from dataclasses import replace
from fractions import Fraction
from itertools import takewhile

import sympy as sp

from asymptote.algebra.coefficients import n, to_sympy
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import Rate
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.series.logarithms import highest_power_of_log, logarithmic_slopes
from asymptote.checking.latex.syntax import BARS, Expression, Item, in_brackets
from asymptote.checking.rates import StatedRemainder
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, logarithm, rates, total
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.reading.sizes import leading_part
from asymptote.checking.reading.vocabulary import Vocabulary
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
from asymptote.results.verbs import expand

_LAWS = {Role.NORMAL, Role.NORMAL_FUNCTION, Role.CHI_SQUARE, Role.CHI_SQUARE_FUNCTION}
_VANISHING = StatedRemainder(Rate(), strict=True)
_SIDE = "a side of an event"


def probability(reader: Reader, symbol: Symbol, brackets: Item) -> Reading | None:
    """That of a ≤ b, |T| ≤ x or a ≤ T ≤ b, in either direction. None if there is no such event."""
    if not event_of(reader, brackets.parts[0]):
        return None
    if reader.context.settings.model:
        raise NotationError("A probability is read only for a general likelihood, with no model.")
    below = subscript_of(reader, symbol)
    if brackets.separators or below.names or (below.at and nodes.sources_of_point(below.at.fit)):
        raise NotationError(
            "Expected a probability with no condition, under the true law or at a nearby point."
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
            within = _between(reader, -end, inside, end)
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
    if inside.shape.rank or not (inside.law or nodes.sources(leading_part(inside.value).node)):
        return None
    limit = leading_part(factor.value)
    if nodes.sources(limit.node) or not reader.context.vocabulary.is_positive(limit):
        return None
    return factor * inside.whole()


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
    if settled := _of_likelihoods(reader, low, high):
        return settled
    bound = as_statistic(high.plain(_SIDE)) ** 1
    if low.law:
        return _of_law(reader, low, bound)
    variable = as_statistic(low.plain(_SIDE)) ** 1
    if not nodes.randomness(bound.node):
        return _of_statistic(reader, variable, bound)
    if not nodes.randomness(variable.node):
        return _complement(_of_statistic(reader, bound, variable))
    return _of_statistic(reader, variable - bound, as_statistic(0))


def _of_likelihoods(reader: Reader, low: Reading, high: Reading) -> Reading | None:
    """By the law of large numbers, the target comes to beat any other fixed point."""
    context = reader.context
    if not context.has_free_point or context.roles & _LAWS or low.law:
        return None
    gap = as_statistic(total([high, -low]).plain(_SIDE))
    for at in {nodes.point_of(x) for x in nodes.walk(gap.node)}:
        if at and not nodes.sources_of_point(at):
            lead = reader.sample.loglik() - reader.sample.loglik(replace(context.target, fit=at))
            multiple = Vocabulary().ratio(gap, lead)
            if multiple is not None and (multiple.is_positive or multiple.is_negative):
                context.assumed.append("a fixed point other than the target")
                context.has_free_point, context.has_probability = False, True
                return Reading(sp.Integer(int(multiple.is_positive)), bounds=(_VANISHING,))
    return None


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
    if (side := _side_of_infinity(reader, point)) is not None:
        slope = _with(series.standardised, whole, bound + 1) - point
        is_below = side == context.vocabulary.is_positive(slope)
        return Reading(sp.Integer(int(is_below)), bounds=(_VANISHING,))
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
    slope = _with(series.standardised, whole, bound + 1) - point
    return chance if context.vocabulary.is_positive(slope) else _complement(chance)


def _side_of_infinity(reader: Reader, point: Statistic) -> bool | None:
    """Whether a bound that grows, as a power of n or as BIC's log n does, is positive."""
    grows = any(x.at(PROPORTIONAL) > 0 for x in rates(point))
    leading = expand(leading_part(point) if grows else point, order=0)
    dimensions = [reader.context.size_of(x) for x in (Axis.PARAMETERS, Axis.NUISANCE)]
    if slopes := logarithmic_slopes(leading.polynomial, PROPORTIONAL, dimensions):
        is_linear = highest_power_of_log(leading.polynomial) == 1
        leading = replace(leading, polynomial=slopes if is_linear else Polynomial())
    elif not grows:
        return None
    # A root, such as that of an information, is positive.
    signs = {
        sp.sign(to_sympy(value).subs(n, 1))
        if not term.kinds and all(power.denominator == 2 for _, power in term.scalars)
        else 0
        for term, value in leading.polynomial
    }
    if signs not in ({1}, {-1}):
        raise NotationError(
            "A probability that tends to 0 or 1 is judged only if it is plain which. Expected a "
            "bound within a few standard errors of the statistic's mean."
        )
    return signs == {1}


def _with(statistic: Statistic, old: nodes.Node, new: Statistic) -> Statistic:
    def changed(node: nodes.Node) -> nodes.Node:
        return nodes.Sum((new.node,)) if node == old else node.with_children(changed)

    return replace(statistic, node=changed(statistic.node)) ** 1
