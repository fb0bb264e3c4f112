"""Refusing a point that is no parameter of the model, though a series has a value even there."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import sympy as sp

from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus.language.statistic import Statistic
from asymptote.errors import AsymptoteError, BoundaryError
from asymptote.models.backends.arithmetic import Array
from asymptote.models.evaluation.options import Options
from asymptote.models.laws.responses import require_arguments
from asymptote.results.domains import constant_points


def require_parameters(
    statistic: Statistic,
    value_of: Callable[[Polynomial, Statistic], Array],
    params: Sequence[sp.Symbol],
    law: sp.Expr | None,
    options: Options,
) -> list[sp.Expr]:
    """Refuse a point, such as a nearby null, that the model's `law` does not admit.

    The coordinates that must be positive are returned, since they may still have symbols.
    """
    positive = []
    for point in constant_points(statistic):
        try:
            coordinates = value_of(point.normal_form, replace(statistic, free=point.free))
        except AsymptoteError:
            # It may depend on something that the result does not, and that was not given.
            continue
        values = dict(zip(params, map(sp.sympify, coordinates), strict=True))
        if options.interest is not None:
            # A restricted fit does not use the other components.
            values = {params[k]: values[params[k]] for k in options.positions_of_interest(params)}
        for param, value in values.items():
            if param.is_positive and value.is_nonpositive:
                raise BoundaryError(
                    f"The statistic is taken at a point, such as a nearby null, where {param} is "
                    f"{sp.N(value, 6)}. But {param} must be positive."
                )
        if law is not None:
            require_arguments(law, {x.name: value for x, value in values.items()}, {})
        positive += [value for param, value in values.items() if param.is_positive]
    return positive
