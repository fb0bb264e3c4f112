"""The log n within a log-determinant, which a term's order leaves out and a remainder must show."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from math import ceil

import sympy as sp

from asymptote.algebra import powers
from asymptote.algebra.coefficients import ONE, from_sympy
from asymptote.algebra.growth import orders
from asymptote.algebra.matrices import LogDeterminant
from asymptote.algebra.orders import GrowthRates, Order
from asymptote.algebra.polynomials import Monomial, Polynomial
from asymptote.algebra.terms import Kind, Term
from asymptote.calculus.exact.sizes import polynomial_orders, term_order
from asymptote.limits import remembered


def power_of_log(term: Term) -> Order:
    """The power of log n by which the term may exceed its order."""
    factors = (ceil(_logs_in(kind) * exponent) for kind, exponent in term.scalars if exponent > 0)
    return Order(logs=sum(factors))


@remembered
def _logs_in(kind: Kind) -> int:
    if isinstance(kind, LogDeterminant):
        return int(max(polynomial_orders(kind.polynomial)) != Order())
    if isinstance(kind, powers.OfPolynomial) and grows_with_log(kind.polynomial):
        return max(power_of_log(term).logs for term, _ in kind.polynomial)
    return 0


def grows_with_log(monomials: Iterable[Monomial]) -> bool:
    """Whether some terms hold log n, and it does not cancel as in logdet(n A) - logdet(n B)."""
    growing = [x for x in monomials if x[0].scalars and power_of_log(x[0]).logs]
    factors = {kind for term, _ in growing for kind, _ in term.scalars if _logs_in(kind)}
    if any(type(kind) is not LogDeterminant for kind in factors):
        return True
    return bool(growing and logarithmic_slopes(growing))


def highest_power_of_log(polynomial: Polynomial) -> Fraction | None:
    """Of log n in its terms, which may be negative; None if a term holds another function of it."""
    if not grows_with_log(polynomial.samples()) and not logarithmic_slopes(polynomial.samples()):
        return Fraction()
    found = []
    for term, _ in polynomial.samples():
        factors = {kind: exponent for kind, exponent in term.scalars if _logs_in(kind)}
        if any(type(kind) is not LogDeterminant for kind in factors):
            return None
        found.append(sum(factors.values(), Fraction()))
    return max(found)


def logarithmic_divisor(polynomial: Polynomial) -> Polynomial | None:
    """The product of the powers of log n, or of functions of it, by which some terms divide."""
    divisors: dict[Kind, Fraction] = {}
    for term, _ in polynomial.samples():
        for kind, exponent in term.scalars:
            if exponent < 0 and _logs_in(kind):
                divisors[kind] = max(divisors.get(kind, Fraction()), -exponent)
    factors = [powers.scalar(kind, power) for kind, power in divisors.items()]
    return Polynomial.collect([(reduce(Term.times, factors), ONE)]) if factors else None


def orders_with_logs(polynomial: Polynomial) -> set[Order]:
    """Orders whose sum bounds the polynomial, with its logarithms."""
    if not grows_with_log(polynomial.samples()):
        return polynomial_orders(polynomial)
    return {
        term_order(term) * power_of_log(term) * order
        for term, value in polynomial.samples()
        for order in orders(value)
    }


def logarithmic_slopes(
    constant: Iterable[Monomial], at: GrowthRates | None = None, dimensions: Sequence[sp.Expr] = ()
) -> Polynomial:
    """What multiplies the log n and log m within its log-determinants, where they do not cancel.

    If m and n - m grow as `at` says, their logarithms count as multiples of log n. With the
    `dimensions` of a whole matrix and of its nuisance block too, this is the derivative by log n.
    """
    slopes: list[Monomial] = []
    for term, value in constant:
        for kind, exponent in term.scalars:
            if isinstance(kind, LogDeterminant):
                rate = max(polynomial_orders(kind.polynomial)).rate
                sizes = zip(("n", "m", "n - m"), rate, strict=True)
                for size, power in [("n", rate.at(at))] if at else sizes:
                    # Each logarithm gets a symbol, which also tells the two dimensions apart.
                    symbol = sp.Symbol(f"log({size}), nuisance={kind.nuisance}")
                    factor = dimensions[kind.nuisance] if dimensions else symbol
                    slope = from_sympy(sp.Rational(power * exponent) * factor)
                    slopes.append((term.times(powers.scalar(kind, -1)), value * slope))
    return Polynomial.collect(slopes)
