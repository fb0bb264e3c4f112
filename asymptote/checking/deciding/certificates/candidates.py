"""What a difference may be made of. Each candidate is non-negative by the way that it is built."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations, product
from typing import Any

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.kinds import rows_of
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.certificates.assumed import Assumed, Certificate
from asymptote.checking.deciding.certificates.products import (
    ONE,
    Array,
    OpenIndex,
    identity,
    indices_of,
    joined,
    minus,
    monomials,
    outline,
    terms_of,
    times,
)
from asymptote.checking.deciding.certificates.squares import (
    MEANS,
    VARIANCE,
    Square,
    inverted,
    mirrored,
    squares_in,
)
from asymptote.checking.reading.row_sums import unwrapped
from asymptote.checking.reading.shapes import ROW
from asymptote.checking.rules.estimators.optima import Supremum

_MOST_SQUARES = 14
_HALF = Fraction(1, 2)
_RESPONSE = Array(nodes.Derivative(rows_of(0, ROW.label), (), None, "response"), (ROW.label,))


@dataclass(frozen=True)
class Candidates:
    """`certificate` proves the sign of a part. Arrays of one `signature` seem to be equal."""

    assumed: Assumed
    certificate: Callable[..., Certificate | None]
    signature: Callable[[Array], Hashable]

    def stages(self, goal: Array, is_strict: bool) -> Iterator[list[Certificate]]:
        """The plainest first."""

        def certified(squares: Iterable[Square], is_design: bool = False) -> list[Certificate]:
            return [
                Certificate(
                    x.value(goal.axes), x.words, is_strict and self._is_definite(x, is_design)
                )
                for x in squares
            ]

        assumed, terms = self.assumed, monomials(goal, multiplied_out=True)
        one = [Certificate(ONE, "a positive number", True)] * (not goal.axes)
        yield [
            *assumed.optima(assumed.definitions if assumed.bounds else goal.node),
            *assumed.informations(goal),
            *one,
        ]
        parts = [
            Array(nodes.Power(x, y) if y > 1 else x) for z in terms for x, y in z.powers.items()
        ]
        parts = [x.matrix for x in terms] if goal.axes else parts
        own = self._signed(x for part in dict.fromkeys(parts) for x in squares_in(part))
        designs = self._signed(assumed.designs(goal.node)) if goal.node.free_letters() else []
        yield [*certified(own), *certified(designs, True), *self._convex(goal)]
        hats = [*map(_hat_matrix, assumed.designs(goal.node))]
        squares = [*own, *designs, *_companions(goal, own, hats)]
        if assumed.rows and any(x.is_variance for x in own):
            squares += [*_estimators(squares)]
        squares = self._signed(squares)
        yield [*certified(squares), *self._reweighted(goal)]
        yield [*_of_pairs(squares[:_MOST_SQUARES], goal)]
        yield certified(y for x, hat in product(squares, hats) for y in _shrunk(x, hat, goal))

    def _signed(self, squares: Iterable[Square]) -> list[Square]:
        """The distinct ones whose weight, or minus that, is shown to be non-negative."""
        found: dict[Hashable, Square] = {}
        for square in squares:
            weight = square.weight
            for own in [square, replace(square, weight=weight.scaled(-1))] if weight else [square]:
                if not own.weight or self.certificate(own.middle):
                    arrays = filter(None, (own.root, own.weight))
                    found.setdefault((own.form, *map(self.signature, arrays)), own)
                    break
        return list(found.values())

    def _is_definite(self, square: Square, is_design: bool = False) -> bool:
        """Its root must have full rank, as a design, a unit vector and an inverse have."""
        terms = terms_of(square.root)
        factors = [x.node for term in terms for x in term.factors]
        units = sum(isinstance(x, nodes.Unit) for x in factors)
        inverses = sum(bool(inverted(x)) and self.assumed.is_invertible(x) for x in factors)
        is_chain = [x.coefficient.is_number for x in terms] == [True] and square.inner == 1
        is_chain &= units + inverses == len(factors) and units + len(square.root.axes) == 2
        is_chain &= all(len({*x.ends}) == 1 for x in terms if not factors)
        if square.mean or self.assumed.is_padded or not (is_design or is_chain):
            return False
        return not square.weight or bool(self.certificate(square.middle, True))

    def _reweighted(self, goal: Array) -> Iterator[Certificate]:
        """a'Va - a'Wa is a square, if V - W has a certificate."""
        terms = terms_of(goal, multiplied_out=True)
        found = [x for term in terms[:3] for x in [*mirrored(term)][:1]]
        some = next((x.weight for x in found if x.weight), None)
        kinds = {(outline(x.root.node), x.is_matrix, x.form) for x in found}
        if some and len(found) == len(terms) == 2 and len(kinds) == 1 and not found[0].is_bare:
            weights = [x.weight.named(some.axes) if x.weight else ONE for x in found]
            total = nodes.Sum(tuple(map(times, (x.coefficient for x in terms), weights)))
            square = replace(found[0], weight=some._replace(node=total))
            if inner := self.certificate(square.middle):
                words = f"a square whose weight is {inner.words}"
                yield Certificate(square.value(goal.axes), words, self._is_definite(square))

    def _convex(self, goal: Array) -> Iterator[Certificate]:
        """The gap to a tangent; and Jensen's, for each mean of a convex or concave function."""
        for part in () if goal.axes else dict.fromkeys(nodes.walk(goal.node)):
            is_mean = isinstance(part, MEANS) and len(part.parts) == 1
            inner: Any = unwrapped(part.children()[0]) if is_mean else part
            if isinstance(inner, nodes.Function):
                sign = 1 if inner.name == "exp" else -1
            elif is_mean and isinstance(inner, nodes.Power):
                is_even = inner.exponent > 0 and inner.exponent % 2 == 0
                sign = -1 if 0 < inner.exponent < 1 else 1
                if not (is_even or self.certificate(Array(inner.body))):
                    continue
            else:
                continue
            if not isinstance(part, MEANS):
                gap = minus(times(sign, minus(inner, inner.body)), ONE)
                yield Certificate(gap, f"the gap between {inner.name} and its tangent")
                continue
            centre = replace(part, parts=(inner.body,))
            gaps = [times(sign, minus(part, replace(inner, body=centre)))]
            gaps += [minus(nodes.Function("log", part), centre)] * (
                getattr(inner, "name", 0) == "exp"
            )
            yield from (Certificate(x, "Jensen's gap for a convex function") for x in gaps)


def _hat_matrix(design: Square) -> Array:
    """The symmetric one."""
    inverse = nodes.MatrixInverse(design.value(("r", "s")), ("r", "s"), ("r", "s"))
    rows, columns = (OpenIndex(True), OpenIndex(True)), (OpenIndex(False), OpenIndex(False))
    factors = [Array(inverse, ("r", "s")).at(*columns), *map(design.root.at, columns, rows)]
    if weight := design.weight:
        factors += map(weight._replace(node=nodes.Power(weight.node, _HALF)).at, rows)
    return joined(factors, rows)


def _companions(goal: Array, squares: Sequence[Square], hats: list[Array]) -> Iterator[Square]:
    """The identity, the hat matrix and the inverses, or rows of those; ones; and means."""
    if goal.axes:
        outer, inner = goal.places()
        roots = [joined([identity(outer, inner)], [outer, inner]), goal]  # a projection's root
        parts = dict.fromkeys(x for x in nodes.walk(goal.node) if inverted(x))
        inverses = [
            Array(x, (*sorted(x.free_letters()),)) for x in parts if len(x.free_letters()) == 2
        ]
        roots += hats if outer.is_of_rows else inverses
    else:
        row, labels = OpenIndex(True), indices_of(goal.node)
        roots = [joined([identity(x, row)], [row]) for x in labels]
        roots += [joined([hat.at(x, row)], [row]) for x in labels for hat in hats]
    yield from (Square(x, 1) for x in roots)
    for square in squares:
        if all(x.is_of_rows for x in square.root.places()) and not square.is_matrix:
            yield replace(square, root=Array(ONE, square.root.axes))
        if square.mean and not square.weight:
            mean = replace(square.mean, parts=(square.root.node,))
            yield Square(square.root._replace(node=mean), square.inner)
            yield replace(square, mean=replace(mean, parts=(ONE, ONE)))


def _estimators(squares: Sequence[Square]) -> Iterator[Square]:
    """A sum of squares AA' over the rows may be the variance of Ay."""
    for square in squares:
        places = square.root.places()
        if square.inner == 1 and places[-1].is_of_rows and not square.mean:
            factors = [square.root.at(*places), _RESPONSE.at(places[-1])]
            yield Square(joined(factors, places[:-1]), 0, mean=VARIANCE)


def _shrunk(square: Square, hat: Array, goal: Array) -> Iterator[Square]:
    """With each row weighted by h_i, 1 - h_i or both. Those are squares, as H and I - H are."""
    places = square.root.places()[square.outer :]
    rows = [x for x in places if x.is_of_rows] or indices_of(goal.node)[: not goal.axes]
    for row in rows[: not (square.is_matrix or square.is_variance)]:
        leverage, rest = (
            hat._replace(node=x).at(row, row) for x in (hat.node, minus(ONE, hat.node))
        )
        own = [square.weight.at(*places)] if square.weight else []
        for factors in [leverage], [rest], [leverage, rest]:
            yield replace(square, weight=joined(own + factors, places))


def _of_pairs(squares: Sequence[Square], goal: Array) -> Iterator[Certificate]:
    """The squares of a - b and a + b; and that of a - λb, with the λ that makes it least."""
    for pair in combinations(squares, 2):
        for first, second in (pair, pair[::-1]) if pair[0].form == pair[1].form else ():
            other, axes, words = replace(first, root=second.root), goal.axes, first.words
            own, others, both = (
                first.value(axes),
                other.value(axes),
                first.product(other.root, axes),
            )
            twice, total = (
                nodes.Sum((both, Array(both, axes[::-1]).named(axes))),
                nodes.Sum((own, others)),
            )
            if first is pair[0] or first.weight != second.weight:
                yield Certificate(minus(total, twice), f"{words} of a difference")
                yield Certificate(nodes.Sum((total, twice)), f"{words} of a sum")
                if not axes:
                    gap = minus(times(own, others), times(both, both))
                    yield Certificate(gap, "the determinant of a 2 by 2 Gram matrix")
            size = nodes.Power(other.product(other.root, None), Fraction(-1))
            slope = times(first.product(other.root, None), size)
            gap = minus(nodes.Sum((own, times(slope, slope, others))), times(slope, twice))
            yield Certificate(gap, f"{words} of the residual from a projection")


def without_suprema(whole: Node) -> tuple[Node, list[Certificate]]:
    """Each is a new symbol, of which all that is known is that no value is above it."""
    symbols: dict[Supremum, Node] = {}

    def replaced(node: Node) -> Node:
        if isinstance(node, Supremum):
            return symbols.setdefault(node, nodes.Scalar(sp.Symbol(f"sup{len(symbols)}")))
        return node.with_children(replaced) if type(node) in (nodes.Sum, nodes.Product) else node

    node, gaps = replaced(whole), []
    for supremum, symbol in symbols.items():
        for value in supremum.parts + supremum.known:
            below = [value, times(0)]
            match unwrapped(value):  # ±f ≤ |f|
                case nodes.Power(body, power) if power == _HALF:
                    match unwrapped(body):
                        case nodes.Product((a, b)) if a == b and not a.free_letters():
                            below += [a, times(-1, a)]
            gaps += [Certificate(minus(symbol, x), "the gap to a supremum") for x in below]
    return node, gaps
