"""Seeing a polynomial in design rows as a multiple of a matrix, or a function of a leverage."""

from collections import defaultdict
from functools import reduce
from math import floor
from operator import add

import sympy as sp

from asymptote.algebra import powers
from asymptote.algebra.coefficients import ONE, Coefficient, N, d, multiplied, to_sympy
from asymptote.algebra.labelling import canonical
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.terms import DIRECT, Index, Label, Term
from asymptote.checking.deciding.linear_models import LAW
from asymptote.regression.design.kinds import LEVERAGE, DesignRow


def labels_in(polynomial: Polynomial) -> set[Label]:
    kinds = (x for part in powers.polynomials_in(polynomial) for x in powers.kinds_in(part))
    return {kind for kind in kinds if isinstance(kind, Label)}


def with_plain_roots(term: Term) -> Term:
    """With x^{3/2} multiplied out as x times a symbol for its root."""
    bare = term._replace(scalars=())
    for kind, exponent in term.scalars:
        if isinstance(kind, powers.Base) and exponent > 0 and exponent.denominator > 1:
            root = powers.scalar(powers.Applied("root", kind.polynomial), exponent % 1)
            bare = bare.times(root).times(powers.scalar(kind, floor(exponent)))
        else:
            bare = bare.times(powers.scalar(kind, exponent))
    return bare


def log_or_exp(function: str, argument: Polynomial) -> Polynomial:
    """The logarithm of a constant is split, so that log σ² is 2 log σ."""
    if function != "log" or (constant := argument.as_constant()) is None:
        return powers.applied(function, argument)
    factors = powers.positive_factors(constant)
    rest = constant / multiplied(base**count for base, count in factors)
    return Polynomial.sum(
        powers.applied(function, Polynomial.constant(base)).scaled(ONE * count)
        for base, count in [*factors, (rest, 1)]
    )


def as_function_of_leverage(polynomial: Polynomial) -> sp.Expr | None:
    """The polynomial as a function of one observation's leverage, if it is one."""
    function = sp.S.Zero
    for term, value in polynomial:
        rows = [to_sympy(x.function) for x in term.kinds if isinstance(x, DesignRow)]
        is_plain = not (term.edges or term.scalars) and len(term.observations()) == len(rows)
        if not is_plain or len(term.kinds) != 2 * len(rows) or rows[1:]:
            return None
        if any(x.free_symbols != {LEVERAGE} for x in rows) or (rows and not labels_in(polynomial)):
            return None
        function += to_sympy(value) * sp.Mul(*rows)
    return function if len(labels_in(polynomial)) < 2 else None


def is_positive(polynomial: Polynomial) -> bool:
    """For every leverage between 0 and 1, and every n above d."""
    if (function := as_function_of_leverage(polynomial)) is None:
        return False
    odds, spare = sp.Dummy(positive=True), sp.Dummy(positive=True)
    ranges = {LEVERAGE: odds / (1 + odds), to_sympy(N): d + 1 + spare}
    return bool(sp.factor(function.xreplace(ranges)).is_positive)


def weight_in(square: Polynomial) -> Coefficient | None:
    """The weight of a matrix Σ_i w_i x_i x_i', over the sample or else over the law."""
    weights = []
    for term, value in square:
        rows = [kind for kind in term.kinds if isinstance(kind, DesignRow)]
        is_outer = len(term.kinds) == 3 and [edge for _, _, edge in term.edges] == [DIRECT] * 2
        if len(rows) != 1 or not is_outer or term.scalars:
            return None
        weights.append(value * rows[0].function)
    is_of_one_kind = len({to_sympy(weight).has(LAW) for weight in weights}) == 1
    return reduce(add, weights) if is_of_one_kind else None


def multiples_of_matrices(square: Polynomial) -> dict[Polynomial, Polynomial]:
    """The matrices in a sum, each with its scalar multiple."""
    found: dict[Polynomial, Polynomial] = defaultdict(Polynomial)
    for term, value in square:
        own, scalar = Term(), Term(scalars=term.scalars)
        for part in term.components():
            if any(isinstance(kind, Index) for kind in part.kinds):
                own = own.times(part)
            else:
                scalar = scalar.times(part)
        found[Polynomial({canonical(own): ONE})] += Polynomial.collect([(scalar, value)])
    return found
