"""The iterates of Newton's method, Fisher's scoring and reweighted least squares.

β^{(t)} is any point, and W^{(t)} or μ^{(t)} is taken there. A later iterate must be defined.
"""

import re
from collections import deque
from dataclasses import replace

from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import text_in
from asymptote.checking.latex.syntax import Item, items_within, term_of
from asymptote.checking.latex.tokens import written
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.inputs.nearby_points import any_point
from asymptote.checking.rules.inputs.points import parameter_item, point
from asymptote.checking.rules.regression.scripts import HAT
from asymptote.checking.symbols.meanings import POINTS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

ITERATED = (
    Role.PARAMETER, Role.MLE, Role.MEANS, Role.FITTED, Role.CHANCES, Role.PREDICTOR, Role.WEIGHTS,
    Role.NATURAL, Role.VARIANCE_FUNCTION, Role.RESIDUALS, Role.SCORE, Role.HESSIAN, Role.LOGLIK,
    Role.INFORMATION, Role.OBSERVED_INFORMATION, Role.DEFINED, Role.SPECIAL, Role.NUMBER,
    Role.DIMENSION,
)  # fmt: skip
_STEP = re.compile(r"[(\[](?P<letter>[kmnrst])(?P<shift>[+-]1)?[)\]]|\(?(?P<word>old|new)\)?")


def _step_of(item: Item) -> int | None:
    """How far it is after the iterate that has the bare letter."""
    if not (match := _STEP.fullmatch(text_in(item.sup))):
        return None
    return int(match["shift"] or match["word"] == "new")


def with_iterates(rule: Rule) -> Rule:
    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        is_own = symbol.role is Role.DEFINED and not symbol.value.power
        letter = text_in(symbol.sup).strip("([+-1])")
        is_index = letter in reader.bound or letter in reader.context.letters.observed - {"k"}
        if _step_of(symbol) is None or is_own or is_index or not _has_iterates(reader, letter):
            return rule(reader, symbol, rest)
        if not (at := _iterate(reader, symbol)):
            return None
        inner = replace(reader, point=reader.taken_at(at), implied=True, varied=None)
        whole, is_point = symbol.whole, symbol.role in POINTS
        is_estimate = whole.accents[:1] == (HAT,) and not reader.may_be(whole, Role.RESPONSE)
        plain = replace(whole, sup=(), accents=whole.accents[is_estimate:])
        if is_point:  # with no function around it, a derivative leaves it alone
            inner = replace(inner, point=at)
        rest.appendleft(plain)
        found = inner.factor(rest)
        return replace(found, origin=at) if is_point and found.shape.is_column else found

    return read


def _has_iterates(reader: Reader, letter: str) -> bool:
    """A (k) may be a deleted case, unless some symbol has (k + 1) or (k - 1)."""
    return letter not in "kn" or any(_step_of(x) for x in reader.context.items)


def _iterate(reader: Reader, symbol: Symbol) -> Estimate | None:
    """None if it is the point itself, and its display says what it is."""
    steps = [step for x in reader.context.items if (step := _step_of(x)) is not None]
    if _step_of(symbol) == min(steps, default=_step_of(symbol)):
        return reader.context.once("iterate", lambda: _first_iterate(reader))
    letter = parameter_item(reader)
    for accents in (), (HAT,):
        later = replace(letter, sup=symbol.sup, accents=accents)
        if any(x.may_be([Role.DEFINED]) and x.spelling.above for x, _ in reader.matches(later)):
            if symbol.role in POINTS and symbol.whole.accents == accents:
                return None
            return _point_of(reader, later)
    name = written(symbol.whole.tokens) if symbol.role in POINTS else letter.letter + "^{(t+1)}"
    raise NotationError(f"Expected the step that gives this iterate, as in `let {name} = ...`.")


def _first_iterate(reader: Reader) -> Estimate:
    """If the claim has no other point, a W or a μ with no label is at this one too."""
    items, table = reader.context.items, reader.context.table
    below = [y for x in items if x.name == r"\partial" for y in items_within(sum(x.parts[1:], ()))]
    others = (x for x in items if table.may_be(x, *POINTS) and _step_of(x) is None)
    return any_point(reader) if any(x not in below for x in others) else reader.context.target


def _point_of(reader: Reader, item: Item) -> Estimate:
    reader = replace(reader, varied=None, point=None, implied=False)
    return point(reader, (term_of([item]),)) or reader.sample.point(
        reader.factor(deque([item])).whole().statistic
    )
