"""Divisors that are awkward on a given design: those near zero, and those nearly constant."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra.coefficients import (
    ZERO,
    Coefficient,
    factored,
    from_sympy,
    multiplied,
)
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import Base
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import Kind
from asymptote.errors import ModelError
from asymptote.regression.design.kinds import LEVERAGE, DesignRow
from asymptote.regression.design.values import numeric

_ROUNDING = 1e-10
# 1/(1 + s p_ii) is summed as a series if |s| is below this. What the series leaves out is then
# under rounding error, even after a division by s^10.
_SMALL_SLOPE = 0.05
_SERIES_LENGTH = 24


def with_safe_divisors(
    polynomial: Polynomial, values: Mapping[sp.Symbol, Any], algebra: Algebra
) -> Polynomial:
    """An equal polynomial that is safe to evaluate at these values and leverages.

    The partial fractions of p²/(1 + s p) have coefficients 1/s², which cancel. For a small s, as
    with a weight near 1, a series lets them cancel exactly instead of in floating point.
    """

    @cache
    def change(kind: Kind) -> Kind:
        if isinstance(kind, Base):
            return Base(with_safe_divisors(kind.polynomial, values, algebra))
        if not isinstance(kind, DesignRow):
            return kind
        number, factors = factored(kind.function)
        return DesignRow(number * multiplied(_power(base, k, values) for base, k in factors))

    monomials = [
        (term._replace(
            kinds=tuple(map(change, term.kinds)),
            scalars=tuple((change(base), power) for base, power in term.scalars),
        ), value)
        for term, value in polynomial
    ]  # fmt: skip
    return polynomial if monomials == list(polynomial) else algebra.collect(monomials)


def _power(base: sp.Expr, exponent: int, values: Mapping[sp.Symbol, Any]) -> Coefficient:
    plain = from_sympy(base) ** exponent
    if exponent > 0:
        return plain
    constant, slope = base.subs(LEVERAGE, 0), sp.expand(base.diff(LEVERAGE))
    size = abs(numeric(constant, values))
    if not slope.has(LEVERAGE) and abs(numeric(slope, values)) < _SMALL_SLOPE * size:
        ratio = from_sympy(slope * LEVERAGE) / from_sympy(constant)
        series = (from_sympy(sp.binomial(exponent, k)) * ratio**k for k in range(_SERIES_LENGTH))
        return sum(series, ZERO) * from_sympy(constant) ** exponent
    # Rounding would turn 1/(1 - p_ii) at a leverage of 1 into a large number.
    for row in np.flatnonzero(np.abs(numeric(base, values)) < _ROUNDING * (size or 1)):
        raise ModelError(
            f"Row {row} of the design (counting from 0) has, up to rounding, leverage "
            f"{round(values[LEVERAGE][row], 6):g}, at which this divides by zero. (The other "
            "rows cannot predict one of leverage 1.) Drop that row, or a covariate."
        )
    return plain
