"""The event in a probability, as sides in rising order. To be in an interval is such an event."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from asymptote.checking.latex.syntax import Expression, Item, Summand, lone_item
from asymptote.checking.reading.reader import Reader
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import NotationError

_BELOW, _ABOVE = (r"\le", "<"), (r"\ge", ">")
_MEMBERSHIP = (r"\in", r"\ni", r"\notin")
_NO_SET = (
    r"Expected an interval such as [a, b] or a \pm b, a set such as \{\theta : W(\theta) \le c\}, "
    "or a symbol that is defined as one."
)


class Event(NamedTuple):
    """That the `sides` are in order, or if `is_negated` that they are not."""

    reader: Reader
    sides: list[Expression]
    is_negated: bool = False


def event_of(reader: Reader, formula: Expression) -> Event | None:
    sides, signs = _split(formula, _MEMBERSHIP)
    if len(signs) == 1 and all(sides):
        member, region = sides[:: -1 if signs == [r"\ni"] else 1]
        event = _within(reader, member, region)
        return event._replace(is_negated=event.is_negated ^ (signs == [r"\notin"]))
    sides, signs = _split(formula, _BELOW + _ABOVE)
    if not signs:
        return None
    if not all(sides) or len({x in _BELOW for x in signs}) > 1 or len(signs) > 2:
        raise NotationError(r"Expected an event such as T \le x or a \le T \le b.")
    return Event(reader, sides if signs[0] in _BELOW else sides[::-1])


def _within(reader: Reader, member: Expression, region: Expression) -> Event:
    if len(halves := _split(region, [r"\pm"])[0]) == 2 and all(halves):
        centre, width = halves
        less = tuple(x._replace(negative=not x.negative) for x in width)
        return Event(reader, [centre + less, member, centre + width])
    item = lone_item(region)
    if item and (named := reader.symbol(item, [Role.DEFINED])) and not named.value.arguments:
        inner = replace(reader, active=(*reader.active, named.value))
        event = _within(inner, member, reader.formula(named.value.right))
        return event._replace(reader=replace(event.reader, active=reader.active))
    if not item or not item.is_bracket or not item.is_bare:
        raise NotationError(_NO_SET)
    if item.separators in (",", ";"):
        return Event(reader, [item.parts[0], member, item.parts[1]])
    pieces = list(item.parts) if item.separators else _split(item.parts[0], [":"])[0]
    if len(pieces) == 1:
        return _within(reader, member, pieces[0])
    variable = _split(pieces[0], [r"\in"])[0][0]
    is_of_points = len(pieces) == 2 and reader.may_be(variable[0].items[0], Role.PARAMETER)
    at = point(reader, member) if is_of_points else None
    if at and (condition := event_of(replace(reader, point=at, implied=False), pieces[1])):
        return condition
    raise NotationError(_NO_SET)


def _split(formula: Expression, names: Collection[str]) -> tuple[list[Expression], list[str]]:
    """What stands between these signs, and the signs."""
    sides, signs = [list[Summand]()], list[str]()
    for term in formula:
        start = 0
        marks: list[Item | None] = [*term.items, None]
        for place, item in enumerate(marks):
            if item is None or item.name in names:
                if items := term.items[start:place]:
                    sides[-1].append(Summand(term.negative and not start, items, term.tokens))
                if item:
                    start, sides, signs = place + 1, [*sides, []], [*signs, item.name]
    return [tuple(side) for side in sides], signs
