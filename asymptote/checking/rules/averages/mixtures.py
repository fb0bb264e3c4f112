"""Laws that are made of others, such as (1 - ε) F + ε δ_x or F_n - F, and means under them."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import as_statistic
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.syntax import Expression, Item, in_brackets
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import ShapeError
from asymptote.checking.rules.definitions.bindings import body_of
from asymptote.checking.rules.inputs.calls import count_of, expectation_over
from asymptote.checking.rules.inputs.conditioning import law_named
from asymptote.checking.rules.inputs.data import data
from asymptote.checking.symbols.guesses import let_line
from asymptote.checking.symbols.meanings import SMALL, Role
from asymptote.errors import NotationError


class Share(NamedTuple):
    """A multiple of the true law, of the empirical one of some `rows`, or of any `other` law."""

    weight: Reading
    rows: Observations | None = None
    other: str = ""


Mixture = list[Share]
_WHOLE = Reading(sp.S.One)


def is_compound(reader: Reader, item: Item) -> bool:
    """Whether it could be a law, but not one that has a name of its own."""
    roles = Role.VALUE, Role.DEFINED, Role.OTHER_LAW, Role.KRONECKER
    return item.is_bracket or reader.may_be(item, *roles)


def mixture_of(reader: Reader, formula: Expression) -> Mixture | None:
    """None unless each term is a scalar times one law."""
    shares: Mixture = []
    for negative, items, _ in formula:
        laws = [(k, law) for k, x in enumerate(items) if (law := _law(reader, x))]
        if len(laws) != 1:
            return None
        ((place, law),) = laws
        unit = in_brackets([Item("1", items[place].tokens)])
        weight = reader.product(deque([*items[:place], unit, *items[place + 1 :]]))
        weight = (-weight if negative else weight).scalar("the weight of a law").whole()
        shares += [x._replace(weight=weight * x.weight) for x in law]
    return shares


def _law(reader: Reader, item: Item) -> Mixture | None:
    if item.sup or item.marks or item.name in reader.values or reader.may_be(item, *SMALL):
        return None
    if item.parts:
        return (
            mixture_of(reader, item.parts[0]) if item.is_bracket and not item.separators else None
        )
    if symbol := reader.symbol(item, [Role.VALUE]):
        formula, caller = symbol.value
        return mixture_of(replace(caller, depth=reader.depth), formula)
    if symbol := reader.symbol(item, [Role.DEFINED]):
        definition = symbol.value
        if pieces(item.sub) != pieces(definition.symbol.sub) or symbol.accents:
            return None
        inner = replace(reader, active=(*reader.active, definition))
        return mixture_of(inner, body_of(reader, definition))
    if (symbol := reader.symbol(item, [Role.OTHER_LAW])) and symbol.is_bare:
        return [Share(_WHOLE, other=symbol.value)]
    if item.name in (r"\delta", r"\Delta") and item.sub:
        rows = data(replace(reader, one=None), reader.formula(item.sub), surely=True)
        if rows and count_of(rows) != 1:
            raise ShapeError("Expected a point mass at one observation.")
        return [Share(_WHOLE, rows)] if rows else None
    is_left_out = pieces(item.sub)[:1] in (["("], ["-"])
    law = law_named(reader, replace(item, sub=(), accents=(r"\hat",)) if is_left_out else item)
    if not law or (law.at and law.at.fit):
        return None
    if law.is_empirical:
        return [Share(_WHOLE, reader.rows(pieces(item.sub) if is_left_out else []))]
    if (first := reader.context.once("the true law", lambda: item.name)) != item.name:
        raise NotationError(
            f"Are {first} and {item.name} both the true law? For any other, say "
            f"`{let_line(item.letter, Role.OTHER_LAW)}`."
        )
    return [Share(_WHOLE)]


def mean_under(reader: Reader, mixture: Mixture, read: Callable[[Reader], Reading]) -> Reading:
    """`read` gives a function of the reader's observation."""
    return total([share.weight * _mean(reader, share, read) for share in mixture]).whole()


def _mean(reader: Reader, share: Share, read: Callable[[Reader], Reading]) -> Reading:
    context = reader.context
    inner = replace(reader, fitted=reader.fitted or reader.sample, binders=reader.binders + 1)

    def at(one: Observations) -> Reading:
        return read(replace(inner, one=one)).multiplied_out().whole()

    if share.rows:
        each, parts = context.observation(reader.binders).within(reader.sample), []
        for piece in share.rows.rows:
            one = Observations((piece._replace(weight=sp.S.One),), each.population)
            own = at(one) if piece.selector else at(each).mapped(each.sum, n)
            parts.append(Reading(piece.weight / count_of(share.rows)) * own)
        return total(parts)
    if not reader.sample.assumptions.iid:
        raise NotationError("This needs one law for all observations. Expected the word `iid`.")
    one = context.any_observation(0).within(context.copy("drawn", -reader.depth))
    value = at(one)
    if share.other:  # its density is any whose ratio to the true one has mean 1
        ratio = one.loss(name="ratio" + share.other)
        value = Reading((1 + ratio - expectation_over(one, ratio)) ** 1) * value
    return value.whole().mapped(lambda x: expectation_over(one, as_statistic(x)))
