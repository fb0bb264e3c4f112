"""What the sign or the fraction of a derivative says: by which coordinates, and how often."""

from collections import deque
from dataclasses import replace
from itertools import zip_longest

from asymptote.checking.latex.scripts import is_letter, pieces, text_in
from asymptote.checking.latex.syntax import Item
from asymptote.checking.latex.tokens import Tokens
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.rules.derivatives.differentiation import (
    Differentiation,
)
from asymptote.checking.rules.derivatives.reparametrisations import (
    is_reparametrisation,
)
from asymptote.checking.rules.inputs.indices import MOST_INDICES
from asymptote.checking.symbols.guesses import let_line
from asymptote.checking.symbols.meanings import DATA, POINTS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def steps_of_sign(reader: Reader, sign: Symbol) -> list[Differentiation]:
    order = order_of(reader, sign.sup)
    below = [Item(x, ()) for x in pieces(sign.sub)]
    if not reader.context.has_known_notation and any(reader.may_be(x, *DATA) for x in below):
        raise NotationError("Expected a derivative by the parameter, and not by the data.")
    if any(reader.may_be(x, *POINTS) for x in below):
        variables = [x for term in reader.formula(_without_commas(sign.sub)) for x in term.items]
        steps = [step for item in variables for step in _steps_along(reader, item)]
    else:
        steps = [Differentiation(index) for index in pieces(sign.sub)]
    steps = steps or [Differentiation()]
    if order > len(steps) == 1:
        steps *= order
    elif sign.sup and order != len(steps):
        raise NotationError("Expected the order of the derivative to match its coordinates.")
    return [x._replace(is_row=True) for x in steps] if sign.marks and order == 1 else steps


def _without_commas(script: Tokens) -> Tokens:
    return tuple(token for token in script if token.text != ",")


def order_of(reader: Reader, script: Tokens) -> int:
    order = reader.script(script).constant("the order of a derivative") if script else 1
    if order not in range(1, MOST_INDICES + 1):
        raise NotationError(f"Expected a derivative of order 1 to {MOST_INDICES}.")
    return int(order)


def _steps_along(reader: Reader, variable: Item) -> list[Differentiation]:
    """∂θ, ∂θ', ∂θ_r or ∂θ². A point such as θ̂ may stand for the parameter here."""
    symbol = reader.symbol(variable, POINTS)
    if not symbol and is_reparametrisation(reader, variable):
        step = Differentiation(is_row=bool(variable.marks), per=replace(variable, sup=(), marks=""))
        return [step] * order_of(reader, variable.sup)
    if not symbol:
        raise NotationError(
            r"Expected a derivative by the parameter, as in \partial\theta or \partial\theta_r; "
            f"or `{let_line(variable.letter, Role.PARAMETER)}`, `a smooth function` of it, "
            "`a constant`, or `the case weights`."
        )
    lower, upper = pieces(symbol.sub), text_in(symbol.sup)
    is_row = bool(symbol.marks) or (upper == "t" and "t" not in reader.context.letters.indices)
    named = None if symbol.role is Role.PARAMETER else symbol
    if is_letter(upper) and not lower and not is_row:
        return [Differentiation(upper, variable=named)]
    lower = [] if named and reader.is_size(symbol.sub) else lower
    if len(lower) > 1:
        raise NotationError("Expected one index on each coordinate.")
    part = reader.context.vocabulary.block_of(reader, symbol)
    lower = [] if part and not symbol.meaning.part and text_in(symbol.sub).isdigit() else lower
    step = Differentiation(
        lower[0] if lower else None, is_row, symbol.meaning.is_coefficient, named, part
    )
    return [step] * (1 if upper == "t" else order_of(reader, symbol.sup))


def steps_of_fraction(reader: Reader, fraction: Symbol) -> tuple[list[Differentiation], Items]:
    (sign, *above), below = (part[0].items for part in fraction.parts)
    steps: list[Differentiation] = []
    if len(below) == 3 and below[1].name == below[2].name:  # ∂θ_r θ_s, with one sign for both
        below = (*below[:2], below[0], below[2])
    for mark, variable in zip_longest(below[::2], below[1::2]):
        if not variable or mark.name not in (r"\partial", "d"):
            raise NotationError(r"Expected \partial\omega_r \partial\omega_s below the line.")
        along = _steps_along(reader, variable)
        steps += along if along[1:] else along * order_of(reader, mark.sup)
    if (sign.sup or len(below) == 2) and order_of(reader, sign.sup) != len(steps):
        raise NotationError("Expected the order of the derivative to match its coordinates.")
    return steps, deque(above)


def acts_on_whole_product(reader: Reader) -> bool:
    """Whether the ∂/∂θ of ∂/∂θ f g differentiates g too."""
    answers = "acts on the next factor", "acts on the whole product"
    return bool(reader.context.choose("a derivative's fraction", *answers))
