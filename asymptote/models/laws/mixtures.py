"""The components of a density that is written as a sum, and where each has its peak.

A rule that is centred on the highest peak would miss a distant component. If that weighs 1e-7, the
probabilities still seem to add up to 1; yet at a distance of 1000 it adds 0.1 to the variance.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np
import sympy as sp

from asymptote.models.backends.arithmetic import FLOATS, Array, Columns
from asymptote.models.backends.stable import logarithm
from asymptote.models.laws.distributions import Density
from asymptote.models.laws.kinks import kinks, zeros
from asymptote.models.laws.rules import RARE, concatenation, peak_of


@lru_cache(maxsize=2**10)
def components_of(draw: Density) -> list[Density]:
    """The draw with each summand in the place of a sum in its density. None is normalised."""
    logs = _log_components(draw.log_density, draw.symbol)
    return [replace(draw, log_density=x) for x in logs]


def _log_components(log_density: sp.Expr, y: sp.Symbol) -> Iterator[sp.Expr]:
    for term in sp.Add.make_args(log_density):
        power, factor = term.as_coeff_Mul()
        parts = []
        if isinstance(factor, sp.Piecewise):
            for piece, _ in factor.args:
                parts += [factor.xreplace({piece: x}) for x in _log_components(piece, y)]
        elif isinstance(factor, sp.log) and len(summands := _summands(factor.args[0], y)) > 1:
            parts = [logarithm(x) for x in summands if not x.is_negative]
        if power > 0:
            yield from (log_density - term + power * part for part in parts)


def _summands(function: sp.Expr, y: sp.Symbol) -> list[sp.Expr]:
    """Products are multiplied out, but for polynomials in y, which make no distant peak."""
    if function.is_polynomial(y):
        return [function]
    if function.is_Add:
        return [x for part in function.args for x in _summands(part, y)]
    if function.is_Mul:
        return [sp.Mul(*x) for x in product(*(_summands(part, y) for part in function.args))]
    if isinstance(function, sp.Piecewise):
        return [
            function.xreplace({piece: x})
            for piece, _ in function.args
            for x in _summands(piece, y)
            if piece != 0
        ]
    return [function]


def centres_of(component: Density) -> Iterator[sp.Expr]:
    """Such as c for 1 / cosh(y - c). Further off, the formula may overflow and show no slope."""
    y, log_density = component.symbol, component.log_density
    for shift in sp.ordered(log_density.atoms(sp.Add) | kinks(log_density)):
        if shift.has(y) and not shift.diff(y).has(y):
            yield from zeros(shift, y)


def component_peak(
    own: Callable[[Array], Array],
    whole: Callable[[Array], Array],
    points: Array,
    centres: list[sp.Expr],
    columns: Columns,
) -> Array:
    """Where a component's log-density is highest, from these starts. It is NaN in the rows where
    the `whole` does not show that peak: it is buried, or cancels as in F(y + 1) - F(y)."""
    starts = [np.atleast_1d(FLOATS.apply(x, columns)) for x in centres]
    # A start that repeats a point would leave the search no room on one side.
    starts = [np.where(np.isfinite(x) & ~np.isin(x, points), x, points[0]) for x in starts]
    peak = peak_of(own, np.sort(concatenation([points, *starts]), axis=-1))
    log_share = own(peak) - whole(peak)
    return np.where((np.log(RARE) < log_share) & (log_share < 1), peak, np.nan)
