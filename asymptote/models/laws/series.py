"""Nodes and weights for a draw on the integers."""

from collections.abc import Callable

import numpy as np
import sympy as sp

from asymptote.errors import DivergenceError
from asymptote.models.backends.arithmetic import FLOATS, Arithmetic, Array, Columns
from asymptote.models.backends.stable import stabilised
from asymptote.models.laws.distributions import Density
from asymptote.models.laws.mixtures import centres_of, component_peak, components_of
from asymptote.models.laws.rules import (
    RARE,
    QuadratureRule,
    density_of,
    float_columns,
    heights_of,
    outermost_reach,
    peak_of,
    reach_of,
)

_MOST_TERMS = 1_000_000
_SEARCH_POINTS = np.sinh(np.arange(-30.0, 31))
_T = sp.Dummy("t", real=True)


def sum_rule(
    draw: Density, columns: Columns, arithmetic: Arithmetic, level: int, cuts: list[sp.Expr]
) -> QuadratureRule:
    floats, log_density = float_columns(draw, columns, arithmetic), stabilised(draw.log_density)
    lower, upper = FLOATS.apply(draw.lower, floats), FLOATS.apply(draw.upper, floats)
    at = heights_of(log_density, draw.symbol, floats)

    def nearest(points: Array) -> Array:
        return np.asarray(np.clip(np.rint(points), lower, upper))

    def at_nearest(heights: Callable[[Array], Array]) -> Callable[[Array], Array]:
        return lambda points: heights(nearest(points))

    peak = nearest(peak_of(at_nearest(at), _SEARCH_POINTS))

    def inside(points: Array) -> Array:
        return np.where((lower <= points) & (points <= upper), at(np.rint(points)), -np.inf)

    places = [arithmetic.floats(arithmetic.apply(x, columns)) for x in cuts]
    drops = (inside(peak) - inside(np.ceil(x) + np.zeros(peak.shape)) for x in places)
    is_rare = any(((x > -np.log(RARE)) & np.isfinite(x)).all() for x in drops)
    depth = max(40 * 1.5**level, -1.1 * np.log(arithmetic.epsilon))
    near, far = reach_of(inside, peak, 10), outermost_reach(inside, peak, depth)
    first, last = nearest(peak - far[..., :1] - 1), nearest(peak + far[..., 1:] + 1)
    # The sum also covers each kink that floats can weigh, and each peak of a mixture.
    others = [np.where(inside(x + 0 * peak) > -700, nearest(x), peak) for x in places]
    for component in components_of(draw):
        own = heights_of(stabilised(component.log_density), draw.symbol, floats)
        centres = list(centres_of(component))
        other = component_peak(at_nearest(own), at_nearest(at), _SEARCH_POINTS, centres, floats)
        others.append(np.where(np.isnan(other), peak, nearest(other)))
    for count, other in enumerate(others):
        reach = reach_of(inside, other, depth)
        first = np.minimum(first, nearest(other - reach[..., :1] - 1))
        last = np.maximum(last, nearest(other + reach[..., 1:] + 1))
        # Steps may stretch only once they are well past every peak.
        if count >= len(cuts):
            places.append(np.minimum(2 * other - first, last))
    width = np.max(last - first) + 1
    is_long = not width * first.size < _MOST_TERMS or width > 10_000 + 100 * near.max()
    if draw.upper == sp.oo and is_long:
        plain = max([0, *(np.max(x - first, where=x - first < width, initial=0) for x in places)])
        if plain * first.size < _MOST_TERMS:
            steps = _stretched_steps(arithmetic, level, int(plain), width)
            if steps.weights.size * first.size > 4 * _MOST_TERMS:
                raise DivergenceError.of_tails()
            nodes = {draw.symbol: arithmetic.array(first) + steps.columns[_T]}
            weights = density_of(log_density, {**columns, **nodes}, arithmetic) * steps.weights
            ends = np.asarray(steps.ends) * ((first > lower) | (steps.columns[_T] > 0))
            return QuadratureRule(nodes, weights, ends, steps.coarse, has_rare_kink=is_rare)
    if not width * first.size < 2 * _MOST_TERMS:
        raise DivergenceError.of_tails()
    points = first + np.arange(int(width))
    nodes = {draw.symbol: arithmetic.array(np.minimum(points, upper).astype(int))}
    weights = density_of(log_density, {**columns, **nodes}, arithmetic)
    cut = ((points == first) & (first > lower)) | ((points == points[..., -1:]) & (points < upper))
    weights = np.where(points <= upper, weights, 0)
    return QuadratureRule(nodes, weights, cut * int(width), has_rare_kink=is_rare)


def _stretched_steps(
    arithmetic: Arithmetic, level: int, plain: int, width: float
) -> QuadratureRule:
    """A long series from 0, as its first terms and then an integral.

    The nodes t + exp((t - bend) / ease) are the integers t, at least up to `plain`, and then bend
    into a geometric sequence. By Poisson's formula, a smooth summand does not notice the change.
    """
    ease = int(6 * 1.6**level)
    bend = plain + int(ease * (5 - np.log(arithmetic.epsilon)))
    steps = np.arange(bend + int(ease * min(np.log(width), 25 * 1.5**level)))
    excess = arithmetic.apply(sp.exp((_T - bend) / ease), {_T: arithmetic.array(steps)})
    excess = excess * (steps >= plain + ease)
    ends = np.isin(steps, [0, steps[-1]]) * ease
    coarse = 1 + (-1) ** steps * excess / (1 + excess)
    return QuadratureRule({_T: steps + excess}, 1 + excess / ease, ends, coarse)
