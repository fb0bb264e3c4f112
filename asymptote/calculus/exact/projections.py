"""The projection P on the nuisance parameters, by which a matrix is cut into blocks.

It is the inverse of the identity's nuisance block. The inverse T of any nuisance block is zero
outside that block, so P T = T. And if T inverts the block of S, then T S P = P.
"""

from asymptote.algebra import matrices
from asymptote.algebra.coefficients import ONE, d, from_sympy
from asymptote.algebra.matrices import InverseMatrix
from asymptote.algebra.polynomials import Monomial
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import DIRECT, JUNCTION, Term

PROJECTION = InverseMatrix(matrices.identity(Algebra((), from_sympy(d))), True, False)


def without_idle_projection(term: Term) -> list[Monomial] | None:
    """P T = T."""
    for position, (start, end, kind) in enumerate(term.edges):
        if kind is not PROJECTION:
            continue
        others = [*term.edges[:position], *term.edges[position + 1 :]]
        for vertex in start, end:
            beside = [term.kinds[vertex].holder()]
            if term.kinds[vertex] is JUNCTION:
                beside = [edge[2] for edge in others if vertex in edge[:2]]
            if any(getattr(matrix, "nuisance", False) for matrix in beside):
                return [(term.with_edges([*others, (start, end, DIRECT)]), ONE)]
    return None
