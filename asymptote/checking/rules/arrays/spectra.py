"""Sums over the eigenvalues of a matrix, which are traces of its powers.

With a chi-square in each term, that is the law of a likelihood ratio in a wrong model.
"""

import re
from collections import deque
from itertools import pairwise

from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import Item, items_within
from asymptote.checking.reading import matrices
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading, weighted_chi_square
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

_TERMS = r"Expected a sum over all eigenvalues, of a power of them or of \lambda_j \chi^2_1."


def over_eigenvalues_too(rule: Rule) -> Rule:
    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        letter = "".join(pieces(symbol.sub)[:1])
        own = next((x for x in rest if text_in(x.sub) == letter and _matrix(reader, x)), None)
        if not (own and (brackets := _matrix(reader, own))):
            return rule(reader, symbol, rest)
        matrix = reader.factor(deque([brackets])).sized(Axis.PARAMETERS).whole()
        size = reader.context.size_of(matrix.shape.axes[0]) if matrix.shape.rank else 1
        others = [x for x in rest if x is not own]
        is_whole = text_in(symbol.sub) in (letter, f"{letter}=1") and (
            not symbol.sup or reader.script(symbol.sup).constant("an upper limit") == size
        )
        if not is_whole or others[1:] or not all(_is_chi_square(x, letter) for x in others):
            raise NotationError(_TERMS)
        rest.clear()
        matrix = matrices.power(matrix, reader.exponent(own), reader.context.vocabulary).whole()
        matrix.plain("a power of the eigenvalues")
        return weighted_chi_square(matrix) if others else matrices.trace(matrix, Axis.PARAMETERS)

    return read


def _matrix(reader: Reader, item: Item) -> Item | None:
    """The brackets around the matrix, if the item was declared as its eigenvalues."""
    if not reader.may_be(item, Role.DEFINED) or not (named := reader.symbol(item, [Role.DEFINED])):
        return None
    items = items_within(named.value.body(reader.context.words))
    return next((after for x, after in pairwise(items) if x.name == "eigenvalues"), None)


def _is_chi_square(item: Item, letter: str) -> bool:
    """χ²₁ with or without the index, or the square of a standard normal Z_j."""
    scripts = {r"\chi": rf"1?,?\(?{letter}?\)?|{letter},?1", "Z": letter, "z": letter}
    pattern = scripts.get(item.name)
    return bool(pattern and text_in(item.sup) == "2" and re.fullmatch(pattern, text_in(item.sub)))
