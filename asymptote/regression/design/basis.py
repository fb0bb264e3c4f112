"""A linear basis for functions of one observation, so that equal sums get equal terms."""

from collections import defaultdict
from functools import cache
from itertools import product

import sympy as sp

from asymptote.algebra.coefficients import (
    ONE,
    ZERO,
    Coefficient,
    Ratio,
    factored,
    from_sympy,
    m,
    multiplied,
    n,
)
from asymptote.regression.design.kinds import RowSymbol

Combination = dict[Coefficient, Coefficient]


@cache
def shared_and_own_factors(function: Coefficient) -> tuple[Coefficient, Coefficient]:
    """The factors that all observations share, and the others."""
    own = multiplied(
        from_sympy(base) ** power for base, power in factored(function)[1] if base.has(RowSymbol)
    )
    return function / own, own


@cache
def in_basis(function: Coefficient) -> Combination:
    """The function as shared multiples of monomials and partial fractions."""
    shared, own = shared_and_own_factors(function)
    below = [(base, -power) for base, power in factored(own)[1] if power < 0]
    poles: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.One)
    rest: Coefficient = ONE
    top = own
    for base, power in below:
        top = top * from_sympy(base) ** power
        if len(found := variables(base)) == 1:
            poles[found.pop()] *= base**power
        else:
            rest = rest / from_sympy(base) ** power
    total: Combination = {}
    for powers, number in _monomials(top):
        fractions = [_apart(x, powers.pop(x, 0), bottom) for x, bottom in poles.items()]
        multiple, plain = shared_and_own_factors(
            multiplied(from_sympy(x) ** k for x, k in powers.items())
        )
        for choice in product(*fractions):
            element = multiplied([plain, rest, *(part for _, part in choice)])
            value = multiplied([number, multiple, shared, *(each for each, _ in choice)])
            total[element] = total.get(element, ZERO) + value
    return {element: value for element, value in total.items() if value}


def _monomials(polynomial: Coefficient) -> list[tuple[dict[sp.Expr, int], Coefficient]]:
    if not isinstance(polynomial, Ratio):
        return [({}, polynomial)]
    atoms = n, m, *polynomial.atoms
    return [
        ({x: int(k) for x, k in zip(atoms, powers, strict=True) if k}, number)
        for powers, number in polynomial.numerator.terms()
    ]


def variables(polynomial: sp.Expr) -> set[sp.Expr]:
    """The per-observation scalars, and functions of them, in which this is a polynomial."""
    return {x for x in getattr(from_sympy(polynomial), "atoms", ()) if x.has(RowSymbol)}


@cache
def _apart(variable: sp.Expr, power: int, bottom: sp.Expr) -> list[tuple[Coefficient, Coefficient]]:
    """variable^power / bottom in partial fractions, each as its shared factor and the rest."""
    parts, x = [], sp.Dummy()
    for summand in _partial_fractions(x**power, bottom.xreplace({variable: x}), x):
        above, below = summand.as_numer_denom()
        monomials = sp.Add.make_args(above.expand())
        parts += [from_sympy((each / below).xreplace({x: variable})) for each in monomials]
    return [shared_and_own_factors(part) for part in parts]


def _partial_fractions(top: sp.Expr, bottom: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Most have one pole, as (h - 1)^k has, and need only the top in powers of h - 1."""
    base, power = bottom.as_base_exp()
    if (root := x - base).is_Rational:
        shifted = sp.expand(top.xreplace({x: x + root}) / x**power)
        return [term.xreplace({x: base}) for term in sp.Add.make_args(shifted)]
    return list(sp.Add.make_args(sp.apart(top / bottom, x) if bottom.has(sp.Add) else top / bottom))
