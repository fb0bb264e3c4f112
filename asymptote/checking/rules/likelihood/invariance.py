"""Whether a claim about a restriction may be judged in the coordinates in which R is c [I 0].

Any R of full rank has that form after a linear change of the parameter and of the restrictions. So
the claim must be one that such changes leave alone. That is so if each summed pair joins an upper
index (of a point, an inverse or R's rows) to a lower one (of a derivative or R's columns) of the
same space, and if terms that are added agree. R i^{-1} R' passes, and R R' does not.
"""

from collections.abc import Hashable, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.kinds import ESTIMATING, INTEREST
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import tensor
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import COLUMN, NUISANCE_PROJECTION, ROW, Axis, Shape


@dataclass(frozen=True)
class ToRestrictions(nodes.Identity):
    """A Kronecker delta, with one index over the restrictions and then one over the parameters."""

    # Of the matrix, in a regression. No one change of coordinates simplifies two matrices.
    matrix: str = ""


@dataclass(frozen=True)
class RestrictedCoordinate(nodes.Coordinate):
    """The point within a smooth restriction, in coordinates in which the null is flat."""


def to_restrictions(matrix: str = "") -> Reading:
    letters = ROW.letter, COLUMN.letter
    unit = tensor(ToRestrictions(letters, matrix), letters, None)
    return Reading(unit, Shape((Axis.PARAMETERS,) * 2))


class _IndexType(NamedTuple):
    """A `space` other than these two is an unknown: a constant vector may be of any type."""

    space: Hashable
    is_upper: bool = True

    @property
    def dual(self) -> "_IndexType":
        return _IndexType(self.space, not self.is_upper)


_POINT, _RESTRICTION = _IndexType("parameters"), _IndexType("restrictions")


class _IndexTypes:
    """Finds the type of each index in a tree, and notes whether any two that must agree do not."""

    def __init__(self, arrays: Set[str]) -> None:
        """The `arrays` are functions that are taken at the target alone, so are any tensors."""
        self.agree, self._arrays = True, arrays
        self._solved: dict[Hashable, _IndexType] = {}

    def _resolved(self, index: _IndexType) -> _IndexType:
        while known := self._solved.get(index.space):
            index = known if index.is_upper else known.dual
        return index

    def equate(self, first: _IndexType, second: _IndexType) -> None:
        first, second = self._resolved(first), self._resolved(second)
        if isinstance(first.space, str):
            first, second = second, first
        if isinstance(first.space, str) or first.space == second.space:
            self.agree &= first == second
        else:
            self._solved[first.space] = second if first.is_upper else second.dual

    def of(self, node: nodes.Node) -> dict[str, _IndexType]:
        """The types of its free indices."""
        if (fit := nodes.point_of(node)) and fit.adjustment:
            for index in self.of(fit.adjustment.node).values():
                if fit.formula:
                    self.equate(index, _POINT)
        free: dict[str, _IndexType] = {}
        for letter, index in self._indices(node):
            if letter not in free:
                free[letter] = index
            elif isinstance(node, nodes.Sum):
                self.equate(free[letter], index)
            else:
                self.equate(free.pop(letter), index.dual)
        return free

    def _indices(self, node: nodes.Node) -> list[tuple[str, _IndexType]]:
        match node:
            case ToRestrictions():
                types = [_RESTRICTION, _POINT.dual]
            case nodes.Identity():
                types = [unknown := _IndexType(object()), unknown.dual]
            case nodes.Derivative(function="variance"):
                # The axis of a regression's σ², which no change of the coefficients moves.
                types = [_IndexType(object()) for _ in node.letters]
            case nodes.ConstantVector():
                types = [_IndexType(("vector", node.name))]
            case nodes.Derivative(function=name) | nodes.SmoothDerivative(name) if (
                name in self._arrays
            ):
                types = [_IndexType((name, len(node.letters)))] * len(node.letters)
            case nodes.Derivative() | nodes.SmoothDerivative():
                types = [_POINT.dual] * len(node.letters)
            case nodes.Inverse() | nodes.Coordinate() | nodes.DrawnPoint():
                types = [_POINT] * len(node.letters)
            case nodes.MatrixInverse():
                inner = self.of(_without_padding(node.body))
                types = [inner.get(x, _IndexType(object())).dual for x in node.axes[::-1]]
            case nodes.LogDet():
                # It changes by a constant, which the general factor c shows.
                self.of(_without_padding(node.body))
                return []
            case _:
                return [pair for child in node.children() for pair in self.of(child).items()]
        return list(zip(node.letters, types, strict=True))


def _without_padding(matrix: nodes.Node) -> nodes.Node:
    """A block may be given a multiple of the nuisance projection, only to have an inverse."""
    if not isinstance(matrix, nodes.Sum) or not matrix.parts:
        return matrix
    *others, last = matrix.parts
    if not others:
        return _without_padding(last)
    arrays = [x for x in last.children() if x.free_letters()]
    is_padding = [getattr(x, "body", None) for x in arrays] == [NUISANCE_PROJECTION.body]
    return nodes.Sum(tuple(others)) if is_padding else matrix


def _within_norm(node: nodes.Node) -> nodes.Node:
    """The v of a multiple of a power of v'v, which has the same order in all coordinates."""
    arrays = [x for x in node.children() if any(hasattr(y, "letters") for y in nodes.walk(x))]
    if isinstance(node, nodes.Product) and len(arrays) == 2 and arrays[0] == arrays[1]:
        return arrays[0]
    others = [x for x in node.children() if x not in arrays]
    is_plain_sum = isinstance(node, nodes.Sum) and not any(Statistic(x).normal_form for x in others)
    if len(arrays) == 1 and (is_plain_sum or isinstance(node, nodes.Product | nodes.Power)):
        return _within_norm(arrays[0])
    return node


def depends_on_coordinates(statistic: Statistic, restrictions: int | None) -> bool:
    """Whether it has a restriction, and might be zero for c [I 0] though not for another R."""
    parts = list(nodes.every_node(statistic.node))
    if not (matrices := {x.matrix for x in parts if isinstance(x, ToRestrictions)}):
        return False
    if len(matrices) > 1 or {x.position for x in parts if isinstance(x, nodes.Unit)} - {INTEREST}:
        return True
    if restrictions == 1:  # a rotation is then enough, and that changes no sum
        return False
    names = [(getattr(x, "function", getattr(x, "name", None)), nodes.point_of(x)) for x in parts]
    types = _IndexTypes({x for x, _ in names if x} - {ESTIMATING, *(x for x, at in names if at)})
    types.of(_within_norm(statistic.node))
    return not types.agree


def with_curved_null(statistic: Statistic) -> Statistic | None:
    """The null of a smooth g is curved, which moves the restricted fit by O(1/n) from the flat one.

    This is the statistic with such a move. It is None if that would change nothing.
    """

    def moved(node: nodes.Node) -> nodes.Node:
        if type(node) is nodes.Coordinate and node.at and node.at.restricted:
            shift = nodes.Scalar(1 / n), nodes.ConstantVector("bend", node.letters)
            return nodes.Sum((node, nodes.Product(shift)))
        return node.with_children(moved)

    if not any(isinstance(x, RestrictedCoordinate) for x in nodes.walk(statistic.node)):
        return None
    node = moved(statistic.node)
    return None if node == statistic.node else replace(statistic, node=node)
