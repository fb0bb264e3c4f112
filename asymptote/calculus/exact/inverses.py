"""The inverse and the log-determinant of any matrix polynomial, in normal form.

A matrix is first split into factors, so that (J K^-1 J)^-1 = J^-1 K J^-1. A factor that is an
information or a Hessian gets the edge that the rest of the engine uses for it, and one that is an
inverse gives back its matrix. Any other gets a new edge, which holds the factor itself.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import permutations

from asymptote.algebra import matrices, powers
from asymptote.algebra.coefficients import (
    ONE,
    Coefficient,
    Ratio,
    d_interest,
    from_sympy,
    m,
    multiplied,
    n,
    to_sympy,
)
from asymptote.algebra.matrices import COLUMN, ROW, InverseMatrix, LogDeterminant, transposed
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import DIRECT, Index, Term
from asymptote.calculus.exact.cancelling import greatest_monomial, inverted_matrix
from asymptote.calculus.exact.equations import FITTED
from asymptote.calculus.exact.one_interest import ALONG_INTEREST
from asymptote.calculus.exact.summands import inverse_matrix
from asymptote.calculus.kinds import (
    ESTIMATING,
    Expected,
    Fluctuation,
    InverseEnd,
    InverseHessian,
    Inverted,
    Observed,
    Rows,
    inverse_information,
    rows_of,
)
from asymptote.errors import ExpansionError


def _singular(cause: str) -> ExpansionError:
    return ExpansionError(
        f"This matrix, or its leading term, is singular and has no inverse or logdet: {cause}."
    )


class MatrixFunctions:
    """`mentioned` are the rows whose information or Hessian a matrix may turn out to be."""

    def __init__(self, algebra: Algebra, mentioned: Iterable[Rows]) -> None:
        self._algebra, self._mentioned = algebra, list(dict.fromkeys(mentioned))

    def inverse(self, matrix: Polynomial, nuisance: bool, is_opaque: bool = False) -> Polynomial:
        if is_opaque and self._algebra.dimension != ONE:
            return self._new_edge(matrix, nuisance, is_opaque=True)
        inverses = [self._inverse_of_factor(x, nuisance) for x in self._factors(matrix, nuisance)]
        return matrices.matrix_product(self._algebra, *reversed(inverses))

    def logdet(self, matrix: Polynomial, nuisance: bool) -> Polynomial:
        factors = self._factors(matrix, nuisance)
        is_product = self._algebra.dimension == ONE and len(matrix) == 1
        if is_product and (scalar := matrices.scalar_multiple(self._algebra, matrix)):
            ((term, value),) = scalar
            scalars = [(x, ONE) for x in term.components()] + [(Term(scalars=term.scalars), value)]
            factors = [self._times_identity(self._algebra.collect([x])) for x in scalars]
        return Polynomial.sum(self._logdet_of_factor(x, nuisance) for x in factors)

    def _factors(self, matrix: Polynomial, nuisance: bool) -> list[Polynomial]:
        if not matrix:
            raise _singular("it is zero")
        # The nuisance block of a product is not the product of the blocks.
        if nuisance or self._algebra.dimension == ONE:
            return [matrix]
        factors = matrices.matrix_factors(self._algebra, matrix)
        for factor in factors:
            self._require_full_rank(factor)
        return factors

    def _require_full_rank(self, matrix: Polynomial) -> None:
        algebra, dimension = self._algebra, self._algebra.dimension
        too_few = isinstance(dimension, Ratio) or len(matrix) < dimension
        if too_few and all(matrices.is_outer_product(term) for term, _ in matrix):
            raise _singular(f"as outer products of vectors, its rank is at most {len(matrix)}")
        if any(ALONG_INTEREST in term.kinds for term, _ in matrix):  # as in ĩ, once written out
            ends = [Index(ROW), Index(COLUMN), ALONG_INTEREST, ALONG_INTEREST]
            corner = algebra.collect([(Term.of(ends, [(0, 2, DIRECT), (1, 3, DIRECT)]), ONE)])
            if not all(
                matrices.matrix_product(algebra, *x) for x in permutations([matrix, corner])
            ):
                raise _singular("the row or the column of the interest parameter is zero")
        for kind, function in _inverses_in(matrix):
            if not kind.nuisance:
                continue
            padded = self._edge(kind, function)
            projection = matrices.matrix_product(algebra, self._matrix(kind, function), padded)
            if matrix in (padded, transposed(padded)):
                raise _singular("it has the inverse of a nuisance block as a factor")
            if not all(matrices.matrix_product(algebra, matrix, x) for x in (padded, projection)):
                raise _singular("its rank is at most the number of interest parameters")

    def _inverse_of_factor(self, matrix: Polynomial, nuisance: bool) -> Polynomial:
        algebra = self._algebra
        if not nuisance and (found := self._as_inverse(matrix)):
            return found[1].scaled(ONE / found[0])
        for kind, function in self._candidates(matrix, nuisance):
            known, edge = self._matrix(kind, function), self._edge(kind, function)
            for turn in Polynomial.__pos__, transposed:
                if ratio := matrix.ratio_to(turn(known)):
                    return turn(edge).scaled(ONE / ratio)
        if not nuisance and (scalar := matrices.scalar_multiple(algebra, matrix)):
            return self._times_identity(algebra.collect([powers.power(scalar, Fraction(-1))]))
        return self._new_edge(matrix, nuisance)

    def _new_edge(self, matrix: Polynomial, nuisance: bool, is_opaque: bool = False) -> Polynomial:
        """One edge must serve all multiples of the matrix and of its transpose."""
        turn = min(Polynomial.__pos__, transposed, key=lambda turn: repr(_monic(turn(matrix))))
        size = _signed_size(turn(matrix))
        kind = InverseMatrix(turn(matrix).scaled(ONE / size), nuisance, is_opaque)
        return turn(self._edge(kind, None)).scaled(ONE / size)

    def _logdet_of_factor(self, matrix: Polynomial, nuisance: bool) -> Polynomial:
        if not nuisance and (found := self._as_inverse(matrix)):
            multiple = self._times_identity(Polynomial.constant(found[0]))
            return self._logdet_of_factor(multiple, False) - self.logdet(found[1], False)
        matrix = min(matrix, transposed(matrix), key=lambda x: repr(_monic(x)))
        size = _signed_size(matrix)
        factors = powers.positive_factors(size)
        content = multiplied(base**count for base, count in factors)
        rest = matrix.scaled(ONE / content)
        rest = -rest if to_sympy(size / content).could_extract_minus_sign() else rest
        unit = matrices.identity(self._algebra)
        summands = [] if rest == unit else [_symbol(LogDeterminant(rest, nuisance))]
        dimension = self._algebra.dimension - (from_sympy(d_interest) if nuisance else 0)
        for base, count in factors:
            if to_sympy(base).has(n, m):  # log n can stand only within a symbol
                logarithm = _symbol(LogDeterminant(unit.scaled(base), nuisance))
            else:
                logarithm = powers.applied("log", Polynomial.constant(base)).scaled(dimension)
            summands.append(logarithm.scaled(ONE * count))
        return Polynomial.sum(summands)

    def _as_inverse(self, matrix: Polynomial) -> tuple[Coefficient, Polynomial] | None:
        """c and A, if the matrix is c A^-1."""
        for kind, function in _inverses_in(matrix):
            for turn in Polynomial.__pos__, transposed:
                ratio = matrix.ratio_to(turn(self._edge(kind, function)))
                if ratio and not kind.nuisance:
                    return ratio, turn(self._matrix(kind, function))
        return None

    def _candidates(
        self, matrix: Polynomial, nuisance: bool
    ) -> Iterator[tuple[Inverted, str | None]]:
        """The inverse informations and Hessians that could be the inverse of the matrix."""
        kinds = {kind for term, _ in matrix for kind in term.kinds}
        for kind in sorted(kinds, key=lambda kind: kind.key):
            if not isinstance(kind, Expected | Fluctuation | Observed):
                continue
            if kind.function not in FITTED or (nuisance and kind.function == ESTIMATING):
                continue
            for rows in [rows_of(getattr(kind, "sample", 0)), *self._mentioned]:
                if isinstance(kind, Expected):
                    yield inverse_information(rows, nuisance), kind.function
                else:
                    yield InverseHessian(rows, getattr(kind, "at", None), nuisance), kind.function

    def _edge(self, kind: Inverted, function: str | None) -> Polynomial:
        return self._algebra.collect([(inverse_matrix(kind, function, ROW, COLUMN), ONE)])

    def _matrix(self, kind: Inverted, function: str | None) -> Polynomial:
        return self._algebra.collect(inverted_matrix(kind, function))

    def _times_identity(self, scalar: Polynomial) -> Polynomial:
        return self._algebra.multiply(scalar, matrices.identity(self._algebra))


def _inverses_in(matrix: Polynomial) -> set[tuple[Inverted, str | None]]:
    found: set[tuple[Inverted, str | None]] = set()
    for term, _ in matrix:
        found |= {(kind, None) for _, _, kind in term.edges if isinstance(kind, Inverted)}
        found |= {(kind.matrix, ESTIMATING) for kind in term.kinds if type(kind) is InverseEnd}
    return found


def _monic(matrix: Polynomial) -> Polynomial:
    return matrix.scaled(ONE / greatest_monomial(matrix)[1])


def _signed_size(matrix: Polynomial) -> Coefficient:
    """The factor to take out. It leaves a Hessian with a minus sign, as an information has."""
    term, value = greatest_monomial(matrix)
    tensors = [kind for kind in term.kinds if isinstance(kind, Expected | Fluctuation | Observed)]
    is_hessian = (
        len(tensors) == 1 and len(term.edges) <= 4 and not any(x[2].is_matrix for x in term.edges)
    )
    return -value if is_hessian else value


def _symbol(kind: LogDeterminant) -> Polynomial:
    return Polynomial({powers.scalar(kind): ONE})
