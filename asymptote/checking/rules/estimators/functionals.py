"""The fit as a functional T(F) of a law, and the influence function of an estimator."""

from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.syntax import lone_item
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis, ShapeError
from asymptote.checking.rules.averages.mixtures import mean_under, mixture_of
from asymptote.checking.rules.estimators import roots
from asymptote.checking.rules.inputs.calls import count_of
from asymptote.checking.rules.inputs.data import data, unpacked
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.rules.inputs.regular import linear_part
from asymptote.checking.rules.inputs.values import limit_of
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Provenance, Symbol
from asymptote.errors import NotationError
from asymptote.results.verbs import expand


def functional(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The root of the mean of the score, or of the estimating function, under a law."""
    brackets = rest[0] if rest and rest[0].is_bracket and not rest[0].separators else None
    if not brackets or symbol.sub or symbol.accents:
        return None
    mixture = mixture_of(replace(reader, varied=None), brackets.parts[0])
    if not mixture or reader.context.has_moment_function:
        raise NotationError(
            r"Expected a law such as F, F_n or (1 - \epsilon) F + \epsilon \delta_x."
        )
    inner = roots.at_the_unknown(reader)
    equation = mean_under(
        inner, mixture, lambda x: x.array(partial(x.observation.score, at=inner.point), 1)
    )
    value = roots.as_value(reader, roots.root(reader, equation, None), None)
    return reader.decorated(reader.decorated(value, symbol), rest.popleft())


def influence(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """That of the one regular estimator, or else of the fit. At F_n or θ̂ it is the empirical one.

    Its other arguments only recall the estimator and the law.
    """
    if set(symbol.accents) - {r"\hat"}:
        return None
    one, is_empirical = reader.rows(pieces(symbol.sub)) if symbol.sub else None, None
    is_at_the_fit = bool(symbol.accents)
    is_called = rest and rest[0].is_bracket
    brackets = rest.popleft() if is_called and (rest[0].separators or not one) else None
    for part in (x for y in brackets.parts for x in unpacked(reader, y)) if brackets else ():
        item = lone_item(part)
        if item and reader.may_be(item, Role.FUNCTIONAL):
            continue
        if rows := data(reader, part, surely=True):
            one = one or rows
        elif at := point(reader, part):
            is_at_the_fit |= _is_the_fit(reader, at)
        elif (law := mixture_of(reader, part)) and not law[1:] and not law[0].other:
            is_empirical = bool(law[0].rows)
        else:
            raise NotationError("Expected an observation, and any of the estimator and the law.")
    one = one or reader.observation
    if count_of(one) != 1:
        raise ShapeError("Expected one observation as the argument of an influence function.")
    # In IF(x; θ̂, F), the fit only says whose it is.
    build = partial(
        _influence, reader, one, is_at_the_fit if is_empirical is None else is_empirical
    )
    value = reader.array(build, 1)
    regular = (x.meanings[0] for x in reader.context.table if x.meanings[0].value is Role.REGULAR)
    if own := next((x.part for x in regular), None):
        value = reader.block(value, [Axis[own.name]])
    return reader.decorated(reader.decorated(value, symbol), brackets)


def influence_of_formula(reader: Reader, rest: Items) -> Reading:
    """The first random term of its series is a mean. This is the term of one observation."""
    one, value = reader.observation, replace(reader, one=None).factor(rest)
    if not reader.sample.assumptions.iid:
        raise NotationError("An influence function needs the word `iid`.")
    statistic = as_statistic(value.plain("an estimator"))
    if (limit := limit_of(statistic)) is None:
        raise NotationError("Expected an estimator that tends to a constant.")

    def at_one(node: nodes.Node) -> nodes.Node:
        if 0 not in nodes.sources(node):
            return node
        if isinstance(node, nodes.Derivative):
            moved = replace(node, rows=one.rows)
            return moved if node.rows[0].selector else nodes.Product((nodes.Scalar(n), moved))
        if isinstance(node, nodes.RowSum):
            return nodes.Product((nodes.Scalar(n), at_one(node.body)))
        return node.with_children(at_one)

    linear = expand(statistic - limit, order=sp.S.Half).formula
    if nodes.sources(linear.node) - {0}:
        raise NotationError("Expected an estimator of the whole sample, and of nothing else.")
    return Reading(replace(linear, node=at_one(linear.node)) ** 1, value.shape)


def _is_the_fit(reader: Reader, at: Estimate) -> bool:
    if at not in (reader.sample.mle, reader.context.target):
        raise NotationError("Expected an influence function at the target or at the fit.")
    return at == reader.sample.mle


def _influence(reader: Reader, one: Observations, is_empirical: bool, letter: str) -> Statistic:
    sample, context, table = reader.sample, reader.context, reader.context.table
    regular = {
        x.spelling
        for x in table
        if x.meanings[0].value is Role.REGULAR and x.source is Provenance.LET
    }
    has_own = any(x.name == "rootof" for x in context.items) or context.has_moment_function
    has_own |= Role.OPTIMUM in context.roles and bool(context.redefined)
    if len(regular) > 1 or (is_empirical if regular else has_own):
        raise NotationError(
            r"Of which estimator? Expected `be the influence function of \hat\theta`."
        )
    if regular:
        return linear_part(reader.context, regular.pop(), one, letter)
    if is_empirical:
        inverse, at = -sample.inverse_hessian(letter + "r78", sample.mle), sample.mle
    else:
        inverse, at = sample.inverse_information(letter + "r78"), sample.target
    found: Statistic = n * inverse * one.score("r78", at)
    return found**1
