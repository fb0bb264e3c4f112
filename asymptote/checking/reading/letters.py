"""How a claim uses the letters i, j and k, which may be observations or parameter indices."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from asymptote.checking.latex.scripts import is_letter, pieces, text_in
from asymptote.checking.latex.syntax import Expression, Item, items_within
from asymptote.checking.latex.tokens import spelled
from asymptote.checking.latex.typography import SUMS
from asymptote.checking.symbols.meanings import DATA, Role
from asymptote.checking.symbols.table import SymbolTable

_OF_ONE_ROW = (
    *DATA, Role.COUNT, Role.RANDOM_WEIGHTS, Role.MULTIPLIERS,
    Role.DESIGN, Role.RESPONSE, Role.RESIDUALS, Role.ERRORS, Role.LEVERAGES,
    Role.MEANS, Role.FITTED, Role.WEIGHTS, Role.NATURAL, Role.CHANCES, Role.PRIOR_WEIGHTS,
    Role.OFFSET, Role.TRIALS, Role.PREDICTOR,
)  # fmt: skip


class Letters(NamedTuple):
    """`observed` can only be observations, as in Y_i or (i). `free` stand outside their sums.

    `indices` stand somewhere other than alone in a superscript, where t may be a transpose.
    """

    observed: frozenset[str] = frozenset()
    free: frozenset[str] = frozenset()
    indices: frozenset[str] = frozenset()

    @classmethod
    def of(cls, formulas: Iterable[Expression], table: SymbolTable) -> "Letters":
        whole = sum(formulas, ())
        items = list(items_within(whole))
        observed = (letter for item in items for letter in _observed_in(item, table))
        above = (script for item in items if len(script := pieces(item.sup)) > 1)
        indices = {x for script in (*above, *(pieces(item.sub) for item in items)) for x in script}
        return cls(frozenset(observed), frozenset(_free_in(whole, frozenset())), frozenset(indices))


def _observed_in(item: Item, table: SymbolTable) -> list[str]:
    below, above = text_in(item.sub), text_in(item.sup)
    marked = re.findall(r"(?<=[(-])[ijk]|[ijk](?=;|\\in|\\notin)", f"{below} {above}")
    is_lone = below == "1" or (is_letter(below) and below[0] not in "qw")
    is_lone &= not table.may_be(Item(below, ()), Role.SIZE)
    if re.fullmatch("[12],?[int]", below) and table.may_be(item, Role.DESIGN):  # a block's row
        marked += [below[-1]] * (not table.may_be(Item(below[-1], ()), Role.SIZE))
    has_rows = below in tuple("ijkt") and any(
        x.meanings[0].has_rows for x, _ in table.matches(item)
    )
    return marked + [below] * (has_rows or (is_lone and table.may_be(item, *_OF_ONE_ROW)))


def _free_in(formula: Expression, summed: frozenset[str]) -> Iterator[str]:
    for term in formula:
        within = summed
        for item in term.items:
            if item.name in SUMS:
                within |= set(pieces(item.sub) or "ijk")
            above = re.findall(r"_\{?([a-z])", spelled(item.sup))  # in e^{x_i'β}, i has no prime
            yield from {*pieces(item.sub + item.sup), *above} - within
            for part in item.parts:
                yield from _free_in(part, within)
