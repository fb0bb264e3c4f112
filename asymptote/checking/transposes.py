"""A product whose shapes do not fit, for want of a transpose or with one too many.

It stays unreadable, as the author should know of it. But the message has the `let` that mends it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from asymptote.checking.ambiguity import verdict_over_readings
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.latex.rewrites import Rewrite
from asymptote.checking.latex.syntax import Expression, Item, items_within, parsed
from asymptote.checking.latex.tokens import Tokens, around, written
from asymptote.checking.settings import Settings
from asymptote.checking.verdicts import Verdict, unread
from asymptote.errors import ReadingError

_MOST_TRIALS = 12


def with_advice_on_transposes(verdict: Verdict, chain: Chain, settings: Settings) -> Verdict:
    """The advice is the first `let` under which the claim holds, or else can be read."""
    error, readable = verdict.error, None
    assert error
    for rewrite in islice(_rewrites(chain, error), _MOST_TRIALS):
        with suppress(ReadingError):
            retyped = chain.glossary.rewriter([rewrite])
            statement = replace(chain.statement, sides=[[*retyped(x)] for x in chain.statement.sides])
            trial = verdict_over_readings(replace(chain, statement=statement), settings)
            if trial or not (trial.error or readable):
                readable = rewrite
            if trial:
                break
    if not readable:
        return verdict
    line = f"% asymptote let {written(readable.piece)} = {written(readable.formula)}"
    problem = f"{error.problem} It can be read with `{line}`."
    return unread(type(error)(error.file, error.line, error.column, error.piece, problem), verdict.label)


def _rewrites(chain: Chain, error: ReadingError) -> Iterator[Rewrite]:
    """In the product at fault, one factor is turned, or each with its letter; the nearest first."""
    place = error.file, error.line, error.column
    sides = list[Expression]()
    with suppress(ReadingError):
        sides += [parsed(tuple(x), chain.glossary.words) for x in chain.statement.sides if x]
    inner = [x for side in sides for item in items_within(side) for x in item.parts]
    for items in (term.items for formula in (*inner, *sides) for term in formula):
        fault = next((k for k, x in enumerate(items) if x.tokens[0].place == place), None)
        if fault is None or not items[1:]:
            continue
        for k in sorted(range(len(items)), key=lambda k, fault=fault: abs(k - fault)):  # type: ignore[misc]
            alike = [j for j, x in enumerate(items) if x.name == items[k].name and not x.parts]
            for turned in dict.fromkeys([(k,), (*alike,) or (k,)]):
                start, end = min(*turned, max(fault - 1, 0)), max(*turned, fault) + 1
                if end < len(items) and items[end].is_bracket:  # which may be an argument
                    end += 1
                new = (_turned(x) if j in turned else x.tokens for j, x in enumerate(items))
                yield Rewrite(_joined([x.tokens for x in items][start:end]), _joined([*new][start:end]))


def _joined(pieces: Sequence[Tokens]) -> Tokens:
    return tuple(token for piece in pieces for token in piece)


def _turned(item: Item) -> Tokens:
    if item.tokens[-1].text == "'":
        return item.tokens[:-1]
    return tuple(around(*("(", item.tokens, ")'") if item.marks or item.sup else ("", item.tokens, "'")))
