"""Which of a letter's meanings is meant, as far as its brackets and its display show."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

from asymptote.checking.latex.scripts import text_in
from asymptote.checking.latex.syntax import Expression, Item, lone_item, tokens_of
from asymptote.checking.latex.typography import is_name, usual
from asymptote.checking.reading.scope import ReadingScope
from asymptote.checking.symbols.definitions import Definition, text_of
from asymptote.checking.symbols.meanings import DATA, POINTS, Role
from asymptote.checking.symbols.table import Entry, Provenance, Spelling

_Match: TypeAlias = tuple[Entry, Item]


def candidates(scope: ReadingScope, item: Item, after: Item | None) -> list[_Match]:
    """The matches. A definition gives way if the brackets after the symbol are not its own."""
    found = list(scope.matches(item))
    given = after.parts if after and after.is_bracket else ()

    starts = [term.items[0] for part in given for term in part]
    is_factor = len(given) == 1 and not any(scope.may_be(x, *POINTS, *DATA) for x in starts)
    is_factor = is_factor and not lone_item(given[0])

    def is_misfit(entry: Entry) -> bool:
        own = entry.meanings[0].value
        if entry.source is Provenance.DISPLAY:
            return True
        if not isinstance(own, Definition):
            return entry.source < Provenance.DEFINITION and not has_labels
        labels = [(k, text_of(x)) for k, x in enumerate(own.arguments) if _is_label(scope, own, x)]
        if len(given) != len(own.arguments):
            return bool(labels) or (bool(given) and not is_factor)
        if {_kind_of(scope, own.arguments), _kind_of(scope, given)} == {POINTS, DATA}:
            return True
        return any(text_of(given[place]) != text for place, text in labels)

    if found[1:] and (own := _by_arguments(scope, item, found, given)):
        return [own, *(x for x in found if x is not own)]
    first = found[0][0].meanings[0].value if found[1:] else None
    if not isinstance(first, Definition):
        return _with_name_of_display(scope, item, found)
    if after and (typed := [x for x in found if _is_defined_as(x[0], item, after)]):
        return [typed[0], *(x for x in found if x is not typed[0])]
    if first.arguments and not given and (usual_point := _usual_point(scope, item, found)):
        return [usual_point, *(x for x in found if x is not usual_point)]
    has_labels = any(_is_label(scope, first, x) for x in first.arguments)
    rivals = (x for x in found if x[0].spelling.detail == found[0][0].spelling.detail)
    best = next((x for x in rivals if not is_misfit(x[0])), found[0])
    return [best, *(x for x in found if x is not best)]


def _is_defined_as(entry: Entry, item: Item, brackets: Item) -> bool:
    """Letter for letter, as R(β̂) may be beside R(β̃). But f(y) ends an earlier f(x)."""
    own = entry.meanings[0].value
    if not (isinstance(own, Definition) and own.arguments and entry.source > Provenance.IMPLIED):
        return False
    has_variables = all((x := lone_item(y)) and x.is_bare for y in own.arguments)
    if has_variables and "|" not in brackets.separators:
        return False
    return text_in(own.piece) == text_in(item.tokens + brackets.tokens)


def _usual_point(scope: ReadingScope, item: Item, found: list[_Match]) -> _Match | None:
    """Beside a β̂(λ) that is defined, a plain β̂ is most likely the usual fit."""
    point = next((x for x in found if x[0].may_be(POINTS) and x[0].spelling.accents), None)
    pairs = pairwise(scope.context.items)
    is_called = any(Spelling.of(a) == Spelling.of(item) and b.is_bracket for a, b in pairs)
    answers = "is the usual fit", "is the function"
    subject = f"{Spelling.of(item).latex(item.letter)} with no argument"
    return point if point and is_called and not scope.context.choose(subject, *answers) else None


def _by_arguments(
    scope: ReadingScope, item: Item, found: list[_Match], given: Sequence[Expression]
) -> _Match | None:
    """One letter may be the density p(y | θ), a p(y) that is defined, and the dimension p."""
    is_shared = any(x.may_be([Role.DENSITY, Role.PRIOR]) and x.source for x, _ in found)
    if not is_shared or found[0][0].source is Provenance.ARGUMENT:
        return None
    is_called = any(a.name == item.name and b.is_bracket for a, b in pairwise(scope.context.items))
    for entry, rest in found:
        own = entry.meanings[0].value
        if isinstance(own, Definition) and _kind_of(scope, given) is DATA:
            if _kind_of(scope, own.arguments) is DATA:
                return entry, rest
        elif entry.may_be([Role.DIMENSION, Role.NUMBER]) and not (given or item.sub):
            answers = "is a number", "is the function"
            if is_called and not scope.context.choose(f"{item.letter} with no argument", *answers):
                return entry, rest
    return None


def _kind_of(scope: ReadingScope, arguments: Sequence[Expression]) -> frozenset[Role] | None:
    """Whether they are all points or all data."""
    first = [x[0].items[0] for x in arguments]
    return next(
        (x for x in (POINTS, DATA) if first and all(scope.may_be(y, *x) for y in first)), None
    )


def _with_name_of_display(scope: ReadingScope, item: Item, found: list[_Match]) -> list[_Match]:
    """A chain such as I = a = b may well say what I is, where nothing is declared."""
    named = [x for x in found[1:] if x[0].source is Provenance.DISPLAY]
    if not named or scope.context.has_known_notation:
        return found
    best = found[0][0]
    if best.may_be(POINTS):  # as for a labelled estimator, which no rule reads
        label = text_in(found[0][1].sub)
        # A tilde is on any estimator, unless there is a null to restrict it to.
        is_free = best.may_be([Role.RESTRICTED]) and best.source < Provenance.DEFINITION
        is_free &= bool(label) and not scope.table.parts
        return named if is_free or (len(label) > 2 and label.isalpha()) else found
    own = named[0][0].meanings[0].value
    if isinstance(own, Definition) and own.is_explicit and best.source is Provenance.NOTATION:
        return named + found
    if scope.context.has_declarations:
        return found
    answers = "has a usual meaning", "is named by its display"
    return named if scope.context.choose(item.letter, *answers) else found


def _is_label(scope: ReadingScope, definition: Definition, formal: Expression) -> bool:
    """Whether an argument is only part of the name, as the G of bias(G) is.

    A point or the data count even if the body does not show them.
    """
    name, used = lone_item(formal), {usual(token.text) for token in definition.right}
    if re.fullmatch(r".+=-?\d", text_of(formal)):  # an event, as in P(G = 1 | x)
        return True
    if name and scope.context.table.may_be(name, Role.TRUE_DENSITY):
        return True
    if name and not name.marks and scope.context.table.may_be(name, *POINTS, *DATA):
        return False
    return not any(usual(x.text) in used for x in tokens_of(formal) if is_name(x.text))
