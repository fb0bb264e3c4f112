"""Sums over the pairs i < j, and over the draws X_i^* of a resample."""

import re
from collections import deque

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus.language.statistic import as_statistic
from asymptote.checking.latex.scripts import as_tokens, pieces, text_in
from asymptote.checking.latex.syntax import Item, items_within, term_of
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.symbols.meanings import DATA, LOW_MOMENTS
from asymptote.errors import NotationError

_PAIRS = re.compile(r"(?:1\\le)?([a-z])[<>]([a-z])(?:\\le([nN]))?")


def special_sum(reader: Reader, sign: Item, rest: Items) -> Reading | None:
    under = "".join(pieces(sign.sub))
    if match := _PAIRS.fullmatch(under):
        return _over_pairs(reader, match[1], match[2], rest)
    if not re.fullmatch("[a-z](=1)?", under):
        return None
    is_whole = not sign.sup or reader.is_size(sign.sup)
    is_but_one = reader.is_size(sign.sup[:1]) and text_in(sign.sup[1:]) == "-1"
    second = _later_than(reader, under[0], rest[0]) if rest[0].name == r"\sum" else None
    if second and (is_whole or is_but_one) and not {under[0], second} & reader.bound.keys():
        rest.popleft()
        return _over_pairs(reader, under[0], second, rest)
    return _over_draws(reader, under[0], rest) if is_whole else None


def _later_than(reader: Reader, first: str, sign: Item) -> str | None:
    """The j of a sum over j > i, or from j = i + 1 to n."""
    match = re.fullmatch(rf"([a-z])(>{first}|={first}\+1)", "".join(pieces(sign.sub)))
    return match[1] if match and (not sign.sup or reader.is_size(sign.sup)) else None


def _over_pairs(reader: Reader, first: str, second: str, rest: Items) -> Reading | None:
    """Half the sum over i ≠ j, as the observations have no order."""
    if first in reader.bound or second in reader.bound or not rest:
        return None
    rows = [reader.context.observation(("pair", x)) for x in range(2)]
    one, other = (
        reader.binding(dict(zip((first, second), x, strict=True))).product(deque(rest))
        for x in (rows, rows[::-1])
    )
    if not reader.context.vocabulary.vanishes(as_statistic(one.value - other.value)):
        raise NotationError(f"Expected terms that are symmetric in {first} and {second}.")
    tokens = rest[0].tokens
    rest.appendleft(Item(r"\sum", tokens, sub=as_tokens([first, r"\ne", second], tokens[0])))
    return Reading(sp.S.Half) * reader.product(rest)


def _over_draws(reader: Reader, letter: str, rest: Items) -> Reading | None:
    """A mean within the sum is that of each draw, and is the same for all."""
    items = list(items_within((term_of(rest),)))
    own = [x for x in items if letter in pieces(x.sub)]
    if not own or not all("*" in x.marks and reader.may_be(x, *DATA) for x in own):
        return None
    if any(reader.may_be(x, *LOW_MOMENTS) for x in items[: items.index(own[0])]):
        return Reading(n) * reader.product(rest)
    one = reader.context.observation(reader.binders)
    body = reader.binding({letter + "*": one}).product(rest)
    return (Reading(reader.rows(["w"]).weight(one)) * body).mapped(one.sum, n)
