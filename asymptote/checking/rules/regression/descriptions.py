"""The operators behind a regression's words, such as `a linear unbiased estimator`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.syntax import lone_item
from asymptote.checking.reading.letters import Letters
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import ROW, Axis, ShapeError
from asymptote.checking.rules.estimators import descriptions
from asymptote.checking.rules.regression import any_functions
from asymptote.checking.rules.regression import given_arrays as given
from asymptote.checking.rules.regression.rows import label_of, mean_of
from asymptote.checking.rules.regression.scripts import (
    HAT,
    VECTOR,
    Script,
    rows_of_model,
    vector_of,
)
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

_VARIABLES = (
    Role.DESIGN, Role.INSTRUMENTS, Role.RESPONSE, Role.FITTED, Role.RESIDUALS, Role.ERRORS
)  # fmt: skip
_OF_ANY_MODEL = ("limitof", "limitingvariance", "estimandof", "squareof")
_SIZES = {Axis.PARAMETERS: "d", Axis.INTEREST: "q", Axis.INDEXED_INSTRUMENTS: "l"}


def _linear_unbiased(reader: Reader, rest: Items) -> Reading:
    """Any such estimator is the fit plus some matrix times its residuals."""
    rows, fit = rows_of_model(reader), reader.sample.mle
    rows.require_linear()
    one = rows.row(ROW.label)
    residuals = Reading((rows.response(one) - rows.function("mean", one, fit)) ** 1, VECTOR)
    matrix = given.whole_matrix(reader, descriptions.own_name(reader), "dn")
    coefficients = reader.array(lambda letter: rows.of_coefficients(fit[letter], letter), 1)
    return total([coefficients, Reading(1 / n) * matrix * residuals])


def _projection(reader: Reader, rest: Items) -> Reading:
    return given.whole_matrix(reader, given.PROJECTION + descriptions.own_name(reader), "nn", True)


def _estimate(reader: Reader, rest: Items) -> Reading:
    """The value, with a relative error of order n^{-1/2} in some direction."""
    value = replace(reader.factor(rest), bounds=()).whole().multiplied_out()
    value, rows = value.sized(Axis.PARAMETERS), rows_of_model(reader)
    size = "".join(_SIZES.get(x, "?") for x in value.shape.axes)
    if size not in ("", "dd", "qq", "ll") or nodes.randomness(value.statistic.node):
        raise NotationError("Expected a constant scalar or square matrix, as what is estimated.")
    name, one = descriptions.own_name(reader), rows.summed
    weight = rows.function(given.GIVEN + name, one, reader.context.target)
    own = (weight * rows.response(one) ** 2) ** 1
    direction = Reading(sp.S.One)
    if size:
        turned = value.transposed().statistic
        is_symmetric = reader.context.vocabulary.vanishes(value.statistic - turned)
        direction = given.whole_matrix(reader, name + "Way", size, is_symmetric)
    descriptions.assume_root_n(reader)
    scale = Reading(descriptions.size_and_leading_terms(reader, value)[0] / n)
    return total([value, scale * Reading(rows.total(own - mean_of(own))) * direction])


def _of_sample(is_centred: bool, reader: Reader, rest: Items) -> Reading:
    """The sample mean, variance or covariance of what is in brackets: vectors, or their entries."""
    if not (rest and rest[0].is_bracket) or rest[0].separators not in ("", "," * is_centred):
        raise NotationError("Expected the variables in brackets.")
    brackets, one = rest.popleft(), reader.context.observation(reader.binders)
    letters = Letters.of(brackets.parts, reader.table)
    inner = reader.binding(
        dict.fromkeys(letters.observed & letters.free - reader.bound.keys(), one)
    )
    inner = replace(inner, one=one)
    values = [inner.sum(x).whole() for x in brackets.parts]
    if not all(label_of(one) in nodes.sources(x.statistic.node) for x in values):
        raise ShapeError("Expected variables that have a value for each observation.")
    means = [(Reading(1 / n) * x.mapped(one.sum, n)).whole() for x in values]
    if not is_centred:
        return reader.decorated(means[0], brackets)
    centred = [total([x, -mean]).whole() for x, mean in zip(values, means, strict=True)]
    answers = "has the divisor n - 1", "has the divisor n"
    divisor = n - 1 + reader.context.choose("the sample variance", *answers)
    squares = (centred[0] * centred[-1].transposed()).mapped(one.sum, n)
    return reader.decorated((Reading(1 / divisor) * squares).whole(), brackets)


def _correlation(reader: Reader, rest: Items) -> Reading:
    if not (rest and rest[0].separators == ","):
        raise NotationError("Expected two variables.")
    alone = (replace(rest[0], parts=(x,), separators="", sup=()) for x in rest[0].parts)
    first, second = (_of_sample(True, reader, Items([x])) for x in alone)
    both = replace(brackets := rest.popleft(), sup=())
    value = _of_sample(True, reader, Items([both])) * (first * second).raised(-sp.S.Half)
    return reader.decorated(value.whole(), brackets)


def or_of_sample(rule: Rule, reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """With a hat, the covariance of two variables is the sample's. Without, it may be."""
    parts = rest[0].parts if rest and rest[0].is_bracket and "|" not in rest[0].separators else ()
    items = [*map(lone_item, parts)]
    is_open = items and all(x and reader.may_be(x, *_VARIABLES) for x in items) and not symbol.sub
    if is_open and symbol.accents == (HAT,) and not symbol.is_declared:
        return _of_sample(True, reader, rest)
    if is_open and symbol.is_bare and not symbol.is_declared and _has_spread_of_x(reader):
        answers = "is that of the population", "is that of the sample"
        if reader.context.choose("a covariance of the data", *answers):
            return _of_sample(True, reader, rest)
    return rule(reader, symbol, rest)


def _has_spread_of_x(reader: Reader) -> bool:
    pairs = pairwise(reader.context.items)
    inside = (y.parts for x, y in pairs if reader.may_be(x, Role.VARIANCE, Role.COVARIANCE))
    return any(
        (item := lone_item(x[0])) and reader.may_be(item, Role.DESIGN, Role.INSTRUMENTS)
        for x in inside
        if x
    )


def function_of_row(rule: Rule, reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """h(x_i) or h(z_i) is any function of a row's covariates or instruments, and h(X) of each."""
    item = lone_item(rest[0].parts[0]) if rest and rest[0].is_bracket else None
    is_known = item and reader.may_be(item, Role.DESIGN, Role.INSTRUMENTS) and not item.accents
    if not (item and is_known and symbol.is_bare) or rest[0].separators:
        return rule(reader, symbol, rest)
    if pieces(item.sub)[1:] or any(x.isdigit() for x in pieces(item.sub)) or item.marks or item.sup:
        raise NotationError("Expected a function of all the covariates of a row, as in h(x_i).")
    name = (given.OF_COVARIATES if reader.may_be(item, Role.DESIGN) else given.GIVEN) + symbol.value
    entry = partial(rows_of_model(reader).function, name, at=reader.context.target)
    argument = reader.symbol(item, [Role.DESIGN, Role.INSTRUMENTS])
    assert argument
    value = vector_of(reader, Script.of(reader, argument), Items(), entry)
    return reader.decorated(value, rest.popleft())


_OPERATORS: dict[str, Callable[[Reader, Items], Reading]] = {
    **{name: descriptions.OPERATORS[name] for name in _OF_ANY_MODEL},
    "rootof": any_functions.root,
    "estimateof": _estimate,
    "samplemean": partial(_of_sample, False),
    "samplevariance": partial(_of_sample, True),
    "samplecorrelation": _correlation,
    "linearunbiased": _linear_unbiased,
    "anyprojection": _projection,
    "instrumentcount": lambda reader, _: Reading(given.number_of_instruments(reader)),
}
ENTRIES = descriptions.entries_for(_OPERATORS)
