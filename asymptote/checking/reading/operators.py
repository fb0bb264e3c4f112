"""Operators that are written as symbols of their own, put into the spelling that the rules know."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from asymptote.checking.latex.scripts import as_tokens, pieces
from asymptote.checking.latex.syntax import AT, Item, in_brackets, lone_item, parsed, term_of
from asymptote.checking.symbols.meanings import DATA, POINTS, Role
from asymptote.checking.symbols.table import SymbolTable
from asymptote.errors import ReadingError

_SCALARS = (
    Role.LOGLIK, Role.EXPECTED_LOGLIK, Role.LIKELIHOOD, Role.DENSITY, Role.FUNCTION, Role.LOSS
)  # fmt: skip


def hessian_of(table: SymbolTable, items: list[Item]) -> tuple[int, list[Item]] | None:
    """H_ℓ(θ), H(ℓ) and H_θ ℓ(θ) are ∇² of the function that they name."""

    def is_function(named: Sequence[Item]) -> bool:
        first = next((x for x in named if not table.may_be(x, Role.ELEMENTARY)), None)
        if not first or first.marks or first.accents or {*pieces(first.sub)} & {*"jklrs"}:
            return False
        is_called = any(x.is_bracket for x in named[1:3])  # then p is no dimension
        return table.may_be(first, *_SCALARS) or (
            is_called and table.may_also_be(first, Role.DENSITY)
        )

    symbol, *after = items
    is_hessian = table.may_be(symbol, Role.HESSIAN) or symbol.name in ("Hess", "hess")
    if not is_hessian or symbol.accents or symbol.sup or symbol.marks:
        return None
    sign = Item(r"\nabla", symbol.tokens, sup=as_tokens(["2"], symbol.tokens[0]))
    below = pieces(symbol.sub)
    if all(table.may_be(Item(x, ()), Role.PARAMETER) for x in below):
        inside = after[0].parts[0][0].items if after and after[0].is_bracket else after
        return (1, [sign]) if is_function(inside) else None
    with suppress(ReadingError):
        term, *others = parsed(symbol.sub)
        if not any(x.is_declared for x, _ in table.matches(term.items[0])) and below == ["f"]:
            return None  # the f of a declared H_f is no density
        if is_function(term.items) and not (others or {*below} <= {*"ijklpqrs"}):
            return 1, [sign, *term.items]
    return None


def measure_of(table: SymbolTable, items: list[Item]) -> tuple[int, list[Item]] | None:
    """μ(dx) is dμ(x), and λ(dθ) is dθ."""
    inside = items[1].parts[0][0].items if items[1:] and items[1].is_bracket else ()
    if len(inside) != 2 or inside[0].name != "d" or items[0].parts or items[1].separators:
        return None
    if table.may_be(inside[1], *DATA):
        return 2, [inside[0], items[0], replace(items[1], parts=((term_of(inside[1:]),),))]
    is_flat = table.may_be(inside[1], *POINTS) and items[0].name in (r"\mu", r"\lambda")
    return (2, list(inside)) if is_flat and not table.matches(items[0]) else None


def bar_on_sign(table: SymbolTable, items: list[Item]) -> tuple[int, list[Item]] | None:
    """In d/dt|_{t=0} f, the bar belongs to the derivative of all that follows."""
    first, *after = items
    if after and after[0].name == AT:
        sign, bar = first, after.pop(0)
    elif first.is_bracket and first.sub and (only := lone_item(first.parts[0])):
        sign, bar = only, first
    else:
        return None
    is_alone = not (sign.parts and sign.parts[0][0].items[1:])
    if not (after and is_alone and table.may_be(sign, Role.PARTIAL, Role.GRADIENT)):
        return None
    return len(items), [replace(in_brackets([sign, *after]), sub=bar.sub)]
