"""x_i'β as one row's predictor, however it is written, and any function of one row's values."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress
from operator import not_
from typing import TypeAlias, cast

import sympy as sp

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, rows_of
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.calculus.nodes import Node
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.row_sums import unwrapped, without_renamings
from asymptote.checking.reading.shapes import Axis, ShapeError
from asymptote.checking.rules.families.row_functions import (
    ARGUMENTS,
    PREDICTOR,
    FunctionOfScalars,
    applied,
    is_covariate,
)
from asymptote.checking.rules.regression.rows import RegressionRows
from asymptote.checking.rules.regression.scripts import rows_of_model
from asymptote.errors import NotationError

Vanishes: TypeAlias = Callable[[Statistic], bool]


def has_coefficients(node: Node) -> bool:
    return any(isinstance(x, nodes.Coordinate) for x in nodes.walk(node))


def with_predictors(node: Node, rows: RegressionRows, vanishes: Vanishes) -> Node:
    """With a function of the row in the place of each x_i'β, Σ_j x_ij β_j or β_0 + β_1 x_i."""
    if not has_coefficients(node):
        return node
    if isinstance(node, nodes.Sum | nodes.Product):
        parts = list(_factors(node) if isinstance(node, nodes.Product) else node.parts)
        own = [x for x in parts if has_coefficients(x) or _has_indices(x)]
        if own[1:] and (found := _as_predictor(type(node)(tuple(own)), rows, vanishes)):
            others = (x for x in parts if x not in own)
            return type(node)((found, *others))
    return node.with_children(lambda child: with_predictors(child, rows, vanishes))


def linked(reader: Reader, node: Node) -> Node:
    return with_predictors(node, rows_of_model(reader), reader.context.vocabulary.vanishes)


def predictors_in_functions(node: Node, rows: RegressionRows, vanishes: Vanishes) -> Node:
    """Under exp and log, where the engine can hold only a function of one row's values."""
    if isinstance(node, nodes.Function):
        return with_predictors(node, rows, vanishes)
    return node.with_children(lambda child: predictors_in_functions(child, rows, vanishes))


def _factors(product: nodes.Product) -> Iterator[Node]:
    """With the scalars taken out of a vector such as q_i x_i."""
    for part in map(unwrapped, product.parts):
        if isinstance(part, nodes.Product) and part.free_letters():
            inner = list(_factors(part))
            is_own = [has_coefficients(x) or _has_indices(x) for x in inner]
            yield nodes.Product(tuple(compress(inner, is_own)))
            yield from compress(inner, map(not_, is_own))
        else:
            yield part


def _has_indices(node: Node) -> bool:
    """Under a general link, x_i is the slope of the link times the gradient of the mean."""
    parts = (x for x in nodes.walk(node) if isinstance(x, nodes.Derivative))
    return bool(node.free_letters()) or any(
        is_covariate(x) or (x.function == "slope1" and x.at == Fit(rows_of(0))) for x in parts
    )


def _as_predictor(node: Node, rows: RegressionRows, vanishes: Vanishes) -> Node | None:
    parts = list(nodes.walk(node))
    points = {x.at for x in parts if isinstance(x, nodes.Coordinate)}
    labels = [x for x in nodes.sources(node) if isinstance(x, Label)]
    is_linear = not any(isinstance(x, nodes.Function | nodes.RowSum) for x in parts)
    if len(points) != 1 or len(labels) != 1 or node.free_letters() or not is_linear:
        return None
    at = Estimate(points.pop(), rows.sample.population)

    def at_target(part: Node) -> Node:
        is_point = isinstance(part, nodes.Coordinate)
        return nodes.with_point(part, None) if is_point else part.with_children(at_target)

    leaves = (x for x in parts if isinstance(x, nodes.Derivative))
    one = rows.row(labels[0], next((x.rows[0].sample for x in leaves), 0))
    given, product = Statistic(at_target(node), at.population), _product(rows, one, None)
    for sign in 1, -1:
        if vanishes(given - sign * product):
            return (sign * rows.function(PREDICTOR, one, at)).node
    return None


def _product(rows: RegressionRows, one: Observations, fit: Fit | None) -> Statistic:
    at = Estimate(fit, rows.sample.population)
    return (rows.covariate(one, "r") * at["r"]) ** 1


def without_predictors(reader: Reader, node: Node) -> Node:
    """With x_i'β written out again, for the rules that know it only so."""
    if isinstance(node, nodes.Derivative) and node.function == PREDICTOR and not node.letters:
        one = Observations(node.rows, reader.sample.population)
        return _product(rows_of_model(reader), one, node.at).node
    return node.with_children(lambda child: without_predictors(reader, child))


def of_each_row(
    reader: Reader, function: Callable[[sp.Expr], sp.Expr], argument: Reading
) -> Reading:
    """The function of a scalar, or of each entry of a vector over the observations."""
    if argument.shape.axes not in ((), (Axis.OBSERVATIONS,)):
        raise ShapeError("Expected a scalar, or a vector over the observations.")
    given = as_statistic(argument.plain("an argument")) ** 1
    node = linked(reader, without_renamings(given.node))
    if not nodes.sources(node) - {0} and not given.free:  # as at a new point
        applied_to = cast(Node, FunctionOfScalars(function(ARGUMENTS[0]), (node,)))
        return Reading(Statistic(applied_to, reader.sample.population))
    has_means = any(isinstance(x, nodes.Cumulant) for x in nodes.walk(node))
    if (has_means and rows_of_model(reader).is_random) or not (found := applied(function, node)):
        raise NotationError(
            r"Expected a function of one row at one point, such as \mu_i, \theta_i or x_i^T\beta."
        )
    return Reading(replace(given, node=found, population=reader.sample.population), argument.shape)
