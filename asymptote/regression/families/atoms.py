"""Reading a SymPy scalar so that equal scalars get equal coefficients."""

from math import floor

import sympy as sp

from asymptote.algebra.coefficients import Coefficient, from_sympy, m, n, to_sympy
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import applied
from asymptote.limits import remembered
from asymptote.regression.design.kinds import AtomicPower, with_plain_powers


@remembered
def coefficient_of(expression: sp.Expr) -> Coefficient:
    """Logarithms of products are split, and exp(2μ) or μ^(k-1) become powers of one atom."""
    logs = {x: sp.log(sp.factor(x.args[0])) for x in expression.atoms(sp.log) if _is_product(x)}
    return from_sympy(
        _with_atomic_powers(with_real_logs_split(expression.xreplace(logs), factor=True))
    )


def function_of(name: str, argument: Polynomial) -> Polynomial:
    """The log or exp of a parameter is one more scalar of the family."""
    constant = argument.as_constant()
    if constant is not None and not (scalar := with_plain_powers(to_sympy(constant))).has(n, m):
        return Polynomial.constant(coefficient_of(getattr(sp, name)(scalar.doit())))
    return applied(name, argument)


def with_real_logs_split(expression: sp.Expr, factor: bool = False) -> sp.Expr:
    """log(-μ) stays whole, for it is not log(-1) + log(μ) among real numbers."""
    whole = {x: sp.Dummy() for x in expression.atoms(sp.log) if _is_negated(x.args[0])}
    split = sp.expand_log(expression.xreplace(whole), force=True, factor=factor)
    return split.xreplace({dummy: x for x, dummy in whole.items()})


def _is_negated(argument: sp.Expr) -> bool:
    return bool(argument.as_coeff_Mul()[0].is_negative)


def factorised(expression: sp.Expr) -> sp.Expr:
    """The expression factored, and 0 if it cancels; many times faster than `sympy.factor`."""
    return with_plain_powers(to_sympy(coefficient_of(expression)))


def _is_product(logarithm: sp.Expr) -> bool:
    """Whether factoring leaves no sign outside: log(1 - μ) is not log(-1) + log(μ - 1)."""
    return not sp.factor(logarithm.args[0]).could_extract_minus_sign()


def _with_atomic_powers(expression: sp.Expr) -> sp.Expr:
    if expression.is_Add or expression.is_Mul:
        return expression.func(*map(_with_atomic_powers, expression.args))
    base, exponent = expression.as_base_exp()
    if exponent == 1 or expression.is_number:
        return expression
    factors = []
    for summand in sp.Add.make_args(sp.expand(exponent)):
        multiple, rest = summand.as_coeff_Mul(rational=True)
        whole = floor(multiple)
        factors.append(
            (_with_atomic_powers(base) if rest == 1 else AtomicPower(base**rest)) ** whole
        )
        if part := multiple - whole:
            factors.append(AtomicPower(base ** (rest / part.q)) ** part.p)
    return sp.Mul(*factors)
