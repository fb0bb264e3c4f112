"""Rules for a series of chi-square functions: in powers of Δ, or as a sum over k of G_{q+2k}."""

import re
from collections import deque
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import add

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import Item, Summand, items_within, term_of
from asymptote.checking.latex.tokens import Tokens
from asymptote.checking.reading.context import UNKNOWN_VALUE
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.rules.averages.sums import summation
from asymptote.checking.rules.probability.distributions import ChiSquareFunction
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError
from asymptote.limits import remembered

# Δ G_k = G_{k+2} - G_k. It stays a symbol until it meets a function.
DIFFERENCE = sp.Symbol("differenceoperator")
_RANGE = re.compile(r"([a-z])=(\d)\^(\d)")
_FUNCTIONS = (Role.CHI_SQUARE, Role.CHI_SQUARE_FUNCTION, Role.CHI_SQUARE_DENSITY)


def sum_over_freedoms(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Σ_{k=0}^3 R_k G_{q+2k}(x) is written out. Any other sum is left to the usual rule."""
    match = _RANGE.fullmatch(f"{text_in(symbol.sub)}^{text_in(symbol.sup)}")
    scripts = (
        pieces(x.sub) for x in items_within((term_of(rest),)) if reader.may_be(x, *_FUNCTIONS)
    )
    if not match or not any({match[1], "+"} <= set(x) for x in scripts):
        return summation(reader, symbol, rest)
    letter, terms = match[1], []
    for number in range(int(match[2]), int(match[3]) + 1):
        inner = replace(reader, values={**reader.values, letter: Reading(sp.Integer(number))})
        terms.append(inner.product(deque(_numbered(x, letter, number) for x in rest)))
    if not terms:
        raise NotationError("Expected a sum that runs upwards.")
    rest.clear()
    return total(terms)


def _numbered(item: Item, letter: str, number: int) -> Item:
    """R_k becomes R_0. Where k is a factor, it is read as a value."""

    def script(tokens: Tokens) -> Tokens:
        if pieces(tokens) != [letter]:
            return tokens
        return tuple(x._replace(text=str(number)) if x.text == letter else x for x in tokens)

    def summand(term: Summand) -> Summand:
        return term._replace(items=tuple(_numbered(x, letter, number) for x in term.items))

    parts = tuple(tuple(map(summand, part)) for part in item.parts)
    return replace(item, parts=parts, sub=script(item.sub), sup=script(item.sup))


def difference(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    return None if symbol.sub or symbol.accents else reader.decorated(DIFFERENCE, symbol)


def with_differences_taken(left: Reading, right: Reading) -> Reading:
    """The product, in which a polynomial in Δ acts on a chi-square's function to its right."""
    if isinstance(function := right.origin, ChiSquareFunction) and _has_difference(left):

        def applied(operator: sp.Expr | Statistic) -> Statistic:
            terms = _by_power(as_statistic(operator).node)
            whole = as_statistic(operator)
            return reduce(
                add, (replace(whole, node=x) ** 1 * function.differenced(k) for k, x in terms)
            )

        return replace(left.mapped(applied), bounds=left.bounds)
    if any(_has_difference(x) and _has_unknown(y) for x, y in [(left, right), (right, left)]):
        raise NotationError(r"Expected \Delta only before a single function such as G_k(x).")
    return left * right


@remembered
def _symbols(node: nodes.Node) -> frozenset[sp.Symbol]:
    own = node.value.free_symbols if isinstance(node, nodes.Scalar) else ()
    return frozenset(own).union(*map(_symbols, node.children()))


def _has_difference(reading: Reading) -> bool:
    return DIFFERENCE in _symbols(reading.statistic.node)


def _has_unknown(reading: Reading) -> bool:
    node = reading.statistic.node
    has_tail = any(isinstance(x, nodes.Function) for x in nodes.walk(node))
    return has_tail or any(x.name.startswith(UNKNOWN_VALUE) for x in _symbols(node))


def _by_power(node: nodes.Node) -> list[tuple[int, nodes.Node]]:
    """Powers of Δ and their multiples, which add up to the node."""
    if DIFFERENCE not in _symbols(node):
        return [(0, node)]
    if isinstance(node, nodes.Scalar) and (polynomial := node.value.as_poly(DIFFERENCE)):
        return [(power, nodes.Scalar(value)) for (power,), value in polynomial.terms()]
    if isinstance(node, nodes.Sum):
        return [(k, nodes.Sum((x,))) for part in node.parts for k, x in _by_power(part)]
    if isinstance(node, nodes.Product):
        choices = product(*map(_by_power, node.parts))
        return [(sum(k for k, _ in x), nodes.Product(tuple(y for _, y in x))) for x in choices]
    raise NotationError(r"Expected a polynomial in \Delta, with its powers multiplied out.")
