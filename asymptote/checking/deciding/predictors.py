"""x_i'β as the linear predictor, which a family knows as the link of the mean."""

from itertools import combinations

from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.terms import DIRECT, Term
from asymptote.calculus.kinds import Expected, Observed, Point
from asymptote.checking.rules.families.row_functions import PREDICTOR, Composite


def predictors_in_terms(polynomial: Polynomial) -> Polynomial:
    return Polynomial.collect(
        (_with_roots_paired(_linked(term)), value) for term, value in polynomial
    )


def _linked(term: Term) -> Term:
    for start, end, edge in term.edges:
        for row, vector in (start, end), (end, start):
            kind, point = term.kinds[row], term.kinds[vector]
            is_row = isinstance(kind, Expected | Observed) and kind.function == PREDICTOR
            if (
                edge is DIRECT
                and is_row
                and isinstance(point, Point)
                and term.ranks()[row] == 1
                and term.blocks.count(term.blocks[row]) == 1
            ):
                linked = term.with_kind(row, Observed(0, point.at, PREDICTOR))
                return _linked(linked.without([vector]))
    return term


def _with_roots_paired(term: Term) -> Term:
    """Two factors √w_i of one row, as W^{1/2} W^{1/2} has them, are w_i."""
    ranks = term.ranks()
    for row in term.observations():
        plain = [v for v in row if not ranks[v] and term.blocks.count(term.blocks[v]) == 1]
        for first, second in combinations(plain, 2):
            kind = term.kinds[first]
            if (
                kind is term.kinds[second]
                and isinstance(kind, Expected | Observed)
                and isinstance(kind.function, Composite)
                and (kind.function.formula**2).is_Symbol
            ):
                name = str(kind.function.formula**2)
                square = (
                    Expected(name)
                    if isinstance(kind, Expected)
                    else Observed(kind.sample, kind.at, name)
                )
                return _with_roots_paired(term.with_kind(first, square).without([second]))
    return term
