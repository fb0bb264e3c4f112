"""Cumulants over a partition into K folds, at a cost that does not grow with K.

The folds are exchangeable. A cumulant is linear in each sum over folds that it holds, so all that
matters of the K^r choices of r summands is which of them are on the same fold. For A = sum_k A_k,

    var A = K var A_1 + K (K - 1) cov(A_1, A_2).

A term that names r folds then needs only a split into those and the rest, and K may be a symbol.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from math import comb
from typing import Any, NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Cell, Piece, Scheme, Split, combined
from asymptote.calculus.nodes import Cumulant, FoldSum, Node, Product, Scalar, Sum
from asymptote.calculus.nodes.folds import on_fold, with_cells_moved, with_folds_listed
from asymptote.limits import budget, remembered

_MOST_FOLDS_TO_PERMUTE = 4
# A choice of summands is a cumulant of its own, and is charged as so many terms.
_TERMS_FOR_A_CHOICE = 1000


class _NoSymmetry(Exception):
    """Every fold is named, or a sum over folds stands within a function or a point."""


class _FoldChoice(NamedTuple):
    """Nodes with one summand for each sum over folds. They name the folds below `named`."""

    ways: sp.Expr
    parts: tuple[Node, ...]
    named: int


def by_symmetry(node: Node) -> Node:
    """An equal definition that has no `FoldSum`, and whose cumulants name few folds."""
    return _without_fold_sums(node) if _has_folds(node) else node


def _has_folds(node: Node) -> bool:
    return any(scheme.has_equal_folds for scheme in nodes.schemes_in(node))


@remembered
def _without_fold_sums(node: Node) -> Node:
    return with_folds_listed(_with_cumulants_reduced(node))


def _with_cumulants_reduced(node: Node) -> Node:
    node = node.with_children(_with_cumulants_reduced)
    for scheme in nodes.schemes_among(node.over) if isinstance(node, Cumulant) else ():
        if scheme.has_equal_folds:
            try:
                return _with_cumulants_reduced(_reduced(node, scheme))
            except _NoSymmetry:
                continue
    return node


def _reduced(node: Node, scheme: Scheme) -> Node:
    assert isinstance(node, Cumulant)
    gathered = {part: _with_sums_gathered(part, scheme) for part in set(node.parts)}
    parts = tuple(gathered[part] for part in node.parts)
    named = sorted(_folds_named(parts, scheme))
    if len(named) == scheme.fold_count:
        raise _NoSymmetry
    parts = with_cells_moved(parts, scheme, lambda number: Cell(scheme, named.index(number)))
    summands = []
    for ways, chosen, count in _distinct(_choices(parts, scheme, len(named)), scheme):
        coarse = _coarse_split(scheme, count)
        over = node.over - {scheme} | ({coarse} if count else set())
        cumulant = Cumulant(_in_coarse_split(chosen, scheme, coarse), over)
        summands.append(Product((Scalar(ways), cumulant)))
    return Sum(tuple(summands))


def _folds_named(part: Any, scheme: Scheme) -> set[int]:
    """The folds that stand in a definition, outside its sums over folds."""
    found = set()

    def note(number: int) -> Cell:
        found.add(number)
        return Cell(scheme, number)

    with_cells_moved(part, scheme, note)
    return found


def _with_sums_gathered(node: Node, scheme: Scheme) -> Node:
    """Each sum that has a like summand for every fold, as one `FoldSum`."""
    if scheme not in nodes.sources(node):
        return node
    node = node.with_children(lambda child: _with_sums_gathered(child, scheme))
    match node:
        case Product((Scalar() as factor, FoldSum(own, body))) if own == scheme:
            return FoldSum(scheme, Product((factor, body)))
        case Sum(parts) if type(node) is Sum:
            return _gathered_sum(parts, scheme)
    return node


def _gathered_sum(parts: Sequence[Node], scheme: Scheme) -> Node:
    bodies: list[Node] = []
    others: list[Node] = []
    free_of_folds: Counter[Node] = Counter()
    by_fold: dict[int, Counter[Node]] = defaultdict(Counter)
    for part in parts:
        if isinstance(part, FoldSum) and part.scheme == scheme:
            bodies.append(part.body)
        elif scheme not in nodes.sources(part):
            free_of_folds[part] += 1
        elif len(folds := _folds_named(part, scheme)) == 1:
            by_fold[min(folds)][with_cells_moved(part, scheme, lambda _: Cell(scheme, 0))] += 1
        else:
            others.append(part)
    common = Counter(by_fold[0]) if len(by_fold) == scheme.fold_count else Counter()
    for summands in by_fold.values():
        common &= summands
    bodies += common.elements()
    if not bodies:
        return Sum(tuple(parts))
    for number, summands in by_fold.items():
        others += (on_fold(FoldSum(scheme, x), number) for x in (summands - common).elements())
    # Each fold takes a share of what has no fold. That makes fewer choices, and lets terms cancel.
    bodies += (Product((Scalar(k / scheme.fold_count), x)) for x, k in free_of_folds.items())
    total = FoldSum(scheme, Sum(tuple(bodies)))
    return Sum((total, *others)) if others else total


def _choices(parts: Sequence[Node], scheme: Scheme, named: int) -> list[_FoldChoice]:
    """For the factors of a product, or the parts of a cumulant."""
    found = [_FoldChoice(sp.S.One, (), named)]
    for part in parts:
        found = [
            _FoldChoice(earlier.ways * last.ways, earlier.parts + last.parts, last.named)
            for earlier in found
            for last in _choices_of_one(part, scheme, earlier.named)
        ]
        budget().foresee(len(found) * _TERMS_FOR_A_CHOICE)
    return found


def _choices_of_one(node: Node, scheme: Scheme, named: int) -> Iterator[_FoldChoice]:
    if not _has_fold_sum(node, scheme):
        yield _FoldChoice(sp.S.One, (node,), named)
        return
    match node:
        case FoldSum(own) if own == scheme:
            for number in range(named):
                yield from _choices_of_one(on_fold(node, number), scheme, named)
            if unnamed := scheme.fold_count - named:
                for choice in _choices_of_one(on_fold(node, named), scheme, named + 1):
                    yield choice._replace(ways=choice.ways * unnamed)
        case Sum(parts):
            if plain := tuple(part for part in parts if not _has_fold_sum(part, scheme)):
                yield _FoldChoice(sp.S.One, (Sum(plain),), named)
            for part in parts:
                yield from _choices_of_one(part, scheme, named) if part not in plain else ()
        case nodes.Power(body, exponent) if node.is_polynomial:
            yield from _choices_of_one(Product((body,) * int(exponent)), scheme, named)
        case Product(parts) | Cumulant(parts) if scheme not in node.bound_sources():
            for choice in _choices(parts, scheme, named):
                yield choice._replace(parts=(replace(node, parts=choice.parts),))
        case nodes.RowSum() | FoldSum():
            for choice in _choices_of_one(node.body, scheme, named):
                yield choice._replace(parts=(replace(node, body=choice.parts[0]),))
        case _:
            raise _NoSymmetry


def _has_fold_sum(node: Node, scheme: Scheme) -> bool:
    return any(isinstance(x, FoldSum) and x.scheme == scheme for x in nodes.every_node(node))


def _distinct(choices: list[_FoldChoice], scheme: Scheme) -> list[_FoldChoice]:
    """Add up those that differ only in the order of their parts and the numbers of their folds."""
    found: dict[object, _FoldChoice] = {}
    for choice in choices:
        numbers = range(choice.named)
        keys = []
        for order in permutations(numbers) if len(numbers) <= _MOST_FOLDS_TO_PERMUTE else [numbers]:
            cells = [Cell(scheme, number) for number in order]
            parts = with_cells_moved(choice.parts, scheme, cells.__getitem__)
            keys.append(frozenset(Counter(parts).items()))
        key = next((key for key in keys if key in found), keys[0])
        earlier = found.get(key)
        found[key] = earlier._replace(ways=earlier.ways + choice.ways) if earlier else choice
    return list(found.values())


def _coarse_split(scheme: Scheme, count: int) -> Split:
    """The first folds, and all the others as one cell."""
    rest = sp.expand(n - count * scheme.sizes[0])
    # Users' schemes have positive serials, and no two coarse splits share this one.
    serial = -(comb(scheme.serial + count + 1, 2) + count)
    return Split(serial, (scheme.sizes[0],) * count + (rest,) * (rest != 0))


def _in_coarse_split(part: Any, scheme: Scheme, coarse: Split) -> Any:
    if isinstance(part, Scheme):
        return coarse if part == scheme else part
    part = nodes.with_members(part, lambda member: _in_coarse_split(member, scheme, coarse))
    if coarse.is_subset and type(part) is tuple and set(map(type, part)) == {Piece}:
        # All less the subset is its complement, which is one sum where they were two.
        for weight, sample, selector in part:
            if selector == Cell(coarse, 0) and Piece(-weight, sample, None) in part:
                moved = [(weight, None), (-weight, selector), (-weight, Cell(coarse, 1))]
                return combined([*part, *(Piece(w, sample, cell) for w, cell in moved)])
    return part
