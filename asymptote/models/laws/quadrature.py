"""Nodes and weights for one draw, for all rows at once and in any arithmetic.

Intervals get the trapezoidal rule after a double-exponential change of variable that is centred
on each row's mode.
"""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import accumulate, combinations, pairwise

import numpy as np
import sympy as sp

from asymptote.models.backends.arithmetic import FLOATS, Arithmetic, Array, Columns
from asymptote.models.backends.stable import stabilised
from asymptote.models.backends.stable_functions import expm1, log1p
from asymptote.models.laws.distributions import Density, Draw, Points
from asymptote.models.laws.kinks import zeros
from asymptote.models.laws.mixtures import centres_of, component_peak, components_of
from asymptote.models.laws.rules import (
    QuadratureRule,
    concatenation,
    density_of,
    float_columns,
    heights_of,
    outermost_reach,
    peak_of,
    reach_of,
)
from asymptote.models.laws.series import sum_rule

# Two components of a mixture are far apart at so many widths of the narrower.
_FAR_APART = 40
_T, _U, _LOW, _HIGH = (sp.Dummy(x, real=True) for x in "tuab")
_ABOVE, _BELOW = sp.Dummy("above", positive=True), sp.Dummy("below", positive=True)


@lru_cache(maxsize=2**12)
def with_gaps(expression: sp.Expr, draw: Draw) -> sp.Expr:
    """Write 1 - y, where y ends at 1, as a column of its own that keeps its digits near the end."""
    if isinstance(draw, Points) or draw.discrete or (draw.lower, draw.upper) == (-sp.oo, sp.oo):
        return expression
    y, replaced = draw.symbol, {}
    for total in expression.atoms(sp.Add):
        if total.has(y) and (slope := _constant_slope(total, y)) is not None:
            for end, gap, sign in zip((draw.lower, draw.upper), _gaps(y), (1, -1), strict=True):
                if end.is_finite is not False and sp.expand(total.xreplace({y: end})) == 0:
                    replaced[total] = sign * slope * gap
    if (draw.lower, draw.upper) == (0, 1):
        log_y = -log1p(_gaps(y)[1] / y)
        powers = (x for x in expression.atoms(sp.Pow) if x.base == y and not x.exp.is_Integer)
        for power in powers:
            replaced |= {sign * (power - 1): sign * expm1(power.exp * log_y) for sign in (1, -1)}
            replaced[sp.log(y)] = log_y
    return expression.xreplace(replaced)


@lru_cache(maxsize=2**12)
def _constant_slope(total: sp.Expr, y: sp.Symbol) -> sp.Expr | None:
    """None if the sum is not linear in y. A plain power of y shows that with no derivative."""
    if any(x.base.has(y) for term in total.args for x in sp.Mul.make_args(term) if x.is_Pow):
        return None
    return None if (slope := total.diff(y)).has(y) else slope


@cache
def _gaps(y: sp.Symbol) -> tuple[sp.Symbol, sp.Symbol]:
    return sp.Dummy("above", positive=True), sp.Dummy("below", positive=True)


def rule_for(
    draw: Draw, columns: Columns, arithmetic: Arithmetic, level: int, corners: Iterable[sp.Expr]
) -> QuadratureRule:
    """Each level has about twice the nodes of the last. The integrand bends at the `corners`."""
    if isinstance(draw, Points):
        points, weights = (
            concatenation([np.atleast_1d(arithmetic.apply(x, columns)) for x in part])
            for part in (draw.points, draw.probabilities)
        )
        return QuadratureRule({draw.symbol: points}, weights)
    cuts = [x for x in _roots(corners, draw.symbol, columns) if x not in (draw.lower, draw.upper)]
    if draw.discrete:
        return sum_rule(draw, columns, arithmetic, level, cuts)
    if draw.is_standard_normal and not cuts:
        return _normal_rule(draw, arithmetic, level)
    places = [_cut(draw, columns, arithmetic, x) for x in cuts]
    places += map(arithmetic.array, _mixture_cuts(draw, float_columns(draw, columns, arithmetic)))
    return _interval_rule(draw, columns, arithmetic, level, places)


def _mixture_cuts(draw: Density, columns: Columns) -> list[Array]:
    """If some components of a mixture are far apart: their peaks, and a valley between neighbours.

    Nodes crowd towards a cut on every scale, so a narrow peak at one cannot be missed.
    """
    if not (components := components_of(draw)):
        return []
    y, has_ends = draw.symbol, (not draw.lower.is_infinite, not draw.upper.is_infinite)
    own = {**columns, _ABOVE: np.zeros(1), _BELOW: np.zeros(1)}
    own |= {_LOW: FLOATS.apply(draw.lower, columns), _HIGH: FLOATS.apply(draw.upper, columns)}
    u = sp.log(y - _LOW) * int(has_ends[0]) - sp.log(_HIGH - y) * int(has_ends[1]) or y

    def heights(density: Density) -> Callable[[Array], Array]:
        return heights_of(_change_of_variable(density, *has_ends)[1], _U, own)

    points, peaks, widths = _search_points(not any(has_ends)), [], []
    for component in components:
        centres = [u.xreplace({y: x}) for x in centres_of(component)]
        peak = component_peak(heights(component), heights(draw), points, centres, own)
        if not np.isnan(peak).all():
            peaks.append(np.nan_to_num(peak))
            widths.append(reach_of(heights(component), peaks[-1], 0.5).min(-1, keepdims=True))
    pairs = combinations(zip(peaks, widths, strict=True), 2)
    if not any((abs(a - b) > _FAR_APART * np.minimum(s, t)).any() for (a, s), (b, t) in pairs):
        return []
    order = np.argsort(concatenation(peaks), axis=-1)
    peak, width = (np.take_along_axis(concatenation(x), order, -1) for x in (peaks, widths))
    # A valley is as many widths from one neighbour as from the other.
    valleys = peak[..., :-1] + np.diff(peak) * width[..., :-1] / (width[..., :-1] + width[..., 1:])
    in_u = _change_of_variable(draw, *has_ends)[0][y]
    return [FLOATS.apply(in_u, {**own, _U: concatenation([peak, valleys])})]


def _search_points(whole_line: bool) -> Array:
    """The values of u at which the search for a peak starts."""
    return np.sinh(np.linspace(-1, 1, 61) * (45 if whole_line else 7))


def _roots(corners: Iterable[sp.Expr], y: sp.Symbol, columns: Columns) -> list[sp.Expr]:
    known = (x for x in corners if x.has(y) and x.free_symbols <= {y, *columns})
    return list(sp.ordered({root for x in known for root in zeros(x, y)}))


def _trapezoid(first: int, last: int) -> tuple[Array, Array, Array]:
    steps = np.arange(first, last + 1)
    return steps, np.isin(steps, [first, last]).astype(int), 2 * (steps % 2)


def _normal_rule(draw: Density, arithmetic: Arithmetic, level: int) -> QuadratureRule:
    # The first levels are kept small for products of draws; in floats, later ones are cheap.
    extra = 1.4 ** max(0, level - 2) if arithmetic.dtype is float else 1
    per_unit = sp.Rational(round(25 * 1.6**level * extra), 10)
    reach = int(per_unit * max(11 * 1.25**level, np.sqrt(-2.4 * np.log(arithmetic.epsilon))))
    steps, ends, coarse = _trapezoid(-reach, reach)
    nodes = {draw.symbol: arithmetic.array(steps) / arithmetic.number(per_unit)}
    return QuadratureRule(
        nodes, arithmetic.apply(sp.exp(draw.log_density) / per_unit, nodes), ends, coarse
    )


def _interval_rule(
    draw: Density, columns: Columns, arithmetic: Arithmetic, level: int, cuts: list[Array]
) -> QuadratureRule:
    ordered = (
        np.sort(concatenation([np.atleast_1d(x) for x in cuts]), axis=-1) if cuts else np.empty(0)
    )
    ends = [
        None if draw.lower.is_infinite else arithmetic.apply(draw.lower, columns),
        *(ordered[..., place : place + 1] for place in range(ordered.shape[-1])),
        None if draw.upper.is_infinite else arithmetic.apply(draw.upper, columns),
    ]
    pieces = [_piece(draw, columns, arithmetic, level, *pair) for pair in pairwise(ends)]
    nodes = {x: concatenation([piece.columns[x] for piece in pieces]) for x in pieces[0].columns}
    weights, cut_short, coarse = (
        concatenation([getattr(x, name) for x in pieces]) for name in ("weights", "ends", "coarse")
    )
    starts = (0, *accumulate(x.weights.shape[-1] for x in pieces[:-1])) if cuts else ()
    return QuadratureRule(nodes, weights, cut_short, coarse, starts)


def _cut(draw: Density, columns: Columns, arithmetic: Arithmetic, root: sp.Expr) -> Array:
    """The root, moved into the support. Where there is none, any cut will do."""
    place = arithmetic.apply(root, columns)
    place = np.where(np.isfinite(arithmetic.floats(place)), place, arithmetic.array(0))
    return arithmetic.apply(sp.Min(sp.Max(_U, draw.lower), draw.upper), {**columns, _U: place})


@lru_cache(maxsize=2**10)
def _change_of_variable(
    draw: Density, has_low: bool, has_high: bool
) -> tuple[dict[sp.Symbol, sp.Expr], sp.Expr]:
    """y and its distances from the ends of the support, and the log-density, in a variable u that
    runs over the whole line as y runs over a piece of the support."""
    above = below = sp.exp(_U)
    log_slope = _U if has_low or has_high else sp.S.Zero
    if has_low and has_high:
        above, below = ((_HIGH - _LOW) / (1 + sp.exp(x)) for x in (-_U, _U))
        log_slope = sp.log(_HIGH - _LOW) + _U - 2 * sp.log(1 + sp.exp(_U))
    values = {draw.symbol: _LOW + above if has_low else _HIGH - below if has_high else _U}
    y, (from_lower, from_upper) = values[draw.symbol], _gaps(draw.symbol)
    if not draw.lower.is_infinite:
        values[from_lower] = _ABOVE + above
    if not draw.upper.is_infinite:
        values[from_upper] = _BELOW + below
    log_density = with_gaps(stabilised(draw.log_density), draw).xreplace({**values, draw.symbol: y})
    return values, log_density + log_slope


def _piece(
    draw: Density,
    columns: Columns,
    arithmetic: Arithmetic,
    level: int,
    low: Array | None,
    high: Array | None,
) -> QuadratureRule:
    values, log_density = _change_of_variable(draw, low is not None, high is not None)
    own = {x: columns[x] for x in draw.expressions.free_symbols & set(columns)}
    if low is not None:
        own |= {_LOW: low, _ABOVE: np.asarray(low - arithmetic.apply(draw.lower, own))}
    if high is not None:
        own |= {_HIGH: high, _BELOW: np.asarray(arithmetic.apply(draw.upper, own) - high)}
    heights = heights_of(log_density, _U, {x: arithmetic.floats(own[x]) for x in own})
    whole_line = low is None and high is None
    # Weights in floats underflow below this depth.
    depth = 650 if arithmetic.dtype is float else 2500
    peak = peak_of(heights, _search_points(whole_line))
    scale = reach_of(heights, peak, 0.5).min(axis=-1, keepdims=True)
    if whole_line:
        reach = np.arcsinh(
            np.arcsinh(np.minimum(outermost_reach(heights, peak, depth), 1e300) / scale)
        )
    else:
        reach = np.arcsinh(np.minimum(reach_of(heights, peak, depth), 700) / scale)
    reach = np.where(np.isfinite(heights(peak)), reach, 0)
    per_unit = (24 if whole_line else 12) * 2**level
    left, right = (int(min(x, 15) * per_unit) + 1 for x in reach.reshape(-1, 2).max(axis=0))
    steps, ends, coarse = _trapezoid(-left, right)
    stretch = sp.sinh(sp.sinh(_T)) if whole_line else sp.sinh(_T)
    nodes = {_T: arithmetic.array(steps) / per_unit}
    own[_U] = arithmetic.array(peak) + arithmetic.array(scale) * arithmetic.apply(stretch, nodes)
    widths = arithmetic.array(scale) * arithmetic.apply(stretch.diff(_T), nodes) / per_unit
    weights = density_of(log_density, own, arithmetic) * widths
    weights = np.where(np.isfinite(arithmetic.floats(weights)), weights, 0)
    return QuadratureRule(
        {x: arithmetic.apply(y, own) for x, y in values.items()}, weights, ends, coarse
    )
