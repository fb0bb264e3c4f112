"""What a quantity takes for granted about its symbols, though its terms no longer show them."""

from collections.abc import Collection, Mapping
from math import isclose
from typing import TypeAlias

import numpy as np
import sympy as sp

from asymptote.calculus.language.scalars import substituted
from asymptote.errors import AssumptionError, ModelError
from asymptote.regression.least_squares.linear_model import LinearModel, order_of_cumulant

FixedValues: TypeAlias = frozenset[tuple[str, sp.Expr]]


def after_substitution(
    fixed: FixedValues,
    values: Mapping[str, sp.Expr],
    held: Collection[sp.Symbol],
    linear_model: LinearModel,
) -> FixedValues:
    """`held` are the symbols in the terms. A value such as 2σ for σ fixes nothing."""
    require_consistent(fixed, _numbers(values), held, linear_model)
    pairs = [*((name, substituted(value, values)) for name, value in fixed), *values.items()]
    return frozenset((name, x) for name, x in pairs if name not in map(str, x.free_symbols))


def require_consistent(
    fixed: FixedValues,
    given: Mapping[str, float],
    held: Collection[sp.Symbol],
    linear_model: LinearModel,
) -> None:
    """A symbol that is still `held` may take any value, as where a special case is subtracted."""
    known = dict(given)
    exact = {name: sp.Float(value) for name, value in given.items()}
    for name in sorted({name for name, _ in fixed} - set(map(str, held))):
        values = {substituted(value, exact) for other, value in fixed if other == name}
        # Parts that were taken at different values describe no one law.
        value = _numbers({name: values.pop()}).get(name) if len(values) == 1 else None
        if value is not None and not isclose(known.setdefault(name, value), value):
            raise ModelError(f"This holds where {name} is {value:g}, not {known[name]:g}.")
    _require_law(known, linear_model)


def _numbers(values: Mapping[str, sp.Expr]) -> dict[str, float]:
    return {name: float(x) for name, x in values.items() if x.is_number and x.is_real}


def _require_law(values: Mapping[str, float], linear_model: LinearModel) -> None:
    for name, value in values.items():
        if value and linear_model.normal and order_of_cumulant(sp.Symbol(name)):
            raise AssumptionError(
                f"This was derived with normal=True, so {name} is 0 and not {value:g}."
            )
    if values.get("sigma", 0) < 0:
        raise ModelError("sigma is the errors' standard deviation, and cannot be negative.")
    if (sigma := values.get("sigma")) and "kappa_4" in values:
        skewness, kurtosis = (values.get(f"kappa_{r}", 0) / np.float64(sigma) ** r for r in (3, 4))
        if kurtosis + 2 < skewness**2 - 1e-6 * (2 + abs(kurtosis)):
            raise ModelError(
                "No errors have these cumulants: kappa_4 is at least kappa_3²/sigma² - 2 sigma⁴."
            )
