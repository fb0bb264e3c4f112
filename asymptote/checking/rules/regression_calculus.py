"""Rules for the minimum of a sum of squares, and for the derivatives that only a regression has."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.language.gradients import gradient
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate, delta
from asymptote.checking.latex.scripts import as_tokens, pieces, text_in
from asymptote.checking.latex.syntax import Item, lone_item, term_of
from asymptote.checking.reading import matrices
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.row_sums import unwrapped, without_renamings
from asymptote.checking.reading.shapes import INNER, ROW, Axis, ShapeError
from asymptote.checking.reading.spellings import respelled
from asymptote.checking.rules import derivatives, optima
from asymptote.checking.rules.brackets import array_of_rows
from asymptote.checking.rules.defined import defined
from asymptote.checking.rules.derivatives import by_parameter, differentiated
from asymptote.checking.rules.differentiation import Differentiation
from asymptote.checking.rules.given_arrays import GIVEN, name_of
from asymptote.checking.rules.points import depends_on_unknown, point
from asymptote.checking.rules.regression_rows import mean_of
from asymptote.checking.rules.regression_scripts import rows_of_model
from asymptote.checking.rules.variations import by_step
from asymptote.checking.settings import OMITTED, SEPARATE_INTERCEPT
from asymptote.checking.symbols.meanings import POINTS, Meaning, Role
from asymptote.checking.symbols.table import Entry, Provenance, Spelling, Symbol, SymbolTable
from asymptote.errors import NotationError, ReadingError

_UNCONSTRAINED = re.compile(
    r"\(?((?P<first>\\[a-z]+?|[a-zA-Z])\d?(,[^=:<]*?)?)?\)?"
    r"(\\in(\\math[a-z]+\{R\}|R|\\Re)\^?[^:=<]*)?"
)
_EACH_ROW, _MOVED = "i76", "V07"  # which no author has
_OF_A_ROW = (
    Role.MEANS, Role.PREDICTOR, Role.FITTED, Role.DEFINED, Role.SPECIAL, Role.NUMBER,
    Role.DIMENSION,
)  # fmt: skip


def optimum(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    rows, ahead = rows_of_model(reader), deque(rest)
    sign = ahead.popleft() if symbol.name.lstrip("\\") == "arg" and ahead else symbol
    inner = _at_minimum(reader, sign, ahead) if sign.name.endswith("min") else None
    if not inner or not (best := inner.point):
        return optima.optimum(reader, symbol, rest)
    rest.clear()
    if "arg" not in symbol.name:
        return inner.product(ahead).whole()
    value = reader.array(lambda letter: rows.of_coefficients(best[letter], letter), 1)
    if SEPARATE_INTERCEPT in reader.context.settings.regression and "," not in pieces(sign.sub):
        raise NotationError("With a separate intercept, expected a minimum over that too.")
    return replace(value, origin=best)


def _at_minimum(reader: Reader, sign: Item, items: Items) -> Reader | None:
    """The reader at the fit or the target, if the items have the gradient of a positive multiple
    of the sum of squares, or of its mean; or else at the least value of a quadratic."""
    rows, inner = rows_of_model(reader), replace(reader, point=reader.context.target, implied=True)
    if not items or not rows.is_linear:
        return None
    if not (match := _UNCONSTRAINED.fullmatch(text_in(sign.sub))):
        return None
    if match["first"] and not reader.may_be(Item(match["first"], ()), Role.PARAMETER):
        meaning = Meaning(Role.PARAMETER, is_coefficient=True)
        entry = Entry(Spelling(match["first"]), (meaning,), Provenance.ARGUMENT)
        inner = replace(inner, table=SymbolTable([entry], reader.table))
        again = respelled((term_of(items),), inner.table, reader.context.settings)
        items.clear()
        items += again[0].items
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
    for usual, wanted in candidates:
        multiple = reader.context.vocabulary.ratio(slope.statistic, wanted)
        if multiple is not None and multiple.is_negative:
            return replace(inner, point=usual)
    # Any other convex quadratic, such as a penalised or weighted one, is least after a Newton step.
    vocabulary, target = reader.context.vocabulary, reader.context.target
    start, curvature = derivative_at(target, 1), derivative_at(target, 2)
    move = reader.array(lambda letter: rows.of_coefficients(step[letter], letter), 1)
    if curvature.is_zero or not vocabulary.vanishes(
        total([slope, -start, -curvature * move]).statistic
    ):
        return None
    square = (move.transposed() * curvature * move).whole()
    if not vocabulary.vanishes(
        square.raised(sp.Integer(2)).raised(sp.S.Half).statistic - square.statistic
    ):
        return None
    newton = matrices.power(curvature, sp.S.NegativeOne, vocabulary) * start
    best = total([reader.array(target.__getitem__, 1), -newton]).statistic
    return replace(inner, point=reader.sample.point(best**1))


def derivative(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """By the parameter, by the variance, or by a function of one row's predictor."""
    above, below = [part[0].items for part in symbol.parts] or [(), ()]
    if len(below) == 2 and reader.may_be(below[1], Role.DESIGN) and not above[0].sup:
        operand = list(above[1:]) or [rest.popleft() for _ in range(len(rest))]
        return reader.decorated(_by_covariate(reader, operand, below[1]), replace(symbol, sub=()))
    is_of_row = len(below) == 2 and not reader.may_be(below[1], *POINTS, Role.SD)
    if not is_of_row or not reader.may_be(below[1], *_OF_A_ROW):
        return _by_the_variance(reader, symbol, rest)
    if Role.ANY_POINT in reader.context.roles and not reader.point:
        raise NotationError(r"At which point is this taken? Expected one, as in \mu'_i(\beta).")
    order = text_in(above[0].sup) or "1"
    if order not in tuple("1234"):
        raise NotationError("Expected a derivative of order 1 to 4.")
    if (text_in(below[1].sup) or text_in(below[0].sup) or "1") != order:
        raise NotationError("Expected the order of the derivative to match its variable's.")
    operand = list(above[1:]) or [rest.popleft() for _ in range(len(rest))]
    if not operand:
        raise NotationError("Expected something to differentiate.")
    value = _by_row_function(reader, operand, replace(below[1], sup=()), int(order))
    return reader.decorated(value, replace(symbol, sub=()))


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


def _by_its_argument(reader: Reader, symbol: Symbol, rest: Items) -> Reading:
    brackets = rest.popleft()
    argument = replace(brackets, sup=(), marks="")
    function = replace(symbol.whole, marks=symbol.spelling.marks, sup=())
    value = _by_row_function(reader, [function, argument], argument, symbol.marks.count("'"))
    return reader.decorated(reader.decorated(value, replace(symbol, marks="")), brackets)


def _by_row_function(reader: Reader, operand: list[Item], variable: Item, order: int) -> Reading:
    """If a and b are functions of one predictor, da/db is the ratio of their slopes along any
    direction in which the coefficients move."""
    points: list[Estimate] = []
    inner = replace(reader, varied=points)
    value, by = (
        as_statistic(inner.product(deque(x)).scalar("a function of one row").plain("a function"))
        ** 1
        for x in (operand, [variable])
    )
    if len(set(points)) != 1 or not depends_on_unknown(by.node):
        raise NotationError("Expected a derivative by a function of the predictor, at one point.")

    def along(name: str) -> Statistic:
        step, found = reader.context.vector(name), value
        direction = rows_of_model(reader).of_coefficients(step[INNER.letter], INNER.letter)
        for _ in range(order):
            above, below = ((gradient(x, INNER.letter) * direction) ** 1 for x in (found, by))
            found = (above / below) ** 1
        return found

    first, second = along("step"), along("stride")
    gap = first - second
    if not reader.context.vocabulary.vanishes(replace(gap, node=nodes.at_root(gap.node, None))):
        raise NotationError("Expected a function of this row alone, to be differentiated so.")
    return Reading(replace(first, node=nodes.at_root(first.node, reader.taken_at(points[0]).fit)))


def _by_the_variance(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A derivative of ℓ by σ² is one along the axis of the variance."""
    rows = rows_of_model(reader)
    (sign, *above), below = [part[0].items for part in symbol.parts] or [(symbol,), ()]
    is_variance = [x.is_bracket or reader.may_be(x, Role.SD) for x in below[1::2]]
    if not (rows.estimates_variance and any(is_variance)):
        return derivatives.operator(reader, symbol, rest)
    operand, steps = deque(above) or rest, list[Differentiation]()
    for variable in below[1::2]:
        is_squared = variable.is_bracket and text_in(variable.sup) == "2"
        item = lone_item(variable.parts[0]) if variable.is_bracket else variable
        if item and reader.may_be(item, Role.SD) and text_in(item.sup) == "2":
            steps += [Differentiation(f"v{len(steps) + k + 1}") for k in range(1 + is_squared)]
        elif item and reader.may_be(item, Role.PARAMETER) and not (item.sub or item.sup):
            steps.append(Differentiation(is_row=bool(item.marks), is_coefficient=True))
        else:
            raise NotationError(r"Expected a derivative by \beta or by \sigma^2.")
    is_of_loglik = operand and reader.may_be(operand[0], Role.LOGLIK)
    if not is_of_loglik or (text_in(sign.sup) or "1") != str(len(steps)):
        raise NotationError(r"Expected a derivative by \sigma^2 of the log-likelihood alone.")
    value = differentiated(reader, steps, operand)
    if above and operand:
        raise NotationError(r"Expected a derivative by \sigma^2 of the log-likelihood alone.")
    for letter in filter(None, (step.letter for step in steps)):
        value = value.whole() * Reading(rows.variance_axis(reader.index(letter)))
    return value.whole()
