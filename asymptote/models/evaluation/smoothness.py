"""A function must be smooth at the very point about which it is expanded."""

from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np
import sympy as sp

from asymptote.errors import AssumptionError
from asymptote.models.backends.arithmetic import Arithmetic, Array, Exact
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.laws.kinks import kinks


def smooth_at(
    point: Array, function: Derivatives, params: Sequence[sp.Symbol], arithmetic: Arithmetic
) -> Cumulants:
    """What gives the derivatives there of a function of the parameters alone."""
    at = Cumulants(DistinctRows.of_data({}, arithmetic.array([1]), arithmetic), point)
    # The formula of a log prior has a slope even where the prior has no mass.
    at.total(DerivativeOf(function, 0))
    require_no_kink(at, function, params)
    return at


def require_no_kink(at: Cumulants, function: Derivatives, params: Sequence[sp.Symbol]) -> None:
    """SymPy gives |a| the slope 0 at a = 0, and a piece the derivatives of its own formula."""
    arithmetic = at.rows.arithmetic
    for kink in _kinks_in(function.formula, tuple(params)):
        columns = {**at.rows.columns, **{x: at.point[[k]] for k, x in enumerate(params)}}
        parts = [arithmetic.apply(x, columns) for x in sp.Add.make_args(kink)]
        gaps = np.atleast_1d(reduce(np.add, parts))
        if isinstance(arithmetic, Exact):
            arithmetic.assume("not zero", *map(arithmetic.to_sympy, gaps))
        # A point that was solved for is off the kink by its rounding error.
        noise = 1e-11 * sum(np.abs(arithmetic.floats(x)) for x in parts) + 1e-15 * (len(parts) == 1)
        if (np.abs(arithmetic.floats(gaps)) <= noise).any():
            raise AssumptionError(
                f"The function changes form where {kink} = 0, which is just where it is expanded. "
                "These expansions need derivatives of every order there."
            )


@lru_cache(maxsize=2**8)
def _kinks_in(formula: sp.Basic, params: tuple[sp.Symbol, ...]) -> list[sp.Expr]:
    return [x for x in kinks(formula) if x.has(*params)]
