"""Writing a polynomial in names that stand for other polynomials.

Wherever a term of a name's value is part of a term, the name times the rest of that term is a
candidate, and that rest may hold further names. Written out, a candidate is a vector of terms, and
`sparse.py` finds a short combination of those.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import ONE, Coefficient, Ratio, factored, to_sympy
from asymptote.algebra.labelling import canonical
from asymptote.algebra.patterns import Pattern, with_matrices_as_vertices
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import (
    AXIS,
    DIRECT,
    Index,
    Kind,
    Term,
    members,
    merged_scalars,
    with_indices,
)
from asymptote.calculus.kinds import Direction
from asymptote.errors import LimitError
from asymptote.limits import limited_to
from asymptote.printing.boxes import Box, NameBox
from asymptote.printing.characters import latex_of_name
from asymptote.printing.sparse import SparseCombination

_MOST_CANDIDATES = 1500
_MOST_TERMS_WRITTEN_OUT = 20_000


@dataclass(frozen=True, eq=False)
class Named(Kind):
    """One index of a named quantity, whose indices form a block. A scalar is a lone vertex.

    The quantity is of order n^(size / 2). Names are printed in the order of their `serial`.
    """

    serial: int
    symbol: Box
    position: int = 0
    size: int = 0
    is_symmetric: bool = False

    @property
    def degree(self) -> int:  # type: ignore[override]
        return 0 if self.position else self.size


@dataclass(frozen=True)
class Abbreviation:
    """A `symbol` that stands for a `value` of order n^(size / 2), with indices in this order."""

    symbol: Box
    value: Polynomial
    letters: tuple[str, ...] = ()
    size: int = 0
    serial: int = 0

    def term(self, letters: Sequence[str]) -> Term:
        """The symbol, with these free indices."""
        count = max(len(letters), 1)
        kinds = tuple(
            Named(self.serial, self.symbol, x, self.size, self._is_symmetric) for x in range(count)
        )
        term = Term(kinds, (), (0,) * count, (0,) * count)
        for position, letter in enumerate(letters):
            term = with_indices(term, position, [letter])
        return term

    @cached_property
    def _is_symmetric(self) -> bool:
        return len(self.letters) == 2 and self.value_at(self.letters[::-1]) == self.value

    def value_at(self, letters: Sequence[str]) -> Polynomial:
        return self.value.renamed(dict(zip(self.letters, letters, strict=True)))


def name_box(name: str) -> NameBox:
    return NameBox(name, latex_of_name(name))


def in_names(polynomial: Polynomial, names: Sequence[Abbreviation], algebra: Algebra) -> Polynomial:
    """An equal polynomial that holds `Named` vertices as far as they shorten it."""
    names = [name for name in names if not _is_one_symbol(name.value)]
    if not names:
        return polynomial
    search = _NameSearch(names, algebra)
    terms = dict(sorted(polynomial.as_dict().items(), key=lambda monomial: repr(monomial[0])))
    amounts = SparseCombination(terms, search.candidates(list(terms)), _length).cheapest()
    values = (search.written_out(x).scaled(value) for x, value in amounts.items())
    assert Polynomial.sum(values) == polynomial
    return Polynomial(amounts)


def _is_one_symbol(value: Polynomial) -> bool:
    """No name is shorter than d, or than 2, whatever the search makes of their coefficients."""
    constant = value.as_constant()
    return constant is not None and any(to_sympy(x).is_Atom for x in (constant, -constant))


def symbols_used(polynomial: Polynomial) -> set[Box]:
    kinds = (kind for term, _ in polynomial.samples() for kind in term.kinds)
    return {kind.symbol for kind in kinds if isinstance(kind, Named)}


def _length(term: Term, value: Coefficient) -> float:
    """Roughly, the symbols that the monomial is printed with."""
    named = [kind for kind in term.kinds if type(kind) is Named]
    tensors = len(term.kinds) - len(named) + len(term.edges) + 2 * len(term.scalars)
    return 2 + 1.5 * tensors + sum(not x.position for x in named) + _coefficient_length(value)


def _coefficient_length(value: Coefficient) -> float:
    if not isinstance(value, Ratio):
        return 0
    sums = (sp.Add.make_args(base) for base, _ in factored(value)[1])
    return sum(1 + len(summand.free_symbols) for summands in sums for summand in summands)


class _TermOfName(NamedTuple):
    """One term of a name's value: its tensors, if it has any, and its scalar factors."""

    name: Abbreviation
    pattern: Pattern | None
    scalars: Term


class _NameSearch:
    def __init__(self, names: Sequence[Abbreviation], algebra: Algebra) -> None:
        self._names, self._algebra = {name.symbol: name for name in names}, algebra
        self._index_notation = Algebra((), algebra.dimension)
        self._is_scalar = algebra.dimension == ONE
        self.written_out = cache(self._written_out)

    def candidates(self, terms: list[Term]) -> dict[Term, Mapping[Term, Coefficient]]:
        """Products with names, and their values. A term that they bring in is searched too, since
        two candidates may cancel in it."""
        found: dict[Term, Mapping[Term, Coefficient]] = {}
        waiting = [(term, True) for term in terms]
        seen = set(terms)
        with suppress(LimitError), limited_to(_MOST_TERMS_WRITTEN_OUT):
            for term, is_first_hand in waiting:
                for candidate in self._with_one_more_name(term):
                    if candidate in seen or len(found) >= _MOST_CANDIDATES:
                        continue
                    found[candidate] = value = self.written_out(candidate).as_dict()
                    brought = [
                        x for x in sorted(value, key=repr) if x not in seen and is_first_hand
                    ]
                    waiting += [(candidate, is_first_hand), *((x, False) for x in brought)]
                    seen |= {candidate, *brought}
        return found

    @cached_property
    def _parts(self) -> list[_TermOfName]:
        found = []
        for name in self._names.values():
            for term in sorted(name.value_at(_slots(name)).as_dict(), key=repr):
                if self._is_scalar:
                    loose = [v for v, kind in enumerate(term.kinds) if type(kind) is Index]
                    term = _without_axis(term.without(loose))
                inverse = Term(scalars=tuple((kind, -power) for kind, power in term.scalars))
                if not any(_is_delta(term, edge) for edge in term.edges):
                    pattern = Pattern(term._replace(scalars=())) if term.kinds else None
                    found.append(_TermOfName(name, pattern, inverse))
        return found

    def _with_one_more_name(self, term: Term) -> Iterator[Term]:
        whole = with_matrices_as_vertices(_without_axis(term))
        count = sum(type(kind) is Named for kind in term.kinds)
        for name, pattern, inverse in self._parts:
            left = merged_scalars(term.scalars + inverse.scalars)
            if any(x * x > dict(term.scalars).get(kind, 0) ** 2 for kind, x in left):
                continue
            # A plain scalar is a factor of anything, so its powers must stop somewhere.
            alone = [term] * (count < 2 and not name.letters)
            for rest in pattern.cuts_from(whole) if pattern else alone:
                named = rest.times(inverse).times(name.term(_slots(name)))
                if self._is_scalar:
                    named = _with_axis(named, _slots(name))
                for candidate, _ in self._index_notation.reduce([(named, ONE)]):
                    yield canonical(candidate)

    def _written_out(self, term: Term) -> Polynomial:
        first = next((v for v, kind in enumerate(term.kinds) if type(kind) is Named), None)
        if first is None:
            return self._algebra.collect([(term, ONE)])
        block = members(term.blocks)[term.blocks[first]]
        places = {x.position: v for v in block if isinstance(x := term.kinds[v], Named)}
        name = self._names[term.kinds[first].symbol]  # type: ignore[attr-defined]
        for position, letter in enumerate(_slots(name)):
            new = {places[position]: len(term.kinds)}
            edges = [(new.get(a, a), new.get(b, b), kind) for a, b, kind in term.edges]
            term = term.with_vertex(Index(letter)).with_edges(edges)
        rest = term.without(block)
        products = ((rest.times(x), value) for x, value in name.value_at(_slots(name)))
        partly = self._index_notation.collect(products)
        return Polynomial.sum(self.written_out(x).scaled(value) for x, value in partly)


def _slots(name: Abbreviation) -> list[str]:
    """Letters that no result has."""
    return [f"({position}" for position in range(len(name.letters))]


def _is_delta(term: Term, edge: tuple[int, int, Kind]) -> bool:
    return edge[2] is DIRECT and all(type(term.kinds[end]) is Index for end in edge[:2])


def _without_axis(term: Term) -> Term:
    """With d = 1, end each index on a unit vector of its own, so that the factors come apart."""
    if AXIS not in term.kinds:
        return term
    axis, edges = term.kinds.index(AXIS), []
    for *ends, kind in term.edges:
        for side, end in enumerate(ends):
            if end == axis:
                ends[side], term = len(term.kinds), term.with_vertex(Direction(0))
        edges.append((*ends, kind))
    return term.with_edges(edges).without([axis])  # type: ignore[arg-type]


def _with_axis(term: Term, slots: list[str]) -> Term:
    """The way back, in which a name's open indices end on the axis too."""
    ends = {Direction(0), *map(Index, slots)}
    return term._replace(kinds=tuple(AXIS if kind in ends else kind for kind in term.kinds))
