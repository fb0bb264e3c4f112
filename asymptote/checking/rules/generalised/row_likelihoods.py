"""A regression's likelihood as a function of its means, natural parameters or dispersion.

In ℓ(μ̂; y), ℓ(y; y), ℓ(θ_i, φ) or ℓ(β̂, σ²) the arguments are no point of the model. So the
log-density is written out at them, and a score or an information is by the row's own argument.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import Expression, Item, items_within, lone_item, term_of
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading, logarithm
from asymptote.checking.reading.row_sums import scalar_factors, unwrapped, without_renamings
from asymptote.checking.reading.shapes import ROW, Axis, Shape, ShapeError, contracted
from asymptote.checking.rules.families.dispersion import (
    WEIGHT,
    DispersionFamily,
    any_dispersion_function,
    any_normaliser,
)
from asymptote.checking.rules.generalised.parts import is_own_dispersion
from asymptote.checking.rules.inputs.indices import DOTS
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.rules.regression.predictors import of_each_row
from asymptote.checking.rules.regression.row_derivatives import by_quantity
from asymptote.checking.rules.regression.rows import mean_of
from asymptote.checking.rules.regression.scripts import HAT, one_row, rows_of_model
from asymptote.checking.settings import DISPERSION_FUNCTION, DISPERSIONS, PRIOR_WEIGHTS
from asymptote.checking.symbols.meanings import DATA, POINTS, Extent, Role
from asymptote.checking.symbols.table import Symbol, SymbolTable
from asymptote.errors import NotationError

# How many derivatives each takes, and its sign.
RANKS = {
    Role.LOGLIK: (0, 1), Role.LIKELIHOOD: (0, 1), Role.DENSITY: (0, 1), Role.SCORE: (1, 1),
    Role.HESSIAN: (2, 1), Role.OBSERVED_INFORMATION: (2, -1), Role.INFORMATION: (2, -1),
}  # fmt: skip
_OF_ROWS = (Role.NATURAL, Role.MEANS, Role.FITTED, Role.CHANCES, Role.PREDICTOR)
_NAMES: dict[Role | None, str] = {
    Role.NATURAL: "natural", Role.MEANS: "mean", Role.FITTED: "mean",
    Role.CHANCES: "chance", Role.PREDICTOR: "linear",
}  # fmt: skip
_SCALES = (Role.DISPERSION, Role.SD, Role.DISPERSION_FUNCTION)
_KNOWN = (Role.DESIGN, Role.PRIOR_WEIGHTS, Role.TRIALS, Role.OFFSET)


class _Arguments(NamedTuple):
    """What the brackets hold: the response, where the means are, and any dispersion."""

    response: Item | None = None
    place: Expression | None = None
    role: Role | None = None
    scale: Expression | None = None


def _role_of(table: SymbolTable, part: Expression) -> Role | None:
    """That of the argument's letter, which a defined form such as θ̃ keeps."""
    first = next((x for x in items_within(part) if not (x.parts or x.is_number)), None)
    if not first or part[1:]:
        return None
    if table.may_be(first, Role.RESPONSE) and first.accents:
        return Role.FITTED
    if (
        first.name in (r"\pi", "p")
        and first.sub
        and table.may_be(first, Role.NUMBER, Role.DIMENSION)
    ):
        return Role.CHANCES
    roles = (Role.RESPONSE, *POINTS, *_OF_ROWS, *_SCALES, *_KNOWN)
    own = (x for x in roles if table.may_be(first, x))
    inherited = (x for x in roles if table.may_also_be(first, x))
    return next(own, None) or (
        next(inherited, None) if table.may_be(first, Role.DEFINED, Role.VALUE) else None
    )


def _may_be_scale(table: SymbolTable, item: Item) -> bool:
    """The Z of ℓ(ω̂; Z) is a sample, and no dispersion."""
    is_known = item.is_number or item.parts or table.matches(item)
    return bool(is_known) and not table.may_be(item, *DATA)


def _arguments(table: SymbolTable, brackets: Item) -> _Arguments | None:
    found = _Arguments()
    for part in brackets.parts:
        role = _role_of(table, part)
        if role is Role.RESPONSE and not found.response:
            found = found._replace(response=lone_item(part))
        elif role in (*_OF_ROWS, *POINTS, Role.RESPONSE) and not found.place:
            found = found._replace(place=part, role=role)
        elif not role and (lone := lone_item(part)) and not _may_be_scale(table, lone):
            return None
        elif (role in _SCALES or (not role and found.place)) and not found.scale:
            found = found._replace(scale=part)
        elif role not in _KNOWN:
            return None
    is_factor = found.place and len(brackets.parts) == 1 and not lone_item(found.place)
    return None if is_factor else found


def _calls(context: Context) -> list[_Arguments]:
    table = context.table
    calls = (b for a, b in pairwise(context.items) if table.may_be(a, *RANKS) and b.is_bracket)
    return [found for x in calls if (found := _arguments(table, x))]


def is_function_of_rows(context: Context) -> bool:
    """Whether the claim has a likelihood with means or natural parameters as its argument."""
    return any(x.role and x.role not in POINTS for x in _calls(context))


def _has_means_alone(context: Context) -> bool:
    """Beside ℓ(μ), ℓ(y) is that of the saturated model."""
    return any(x.role in _OF_ROWS and not x.response for x in _calls(context))


def with_row_arguments(rule: Rule) -> Rule:
    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        family = rows_of_model(reader).family
        is_general = isinstance(family, DispersionFamily)
        brackets = rest[0] if rest and rest[0].is_bracket else None
        if is_general and brackets and symbol.role is Role.DENSITY and _is_of_rows(reader, symbol):
            parts = (*reader.listed(symbol.sub), *brackets.parts)  # as in f_{θ,φ}(y)
            brackets, symbol = replace(brackets, parts=parts), replace(symbol, sub=())
        given = brackets and _arguments(reader.table, brackets)
        if is_general and reader.one and symbol.meaning.extent is Extent.ALL:
            symbol = replace(symbol, meaning=replace(symbol.meaning, extent=Extent.ONE))
        if given and given.response and not given.place and _has_means_alone(reader.context):
            given = given._replace(place=(term_of([given.response]),), role=Role.RESPONSE)
        if not brackets or not given or not given.place:
            return rule(reader, symbol, rest)
        if given.role in POINTS and not _is_written_out(reader, given):
            if is_general:  # its other arguments say only which row it is of
                rest[0] = replace(brackets, parts=(given.place,), separators="")
                row = given.response.sub if given.response and not symbol.sub else ()
                if row and symbol.role in (Role.LOGLIK, Role.LIKELIHOOD, Role.DENSITY):
                    symbol = replace(symbol, sub=row)
                elif given.response and not reader.one:
                    rest[0] = _with_parts(brackets, given.place, given.response)
            return rule(reader, symbol, rest)
        rest.popleft()
        return reader.decorated(_at_arguments(reader, symbol, given), brackets)

    return read


def _is_of_rows(reader: Reader, symbol: Symbol) -> bool:
    parts = reader.listed(symbol.sub) if symbol.sub else ()
    return any(reader.may_be(x[0].items[0], *_OF_ROWS) for x in parts)


def _with_parts(brackets: Item, place: Expression, response: Item) -> Item:
    parts = tuple(x for x in brackets.parts if x is place or lone_item(x) is response)
    return replace(brackets, parts=parts, separators=brackets.separators[:1])


def _is_written_out(reader: Reader, given: _Arguments) -> bool:
    """Whether the dispersion is another than that of the point."""
    family, scale = rows_of_model(reader).family, given.scale and lone_item(given.scale)
    assert family and given.place
    is_general = isinstance(family, DispersionFamily)
    if not given.scale or family.omitted or not (is_general or family.shared):
        return False
    if is_general:
        return not is_own_dispersion(reader, given.scale)
    if not scale or not reader.may_be(scale, Role.SD) or scale.name in reader.values:
        return True
    if scale.accents not in ((), (HAT,)) or text_in(scale.sup) not in ("", "2"):
        return True
    own = reader.sample.mle if scale.accents else reader.context.target
    return point(reader, given.place) != own if family.estimated else bool(scale.accents)


def _at_arguments(reader: Reader, symbol: Symbol, given: _Arguments) -> Reading:
    assert given.place
    rank, sign = RANKS[symbol.role]
    rank += symbol.marks.count("'") + sum(DOTS.get(x, 0) for x in symbol.accents)
    if set(symbol.accents) - set(DOTS) or (rank and given.role in (*POINTS, Role.RESPONSE)):
        raise NotationError("With these arguments, expected a derivative as a fraction.")
    first = given.place[0].items[0]
    script = given.response.sub if given.response else ()
    script = script or (first.sub if given.role not in POINTS else ())
    letters = pieces(script or (symbol.sub if symbol.role is not Role.DENSITY else ()))
    one = one_row(reader, letters) if letters else reader.one
    row = one or rows_of_model(reader).row(ROW.label)
    place = None if given.role in POINTS else reader.sum(given.place).whole()
    if place and place.shape.rank and one:
        place = reader.entry(place, letters)
    value = _log_density(reader, row, given, place and replace(place, shape=Shape()))
    if not one:
        value = contracted(value, 1, Axis.OBSERVATIONS, ROW)
    found = Reading(value if sign > 0 else -value)
    for _ in range(rank):
        assert place
        found = by_quantity(reader, found, place)
    if symbol.role is Role.INFORMATION:
        found = replace(found, value=mean_of(found.statistic))
    if symbol.role in (Role.LIKELIHOOD, Role.DENSITY) and not rank:
        found = Reading(sp.S.One, log_factor=found.statistic)
    elif symbol.role in (Role.LIKELIHOOD, Role.DENSITY):
        raise NotationError("With these arguments, expected a derivative as a fraction.")
    if symbol.meaning.extent is Extent.MEAN and not one:
        found = reader.quotient(found, Reading(reader.context.size_of(Axis.OBSERVATIONS)))
    return reader.decorated(found.whole(), replace(symbol, marks=symbol.marks.replace("'", "")))


def _log_density(
    reader: Reader, row: Observations, given: _Arguments, place: Reading | None
) -> Statistic:
    rows, target = rows_of_model(reader), reader.context.target
    family, response = rows.family, rows.response(row)
    assert family and given.place

    def known(name: object) -> Statistic:
        return rows.function(str(name), row, target)

    at = None if place else point(reader, given.place)
    if not (place or at):
        raise NotationError(r"Expected a point, such as \hat\beta.")
    if not isinstance(family, DispersionFamily):
        if place is not None:
            raise NotationError("Expected the coefficients as the argument of a likelihood.")
        return _normal(
            response, rows.function("mean", row, reader.taken_at(at)), _scale(reader, given)
        )
    is_own = not given.scale or is_own_dispersion(reader, given.scale)
    if (
        place
        and is_own
        and (leaf := _leaf_of(place))
        and (leaf.function, leaf.rows) == (_NAMES.get(given.role, ""), row.rows)
    ):
        return row.loglik(Estimate(leaf.at, row.population)) ** 1
    trials = known(family.trials) if family.trials != 1 else as_statistic(1)
    if place is None:
        place = Reading(rows.function("natural", row, reader.taken_at(at)) ** 1)
    elif given.role is not Role.NATURAL:
        if given.role is Role.PREDICTOR:
            place = of_each_row(reader, family.inverse_link.forward, place)
        elif given.role is not Role.CHANCES:
            place = Reading((place.statistic / trials) ** 1)
        place = of_each_row(reader, family.canonical.inverse, place)
    kernel = response * place.statistic
    kernel -= trials * of_each_row(reader, family.cumulant_function, place).statistic
    if is_own:
        return (kernel / known("dispersion") + rows.of_response("normaliser", row)) ** 1
    scale = _scale(reader, given)
    if DISPERSIONS in family.words or not (family.has_any_normaliser or family.name == "gaussian"):
        raise NotationError("Expected the dispersion itself as an argument, and no estimate.")
    scale = any_dispersion_function(scale) if DISPERSION_FUNCTION in family.words else scale
    scale = (scale / known(WEIGHT) if PRIOR_WEIGHTS in family.words else scale) ** 1
    if family.name == "gaussian":
        return _normal(response, place.statistic, scale)
    return as_statistic(kernel / scale + any_normaliser(response, scale)) ** 1


def _leaf_of(place: Reading) -> nodes.Derivative | None:
    """The model's own function of a row, if the argument is just that."""
    node = unwrapped(without_renamings(place.statistic.node))
    factors = [x for x in scalar_factors(node) if x != nodes.Scalar(sp.S.One)]
    node = factors[0] if len(factors) == 1 else node
    node = unwrapped(node.parts[0]) if type(node) is nodes.Cumulant and not node.parts[1:] else node
    return node if isinstance(node, nodes.Derivative) and not node.letters else None


def _normal(response: Statistic, mean: Statistic, variance: Statistic) -> Statistic:
    constant = logarithm(Reading(2 * sp.pi)).statistic + logarithm(Reading(variance)).statistic
    return (-constant / 2 - (response - mean) ** 2 / (2 * variance)) ** 1


def _scale(reader: Reader, given: _Arguments) -> Statistic:
    """The argument is the dispersion or σ², unless it is plainly σ."""
    assert given.scale
    only = lone_item(given.scale)
    value = reader.sum(given.scale).scalar("the dispersion").whole()
    if only and reader.table.may_also_be(only, Role.SD) and not only.sup:
        value = value.raised(sp.Integer(2))
    elif only and not any(reader.table.may_also_be(only, x) for x in _SCALES):
        raise ShapeError(r"Expected the dispersion as \phi or \sigma^2, or as a formula.")
    return value.statistic**1
