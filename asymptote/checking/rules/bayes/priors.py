"""Rules for the prior, and for the posterior and the marginal density that share its letter."""

from dataclasses import replace
from itertools import pairwise

import sympy as sp

from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import as_tokens, pieces
from asymptote.checking.latex.syntax import Expression, Item, items_within, lone_item
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.bayes.marginals import over_the_nuisance
from asymptote.checking.rules.bayes.posteriors import ANY_PRIOR, drawn
from asymptote.checking.rules.derivatives.operators import derivative_by_primes
from asymptote.checking.rules.inputs.calls import call_of
from asymptote.checking.rules.inputs.data import listed_sample, whole_sample
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.rules.likelihood import functions
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def prior(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """p(θ) is any smooth prior, p(θ | y) the posterior, p(y, θ) the joint and p(y) the marginal."""
    if symbol.sub or _is_of_the_model(reader, rest) or _is_the_number(reader, symbol, rest):
        return None
    if symbol.marks:
        return derivative_by_primes(reader, symbol, rest)
    call = call_of(reader, symbol, rest)
    if call.indices or call.is_mean:
        raise NotationError("Expected a prior with no index or accent.")
    if not call.at and call.rows:
        return call.decorated(
            reader, Reading(sp.S.One, log_factor=call.rows.log_marginal(ANY_PRIOR))
        )
    given = call.brackets.parts if call.brackets else ()
    is_given = bool(call.brackets and call.brackets.separators.strip(","))

    def joint(at: Estimate) -> Reading:
        logarithm = ANY_PRIOR(at)
        if call.rows:
            logarithm += call.rows.loglik(at)
        if call.rows and is_given:
            logarithm -= call.rows.log_marginal(ANY_PRIOR)
        return Reading(sp.S.One, log_factor=logarithm)

    at, parts = reader.taken_at(call.at), [x for x in map(reader.table.part_in, given) if x]
    if parts == [Role.INTEREST] and call.rows:
        return call.decorated(reader, over_the_nuisance(reader, at, joint))
    if len(parts) == 1 or (parts and call.brackets and call.brackets.separators[0] != ","):
        raise NotationError(
            "Expected a density of the whole parameter, or the posterior of the interest parameter."
        )
    return call.decorated(reader, joint(at))


def density(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The model's density leaves to a prior of the same letter what is not its own."""
    is_shared = reader.table.may_also_be(symbol.whole, Role.PRIOR) and not symbol.sub
    return (
        None
        if is_shared and not _is_of_the_model(reader, rest)
        else functions.density(reader, symbol, rest)
    )


def _is_the_number(reader: Reader, symbol: Symbol, rest: Items) -> bool:
    """The π of 2π."""
    pairs = pairwise(reader.context.items)
    is_multiple = any(a.is_number and b.tokens == symbol.tokens for a, b in pairs)
    return symbol.name == r"\pi" and is_multiple and not (rest and rest[0].is_bracket)


def _is_of_the_model(reader: Reader, rest: Items) -> bool:
    """Whether the arguments are those of p(y | θ), with data before a point."""
    parts = rest[0].parts if rest and rest[0].is_bracket and rest[0].separators.strip(",") else ()
    return bool(parts) and not point(reader, parts[0]) and any(point(reader, x) for x in parts)


def _has_prior(reader: Reader) -> bool:
    return any(entry.may_be([Role.PRIOR]) for entry in reader.table)


def data_of_posterior(reader: Reader, moment: Symbol) -> Expression | None:
    """The y of E_{θ|y}, var_{p(θ|y)} or E_{θ ~ p(θ|y)}. With no prior, the first is flat."""
    script = pieces(moment.sub)
    bar = script.index("|") if "|" in script else 0
    is_drawn = bar and reader.may_be(Item(script[bar - 1], ()), Role.PARAMETER)
    is_open = bar and script[bar - 1] == r"\cdot" and _has_prior(reader) and script[bar + 1 :]
    if ";" in script or not (is_drawn or (is_open and script[bar + 1].isalpha())):
        return None
    if bar == 1 and moment.role is Role.MEAN and not _has_prior(reader):
        return None
    given = [x for x in script[bar + 1 :] if x != ")"]
    return reader.formula(as_tokens(given, moment.tokens[0])) if given else None


def at_a_draw(
    reader: Reader, parts: tuple[Expression, ...], conditions: tuple[Expression, ...], surely: bool
) -> Reader | None:
    """Given the whole sample, what is left to average in E(θ | y) is the posterior."""
    others, sample = listed_sample(reader, list(conditions))
    if len(others) == 1 and not (sample or reader.context.settings.model):
        sample = whole_sample(reader, lone_item(others.pop()))
    items = [x for part in parts for term in part for x in term.items]
    if _has_prior(reader):
        items = list(items_within(sum(parts, ())))
        named = (x for item in items if (x := reader.symbol(item, [Role.DEFINED])))
        bodies = [reader.formula(x.value.right) for x in named if x.is_declared]
        items += items_within(sum(bodies, ()))
    is_open = not (others or reader.context.settings.model or reader.point)
    is_open &= surely or any(reader.may_be(x, Role.PARAMETER) for x in items)
    if is_open and sample is reader.sample:
        return replace(reader, point=drawn(reader, sample, ANY_PRIOR), implied=False)
    if surely:
        raise NotationError("Expected the posterior given the whole sample.")
    return None
