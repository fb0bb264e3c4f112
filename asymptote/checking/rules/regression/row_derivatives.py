"""Derivatives by what belongs to one row, such as θ_i, μ_i or η_i, and by the dispersion.

Everything in a row moves with its predictor. So a derivative by μ_i is the ratio of two by η_i, and
one by σ, σ² or 1/σ² is the ratio of two by the dispersion.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import sympy as sp

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN, Fit
from asymptote.calculus.language.gradients import variation
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.reading import shapes
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.checking.reading.shapes import COLUMN, ROW, Axis, Shape, ShapeError
from asymptote.checking.rules.families.dispersion import PHI, DispersionFamily
from asymptote.checking.rules.families.row_functions import (
    BY_DISPERSION,
    BY_PREDICTOR,
    BY_RESPONSE,
    LOGLIK,
    PREDICTOR,
    Composite,
    formula_of_loss,
    is_data,
    is_fixed,
    points_in,
)
from asymptote.checking.rules.regression.given_arrays import RowMatrixFunction, name_of
from asymptote.checking.rules.regression.predictors import (
    has_coefficients,
    linked,
    without_predictors,
)
from asymptote.checking.rules.regression.scripts import rows_of_model
from asymptote.checking.settings import WEIGHTED
from asymptote.errors import NotationError
from asymptote.regression.families.specification import sigma_0
from asymptote.regression.least_squares.linear_model import SIGMA

# The derivative of a part that varies by itself, or None.
_Slope: TypeAlias = Callable[[Node], Node | None]

_ALONG, _STEP = "V08", "V09"
_MINUS = nodes.Scalar(sp.S.NegativeOne)


def by_quantity(reader: Reader, operand: Reading, variable: Reading) -> Reading:
    """By a function of one row or of the dispersion, or by the vector of those of all rows."""
    value, by = (as_statistic(x.plain("a function")) ** 1 for x in (operand, variable))
    by = replace(by, node=linked(reader, without_renamings(by.node)))
    responses = [x for x in nodes.walk(by.node) if name_of(x) == "response"]
    is_response = bool(responses) and not points_in(by.node)
    leaves: list[Any] = responses if is_response else _moving_parts(by.node)
    is_partial = has_coefficients(by.node)
    if not (leaves or is_partial or variable.shape.rank):
        return Reading(_ratio(reader, value, by, _by_dispersion(reader, value.node)), operand.shape)
    places: set[tuple[Any, Any]] = {(x.rows[0].selector, x.at) for x in leaves}
    if is_partial:
        places = set(product(nodes.sources(by.node) - {0}, points_in(by.node)))
    label, at = places.pop() if len(places) == 1 else (None, None)
    label = label if label in nodes.sources(by.node) else None  # it is summed
    if not isinstance(label, Label) or variable.shape.axes not in ((), (Axis.OBSERVATIONS,)):
        raise NotationError("Expected a derivative by a function of one row, at one point.")
    if variable.shape.rank:  # its slot may be bound within the operand
        label = Label(-40 - reader.depth)
        by = replace(by, node=without_renamings(by.node, {ROW.label: label}))
    value = replace(value, node=linked(reader, without_renamings(value.node)))
    points = {x.at for x in _moving_parts(value.node) if not (is_partial or is_response)}
    if points and at not in points:  # as in ∂μ̂_i/∂η_i, which is taken at the fit
        if len(points) > 1:
            raise NotationError("At which point is this taken? Expected one function of a point.")
        at, named = points.pop(), at
        by = replace(by, node=moved(by.node, named, at))
    slope = partial(_by_predictor, reader, label, at)
    slope = partial(_by_one_predictor, reader, by.node, label, at) if is_partial else slope
    slope = partial(_by_response, reader, label) if is_response else slope
    found = _ratio(reader, value, by, slope, is_response)
    if not isinstance(rows_of_model(reader).family, DispersionFamily):
        found = replace(found, node=without_predictors(reader, found.node))
    found = replace(found, population=reader.sample.population)
    if not variable.shape.rank:
        return Reading(found, operand.shape)
    answers = "is a matrix", "is taken entry by entry"
    is_square = operand.shape.axes == (Axis.OBSERVATIONS,)
    if is_square and reader.context.choose("a derivative by a vector", *answers, doubt=Doubt.SHAPE):
        return Reading(
            replace(found, node=without_renamings(found.node, {label: ROW.label})), operand.shape
        )
    if operand.shape.rank == 2:
        raise ShapeError("Expected a scalar or a vector, for a derivative by a vector.")
    slot, axes = COLUMN if operand.shape.rank else ROW, (*operand.shape.axes, Axis.OBSERVATIONS)
    array = shapes.into_slot(found, Axis.OBSERVATIONS, label, slot)
    return Reading(array, Shape(axes, may_turn=len(axes) == 1))


def _moving_parts(node: Node) -> list[nodes.Derivative]:
    leaves = (x for x in nodes.walk(node) if isinstance(x, nodes.Derivative))
    return [x for x in leaves if not (is_data(x) or _is_given(x))]


def moved(node: Node, start: Fit | None, end: Fit | None) -> Node:
    """With the functions of a row taken at another point."""
    if isinstance(node, nodes.Cumulant) and end and _moving_parts(node):
        return moved(node.parts[0], start, end)  # it only said that they are not random
    if isinstance(node, nodes.Derivative) and node.at == start and not is_data(node):
        return nodes.with_point(node, end)
    return node.with_children(lambda child: moved(child, start, end))


def _ratio(
    reader: Reader, value: Statistic, by: Statistic, slope: _Slope, holds_means: bool = False
) -> Statistic:
    means = (x for x in nodes.walk(nodes.Sum((value.node, by.node))) if holds_means)
    constants: list[Node] = [x for x in means if isinstance(x, nodes.Cumulant)]
    for part in reversed(list(nodes.walk(value.node))):
        if isinstance(part, RowMatrixFunction):
            change = variation(part.body, slope, constants)
            if change and not reader.context.vocabulary.vanishes(
                Statistic(change, value.population)
            ):
                raise NotationError("Expected only a diagonal matrix to vary within an inverse.")
            constants.append(part)
    above, below = (variation(x.node, slope, constants) for x in (value, by))
    if below is None:
        raise NotationError("Expected a derivative by something that varies with the parameters.")
    if above is None and holds_means and has_coefficients(value.node):
        raise NotationError(r"If this is the fit, expected a hat or `let \beta be the MLE`.")
    parts = (x for x in nodes.walk(value.node) if not is_data(x))
    if above is None and any(nodes.point_of(x) not in (None, UNKNOWN) for x in parts):
        raise NotationError(
            "This does not have the variable in it. For a derivative at a fit, expected a bar."
        )
    top = value * 0 if above is None else replace(value, node=nodes.Sum((above,)))
    return (top / replace(by, node=nodes.Sum((below,)))) ** 1


def require_no_mean(reader: Reader, node: Node) -> None:
    """Whether the law of the data moves too is not said. Most means only mark what is fixed."""
    leaves = (x for x in nodes.walk(node) if isinstance(x, nodes.Derivative))
    is_mean = isinstance(node, nodes.Cumulant | nodes.ModelCumulant) and (
        rows_of_model(reader).is_random
        or not all(_is_given(x) or is_fixed(formula_of_loss(x.function)) for x in leaves)
    )
    if is_mean or (isinstance(node, nodes.Inverse) and not node.observed):
        raise NotationError("Expected a derivative within a mean, and not one of a mean.")


def _by_predictor(reader: Reader, label: Label, at: Fit | None, node: Node) -> Node | None:
    require_no_mean(reader, node)
    if isinstance(node, nodes.Coordinate | nodes.Inverse) and node.at == at:
        raise NotationError("Expected the coefficients only in a predictor, for this derivative.")
    if not isinstance(node, nodes.Derivative) or is_data(node) or _is_given(node):
        return None
    if node.at != at:
        if at is None and node.at == UNKNOWN:
            raise NotationError("Expected a variable that moves with the coefficients.")
        return None
    (row, *others), family = node.rows, rows_of_model(reader).family
    if others or not isinstance(row.selector, Label | None):
        raise NotationError("Expected a function of one row or of all rows.")
    is_other = isinstance(row.selector, Label) and row.selector != label
    same = (nodes.Membership(row.selector, label),) if is_other else ()  # type: ignore[arg-type]
    own = (row._replace(selector=row.selector or label),)
    if node.function == PREDICTOR or not family:
        is_predictor = node.function in (PREDICTOR, "mean") and not node.letters
        return nodes.Product((nodes.Scalar(row.weight), *same)) if is_predictor else None
    slope = replace(
        node, rows=own, function=Composite.of(BY_PREDICTOR(formula_of_loss(node.function)))
    )
    return nodes.Product((slope, *same))


def _by_one_predictor(
    reader: Reader, predictor: Node, label: Label, at: Fit | None, node: Node
) -> Node | None:
    """Of several, as x_{1i}'β_1 is. The coefficients move along its gradient, in its row alone."""

    def is_scalar(part: Node) -> bool:
        return at in points_in(part) and not part.free_letters() and bool(nodes.sources(part) - {0})

    def along(part: Node) -> Node | None:
        return _along(part, _ALONG) if not part.children() and at in points_in(part) else None

    require_no_mean(reader, node)
    inner = [any(map(is_scalar, nodes.walk(x))) for x in node.children() if at in points_in(x)]
    if all(inner) if any(inner) else not is_scalar(node):
        return None
    rows = [x for x in nodes.sources(node) if isinstance(x, Label)]
    slopes = [variation(x, along) for x in (node, predictor)]
    if len(rows) != 1 or any(inner) or not all(slopes):
        raise NotationError("Expected the coefficients only in predictors, for this derivative.")
    same = [nodes.Membership(rows[0], label)] * (rows[0] != label)
    return nodes.Sum((nodes.Product((*(nodes.Sum((x,)) for x in slopes if x), *same)),))


def _along(leaf: Any, letter: str) -> Node:
    """The derivative of a coordinate or of a row's function by its own point."""
    letters = (*leaf.letters, letter)
    is_point = isinstance(leaf, nodes.Coordinate)
    return nodes.Identity(letters) if is_point else replace(leaf, letters=letters)


def weight_among(rows: Iterable[Any], label: Label) -> Node | None:
    """That of one observation."""
    terms = [
        nodes.Product((nodes.Scalar(x), *[nodes.Membership(label, y)] * (y not in (None, label))))
        for x, _, y in rows
    ]
    return nodes.Sum(tuple(terms)) if terms else None


def _by_response(reader: Reader, label: Label, node: Any) -> Node | None:
    """A fit moves too, so that its score stays zero."""
    rows, at = rows_of_model(reader), nodes.point_of(node)
    if name_of(node) == "response":
        return weight_among((x for x in node.rows if not x.sample), label)
    is_inverse = isinstance(node, nodes.Inverse)
    formula = formula_of_loss(node.function) if isinstance(node, nodes.Derivative) else None
    is_hidden = (formula is not None and not is_fixed(formula)) or (is_inverse and rows.family)
    if is_hidden or (at and at.adjustment) or WEIGHTED in reader.context.settings.regression:
        raise NotationError("For a derivative by a response, expected the fit to be written out.")
    if not at or is_inverse or is_data(node):
        return None
    own = Composite.of(BY_RESPONSE(sp.Symbol(LOGLIK))) if rows.family else PREDICTOR
    score = nodes.Derivative(rows.row(label).rows, (_ALONG,), at, own)
    inverse = nodes.Inverse(at.rows, (_ALONG, _STEP), at, True, at.restricted)
    weight = weight_among(at.rows, label)
    return weight and nodes.Product((_along(node, _STEP), inverse, score, weight, _MINUS))


def _is_given(leaf: nodes.Derivative) -> bool:
    return formula_of_loss(leaf.function) is None


def _by_dispersion(reader: Reader, operand: Node) -> _Slope:
    """A normal model's fit has a variance of its own, which moves if the operand has no other."""
    family, parts = rows_of_model(reader).family, list(nodes.walk(operand))
    if family and family.omitted:
        raise NotationError("Expected a correct model, for a derivative by the variance.")
    is_variance = not isinstance(family, DispersionFamily)
    points = {nodes.point_of(x) for x in parts if _is_of_loglik(x)}
    is_alone = len(points) == 1 and not any(map(_scalar_slope, parts))
    if is_variance and reader.point and reader.point.fit and reader.point.fit in points - {UNKNOWN}:
        raise NotationError(r"Is \sigma^2 at that point too? Expected \ell(\hat\beta, \sigma^2).")
    moving = points if is_alone else {None, UNKNOWN}

    def slope(node: Node) -> Node | None:
        if not family and _is_covariance_of_errors(node):
            return nodes.Product((node, nodes.Scalar(SIGMA**-2)))
        if (
            family
            or not isinstance(node, nodes.Cumulant)
            or node.parts[1:]
            or not _is_leaf(node.parts[0])
        ):
            require_no_mean(reader, node)
        if isinstance(node, nodes.Inverse):
            raise NotationError("Expected a formula for this inverse, to differentiate it.")
        if not isinstance(node, nodes.Derivative) or not family or _is_given(node):
            found = _scalar_slope(node)
            if found and is_variance and moving - {None, UNKNOWN} and found.value != 1:
                raise NotationError(r"At a fit, expected a derivative by \sigma^2 itself.")
            return found
        is_axis = node.function == "variance" and bool(node.letters)
        if is_variance and (is_axis or is_data(node) or node.at not in moving):
            return None
        return replace(node, function=Composite.of(BY_DISPERSION(formula_of_loss(node.function))))

    return slope


def _is_of_loglik(node: Node) -> bool:
    formula = formula_of_loss(node.function) if isinstance(node, nodes.Derivative) else None
    return formula is not None and formula.has(sp.Symbol(LOGLIK))


def _is_leaf(node: Node) -> bool:
    return isinstance(nodes.without_brackets(node), nodes.Derivative)


def _scalar_slope(node: Node) -> nodes.Scalar | None:
    if not isinstance(node, nodes.Scalar):
        return None
    found = node.value.diff(PHI) + sum(node.value.diff(x) / (2 * x) for x in {SIGMA, sigma_0})
    return nodes.Scalar(found) if found != 0 else None


def _is_covariance_of_errors(node: Node) -> bool:
    """That is σ² times a known number."""
    parts = list(nodes.walk(node))
    names = [x.function for x in parts if isinstance(x, nodes.Derivative)]
    is_pair = type(node) is nodes.Cumulant and len(node.parts) == 2
    return is_pair and names == ["response"] * 4 and all(x.is_polynomial for x in parts)
