"""The arguments of a function, which are a point and some data; and a bar that gives the point."""

import re
from dataclasses import replace
from typing import NamedTuple

from asymptote.calculus.kinds import Point
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import as_tokens, pieces, text_in
from asymptote.checking.latex.syntax import (
    Expression,
    Item,
    lone_item,
    term_of,
    tokens_of,
)
from asymptote.checking.latex.tokens import spelled, unreadable, written
from asymptote.checking.latex.typography import usual
from asymptote.checking.reading.complaints import UnknownSymbolError
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.inputs.data import (
    data,
    listed_sample,
    unpacked,
)
from asymptote.checking.rules.inputs.points import joined_point, point, point_in
from asymptote.checking.rules.inputs.variations import OVER_ROWS, with_value
from asymptote.checking.symbols.definitions import text_of
from asymptote.checking.symbols.guesses import let_line
from asymptote.checking.symbols.meanings import DATA, FUNCTIONS, POINTS, Role
from asymptote.checking.symbols.table import Spelling, Symbol
from asymptote.errors import AsymptoteError, NotationError
from asymptote.results.verbs import expand

_MODEL = re.compile(r"M|\\math[a-z]+\{[MH]\}")


def require_factor(reader: Reader, brackets: Item) -> None:
    """Brackets after a function that hold no point are a factor, unless they look like a point."""
    if not brackets.is_bare:
        return
    only = lone_item(brackets.parts[0])
    is_point = brackets.name == "(" and bool(
        only and not only.parts and not reader.may_be(only, Role.DEFINED)
    )
    try:
        leading = expand(reader.sum(brackets.parts[0]).statistic, order=0).polynomial
        is_point |= any(type(kind) is Point for term, _ in leading for kind in term.kinds)
    except UnknownSymbolError as error:
        error.problem += advice_on_step(reader, brackets.parts[0])
        raise
    except AsymptoteError:
        pass
    if is_point:
        reader.sum(brackets.parts[0])
        raise unreadable(
            brackets.tokens,
            r"Expected a point that tends to the target; or before a factor, \cdot."
            + advice_on_step(reader, brackets.parts[0]),
        )


def advice_on_step(reader: Reader, formula: Expression) -> str:
    """θ + δ is a point only if δ is small."""
    steps = [x for x in formula if not reader.may_be(x.items[0], *POINTS)]
    if not steps or len(steps) == len(formula):
        return ""
    first, *others = steps[0].items
    is_multiple = others and first.name not in ("d", r"\delta", r"\Delta")
    name = written(first.tokens if is_multiple else term_of(steps[0].items).tokens)
    role = Role.SMALL_CONSTANT if is_multiple else Role.STEP
    return f" If {name} tends to 0, say `{let_line(name, role)}`."


def _what_argument_needs(reader: Reader, part: Expression) -> str:
    first, *after = part[0].items
    advice = advice_on_step(reader, part)
    if not advice and not (
        part[1:] or first.parts or first.is_number or reader.may_be(first, *DATA)
    ):
        is_called = after and after[0].is_bracket
        role = Role.PREDICTION if is_called else Role.OBSERVATION
        is_indexed = is_called or text_in(first.sub) in tuple("ijkt")
        name = first.letter if is_indexed else written(first.tokens)
        advice = f" If it is meant so, say `{let_line(name, role)}`"
        advice += "." if is_called else ", `the sample`, `any point` or `a label`."
    return r"Expected one point, such as \hat\theta, and data such as Y_i." + advice


class Arguments(NamedTuple):
    at: Estimate | None = None
    rows: Observations | None = None
    brackets: Item | None = None


def arguments(reader: Reader, rest: Items) -> Arguments:
    """A point and data in brackets, in either order, if they come next.

    A response and its covariates, as in f(y_i | x_i; θ), are one observation.
    """
    if not rest or not rest[0].is_bracket:
        return Arguments()
    brackets = rest[0]
    parts, listed = listed_sample(reader, [x for y in brackets.parts for x in unpacked(reader, y)])
    if Role.NUISANCE in map(reader.table.part_in, parts):  # in ℓ(0, λ), 0 is the null's value
        parts = [_null_value(reader, x) if text_of(x) == "0" else x for x in parts]
    points = [point(reader, part) for part in parts]
    given = [part for part, found in zip(parts, points, strict=True) if found]
    if joined := joined_point(reader, given):
        points = [found and joined for found in points]
    at = next(filter(None, points), None)
    others = [part for part, found in zip(parts, points, strict=True) if not found]
    others = [part for part in others if not _is_variance_of(reader, lone_item(part), at)]
    constants = {x.name for x in reader.context.items if reader.may_be(x, Role.CONSTANT)}
    is_known = (at and reader.context.family) or (parts[1:] and len(constants) == 1)
    if is_known and not reader.values:  # as in f(y; θ, φ)
        others = [x for x in others if not _is_bare(reader, x, Role.CONSTANT)]
    if at and not reader.context.settings.model:  # covariates go with their responses
        others = [x for x in others if not _is_bare(reader, x, Role.DESIGN)]
    if at and "|" in brackets.separators:
        others = [x for x in others if x is parts[0] or not _names_model(reader, lone_item(x))]
    samples = [data(reader, part, surely=bool(at)) for part in others]
    if len(brackets.parts) == 1 and not at and not any(samples):
        require_factor(reader, brackets)
        return Arguments()
    rows = listed or next(filter(None, samples), None)
    own = next((lone_item(x) for x, y in zip(others, samples, strict=True) if y), None)
    for part, found in zip(others, samples, strict=True):
        is_same = found and rows and found.rows == rows.rows
        is_given = "|" in brackets.separators and part is not others[0]
        if not is_same and not _is_covariate(reader, lone_item(part), own, bool(found), is_given):
            raise unreadable(tokens_of(part), _what_argument_needs(reader, part))
    if len(set(filter(None, points))) > 1:
        raise unreadable(brackets.tokens, r"Expected one point, such as \hat\omega.")
    return Arguments(at, rows, rest.popleft())


def _null_value(reader: Reader, zero: Expression) -> Expression:
    own = next((x for x, part in reader.table.parts.items() if part is Role.INTEREST), None)
    if not own:
        return zero
    item = zero[0].items[0]
    script = as_tokens([*own.below, "0"], item.tokens[0])
    return (term_of([replace(item, name=own.name, face=own.face, sub=script)]),)


def _is_bare(reader: Reader, part: Expression, role: Role) -> bool:
    item = lone_item(part)
    return bool(item and item.is_bare and reader.may_be(item, role))


def _names_model(reader: Reader, item: Item | None) -> bool:
    """The M of p(y | θ, M), if the claim has no second model."""
    if not item or not _MODEL.fullmatch(item.name) or reader.table.matches(item):
        return False
    return len({Spelling.of(x) for x in reader.context.items if x.name == item.name}) == 1


def _is_variance_of(reader: Reader, item: Item | None, at: Estimate | None) -> bool:
    """In ℓ(β, σ²) and ℓ(β̂, σ̂²), the variance is part of the point."""
    if not item or not at or item.sub or not reader.may_be(item, Role.SD):
        return False
    if text_in(item.sup) not in ("", "2"):
        return False
    return at == reader.sample.mle if item.accents else at in (reader.context.target, reader.point)


def _is_covariate(
    reader: Reader, item: Item | None, response: Item | None, is_data: bool, is_given: bool
) -> bool:
    """Another letter with the response's subscript. Z is a copy, unless it `is_given` by a bar."""
    is_drawn = response and reader.may_be(response, Role.DATA)
    if item and is_drawn and is_data and response and item.name != response.name:
        return True  # the response is integrated over, whichever row the covariates are of
    if not item or not response or item.accents or text_in(item.sub) != text_in(response.sub):
        return False
    is_unknown = not reader.table.matches(item) and item.name.isalpha()
    is_unknown &= bool(item.sub) or is_given
    if is_given and (copy := reader.symbol(item, [Role.COPY])):
        return not (copy.is_declared or reader.context.has_known_notation)
    return is_unknown or (is_data and not reader.may_be(item, Role.COPY, Role.DATA))


def with_arguments(rule: Rule) -> Rule:
    """The rule, for a fraction or brackets whose functions share the arguments that follow.

    That is how (f/g)(x) and (Ψ_n - Ψ)(θ) are read. Data are no factor, and nobody puts a factor
    that is one point in brackets.
    """

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        given = map(lone_item, rest[0].parts) if rest and rest[0].is_bracket else ()
        last = (term.items[-1] for part in symbol.parts for term in part)
        is_open = all(reader.may_be(x, *FUNCTIONS, Role.DEFINED) for x in last)
        roles = DATA | POINTS if is_open else DATA
        if not any(x and not x.sup and reader.may_be(x, *roles) for x in given):
            return rule(reader, symbol, rest)
        at, rows, brackets = arguments(reader, rest)
        if at:
            reader = replace(reader, point=reader.taken_at(at), implied=True, varied=None)
        if isinstance(rows, Sample):
            reader = replace(reader, data=rows)
        elif rows:
            reader = replace(reader, one=rows)
        found = rule(reader, symbol, rest)
        return found and reader.decorated(found, brackets)

    return read


def evaluated(reader: Reader, item: Item) -> Reading | None:
    """Brackets with θ = θ̂, or a point alone, below them: what they hold, taken at that point."""
    if not item.sub or item.separators:
        return None
    texts = [token.text for token in item.sub]
    given = item.sub[texts.index("=") + 1 :] if "=" in texts else item.sub
    left = item.sub[: texts.index("=")] if "=" in texts else ()
    variable = (
        lone_item(reader.formula(left)) if left and "," not in texts and not item.sup else None
    )
    if not left and Role.WEIGHTS in reader.context.roles and not reader.context.settings.model:
        if reader.may_be(reader.formula(given)[0].items[0], Role.WEIGHTS):  # as they are
            return reader.decorated(reader.sum(item.parts[0]).whole(), item)
        is_ones = reader.may_be(reader.formula(given)[0].items[0], Role.ONES)  # as at w = 1
        weights = (x for x in reader.context.items if reader.may_be(x, Role.WEIGHTS))
        variable = replace(next(weights), sub=()) if is_ones else None
    if variable and not reader.may_be(variable, *POINTS):
        value = reader.script(given)
        if value.is_constant or value.shape == OVER_ROWS:  # as at ε = 0
            return reader.decorated(
                with_value(reader, variable, value).sum(item.parts[0]).whole(), item
            )
    if r"\dots" in map(usual, texts) or (left and given and item.sup and spelled(given) == "1"):
        return None  # the range of a matrix's indices
    at = point_in(reader, given) or ("=" in texts and point(reader, reader.formula(given)))
    if not at and "=" in texts and reader.may_be(Item(pieces(item.sub)[0], ()), *POINTS):
        raise NotationError(r"Expected a point, as in \theta = \hat\theta.")
    if not at:
        return None
    inner = replace(reader, point=reader.taken_at(at), implied=True, varied=None)
    if left and reader.may_be(reader.formula(left)[0].items[0], Role.ANY_POINT):
        named = point_in(replace(reader, moved={}), left)
        inner = replace(reader, moved={**reader.moved, named or at: at})
    return reader.decorated(inner.sum(item.parts[0]).whole(), item)
