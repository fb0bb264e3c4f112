"""A definition as a sum of products, with no index that only renames another.

In x_i'(X'X)^{-1}x_i the three factors meet at two places. That is all that is needed to see that
the left factor mirrors the right one.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import sympy as sp

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.nodes import Node
from asymptote.limits import remembered

Index: TypeAlias = str | Label
ONE = nodes.Scalar(sp.S.One)
_MOST_TERMS = 16


@dataclass(frozen=True, eq=False)
class OpenIndex:
    """An index that has no name yet."""

    is_of_rows: bool


class IndexedFactor(NamedTuple):
    """`ends` says where each of the node's indices stands. An observation may stand for itself."""

    node: Node
    ends: dict[Index, Any]

    @property
    def places(self) -> list[OpenIndex]:
        return [x for x in self.ends.values() if isinstance(x, OpenIndex)]


class Array(NamedTuple):
    """A scalar, a vector or a matrix. Any other observation in it is the same on all sides."""

    node: Node
    axes: tuple[Index, ...] = ()

    def at(self, *places: Any) -> IndexedFactor:
        ends = {x: x for x in indices_of(self.node)}
        return IndexedFactor(self.node, ends | dict(zip(self.axes, places, strict=True)))

    def places(self) -> list[OpenIndex]:
        return [OpenIndex(isinstance(x, Label)) for x in self.axes]

    def scaled(self, factor: Any) -> "Array":
        return self._replace(node=times(factor, self.node))

    def named(self, axes: Sequence[Index]) -> Node:
        """With other names for its axes."""
        return joined([self.at(*(places := self.places()))], places, axes).node


class IndexedProduct(NamedTuple):
    """The product of the factors, summed over all places but the `ends`."""

    coefficient: sp.Expr
    factors: list[IndexedFactor]
    ends: tuple[OpenIndex, ...]

    @property
    def key(self) -> Any:
        """The same for terms that differ only in how they were bracketed."""
        ends = [*self.ends, *(y for x in self.factors for y in x.ends.values())]
        wiring = (ends.index(x) if isinstance(x, OpenIndex) else x for x in ends)
        return self.coefficient, *(x.node for x in self.factors), *wiring


def indices_of(node: Node) -> list[Index]:
    labels = (x for x in nodes.sources(node) if isinstance(x, Label))
    return [*sorted(node.free_letters()), *sorted(labels, key=lambda x: x.serial)]


def times(*parts: Any) -> Node:
    """Its summed letters are forgotten."""
    factors = (x if isinstance(x, nodes.BaseNode) else nodes.Scalar(sp.S(x)) for x in parts)
    return nodes.Sum((nodes.Product(tuple(factors)),))  # type: ignore[arg-type]


def minus(first: Node, second: Node) -> Node:
    return nodes.Sum((first, times(-1, second)))


def delta(first: Any, second: Any) -> Node:
    is_of_rows = isinstance(first, Label)
    return nodes.Membership(first, second) if is_of_rows else nodes.Identity((first, second))


def identity(first: Any, second: OpenIndex) -> IndexedFactor:
    names = _spare_names(second.is_of_rows, ())
    axes = next(names), next(names)
    return Array(delta(*axes), axes).at(first, second)


@remembered
def outline(node: Node) -> Any:
    """What it is, whatever its indices are called. Equal outlines only suggest equal values."""
    own = [getattr(node, x, None) for x in ("function", "name", "exponent", "value", "position")]
    own += [bool(nodes.point_of(node)), len(getattr(node, "letters", ()))]
    return hash((type(node), *own, *map(outline, node.children())))


def terms_of(array: Array, multiplied_out: bool = False) -> list[IndexedProduct]:
    """A sum is multiplied out if it stands alone; or else on request, unless it is squared."""
    ends = tuple(array.places())
    found, waiting = list[IndexedProduct](), [_flattened(sp.S.One, [array.at(*ends)], ends)]
    while waiting:
        term = waiting.pop(0)
        counts = Counter(outline(x.node) for x in term.factors)
        sums = [x for x in term.factors if type(x.node) is nodes.Sum]
        sums = [x for x in sums if counts[outline(x.node)] == 1]
        is_opened = multiplied_out and len(found + waiting) < _MOST_TERMS
        if sums and (is_opened or len(term.factors) == 1):
            others = [x for x in term.factors if x is not sums[0]]
            others += [
                IndexedFactor(ONE, {a: b}) for a, b in sums[0].ends.items() if isinstance(a, Label)
            ]
            parts = (IndexedFactor(x, sums[0].ends) for x in sums[0].node.children())
            waiting += [_flattened(term.coefficient, [*others, x], term.ends) for x in parts]
        elif term.coefficient != 0:
            found.append(term)
    return found


def _leaves(node: Node, ends: dict[Index, Any]) -> Iterator[IndexedFactor]:
    if isinstance(node, nodes.Product) or (type(node) is nodes.Sum and len(node.parts) == 1):
        letters = {x for part in node.parts for x in part.free_letters()} - node.free_letters()
        ends = ends | {x: OpenIndex(False) for x in letters}
        for part in node.parts:
            yield from _leaves(part, ends)
    elif isinstance(node, nodes.RowSum) and not node.cells:
        yield from _leaves(node.body, ends | {node.label: (place := OpenIndex(True))})
        yield IndexedFactor(ONE, {node.label: place})  # so that a sum of ones is not lost
    else:
        yield IndexedFactor(node, {x: ends.get(x, x) for x in indices_of(node)})


def _flattened(
    coefficient: sp.Expr, factors: list[IndexedFactor], ends: tuple[OpenIndex, ...]
) -> IndexedProduct:
    waiting = [y for x in factors for y in ([x] if x.node is ONE else _leaves(*x))]
    same: dict[Any, Any] = {}

    def final(end: Any) -> Any:
        return final(same[end]) if end in same else end

    kept = []
    for factor in waiting:
        pair = sorted({*map(final, factor.ends.values())}, key=lambda x: isinstance(x, OpenIndex))
        is_delta = isinstance(factor.node, nodes.Identity | nodes.Membership) and len(pair) == 2
        is_tied = is_delta and not isinstance(pair[0], OpenIndex) and pair[1] in map(final, ends)
        if is_delta and isinstance(pair[1], OpenIndex) and not is_tied:
            same[pair[1]] = pair[0]
        elif isinstance(factor.node, nodes.Scalar) and not factor.ends:
            coefficient *= factor.node.value
        else:
            kept.append(factor)
    kept = [IndexedFactor(x.node, {a: final(b) for a, b in x.ends.items()}) for x in kept]
    ends, others = tuple(map(final, ends)), [x for x in kept if x.node is not ONE]
    used = {*ends, *(y for x in others for y in x.places)}
    ones = {y: x for x in kept if x.node is ONE for y in x.places if y not in used}
    return IndexedProduct(coefficient, [*others, *ones.values()], ends)


def _spare_names(is_of_rows: bool, taken: Iterable[Index]) -> Iterator[Any]:
    names = (Label(-2000 - k) if is_of_rows else f"q{k:02}" for k in count())
    return (x for x in names if x not in taken)


def _renamed(node: Node, names: dict[Index, Index]) -> Node:
    names = {x: y for x, y in names.items() if isinstance(x, Label) or x in node.free_letters()}
    moves = {old: new for old, new in names.items() if old != new}
    if clash := next((x for x in moves.values() if x in moves), None):
        spare = next(_spare_names(isinstance(clash, Label), {*names, *names.values()}))
        names = {spare if old == clash else old: new for old, new in names.items()}
        return _renamed(_renamed(node, {clash: spare}), names)
    for old, new in moves.items():
        node = times(node, delta(old, new))
        node = nodes.RowSum(old, node) if isinstance(old, Label) else node
    return node


def joined(
    factors: Sequence[IndexedFactor], ends: Sequence[OpenIndex], axes: Sequence[Index] = ()
) -> Array:
    """The product, summed over all places but the `ends`. Those may be given their `axes`."""
    factors, ends = list(factors), list(ends)
    if len(ends) > 1 and ends[0] is ends[1]:  # a diagonal matrix
        ends[1] = OpenIndex(ends[0].is_of_rows)
        factors.append(identity(*ends[:2]))
    names: dict[Any, Index] = {y: y for x in factors for y in x.ends.values() if y not in x.places}
    names |= dict(zip(ends, axes, strict=False))
    wishes = [*(x for factor in factors for x in factor.ends.items()), *((None, x) for x in ends)]
    for own, place in wishes:
        if place not in names:
            is_free = own and own not in names.values()
            names[place] = own if is_free else next(_spare_names(place.is_of_rows, names.values()))  # type: ignore[assignment]
    parts = [
        (_renamed(x.node, {a: names[b] for a, b in x.ends.items()}), x.places) for x in factors
    ]
    summed = [y for x in factors for y in x.places if y.is_of_rows and y not in ends]
    for place in dict.fromkeys(summed):
        inside = [x for x in parts if place in x[1]]
        total = nodes.RowSum(names[place], times(*(x for x, _ in inside)))  # type: ignore[arg-type]
        parts = [x for x in parts if place not in x[1]] + [
            (total, [y for _, x in inside for y in x])
        ]
    node = parts[0][0] if len(parts) == 1 else times(*(x for x, _ in parts))
    return Array(node if parts else ONE, tuple(names[x] for x in ends))


class Monomial(NamedTuple):
    """A term as a coefficient, powers of scalars, and any matrix."""

    coefficient: sp.Expr
    powers: dict[Node, Fraction]
    matrix: Array

    @classmethod
    def of(cls, term: IndexedProduct, axes: tuple[Index, ...]) -> "Monomial":
        groups: list[tuple[set[OpenIndex], list[IndexedFactor]]] = [({*term.ends}, [])]
        for factor in term.factors:
            met = [x for x in groups if x[0] & {*factor.places}]
            members = [y for _, x in met for y in x] + [factor]
            groups = [x for x in groups if not x[0] & {*factor.places}]
            groups.append(({*factor.places}.union(*(x for x, _ in met)), members))
        powers, matrix = dict[Node, Fraction](), Array(ONE)
        for places, members in groups:
            if places & {*term.ends}:
                matrix = joined(members, term.ends, axes)
            elif members:
                node, exponent = members[0].node, Fraction(1)
                if isinstance(node, nodes.Power) and not places:
                    members, exponent = [IndexedFactor(node.body, members[0].ends)], node.exponent
                base = nodes.without_brackets(joined(members, ()).node)
                powers[base] = powers.get(base, 0) + exponent
        return cls(term.coefficient, {x: y for x, y in powers.items() if y}, matrix)

    def scaled(self, coefficient: sp.Expr, powers: dict[Node, Fraction]) -> "Monomial":
        both = {x: self.powers.get(x, 0) + powers.get(x, Fraction(0)) for x in self.powers | powers}
        left = {x: y for x, y in both.items() if y}
        return Monomial(sp.factor(self.coefficient * coefficient), left, self.matrix)

    @property
    def node(self) -> Node:
        scalars = (x if y == 1 else nodes.Power(x, y) for x, y in self.powers.items())
        return times(self.coefficient, *scalars, self.matrix.node)


def monomials(array: Array, multiplied_out: bool = False) -> list[Monomial]:
    return [Monomial.of(x, array.axes) for x in terms_of(array, multiplied_out)]
