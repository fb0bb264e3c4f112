"""Derivatives by a variable other than the parameter: a case weight, a step, or the t of θ + th.

The language differentiates only by a point. So the variable is read as its value plus a step, which
is a point of our own less the target. After the derivative by that point, the step is set to zero.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN, Adjustment, Fit
from asymptote.calculus.language.gradients import gradient
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate, Vector
from asymptote.checking.latex.syntax import Item, lone_item, term_of
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import COLUMN, INNER, ROW, Axis, Shape, ShapeError
from asymptote.checking.reading.vocabulary import Vocabulary
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.meanings import DATA, POINTS, SMALL, Role
from asymptote.errors import AsymptoteError, NotationError
from asymptote.results.verbs import expand

# No author can type this name.
_STEP = "the step"
OVER_ROWS = Shape((Axis.OBSERVATIONS,))


def is_variable(reader: Reader, item: Item) -> bool:
    """Whether a derivative can be by this letter, though it is no point."""
    is_constant = reader.may_be(item, Role.CONSTANT, Role.VECTOR, *SMALL)
    return not (item.sub or item.accents) and (item.name in reader.values or is_constant)


def by_variable(reader: Reader, variable: Item, order: int, items: Items) -> Reading:
    bare = replace(variable, sup=(), marks="")
    value, operand = reader.factor(deque([bare])), list(items)
    items.clear()

    def read(step: Reading) -> Reading:
        values = {**reader.values, bare.name: total([value, step]).whole()}
        return replace(reader, values=values).product(deque(operand))

    found = by_step(reader, read, order, reader.may_be(bare, Role.VECTOR, Role.STEP))
    return found.transposed() if variable.marks and order == 1 else found


def by_argument(reader: Reader, order: int, items: Items) -> Reading | None:
    """∇g(0) or g''(t), if g is defined as a function of one variable that is no point."""
    symbol = (
        reader.symbol(items[0], [Role.DEFINED]) if reader.may_be(items[0], Role.DEFINED) else None
    )
    if not symbol or len(items) < 2 or not items[1].is_bracket or items[1].separators:
        return None
    definition: Definition = symbol.value
    formal = lone_item(definition.arguments[0]) if len(definition.arguments) == 1 else None
    if not formal or reader.may_be(formal, *POINTS, *DATA):
        return None
    if any(reader.may_be(x, *POINTS) for term in items[1].parts[0] for x in term.items):
        return None
    function, brackets = items.popleft(), items.popleft()
    moved = (*brackets.parts[0], term_of([Item(_STEP, brackets.tokens)]))

    def read(step: Reading) -> Reading:
        inner = replace(reader, values={**reader.values, _STEP: step})
        return inner.product(deque([function, replace(brackets, parts=(moved,))]))

    return by_step(reader, read, order, reader.may_be(formal, Role.VECTOR))


def by_step(
    reader: Reader, read: Callable[[Reading], Reading], order: int, is_vector: bool
) -> Reading:
    sample, is_vector = reader.context.sample, is_vector and not reader.is_scalar
    own = sample.point(sample.target["r"] + Vector(f"step{reader.depth}")["r"] / sp.sqrt(n))

    def step(letter: str) -> Statistic:
        return (own[letter] - sample.target[letter]) ** 1

    # A scalar variable is the step's component along any fixed direction.
    direction = Vector(f"along{reader.depth}")
    length = (direction["r"] * direction["r"]) ** 1
    operand = read(
        reader.array(step, 1) if is_vector else Reading((step("r") * direction["r"]) ** 1)
    )
    value, shape = replace(operand, log_factor=None).plain("a function"), operand.shape
    value, logarithm = Reading(value).statistic, operand.log_factor

    def along(letter: str) -> Statistic:
        assert own.fit
        slope = gradient(value, letter, own.fit)
        return (
            slope if logarithm is None else slope + value**1 * gradient(logarithm, letter, own.fit)
        )

    for _ in range(order):
        if not is_vector:
            value = (along(INNER.letter) * direction[INNER.letter]) ** 1 / length
        elif shape.rank < 2:
            value = along((COLUMN if shape.rank else ROW).letter)
            shape = Shape((*shape.axes, Axis.PARAMETERS), may_turn=not shape.rank)
        else:
            raise ShapeError("Expected a derivative of a scalar or a vector, or the word `d = 1`.")
    logarithm = None if logarithm is None else _without_step(logarithm, own)
    return Reading(_without_step(value, own), shape, log_factor=logarithm)


def _without_step(statistic: Statistic, step: Estimate) -> Statistic:
    def at_zero(node: nodes.Node) -> nodes.Node:
        node, fit = node.with_children(at_zero), nodes.point_of(node)
        if fit and fit == step.fit:
            return nodes.with_point(node, None)
        if fit and fit.adjustment:
            given = fit.adjustment._replace(node=at_zero(fit.adjustment.node))
            return nodes.with_point(node, plain_point(replace(fit, adjustment=given), step))
        if type(node) is nodes.MatrixInverse:  # a weight's observation may have left it
            matrix = Statistic(node.body, step.population, frozenset(node.axes))
            return replace(node, body=_in_one_form(matrix))
        if isinstance(node, nodes.ModelCumulant) and not fit:
            return nodes.Cumulant(node.parts, node.bound_sources())
        return node

    return replace(statistic, node=at_zero(statistic.node))


def plain_point(fit: Fit, like: Estimate) -> Fit | None:
    """θ̂ + 0 is θ̂, and so is the fit with an adjustment of zero."""
    assert fit.adjustment
    node, letter = fit.adjustment
    given = Statistic(node, like.population, frozenset([letter]))
    if fit.restricted:
        return fit
    if isinstance(node, nodes.RootEquation):
        return _plain_root(fit, replace(given, node=node.left), like)
    if fit.rows:
        if not given.normal_form:
            return replace(fit, adjustment=None)
        return replace(fit, adjustment=Adjustment(_in_one_form(given), letter))
    ends = (x.at for x in nodes.walk(node) if isinstance(x, nodes.Coordinate))
    return next((at for at in ends if given == replace(like, fit=at)[letter]), fit)


def _in_one_form(statistic: Statistic) -> nodes.Node:
    """So that equal fits are seen to be equal. But a step must stay, to be differentiated."""
    points = map(nodes.point_of, nodes.every_node(statistic.node))
    if not any(at and at.formula for at in points):
        with suppress(AsymptoteError):
            return expand(statistic).formula.node
    return statistic.node


def _plain_root(fit: Fit, function: Statistic, like: Estimate) -> Fit | None:
    """The root of a multiple of the score is the MLE. The target may solve the equation too."""
    if not replace(function, node=nodes.at_root(function.node, None)).normal_form:
        return None
    (letter,) = function.free
    score = Observations(fit.rows, like.population).score(letter, replace(like, fit=UNKNOWN))
    return replace(fit, adjustment=None) if Vocabulary().ratio(function, score) else fit


def with_value(reader: Reader, variable: Item, value: Reading) -> Reader:
    if variable.sub or variable.accents or reader.may_be(variable, *POINTS, *DATA, Role.SIZE):
        raise NotationError(r"Expected a point, as in \theta = \hat\theta, or a plain variable.")
    if reader.may_be(variable, Role.WEIGHTS):
        value = Reading(value.statistic, OVER_ROWS)
    return replace(reader, values={**reader.values, variable.name: value})
