"""Vectors and matrices as statistics with reserved indices.

A vector is held as its entry in the slot ROW, whether it is a row or a column, and a matrix as its
entry in ROW and COLUMN. On an axis over the parameters a slot is an index letter, and on one over
the observations it is a named observation. So A v is A_{ROW, COLUMN} v_{COLUMN}, summed over
COLUMN, and index-free algebra needs nothing from the engine but sums and Kronecker deltas.
"""

from dataclasses import replace
from enum import Enum, IntEnum
from typing import NamedTuple, TypeAlias

import sympy as sp

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import rows_of
from asymptote.calculus.language.statistic import Statistic, as_statistic, enclosed, product
from asymptote.calculus.language.tensors import delta
from asymptote.errors import NotationError

Value: TypeAlias = Statistic | sp.Expr


class ShapeError(NotationError):
    """The shapes do not fit. That rules out a reading, where others remain."""


class Axis(Enum):
    PARAMETERS = "parameters"
    OBSERVATIONS = "observations"
    # A block is held as an array over all the parameters, with zeros outside it.
    INTEREST = "interest parameters"
    NUISANCE = "nuisance parameters"
    # That of an identity matrix, which takes its size from what it meets.
    ANY = "any"
    # The columns of a second design. They may be more than the parameters, so they count as rows.
    INSTRUMENTS = "instruments"
    # The same in a series, which needs an index. Only numbers know that it runs beyond d.
    INDEXED_INSTRUMENTS = "columns of the instruments"
    # That of an array which is written by blocks of any sizes. Only numbers know its length.
    STACK = "stacked blocks"
    # That of diag(V) over the parameters, which is no tensor. One entry stands for all.
    DIAGONAL = "entries of a diagonal"

    @property
    def is_of_rows(self) -> bool:
        return self in (Axis.OBSERVATIONS, Axis.INSTRUMENTS, Axis.STACK)


class Slot(IntEnum):
    ROW = 0
    COLUMN = 1
    INNER = 2

    @property
    def letter(self) -> str:
        return "ABC"[self] + "00"

    @property
    def label(self) -> Label:
        return Label(-1 - self)


ROW, COLUMN, INNER = Slot


class Shape(NamedTuple):
    """Authors disagree on whether a gradient is a row or a column, so one `may_turn`."""

    axes: tuple[Axis, ...] = ()
    is_row: bool = False
    may_turn: bool = False

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def is_column(self) -> bool:
        return self.rank == 1 and not self.is_row

    @property
    def is_identity(self) -> bool:
        return Axis.ANY in self.axes

    def __str__(self) -> str:
        return ("scalar", "row" if self.is_row else "column", "matrix")[self.rank]


BLOCKS = (Axis.INTEREST, Axis.NUISANCE)
# Beside a separate intercept they are the block that can be inverted, though the whole is singular.
SLOPES = Axis.NUISANCE
NUISANCE_PROJECTION = nodes.MatrixInverse(nodes.Identity(("r", "s")), ("r", "s"), ("r", "s"), True)
# The function of a row that is 1 up to the number of instruments.
IS_INSTRUMENT = "given instruments"
# The question whether x_i and z_i are rows, as they are for Wooldridge.
ROW_VECTORS = "a row of the design", ("is a column", "is a row")
ONLY_BY_ENTRY = "Expected diag(V) over the parameters only entry by entry, or at a free index."
SCALAR = Shape()
IDENTITY = Shape((Axis.ANY, Axis.ANY))


def kronecker(axis: Axis, first: Slot | str | Label, second: Slot | str | Label) -> Statistic:
    ends = [_place(axis, end) for end in (first, second)]
    if isinstance(ends[0], Label) and isinstance(ends[1], Label):
        return Statistic(nodes.Membership(ends[0], ends[1]))
    return delta(f"{ends[0]}{ends[1]}")


def identity(axis: Axis, first: Slot = ROW, second: Slot = COLUMN) -> Statistic:
    """The identity matrix over an axis. That of a block is the projection on it."""
    whole = kronecker(axis, first, second)
    if axis is Axis.STACK:
        raise ShapeError("Beside an array of blocks, expected the identity in blocks too.")
    if axis is Axis.INDEXED_INSTRUMENTS:
        raise NotationError("In a limit, expected no identity matrix over the instruments.")
    if axis is Axis.INSTRUMENTS:
        return whole * Statistic(nodes.Derivative(rows_of(0, first.label), (), None, IS_INSTRUMENT))
    if axis not in BLOCKS:
        return whole
    letters = first.letter, second.letter
    nuisance = replace(whole, node=replace(NUISANCE_PROJECTION, letters=letters))
    return nuisance if axis is Axis.NUISANCE else (whole - nuisance) ** 1


def _place(axis: Axis, end: Slot | str | Label) -> str | Label:
    if axis is Axis.DIAGONAL:
        raise ShapeError(ONLY_BY_ENTRY)
    if not isinstance(end, Slot):
        return end
    return end.label if axis.is_of_rows else end.letter


def contracted(first: Value, second: Value, axis: Axis, slot: Slot) -> Statistic:
    """The product, summed over a slot that both have."""
    both = product([as_statistic(first) ** 1, as_statistic(second) ** 1])
    if axis.is_of_rows:
        return enclosed(both, nodes.RowSum(slot.label, both.node))
    return both**1


def moved(value: Value, axis: Axis, old: Slot, new: Slot | str | Label) -> Value:
    """The value with another slot, or with an author's own index, in the place of a slot."""
    if not isinstance(value, Statistic) and value == 0:
        return value
    return contracted(value, kronecker(axis, old, new), axis, old)


def into_slot(value: Value, axis: Axis, index: str | Label, slot: Slot) -> Statistic:
    """The vector that has this entry at the index."""
    both = product([as_statistic(value) ** 1, kronecker(axis, index, slot)])
    return enclosed(both, nodes.RowSum(index, both.node)) if isinstance(index, Label) else both**1


def transposed(value: Value, shape: Shape) -> tuple[Value, Shape]:
    if shape.rank < 2:
        return value, shape._replace(is_row=shape.is_column)
    if not shape.is_identity:
        rows, columns = shape.axes
        value = moved(value, rows, ROW, INNER)
        value = moved(moved(value, columns, COLUMN, ROW), rows, INNER, COLUMN)
    return value, Shape(shape.axes[::-1])


def product_shape(left: Shape, right: Shape) -> tuple[Shape, Shape, Shape]:
    """The shapes of two factors, with a gradient turned if it must be, and of their product."""
    if not left.rank or not right.rank:
        return left, right, left if left.rank else right
    if Axis.DIAGONAL in left.axes + right.axes:
        raise ShapeError(ONLY_BY_ENTRY)
    if left.is_identity or right.is_identity:
        return left, right, right if left.is_identity else left
    if left.is_column and not right.is_row:
        if left.may_turn and right.may_turn:
            pass  # their inner or their outer product
        elif left.may_turn:
            left = left._replace(is_row=True)
        elif right.may_turn and right.rank == 1:
            right = right._replace(is_row=True)
    elif not left.is_column and right.is_row and right.may_turn:
        right = right._replace(is_row=False)
    if left.is_column and right.is_row:
        return left, right, Shape(left.axes + right.axes)
    if left.is_column or right.is_row:
        raise ShapeError(f"A {left} cannot be multiplied by a {right}. Is a transpose missing?")
    if left.axes[-1] is not right.axes[0]:
        raise ShapeError(
            f"A {left} over the {left.axes[-1].value} cannot be multiplied by a {right} over the "
            f"{right.axes[0].value}. Is a transpose missing?"
        )
    axes = left.axes[:-1] + right.axes[1:]
    return left, right, Shape(axes, is_row=left.is_row and len(axes) == 1)


def multiplied(first: Value, left: Shape, second: Value, right: Shape) -> Value:
    """The product of two values whose shapes fit."""
    if not left.rank or not right.rank or left.is_identity or right.is_identity:
        return first * second
    if left.is_column:
        return first**1 * moved(second, right.axes[0], ROW, COLUMN)
    axis = right.axes[0]
    match left.rank, right.rank:
        case 1, 1:
            return contracted(first, second, axis, ROW)
        case 1, 2:
            return moved(contracted(first, second, axis, ROW), right.axes[1], COLUMN, ROW)
        case 2, 1:
            return contracted(first, moved(second, axis, ROW, COLUMN), axis, COLUMN)
    inner = moved(first, axis, COLUMN, INNER), moved(second, axis, ROW, INNER)
    return contracted(*inner, axis, INNER)


def sum_shape(shapes: list[Shape]) -> Shape:
    """The shape that terms share."""
    first = min(shapes, key=lambda x: (x.is_identity, x.may_turn))
    for other in shapes:
        is_square = first.rank == 2 and first.axes[0] is first.axes[1]
        is_alike = other.axes == first.axes and (other.is_row == first.is_row or other.may_turn)
        if not (is_alike or (other.is_identity and is_square)):
            over = f" over the {first.axes[0].value}" if str(first) == str(other) else ""
            raise ShapeError(f"A {first}{over} and a {other} cannot be added or equal.")
    return first
