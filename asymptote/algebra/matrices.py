"""Polynomials with the free indices ROW and COLUMN, as matrices: products and their factors."""

from dataclasses import dataclass
from functools import cached_property, reduce

from asymptote.algebra.coefficients import ONE
from asymptote.algebra.patterns import with_matrices_as_edges, with_matrices_as_vertices
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import OfPolynomial
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import DIRECT, Index, Term, joined, matrix

ROW, COLUMN, _BETWEEN = "0", "1", "2"


@dataclass(frozen=True, eq=False)
class InverseMatrix(OfPolynomial):
    """The inverse of a matrix polynomial; or of its nuisance block, padded with zeros.

    It is an edge if the matrix is symmetric. Otherwise its two ends must be told apart.
    If it `is_opaque`, it does not cancel against its matrix.
    """

    is_matrix = True
    polynomial: Polynomial
    nuisance: bool
    is_opaque: bool

    @cached_property
    def is_symmetric(self) -> bool:
        return self.polynomial == transposed(self.polynomial)


@dataclass(frozen=True, eq=False)
class LogDeterminant(OfPolynomial):
    """A scalar factor: log |det| of a matrix polynomial, or of its nuisance block."""

    polynomial: Polynomial
    nuisance: bool


def transposed(polynomial: Polynomial) -> Polynomial:
    return polynomial.renamed({ROW: COLUMN, COLUMN: ROW})


def identity(algebra: Algebra) -> Polynomial:
    return algebra.collect([(matrix(DIRECT, ROW, COLUMN), ONE)])


def matrix_product(algebra: Algebra, *factors: Polynomial) -> Polynomial:
    def times(left: Polynomial, right: Polynomial) -> Polynomial:
        return algebra.multiply(
            left.renamed({ROW: ROW, COLUMN: _BETWEEN}),
            right.renamed({ROW: _BETWEEN, COLUMN: COLUMN}),
        )

    return reduce(times, factors)


def trace(algebra: Algebra, polynomial: Polynomial) -> Polynomial:
    return algebra.multiply(polynomial, identity(algebra))


def scalar_multiple(algebra: Algebra, polynomial: Polynomial) -> Polynomial | None:
    """c if the matrix is c times the identity, as every matrix is when d = 1."""
    scalars = []
    for term, value in polynomial:
        row, column = (term.kinds.index(Index(letter)) for letter in (ROW, COLUMN))
        if algebra.dimension != ONE and term.edges_at(row)[0] != [(column, DIRECT)]:
            return None
        scalars.append((term.without([row, column]), value))
    return algebra.collect(scalars)


def is_outer_product(term: Term) -> bool:
    """Whether no chain of indices or observations leads from the row to the column."""
    linked = joined(term.rows, (edge[:2] for edge in term.edges))
    return linked[term.kinds.index(Index(ROW))] != linked[term.kinds.index(Index(COLUMN))]


def matrix_factors(algebra: Algebra, polynomial: Polynomial) -> list[Polynomial]:
    """Matrices whose product it is: those that all its terms begin or end with, and the middle.

    J K J + J B J gives [J, K + B, J]; and 2 J K gives [J, K, 2 I].
    """
    left, middle = _common_first_factors(algebra, polynomial)
    right, middle = _common_first_factors(algebra, transposed(middle))
    return [*left, transposed(middle), *map(transposed, reversed(right))]


def _common_first_factors(
    algebra: Algebra, polynomial: Polynomial
) -> tuple[list[Polynomial], Polynomial]:
    found: list[Polynomial] = []
    while True:
        heads, tails = set(), []
        for term, value in polynomial:
            if (split := _first_factor(term)) is None:
                return found, polynomial
            heads.add(algebra.collect([(split[0], ONE)]))
            tails.append((split[1], value))
        if len(heads) != 1:
            return found, polynomial
        found.append(heads.pop())
        polynomial = algebra.collect(tails)


def _first_factor(term: Term) -> tuple[Term, Term] | None:
    """The smallest A with term = A B, found by cutting one summed index; and B."""
    if is_outer_product(term):
        return None
    term = with_matrices_as_vertices(term)
    row, column = (term.kinds.index(Index(letter)) for letter in (ROW, COLUMN))
    cuts = []
    for place, (start, end, kind) in enumerate(term.edges):
        others = term.edges[:place] + term.edges[place + 1 :]
        linked = joined(term.rows, (edge[:2] for edge in others))
        if kind is DIRECT and row not in (start, end) and linked[row] != linked[column]:
            before = {vertex for vertex, group in enumerate(linked) if group == linked[row]}
            cuts.append((before, others, (start, end) if start in before else (end, start)))
    if not cuts:
        return None
    before, others, (near, far) = min(cuts, key=lambda cut: len(cut[0]))
    new = len(term.kinds)
    head = term.with_vertex(Index(COLUMN)).with_edges([*others, (near, new, DIRECT)])
    tail = term.with_vertex(Index(ROW)).with_edges([*others, (new, far, DIRECT)])
    head = head.without(set(range(new)) - before)._replace(scalars=())
    return with_matrices_as_edges(head), with_matrices_as_edges(tail.without(before))
