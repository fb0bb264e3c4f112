"""The names that a display gives to its own parts, as in "X → N(0, V), where V = ...".

Such a name counts only where its symbol has no other meaning.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from asymptote.checking.deciding.claims import EQUALS
from asymptote.checking.latex.keystrokes import NAMES_LEFT, NAMES_RIGHT
from asymptote.checking.latex.long_names import phrase_of
from asymptote.checking.latex.statements import Statement
from asymptote.checking.latex.syntax import Item
from asymptote.checking.latex.tokens import Token, Tokens, spelled
from asymptote.checking.latex.typography import is_upright, labelled_parts, usual
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.table import Provenance
from asymptote.errors import ReadingError

_DEFINING = (NAMES_LEFT, NAMES_RIGHT, r"\coloneqq", r"\coloneq", r"\eqqcolon", r"\triangleq")


def named_in(formula: Tokens, display: Sequence[Statement]) -> Iterator[Definition]:
    """Those under a brace come last."""
    pairs = [x for statement in display for x in _beside_equals(statement, display)]
    for part, label in labelled_parts(formula):
        pairs.append((label[usual(spelled(label[:1])) == EQUALS :], part, False))
    for name, value, is_explicit in pairs:
        with suppress(ReadingError):
            definition = Definition.of(name, value) if name and value else None
            if definition and _is_one_name(definition.symbol) and not definition.operand:
                yield replace(definition, source=Provenance.DISPLAY, is_explicit=is_explicit)


def _beside_equals(
    statement: Statement, display: Sequence[Statement]
) -> Iterator[tuple[Tokens, Tokens, bool]]:
    """A side of a longer chain, one that := defines, or one that another equation uses."""
    others = [spelled(side) for x in display if x is not statement for side in x.sides]
    sides, signs = list(map(tuple, statement.sides)), statement.signs
    ends = [(0, 1), (len(signs), len(signs) - 1)] if signs else []
    within = [(k, k + step) for k in range(1, len(signs)) for step in (-1, 1)]
    for own, beside in ends + within:
        sign = signs[min(own, beside)]
        is_used = not own and any(spelled(sides[0]) in x for x in others)
        is_name = len(signs) > 1 or is_used or (bool(others) and _defines(sign))
        if is_name and usual(sign.text) == EQUALS:
            yield sides[own], sides[beside], is_used and (statement.explains or _defines(sign))


def _defines(sign: Token) -> bool:
    return sign.text in _DEFINING or sign.dress in _DEFINING


def _is_one_name(symbol: Item) -> bool:
    """A letter, an upright word or an acronym such as AIC. The nI of nI(θ) is a product."""
    name = symbol.name
    if name.startswith(phrase_of(())):  # any side with a word in it, such as tr A, would be one
        return False
    is_word = any(map(is_upright, symbol.tokens)) or (name.isupper() and len(name) > 2)
    return " " not in name and (len(name) == 1 or not name.isalpha() or is_word)
