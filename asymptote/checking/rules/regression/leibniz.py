"""Leibniz's fraction, read as its variables and what it differentiates, where those variables
belong to one row or are the dispersion. `row_derivatives.py` takes the derivative."""

from collections import deque
from dataclasses import replace

from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import Item, items_within, lone_item, term_of
from asymptote.checking.latex.typography import WITH_LIMITS
from asymptote.checking.reading.reader import Items, Reader, taken
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.derivatives.signs import acts_on_whole_product
from asymptote.checking.rules.regression.row_derivatives import by_quantity
from asymptote.checking.symbols.meanings import POINTS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

_HIGHEST_ORDER = 4
_NAMED_BELOW = (Role.MEANS, Role.PREDICTOR, Role.NATURAL, Role.SD, Role.DISPERSION)
_VARIABLES = (
    Role.MEANS, Role.PREDICTOR, Role.FITTED, Role.DEFINED, Role.SPECIAL, Role.NUMBER,
    Role.DIMENSION, Role.NATURAL, Role.CHANCES, Role.SD, Role.DISPERSION, Role.DISPERSION_FUNCTION,
    Role.VALUE, Role.RESIDUALS, Role.RESPONSE,
)  # fmt: skip


def fraction(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Leibniz's, or a sign such as ∇_η, if any of its variables is no coefficient."""
    (sign, *above), below = [x[0].items for x in symbol.parts] or _sides_of_sign(reader, symbol)
    groups = _variables(below)
    own = [x for x in groups if _is_variable(reader, x[1:])]
    if not own:
        return None
    if not (operand := list(above) or _operand(reader, rest, is_sign=not symbol.parts)):
        raise NotationError("Expected something to differentiate.")
    variables = [y for x in own for y in _with_order(reader, x)]
    is_by_deviation = text_in(sign.sup) == "2" and len(groups) == len(variables) == 1
    if is_by_deviation and reader.may_be(last := variables[0][-1], Role.SD):
        answers = "is twice by σ", "is twice by σ²"
        is_square = reader.context.choose("a second derivative over one σ²", *answers)
        variables = [[last if is_square else replace(last, sup=())]] * 2
    others = [x for x in groups if x not in own]
    left = int(text) - len(variables) if (text := text_in(sign.sup) or "1").isdigit() else -1
    if left < 0 or bool(left) != bool(others) or len(variables) > _HIGHEST_ORDER:
        raise NotationError(
            f"Expected a derivative of order 1 to {_HIGHEST_ORDER}, which matches its variables."
        )
    if others:  # those by the coefficients are taken first
        order = (sign.tokens[0]._replace(text=str(left)),)
        parts = [replace(sign, sup=order), *operand], [y for x in others for y in x]
        inner = replace(symbol.whole, parts=tuple((term_of(x),) for x in parts), sup=(), marks="")
        operand = [inner]
    value = reader.product(deque(operand))
    for variable in variables:
        value = by_quantity(reader, value, reader.product(deque(variable)))
    is_turned = len(variables) == 1 and own[0][-1].marks and value.shape.rank == 1
    value = value.transposed() if is_turned else value
    return reader.decorated(value, replace(symbol, sub=())) if symbol.parts else value


def _sides_of_sign(reader: Reader, sign: Symbol) -> list[tuple[Item, ...]]:
    """As those of a fraction. A script that is no declared or Greek letter is an index."""
    script = pieces(sign.sub)
    is_named = script and script[0].startswith("\\") and not {*script} & {*",;"} and not sign.marks
    is_named = is_named and reader.may_be(Item(script[0].rstrip("0123456789"), ()), *_NAMED_BELOW)
    variable = lone_item(reader.formula(sign.sub)) if is_named else None
    if not variable:
        return [(sign,), ()]
    return [(sign,), (replace(sign.whole, name=r"\partial", sub=()), variable)]


def _operand(reader: Reader, rest: Items, is_sign: bool) -> list[Item]:
    """All that follows, up to the next derivative of a chain rule; or brackets alone."""
    items = list(rest)
    ends = (k for k, x in enumerate(items) if k and x.name == r"\partial" and _is_whole(x))
    is_open = items[1:] and items[0].name not in (*WITH_LIMITS, r"\partial")
    end = next(ends, len(items)) if is_open else len(items)
    start = int(bool(items) and reader.may_be(items[0], Role.ELEMENTARY))
    is_called = is_sign and items[start + 1 :] and items[start + 1].is_bracket
    first = 1 if items and items[0].is_bracket else start + 1 + bool(is_called) if is_sign else end
    if is_open and first < end and not acts_on_whole_product(reader):
        end = first
    return taken(rest, end)


def _is_whole(derivative: Item) -> bool:
    """Whether it has its function above the line."""
    return bool(derivative.parts and derivative.parts[0][0].items[1:])


def _variables(below: tuple[Item, ...]) -> list[list[Item]]:
    """Each sign below the line, with what follows it."""
    groups: list[list[Item]] = []
    for item in below:
        groups += [[]] * (not groups or item.name == below[0].name)
        groups[-1] = [*groups[-1], item]
    return groups


def _is_variable(reader: Reader, items: list[Item]) -> bool:
    inside = [x for x in items_within((term_of(items),)) if not (x.parts or x.is_number)]
    is_predictor = any(reader.may_be(x, Role.DESIGN) for x in inside) and any(
        reader.may_be(x, *POINTS) for x in inside
    )
    first = next((x for x in inside if not reader.may_be(x, Role.ELEMENTARY)), None)
    return is_predictor or bool(first and reader.may_be(first, *_VARIABLES))


def _with_order(reader: Reader, group: list[Item]) -> list[list[Item]]:
    """The variable, as often as it counts. The 2 of σ² belongs to its name, and σ⁴ is σ² twice."""
    sign, *first, last = group
    power, is_variance = text_in(last.sup), reader.may_be(last, Role.SD) or _is_square(reader, last)
    last = replace(last, marks=last.marks.strip("T'") if not last.parts else "")
    if is_variance and power in ("2", "4"):
        last, power = replace(last, sup=(last.sup[0]._replace(text="2"),)), str(int(power) // 2)
    elif power.isdigit():
        last = replace(last, sup=())
    count = power if power.isdigit() and power != "1" else text_in(sign.sup) or "1"
    return [[*first, last]] * (int(count) if count.isdigit() else _HIGHEST_ORDER + 1)


def _is_square(reader: Reader, item: Item) -> bool:
    own = (x.meanings[0].value for x, _ in list(reader.matches(item))[:1])
    return any(getattr(x, "power", None) == 2 for x in own)
