"""One derivative of a value that holds the unknown parameter, and the shape that it has."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN
from asymptote.calculus.language.gradients import gradient
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic, contracted
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import Pieces
from asymptote.checking.latex.syntax import Item
from asymptote.checking.reading import shapes
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import COLUMN, ROW, Axis, Shape, ShapeError
from asymptote.checking.rules.inputs.points import held_at
from asymptote.checking.rules.inputs.variations import plain_point
from asymptote.checking.symbols.table import Symbol


class Differentiation(NamedTuple):
    """One derivative: along an index, or with none along every parameter, as a column or a row."""

    letter: str | None = None
    is_row: bool = False
    is_coefficient: bool = False
    # The point by which it is taken, if that is not the plain parameter.
    variable: Symbol | None = None
    # The interest or the nuisance parameters, if it is by those alone.
    part: Axis | None = None
    # The function of the parameter by which it is taken, as in dℓ/dφ.
    per: Item | None = None


def with_point_put_back(statistic: Statistic, at: Estimate) -> Statistic:
    def plain(node: nodes.Node) -> nodes.Node:
        """At the target, the model's law is the truth."""
        node = node.with_children(plain)
        fit = nodes.point_of(node)
        if fit and fit.held_at and isinstance(given := fit.held_at.node, nodes.Coordinate):
            # Held at the MLE, it is the MLE: one point must have one form.
            rows, held = Observations(fit.rows, at.population), replace(at, fit=given.at)
            node = nodes.with_point(node, held_at(rows, held).fit)
        elif fit and fit.formula and not any(map(nodes.point_of, nodes.walk(fit.formula.node))):
            node = nodes.with_point(node, plain_point(fit, at))
        is_true = isinstance(node, nodes.ModelCumulant) and node.at is None
        return nodes.Cumulant(node.children(), node.bound_sources()) if is_true else node

    return replace(statistic, node=plain(nodes.at_root(statistic.node, at.fit)))


def _along(operand: Reading, letter: str) -> Statistic:
    """Of exp(s) v it is exp(s) (v' + v s')."""
    value = as_statistic(operand.value)
    node = value.node
    node = nodes.without_brackets(node)
    if isinstance(node, nodes.Derivative | nodes.SmoothDerivative) and node.at == UNKNOWN:
        letters = (*node.letters, letter)
        found = Statistic(replace(node, letters=letters), value.population, *contracted(letters))
    else:
        found = gradient(value, letter)
    if operand.log_factor is None:
        return found
    return found + value**1 * _along(Reading(operand.log_factor), letter)


def one_derivative(reader: Reader, operand: Reading, step: Differentiation) -> Reading:
    if operand.shape.is_identity:
        return Reading(sp.S.Zero)
    is_along_interest = step.part is Axis.INTEREST and reader.context.settings.dim_interest == 1
    if step.part and step.letter:
        whole = one_derivative(
            reader, operand.scalar("what is differentiated"), step._replace(letter=None)
        )
        return reader.entry(whole, [step.letter])
    if step.letter or reader.is_scalar or is_along_interest:
        letters: Pieces = [r"\psi" if is_along_interest else step.letter or "1"]
        return replace(
            operand, value=reader.indexed(partial(_along, operand), letters), origin=None
        )
    shape = operand.shape
    if shape.rank == 2:
        raise ShapeError("Expected an index on a derivative of a matrix, or the word `d = 1`.")
    slot = COLUMN if shape.rank else ROW
    value = _along(operand, slot.letter)
    if step.is_coefficient:
        value = reader.context.vocabulary.of_coefficients(value, slot.letter)
    axes = (*shape.axes, Axis.PARAMETERS)
    found = replace(
        operand, value=value, shape=Shape(axes, step.is_row and not shape.rank), origin=None
    )
    found = reader.block(found, [None] * shape.rank + [step.part])
    if not shape.rank:
        return replace(found, shape=found.shape._replace(may_turn=not step.is_row))
    return found.transposed() if _puts_derivative_first(reader, shape, step) else found


def _puts_derivative_first(reader: Reader, shape: shapes.Shape, step: Differentiation) -> bool:
    """∂ψ/∂θ' is the Jacobian and ∂ψ'/∂θ its transpose. For ∂ψ/∂θ, authors differ."""
    if shape.is_row != step.is_row:
        return shape.is_row
    is_symmetric = shape.axes == (Axis.PARAMETERS,) and (
        not reader.sample.assumptions.estimating_function
    )
    answers = "has a row for each component", "has a row for each parameter"
    return not is_symmetric and bool(reader.context.choose("a vector's derivative", *answers))
