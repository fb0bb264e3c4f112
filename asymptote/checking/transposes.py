"""A product whose shapes do not fit, for want of a transpose or with one too many.

It stays unreadable, as the author should know of it. But the message has the `let` that mends it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from asymptote.checking.ambiguity import verdict_over_readings
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.latex.rewrites import Rewrite
from asymptote.checking.latex.syntax import Expression, Item, items_within, parsed
from asymptote.checking.latex.tokens import Tokens, around, written
from asymptote.checking.reading.complaints import MisshapenError
from asymptote.checking.reading.shapes import ROW_VECTORS
from asymptote.checking.settings import Settings
from asymptote.checking.verdicts import Verdict, unread
from asymptote.errors import ReadingError

_MOST_TRIALS = 16


def with_advice_on_transposes(verdict: Verdict, chain: Chain, settings: Settings) -> Verdict:
    """The advice is the first `let` under which the claim holds, or else can be read."""
    if not isinstance(error := verdict.error or _misfit(verdict, chain, settings), MisshapenError):
        return verdict
    advice = None
    for rewrite in islice(_rewrites(chain, error), _MOST_TRIALS):
        with suppress(ReadingError):
            sides = [[*chain.glossary.rewriter([rewrite])(x)] for x in chain.statement.sides]
            retyped = replace(chain, statement=replace(chain.statement, sides=sides))
            if trial := verdict_over_readings(retyped, settings):
                advice = rewrite
                break
            advice = advice or (rewrite if verdict.error and not trial.error else None)
    if not advice:
        return verdict
    line = f"% asymptote let {written(advice.piece)} = {written(advice.formula)}"
    problem = f"{error.problem} It can be read with `{line}`."
    advised = MisshapenError(error.file, error.line, error.column, error.piece, problem)
    return unread(advised, verdict.label)


def _misfit(verdict: Verdict, chain: Chain, settings: Settings) -> ReadingError | None:
    """A slip can make x_i pass for a row, and the claim false. This is its error with columns."""
    picks = dict(verdict._link.chain.picks) if verdict.status == "false" and verdict._link else {}
    try:
        if picks.pop(ROW_VECTORS, 0):
            replace(chain, picks=picks).claims(settings)
    except ReadingError as error:
        return error
    return None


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
        for _, k in sorted((abs(k - fault), k) for k in range(len(items))):
            alike = [j for j, x in enumerate(items) if x.name == items[k].name and not x.parts]
            spans = [([k], k - 1, k + 1), ([k], k, k + 2)]
            spans += [(alike, alike[0], alike[-1] + 1)] if alike[1:] else []
            for turned, start, end in spans:
                own = items[start:end] if start >= 0 else ()
                if own[1:] and all(x.name != r"\sum" for x in own):
                    new = (
                        _turned(x) if j in turned else x.tokens for j, x in enumerate(own, start)
                    )
                    yield Rewrite(sum((x.tokens for x in own), ()), sum(new, ()))


def _turned(item: Item) -> Tokens:
    texts = [x.text for x in item.tokens]
    if texts[-1] == "'":
        return item.tokens[:-1]
    if not (item.marks or item.sup):
        return tuple(around("", item.tokens, "'"))
    start = max((k for k, x in enumerate(texts) if x in "^_"), default=0)
    is_last = item.marks == "T" and not item.sup and texts[start] == "^"
    return item.tokens[:start] if is_last else tuple(around("(", item.tokens, ")'"))
