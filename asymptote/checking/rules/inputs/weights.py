"""Case weights as variables: w_i, the weighted fit θ̂(w), and the weights of a derivative.

Each weight is 1 plus a small step, which is any function of its row. An identity that the normal
form shows holds for all weights, and an approximation is judged as they tend to 1.
"""

from collections import deque
from dataclasses import replace
from itertools import pairwise

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.kinds import rows_of
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import Pieces, pieces
from asymptote.checking.latex.syntax import Expression, Item, items_within
from asymptote.checking.reading import shapes
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import ROW, Axis, Shape, ShapeError, Slot
from asymptote.checking.rules.inputs.variations import OVER_ROWS, by_step, plain_point
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError
from asymptote.results.verbs import E, cumulant, sqrt

_MEANS = {Role.MEAN, Role.VARIANCE, Role.COVARIANCE, Role.JOINT_CUMULANT}


def _has_weights(reader: Reader) -> bool:
    return not reader.context.settings.model and any(
        entry.is_declared and entry.may_be([Role.WEIGHTS]) for entry in reader.context.table
    )


def ones(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    return reader.decorated(Reading(as_statistic(1), OVER_ROWS), symbol)


def case_weights(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if symbol.accents:
        return None
    whole = reader.values.get(symbol.name) or _any_weights(reader, symbol.name)
    return reader.decorated(reader.entry(whole, pieces(symbol.sub)), symbol)


def random_weights(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """They are iid and independent of the data, with variance 1 and the mean 1 or 0."""
    if symbol.accents:
        return None
    if not reader.sample.assumptions.iid:
        raise NotationError("Random weights are read only with the word `iid`.")
    copy = reader.context.copy("random weights", -1)
    each = Observations(rows_of(copy.rows[0].sample, ROW.label), copy.population)
    one = "multiplier" + "".join(filter(str.isalpha, symbol.name))
    summed = copy.loss(name=one)
    standard = (each.loss(name=one) - E(summed) / n) / sqrt(cumulant(summed, summed) / n)
    whole = Reading((int(symbol.role is Role.RANDOM_WEIGHTS) + standard) ** 1, OVER_ROWS)
    plain = replace(symbol, marks=symbol.marks.replace("*", ""))
    return reader.decorated(reader.entry(whole, pieces(symbol.sub)), plain)


def _any_weights(reader: Reader, name: str) -> Reading:
    context = reader.context
    orders = (b for a, b in pairwise(context.items) if reader.may_be(a, Role.REMAINDER))
    is_of_size = any(not _mentions(reader, sum(x.parts, ())) for x in orders)
    if (
        is_of_size
        or context.is_limit
        or context.is_ordered
        or context.roles & {Role.NORMAL, Role.CHI_SQUARE}
    ):
        raise NotationError(
            r"Weights are fixed and near 1, so no limit or inequality is read. Expected \approx or "
            r"O(\|w - 1\|^2); or for the bootstrap, `the count in a resample`."
        )
    function = "weight" + "".join(filter(str.isalpha, name))
    apart = 0
    if context.roles & _MEANS:  # then they come from a copy that is not averaged
        apart = context.copy("weights", -1).rows[0].sample
        context.fixed |= {apart}
    step = nodes.Derivative(rows_of(apart, ROW.label), (), None, function)
    small = context.small(Reading(Statistic(step, reader.sample.population)))
    return Reading((1 + small.statistic) ** 1, OVER_ROWS)


def _mentions(reader: Reader, formula: Expression) -> bool:
    roles = Role.WEIGHTS, Role.ONES, Role.VALUE, Role.DEFINED
    return any(reader.may_be(x, *roles) for x in items_within(formula))


def fit_with_weights(reader: Reader, symbol: Symbol, rest: Items) -> tuple[Estimate, Pieces] | None:
    """θ̂(w) or θ̂_w, and the indices in its subscript."""
    script, has_brackets = pieces(symbol.sub), rest and rest[0].name == "(" and rest[0].is_bare
    if not _has_weights(reader):
        return None
    if has_brackets and not rest[0].separators and (found := _weights_in(reader, rest[0].parts[0])):
        rest.popleft()
        return _weighted_fit(reader, found), script
    if len(script) == 1 and reader.may_be(Item(script[0], ()), Role.WEIGHTS):
        return _weighted_fit(reader, reader.script(symbol.sub)), []
    return None


def _weights_in(reader: Reader, formula: Expression) -> Reading | None:
    """The weights that are given to a fit. A plain 1 gives all the same."""
    if [x.name for term in formula for x in term.items] == ["1"] and not formula[0].negative:
        return Reading(as_statistic(1), OVER_ROWS)
    found = reader.sum(formula) if _mentions(reader, formula) else None
    return found.whole() if found and found.shape.axes == OVER_ROWS.axes else None


def _weighted_fit(reader: Reader, weights: Reading) -> Estimate:
    sample, one = reader.fitted or reader.sample, reader.context.observation("weighted")
    label = one.rows[0].selector
    excess = shapes.moved(weights.statistic - 1, Axis.OBSERVATIONS, ROW, label)  # type: ignore[arg-type]
    found = sample.adjusted_mle(lambda at: one.sum(excess * one.within(sample).score("r", at)))
    assert found.fit
    return replace(found, fit=plain_point(found.fit, found))


def by_weights(reader: Reader, variables: list[Item], operand: Items) -> Reading:
    """The derivative by each of these in turn: by one weight, or by the vector of them all."""
    if not variables:
        return reader.product(deque(operand))
    variable, *others = variables
    bare, script = replace(variable, sub=(), sup=(), marks=""), pieces(variable.sub)
    if script[1:]:
        raise NotationError("Expected one weight, as in w_i, or the vector of them.")
    free = reader.context.observation(("weight", reader.depth)).rows[0].selector
    label = reader.label(script[0]) if script else free
    value = reader.factor(deque([bare]))
    unit = Reading(shapes.kronecker(Axis.OBSERVATIONS, ROW, label), OVER_ROWS)  # type: ignore[arg-type]

    def read(step: Reading) -> Reading:
        values = {**reader.values, bare.name: total([value, step * unit]).whole()}
        return by_weights(replace(reader, values=values, depth=reader.depth + 1), others, operand)

    found = by_step(reader, read, 1, is_vector=False)
    if script:
        return found
    if found.shape.rank > 1:
        raise ShapeError("Expected a derivative of a matrix by one weight, as in w_i.")
    slot = Slot(found.shape.rank)
    array = shapes.into_slot(found.value, Axis.OBSERVATIONS, label, slot)  # type: ignore[arg-type]
    is_row = bool(variable.marks) and slot is ROW
    shape = Shape((*found.shape.axes, Axis.OBSERVATIONS), is_row, slot is ROW and not is_row)
    return Reading(array, shape)
