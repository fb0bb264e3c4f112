"""The mean, variance and generating function of a response in a generalised linear model.

They are functions of its predictor, so they move with the coefficients and can have a hat.
"""

from collections import deque
from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import Item, items_within, lone_item
from asymptote.checking.reading import matrices
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.families.dispersion import WRONG_SHAPE
from asymptote.checking.rules.families.row_functions import of_several
from asymptote.checking.rules.generalised.parts import family_of
from asymptote.checking.rules.regression.scripts import (
    HAT,
    Script,
    is_solution,
    rows_of_model,
    vector_of,
)
from asymptote.checking.settings import WRONG_VARIANCE
from asymptote.checking.symbols.guesses import let_line
from asymptote.checking.symbols.meanings import POINTS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

_RANDOM = (Role.RESPONSE, Role.ERRORS, Role.RESIDUALS, Role.LOGLIK, Role.SCORE, Role.HESSIAN)


def with_moments_of_response(rule: Rule) -> Rule:
    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        roles, is_fixed = reader.context.roles, not rows_of_model(reader).is_random
        if Role.DESIGN in roles and reader.one and is_fixed and not roles & {*POINTS, *_RANDOM}:
            raise NotationError(f"Which is the response? Say `{let_line('y', Role.RESPONSE)}`.")
        is_called = (
            rest and rest[0].is_bracket and not symbol.sub and _is_given_row(reader, rest[0])
        )
        found = is_called and (_moment(reader, symbol, rest[0]) or _tilt(reader, symbol, rest[0]))
        if not found:
            return rule(reader, symbol, rest)
        return reader.decorated(reader.decorated(found, symbol), rest.popleft())

    return read


def _row_of(item: Item) -> list[str]:
    return pieces(item.sub)[:1] or [x for x in pieces(item.sup) if x not in "()"]


def _is_given_row(reader: Reader, brackets: Item) -> bool:
    """Whether all that stands after the bar is the model's own, and has any random covariates."""
    given, inside = list(items_within(sum(brackets.parts[1:], ()))), items_within(brackets.parts[0])
    rows = [[], *(_row_of(x) for x in inside if reader.may_be(x, Role.RESPONSE))]
    roles = Role.DESIGN, Role.PARAMETER, Role.NATURAL, Role.PREDICTOR
    is_own = all((reader.may_be(x, *roles) and _row_of(x) in rows) or x.name == "=" for x in given)
    has_design = any(reader.may_be(x, Role.DESIGN) for x in given)
    return is_own and (has_design or not rows_of_model(reader).is_random)


def _moment(reader: Reader, symbol: Symbol, brackets: Item) -> Reading | None:
    response, is_mean = lone_item(brackets.parts[0]), symbol.role is Role.MEAN
    if not response or not reader.may_be(response, Role.RESPONSE) or set(symbol.accents) - {HAT}:
        return None
    if response.marks or response.accents or text_in(response.sup)[:1] not in ("", "("):
        return None
    # Beside another point, or in a function of one, they are the truth's.
    is_true = Role.TARGET in reader.context.roles and not symbol.accents
    if is_true or (is_mean and (reader.point or symbol.accents or brackets.sup)):
        return None
    is_fitted = symbol.accents or (not is_mean and is_solution(reader))
    at = reader.taken_at(reader.sample.mle if is_fitted else reader.point)
    entry = partial(rows_of_model(reader).function, "mean" if is_mean else "scatter", at=at)
    own = reader.symbol(response, [Role.RESPONSE])
    assert own
    value = vector_of(reader, Script.of(reader, own), deque(), entry)
    return matrices.diagonal_matrix(value) if value.shape.rank and not is_mean else value


def _tilt(reader: Reader, symbol: Symbol, brackets: Item) -> Reading | None:
    """exp(ty) times the density is a multiple of another density of the family."""
    family, rows, first = family_of(reader), rows_of_model(reader), brackets.parts[0][0].items[0]
    is_plain = symbol.role is Role.MEAN and not (symbol.accents or brackets.sup or reader.point)
    if (
        not is_plain
        or first.name not in ("e", r"\exp")
        or family.words & {WRONG_SHAPE, WRONG_VARIANCE}
    ):
        return None
    value = reader.sum(brackets.parts[0])
    exponent = value.log_factor
    labels = (
        [x for x in nodes.sources(exponent.node) if isinstance(x, Label)]
        if exponent is not None
        else []
    )
    if exponent is None or len(labels) != 1 or not isinstance(value.value, sp.Expr):
        return None

    def logarithm(given: sp.Expr, natural: sp.Expr, dispersion: sp.Expr) -> sp.Expr:
        step = given.diff(response := sp.Symbol("response"))
        if sp.expand(given - step * response) != 0 or step.has(response):
            raise NotationError("Expected a multiple of the response in the exponent.")
        moved = family.cumulant_function(natural + step * dispersion)
        return family.trials * (moved - family.cumulant_function(natural)) / dispersion

    one, at = rows.row(labels[0]), reader.taken_at(None)
    parts = (rows.function(x, one, at).node for x in ("natural", "dispersion"))
    node = of_several(logarithm, [exponent.node, *parts])
    return replace(value, log_factor=replace(exponent, node=node)) if node else None
