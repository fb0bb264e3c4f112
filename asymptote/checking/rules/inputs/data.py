"""The data that a function is given: a sample, a part of it, or one observation."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from math import prod

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.latex.scripts import Pieces, as_tokens, is_letter, pieces, text_in
from asymptote.checking.latex.syntax import Expression, Item, formula_of, lone_item
from asymptote.checking.latex.tokens import Tokens
from asymptote.checking.reading.complaints import without_place
from asymptote.checking.reading.context import RESAMPLE
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.spellings import respelled
from asymptote.checking.symbols.meanings import DATA, DATA_OR_ROWS, POINTS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def sample_of(reader: Reader, symbol: Symbol) -> Sample | None:
    """The sample whose rows the symbol's subscripts name."""
    if symbol.role is Role.DATA:
        given = symbol.value
        return given if isinstance(given, Sample) else None
    if symbol.role is Role.COPY:
        return reader.context.copy(symbol.name.upper() + symbol.marks, reader.scope)
    if symbol.role is Role.NEW_OBSERVATION:
        return reader.context.copy("X", reader.scope)
    return reader.sample


def rows_named(reader: Reader, item: Item) -> Observations | None:
    """The sample of |D| or of a sum over D; or the part of it that a definition's D was given."""
    if reader.may_be(item, Role.DATA) and (symbol := reader.symbol(item, [Role.DATA])):
        is_whole = isinstance(symbol.value, Sample) or symbol.value is reader.part
        return symbol.value if is_whole and symbol.is_bare else None
    return reader.sample if reader.may_be(item, Role.SAMPLE) else None


def distinct(labels: Iterable[Label]) -> Statistic:
    """1 if no two of the observations are the same, and else 0."""
    pairs = combinations(sorted(labels, key=lambda x: x.serial), 2)
    return prod((1 - Statistic(nodes.Membership(*x)) for x in pairs), start=as_statistic(1))


def variables(reader: Reader) -> set[str]:
    """The letters that are declared to be the data, in small type. Each is a variable."""
    declared = [x for x in reader.context.table if x.is_declared and x.may_be(DATA)]
    own = [x for x in declared if x.may_be([Role.SAMPLE, Role.OBSERVATION])]
    return {_variable(x.spelling.name) for x in own or declared[:1]}


def _variable(letter: str) -> str:
    return re.sub("[^a-z]", "", letter.lower())


def variable_of(reader: Reader, symbol: Symbol) -> str:
    """A new observation or a variable of integration may have a letter of its own."""
    own, known = symbol.meaning.variable or _variable(symbol.name), variables(reader)
    if own not in known and len(known) > 1:
        raise NotationError(f"Which variable is this? Expected one of {', '.join(sorted(known))}.")
    return own if own in known else min(known)


def variable_given(reader: Reader, formula: Expression) -> str:
    symbol = reader.symbol(item, DATA) if (item := lone_item(formula)) else None
    return (symbol.meaning.variable or _variable(symbol.name)) if symbol else ""


def whole_sample(reader: Reader, item: Item | None) -> Sample | None:
    symbol = reader.symbol(item, DATA_OR_ROWS) if item else None
    found = _observations(reader, symbol) if symbol else None
    return found if isinstance(found, Sample) else None


def _observations(reader: Reader, symbol: Symbol) -> Observations | None:
    script, above = pieces(symbol.sub), text_in(symbol.sup)
    if above[:1] + above[2:] == "()" and not script:  # as in x^{(i)}
        script, above = [above[1]], ""
    last = (script or [above])[-1]
    is_all = script[:-1] in ([], ["1", ":"]) or (script == ["1"] and bool(above))
    is_all &= not symbol.accents
    if is_all and (above or last) and reader.is_size(as_tokens([above or last], symbol.tokens[0])):
        return sample_of(reader, symbol)
    if symbol.marks == "*" and reader.context.habits.has_bootstrap and not script:
        script = ["w"]
    elif symbol.marks and (symbol.role is not Role.COPY or symbol.marks.strip("'")):
        return None
    if above or symbol.accents:
        return None
    if script:
        is_part = symbol.role is Role.DATA and symbol.value is reader.part
        sample = reader.context.sample if is_part else sample_of(reader, symbol)
        return sample and reader.rows(script, sample)
    if symbol.role is Role.DATA:
        given: Observations = symbol.value
        return given
    if symbol.role is Role.NEW_OBSERVATION and (label := "".join(symbol.spelling.below)):
        return reader.context.any_observation(0).within(reader.context.copy(f"X_{{{label}}}", 0))
    is_one = symbol.role in (Role.OBSERVATION, Role.NEW_OBSERVATION)
    if symbol.role in (Role.RESPONSE, Role.DESIGN):
        is_one = bool(reader.one) or not (reader.context.settings.model or _is_whole(reader))
    return reader.observation if is_one else sample_of(reader, symbol)


def _is_whole(reader: Reader) -> bool:
    """Outside a regression, a bare response within a mean is most often that of one case."""
    answers = ["holds all observations", "is one observation"]
    answers = answers[:: -1 if Role.MEAN in reader.context.roles else 1]
    return answers[reader.context.choose("a bare response", *answers)] != "is one observation"


def data(reader: Reader, formula: Expression, surely: bool = False) -> Observations | None:
    """Y, Z, Y_q, Y_{(i)}, or a weighted sum of such.

    McCullagh's Z_i is a fluctuation, unless the place is `surely` one for data.
    """
    result: Observations | None = None
    for negative, (*weights, last), _ in formula:
        inner = reader
        if reader.may_be(last, Role.FLUCTUATION) and reader.table.may_also_be(last, Role.COPY):
            if not (surely or result or not leading_selector(reader, pieces(last.sub))[1]):
                return None
            inner = replace(reader, table=reader.table.without(Role.FLUCTUATION))
        if last.name == r"\cdot" and not weights:  # as in f(·; θ)
            return reader.observation
        symbol = inner.symbol(last, DATA_OR_ROWS)
        if not (rows := _observations(reader, symbol) if symbol else _defined(reader, last)):
            return None
        if weights:
            if any(reader.may_be(x, *POINTS) for x in weights):  # θx is a product, and no data
                return None
            rows = rows * reader.product(deque(weights)).constant("a weight")
        rows = rows * -1 if negative else rows
        result = rows if result is None else result + rows
    return result


def _defined(reader: Reader, item: Item) -> Observations | None:
    """A name for some data, as in z = Y_i."""
    if not reader.may_be(item, Role.DEFINED) or not (symbol := reader.symbol(item, [Role.DEFINED])):
        return None
    body = symbol.value.body(reader.context.words)
    inner = replace(reader, active=(*reader.active, symbol.value))
    return data(inner, body) if symbol.is_bare and lone_item(body) else None


def unpacked(reader: Reader, part: Expression) -> tuple[Expression, ...]:
    """A pair such as (x, y) as two arguments, and so a prediction f(x; θ) or f_θ(x) too."""
    (negative, (*before, last), _), *others = part
    if negative or others or before[1:] or not (last.is_bracket and last.is_bare):
        return (part,)
    if not before:
        return last.parts if last.separators else (part,)
    function = reader.symbol(before[0], [Role.PREDICTION])
    if not function or function.sup or function.marks or function.accents:
        return (part,)
    return (*last.parts, *([reader.formula(function.sub)] if function.sub else []))


def listed_sample(
    reader: Reader, parts: list[Expression]
) -> tuple[list[Expression], Sample | None]:
    """The parts without X_1, ..., X_n; and the sample, if that was among them."""
    items = [lone_item(part) for part in parts]
    for place, item in enumerate(items):  # as in (x_i, y_i)_{i=1}^n
        if item and item.is_bracket and item.sub and reader.is_size(item.sup):
            last = lone_item(item.parts[-1])
            if last and (symbol := reader.symbol(last, DATA_OR_ROWS)):
                return parts[:place] + parts[place + 1 :], sample_of(reader, symbol)
    dots = next((k for k, x in enumerate(items) if x and x.name == r"\dots"), 0)
    if not 0 < dots < len(parts) - 1 or not (last := items[dots + 1]):
        return parts, None
    symbol = reader.symbol(last, DATA_OR_ROWS)
    start = next(k for k, x in enumerate(items) if x and x.name == last.name)
    if not symbol or not reader.is_size(last.sub):
        return parts, None
    return parts[:start] + parts[dots + 2 :], sample_of(reader, symbol)


def selected(reader: Reader, selector: Pieces, sample: Observations | None = None) -> Observations:
    """The observations that lead a subscript: a part of the sample, or as in [Y + Z]."""
    if len(selector) != 1 or selector[0][0] != "[" or selector[0].strip("[- ]") in tuple("ijkt"):
        return reader.rows(selector, sample)
    with without_place():
        formula = formula_of(selector[0][1:-1] or "{}")
        weighted = data(reader, respelled(formula, reader.table, reader.context.settings), True)
    if weighted is None or sample:
        raise NotationError("Expected weighted data in the square brackets, as in [Y + Z].")
    return weighted


def leading_selector(
    reader: Reader, script: Pieces, rank: int | None = None
) -> tuple[Pieces, Pieces]:
    """Split a subscript such as q;rs or (q)r into the observations and the indices.

    As w can be an index, it is a resample only before a semicolon, or before `rank` indices.
    """
    if ";" in script:
        return script[: script.index(";")], script[script.index(";") + 1 :]
    length = 0
    if script[:1] in (["-"], [r"\setminus"]):
        length = 2
    elif len(script) > 2 and "".join(script[:3]) in reader.bound:  # the fold q_k
        length = 3
    elif ")" in script and "(" in script[:2]:
        length = script.index(")") + 1
    elif script and (
        reader.selects(script[0])
        or script[0][0] == "["
        or (len(script) - 1 - ("," in script) == rank and RESAMPLE.fullmatch(script[0]))
    ):
        length = 1
    return script[:length], script[length + (script[length : length + 1] == [","] and length > 0) :]


def without_size(reader: Reader, script: Tokens) -> Pieces:
    """A subscript without the n that may lead it, as in n,r. That only recalls the sample size."""
    found = pieces(script)
    if (
        found
        and is_letter(found[0])
        and not reader.selects(found[0])
        and reader.is_size(script[:1])
    ):
        return found[1 + (found[1:2] == [","]) :]
    return found
