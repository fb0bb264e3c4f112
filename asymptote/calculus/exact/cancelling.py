"""The rule by which any matrix cancels its inverse.

If S = L + R, where L is the greatest term, then S^-1 L is rewritten as I - S^-1 R. So
S^-1 (L + R) becomes I, and no term is left in which S^-1 stands beside L. For the inverse T of a
nuisance block the relations are T S T = T and tr(T S) = the number of nuisance parameters.
"""

from functools import lru_cache
from itertools import permutations
from operator import itemgetter

from asymptote.algebra import matrices
from asymptote.algebra.coefficients import ONE, Coefficient, d_interest, from_sympy
from asymptote.algebra.matrices import COLUMN, ROW, InverseMatrix
from asymptote.algebra.patterns import Pattern, with_matrices_as_vertices
from asymptote.algebra.polynomials import Monomial, Polynomial
from asymptote.algebra.rewriting import Algebra, RewriteRule, only_with
from asymptote.algebra.terms import Term
from asymptote.calculus.exact.projections import PROJECTION, without_idle_projection
from asymptote.calculus.exact.summands import indexed, inverse_matrix, summands
from asymptote.calculus.kinds import (
    InverseEnd,
    InverseHessian,
    Inverted,
    rows_of,
)
from asymptote.limits import remembered

# The letters of a relation's free indices, which no other term has.
_OUTER = {ROW: "(", COLUMN: ")"}
_EDGE_KIND = itemgetter(2)

Relation = tuple[Pattern, list[Monomial]]


def inverted_matrix(kind: Inverted, function: str | None) -> list[Monomial]:
    """The matrix of which the kind is the inverse, with the indices ROW and COLUMN."""
    if isinstance(kind, InverseMatrix):
        return list(kind.polynomial)
    if isinstance(kind, InverseHessian):
        found, sign = summands(kind.rows, function, kind.at), ONE
    else:
        found, sign = summands(kind.rows or rows_of(0), function, None, expected=True), -ONE
    return [(indexed(term, function, (ROW, COLUMN)), sign * value) for term, value in found]


def greatest_monomial(matrix: Polynomial) -> Monomial:
    """The one with the most tensors. Rewriting it into the others therefore comes to an end."""

    def rank(monomial: Monomial) -> tuple[int, list[str], str]:
        kinds = with_matrices_as_vertices(monomial[0]).kinds
        return len(kinds), sorted(kind.key for kind in kinds), repr(monomial[0])

    return max(matrix.as_dict().items(), key=rank)


def general_inverses(term: Term) -> set[InverseMatrix]:
    """The inverses in the term that hold their own matrix."""
    # Most terms have none, and these tests are the quickest.
    found: set[InverseMatrix] = set()
    if InverseMatrix in map(type, map(_EDGE_KIND, term.edges)):
        found |= {kind for _, _, kind in term.edges if type(kind) is InverseMatrix}
    if InverseEnd in map(type, term.kinds):
        ends = (kind.matrix for kind in term.kinds if type(kind) is InverseEnd)
        found |= {kind for kind in ends if type(kind) is InverseMatrix}
    return found


def cancelling(dimension: Coefficient) -> RewriteRule:
    @only_with(InverseMatrix, InverseEnd)
    def cancel(term: Term) -> list[Monomial] | None:
        if not (inverses := general_inverses(term)):
            return None
        if PROJECTION in inverses and (shorter := without_idle_projection(term)):
            return shorter
        ordered = sorted(inverses, key=lambda kind: kind.key)
        blocks = [x for x in ordered if x.nuisance and x is not PROJECTION and x.is_symmetric]
        pairs = [
            x for pair in permutations(blocks, 2) for x in _of_kind(pair[0], dimension, pair[1])
        ]
        return _rewritten(term, [x for kind in ordered for x in _of_kind(kind, dimension)] + pairs)

    return cancel


def cancelling_weighted_hessians(normal: Algebra, function: str | None) -> RewriteRule:
    """The same for the Hessian of a weighted sum of rows, which is several terms in `normal`."""

    @lru_cache
    def relations(kind: InverseHessian) -> list[Relation]:
        matrix = normal.collect(inverted_matrix(kind, function))
        return _relations(kind, function, matrix, normal.dimension)

    @only_with(InverseHessian, InverseEnd)
    def cancel(term: Term) -> list[Monomial] | None:
        kinds = [*map(_EDGE_KIND, term.edges), *(x.holder() for x in term.kinds)]
        hessians = {x for x in kinds if type(x) is InverseHessian and len(x.rows) > 1}
        if not hessians or normal.dimension == ONE:
            return None
        ordered = sorted(hessians, key=lambda kind: kind.key)
        return _rewritten(term, [x for kind in ordered for x in relations(kind)])

    return cancel


def _rewritten(term: Term, relations: list[Relation]) -> list[Monomial] | None:
    whole = with_matrices_as_vertices(term)
    for pattern, replacement in relations:
        if (rest := pattern.cut_from(whole)) is not None:
            return [(rest.times(other), value) for other, value in replacement]
    return None


@remembered
def _of_kind(
    kind: InverseMatrix, dimension: Coefficient, beside: InverseMatrix = PROJECTION
) -> list[Relation]:
    """What stands `beside` a nuisance block's inverse is itself zero outside that block."""
    return [] if kind.is_opaque else _relations(kind, None, kind.polynomial, dimension, beside)


def _relations(
    kind: Inverted,
    function: str | None,
    matrix: Polynomial,
    dimension: Coefficient,
    beside: InverseMatrix = PROJECTION,
) -> list[Relation]:
    algebra = Algebra((), dimension)
    greatest, value = greatest_monomial(matrix)
    bare = greatest._replace(scalars=())
    if sum(term._replace(scalars=()) == bare for term in matrix.as_dict()) > 1:
        return []  # it would be rewritten into itself
    inverse = algebra.collect([(inverse_matrix(kind, function, ROW, COLUMN), ONE)])
    lead, rest = Polynomial({bare: ONE}), matrix - Polynomial({greatest: value})
    reciprocal = Term(scalars=tuple((base, -power) for base, power in greatest.scalars))

    def product(*factors: Polynomial) -> Polynomial:
        return matrices.matrix_product(algebra, *factors)

    if kind.nuisance:
        rank = Polynomial.constant(dimension - from_sympy(d_interest))
        block = algebra.collect([(inverse_matrix(beside, None, ROW, COLUMN), ONE)])
        equations = [
            (product(inverse, lead, inverse), inverse - product(inverse, rest, inverse)),
            (product(inverse, lead, block), block - product(inverse, rest, block)),
            (product(block, lead, inverse), block - product(block, rest, inverse)),
            (
                matrices.trace(algebra, product(inverse, lead)),
                rank - matrices.trace(algebra, product(inverse, rest)),
            ),
        ]
    else:
        unit = matrices.identity(algebra)
        equations = [
            (product(inverse, lead), unit - product(inverse, rest)),
            (product(lead, inverse), unit - product(rest, inverse)),
        ]
    found = []
    for left, right in equations:
        ((pattern, _),) = left.renamed(_OUTER)
        replacement = [(term.times(reciprocal), x / value) for term, x in right.renamed(_OUTER)]
        found.append((Pattern(pattern), replacement))
    return found
