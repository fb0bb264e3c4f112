"""The derivative of a definition with respect to a point that it holds."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import count

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN, Fit, rows_of
from asymptote.calculus.language.statistic import Statistic, product
from asymptote.calculus.language.tensors import delta
from asymptote.calculus.nodes import Node, Product, Sum

_MINUS = nodes.Scalar(sp.S.NegativeOne)


def gradient(statistic: Statistic, letter: str, point: Fit = UNKNOWN) -> Statistic:
    """The derivative along the index `letter`, wherever the point stands; all else is fixed.

    The truth is fixed too, but a sample drawn at the point moves with it, and so does a point
    whose formula holds it. To differentiate at the target, do so at `UNKNOWN`, and then put the
    target in its place with `nodes.at_root`.
    """
    used = {x for node in nodes.every_node(statistic.node) for x in getattr(node, "letters", ())}
    spare = _spare_letters(statistic.node)
    along = next(spare) if letter in used else letter
    node = _Differentiation(point, along, spare).of(statistic.node)
    if node is None:
        node = Product((nodes.Scalar(sp.S.Zero), statistic.node, nodes.Unit(0, (along,))))
    found = Statistic(Sum((node,)), statistic.population, statistic.free | {along})
    return found if along == letter else product([found, delta(along + letter)]) ** 1


def variation(
    node: Node, slope: Callable[[Node], Node | None], constants: Collection[Node] = ()
) -> Node | None:
    """The derivative by a scalar, given the `slope` of each part that moves by itself."""
    return _Variation(slope, constants, _spare_letters(node)).of(node)


def _spare_letters(node: Node) -> Iterator[str]:
    used = {x for part in nodes.every_node(node) for x in getattr(part, "letters", ())}
    return (x for number in count() if (x := f"D00{number}") not in used)


class _Differentiation:
    """Each method gives None for a derivative that is zero."""

    def __init__(self, point: Fit, along: str, spare: Iterator[str]) -> None:
        self._point, self._along, self._spare = point, along, spare

    def of(self, node: Node) -> Node | None:
        summands = [x for x in (self._through_point(node), self._through_parts(node)) if x]
        return _total(summands)

    def _through_point(self, node: Node) -> Node | None:
        """The chain rule, for the point at which the node itself stands."""
        at = nodes.point_of(node)
        if at == self._point:
            return self._by_own_point(node, self._along)
        if at is None or not at.adjustment:
            return None
        if not (at.formula or at.held_at) and self._point == UNKNOWN:
            return None  # there it is the fit's own unknown
        if (motion := self.of(at.adjustment.node)) is None:
            return None
        letter = next(self._spare)
        return Product((self._by_own_point(node, letter), self._of_point(at, motion, letter)))

    def _of_point(self, at: Fit, motion: Node, letter: str) -> Node:
        """How a point moves, given the motion of its formula or of the point that it is held at.

        A restricted fit keeps the nuisance score at zero. So with H its Hessian and T the inverse
        of the nuisance block, it moves by (1 - T H) times that motion.
        """
        if not (given := at.formula or at.held_at):
            return self._of_adjusted_fit(at, motion, letter)
        follows: Node = nodes.Identity((given.letter, letter))
        if at.held_at:
            inner = next(self._spare)
            inverse = nodes.Inverse(at.rows, (letter, inner), at, True, True)
            hessian = nodes.Derivative(at.rows, (inner, given.letter), at)
            follows = Sum((follows, Product((_MINUS, inverse, hessian))))
        return Product((motion, follows))

    def _of_adjusted_fit(self, at: Fit, motion: Node, letter: str) -> Node:
        """The score plus the adjustment stays zero. With J its Jacobian, the fit moves by -J^-1
        times the motion of the adjustment."""
        assert at.adjustment
        row, column = at.adjustment.letter, next(self._spare)
        score = nodes.Derivative(at.rows, (row,), UNKNOWN, at.function)
        whole: Node = Sum((score, at.adjustment.node))
        if isinstance(equation := at.adjustment.node, nodes.RootEquation):
            whole = Sum(equation.parts[::2])
        jacobian = _Differentiation(UNKNOWN, column, self._spare).of(whole)
        assert jacobian
        inverse = nodes.MatrixInverse(jacobian, (row, column), (letter, row))
        return nodes.at_root(Product((_MINUS, inverse, motion)), at)

    def _by_own_point(self, node: Node, letter: str) -> Node:
        match node:
            case nodes.Coordinate(_, letters):
                return nodes.Identity((*letters, letter))
            case nodes.Inverse(rows, _, at, _, _, function):
                row, column = next(self._spare), next(self._spare)
                change = nodes.Derivative(rows, (row, column, letter), at, function)
                return self._of_inverse(node, change, row, column)
            case nodes.ModelCumulant(parts, sample, at):
                # The law moves too, which adds the sample's score to the cumulant.
                score = nodes.Derivative(rows_of(sample), (letter,), at)
                return replace(node, parts=(*parts, score))
        assert isinstance(node, nodes.Derivative | nodes.SmoothDerivative)
        return replace(node, letters=(*node.letters, letter))

    def _through_parts(self, node: Node) -> Node | None:
        if isinstance(node, nodes.LogMarginal | nodes.PosteriorAverage):
            return self._of_integral(node)
        parts = node.children()
        changes = [self.of(part) for part in parts]
        if not any(changes):
            return None
        if isinstance(node, Sum):
            return _total([change for change in changes if change])
        if slopes := getattr(node, "slopes", None):  # any function of several scalars
            return _total([Product((x, y)) for x, y in zip(slopes(), changes, strict=False) if y])
        if isinstance(node, nodes.OfParts):  # linear in each of its parts
            ways = ((*parts[:k], x, *parts[k + 1 :]) for k, x in enumerate(changes) if x)
            return _total([replace(node, parts=way) for way in ways])
        if isinstance(node, nodes.SignedRoot):  # a sign has no slope
            half = nodes.Scalar(sp.S.Half), nodes.Power(node, Fraction(-1))
            return changes[0] and Product((*half, changes[0]))
        (change,) = filter(None, changes)
        match node:
            case nodes.Power(body, exponent):
                factor = nodes.Scalar(sp.Rational(exponent))
                return Product((factor, nodes.Power(body, exponent - 1), change))
            case nodes.Function(name, body):
                return Product((node if name == "exp" else nodes.Power(body, Fraction(-1)), change))
            case nodes.MatrixInverse(axes=axes):
                return self._of_inverse(node, change, *axes)
            case nodes.LogDet(body, axes, nuisance):
                return Product((nodes.MatrixInverse(body, axes, axes[::-1], nuisance), change))
        return node.with_children(lambda _: change)  # a sum over rows, or an average

    def _of_integral(self, node: nodes.LogMarginal | nodes.PosteriorAverage) -> Node | None:
        """A change in a posterior's log density acts on a mean through their covariance."""
        if isinstance(node, nodes.LogMarginal):
            change = self.of(node.body)
            return change and nodes.averaged(node, change)
        summands = [self.of(node.body)]
        if of_density := self.of(node.marginal.body):
            summands.append(Product((Sum((node.body, Product((_MINUS, node)))), of_density)))
        change = _total([x for x in summands if x])
        return change and nodes.averaged(node.marginal, change)

    def _of_inverse(
        self, inverse: nodes.Inverse | nodes.MatrixInverse, change: Node, row: str, column: str
    ) -> Node:
        """d(S^-1) = -S^-1 dS S^-1. The letters of S may be among those of its inverse."""
        first, last = next(self._spare), next(self._spare)
        left, right = (replace(inverse, letters=x) for x in ((first, row), (column, last)))
        ends = map(nodes.Identity, zip((first, last), inverse.letters, strict=True))
        return Product((_MINUS, Product((left, change, right)), *ends))


class _Variation(_Differentiation):
    def __init__(
        self,
        slope: Callable[[Node], Node | None],
        constants: Collection[Node],
        spare: Iterator[str],
    ) -> None:
        self._slope, self._constants, self._spare = slope, constants, spare

    def of(self, node: Node) -> Node | None:
        return None if node in self._constants else super().of(node)

    def _through_point(self, node: Node) -> Node | None:
        return self._slope(node)


def _total(summands: list[Node]) -> Node | None:
    return Sum(tuple(summands)) if len(summands) > 1 else next(iter(summands), None)
