"""A second parameter φ = g(θ): derivatives by it, and the model's functions of it."""

from collections import deque
from dataclasses import replace

import sympy as sp

from asymptote.checking.latex.scripts import text_in
from asymptote.checking.latex.syntax import Item, lone_item, term_of
from asymptote.checking.reading import matrices
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import ShapeError
from asymptote.checking.rules.derivatives.differentiation import (
    Differentiation,
    one_derivative,
    with_point_put_back,
)
from asymptote.checking.rules.inputs.points import is_function_of_point_alone, parameter_item, point
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

# How many of their indices turn with the parameter.
RANKS = {
    Role.LOGLIK: 0, Role.LIKELIHOOD: 0, Role.DENSITY: 0, Role.SCORE: 1, Role.INFORMATION: 2,
    Role.SCORE_VARIANCE: 2,
}  # fmt: skip


def is_reparametrisation(reader: Reader, item: Item) -> bool:
    symbol = reader.symbol(item, [Role.FUNCTION, Role.VECTOR_FUNCTION, Role.DEFINED])
    if not symbol or not symbol.is_declared or symbol.sub or symbol.accents:
        return False
    if symbol.role is not Role.DEFINED:
        return True
    is_function = is_function_of_point_alone(reader, symbol.value)
    return is_function and not point(reader, (term_of([replace(item, sup=(), marks="")]),))


def other_parameter_in(reader: Reader, brackets: Item) -> Item | None:
    given = map(lone_item, brackets.parts) if brackets.name == "(" else ()
    return next((x for x in given if x and x.is_bare and is_reparametrisation(reader, x)), None)


def _inverse_jacobian(reader: Reader, other: Item) -> Reading:
    """∂θ/∂φ', at the unknown parameter."""
    value = replace(reader, varied=[]).factor(deque([other]))
    if not (reader.is_scalar or value.shape.rank):
        raise ShapeError("Expected `a smooth vector function` as the other parameter, or `d = 1`.")
    jacobian = one_derivative(reader, value, Differentiation(is_row=True))
    return matrices.power(jacobian, sp.S.NegativeOne, reader.context.vocabulary)


def by_other_parameter(reader: Reader, operand: Reading, step: Differentiation) -> Reading:
    """The chain rule."""
    assert step.per
    column = operand.transposed() if operand.shape.is_row else operand
    found = one_derivative(reader, column, Differentiation(is_row=True))
    found = (found * _inverse_jacobian(reader, step.per)).whole()
    is_turned = operand.shape.is_row if operand.shape.rank else not step.is_row
    return found.transposed() if is_turned else found


def with_other_parameter(rule: Rule) -> Rule:
    """The rule, for a function that may be given φ: f(x; φ) is f(x; θ), but I(φ) is not I(θ)."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        if not (other := other_parameter_in(reader, rest[0]) if rest else None):
            return rule(reader, symbol, rest)
        is_labelled = text_in(symbol.sub) == other.name
        if symbol.marks or symbol.accents or (symbol.sub and not is_labelled):
            raise NotationError("Expected no index, prime or accent with another parameter.")
        brackets, own = rest.popleft(), (term_of([parameter_item(reader)]),)
        parts = tuple(own if lone_item(x) == other else x for x in brackets.parts)
        plain = deque([replace(brackets, parts=parts, sup=(), marks="")])
        if not (value := rule(reader, replace(symbol, sub=(), sup=()), plain)):
            rest.appendleft(brackets)
            return None
        if rank := RANKS[symbol.role]:
            turn = _inverse_jacobian(reader, other)
            at = reader.taken_at(point(reader, own))
            turn = replace(turn, value=with_point_put_back(turn.statistic, at))
            value = (turn.transposed() * (value * turn if rank == 2 else value)).whole()
        return reader.decorated(reader.decorated(value, symbol), brackets)

    return read
