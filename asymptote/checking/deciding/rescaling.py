"""The commonest fault is a wrong sign or factor. Then the author's terms are the correction."""

from collections.abc import Callable, Hashable, Mapping
from fractions import Fraction
from math import inf

import sympy as sp

from asymptote.algebra.coefficients import ONE, Coefficient, N, n, to_sympy
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import Base
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import Term
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.phrases import TypedTerm
from asymptote.checking.reading.context import UNKNOWN_VALUE
from asymptote.printing.scalars import ScalarPrinter
from asymptote.printing.sparse import SparseCombination
from asymptote.printing.writers import as_latex

ROOT_OF_N = Term(scalars=((Base(Polynomial.constant(N)), Fraction(1, 2)),))


def times_root_of_n(value: Polynomial) -> Polynomial:
    return Algebra().collect((term.times(ROOT_OF_N), amount) for term, amount in value)


def rescaled(
    typed: list[TypedTerm],
    missing: Polynomial,
    series: Callable[[Statistic], Polynomial],
    leading: Callable[[Statistic], Polynomial],
    scalars: ScalarPrinter,
) -> tuple[list[str], Polynomial]:
    """The terms, each with its sign, once they have taken up what they can; and what is left.

    A term with no `series` lies within the remainder. Its `leading` part may need a larger factor.
    """
    negligible = set()
    candidates: dict[Hashable, Mapping[Hashable, Coefficient]] = {}
    # The later of two terms is the smaller, and more often at fault.
    for place, term in reversed(list(enumerate(typed))):
        if term.statistic is None:
            continue
        if not (value := series(term.statistic)):
            value = leading(term.statistic)
            negligible.add(place)
        candidates[place, sp.S.One] = dict(value.as_dict().items())
        candidates[place, sp.sqrt(n)] = dict(times_root_of_n(value).as_dict().items())
    start: dict[Hashable, Coefficient] = dict(sorted(missing.as_dict().items(), key=repr))
    amounts = SparseCombination(start, candidates, _cost).cheapest()
    found = []
    for place, term in enumerate(typed):
        added = (root * to_sympy(amounts.get((place, root), 0 * ONE)) for root in (1, sp.sqrt(n)))
        change = sum(added)
        factor = change if change != 0 and place in negligible else 1 + change
        found.append(_multiple_of(term, factor, scalars))
    return found, Polynomial({x: amount for x, amount in amounts.items() if isinstance(x, Term)})


def _cost(item: Hashable, amount: Coefficient) -> float:
    """A change of sign is the likeliest. A ratio such as Φ(x)/Φ(2x) is no correction."""
    if isinstance(item, Term):
        return 1
    is_ratio = any(x.name.startswith(UNKNOWN_VALUE) for x in to_sympy(amount).free_symbols)
    return inf if is_ratio else 0.4 if amount == -2 else 0.5


def _multiple_of(term: TypedTerm, factor: sp.Expr, scalars: ScalarPrinter) -> str:
    if factor in (1, -1):
        is_negative = bool(factor == -1) != term.negative
        return "-" * is_negative + term.latex
    constant = factor * term.constant * (-1) ** term.negative
    constant = sp.factor(constant if constant.is_rational_function() else sp.simplify(constant))
    sign: str
    sign, size = ("-", -constant) if constant.could_extract_minus_sign() else ("", constant)
    if size == 0:
        return ""
    shown = as_latex(scalars.expression(size))
    shown = rf"\left({shown}\right)" if size.is_Add and term.product else shown
    return sign + (
        term.product if size == 1 and term.product else f"{shown} {term.product}".strip()
    )
