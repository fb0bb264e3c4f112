"""Powers, determinants, ranks and factors of a matrix of rational numbers."""

from fractions import Fraction
from typing import Any

import mpmath
from flint import fmpq, fmpq_mat

from asymptote.checking.deciding.numerical.arrays import UndefinedHereError, inverse, is_negligible

# A context of its own leaves the precision of others alone.
_MP = mpmath.mp.clone()
_MP.dps = 130


def of_matrix(function: Fraction | str, matrix: fmpq_mat) -> Any:
    """Eigenvalues fall along the diagonal. A root is the symmetric one, and Cholesky's is lower.

    For the rank and the singular values of A, the matrix is A'A.
    """
    if function == "det":
        return matrix.det()
    if isinstance(function, Fraction):
        matrix = inverse(matrix) if function < 0 else matrix
        if function.denominator == 1:
            return matrix ** abs(function.numerator)
    if not all(map(is_negligible, (matrix - matrix.transpose()).entries())):
        raise UndefinedHereError("A matrix that is not symmetric has no such root or factor.")
    rounded = _MP.matrix([[_MP.mpf(int(x.p)) / int(x.q) for x in row] for row in matrix.tolist()])
    negated, vectors = _MP.eigsy(-rounded)
    values = [0 if is_negligible(_rational(x)) else -x for x in negated]
    if function == "rank":
        return fmpq(sum(map(bool, values)))
    if function in ("eigenvectors", "eigenvalues"):
        found = vectors if function == "eigenvectors" else _MP.diag(values)
    elif min(values) < 0 or (function == "chol" and not min(values)):
        raise UndefinedHereError("A matrix is not positive definite.")
    elif function == "chol":
        found = _MP.cholesky(rounded)
    else:
        roots = _MP.diag([_MP.sqrt(x) for x in values])
        found = roots if function == "singularvalues" else vectors * roots * vectors.T
    return fmpq_mat([[*map(_rational, row)] for row in found.tolist()])


def _rational(number: Any) -> fmpq:
    return fmpq(int(_MP.ldexp(number, _MP.prec)), 2**_MP.prec)
