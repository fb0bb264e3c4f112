"""Rules for the minimum of a sum of squares, and for the derivatives that only a regression has."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.language.gradients import variation
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate, delta
from asymptote.checking.latex.scripts import as_tokens, pieces, text_in
from asymptote.checking.latex.syntax import Item, lone_item, term_of
from asymptote.checking.latex.tokens import Tokens, around
from asymptote.checking.latex.typography import usual
from asymptote.checking.reading import matrices
from asymptote.checking.reading.reader import Items, Reader, taken
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.row_sums import unwrapped, without_renamings
from asymptote.checking.reading.shapes import ROW, Axis, ShapeError
from asymptote.checking.reading.spellings import respelled
from asymptote.checking.rules.arrays.brackets import array_of_rows
from asymptote.checking.rules.definitions.bindings import body_of
from asymptote.checking.rules.definitions.defined import defined
from asymptote.checking.rules.derivatives import operators
from asymptote.checking.rules.derivatives.differentiation import Differentiation
from asymptote.checking.rules.derivatives.operators import by_parameter
from asymptote.checking.rules.estimators import optima
from asymptote.checking.rules.inputs.points import accented_point, point
from asymptote.checking.rules.inputs.variations import by_step
from asymptote.checking.rules.regression.any_functions import has_any_function, take_as_criterion
from asymptote.checking.rules.regression.given_arrays import GIVEN, name_of
from asymptote.checking.rules.regression.leibniz import fraction
from asymptote.checking.rules.regression.row_derivatives import by_quantity
from asymptote.checking.rules.regression.rows import mean_of
from asymptote.checking.rules.regression.scripts import HAT, TILDE, rows_of_model
from asymptote.checking.settings import NONLINEAR, OMITTED, SEPARATE_INTERCEPT
from asymptote.checking.symbols.meanings import POINTS, Meaning, Role
from asymptote.checking.symbols.table import Spelling, Symbol
from asymptote.errors import NotationError, ReadingError

_UNCONSTRAINED = re.compile(
    r"\(?((?P<first>\\[a-z]+?|[a-zA-Z])\d?(,[^=:<]*?)?)?\)?"
    r"(\\in(\\math[a-z]+\{R\}|R|\\Re)\^?[^:=<]*)?"
)
_OF_A_NUMBER = (Role.CUMULANT_FUNCTION, Role.LINK, Role.INVERSE_LINK, Role.VARIANCE_FUNCTION)
_EACH_ROW, _MOVED = "i76", "V07"  # which no author has
_NUDGE = sp.Symbol("nudge")


def optimum(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    rows, ahead = rows_of_model(reader), deque(rest)
    sign = ahead.popleft() if symbol.name.lstrip("\\") == "arg" and ahead else symbol
    inner = _at_own_fit(reader, sign, ahead)
    inner = inner or (_at_minimum(reader, sign, ahead) if sign.name.endswith("min") else None)
    if not inner or not (best := inner.point):
        return optima.optimum(reader, symbol, rest)
    rest.clear()
    if "arg" not in symbol.name:
        return inner.product(ahead).whole()
    value = reader.array(lambda letter: rows.of_coefficients(best[letter], letter), 1)
    if SEPARATE_INTERCEPT in reader.context.settings.regression and "," not in pieces(sign.sub):
        raise NotationError("With a separate intercept, expected a minimum over that too.")
    return replace(value, origin=best)


def _with_variable(reader: Reader, script: Tokens, items: Items) -> Reader | None:
    """The reader at the target, if the script names the coefficients by any letter."""
    inner = replace(reader, point=reader.context.target, implied=True)
    if not (items and (match := _UNCONSTRAINED.fullmatch(text_in(script)))):
        return None
    if match["first"] and not reader.may_be(Item(match["first"], ()), Role.PARAMETER):
        meaning = Meaning(Role.PARAMETER, is_coefficient=True)
        inner = inner.with_argument(Spelling(match["first"]), meaning)
        again = respelled((term_of(items),), inner.table, reader.context.settings)
        items.clear()
        items += again[0].items
    return inner


def _at_own_fit(reader: Reader, sign: Item, items: Items) -> Reader | None:
    """The reader at the fit, if the items are a total of the author's own function."""
    is_own = reader.context.roles & {Role.FUNCTION, Role.LOSS} and sign.name[-3:] in ("min", "max")
    if not (is_own and (inner := _with_variable(reader, sign.sub, items))):
        return None
    if not has_any_function(value := inner.product(deque(items)).whole()):
        return None
    take_as_criterion(reader, value, sign.name.endswith("max"))
    return replace(inner, point=reader.sample.mle)


def _at_minimum(reader: Reader, sign: Item, items: Items) -> Reader | None:
    """The reader at the fit or the target, if the items have the gradient of a positive multiple
    of the sum of squares, or of its mean; or else at the least value of a quadratic."""
    rows, (variable, constraint) = rows_of_model(reader), _apart_from_constraint(sign.sub)
    inner = _with_variable(reader, variable, items)
    if not inner or NONLINEAR in reader.context.settings.regression:
        return None
    # At the target the mean gradient is zero, so it is compared at another point.
    step = reader.context.vector("step")
    elsewhere = reader.sample.point(reader.context.target["r"] + step["r"])

    def derivative_at(at: Estimate, order: int) -> Reading:
        steps = [Differentiation(is_coefficient=True)] * order
        moved = replace(inner, point=at)
        return by_parameter(moved, steps, deque(items), whole=True, is_leibniz=False).whole()

    slope = derivative_at(elsewhere, 1)
    residual = rows.response(rows.summed) - rows.summed.loss(elsewhere, "mean")
    score = reader.array(lambda x: rows.total(rows.covariate(rows.summed, x) * residual), 1)
    candidates = (
        (reader.sample.mle, score.statistic),
        (reader.context.target, mean_of(score.statistic)),
    )
    for known, wanted in () if constraint or not rows.is_linear else candidates:
        multiple = reader.context.vocabulary.ratio(slope.statistic, wanted)
        if multiple is not None and multiple.is_negative:
            return replace(inner, point=known)
    # Any other convex quadratic, such as a penalised or weighted one, is least after a Newton step.
    vocabulary, target = reader.context.vocabulary, reader.context.target
    start, curvature = derivative_at(target, 1), derivative_at(target, 2)
    move = reader.array(lambda letter: rows.of_coefficients(step[letter], letter), 1)
    if curvature.is_zero or not vocabulary.vanishes(
        total([slope, -start, -curvature * move]).statistic
    ):
        return None
    square = (move.transposed() * curvature * move).whole()
    concave = square.raised(sp.Integer(2)).raised(sp.S.Half).statistic - square.statistic
    # The claim is about the constants for which there is a minimum, such as a positive penalty.
    names = (x.value for x in reader.context.constants() if x.role is Role.CONSTANT)
    if not vocabulary.vanishes(concave.subs({x: sp.Symbol(x) ** 2 for x in names})):
        return None
    inverse = matrices.power(curvature, sp.S.NegativeOne, vocabulary)
    best = total([reader.array(target.__getitem__, 1), -inverse * start]).whole()
    if constraint:
        best = _within(
            replace(inner, point=reader.sample.point(best.statistic)), inverse, constraint
        )
    return replace(inner, point=reader.sample.point(best.statistic))


def _apart_from_constraint(script: Tokens) -> tuple[Tokens, Tokens]:
    """The variable, and the difference of the sides of any equation, in b: Rb = r or Rβ = r."""
    texts = [usual(x.text) for x in script]
    if texts.count("=") != 1 or texts[-1] == "=":
        return script, ()
    sign = texts.index("=")
    start = max(
        (k + 1 for k, x in enumerate(texts[:sign]) if x in (":", "|", r"\colon")), default=0
    )
    if start == sign:
        return script, ()
    return script[: max(start - 1, 0)], (
        *script[start:sign],
        *around("-(", script[sign + 1 :], ")"),
    )


def _within(reader: Reader, inverse: Reading, constraint: Tokens) -> Reading:
    """The least value of a quadratic under a linear constraint, by Lagrange's multiplier. The
    reader is at the free minimum, and `inverse` is that of the curvature."""
    vocabulary, formula = reader.context.vocabulary, reader.formula(constraint)
    items = [Item("(", constraint, (formula,))]

    def slope_at(at: Estimate | None) -> Reading:
        steps = [Differentiation(is_row=True, is_coefficient=True)]
        moved = replace(reader, point=at)
        found = by_parameter(moved, steps, deque(items), whole=True, is_leibniz=False).whole()
        return replace(found, shape=found.shape._replace(may_turn=False))

    slope = slope_at(reader.context.target)
    if not vocabulary.vanishes(slope.statistic - slope_at(reader.point).statistic):
        raise NotationError("Expected a linear constraint.")
    direction = (inverse * slope.transposed()).whole()
    multiplier = matrices.power((slope * direction).whole(), sp.S.NegativeOne, vocabulary)
    assert reader.point
    free = reader.array(reader.point.__getitem__, 1)
    return total([free, -direction * (multiplier * reader.sum(formula).whole())]).whole()


def derivative(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """By the parameter, by the variance, or by a function of one row's predictor."""
    if symbol.parts:
        variables = term_of([_as_point(reader, x) for x in symbol.parts[1][0].items])
        parts = symbol.parts[0], (variables, *symbol.parts[1][1:])
        symbol = replace(symbol, parts=parts, whole=replace(symbol.whole, parts=parts))
    above, below = [part[0].items for part in symbol.parts] or [(), ()]
    if len(below) == 2 and reader.may_be(below[1], Role.DESIGN) and not above[0].sup:
        operand = list(above[1:]) or taken(rest)
        return reader.decorated(_by_covariate(reader, operand, below[1]), replace(symbol, sub=()))
    is_open = above and reader.may_be(above[-1], *_OF_A_NUMBER) and not above[-1].sub
    if is_open and rest and rest[0].is_bracket and rest[0].is_bare and lone_item(rest[0].parts[0]):
        parts = (term_of([*above, rest.popleft()]),), symbol.parts[1]  # as in dF/dβ (z_i)
        symbol = replace(symbol, parts=parts, whole=replace(symbol.whole, parts=parts))
    return fraction(reader, symbol, rest) or operators.operator(reader, symbol, rest)


def _as_point(reader: Reader, item: Item) -> Item:
    """The block of the coefficients, if the item is only a name for that."""
    symbol = reader.may_be(item, Role.DEFINED) and reader.symbol(item, [Role.DEFINED])
    own = symbol and not symbol.sub and lone_item(body_of(reader, symbol.value))
    if not (symbol and own and reader.may_be(own, Role.PARAMETER)):
        return item
    return replace(own, sup=symbol.sup, marks=symbol.marks)


def _by_covariate(reader: Reader, operand: list[Item], variable: Item) -> Reading:
    """A marginal effect. The row's covariates move, while the coefficients and its error stay."""
    rows, given = rows_of_model(reader), reader.factor(deque([replace(variable, marks="")]))
    reader.require_one_coordinate(given)
    leaves = [x for x in nodes.walk(without_renamings(given.statistic.node)) if name_of(x)]
    is_of_row = given.shape.axes in ((), (Axis.PARAMETERS,)) and len(leaves) == 1
    if not (operand and is_of_row and isinstance(own := leaves[0], nodes.Derivative)):
        raise ShapeError("Expected a derivative by the covariates of one row, such as x_{ij}.")
    one, along = Observations(own.rows, reader.sample.population), reader.context.vector("step")

    def in_place(node: nodes.Node, change: Callable[[Any], nodes.Node]) -> nodes.Node:
        is_moment = isinstance(node, nodes.Cumulant) and not all(
            isinstance(unwrapped(x), nodes.Derivative) and not node.parts[1:] for x in node.parts
        )
        if is_moment or isinstance(node, nodes.RowSum | nodes.Inverse):
            raise NotationError("Expected a function of one row, for a derivative by a covariate.")
        is_own = isinstance(node, nodes.Derivative) and node.rows == own.rows
        return change(node) if is_own else node.with_children(lambda x: in_place(x, change))

    def read(step: Reading) -> Reading:
        if step.shape.rank:
            direction = (step.statistic * delta(ROW.letter + _MOVED)) ** 1
        else:
            plain = without_renamings(given.statistic.node)
            unit = in_place(plain, lambda x: nodes.Identity((*x.letters, _MOVED)))
            direction = step.statistic**1 * Statistic(unit, one.population, frozenset([_MOVED]))

        def moved(leaf: nodes.Derivative) -> nodes.Node:
            if leaf.function == own.function and len(leaf.letters) == 1:
                entry = nodes.Product(
                    ((direction**1).node, nodes.Identity((_MOVED, *leaf.letters)))
                )
                return nodes.Sum((leaf, entry))
            if leaf.letters or name_of(leaf).startswith(GIVEN):
                raise NotationError("Expected a function of the predictor and the covariates.")
            is_data = leaf.function in ("response", "truth")
            if is_data and OMITTED in reader.context.settings.regression:
                raise NotationError(f"With {OMITTED}, the slope of the true mean is not known.")
            at = Estimate(None if is_data else leaf.at, one.population)
            rise = one.derivative("r", at, "mean" if is_data else leaf.function) * along["r"]
            slope = rise**1 / (rows.covariate(one, "r") * along["r"]) ** 1
            return nodes.Sum((leaf, (slope * (direction * at[_MOVED]) ** 1).node))

        value = reader.product(deque(operand)).scalar("a function").plain("a function")
        value = as_statistic(value)
        return Reading(replace(value, node=in_place(without_renamings(value.node), moved)))

    found = by_step(reader, read, 1, bool(given.shape.rank))
    return found.transposed() if variable.marks else found


def _for_each_row(reader: Reader, symbol: Symbol, brackets: Item) -> Reading | None:
    """A function of a number or of one row, as in σ(Xβ) or p(X), is taken row by row."""
    if reader.sum(brackets.parts[0]).shape.axes[:1] != (Axis.OBSERVATIONS,):
        return None
    inner = reader.binding({_EACH_ROW: reader.context.observation(reader.binders)})
    whole = lone_item(brackets.parts[0]) or replace(brackets, sup=(), marks="")
    entry = term_of([replace(whole, sub=as_tokens([_EACH_ROW], brackets.tokens[0]))])
    items = [symbol.whole, replace(brackets, parts=((entry,),), sup=(), marks="")]
    return reader.decorated(array_of_rows(inner, inner.product(deque(items)), _EACH_ROW), brackets)


def defined_function(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """With b(t) defined, b'(θ_i) is its derivative by its argument."""
    if found := _at_the_fit(reader, symbol, rest):
        return found
    formals = [lone_item(x) for x in symbol.value.arguments]
    is_of_value = len(formals) == 1 and formals[0] and not reader.may_be(formals[0], *POINTS)
    if not (is_of_value and rest and rest[0].is_bracket) or point(reader, rest[0].parts[0]):
        return defined(reader, symbol, rest)
    given = deque(rest)
    try:
        return (_by_its_argument if "'" in symbol.marks else defined)(reader, symbol, rest)
    except (NotationError, ReadingError):
        if not (found := _for_each_row(reader, symbol, given[0])):
            raise
    rest.clear()
    rest += list(given)[1:]
    return found


def _at_the_fit(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """With W defined by the means, Ŵ and W(β̂) are that at the fit."""
    definition, given = symbol.value, rest[0] if rest and rest[0].name == "(" else None
    is_plain = not (definition.arguments or definition.has_point_below or definition.symbol.accents)
    if not is_plain or rows_of_model(reader).is_linear:
        return None
    only = given and not given.separators and lone_item(given.parts[0])
    is_called = only and reader.may_be(only, *POINTS) and not symbol.accents
    at = point(reader, given.parts[0]) if given and is_called else None
    is_restricted = symbol.accents == (TILDE,) and Role.RESTRICTED in reader.context.roles
    if (symbol.accents == (HAT,) or is_restricted) and "*" not in symbol.marks:
        at = accented_point(reader, symbol.accents[0])
    if not at:
        return None
    brackets = rest.popleft() if is_called else None
    inner = replace(reader, point=reader.taken_at(at), implied=True, varied=None)
    rest.appendleft(replace(symbol.whole, accents=()))
    value = reader.decorated(inner.factor(rest), brackets)
    return reader.entry(value, pieces(brackets.sub)) if brackets else value


def _by_nudge(value: Reading, order: int) -> Reading:
    def slope(node: nodes.Node) -> nodes.Node | None:
        own = node.value.diff(_NUDGE) if isinstance(node, nodes.Scalar) else 0
        return nodes.Scalar(own) if own != 0 else None

    def at_zero(node: nodes.Node) -> nodes.Node:
        if isinstance(node, nodes.Scalar):
            return nodes.Scalar(node.value.subs(_NUDGE, 0))
        return node.with_children(at_zero)

    node = value.statistic.node
    for _ in range(order):
        node = variation(node, slope) or nodes.Scalar(sp.S.Zero)
    return Reading(replace(value.statistic, node=nodes.Sum((at_zero(node),))), value.shape)


def _by_its_argument(reader: Reader, symbol: Symbol, rest: Items) -> Reading:
    brackets = rest.popleft()
    argument = replace(brackets, sup=(), marks="")
    function = replace(symbol.whole, marks=symbol.spelling.marks, sup=())
    value, variable = reader.product(deque([function, argument])), reader.factor(deque([argument]))
    if is_own := has_any_function(value):  # which may stand where nothing moves, as at an error
        inner = replace(reader, values={**reader.values, _MOVED: Reading(_NUDGE)})
        nudged = (*argument.parts[0], term_of([Item(_MOVED, argument.tokens)]))
        value = inner.product(deque([function, replace(argument, parts=(nudged,))]))
        value = _by_nudge(value, symbol.marks.count("'"))
    for _ in range(symbol.marks.count("'") * (not is_own)):
        value = by_quantity(reader, value, variable.scalar("an argument"))
    return reader.decorated(reader.decorated(value, replace(symbol, marks="")), brackets)
