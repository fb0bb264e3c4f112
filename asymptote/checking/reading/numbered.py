"""Coefficients that are written one by one, as in β_0 + β_1 x_i or α + βx_i.

Each becomes a coordinate of one vector, whose letter no author has. So β_0 is not the target, nor
β̂_0 a restricted fit.
"""

from dataclasses import replace
from itertools import pairwise, takewhile

from asymptote.checking.latex.scripts import as_tokens, pieces, text_in
from asymptote.checking.latex.syntax import Item, lone_item, term_of
from asymptote.checking.latex.tokens import unreadable
from asymptote.checking.settings import FROM_ONE, NULLS, Settings
from asymptote.checking.symbols.meanings import FUNCTIONS, POINTS, Role
from asymptote.checking.symbols.table import Provenance, SymbolTable
from asymptote.errors import NotationError

# With a separate intercept, the first stands for the slopes unless it has a number.
COEFFICIENTS, ALL_COEFFICIENTS = "the_coefficients", "all_coefficients"


def coefficient_letters(table: SymbolTable) -> list[str]:
    """Those that are declared, in their order."""
    declared = (x for x in table if x.source is Provenance.LET and x.may_be([Role.PARAMETER]))
    return list(dict.fromkeys(x.spelling.name for x in declared))[::-1]


def as_coordinates(table: SymbolTable, settings: Settings, items: list[Item]) -> list[Item]:
    found: list[Item] = []
    for item in items:
        if not item.is_bracket:
            item = _as_coordinate(table, settings, item)
        elif not (
            found
            and table.may_be(found[-1], Role.COVARIANCE, Role.DEFINED)
            and _is_of_values(table, found[-1])
        ):
            item = _as_one_point(table, settings, item)
        found.append(item)
    return found


def _is_of_values(table: SymbolTable, function: Item) -> bool:
    """Whether it takes its arguments one by one, as cov does."""
    formals = getattr(table.matches(function)[0][0].meanings[0].value, "arguments", ())
    items = filter(None, map(lone_item, formals))
    return not any(table.may_be(x, *POINTS, Role.INTERCEPT, Role.SLOPE) for x in items)


def _as_coordinate(table: SymbolTable, settings: Settings, item: Item) -> Item:
    if item.accents and table.may_be(item, Role.DEFINED) and table.matches(item)[0][1].accents:
        table = table.without(Role.DEFINED)  # a defined β says nothing of β̂
    if item.name == COEFFICIENTS or not table.may_be(item, *POINTS, Role.INTERCEPT, Role.SLOPE):
        return item
    script, letters = pieces(item.sub), coefficient_letters(table)
    if not table.may_be(item, *POINTS):
        position, script = (
            int(table.may_be(item, Role.SLOPE)),
            pieces(table.matches(item)[0][1].sub),
        )
    elif script and script[0].isdigit():
        position, script = int(script[0]) - (FROM_ONE in settings.regression), script[1:]
    elif len(letters) == 2 and item.name in letters:
        position = letters.index(item.name)
    else:
        return item
    if not 0 <= position <= (settings.covariates or position):
        raise NotationError(f"Expected one of {(settings.covariates or 0) + 1} coefficients.")
    is_usual = table.matches(item)[0][0].source is not Provenance.LET
    is_usual &= item.accents != (r"\hat",)  # β̂_0 is then the intercept
    if is_usual and table.may_be(item, Role.RESTRICTED) and not settings.regression & set(NULLS):
        raise unreadable(
            item.tokens,
            "Expected a `let` with the formula of a fit that lacks some covariates, or the words "
            "`null hypothesis` if their coefficients are 0.",
        )
    accents = item.accents or (r"\hat",) * table.may_be(item, Role.MLE)
    # In α + x'β, the second letter stands for all the slopes.
    is_vector = position and not (settings.covariates or text_in(item.sub)[:1].isdigit())
    script = [*(x for x in script if x not in (",", "n")), *[str(position + 1)] * (not is_vector)]
    return replace(item, name=COEFFICIENTS, accents=accents, sub=as_tokens(script, item.tokens[0]))


def with_listed_points_closed(
    table: SymbolTable, settings: Settings, items: list[Item]
) -> list[Item]:
    """A function of all the coordinates, as in g(θ_1, θ_2) or ℓ(θ_1, ..., θ_p; y), is one of θ."""
    found = items[:1]
    for function, item in pairwise(items):
        is_function = table.may_be(function, *FUNCTIONS)
        is_call = is_function and item.is_bracket and item.separators and not table.parts
        found.append(_without_coordinates(table, settings, item) if is_call else item)
    return found


def _without_coordinates(table: SymbolTable, settings: Settings, brackets: Item) -> Item:
    items = [lone_item(part) for part in brackets.parts]
    start = next((k for k, x in enumerate(items) if x and table.may_be(x, *POINTS)), None)
    if start is None or not (first := items[start]) or first.sup or first.marks:
        return brackets

    def label(item: Item | None) -> str:
        if item and replace(item, sub=first.sub, tokens=first.tokens) == first:
            return text_in(item.sub)
        return "…" if item and item.name == r"\dots" else ""

    labels = list(takewhile(bool, map(label, items[start:])))
    is_dotted = labels[:-1] in (["1", "…"], ["1", "2", "…"]) and (
        table.may_be(Item(labels[-1], ()), Role.DIMENSION)
    )
    if not (is_dotted or (labels[1:] and labels == [str(k + 1) for k in range(settings.dim or 0)])):
        return brackets
    return _with_parts_as(replace(first, sub=()), brackets, start, start + len(labels))


def _with_parts_as(whole: Item, brackets: Item, start: int, end: int) -> Item:
    return replace(
        brackets,
        parts=(*brackets.parts[:start], (term_of([whole]),), *brackets.parts[end:]),
        separators=brackets.separators[:start] + brackets.separators[end - 1 :],
    )


def _as_one_point(table: SymbolTable, settings: Settings, brackets: Item) -> Item:
    """ℓ(β_0, β_1), ℓ(β_0, ..., β_p) and ℓ(β_0, β) have all the coefficients as one point."""
    items = [lone_item(part) for part in brackets.parts]
    start = next((k for k, x in enumerate(items) if x and x.name == COEFFICIENTS), None)
    if start is None or not (first := items[start]):
        return brackets

    def label(item: Item | None) -> str | None:
        if item and table.may_be(item, *POINTS) and item.accents == first.accents and not item.sup:
            return text_in(item.sub)
        return "…" if item and item.name == r"\dots" else None

    labels = list(takewhile(lambda x: x is not None, map(label, items[start:])))
    if settings.covariates:
        is_whole = labels == [str(k + 1) for k in range(settings.covariates + 1)]
    else:
        is_whole = labels == ["1", ""] or (labels[:1] == ["1"] and labels[-2:-1] == ["…"])
    if not is_whole:
        return brackets
    whole = replace(first, name=ALL_COEFFICIENTS, sub=())
    closed = _with_parts_as(whole, brackets, start, start + len(labels))
    # (β_0, β_1)' is the column.
    return closed if closed.separators or ";" in brackets.separators else replace(closed, marks="")
