"""The lines with which an author can make a piece readable, without retyping it."""

import re
from itertools import pairwise

from asymptote.checking.latex.macros import standard_commands
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import Item, items_within, lone_item, term_of, tokens_of
from asymptote.checking.latex.tokens import not_followed, written
from asymptote.checking.latex.typography import is_name
from asymptote.checking.reading.complaints import UnknownSymbolError, placed
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.scope import ReadingScope
from asymptote.checking.symbols.definitions import STANDARD_FILE
from asymptote.checking.symbols.guesses import guessed_roles, let_line
from asymptote.checking.symbols.meanings import DATA, DECLARABLE, Role
from asymptote.checking.symbols.table import Spelling
from asymptote.errors import ReadingError

# These are no symbols of the author's, so it would not help to declare them.
_OF_TEX = re.compile(r"\\(arabic|[rR]oman|[aA]lph|value|number|the(?!ta|re)\w*|.*@.*)")
_POWER = re.compile(r"[-\d/.t]*|-?\\frac.*|\\otimes2")


class AdvisedError(ReadingError):
    """The innermost piece has had its say, so those around it add nothing."""


def _name_of(item: Item) -> str:
    """With its accents, stars and labels, but no power or transpose."""
    name = Spelling(item.name, item.accents).latex(item.letter)
    is_label = not _POWER.fullmatch(text_in(item.sup))
    above = "*" * item.marks.count("*") + written(item.sup) * is_label
    return name + f"_{{{written(item.sub)}}}" * bool(item.sub) + f"^{{{above}}}" * bool(above)


def _with_arguments(context: Context, item: Item) -> str:
    """Its name, and the brackets after it if they hold arguments."""
    after = next((y for x, y in pairwise(context.items) if x.tokens == item.tokens), None)
    is_call = after and after.is_bracket and all(map(lone_item, after.parts))
    is_call = is_call and after and after.tokens[0].place > item.tokens[0].place
    listed = ", ".join(written(tokens_of(x)) for x in after.parts) if after and is_call else ""
    return _name_of(item) + f"({listed})" * bool(listed)


def advised(
    scope: ReadingScope, error: ReadingError, item: Item, after: list[Item]
) -> ReadingError:
    """Any piece can be defined, and a symbol can be declared along with its subscript."""
    if error.file == STANDARD_FILE != item.tokens[0].place.file:
        own, error = (
            error,
            placed(type(error), item.tokens, f"In its usual definition: {error.problem}"),
        )
        if isinstance(own, UnknownSymbolError) and isinstance(error, UnknownSymbolError):
            error.about(own.item)
    if type(error) is not ReadingError:
        return error
    problem = error.problem
    if scope.may_be(item, *DECLARABLE, Role.DEFINED) and "% asymptote" not in problem:
        entry, rest = next(scope.matches(item))
        piece = written(term_of([item, *(x for x in after[:1] if x.is_bracket)]).tokens)
        lines = [f"`% asymptote let {piece} = FORMULA`"]
        is_labelled = rest.sub or not _POWER.fullmatch(text_in(rest.sup))
        if is_labelled and not rest.parts and entry.may_be({*DECLARABLE} - DATA):
            lines.insert(0, f"`% asymptote let {_name_of(item)} be {entry.meanings[0]}`")
        problem += f" Or say what it means, with {' or '.join(lines)}."
    return AdvisedError(error.file, error.line, error.column, error.piece, problem)


def unknown(scope: ReadingScope, item: Item) -> UnknownSymbolError:
    """It names the claim's other unknown symbols too, so that one revision is enough."""
    if command := next((x for x in item.tokens[:1] if _OF_TEX.fullmatch(x.text)), None):
        why = f"Counters and internal commands, such as {command.text}, are not followed."
        return UnknownSymbolError(*not_followed(command, why).args).about(item)
    context = scope.context
    roles = guessed_roles((term_of([x]),) for x in context.items)
    role = roles.get(item.letter)
    role = None if item.accents and role is not Role.OBSERVATION else role
    name = item.letter if role else _name_of(item)
    piece = _with_arguments(context, item)
    problem = (
        f"Expected a symbol that is usual or is declared. Say what it is, with "
        f"`{let_line(name, role)}` or `% asymptote let {piece} = FORMULA`, "
        "or mark its equation with `% asymptote define`."
    )
    if others := _other_unknowns(scope, item):
        problem += f" Also unknown: {', '.join(others)}."
    error: UnknownSymbolError = placed(UnknownSymbolError, item.tokens, problem)
    return error.about(item, [piece, *others])


def _other_unknowns(scope: ReadingScope, item: Item) -> list[str]:
    """In the claim and its definitions, apart from those definitions' own arguments."""
    context = scope.context
    defined = (x.meanings[0].value for x in context.table if x.may_be([Role.DEFINED]))
    formals = {y.name for x in defined for y in items_within(sum(x.arguments, ()))}
    found: dict[object, str] = {}
    for each in (item, *context.items):
        is_symbol = not (each.parts or each.name in formals) and (
            is_name(each.name) or (each.name[1:].isalpha() and each.name not in standard_commands())
        )
        if each is item or (is_symbol and not scope.table.matches(each)):
            label = [x for x in pieces(each.sub) if x not in tuple("ijk,")]
            key = each.name, each.accents, each.face.is_bold, *label
            found.setdefault(key, _with_arguments(context, each))
    return list(found.values())[1:]
