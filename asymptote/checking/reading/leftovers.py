"""A script, a star or an accent that no rule has read makes a formula unreadable.

Rules need not say what they have read. What may be left over is changed, and the formula is read
again: if nothing comes out differently, then the reader did not look at it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import fields

from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.latex.scripts import text_in
from asymptote.checking.latex.syntax import ACCENTS, Item, items_within, parsed
from asymptote.checking.latex.tokens import Token, Tokens, unreadable, written
from asymptote.checking.latex.typography import usual
from asymptote.checking.reading.complaints import RepeatedIndex
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.symbols.meanings import DATA, Role
from asymptote.errors import AsymptoteError

_NONSENSE = (r"\spadesuit",)
_WITH_LETTERS = (Role.SUM, Role.INTEGRAL, Role.MEAN, Role.INFORMATION, Role.CUMULANT)


def require_all_read(reader: Reader, tokens: Tokens, reading: Reading) -> None:
    """The `reading` is what the reader has made of the tokens."""
    context = reader.context
    for item in items_within(parsed(tokens, context.words)):
        for kind, token, other in _doubtful(reader, item):
            if token in context.tokens_read or token not in tokens:
                continue
            context.tokens_read.add(token)
            new = [token._replace(text=x, dress="") for x in other]
            changed = tuple(y for x in tokens for y in (new if x == token else [x]))
            if _is_read_as(reader, changed, reading):
                cure = f"`% asymptote let {written(item.tokens)} = FORMULA`"
                problem = f"Its {kind} is not read in this place. Say what it means, with {cure}."
                raise unreadable(item.tokens, problem)


def _is_read_as(reader: Reader, tokens: Tokens, reading: Reading) -> bool:
    with _undone(reader.context), suppress(AsymptoteError, RepeatedIndex):
        return _form(reader.sum(reader.formula(tokens))) == _form(reading)
    return False


def _doubtful(reader: Reader, item: Item) -> Iterator[tuple[str, Token, Sequence[str]]]:
    """What the item has beyond a symbol's name, and what to change it to.

    Letters above an inverse, a sum or a mean are its indices, its limit or the name of its law.
    Below a symbol there is often a label that says nothing, as the size of I_p does.
    """
    if not (item.sup or item.accents or "*" in item.marks or (item.is_bracket and item.sub)):
        return
    rest = next((x for _, x in reader.table.matches(item)), item)
    above, below = ([x for x in script if x.text not in "{}"] for script in (rest.sup, rest.sub))
    if digits := [x for x in above if x.text in tuple("123456789")]:
        yield "superscript", digits[0], "3" if digits[0].text == "2" else "2"
    elif above and not (reader.may_be(item, *_WITH_LETTERS) or _is_range(item)):
        yield "superscript", above[0], _NONSENSE
    if item.is_bracket and below and not (_is_range(item) or _is_only_entry(reader, item)):
        yield "subscript", below[-1], _NONSENSE
    if accents := [x for x in item.tokens if rest.accents and usual(x.text) in ACCENTS]:
        yield "accent", accents[0], [r"\check" if accents[0].text == r"\breve" else r"\breve"]
    stars = [x for x in item.tokens if "*" in rest.marks and usual(x.text) == "*"]
    if stars and not reader.may_be(item, Role.REMAINDER, *DATA):
        yield "star", stars[-1], "{}"


def _is_range(brackets: Item) -> bool:
    """As in (x_i)_{i=1}^n."""
    return bool(re.fullmatch(r"(1\\le)?[a-z](,[a-z])?(=1|\\le|\\in).*", text_in(brackets.sub)))


def _is_only_entry(reader: Reader, brackets: Item) -> bool:
    return reader.is_scalar and bool(re.fullmatch(r"\w,?\w?", text_in(brackets.sub)))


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
