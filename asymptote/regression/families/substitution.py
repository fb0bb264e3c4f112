"""Substituting for the scalars of a closed form."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import sympy as sp

from asymptote.algebra.coefficients import (
    Coefficient,
    d,
    d_interest,
    m,
    n,
    to_sympy,
)
from asymptote.algebra.growth import degree
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus.language.scalars import require_as_declared
from asymptote.errors import ModelError
from asymptote.regression.design.kinds import (
    Leverage,
    RowSymbol,
    with_function_changed,
    with_plain_powers,
)
from asymptote.regression.families.algebra import FamilyAlgebra
from asymptote.regression.families.atoms import coefficient_of, function_of
from asymptote.regression.families.derivatives import MEAN_AT
from asymptote.regression.families.expressions import in_own_symbols
from asymptote.regression.families.specification import RHO_OVER_N, b
from asymptote.results.substitution import ScalarChange


class Substitution:
    """`values` are the user's, checked and in the family's own symbols."""

    def __init__(self, values: Mapping[Any, Any], family_algebra: FamilyAlgebra) -> None:
        if not isinstance(values, Mapping):
            raise ModelError(f"subs takes a dict from symbols or names to values, not {values!r}.")
        self._algebra = family_algebra.algebra
        self.values: dict[sp.Expr, sp.Expr] = {}
        for key, value in values.items():
            old = in_own_symbols(sp.Symbol(key) if isinstance(key, str) else key, family_algebra)
            new = in_own_symbols(value, family_algebra)
            if old == n * RHO_OVER_N:
                old, new = RHO_OVER_N, new / n
            if old.has(n):
                raise ModelError(
                    "The remainder is stated as n grows, so n stays a symbol. Use evaluate, or "
                    "substitute in to_sympy()."
                )
            if new.has(RowSymbol) and not old.has(RowSymbol):
                raise ModelError(f"{key} is one number, but {value} varies with the observation.")
            is_dimension = new.is_Integer and new >= family_algebra.parts
            if old == d and (new.is_number or new.has(n, m)) and not is_dimension:
                raise ModelError(
                    f"d stays fixed as n grows, and is a whole number of at least "
                    f"{family_algebra.parts}; not {new}."
                )
            is_count = new.is_Integer and new >= 1
            if old == d_interest and (new.is_number or new.has(n, m)) and not is_count:
                raise ModelError(f"d_interest is a whole number of at least 1, not {new}.")
            if old in MEAN_AT.values() and new.is_number:
                low, high = family_algebra.family.range_of_mean
                if not (new.is_real and low < new < high):
                    raise ModelError(
                        f"This family's means lie between {low:g} and {high:g}; {new} does not."
                    )
            if old.is_Symbol:
                require_as_declared([old], {old.name: new})
            # A variance is the square of a symbol, so no declaration speaks for it.
            is_parameter = any(old == x.true for x in family_algebra.family.estimated)
            if is_parameter and old.is_positive and new.is_nonpositive:
                raise ModelError(f"{key} must be positive, not {value}.")
            self.values[old] = new

    def require_same_orders(self, exempt: Collection[str]) -> None:
        """A remainder holds for leverages of order 1/n and for parameters that stay fixed."""
        for old, new in self.values.items():
            is_constant_leverage = old.has(Leverage) and new.is_number and not new.is_zero
            if str(old) in exempt or old == m or not (new.has(n, m) or is_constant_leverage):
                continue
            powers = old.as_powers_dict().items()
            usual = -2 * sum(k for base, k in powers if isinstance(base, Leverage))
            excess = degree(coefficient_of(new**2)) - 2 * usual
            # What is omitted from the model may shrink.
            if excess > 0 or (excess < 0 and not old.has(RHO_OVER_N, b)):
                raise ModelError(
                    f"The remainder does not hold if {old} is {new}, which is of another order "
                    "as n grows. Substitute in to_sympy() for the terms alone."
                )

    @property
    def sizes(self) -> dict[sp.Symbol, sp.Expr]:
        """The values of those symbols that the arguments of `evaluate` also decide."""
        return {
            x: new for x, new in self.values.items() if x in (m, d, d_interest) and not new.has(x)
        }

    def expression(self, value: sp.Expr) -> sp.Expr:
        """The user's symbols are matched by name, as the family's have been."""
        named = (x for part in (*self.values.values(), *self.values) for x in part.free_symbols)
        plain = {x.name: x for x in named if type(x) is sp.Symbol}
        same = {x: plain.get(x.name, x) for x in value.free_symbols if type(x) is sp.Symbol}
        return value.xreplace(same).subs(self.values)

    def scalar(self, value: Coefficient) -> Coefficient:
        changed = self.expression(with_plain_powers(to_sympy(value)))
        if changed.has(sp.zoo, sp.nan):
            raise ModelError(f"The substitution makes {to_sympy(value)} infinite.")
        return coefficient_of(changed)

    def polynomial(self, polynomial: Polynomial) -> Polynomial:
        vertex = partial(with_function_changed, self.scalar)
        return ScalarChange(self._algebra, self.scalar, vertex, function_of)(polynomial)
