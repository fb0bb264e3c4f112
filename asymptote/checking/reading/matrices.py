"""What is done to a vector or matrix as a whole: its entries, powers, trace and determinant."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import mul
from typing import TYPE_CHECKING

import sympy as sp

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.reading import blocks, shapes
from asymptote.checking.reading.readings import Reading, Root
from asymptote.checking.reading.shapes import COLUMN, IDENTITY, ROW, Axis, Shape, ShapeError, Slot
from asymptote.errors import LimitError

if TYPE_CHECKING:
    from asymptote.checking.reading.vocabulary import Vocabulary

HIGHEST_POWER = 16


def diagonal_matrix(vector: Reading) -> Reading:
    if vector.shape.axes != (Axis.OBSERVATIONS,):
        raise ShapeError("Expected a vector over the observations, for a diagonal matrix.")
    unit = shapes.kronecker(Axis.OBSERVATIONS, ROW, COLUMN)
    return vector.reshaped(lambda x: x**1 * unit, Shape(vector.shape.axes * 2))


def diagonal_of(matrix: Reading) -> Reading:
    if matrix.shape.axes != (Axis.OBSERVATIONS,) * 2:
        raise ShapeError("Expected a matrix over the observations, for its diagonal.")
    axis = Axis.OBSERVATIONS
    return matrix.reshaped(lambda x: shapes.moved(x, axis, COLUMN, ROW), Shape((axis,)))


def trace(matrix: Reading, axis: Axis) -> Reading:
    """`axis` is that of an identity matrix. A scalar is its own trace."""
    matrix = matrix.sized(axis)
    if not matrix.shape.rank:
        return matrix
    axis = _square(matrix, "the argument of a trace")
    unit = shapes.kronecker(axis, ROW, COLUMN)
    if not axis.is_of_rows:
        return matrix.reshaped(lambda x: (x**1 * unit) ** 1, Shape())
    matrix = replace(matrix, shape=Shape((Axis.OBSERVATIONS,) * 2))
    return diagonal_of(matrix).reshaped(lambda x: shapes.contracted(x, 1, axis, ROW), Shape())


def _square(matrix: Reading, use: str) -> Axis:
    if matrix.shape.rank != 2 or matrix.shape.axes[0] is not matrix.shape.axes[1]:
        found = "is not square" if matrix.shape.rank == 2 else f"is a {matrix.shape}"
        raise ShapeError(f"Expected a square matrix as {use}, but this {found}.")
    return matrix.shape.axes[0]


def determinant(matrix: Reading, vocabulary: "Vocabulary") -> Reading:
    if not matrix.shape.rank:
        return matrix
    matrix = matrix.sized(Axis.PARAMETERS)
    if (axis := _square(matrix, "the argument of a determinant")) in shapes.BLOCKS:
        matrix.plain("a matrix")
        return Reading(sp.S.One, log_factor=blocks.logdet_of_block(matrix, vocabulary))
    if axis is not Axis.PARAMETERS:
        return Reading(vocabulary.power_over_rows(matrix, None))
    return Reading(sp.S.One, log_factor=vocabulary.logdet(as_statistic(matrix.plain("a matrix"))))


def power(base: Reading, exponent: sp.Expr, vocabulary: "Vocabulary") -> Reading:
    if base.shape.is_identity:
        return replace(replace(base, shape=Shape()).raised(exponent), shape=IDENTITY)
    # The square of any other vector may be meant as its squared norm.
    is_by_entry = base.shape.axes == (Axis.OBSERVATIONS,) and exponent != 2
    if is_by_entry or base.shape.axes == (Axis.DIAGONAL,) or has_exponential_entries(base):
        return replace(replace(base, shape=Shape()).raised(exponent), shape=base.shape)
    if base.shape.rank < 2:
        return base.raised(exponent)
    axis = _square(base, "the base of a power")
    if axis.is_of_rows and not (exponent.is_Integer and exponent > 0):
        return _power_over_rows(base, exponent, vocabulary)
    if abs(exponent) == sp.S.Half:
        squares = (power(base, sign * exponent, vocabulary) for sign in (2, -2))
        return Reading(sp.S.One, IDENTITY, root=Root(*squares))
    if not exponent.is_Integer:
        raise ShapeError("Expected a whole power of a matrix, or its square root.")
    if abs(exponent) > HIGHEST_POWER:
        raise LimitError(f"An exponent may be at most {HIGHEST_POWER}, not {exponent}.")
    if exponent < 0:
        value = as_statistic(replace(base, bounds=()).plain("a matrix"))
        if axis in shapes.BLOCKS:
            value = blocks.inverse_of_block(Reading(value, base.shape), vocabulary).statistic
        else:
            value = vocabulary.inverse(value)
        base = Reading(value, base.shape, bounds=base.bounds_of_power(sp.S.NegativeOne))
    factors = [base.whole()] * abs(int(exponent))
    return reduce(mul, factors) if factors else Reading(sp.S.One, IDENTITY)


def has_exponential_entries(value: Reading) -> bool:
    """As e^{Xβ} has, whose author takes what is around it entry by entry too."""
    parts = nodes.walk(value.statistic.node) if value.shape.axes == (Axis.OBSERVATIONS,) else ()
    return any(isinstance(x, nodes.Function) and x.name == "exp" for x in parts)


def with_numbers_repeated(terms: list[Reading]) -> list[Reading]:
    """In 1 + e^{Xβ}, the number is added to each entry."""
    numbers = [x.is_constant and not x.is_zero for x in terms]
    if not (any(numbers) and (vector := next(filter(has_exponential_entries, terms), None))):
        return terms
    return [replace(x, shape=vector.shape) if y else x for x, y in zip(terms, numbers, strict=True)]


def _power_over_rows(matrix: Reading, exponent: sp.Expr, vocabulary: "Vocabulary") -> Reading:
    """That of a diagonal matrix is taken entry by entry."""
    entries = diagonal_of(matrix.whole()) if Axis.OBSERVATIONS in matrix.shape.axes else None
    if not entries or not vocabulary.vanishes(
        matrix.statistic - diagonal_matrix(entries).statistic
    ):
        return Reading(vocabulary.power_over_rows(matrix, exponent), matrix.shape)
    raised = replace(entries, shape=Shape()).raised(exponent)
    return diagonal_matrix(replace(raised, shape=entries.shape))


def entry(array: Reading, places: Sequence[str | Label | Statistic | None]) -> Reading:
    """The entry at an author's indices. A statistic in the place of one is a unit vector.

    An axis with no index stays, as in the column A_{·j}.
    """
    kept: list[Axis] = []
    for slot, axis, place in zip(Slot, array.shape.axes, places, strict=False):
        kept += [axis] * (place is None)

        def at(value: shapes.Value) -> shapes.Value:
            if isinstance(place, Statistic):  # noqa: B023
                return shapes.contracted(value, place, axis, slot)  # noqa: B023
            end = place or Slot(len(kept) - 1)  # noqa: B023
            return value if end is slot else shapes.moved(value, axis, slot, end)  # noqa: B023

        array = array.reshaped(at, array.shape)
    return replace(array, shape=Shape(tuple(kept), may_turn=len(kept) == 1))
