"""A function of a draw as a sum of simple products, which a table of integrals can recognise."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from typing import TypeAlias

import sympy as sp

from asymptote.models.backends.stable_functions import plain_form
from asymptote.models.laws.distributions import Density, Draw

Monomials: TypeAlias = dict[sp.Expr, sp.Expr]


class one_plus(sp.Function):
    """1 + x, as a factor that is positive on the support and is never multiplied out."""

    is_positive = True

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return 1 + x if x.is_number else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.One


def with_plain_sums(expression: sp.Expr) -> sp.Expr:
    return expression.replace(one_plus, lambda x: 1 + x)


def monomials(expression: sp.Expr, *symbols: sp.Symbol) -> Monomials:
    """The expression as a sum of products in the symbols, with their coefficients.

    Unlike `expand`, this leaves denominators and coefficients as they are.
    """
    return dict(_monomials(plain_form(expression), symbols))


@lru_cache(maxsize=2**14)
def _monomials(node: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Monomials:
    if not node.has(*symbols):
        return _collected([(sp.S.One, sp.expand(node, mul=False, multinomial=False))])
    if node.is_Add:
        return _collected(pair for x in node.args for pair in _monomials(x, symbols).items())
    if node.is_Mul:
        return reduce(_product, (_monomials(x, symbols) for x in node.args))
    if _is_natural_power(node):
        return reduce(_product, [_monomials(node.base, symbols)] * int(node.exp))
    opened = sp.expand(node, mul=not node.is_Pow, multinomial=not node.is_Pow)
    pairs = (x.as_independent(*symbols, as_Add=False) for x in sp.Add.make_args(opened))
    return _collected((monomial, coefficient) for coefficient, monomial in pairs)


def _is_natural_power(node: sp.Expr) -> bool:
    return bool(node.is_Pow and node.exp.is_Integer and node.exp > 0)


def _product(left: Monomials, right: Monomials) -> Monomials:
    return _collected((x * y, a * b) for x, a in left.items() for y, b in right.items())


def _collected(pairs: Iterable[tuple[sp.Expr, sp.Expr]]) -> Monomials:
    groups: dict[sp.Expr, list[sp.Expr]] = {}
    for monomial, coefficient in pairs:
        groups.setdefault(monomial, []).append(coefficient)
    totals = {monomial: sp.Add(*parts) for monomial, parts in groups.items()}
    return {monomial: total for monomial, total in totals.items() if total != 0}


def exponent_terms(exponent: sp.Expr, y: sp.Symbol) -> Monomials:
    """The c_j of Σ c_j T_j(y), each in a form that shows whether it is zero or whole."""
    opened = (
        c * (1 + x.args[0] if x.func is one_plus else x) for x, c in monomials(exponent, y).items()
    )
    terms = monomials(sp.Add(*opened), y).items()
    return _collected((x, c if x == 1 else in_lowest_terms(c)) for x, c in terms)


def in_lowest_terms(coefficient: sp.Expr) -> sp.Expr:
    if not any(x.base.is_Add and x.exp.is_negative for x in coefficient.atoms(sp.Pow)):
        return sp.expand(coefficient)
    return sp.factor(coefficient)


@lru_cache(maxsize=2**14)
def factored(node: sp.Expr, draw: Draw) -> sp.Expr:
    """The same function, with each logarithm, root and denominator split over its factors.

    For u in (0, 1), log(s² + s² (1 - u) / u) becomes 2 log s - log u. What stands inside any other
    function, such as Max, is left alone.
    """
    y, is_algebraic = draw.symbol, isinstance(node, sp.Add | sp.Mul | sp.Pow | sp.exp | sp.log)
    if not (isinstance(draw, Density) and not draw.discrete and is_algebraic and node.has(y)):
        return node
    first, *others = (factored(x, draw) for x in node.args)
    if isinstance(node, sp.exp):
        terms = exponent_terms(first, y).items()
        return sp.Mul(*(x.args[0] ** c if x.func is sp.log else sp.exp(c * x) for x, c in terms))
    if isinstance(node, sp.log):
        return sp.Add(*(power * sp.log(base) for base, power in _factors(first, draw)))
    if node.is_Pow and not _is_natural_power(node):
        powers = (
            base ** in_lowest_terms(power * others[0]) for base, power in _factors(first, draw)
        )
        return sp.Mul(*powers)
    return node.func(first, *others)


def _factors(product: sp.Expr, draw: Density) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Positive bases with their exponents; then all the factors of unknown sign, as one."""
    factors = (_with_sum_factored(x, draw) for x in sp.Mul.make_args(product))
    rest = sp.S.One
    for factor in sp.Mul.make_args(sp.Mul(*factors)):
        base, power = factor.as_base_exp()
        # A power that need not be whole is real only if its base is positive.
        if base.is_positive or not power.is_integer:
            yield base, power
        else:
            rest *= factor
    yield rest, sp.S.One


def _with_sum_factored(factor: sp.Expr, draw: Density) -> sp.Expr:
    y, (total, outer) = draw.symbol, factor.as_base_exp()
    if not (total.is_Add and total.has(y) and outer.is_Integer):
        return factor
    # The terms may share a root or an exponential, as in √y + y^(3/2).
    shared = sp.S.One if total.is_rational_function(y) else total.args[0]
    plain = with_plain_sums(sp.Add(*(x / shared for x in total.args)))
    if not plain.is_rational_function(y):
        return sp.factor_terms(total) ** outer
    found = [shared**outer]
    for base, power in (x.as_base_exp() for x in sp.Mul.make_args(sp.factor(plain))):
        if draw.lower == 0 and base.is_Add and base.has(y) and not base.diff(y).has(y):
            start = base.xreplace({y: 0})
            slope = sp.factor(base.diff(y) / start)
            keeps_sign = margin_of(slope, draw).is_nonnegative
            # At an odd power, a change of sign would be a pole or leave the function's domain.
            if keeps_sign or (keeps_sign is None and (power * outer).is_odd):
                base = start * one_plus(slope * y)
        found.append(base ** (power * outer))
    return sp.Mul(*found)


def margin_of(slope: sp.Expr, draw: Density) -> sp.Expr:
    """What is positive if 1 + slope y is so, from 0 to the upper end of the support."""
    return slope if draw.upper == sp.oo else sp.factor(1 + slope * draw.upper)
