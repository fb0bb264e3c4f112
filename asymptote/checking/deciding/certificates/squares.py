"""Squares in the wide sense: a'Wa, Σ w_i a_i a_i', E(aa') and var(a), and those that a claim holds.

Finding one is guesswork. But its value is built from the root a alone, so it is non-negative
whenever the weight is, whether or not it is the term that suggested it.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations
from typing import Any

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import rows_of
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.certificates.products import (
    ONE,
    Array,
    Index,
    IndexedFactor,
    IndexedProduct,
    OpenIndex,
    identity,
    indices_of,
    joined,
    outline,
    terms_of,
    times,
)
from asymptote.checking.reading.shapes import COLUMN, ROW

MEANS = nodes.Cumulant | nodes.ModelCumulant
VARIANCE = nodes.Cumulant((ONE, ONE), frozenset([0]))
_SCORE = Array(nodes.Derivative(rows_of(0), ("r",), None), ("r",))
_DEEPEST = 4


@dataclass(frozen=True)
class Square:
    """The last `inner` axes of the root are summed. One before them makes the square a matrix.

    The weight has those axes too; if it `is_matrix`, then a twin of the first one before them.
    The `mean` is an expectation, or a covariance with no weight, whose parts are to be filled in.
    """

    root: Array
    inner: int
    weight: Array | None = None
    is_matrix: bool = False
    mean: Any = None

    @property
    def outer(self) -> int:
        return len(self.root.axes) - self.inner

    @property
    def form(self) -> Hashable:
        """Two roots can be added or multiplied if this is the same."""
        kinds = (isinstance(x, Label) for x in self.root.axes)
        return *kinds, self.inner, self.mean

    @property
    def middle(self) -> Array:
        """The weight, for one value of the indices that it shares with both roots."""
        node, axes = self.weight or Array(ONE)
        return Array(node, axes[: 2 * self.is_matrix])

    @property
    def is_variance(self) -> bool:
        return bool(self.mean and self.mean.parts[1:])

    @property
    def is_bare(self) -> bool:
        """Whether the root is 1 or the identity, so that the square is just its weight."""
        return [x.factors for x in terms_of(self.root)] == [[]] and len(self.root.axes) != 1

    @property
    def words(self) -> str:
        if self.mean:
            return "a variance" if self.is_variance else "a mean square"
        own = "Gram matrix" if self.outer else "sum of squares" if self.inner else "square"
        return f"a weighted {own}" if self.weight else f"a {own}"

    def product(self, other: Array, axes: tuple[Index, ...] | None) -> Node:
        """The inner product of its root with another; or with no `axes`, the trace of that."""
        left, outer = self.root.places(), self.outer
        apart = [*range(outer * (axes is not None)), *[outer] * self.is_matrix]
        right = [OpenIndex(x.is_of_rows) if k in apart else x for k, x in enumerate(left)]
        first, ends = [self.root.at(*left)], left[:outer] + right[:outer] if axes else []
        if self.weight:
            first.append(self.weight.at(*right[outer : outer + self.is_matrix], *left[outer:]))
        factors = [*first, other.at(*right)]
        if not self.is_variance:
            found = joined(factors, ends, axes or ()).node
            return replace(self.mean, parts=(found,)) if self.mean else found
        every = list(dict.fromkeys(left + right))
        names = dict(zip(every, joined(factors, every).axes, strict=True))
        halves = (first, left), (factors[-1:], right)
        parts = tuple(joined(x, y, [names[z] for z in y]).node for x, y in halves)
        kept = [x for x in every if x.is_of_rows or x in ends]
        covariance = Array(replace(self.mean, parts=parts), tuple(names[x] for x in kept))
        return joined([covariance.at(*kept)], ends, axes or ()).node

    def value(self, axes: tuple[Index, ...]) -> Node:
        return self.product(self.root, axes)


def inverted(node: Node) -> Array | None:
    """The matrix whose inverse it is, up to its sign."""
    if isinstance(node, nodes.MatrixInverse):
        return Array(node.body, node.axes)
    if isinstance(node, nodes.Inverse) and not node.function and (node.observed or not node.at):
        hessian: Node = nodes.Derivative(node.rows, ("r", "s"), node.at)
        over = frozenset(x.sample for x in node.rows)
        mean = times(-1, nodes.Cumulant((hessian,), over))
        return Array(hessian if node.observed else mean, ("r", "s"))
    if getattr(node, "operation", None) == -1:
        return Array(node.children()[0], (ROW.label, COLUMN.label))
    return None


def squares_in(array: Array, depth: int = 0) -> Iterator[Square]:
    """Each way to write one of its terms as a square, if signs and scalar factors are ignored."""
    for term in terms_of(array, multiplied_out=True) if depth < _DEEPEST else ():
        for square in mirrored(term):
            yield square
            yield from _opened(square, depth + 1)


def _halved(factors: list[IndexedFactor]) -> Iterator[IndexedFactor]:
    for node, ends in factors:
        if isinstance(node, nodes.Power) and node.exponent > 0 and node.exponent % 2 == 0:
            half = node.body if node.exponent == 2 else nodes.Power(node.body, node.exponent / 2)
            yield from (IndexedFactor(half, ends), IndexedFactor(half, ends))
        else:
            yield IndexedFactor(node, ends)


def mirrored(term: IndexedProduct) -> Iterator[Square]:
    """A matrix is peeled from its two ends, and a scalar from any two factors that are alike."""
    factors = [*_halved(term.factors)]
    if term.ends:
        outer = OpenIndex(term.ends[0].is_of_rows)
        yield from _peeled([identity(outer, term.ends[0])], factors, [term.ends], [outer])
        return
    for first, second in sorted(combinations(factors, 2), key=lambda x: len(x[0].places)):
        if (pairs := _paired(first, second)) is not None:
            rest = [x for x in factors if x is not first and x is not second]
            if found := list(_peeled([first], rest, pairs, [])):
                yield from found
                return
    rows = [*dict.fromkeys(y for x in factors for y in x.places if y.is_of_rows)]
    yield from _peeled([], factors, [(x, x) for x in rows], [])


def _paired(first: IndexedFactor, second: IndexedFactor, *known: Any) -> list[Any] | None:
    """The places that mirror each other if the factors do, apart from the two that are known."""
    if first is second or outline(first.node) != outline(second.node):
        return None
    left, right = ([y for y in x.places if y not in known] for x in (first, second))
    is_alike = [x.is_of_rows for x in left] == [x.is_of_rows for x in right]
    fixed = [[y for y in x.ends.values() if isinstance(y, Label)] for x in (first, second)]
    return list(zip(left, right, strict=True)) if is_alike and fixed[0] == fixed[1] else None


def _peeled(
    root: list[IndexedFactor], rest: list[IndexedFactor], pairs: list[Any], outer: list[OpenIndex]
) -> Iterator[Square]:
    """What is left between the two halves is the weight."""
    for pair in [x for x in pairs if x[0] is not x[1]]:
        for first in (x for x in rest if pair[0] in x.places and pair[1] not in x.places):
            for second in (x for x in rest if pair[1] in x.places and pair[0] not in x.places):
                if (new := _paired(first, second, *pair)) is not None:
                    others = [x for x in rest if x is not first and x is not second]
                    left = [*dict.fromkeys([x for x in pairs if x != pair] + new)]
                    yield from _peeled([*root, first], others, left, outer)
                    return
    for first, second in combinations(rest, 2):
        is_inner = len(first.places) == 1 and (first.places[0],) * 2 in pairs
        if is_inner and _paired(first, second) == [(first.places[0],) * 2]:
            others = [x for x in rest if x is not first and x is not second]
            yield from _peeled([*root, first], others, pairs, outer)
            return
    used = {y for x in rest for y in x.places}
    split = [x for x in pairs if x[0] is not x[1] and used & {*x}]
    inner = list(dict.fromkeys(x for x, _ in split + pairs))
    twins = [x for _, x in split]
    if len(split) < 2 and not {*twins} & {*inner}:
        weight = joined(rest, twins + inner) if any(x.node is not ONE for x in rest) else None
        yield Square(joined(root, outer + inner), len(inner), weight, bool(split))


def _opened(square: Square, depth: int) -> Iterator[Square]:
    """If the weight is a square itself, so is the whole. An inverse K of G is that of KGK."""
    if not square.weight:
        return
    places = square.root.places()
    outer, inner = places[: square.outer], places[square.outer :]
    link = inner[: square.is_matrix]
    twin = [OpenIndex(x.is_of_rows) for x in link]
    weight = square.weight.at(*twin, *inner)
    axes = square.middle.axes
    # The rows that the weight shares with the root are plain observations within it.
    shared = dict(zip(square.weight.axes[len(axes) :], inner[len(link) :], strict=True))
    terms = terms_of(square.middle)
    if len(terms) != 1 or len(terms[0].factors) != 1:
        return
    (factor,), before = terms[0].factors, [square.root.at(*places)]
    if isinstance(factor.node, nodes.Power) and factor.node.exponent == -1 and not link:
        reciprocal = square.weight._replace(node=nodes.Power(square.weight.node, Fraction(-1)))
        yield replace(square, root=joined([*before, weight], places), weight=reciprocal)
    if body := inverted(factor.node):
        found, before, link = squares_in(body, depth), [*before, weight], twin
    else:
        found = _of_mean(factor, terms[0].ends, depth)
    for own in found:
        if own.outer != len(link):
            continue
        new = own.root.places()[own.outer :]
        node, ends = own.root.at(*link, *new)
        root = IndexedFactor(node, {a: shared.get(b, b) for a, b in ends.items()})
        if not (shared and own.weight):
            whole = joined([*before, root], outer + new + [*shared.values()])
            yield replace(own, root=whole, inner=own.inner + len(shared))


def _of_mean(factor: IndexedFactor, ends: tuple[OpenIndex, ...], depth: int) -> Iterator[Square]:
    node = factor.node
    if not isinstance(node, MEANS) or len(node.parts) > 2:
        return
    mean = replace(node, parts=(ONE,) * len(node.parts))
    if len(node.parts) == 2:
        traced = sorted(node.parts[0].free_letters() & node.parts[1].free_letters())
        inner: dict[Index, Any] = {x: OpenIndex(False) for x in traced}
        for part in node.parts[: 1 if ends else 2]:
            own = IndexedFactor(part, {x: (factor.ends | inner)[x] for x in indices_of(part)})
            outer = [x for x in ends if x in own.places][:1]
            if len(outer) * 2 == len(ends):
                yield Square(joined([own], [*outer, *inner.values()]), len(inner), mean=mean)
        return
    for square in squares_in(joined([IndexedFactor(node.parts[0], factor.ends)], ends), depth):
        if (
            square.is_matrix
            and square.inner == 1
            and any(map(is_hessian, nodes.walk(square.middle.node)))
        ):
            # The information may be the variance of the score.
            places = square.root.places()
            factors = [square.root.at(*places), _SCORE.at(places[square.outer])]
            yield Square(joined(factors, places[: square.outer]), 0, mean=VARIANCE)
        elif not square.mean:
            yield replace(square, mean=mean)


def is_hessian(node: Node) -> bool:
    return isinstance(node, nodes.Derivative) and len(node.letters) == 2 and not node.function
