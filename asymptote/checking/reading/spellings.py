"""Ways of setting a formula that say the same as another, put into the one that the rules know."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile

from asymptote.checking.latex.asides import RANGES
from asymptote.checking.latex.scripts import as_tokens, pieces, text_in
from asymptote.checking.latex.syntax import (
    AT,
    OVERLINE,
    Expression,
    Item,
    Summand,
    compound,
    in_brackets,
    items_within,
    lone_item,
    term_of,
    tokens_of,
)
from asymptote.checking.latex.typography import SUMS
from asymptote.checking.reading.ellipses import (
    as_mean,
    with_commas_beside_dots,
    with_dotted_product_closed,
    with_dotted_sum_closed,
)
from asymptote.checking.reading.numbered import as_coordinates, with_listed_points_closed
from asymptote.checking.reading.operators import bar_on_sign, hessian_of, measure_of
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.meanings import DATA, POINTS, Role
from asymptote.checking.symbols.table import SymbolTable

_LEFT_OUT = re.compile(r"[(\[]?(?:-|\\setminus|\\backslash) ?([a-z])[)\]]?|[(\[]([ijkq])[)\]]")
_PIECE = re.compile(r"\\(?:ne|in|notin|[a-zA-Z]+)|.")
_OF_A_ROW = (
    Role.MEANS, Role.FITTED, Role.PREDICTOR, Role.SPECIAL, Role.DEFINED, Role.NATURAL, Role.CHANCES,
    Role.DISPERSION, Role.SD,
)  # fmt: skip
_MEASURES = (*"FGP", r"\mu", r"\nu", r"\lambda")
# How many items at the start are replaced, and by what.
_Found = tuple[int, list[Item]] | None


def respelled(formula: Expression, table: SymbolTable, settings: Settings) -> Expression:
    ways: tuple[Callable[[list[Item]], _Found], ...]
    ways = partial(_long_name, settings), partial(_slashed, table), partial(_cumulant, table)
    ways += (
        partial(_compound, table),
        partial(_distributed, table),
        partial(hessian_of, table),
        partial(measure_of, table),
        partial(bar_on_sign, table),
    )
    terms = []
    for term in _with_integrands_closed(table, with_dotted_sum_closed(table, formula)):
        items = [as_mean(table, x) if x.name == OVERLINE else x for x in term.items]
        items[1:-1] = [replace(x, name=r"\cdot") if x.letter == "*" else x for x in items[1:-1]]
        items = [
            replace(x, parts=tuple(respelled(part, table, settings) for part in x.parts))
            if x.parts
            else x
            for x in map(with_commas_beside_dots, items)
        ]
        items = as_coordinates(table, settings, items) if settings.is_numbered else items
        items = with_listed_points_closed(table, settings, items)
        items = [_without_size_below(table, item) for item in items]
        items = [_with_left_out_below(table, _with_partial_signs(table, item)) for item in items]
        items = [_with_power_outside(_with_plain_range(_as_operator(item))) for item in items]
        items = with_dotted_product_closed(table, items)
        terms.append(term._replace(items=tuple(_with_bars_closed(table, _replaced(items, ways)))))
    return _with_identity(table, _with_objective_closed(table, settings, tuple(terms)))


def _with_integrands_closed(table: SymbolTable, formula: Expression) -> Expression:
    """In ∫ -a dx and ∫ a + b dx, all up to the differential is integrated."""

    def integral_in(term: Summand) -> int | None:
        return next((k for k, x in enumerate(term.items) if x.name == r"\int"), None)

    def differential_in(term: Summand) -> int | None:
        for place, (sign, variable) in enumerate(pairwise(term.items)):
            is_variable = variable.name in _MEASURES or table.may_be(variable, *DATA, *POINTS)
            if sign.name == "d" and is_variable:
                return place
        return None

    for start, first in enumerate(formula):
        if (sign := integral_in(first)) is None or any(x.name == "d" for x in first.items):
            continue
        for end, last in enumerate(formula[start + 1 :], start + 1):
            if integral_in(last) is not None:
                break
            if cut := differential_in(last):
                terms = term_of(first.items[sign + 1 :]), *formula[start + 1 : end]
                terms += (last._replace(items=last.items[:cut]),)
                terms = tuple(x for x in terms if x.items)
                body = Item("(", tokens_of(terms), (terms,))
                items = (*first.items[: sign + 1], body, *last.items[cut:])
                whole = Summand(first.negative, items, tokens_of(formula[start : end + 1]))
                return (
                    *formula[:start],
                    whole,
                    *_with_integrands_closed(table, formula[end + 1 :]),
                )
    return formula


def _with_objective_closed(
    table: SymbolTable, settings: Settings, formula: Expression
) -> Expression:
    """In arg min R(θ) + εL(θ), all the terms are minimised. A point plus a loss means nothing."""
    first, *others = formula
    signs = list(takewhile(lambda x: table.may_be(x, Role.OPTIMUM), first.items))
    if not (signs and others):
        return formula
    own = first.items[len(signs) :]  # there are none in arg min -ℓ
    variables = {x for sign in signs for x in pieces(sign.sub)[:1]}
    for term in others[not own :]:
        is_loss = "arg" in signs[0].name and any(x.is_bracket for x in term.items[1:])
        plain = {x.name for x in items_within((term,)) if not x.accents}
        is_open = settings.model or "arg" in signs[0].name
        is_penalty = is_open and variables & plain and (term.items[1:] or term.items[0].parts)
        if not (is_loss or is_penalty):
            return formula
    terms = (term_of(own), *others) if own else tuple(others)
    return (first._replace(items=(*signs, Item("(", tokens_of(terms), (terms,)))),)


def _with_identity(table: SymbolTable, formula: Expression) -> Expression:
    """The 1 of 1 - H is the identity matrix."""
    first, last = (lone_item((x._replace(negative=False),)) for x in (formula[0], formula[-1]))
    is_matrix = (
        last and last.name.isupper() and not last.sub and table.may_be(last, Role.HAT_MATRIX)
    )
    if not (is_matrix and first and first.name == "1" and first.is_bare):
        return formula
    return formula[0]._replace(items=(replace(first, name=r"\mathbb{I}"),)), *formula[1:]


def _without_size_below(table: SymbolTable, item: Item) -> Item:
    """As in A_{n × p}. An identity needs its size, and one that is defined so keeps it."""
    is_size = re.fullmatch(r"\(?\w\\cdot\w\)?", text_in(item.sub))
    if not (is_size and any(r"\times" in (x.text, x.dress) for x in item.sub)):
        return item
    is_own = any(x.spelling.below or x.may_be([Role.IDENTITY]) for x, _ in table.matches(item))
    return item if is_own else replace(item, sub=())


def _as_operator(item: Item) -> Item:
    """A capital sigma or pi with a range below it, or the logarithm to base e."""
    if item.name == r"\log" and text_in(item.sub) == "e":
        return replace(item, sub=())
    name = {r"\Sigma": r"\sum", r"\Pi": r"\prod"}.get(item.name)
    return replace(item, name=name) if name and {"=", r"\ne"} & set(pieces(item.sub)) else item


def _with_plain_range(item: Item) -> Item:
    r"""A sum's range as i, as i=1 to n, or as i \ne j."""
    if item.name not in SUMS:
        return item
    typed = below, above = text_in(item.sub), text_in(item.sup)
    below = re.sub(r"^(\\forall|(for)?all)|^([a-z]):(?=\3)", "", below).replace("\\\\", ",")
    if not above and (pairs := re.fullmatch(r"1\\le([a-z]\\ne[a-z])\\le(\w)", below)):
        below, above = pairs.groups()
    above = above.removeprefix(below[:1] + "=")
    listed = below if below.startswith("1") or r"\le" not in below else r"1\le" + below
    if not above and (found := next(filter(None, (x.fullmatch(listed) for x in RANGES)), None)):
        below, above = found["letters"] + "=1", found["last"]
    elif not above:
        below = re.sub(r"^([a-z](,[a-z])*)=1$", r"\1", below)
    if (below, above) == typed:
        return item
    sub, sup = (as_tokens(_PIECE.findall(x), item.tokens[0]) for x in (below, above))
    return replace(item, sub=sub, sup=sup if above != typed[1] else item.sup)


def _with_power_outside(item: Item) -> Item:
    """r^{(i)2} is the square of r^{(i)}."""
    if not re.fullmatch(r"\(-?[a-z]\)\d", text_in(item.sup)):
        return item
    return replace(in_brackets([replace(item, sup=item.sup[:-1])]), sup=item.sup[-1:])


def _replaced(items: list[Item], ways: tuple[Callable[[list[Item]], _Found], ...]) -> list[Item]:
    for place, _ in enumerate(items):
        for way in ways:
            if items[place:] and (found := way(items[place:])):
                items[place : place + found[0]] = found[1]
    return items


def _long_name(settings: Settings, items: list[Item]) -> _Found:
    """The symbols that spell a name among the claim's words, as p, e and n do pen."""
    names, text, longest = settings.long_names, "", None
    for count, item in enumerate(items, 1):
        text += item.name
        if not any(name.startswith(text) for name in names):
            break
        if (subscripted := text + text_in(item.sub)) in names:
            longest = count, [replace(item, name=subscripted, letter=subscripted, sub=())]
        elif text in names:
            longest = count, [replace(item, name=text, letter=text)]
        if not item.is_bare:
            break
    return longest


def _compound(table: SymbolTable, items: list[Item]) -> _Found:
    """Two items that the manuscript declares as one symbol."""
    joined = table.has_compounds and items[1:] and compound(items[:2])
    return (2, [joined]) if joined and table.matches(joined) else None


def _distributed(table: SymbolTable, items: list[Item]) -> _Found:
    """(P_n - P) f is P_n f - P f."""
    first, *after = items
    if not (after and first.is_bracket and first.is_bare and len(first.parts[0]) > 1):
        return None
    for term in first.parts[0]:
        value = next((x.meanings[0].value for x, _ in table.matches(term.items[-1])), None)
        if not (
            table.may_be(term.items[-1], Role.MEAN, Role.EMPIRICAL)
            or getattr(value, "operand", None)
        ):
            return None
    operand = after[:1] if after[0].is_bracket else after
    terms = tuple(term._replace(items=(*term.items, *operand)) for term in first.parts[0])
    return 1 + len(operand), [replace(first, parts=(terms,))]


def _is_differential(table: SymbolTable, items: list[Item] | tuple[Item, ...]) -> bool:
    """Whether they begin with ∂θ or dθ."""
    is_sign = bool(items[1:]) and items[0].name in (r"\partial", "d") and not items[0].sub
    return is_sign and (items[0].name != "d" or table.may_be(items[1], *POINTS, *_OF_A_ROW))


def _slashed(table: SymbolTable, items: list[Item]) -> _Found:
    """A derivative whose differentials follow a slash, as a fraction."""
    names = [item.name for item in items]
    if names[0] not in (r"\partial", "d") or items[0].sub or "/" not in names[1:6]:
        return None
    slash = end = names.index("/")
    while _is_differential(table, items[end + 1 :]):
        end += 2
    below = items[slash + 1 : end + 1]
    if not below and items[slash + 1 :] and items[slash + 1].is_bracket:
        below, end = list(items[slash + 1].parts[0][0].items), end + 1
    if not _is_differential(table, below):
        return None
    parts = (term_of(items[:slash]),), (term_of(below),)
    fraction = Item(r"\frac", term_of(items[: end + 1]).tokens, parts)
    return end + 1, [_with_partial_signs(table, fraction)]


def _with_partial_signs(table: SymbolTable, item: Item) -> Item:
    """Leibniz's fraction as a symbol ∂ with its two parts. The d of dℓ/dθ is no dimension."""
    if item.name != r"\frac" or any(len(part) > 1 or part[0].negative for part in item.parts):
        return item
    above, below = (part[0].items for part in item.parts)
    is_leibniz = above[0].name in (r"\partial", "d") and not (above[0].sub or above[0].parts)
    is_by_variable = [x.name == "d" for x in below] == [True, False] and not (
        below[1].parts or below[1].is_number or table.may_be(below[1], Role.SIZE, Role.LEFT_OUT)
    )
    is_leibniz &= _is_differential(table, below) or is_by_variable
    return replace(item, name=r"\partial") if is_leibniz else item


def _cumulant(table: SymbolTable, items: list[Item]) -> _Found:
    """kappa_3(X) is cum(X, X, X)."""
    first, rank = items[0], text_in(items[0].sub)
    if rank not in tuple("23456") or not table.may_also_be(first, Role.CUMULANT):
        return None
    is_defined = any(x.spelling.below for x, _ in table.matches(first))
    if is_defined or len(items) < 2 or not items[1].is_bracket or items[1].separators:
        return None
    arguments = replace(
        items[1], parts=items[1].parts * int(rank), separators="," * (int(rank) - 1)
    )
    return 2, [replace(first, name="cum", sub=()), arguments]


def _with_left_out_below(table: SymbolTable, item: Item) -> Item:
    """A fit with (-i) above it has (i) below it."""
    left_out = r"\hat" in item.accents and _LEFT_OUT.fullmatch(text_in(item.sup))
    if not left_out or table.may_be(item, Role.DEFINED):
        return item
    if any(x.spelling.above for x, _ in table.matches(item)):
        return item
    is_labelled = any(x.spelling.below for x, _ in table.matches(replace(item, sup=()))[:1])
    rows = as_tokens(["(", left_out[1] or left_out[2], ")"], item.tokens[0])
    return replace(item, sub=item.sub + rows if is_labelled else rows + item.sub, sup=())


def _with_bars_closed(table: SymbolTable, items: list[Item]) -> list[Item]:
    """A bar with a point below it reaches back to the last derivative, or else over its term."""
    for place, item in enumerate(items):
        if item.name == AT and place:
            signs = [table.may_be(x, Role.PARTIAL, Role.GRADIENT) for x in items[:place]]
            start = max((k for k, is_sign in enumerate(signs) if is_sign), default=0)
            while start and signs[start - 1]:
                start -= 1
            closed = replace(in_brackets(items[start:place]), sub=item.sub, sup=item.sup)
            closed = replace(closed, marks=item.marks, tokens=closed.tokens + item.tokens)
            return _with_bars_closed(table, [*items[:start], closed, *items[place + 1 :]])
    return items
