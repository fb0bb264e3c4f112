"""The lines with which an author can make a piece readable, without retyping it."""

import re

from asymptote.checking.latex.syntax import Item, items_within, term_of
from asymptote.checking.latex.tokens import not_followed, written
from asymptote.checking.latex.typography import is_name
from asymptote.checking.reading.complaints import UnknownSymbolError, placed
from asymptote.checking.reading.scope import ReadingScope
from asymptote.checking.symbols.definitions import STANDARD_FILE
from asymptote.checking.symbols.guesses import guessed_roles, let_line
from asymptote.checking.symbols.meanings import DECLARABLE, Role
from asymptote.checking.symbols.table import Spelling
from asymptote.errors import ReadingError

# These are no symbols of the author's, so it would not help to declare them.
_OF_TEX = re.compile(r"\\(arabic|[rR]oman|[aA]lph|value|number|the(?!ta|re)\w*|.*@.*)")


class AdvisedError(ReadingError):
    """The innermost piece has had its say, so those around it add nothing."""


def _name_of(item: Item) -> str:
    accented = Spelling(item.name, item.accents).latex(item.letter)
    return accented + f"_{{{written(item.sub)}}}" * bool(item.sub)


def advised(
    scope: ReadingScope, error: ReadingError, item: Item, after: list[Item]
) -> ReadingError:
    """Any piece can be defined, and a symbol can be declared along with its subscript."""
    if error.file == STANDARD_FILE != item.tokens[0].place.file:
        error = placed(type(error), item.tokens, f"In its usual definition: {error.problem}")
    if type(error) is not ReadingError:
        return error
    problem = error.problem
    if scope.may_be(item, *DECLARABLE, Role.DEFINED) and "% asymptote" not in problem:
        entry, rest = next(scope.matches(item))
        piece = written(term_of([item, *(x for x in after[:1] if x.is_bracket)]).tokens)
        lines = [f"`% asymptote let {piece} = FORMULA`"]
        if rest.sub and not rest.parts and entry.may_be(DECLARABLE):
            lines.insert(0, f"`% asymptote let {_name_of(item)} be {entry.meanings[0]}`")
        problem += f" Or say what it means, with {' or '.join(lines)}."
    return AdvisedError(error.file, error.line, error.column, error.piece, problem)


def unknown(scope: ReadingScope, item: Item) -> UnknownSymbolError:
    """It names the claim's other unknown letters too, so that one revision is enough."""
    if command := next((x for x in item.tokens[:1] if _OF_TEX.fullmatch(x.text)), None):
        why = f"Counters and internal commands, such as {command.text}, are not followed."
        return UnknownSymbolError(*not_followed(command, why).args)
    context = scope.context
    role = guessed_roles((term_of([x]),) for x in context.items).get(item.letter)
    name = item.letter if role else _name_of(item)
    defined = (x.meanings[0].value for x in context.table if x.may_be([Role.DEFINED]))
    known = {item.name, *(y.name for x in defined for y in items_within(sum(x.arguments, ())))}
    named = (x for x in context.items if is_name(x.name) and not (x.parts or x.name in known))
    others = ", ".join(dict.fromkeys(x.letter for x in named if not scope.table.matches(x)))
    error: UnknownSymbolError = placed(
        UnknownSymbolError,
        item.tokens,
        "Expected a symbol that is usual or is declared. Say what it is, with "
        f"`{let_line(name, role)}` or `% asymptote let {name} = FORMULA`, or mark its equation "
        "with `% asymptote define`." + f" Also unknown: {others}." * bool(others),
    )
    error.item = item
    return error
