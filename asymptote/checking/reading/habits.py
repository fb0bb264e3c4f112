"""What a claim's typing shows of its author's notation, before any symbol is read."""

import re
from collections.abc import Sequence
from itertools import pairwise

from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import (
    Expression,
    Item,
    items_within,
    lone_item,
    term_of,
    tokens_of,
)
from asymptote.checking.latex.typography import INEQUALITIES
from asymptote.checking.reading.vocabulary import Habits

_VIDONIS = (r"\omega", r"\nu")
MOMENT_NAMES = ("E", "var", "Var", "cov", "Cov", "cum")


def habits_of(formulas: Sequence[Expression], symbols: Sequence[Item]) -> Habits:
    """The `symbols` are those that the manuscript declares or defines."""
    items = [item for formula in formulas for item in items_within(formula)]
    own = {x.face.variant for x in symbols}
    texts = {token.text for formula in formulas for token in tokens_of(formula)}
    logged = [
        after
        for formula in (*formulas, *(part for item in items for part in item.parts))
        for term in formula
        for sign, after in zip(term.items, term.items[1:], strict=False)
        if sign.name.lstrip("\\") in ("log", "ln")
    ]
    stars = (
        (x.name in MOMENT_NAMES and text_in(x.sub) + x.marks == "*")
        or (x.accents in ((r"\hat",), (r"\bar",)) and x.marks == "*")
        for x in items
    )
    has_inequality = any(x.name in (*INEQUALITIES, r"\in", r"\notin", r"\ni") for x in items)
    ends = {
        part[-1].items[-1].name
        for part in (part for item in items for part in item.parts)
        if [x for x in part[-1].items[-2:-1] if x.name in INEQUALITIES]
        and part[-1].items[-1].is_bare
    }
    points = (
        lone_item(b.parts[0]) for a, b in pairwise(items) if a.name == r"\Phi" and b.is_bracket
    )
    ends |= {x.name for x in points if x and x.is_bare and has_inequality}
    return Habits(
        is_vidonis=bool(texts & set(_VIDONIS) - own) or any(map(_is_vidonis, items)),
        logs_likelihood=any(x.name == "L" for x in items_within((term_of(logged),))),
        has_bootstrap=any(stars),
        has_ratio_law=any(_ends_in_ratio_law(x[-1].items) for x in formulas),
        has_event=has_inequality,
        has_normal_variable=has_inequality
        and "Z" in texts
        and all(x.name != "Z" for x in items_within(formulas[0])),
        bounds=frozenset(x for x in ends & set("ctuxyz") if sum(y.name == x for y in items) > 1),
        has_normal_cdf=r"\Phi" in texts and has_inequality,
        has_chi_square_cdf=has_inequality
        and any(x.name == r"\chi" or (x.name in ("G", "g") and x.sub) for x in items),
    )


def _ends_in_ratio_law(items: Sequence[Item]) -> bool:
    symbol = items[-2] if items[1:] and items[-1].is_bracket else items[-1]
    return symbol.name in ("t", "F") and (bool(symbol.sub) or symbol is not items[-1])


def _is_vidonis(item: Item) -> bool:
    """i^{rs}, a subset q, a bar on a cumulant, or the symbol of cross-validation."""
    is_barred = item.name == r"\kappa" and item.accents == (r"\bar",)
    if is_barred or re.match(r"\(?q'*(?![+-])", text_in(item.sub)):
        return True
    is_inverse = item.name == "i" and len(upper := pieces(item.sup)) == 2 and "-" not in upper
    return is_inverse or (item.name == r"\Psi" and text_in(item.sub).startswith("CV"))
