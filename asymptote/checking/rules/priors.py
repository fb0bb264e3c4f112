"""Rules for the prior, and for the posterior and the marginal density that share its letter."""

from dataclasses import replace

import sympy as sp

from asymptote.checking.latex.syntax import Expression, items_within, lone_item
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules import functions
from asymptote.checking.rules.calls import call_of
from asymptote.checking.rules.data import listed_sample, whole_sample
from asymptote.checking.rules.derivatives import derivative_by_primes
from asymptote.checking.rules.points import point
from asymptote.checking.rules.posteriors import ANY_PRIOR, drawn
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def prior(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """p(θ) is any smooth prior, p(θ | y) the posterior, p(y, θ) the joint and p(y) the marginal."""
    if symbol.sub or _is_of_the_model(reader, rest):
        return None
    if symbol.marks:
        return derivative_by_primes(reader, symbol, rest)
    call = call_of(reader, symbol, rest)
    if call.indices or call.is_mean:
        raise NotationError("Expected a prior with no index or accent.")
    if call.rows and not call.at:
        logarithm = call.rows.log_marginal(ANY_PRIOR)
    else:
        logarithm = ANY_PRIOR(at := reader.taken_at(call.at))
        if call.rows:
            logarithm += call.rows.loglik(at)
        if call.rows and call.brackets and call.brackets.separators.strip(","):
            logarithm -= call.rows.log_marginal(ANY_PRIOR)
    return call.decorated(reader, Reading(sp.S.One, log_factor=logarithm))


def density(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The model's density leaves to a prior of the same letter what is not its own."""
    is_shared = reader.table.may_also_be(symbol.whole, Role.PRIOR) and not symbol.sub
    return (
        None
        if is_shared and not _is_of_the_model(reader, rest)
        else functions.density(reader, symbol, rest)
    )


def _is_of_the_model(reader: Reader, rest: Items) -> bool:
    """Whether the arguments are those of p(y | θ), with data before a point."""
    parts = rest[0].parts if rest and rest[0].is_bracket and rest[0].separators.strip(",") else ()
    return bool(parts) and not point(reader, parts[0]) and any(point(reader, x) for x in parts)


def at_a_draw(
    reader: Reader, parts: tuple[Expression, ...], conditions: tuple[Expression, ...]
) -> Reader | None:
    """Given the whole sample, what is left to average in E(θ | y) is the posterior."""
    if reader.context.settings.model or reader.point:
        return None
    others, sample = listed_sample(reader, list(conditions))
    if len(others) == 1 and not sample:
        sample = whole_sample(reader, lone_item(others.pop()))
    if others or sample is not reader.sample:
        return None
    items = [x for part in parts for x in items_within(part)]
    if Role.PRIOR not in reader.context.roles:
        items = [x for part in parts for term in part for x in term.items]
    if not any(reader.may_be(x, Role.PARAMETER) for x in items):
        return None
    draw = drawn(reader, reader.sample, ANY_PRIOR)
    return replace(reader, point=draw, implied=False)
