"""A power or an accent that no rule has read makes a formula unreadable.

Rules need not say what they have read. What may be left over is changed, and the formula is read
again: if nothing comes out differently, then the reader did not look at it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import fields

from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.latex.syntax import ACCENTS, Item, items_within, parsed
from asymptote.checking.latex.tokens import Token, Tokens, unreadable, written
from asymptote.checking.latex.typography import usual
from asymptote.checking.reading.complaints import RepeatedIndex
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import AsymptoteError

_WITH_LETTERS = (Role.SUM, Role.INTEGRAL, Role.MEAN, Role.INFORMATION, Role.CUMULANT)


def require_all_read(reader: Reader, tokens: Tokens, reading: Reading) -> None:
    """The `reading` is what the reader has made of the tokens."""
    context = reader.context
    for item in items_within(parsed(tokens, context.words)):
        for kind, token, other in _doubtful(reader, item):
            context.tokens_read.add(token)
            changed = tuple(x._replace(text=other, dress="") if x == token else x for x in tokens)
            if _is_read_as(reader, changed, reading):
                cure = f"`% asymptote let {written(item.tokens)} = FORMULA`"
                problem = f"Its {kind} is not read in this place. Say what it means, with {cure}."
                raise unreadable(item.tokens, problem)


def _is_read_as(reader: Reader, tokens: Tokens, reading: Reading) -> bool:
    with _undone(reader.context), suppress(AsymptoteError, RepeatedIndex):
        return _form(reader.sum(reader.formula(tokens))) == _form(reading)
    return False


def _doubtful(reader: Reader, item: Item) -> Iterator[tuple[str, Token, str]]:
    """Each is neither part of a symbol's name nor known to be read; and what to change it to.

    Letters above an inverse, a sum or a mean are its indices, its limit or the name of its law.
    """
    if not (item.sup or item.accents):
        return
    rest, read = next((x for _, x in reader.table.matches(item)), item), reader.context.tokens_read
    digit = next((x for x in rest.sup if x.text in tuple("123456789")), None)
    other = next((x for x in rest.sup if x.text not in "{}"), None)
    accent = next((x for x in item.tokens if rest.accents and usual(x.text) in ACCENTS), None)
    if digit and digit not in read:
        yield "superscript", digit, "3" if digit.text == "2" else "2"
    elif other and not digit and other not in read and not reader.may_be(item, *_WITH_LETTERS):
        yield "superscript", other, r"\spadesuit"
    if accent and accent not in read:
        yield "accent", accent, r"\check" if accent.text == r"\breve" else r"\breve"


@contextmanager
def _undone(context: Context) -> Iterator[None]:
    """A trial leaves no questions, names or assumptions behind."""
    before, asked = dict(vars(context)), context.choices.asked
    vars(context).update(
        {x: copy(y) for x, y in before.items() if isinstance(y, dict | list | set)}
    )
    context.choices.asked = dict(asked)
    try:
        yield
    finally:
        vars(context).update(before)
        context.choices.asked = asked


def _form(value: object) -> object:
    """As it was built, since `==` on statistics would work them out."""
    if isinstance(value, Reading):
        return [_form(getattr(value, x.name)) for x in fields(value) if x.name != "origin"]
    if isinstance(value, tuple):
        return [_form(x) for x in value]
    return value.node if isinstance(value, Statistic) else value
