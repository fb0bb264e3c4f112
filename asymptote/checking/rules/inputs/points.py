"""Points of the parameter space: the target, the fits, and those that a formula gives."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate, Smooth
from asymptote.checking.latex.scripts import Pieces, is_letter, pieces
from asymptote.checking.latex.syntax import (
    ACCENTS,
    Expression,
    Item,
    formula_of,
    items_within,
    lone_item,
    term_of,
    tokens_of,
)
from asymptote.checking.latex.tokens import Tokens
from asymptote.checking.reading import blocks
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.complaints import without_place
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import total
from asymptote.checking.reading.shapes import BLOCKS, ROW, Axis
from asymptote.checking.rules.inputs.data import (
    data,
    leading_selector,
    listed_sample,
    selected,
    without_size,
)
from asymptote.checking.rules.inputs.nearby_points import any_point, between, near_point
from asymptote.checking.rules.inputs.regular import regular_estimate
from asymptote.checking.rules.inputs.usual_fits import require_usual_fit
from asymptote.checking.rules.inputs.weights import fit_with_weights
from asymptote.checking.settings import OMITTED
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.meanings import OTHER_ESTIMATORS, PARTS, POINTS, Role
from asymptote.checking.symbols.table import Provenance, Symbol
from asymptote.errors import AsymptoteError, NotationError, ReadingError
from asymptote.results.verbs import expand

_FREE_OF_DATA = (
    Role.FUNCTION, Role.VECTOR_FUNCTION, Role.CONSTANT, Role.VECTOR, Role.MATRIX, Role.BRACKETS,
    Role.COMMAND, Role.ELEMENTARY, Role.NUMBER,
)  # fmt: skip
_FITS = {Role.MLE: "mle", Role.RESTRICTED: "restricted_mle"}


def located(
    reader: Reader, symbol: Symbol, rest: Items, rank: int
) -> tuple[Estimate, Pieces] | None:
    """The point that a symbol names, and the indices in its subscript."""
    found = _named_point(reader, symbol, rest, rank)
    return found and (reader.moved.get(found[0], found[0]), found[1])


def _named_point(
    reader: Reader, symbol: Symbol, rest: Items, rank: int
) -> tuple[Estimate, Pieces] | None:
    script, stars = without_size(reader, symbol.sub), symbol.marks.count("*")
    if symbol.accents or (stars and symbol.role is not Role.MLE):
        return None
    if symbol.role in (Role.MLE, Role.RESTRICTED, Role.ADJUSTED):
        if not (is_other := symbol.value in OTHER_ESTIMATORS):
            require_usual_fit(reader, symbol)
        if not stars and not is_other and (held := _interest_given(reader, symbol, rest)):
            return held_at(reader.fitted or reader.sample, held), []
        is_plain = symbol.role is Role.MLE and not (stars or is_other)
        if is_plain and (weighted := fit_with_weights(reader, symbol, rest)):
            return weighted
        selector, indices = leading_selector(reader, script, rank)
        rows = selected(reader, ["w"] * stars + selector, reader.fitted)
        has_argument = rest and rest[0].name == "(" and not rest[0].sup and not selector
        if has_argument and (given := _data_alone(reader, rest[0], not rank)):
            rows = given
            rest.popleft()
        is_held = symbol.role is Role.RESTRICTED and rest and rest[0].name == "["
        if is_held and rest[0].is_bare and (held := point(reader, rest[0].parts[0])):
            rest.popleft()
            return rows.restricted_to(held), indices
        if is_other:
            return regular_estimate(reader.context, symbol, rows), indices
        if symbol.role is not Role.ADJUSTED:
            return getattr(rows, _FITS[symbol.role]), indices
        estimate = _adjusted(reader, rows, symbol.marks.count("'"))
        reader.context.names[estimate.fit and estimate.fit.adjustment] = symbol.marks
        return estimate, indices
    if symbol.role is Role.POINT:
        return symbol.value, script
    if symbol.role is Role.INTERMEDIATE and not rank and len(script) == 1 and is_letter(script[0]):
        script = []  # the point of one component. All take the same position.
    if symbol.role is Role.PARAMETER:
        return reader.point or _plain_parameter(reader, symbol), script
    if symbol.whole.marks == "*" and reader.context.habits.has_bootstrap:
        raise NotationError(
            r"Is this the target or a resample's fit? Expected \theta_0 or \hat\theta^*."
        )
    if symbol.role is Role.TARGET and reader.context.criterion:  # its maximum, as it has no data
        return reader.sample.mle, script
    is_open = symbol.spelling.marks == "*" and symbol.source < Provenance.DEFINITION
    return _point_with_role(
        reader, _starred(reader, symbol) if is_open else symbol.role, symbol
    ), script


def _interest_given(reader: Reader, fit: Symbol, rest: Items) -> Estimate | None:
    """The value of the interest parameter in λ̂_ψ, θ̂_ψ or λ̂(ψ)."""
    if not reader.table.parts or fit.role is Role.ADJUSTED or fit.meaning.part is Role.INTEREST:
        return None
    if script := without_size(reader, fit.sub):
        is_point = reader.may_be(Item(script[0].rstrip("0123456789"), ()), *POINTS) or (
            script[0] in ACCENTS
        )
        given = reader.formula(fit.sub) if is_point else ()
    else:
        is_lone = rest and rest[0].name == "(" and rest[0].is_bare and len(rest[0].parts) == 1
        given = rest[0].parts[0] if is_lone else ()
    if reader.table.part_in(given) is not Role.INTEREST or not (held := point(reader, given)):
        return None
    if not script:
        rest.popleft()
    return reader.taken_at(held) if reader.may_be(given[0].items[0], Role.PARAMETER) else held


def held_at(rows: Observations, given: Estimate) -> Estimate:
    """The fit with the interest parameters of the given point."""
    return given if given == rows.mle else rows.restricted_to(given)


def joined_point(reader: Reader, parts: Sequence[Expression]) -> Estimate | None:
    """The point (ψ, λ), whose two parts may be those of different points."""
    named = {reader.table.part_in(part): part for part in parts}
    if len(parts) != 2 or set(named) != set(PARTS):
        return None
    interest, nuisance = (point(reader, named[part]) for part in PARTS)
    if not interest or not nuisance or interest == nuisance:
        return interest and nuisance
    rows = nuisance.fit.rows if nuisance.fit and nuisance.fit.restricted else ()
    if rows and nuisance == held_at(Observations(rows, nuisance.population), interest):
        return nuisance
    halves = (
        blocks.block(reader.array(at.__getitem__, 1), [axis]).statistic
        for at, axis in zip((interest, nuisance), BLOCKS, strict=True)
    )
    return reader.context.sample.point(sum(halves, as_statistic(0)))


def _starred(reader: Reader, symbol: Symbol) -> Role:
    """θ* is the target. Beside θ₀ it may well be Lagrange's point, and elsewhere it rarely is."""
    context, name = reader.context, symbol.spelling.latex(symbol.letter)
    others = (x for x in context.items if x.face == symbol.face and "*" not in x.marks)
    is_beside = any(reader.may_be(item, Role.TARGET) for item in others)
    if (context.has_known_notation and not is_beside) or OMITTED in context.settings.regression:
        return Role.TARGET
    has_fit = Role.MLE in context.roles  # if not, the star may mark the optimum
    answers = (Role.TARGET, Role.INTERMEDIATE, *[Role.MLE] * (is_beside and not has_fit))
    role = answers[context.choose(name, *answers, usual=1 + is_beside, doubt=Doubt.SYMBOL)]
    context.meanings[name] = replace(symbol.meaning, role=role)
    return role


def _data_alone(reader: Reader, brackets: Item, surely: bool) -> Observations | None:
    parts, sample = listed_sample(reader, list(brackets.parts))
    return data(reader, parts[0], surely) if len(parts) == 1 and not sample else sample


def _point_with_role(reader: Reader, role: Role, symbol: Symbol) -> Estimate:
    context, key = reader.context, (symbol.spelling, symbol.face)
    if role is Role.ANY_POINT:
        found: Estimate = context.once(key, lambda: near_point(reader) or any_point(reader))
    elif role is Role.INTERMEDIATE:
        found = context.once(key, lambda: _intermediate(reader, symbol))
    else:
        found = (
            getattr(reader.fitted or reader.sample, _FITS[role])
            if role in _FITS
            else context.target
        )
    return found


def _plain_parameter(reader: Reader, symbol: Symbol) -> Estimate:
    """θ alone is the target. Beside θ₀ it is a second point, or only a second spelling."""
    context, role = reader.context, symbol.value
    if role in (None, Role.PARAMETER):
        is_beside = Role.TARGET in context.roles and context.has_plain_parameter
        answers, usual = (Role.ANY_POINT, Role.TARGET), 1 if role else 2
        if not is_beside:
            answers, usual = answers[::-1], 1
        if is_beside or (Role.INTERMEDIATE in context.roles and context.has_plain_parameter):
            role = answers[context.choose(symbol.letter, *answers, usual=usual, doubt=Doubt.SYMBOL)]
        elif _may_be_to_solve(context):
            answers = Role.TARGET, Role.MLE
            role = answers[context.choose(symbol.letter, *answers, doubt=Doubt.SYMBOL)]
        else:
            role = Role.TARGET
        context.meanings[symbol.letter] = replace(symbol.meaning, value=role)
    return _point_with_role(reader, role, symbol)


def _may_be_to_solve(context: Context) -> bool:
    """U(θ) = 0, with no other point in sight, is often the equation that gives the MLE."""
    has_zero = any(item.name == "0" for item in context.items)
    has_others = context.roles & {Role.MLE, Role.TARGET, Role.MEAN, Role.INTEGRAL}
    return has_zero and not (has_others or context.has_known_notation)


def _intermediate(reader: Reader, symbol: Symbol) -> Estimate:
    """A point on the line between two others of the claim, at a position that is left unknown."""
    context, ends = reader.context, dict[str, Estimate]()
    outer = Reader(context, context.table)
    for item in context.items:
        is_itself = (item.name, item.accents, item.marks) == (
            symbol.name,
            symbol.whole.accents,
            symbol.whole.marks,
        )
        is_itself &= pieces(item.sub)[:1] != ["0"] and bool(item.accents or item.marks)
        if outer.may_be(item, *POINTS) and not (is_itself or outer.may_be(item, Role.INTERMEDIATE)):
            with suppress(AsymptoteError):
                other = outer.symbol(item, POINTS - {Role.INTERMEDIATE})
                is_plain = other and other.role is Role.PARAMETER
                is_point = not is_plain or (
                    context.has_plain_parameter and other and other.value is not Role.INTERMEDIATE
                )
                found = other and is_point and located(outer, other, deque(), 1)
                if found and found[0] not in ends.values():
                    ends[repr(found[0]) + "'" * len(ends)] = found[0]
        elif outer.may_be(item, Role.DEFINED) and item.accents and _is_at_rest(reader, item):
            own = point(outer, (term_of([replace(item, sup=(), marks="")]),))
            if own and own not in ends.values():  # an estimator that the author defines
                ends[repr(own) + "'" * len(ends)] = own
    for usual in context.target, *[context.sample.mle] * (not context.has_moment_function):
        if len(ends) < 2 and usual not in ends.values():
            ends[repr(usual)] = usual
    return between(context, symbol.letter, ends)


def _is_at_rest(reader: Reader, item: Item) -> bool:
    """Whether reading it cannot lead back to the intermediate point."""
    symbol = reader.symbol(item, [Role.DEFINED])
    body = items_within(symbol.value.body(reader.context.words)) if symbol else ()
    is_parameter = reader.may_be(Item(item.name, item.tokens, face=item.face), Role.PARAMETER)
    return is_parameter and not any(reader.may_be(x, Role.INTERMEDIATE) for x in body)


def _adjusted(reader: Reader, rows: Observations, primes: int) -> Estimate:
    """The symbol does not say what is added to the score, so a word must."""
    context, unknown = reader.context, Estimate(UNKNOWN, rows.population)
    if primes >= len(context.settings.adjustments) or reader.point == unknown:
        raise NotationError(
            "Expected `penalty = g` after `check`; or `adjustment = a`, where a_r(\\omega) is "
            "defined, without this fit, as what is added to the score. With `penalties = g h`, "
            "the second fit has a prime."
        )
    role, name = context.settings.adjustments[primes]

    def read(after: str, at: Estimate | None = None) -> Statistic:
        with without_place():
            inner = Reader(context, context.table, context.settings.size, point=at, implied=True)
            inner = replace(inner, depth=reader.depth)
            return inner.script(tokens_of(formula_of(sp.latex(sp.Symbol(name)) + after))).statistic

    if role == "adjustment":
        return rows.adjusted_mle(lambda at: read("_r", at))
    parts = nodes.walk(read("").node)
    if not any(isinstance(x, nodes.SmoothDerivative) for x in parts):
        raise NotationError(
            f"Expected a penalty that is any smooth function, but {name} is defined. Define minus "
            "its gradient as a_r(\\omega), and use the word `adjustment = a`."
        )
    return rows.penalised_mle(Smooth(name))


def point(reader: Reader, formula: Expression) -> Estimate | None:
    reader = replace(reader, varied=None)
    (negative, (first, *others), _), *more = formula
    rest, symbol = deque(others), reader.symbol(first, POINTS)
    found = symbol and located(reader, symbol, rest, 0)
    if not symbol or not found or negative or more or rest or found[1] or symbol.sup:
        return _given_by(reader, formula)
    return found[0] if symbol.role is Role.ADJUSTED or not symbol.marks.strip("*") else None


def point_in(reader: Reader, script: Tokens) -> Estimate | None:
    """The point that a whole subscript is, as in p_θ or I_{θ₀}."""
    try:
        if reader.table.parts and any(token.text == "," for token in script):
            return joined_point(reader, reader.listed(script))
        formula = reader.formula(script) if script else ()
    except ReadingError:
        return None
    is_possible = formula and reader.may_be(formula[0].items[0], *POINTS)
    return point(reader, formula) if is_possible else None


def parameter_item(reader: Reader) -> Item:
    """The bare parameter, as the claim or else the table spells it."""
    context = reader.context
    spellings = (x.spelling for x in context.table if x.may_be([Role.PARAMETER]))
    usual = (
        Item(x.name, context.items[0].tokens, face=x.face, letter=x.face.variant) for x in spellings
    )
    bare = (x.letter_alone for x in context.items)
    for item in chain(bare, usual):
        if context.table.may_be(item, Role.PARAMETER):
            return item
    raise NotationError(
        "Expected a letter for the parameter: `% asymptote let ... be the parameter`."
    )


def accented_point(reader: Reader, accent: str) -> Estimate:
    """A hat or tilde on a function takes it at the parameter with that accent."""
    if found := point(reader, (term_of([replace(parameter_item(reader), accents=(accent,))]),)):
        return found
    raise NotationError(f"Expected a point that has the accent {accent}, or this symbol's meaning.")


def _given_by(reader: Reader, formula: Expression) -> Estimate | None:
    """A formula or a defined symbol that tends to the target, such as 2 omega_hat - omega."""
    roles = (*POINTS, Role.DEFINED, Role.VALUE, Role.FUNCTIONAL)
    if (pair := lone_item(formula)) and pair.is_bracket and pair.separators == ",":
        return joined_point(reader, pair.parts)
    items = [item for term in formula for item in term.items]
    if any(reader.may_be(x, Role.MEAN) or x.is_bracket for x in items):  # as in g(E θ̂)
        items = list(items_within(formula))
    if not any(reader.may_be(item, *roles) for item in items):
        return None
    sample = reader.context.sample
    with suppress(AsymptoteError):
        value = reader.sum(formula)
        if isinstance(value.origin, Estimate):
            return value.origin
        if part := reader.table.part_in(formula):  # the other part is then of no account
            other = Axis.NUISANCE if part is Role.INTEREST else Axis.INTEREST
            rest = blocks.block(reader.array(sample.target.__getitem__, 1), [other])
            value = total([blocks.padded(value), blocks.padded(rest)])
        is_vector = value.shape.axes == (Axis.PARAMETERS,) * (not reader.is_scalar)
        if is_vector and value.statistic.free <= {ROW.letter} and not value.is_constant:
            found = sample.point(value.statistic)
            # Under a derivative the parameter is not known yet, and stands for the target.
            near = nodes.at_root(value.statistic.node, None)
            step = sample.point(replace(value.statistic, node=near))["r"] - sample.target["r"]
            if not expand(step, order=0).polynomial:
                return found
    return None


def is_function_of_point_alone(reader: Reader, definition: Definition) -> bool:
    """Whether it is like τ = g(θ): a function of the parameter, with no data and no mean."""
    items, table = list(items_within(definition.body(reader.context.words))), reader.context.table
    return any(table.may_be(x, Role.PARAMETER) for x in items) and all(
        x.is_number or table.may_be(x, Role.PARAMETER, *_FREE_OF_DATA) for x in items
    )


def plugged_in(reader: Reader) -> nodes.Sources:
    """What the points vary with that were given to the definition which is being read."""
    given = (x.meanings[0] for x in reader.table.arguments())
    points = [reader.point, *(x.value for x in given if x.role is Role.POINT and x.is_fixed)]
    fits = [x.fit for x in points if x and x.fit] + [UNKNOWN] * (reader.varied is not None)
    # The unknown of a derivative or of an adjusted score may turn out to be a fit to the data.
    sources = ({0} if holds_unknown(fit) else nodes.sources_of_point(fit) for fit in fits)
    return frozenset().union(*sources)


def holds_unknown(fit: object) -> bool:
    formula = getattr(fit, "formula", None)
    return fit == UNKNOWN or bool(formula and depends_on_unknown(formula.node))


def depends_on_unknown(node: nodes.Node) -> bool:
    return any(nodes.point_of(part) == UNKNOWN for part in nodes.every_node(node))
