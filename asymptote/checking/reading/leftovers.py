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
from asymptote.checking.latex.typography import is_upright, usual
from asymptote.checking.reading.complaints import RepeatedIndex
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.symbols.meanings import DATA, OF_A_FAMILY, POINTS, Role
from asymptote.errors import AsymptoteError, ReadingError

_NONSENSE = (r"\spadesuit",)
_LABEL = re.compile("obs|pen|eff|adj|new|old|est|fit|ref|rob|mod|opt|tot|emp|pop|avg|reg|red|map")
_WITH_LETTERS = (Role.SUM, Role.INTEGRAL, Role.MEAN, Role.INFORMATION, Role.CUMULANT)


def require_all_read(reader: Reader, tokens: Tokens, reading: Reading) -> None:
    """The `reading` is what the reader has made of the tokens."""
    context = reader.context
    for item in items_within(parsed(tokens, context.words)):
        if _has_word_as_indices(item, reading):
            raise _unread(item, "label")
        if item.name == r"\nabla" and _has_unknown_below(reader, item) and context.roles & POINTS:
            raise _unread(item, "variable")
        for kind, token, other in _doubtful(reader, item):
            if token in context.tokens_read or token not in tokens:
                continue
            context.tokens_read.add(token)
            new = [token._replace(text=x, dress="") for x in other]
            changed = tuple(y for x in tokens for y in (new if x == token else [x]))
            if _is_read_as(reader, changed, reading):
                raise _unread(item, kind)


def _unread(item: Item, kind: str) -> ReadingError:
    cure = f"Say what it means, with `% asymptote let {written(item.tokens)} = FORMULA`."
    return unreadable(item.tokens, f"Its {kind} is not read in this place. {cure}")


def _has_word_as_indices(item: Item, reading: Reading) -> bool:
    is_word = item.sub[2:] and (
        _LABEL.fullmatch(text_in(item.sub)) or any(map(is_upright, item.sub))
    )
    return bool(is_word and reading.statistic.free & {*text_in(item.sub)})


def _has_unknown_below(reader: Reader, item: Item) -> bool:
    is_lone = len(item.sub) == 1 and not re.fullmatch(r"[a-z\d]", item.sub[0].text)
    return is_lone and not reader.table.matches(Item(text_in(item.sub), ()))


def _is_read_as(reader: Reader, tokens: Tokens, reading: Reading) -> bool:
    with _undone(reader.context), suppress(AsymptoteError, RepeatedIndex):
        return _form(reader.sum(reader.formula(tokens))) == _form(reading)
    return False


def _doubtful(reader: Reader, item: Item) -> Iterator[tuple[str, Token, Sequence[str]]]:
    """What the item has beyond a symbol's name, and what to change it to.

    Letters above an inverse, a sum or a mean are its indices, its limit or the name of its law.
    Below a symbol there is often a label that says nothing, as the size of I_p does.
    """
    if _has_unknown_below(reader, item) and reader.may_be(item, *OF_A_FAMILY, Role.LINK):
        yield "subscript", item.sub[0], _NONSENSE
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
