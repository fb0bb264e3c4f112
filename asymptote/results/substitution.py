"""The scalars of a polynomial: changing them, also under powers and logs, and solving for one."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

import sympy as sp

from asymptote.algebra.coefficients import ONE, Coefficient, Ratio, d_interest, from_sympy, to_sympy
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import Applied, Base, applied, polynomials_in, power
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import Kind, Term
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.exact.identities import likelihood_algebra
from asymptote.calculus.language.scalars import scalar_value
from asymptote.errors import ExpansionError


def changed_power(
    kind: Kind,
    exponent: Fraction,
    change: Callable[[Polynomial], Polynomial],
    algebra: Algebra,
    function: Callable[[str, Polynomial], Polynomial] = applied,
) -> Polynomial:
    """A power, log or exp of a polynomial, after a change to that polynomial."""
    if not isinstance(kind, Base | Applied):
        return Polynomial({Term(scalars=((kind, exponent),)): ONE})
    base = change(kind.polynomial)
    if isinstance(kind, Applied):
        base = function(kind.function, base)
    return algebra.collect([power(base, exponent)]) if base or exponent < 0 else base


@dataclass(frozen=True)
class ScalarChange:
    """`scalar` changes a coefficient, and `vertex` a kind that holds scalars of its own.

    `function` takes the log or exp of a polynomial.
    """

    algebra: Algebra
    scalar: Callable[[Coefficient], Coefficient]
    vertex: Callable[[Kind], Kind] = lambda kind: kind
    function: Callable[[str, Polynomial], Polynomial] = applied

    def __call__(self, polynomial: Polynomial) -> Polynomial:
        summands = []
        for term, value in polynomial:
            bare = term._replace(kinds=tuple(map(self.vertex, term.kinds)), scalars=())
            # The rules may bring in a symbol afresh, as a trace brings in d.
            tensors = self.algebra.collect([(bare, ONE)])
            tensors = tensors.with_coefficients(lambda _, x: self.scalar(x))
            powers = (changed_power(*x, self, self.algebra, self.function) for x in term.scalars)
            start = tensors.scaled(self.scalar(value))
            summands.append(reduce(self.algebra.multiply, powers, start))
        return Polynomial.sum(summands)


def atoms_in(polynomial: Polynomial) -> set[sp.Expr]:
    values = (value for part in polynomials_in(polynomial) for _, value in part.samples())
    return {atom for value in values if isinstance(value, Ratio) for atom in value.atoms}


def with_interest(terms: Polynomial, count: int | None, assumptions: Assumptions) -> Polynomial:
    """The rules bring in the symbol `d_interest`, whatever was put for it in the definition."""
    if count is None or d_interest not in atoms_in(terms.quickest_form()):
        return terms

    def scalar(value: Coefficient) -> Coefficient:
        return from_sympy(scalar_value(to_sympy(value).subs(d_interest, count)))

    return ScalarChange(likelihood_algebra(assumptions), scalar)(terms)


def common_root(polynomial: Polynomial, unknown: sp.Symbol | str) -> sp.Expr:
    """The one value of the symbol at which every coefficient vanishes."""
    equations = {to_sympy(value) for _, value in polynomial.samples()}
    symbols = {str(symbol): symbol for each in equations for symbol in each.free_symbols}
    if str(unknown) not in symbols:
        raise ExpansionError(f"No term of the expansion depends on {unknown}, at this order.")
    unknown = symbols[str(unknown)]
    common = sp.gcd_list([sp.numer(equation) for equation in equations])
    roots = [
        x for x in sp.solve(common, unknown) if all(y.subs(unknown, x) == 0 for y in equations)
    ]
    if len(roots) != 1:
        found = f"it could be any of {roots}" if roots else "its terms need different values"
        raise ExpansionError(f"No single value of {unknown} cancels the expansion: {found}.")
    return sp.factor(roots[0])
