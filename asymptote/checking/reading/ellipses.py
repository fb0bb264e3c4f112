"""Sums, products, vectors and matrices that are written with dots.

The last term, with a letter of our own for its index, is the general term. Each earlier one must
be that term with 1 or 2 for the index. So a_1 + a_2 + ... + a_n becomes Σ_i a_i.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from asymptote.checking.latex.scripts import as_tokens, pieces
from asymptote.checking.latex.syntax import (
    Expression,
    Item,
    Summand,
    items_within,
    term_of,
    tokens_of,
)
from asymptote.checking.latex.tokens import Token, unreadable
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import SymbolTable

_DOTS = r"\dots"
_MOST_SHOWN = 4
# No author has these letters.
_ROW, _INDEX = "i77", "r77"


def _with_index(formula: Expression, old: str, new: str) -> Expression:
    def changed(item: Item) -> Item:
        script = [y for x in pieces(item.sub) for y in (new.split() if x == old else [x])]
        sub = as_tokens(script, item.tokens[0]) if script != pieces(item.sub) else item.sub
        return replace(item, sub=sub, parts=tuple(_with_index(x, old, new) for x in item.parts))

    return tuple(term._replace(items=tuple(map(changed, term.items))) for term in formula)


def _outline(formula: Expression) -> object:
    return [
        (
            term.negative,
            x.name,
            x.accents,
            x.marks,
            pieces(x.sub),
            pieces(x.sup),
            [*map(_outline, x.parts)],
        )
        for term in formula
        for x in term.items
    ]


def _last_index(last: Expression, earlier: Sequence[Expression]) -> str | None:
    """The letter in the last term's subscripts for which the earlier terms have 1, 2, ..."""
    letters = {x for item in items_within(last) for x in pieces(item.sub) if x.isalpha()}
    for letter in sorted(letters):
        numbered = (_with_index(last, letter, str(k)) for k in range(1, len(earlier) + 1))
        if earlier and [*map(_outline, numbered)] == [*map(_outline, earlier)]:
            return letter
    return None


def _closed(earlier: Sequence[Expression], later: Sequence[Expression]) -> tuple[int, str] | None:
    """How many terms stand after the dots, and the last one's letter. The last but one may show."""
    if letter := _last_index(later[0], earlier):
        return 1, letter
    if later[1:] and (letter := _last_index(later[1], earlier)):
        before = _with_index(later[1], letter, f"{letter} - 1")
        return (2, letter) if _outline(later[0]) == _outline(before) else None
    return None


def _over(table: SymbolTable, sign: str, last: Expression, letter: str) -> tuple[Item, Item]:
    anchor = tokens_of(last)[0]
    index = _ROW if table.may_be(Item(letter, ()), Role.SIZE) else _INDEX
    limits = {"sub": as_tokens([index, "=", "1"], anchor), "sup": (Token(letter, anchor.place),)}
    general = Item("(", tokens_of(last), (_with_index(last, letter, index),))
    return Item(sign, tokens_of(last), **limits), general  # type: ignore[arg-type]


def as_mean(table: SymbolTable, bar: Item) -> Item:
    """A bar over a formula in the data, such as xy or x², is its mean over the observations."""
    anchor = bar.tokens[0]
    sizes = (x.spelling.name for x in table if x.may_be([Role.SIZE]))

    def at_row(formula: Expression) -> Expression:
        return tuple(term._replace(items=tuple(map(indexed, term.items))) for term in formula)

    def indexed(item: Item) -> Item:
        if item.parts or item.is_number or item.accents == (r"\bar",):
            return replace(item, parts=tuple(map(at_row, item.parts)))
        if item.sub or not table.may_be(
            item, Role.DESIGN, Role.RESPONSE, Role.ERRORS, Role.OBSERVATION
        ):
            raise unreadable(
                [anchor], "Expected one symbol under the bar, or a formula in x and y."
            )
        return replace(item, sub=as_tokens([_ROW], anchor))

    sign = Item(r"\sum", bar.tokens, sub=as_tokens([_ROW], anchor))
    above = (term_of([sign, Item("(", bar.tokens, (at_row(bar.parts[0]),))]),)
    below = (term_of([Item(next(sizes), bar.tokens)]),)
    mean = (term_of([Item(r"\frac", bar.tokens, (above, below))]),)
    return replace(bar, name="(", parts=(mean,))


def _with_dots_apart(term: Summand) -> list[Summand]:
    """Authors forget the sign or comma beside the dots, as in a_1 + ... a_n."""
    first, last = term.items[0], term.items[-1]
    if term.items[1:] and first.name == _DOTS:
        return [term_of(x)._replace(negative=term.negative) for x in ([first], term.items[1:])]
    if term.items[1:] and last.name == _DOTS:
        return [term_of(x)._replace(negative=term.negative) for x in (term.items[:-1], [last])]
    return [term]


def with_commas_beside_dots(bracket: Item) -> Item:
    if "," not in bracket.separators:
        return bracket
    parts, separators = list[Expression](), ""
    for separator, part in zip("," + bracket.separators, bracket.parts, strict=True):
        cells = [part] if part[1:] else [(x,) for x in _with_dots_apart(part[0])]
        parts, separators = parts + cells, separators + separator + "," * (len(cells) - 1)
    return replace(bracket, parts=tuple(parts), separators=separators[1:])


def with_dotted_sum_closed(table: SymbolTable, given: Expression) -> Expression:
    formula = tuple(x for term in given for x in _with_dots_apart(term))
    for place, term in enumerate(formula[:-1]):
        # With another sign before the dots than after them, the signs alternate.
        if not is_dots((term,)) or term.negative != formula[place + 1].negative:
            continue
        terms = [(x,) for x in formula]
        for start in range(max(place - _MOST_SHOWN, 0), place):
            if closed := _closed(terms[start:place], terms[place + 1 :]):
                end = place + closed[0]
                whole = term_of(_over(table, r"\sum", terms[end], closed[1]))
                return (*formula[:start], whole, *with_dotted_sum_closed(table, formula[end + 1 :]))
    return given


def with_dotted_product_closed(table: SymbolTable, items: list[Item]) -> list[Item]:
    if _DOTS not in [x.name for x in items[1:-1]]:
        return items
    factors = [x for x in items if x.name != r"\cdot"]
    place = [x.name for x in factors].index(_DOTS)
    after = len(factors) - place - 1

    def runs(start: int, end: int, size: int) -> list[Expression]:
        return [(term_of(factors[k : k + size]),) for k in range(start, end, size)]

    for size, count in product({after, after // 2} - {0}, range(_MOST_SHOWN, 0, -1)):
        start, later = place - count * size, runs(place + 1, len(factors), size)
        closed = _closed(runs(start, place, size), later) if start >= 0 else None
        if closed and closed[0] == len(later):
            return [*factors[:start], *_over(table, r"\prod", later[-1], closed[1])]
    return items


def is_dots(cell: Expression) -> bool:
    return all(x.name == _DOTS for term in cell for x in term.items)


def general_term(cells: Sequence[Expression], index: str) -> tuple[Expression, str] | None:
    """That of the list a_1, ..., a_p, with the index for the last letter; and that letter."""
    if len(cells) < 3 or not is_dots(cells[-2]):
        return None
    letter = _last_index(cells[-1], cells[:-2])
    return (_with_index(cells[-1], letter, index), letter) if letter else None


def general_entry(
    rows: list[list[Expression]], indices: Sequence[str]
) -> tuple[Expression, str] | None:
    """That of a square matrix with dots, by its corner with the indices 1 and p."""
    corner = rows[0][-1]
    if len(rows) < 3 or any(len(row) != len(rows) for row in rows[:-2] + rows[-1:]):
        return None
    for letter in sorted(
        {x for item in items_within(corner) for x in pieces(item.sub) if x.isalpha()}
    ):
        entry = _with_index(_with_index(corner, "1", indices[0]), letter, indices[1])
        if _outline(with_indices(entry, indices, [letter, "1"])) == _outline(rows[-1][0]):
            return entry, letter
    return None


def with_indices(entry: Expression, indices: Sequence[str], values: Sequence[str]) -> Expression:
    for index, value in zip(indices, values, strict=True):
        entry = _with_index(entry, index, value)
    return entry
