"""An estimator that solves the author's own equation, or optimises the author's own criterion."""

from collections import deque
from dataclasses import replace
from math import inf

from asymptote.algebra.coefficients import n
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN, Adjustment
from asymptote.calculus.language.gradients import gradient
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate, delta, tensor
from asymptote.checking.latex.syntax import Item, items_within, term_of
from asymptote.checking.reading import blocks
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading, rates
from asymptote.checking.reading.scope import Actual
from asymptote.checking.reading.shapes import COLUMN, ROW, Axis, Shape, ShapeError
from asymptote.checking.rules.derivatives.differentiation import (
    Differentiation,
    one_derivative,
    with_point_put_back,
)
from asymptote.checking.rules.inputs.points import depends_on_unknown, holds_unknown
from asymptote.checking.rules.inputs.variations import plain_point
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.meanings import Meaning, Role
from asymptote.checking.symbols.table import Spelling
from asymptote.errors import AsymptoteError, NotationError
from asymptote.results.verbs import inverse

_COMPONENT, _COORDINATE = nodes.RootEquation.COMPONENT, nodes.RootEquation.COORDINATE
# No author can type this name.
_STEP = "the unknown step"
NOT_AT_THE_TARGET = (
    "Expected the maximum of the likelihood or of its mean, in any form; or a criterion or an "
    "equation that the target solves in the limit. Any other is declared as `the fitted loss`, "
    "`the empirical risk`, `the risk`, `the estimating function` or `the moment function`."
)


def at_the_unknown(reader: Reader) -> Reader:
    unknown = Estimate(UNKNOWN, reader.sample.population)
    return replace(reader, point=unknown, implied=False, varied=None)


def as_value(reader: Reader, at: Estimate, part: Axis | None) -> Reading:
    whole = reader.array(at.__getitem__, 1)
    return replace(reader.block(whole, [part]) if part else whole, origin=at)


def stationary_point(reader: Reader, criterion: Reading, part: Axis | None) -> Estimate:
    """Where the gradient vanishes. Nothing tells a maximum from a minimum, as a weight is any."""
    objective = Reading(as_statistic(criterion.scalar("a criterion").plain("a criterion")))
    return root(reader, one_derivative(reader, objective.whole(), Differentiation(part=part)), part)


def root_of_formula(reader: Reader, rest: Items) -> Reading:
    """The unknown is the symbol that is being defined; or if that is absent, the parameter."""
    definition = reader.active[-1] if reader.active else None
    if not isinstance(definition, Definition):
        raise NotationError("Expected `let SYMBOL be the root of FORMULA`.")
    own, formula = definition.symbol, rest.popleft()
    plain = own.letter_alone
    named = reader.table.part_in((term_of([own]),)) or reader.table.part_in((term_of([plain]),))
    part, spelling = Axis[named.name] if named else None, Spelling.of(own)
    inner = at_the_unknown(reader)
    is_named = any(
        x.name == own.name and spelling.remainder_of(x) for x in items_within(formula.parts[0])
    )
    if not is_named or (own.is_bare and reader.may_be(own, Role.PARAMETER)):
        return as_value(reader, root(reader, inner.factor(deque([formula])), part), part)
    if reader.varied is not None or (reader.point and holds_unknown(reader.point.fit)):
        raise NotationError("Expected no derivative of this root, and no equation around it.")

    def solved(meaning: Meaning) -> Estimate:
        return root(reader, reader.with_argument(spelling, meaning).factor(deque([formula])), part)

    try:
        return as_value(reader, solved(Meaning(Role.POINT, value=inner.point, part=named)), part)
    except AsymptoteError:
        if reader.may_be(plain, Role.PARAMETER):
            raise
    # It may tend to 0, as a multiplier does. Then it is held as a point's step from the target.
    assert inner.point
    step = term_of([Item(_STEP, own.tokens)])
    caller = replace(reader, values={**reader.values, _STEP: _step(reader, inner.point)})
    return _step(reader, solved(Meaning(Role.VALUE, value=Actual((step,), caller))))


def _step(reader: Reader, at: Estimate) -> Reading:
    return reader.array(lambda x: (at[x] - reader.context.target[x]) ** 1, 1)


def root(reader: Reader, equation: Reading, part: Axis | None) -> Estimate:
    """Of an equation in the unknown. With a `part`, the other parameters stay at the target."""
    equation.plain("an equation")
    is_scalar = reader.is_scalar or (
        part is Axis.INTEREST and reader.context.settings.dim_interest == 1
    )
    if equation.shape.axes != (part or Axis.PARAMETERS,) * (not is_scalar):
        raise ShapeError(
            "Expected as many equations as parameters. More of them are combined, as in G'W g, or "
            "by an arg min."
        )
    column = blocks.padded(equation.whole())
    if reader.is_scalar:
        column = equation.whole() * Reading(
            tensor(nodes.Unit(0, (ROW.letter,)), (ROW.letter,), None)
        )
    if not depends_on_unknown(column.statistic.node):
        raise NotationError("Expected the parameter in this equation.")
    found: Estimate = reader.context.once(
        (column.statistic.node, part), lambda: _solved(reader, column.statistic, part)
    )
    return found


def _size(statistic: Statistic) -> float:
    return max((float(rate.at(PROPORTIONAL)) for rate in rates(statistic)), default=-inf)


def _solved(reader: Reader, function: Statistic, part: Axis | None) -> Estimate:
    sample = reader.context.sample
    unknown = Estimate(UNKNOWN, sample.population)

    def at_the_target(statistic: Statistic) -> Statistic:
        return with_point_put_back(statistic, sample.target)

    slope = at_the_target(gradient(function, COLUMN.letter))
    # A weight that is being differentiated need not be small.
    if not reader.values and _size(at_the_target(function)) >= _size(slope):
        raise NotationError(NOT_AT_THE_TARGET)
    parts = [function, -sample.score(ROW.letter, unknown)]
    if part:
        square = blocks.block(Reading(slope, Shape((Axis.PARAMETERS,) * 2)), [part, part])
        inverted = blocks.inverse_of_block(square, reader.context.vocabulary).statistic
        other = Axis.NUISANCE if part is Axis.INTEREST else Axis.INTEREST
        step = Reading(unknown[ROW.letter] - sample.target[ROW.letter], Shape((Axis.PARAMETERS,)))
        parts.append(n * blocks.block(step.whole(), [other]).statistic)
    else:
        inverted = inverse(slope)
    named = (((x**1 * delta(ROW.letter + _COMPONENT)) ** 1).node for x in parts)
    ends = delta(ROW.letter + _COORDINATE) * delta(COLUMN.letter + _COMPONENT)
    equation = nodes.RootEquation(tuple(named), ((inverted**1 * ends) ** 1).node)
    assert sample.mle.fit
    fit = replace(sample.mle.fit, adjustment=Adjustment(equation, _COMPONENT))
    return Estimate(plain_point(fit, unknown), sample.population)
